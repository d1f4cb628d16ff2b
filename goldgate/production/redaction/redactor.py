"""Replaces personal data by stand-ins."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from goldgate.evaluators.score import Score
from goldgate.production.redaction.identifiers import find_identifiers
from goldgate.production.redaction.secrets import find_credentials
from goldgate.production.redaction.spans import disjoint
from goldgate.trace import Trace

if TYPE_CHECKING:
    from goldgate.project import Project


class Redactor:
    def text(self, text: str) -> str:
        for span in reversed(disjoint([*find_credentials(text), *find_identifiers(text)])):
            text = f"{text[: span.start]}[{span.kind}]{text[span.end :]}"
        return text

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def redact_trace(
    trace: Trace, scores: Iterable[Score] = (), *, project: "Project | None" = None
) -> tuple[Trace, list[Score]]:
    return msgspec.convert(Redactor().value(msgspec.to_builtins([trace, list(scores)])), tuple[Trace, list[Score]])
