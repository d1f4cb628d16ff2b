"""Replaces the personal data in a text, a JSON value or a trace by stand-ins."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from goldgate.evaluators.score import Score
from goldgate.production.redaction.decoding import Decoded, written_like
from goldgate.production.redaction.detection import detect
from goldgate.production.redaction.fields import Field, all_words, as_words
from goldgate.production.redaction.known import Known
from goldgate.production.redaction.questions import asked_for
from goldgate.production.redaction.spans import Span, disjoint
from goldgate.production.redaction.standins import StandIns
from goldgate.trace import Trace

if TYPE_CHECKING:
    from goldgate.project import Project

_KEY = Field(parent="key")
_NUMBER = "number"
_OUR_WORDS = frozenset(
    {"role", "name", "kind", "error_kind", "fault", "target", "model", "provider", "stop_reason", "agent_version"}
    | {"phase_seconds", "blocker", "judge"}
)
"""Fields of our own records that name tools, models and checks, and never hold what a user said."""
_WRAPPERS = frozenset({"value", "values", "string value", "int value", "array value"})
"""Keys that say nothing of their value, as in OTLP's `{"key": "user.name", "value": {"stringValue": …}}`."""
_SAID = frozenset({"content", "text", "parts"})
"""Keys that hold the words of a chat message."""

Visit = Callable[[str, Field], str]


def _walk(value: Any, field: Field, visit: Visit) -> Any:
    """The value with each string, key and whole number as `visit` returns it."""
    if isinstance(value, str):
        return visit(value, field)
    if isinstance(value, dict):
        siblings = all_words(value) if "name" in value or "Name" in value or "이름" in value else ""
        label = value.get("key", value.get("name"))
        wrapped = Field(as_words(label), field.name) if isinstance(label, str) else field
        walked = {}
        for key, item in value.items():
            name = as_words(str(key))
            asked = field.asked if name in _SAID else ()
            inner = wrapped if name in _WRAPPERS else Field(name, field.name, siblings, asked)
            new_key = _walk(key, _KEY, visit)
            while new_key in walked:  # two spellings of one value
                new_key = f"{new_key}_"
            walked[new_key] = _walk(item, inner, visit)
        return walked
    if isinstance(value, list | tuple):
        places = (field._replace(asked=asked) if (asked := asked_for(before)) else field for before in (None, *value))
        return [_walk(item, place, visit) for item, place in zip(value, places, strict=False)]
    if isinstance(value, Struct):
        content = {
            k: v for k, v in asdict(value).items() if v and k not in _OUR_WORDS and not isinstance(v, int | float)
        }
        return replace(value, **{name: _walk(item, Field(asked=field.asked), visit) for name, item in content.items()})
    if isinstance(value, int | float) and 100 <= value < 1e20 and value == int(value):
        digits = str(int(value))
        changed = visit(digits, field._replace(siblings=_NUMBER))
        return value if changed == digits else type(value)(changed) if changed.isdigit() else changed
    return value


def _nested(text: str) -> Any:
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


class Redactor:
    """Serves one trace or record: what it finds in one place it replaces in all, by the same stand-in.

    Redactors that share a `key` draw the same stand-ins. The default key is random and is kept nowhere.
    """

    def __init__(self, key: bytes | None = None, *, keep: str = "") -> None:
        """What stands in `keep`, a text that is already redacted, is a stand-in and stays."""
        self._keep = keep
        self.replaced: Counter[str] = Counter()
        self.known = Known()
        self._stand_ins = StandIns(key or os.urandom(32), self.known)
        self._found: dict[tuple[str, Field], tuple[Decoded, list[Span]]] = {}

    def text(self, text: str) -> str:
        self._learn(text, Field())
        return self._replace(text, Field())

    def value(self, value: Any) -> Any:
        """Any JSON value, or one of our records."""
        self.learn(value)
        return _walk(value, Field(), self._replace)

    def learn(self, value: Any) -> None:
        """Notes the personal data in a value, to replace it in whatever is redacted next."""
        _walk(value, Field(), self._learn)

    def passages(self) -> list[str]:
        """The free text seen so far, decoded, for a model to read."""
        texts = (decoded.text for (_, field), (decoded, _) in self._found.items() if field != _KEY)
        return list(dict.fromkeys(text for text in texts if any(map(str.isalpha, text))))

    def _learn(self, text: str, field: Field) -> str:
        if (text, field) not in self._found:
            decoded, nested = Decoded(text), _nested(text)
            spans = detect(decoded.text, field, parsed=nested is not None)
            self._found[text, field] = decoded, spans
            for start, end, kind in spans:
                self.known.add(decoded.text[start:end], kind)
            if nested is not None:
                _walk(nested, field, self._learn)
        return text

    def _replace(self, text: str, field: Field) -> str:
        decoded, spans = self._found[text, field]
        if field.siblings != _NUMBER or len(text) >= 7:  # a short amount may equal someone's postcode
            spans = disjoint([*spans, *self.known.find(decoded.text, is_key=field == _KEY)])
        parts, done = [], 0
        for span in spans:
            if decoded.text[span.start : span.end] in self._keep:
                continue
            start, end = decoded.raw_place(span.start), decoded.raw_place(span.end)
            stand_in = self._stand_ins.of(decoded.text[span.start : span.end], span.kind)
            parts += [text[done:start], written_like(text[start:end], stand_in)]
            done = end
            self.replaced[span.kind] += 1
        return "".join(parts) + text[done:]


def redact_trace(
    trace: Trace, scores: Iterable[Score] = (), *, project: "Project | None" = None
) -> tuple[Trace, list[Score]]:
    """A trace and its scores, with the same stand-ins in both.

    When the project has a judge, its model reads the free text too, and what that costs is added to
    `harness_cost_usd`. If the model fails this raises `Unavailable`, so nothing half-redacted can be stored.
    """
    redactor, records = Redactor(), [trace, list(scores)]
    cost_usd = 0.0
    if project and project.settings.judge:
        from goldgate.production.redaction.model_pass import model_reader

        with model_reader(project) as reader:
            cost_usd = reader.teach(redactor, records) if reader else 0.0
    redacted, redacted_scores = redactor.value(records)
    return replace(redacted, harness_cost_usd=redacted.harness_cost_usd + cost_usd), redacted_scores
