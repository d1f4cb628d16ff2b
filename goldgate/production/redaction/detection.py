"""Every rule, over one text."""

import re

from goldgate.production.redaction.dates import find_birth_dates
from goldgate.production.redaction.english import find_english_addresses, find_english_names
from goldgate.production.redaction.fields import Field, find_fields, kind_of_field
from goldgate.production.redaction.identifiers import find_identifiers
from goldgate.production.redaction.numbers import find_numbers
from goldgate.production.redaction.questions import ASSENT, NAME, find_names_in_answer
from goldgate.production.redaction.secrets import find_credentials
from goldgate.production.redaction.spans import Span, disjoint

HANGUL = re.compile(r"[가-힣]")
_DIGIT = re.compile(r"[0-9]")
_SHORT = 48
_ANSWER_CHARACTERS = 300


def _in_text(text: str, parsed: bool) -> list[Span]:
    certain = find_credentials(text)
    keys = {span.start for span in certain}  # `password@host` in a URL has the form of an email address
    certain += [span for span in find_identifiers(text) if span.start not in keys]
    spans = [*certain, *find_fields(text, parsed=parsed)]
    if _DIGIT.search(text):
        spans += [*find_birth_dates(text), *find_numbers(text, certain), *find_english_addresses(text)]
    if HANGUL.search(text):
        from goldgate.production.redaction.korean import find_korean_addresses, find_korean_names

        spans += [*find_korean_addresses(text), *find_korean_names(text)]
    return [*spans, *find_english_names(text)]


def _after_cue(cue: str, text: str, parsed: bool, skip: int = 0) -> list[Span]:
    """As if the cue stood in place of the first `skip` characters."""
    found = (span for span in _in_text(cue + text[skip:], parsed) if span.start >= len(cue))
    return [Span(start - len(cue) + skip, end - len(cue) + skip, kind) for start, end, kind in found]


def _in_answer(text: str, asked: tuple[str, ...]) -> list[Span]:
    if not asked or len(text) > _ANSWER_CHARACTERS:
        return []
    opening = ASSENT.match(text)
    spans = list(find_names_in_answer(text)) if NAME in asked else []
    for label in asked:
        # After a label any capitalised word passes for a name, and an answer may open with any word.
        found = _after_cue(f"{label}: ", text, False, opening.end() if opening else 0)
        spans += [span for span in found if span.kind != "name" or HANGUL.match(text, span.start)]
    return spans


def detect(text: str, field: Field, *, parsed: bool = False) -> list[Span]:
    """The personal data in a text. The name of its field, or the question that it answers, is a cue."""
    cue = f"{field.name}: " if field.name and len(text) <= _SHORT and _DIGIT.search(text) else ""
    spans = disjoint([*_after_cue(cue, text, parsed), *_in_answer(text, field.asked)])
    value = text.strip()
    kind = None if parsed else kind_of_field(field, value)
    # An address that the rules know keeps its town, and so gets the stand-ins that it gets in prose.
    if kind is None or (kind == "address" and any(span.kind == kind for span in spans)):
        return spans
    start = text.index(value)
    return disjoint([*spans, Span(start, start + len(value), kind)])
