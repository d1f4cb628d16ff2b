"""What every format is read into, and the reading that formats share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from goldgate.errors import InputError
from goldgate.evaluators.score import Score
from goldgate.production.traces.chat import as_text, turns
from goldgate.textfiles import SeveralValues, read_json, read_jsonl
from goldgate.trace import Message, ToolCall, Trace

T = TypeVar("T")


class Record(NamedTuple):
    """One recorded trial."""

    place: str
    case: dict[str, Any]
    """Fields of a `Case`. A later trial of the case may leave out any but `case_id`."""
    trace: Trace
    scores: list[Score]
    trial: int | None = None
    agent: str | None = None
    domain: str = ""
    """For a benchmark whose ids start again in each of its domains."""


def rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record of a JSON Lines file, or of a `.json` file that holds one or a list, with its place."""
    if path.name.lower().removesuffix(".gz").endswith(".json"):
        try:
            content = read_json(path)
        except SeveralValues:
            pass  # JSON Lines under the other name
        else:
            listed = content if isinstance(content, list) else [content]
            yield from ((f"{path}, record {number}", row) for number, row in enumerate(listed, 1))
            return
    yield from ((f"{path}, line {number}", row) for number, row in read_jsonl(path))


def shaped(value: Any, shape: type[T], place: str, format_name: str) -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place} is not in the {format_name} format: {error}.") from None


def label(name: str, passed: bool, reason: str, *, value: float | None = None, required: bool = True) -> Score:
    """One of the source's own verdicts. `reason` is for a failure."""
    return Score(passed, value, "" if passed else reason, name, required=required)


def trace_of(messages: Iterable[dict[str, Any]]) -> Trace:
    """A chat, in the form of any common API, as a trace. The calls of one message are one parallel step."""
    trace = Trace()
    waiting: list[tuple[str, ToolCall]] = []
    for step, message in enumerate(messages):
        for turn in turns(message, "user"):
            if turn.text and turn.role in ("system", "user", "assistant"):
                trace.messages.append(Message(turn.role, turn.text, len(trace.tool_calls)))  # type: ignore[arg-type]
            for answer in turn.answers[: len(waiting)]:
                at = next((at for at, (call_id, _) in enumerate(waiting) if call_id == answer.call_id), 0)
                call = waiting.pop(at)[1]
                if (error := message.get("error")) or answer.failed:
                    call.error = error if isinstance(error, str) else as_text(answer.value)
                else:
                    call.result = answer.value
            if turn.requests:
                # Ids are reused from one turn to the next in real logs, so only the latest calls can be answered.
                waiting = [(asked.call_id, ToolCall(asked.name, asked.args, step=step)) for asked in turn.requests]
                trace.tool_calls += [call for _, call in waiting]
    trace.output = next((message.text for message in reversed(trace.messages) if message.role == "assistant"), "")
    return trace
