"""goldgate's own JSONL: a trace, or feedback on one, a line."""

import re
from typing import Any

import msgspec

from goldgate.hashing import fingerprint
from goldgate.production.traces.bundle import Note
from goldgate.production.traces.calls import Exchange, gather_calls, tool_calls
from goldgate.production.traces.chat import arguments, as_text, turns
from goldgate.production.traces.span import BadRecord, Span, epoch_seconds, first, plain_id
from goldgate.trace import Feedback, Trace

_CONTENT = frozenset(("messages", "input", "user_input", "output", "tool_calls", "model_calls", "error", "error_kind"))
_TOKENS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
_FIELDS = frozenset(Trace.__struct_fields__)
_SHORTHAND = {"id", "input", "user_input", "version", "timestamp", "model", "correction", *_TOKENS, *_TOKENS.values()}
_KINDS = {
    **dict.fromkeys(("positive", "up", "thumbs_up"), "positive"),
    **dict.fromkeys(("complaint", "negative", "down", "thumbs_down"), "complaint"),
    "correction": "correction",
}
_QUOTED = re.compile(r"(?<=value )['\"].*['\"]", re.DOTALL)
_LIMIT = 10**12


def is_trace(record: dict[str, Any]) -> bool:
    return not _CONTENT.isdisjoint(record)


def read_trace(record: dict[str, Any], position: int) -> Trace:
    """A record with no id gets one from its content and its position, so that a file read twice counts once."""
    fields = {key: value for key, value in record.items() if key in _FIELDS and value is not None}
    fields["trace_id"] = plain_id(first(record, "trace_id", "id")) or fingerprint([record, position])
    fields["session_id"] = as_text(record.get("session_id")) or None
    fields["agent_version"] = as_text(first(record, "agent_version", "version")) or None
    fields["started_at"] = epoch_seconds(first(record, "started_at", "timestamp")) or None
    fields["output"] = as_text(record.get("output"))
    fields["error"] = as_text(record.get("error") or None) or None
    fields["feedback"] = []
    fields["tool_calls"] = [_call(call, step) for step, call in enumerate(_listed(record, "tool_calls"))]
    messages = _listed(record, "messages")
    is_chat = any(not isinstance(message, dict) or "text" not in message for message in messages)
    if is_chat:
        fields["messages"] = []
    if "model_calls" not in fields and (usage := _usage(record)):
        fields["model_calls"] = [{"model": record.get("model") or "", **usage}]
    trace = _converted(fields)
    if is_chat:
        _add_chat(trace, messages)
    if not trace.input and (question := as_text(first(record, "input", "user_input"))):
        trace.messages[:0] = _converted({"messages": [{"role": "user", "text": question}]}).messages
    if not trace.output and trace.messages and trace.messages[-1].role == "assistant":
        trace.output = trace.messages[-1].text
    if trace.error or trace.error_kind:
        trace.error, trace.error_kind = trace.error or trace.error_kind, trace.error_kind or "raised"
    trace.feedback = _feedback(record)
    trace.metadata |= {key: value for key, value in record.items() if key not in _FIELDS and key not in _SHORTHAND}
    amounts = [trace.cost_usd, trace.latency_seconds]
    for call in trace.model_calls:
        amounts += (call.input_tokens, call.cache_read_tokens, call.cache_write_tokens, call.output_tokens)
        amounts.append(call.cost_usd)
    if any(amount and not 0 <= amount < _LIMIT for amount in amounts):
        raise BadRecord("a cost, a latency or a count of tokens is negative or out of range")
    return trace


def _usage(record: dict[str, Any]) -> dict[str, Any]:
    """Counts on the record itself, or in the `usage` that a provider returned."""
    counts = (record["usage"] if isinstance(record.get("usage"), dict) else {}) | record
    usage = {name: first(counts, name, other) for name, other in _TOKENS.items()}
    usage["cache_read_tokens"] = counts.get("cache_read_input_tokens")
    usage["cache_write_tokens"] = counts.get("cache_creation_input_tokens")
    return {name: count for name, count in usage.items() if count is not None}


def _converted(fields: dict[str, Any]) -> Trace:
    try:
        return msgspec.convert(fields, Trace, strict=False)
    except msgspec.ValidationError as error:
        raise BadRecord(_QUOTED.sub("", str(error))) from None


def _listed(record: dict[str, Any], key: str) -> list[Any]:
    value = record.get(key) or []
    if not isinstance(value, list):
        raise BadRecord(f"`{key}` must be a list")
    return value


def _call(call: Any, step: int) -> Any:
    if not isinstance(call, dict):
        return {"name": call, "step": step}
    named = call.get("function") or call
    return {
        "step": step,
        **call,
        "name": first(named, "name", "tool"),
        "args": arguments(first(named, "args", "arguments", "input")),
        "result": call.get("result", call.get("output")),
        "error": None if call.get("error") in (None, False, "") else as_text(call["error"]),
    }


def _add_chat(trace: Trace, messages: list[Any]) -> None:
    """From messages as a provider's API has them, with tool calls and results among them."""
    said = turns(messages, "user")
    if not said:
        raise BadRecord("`messages` must hold objects with a `role` and a `text` or `content`")
    spoken, before = [], 0
    for turn in said:
        if turn.text and turn.role != "tool":
            spoken.append({"role": turn.role, "text": turn.text, "after_calls": before})
        before += len(turn.requests)
    trace.messages = _converted({"messages": spoken}).messages
    calls, _ = gather_calls([], [Exchange(Span("", "", "", "", 0, 0, {}), [], said)])
    trace.tool_calls = trace.tool_calls or tool_calls(calls, 0)


def is_note(record: dict[str, Any]) -> bool:
    return any(key in record for key in ("feedback", "correction", "kind", "success", "passed"))


def read_note(record: dict[str, Any]) -> Note:
    trace_id = plain_id(record.get("trace_id"))
    if not trace_id:
        raise BadRecord("feedback needs the `trace_id` that it is about")
    return Note(trace_id, _feedback({"feedback": record, **record} if "kind" in record else record))


def _feedback(record: dict[str, Any]) -> list[Feedback]:
    given = record.get("feedback") or []
    found = []
    for item in given if isinstance(given, list) else [given]:
        entry = item if isinstance(item, dict) else {"kind": item}
        kind: Any = _KINDS.get(str(entry.get("kind")).lower())
        if kind is None:
            raise BadRecord("the `kind` of feedback must be positive, complaint or correction")
        found.append(Feedback(kind, as_text(first(entry, "text", "comment"))))
    if record.get("correction"):
        found.append(Feedback("correction", as_text(record["correction"])))
    if first(record, "success", "passed") in (False, "false"):
        found.append(Feedback("complaint", "The service reported a failure."))
    return found
