"""goldgate's own format: one trial a line, as flat keys. docs/importing.md describes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from goldgate.errors import InputError
from goldgate.evaluators.score import Score
from goldgate.experiment.importers.records import Record, label, rows, shaped, trace_of
from goldgate.production.traces.chat import as_text
from goldgate.trace import ErrorKind, Message, ModelCall, ToolCall, Trace

FORMAT = "jsonl"
GRADED_HERE = True
"""Its cases may carry checks, which are run on import beside any labels."""
_Amount = Annotated[float, Meta(ge=0, le=1e12)]
_ROLES = ("user", "assistant", "tool", "system", "developer", "function", "human", "ai", "model")


class _Call(ToolCall, forbid_unknown_fields=True):
    step: int = -1


class _Usage(ModelCall, forbid_unknown_fields=True):
    pass


class _Label(Struct, forbid_unknown_fields=True):
    passed: bool | None
    value: Annotated[float, Meta(ge=0, le=1)] | None = None
    reason: str = ""
    blocker: str | None = None
    required: bool = True


class _Line(Struct):
    """Every other key of a line is a field of its case."""

    trial: int | None = None
    agent: str | None = None
    output: Any = None
    messages: list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    model_calls: list[_Usage] | None = None
    final_state: dict[str, Any] | None = None
    error: str | None = None
    error_kind: ErrorKind | None = None
    cost_usd: _Amount | None = None
    latency_seconds: _Amount | None = None
    metadata: dict[str, Any] | None = None
    passed: bool | None = None
    reason: str | None = None
    scores: dict[str, bool | _Label | None] | None = None


def _trace(line: _Line, asked: Any) -> Trace:
    trace = trace_of(line.messages or ())
    if line.tool_calls is not None:
        trace.tool_calls = list(line.tool_calls)
        for earlier, call in zip([None, *line.tool_calls], line.tool_calls, strict=False):
            call.step = call.step if call.step >= 0 else earlier.step + 1 if earlier else 0
    if line.output is not None:
        trace.output = as_text(line.output)
    if not line.messages:
        trace.messages = [Message("user", as_text(asked))] if asked is not None else []
        trace.messages += [Message("assistant", trace.output, len(trace.tool_calls))] if trace.output else []
    if line.error or line.error_kind:
        trace.error, trace.error_kind = line.error or line.error_kind, line.error_kind or "raised"
    trace.model_calls, trace.metadata = list(line.model_calls or ()), line.metadata or {}
    trace.final_state, trace.cost_usd, trace.latency_seconds = line.final_state, line.cost_usd, line.latency_seconds
    return trace


def _score(name: str, given: bool | _Label | None, reason: str | None = None) -> Score:
    if isinstance(given, _Label):
        blocker = given.blocker if given.passed is False else None
        return Score(given.passed, given.value, given.reason, name, blocker, given.required)
    if given is None:
        return Score(None, reason=reason or "the file gives no verdict", name=name)
    return label(name, given, reason or "the file labels it a failure")


def read(path: Path) -> Iterator[Record]:
    for place, row in rows(path):
        line = shaped(row, _Line, place, FORMAT)
        if line.output is None and not (line.messages or line.tool_calls or line.error) and not _is_labelled(row):
            raise InputError(f"{place} records no trial. Give its `output`, `messages`, `tool_calls` or `passed`.")
        # Under an unknown role a reply would count as the user's words, and no check would read it.
        if roles := [message["role"] for message in line.messages or () if message.get("role", "user") not in _ROLES]:
            raise InputError(f"{place}: a message has the role {roles[0]!r}. Write user, assistant, tool or system.")
        case = {key: value for key, value in row.items() if key not in _Line.__struct_fields__}
        scores = [_score("passed", line.passed, line.reason)] if "passed" in row else []
        scores += [_score(name, given) for name, given in (line.scores or {}).items()]
        yield Record(place, case, _trace(line, row.get("input", row.get("user_input"))), scores, line.trial, line.agent)


def _is_labelled(row: dict[str, Any]) -> bool:
    return "passed" in row or bool(row.get("scores"))
