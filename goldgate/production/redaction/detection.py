"""Every rule, over one text."""

import re

from goldgate.production.redaction.dates import find_birth_dates
from goldgate.production.redaction.english import find_english_addresses, find_english_names
from goldgate.production.redaction.fields import Field, find_fields, kind_of_field
from goldgate.production.redaction.identifiers import find_identifiers
from goldgate.production.redaction.numbers import find_numbers
from goldgate.production.redaction.secrets import find_credentials
from goldgate.production.redaction.spans import Span, disjoint

HANGUL = re.compile(r"[가-힣]")
_DIGIT = re.compile(r"[0-9]")
_SHORT = 48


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
    return [*spans, *find_english_names(text)] if " " in text else spans


def detect(text: str, field: Field, *, parsed: bool = False) -> list[Span]:
    """The personal data in a text. The name of its field is a cue, as if it stood before the text."""
    cue = f"{field.name}: " if field.name and len(text) <= _SHORT and _DIGIT.search(text) else ""
    found = (span for span in _in_text(cue + text, parsed) if span.start >= len(cue))
    spans = disjoint(Span(start - len(cue), end - len(cue), kind) for start, end, kind in found)
    value = text.strip()
    kind = None if parsed else kind_of_field(field, value)
    # An address that the rules know keeps its town, and so gets the stand-ins that it gets in prose.
    if kind is None or (kind == "address" and any(span.kind == kind for span in spans)):
        return spans
    start = text.index(value)
    return disjoint([*spans, Span(start, start + len(value), kind)])
