"""From the spans of one trace to a `Trace`. It imports little, since agents' workers use it too."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from goldgate.production.traces.calls import (
    Call,
    Exchange,
    covers,
    exchange,
    gather_calls,
    innermost,
    model_steps,
    tool_calls,
    without_twins,
)
from goldgate.production.traces.chat import Turn, as_text, decoded
from goldgate.production.traces.conventions import Step, conversation, understand
from goldgate.production.traces.span import Span, first
from goldgate.trace import Message, Trace

_SESSION = ("session.id", "gen_ai.conversation.id", "langfuse.session.id", "ai.telemetry.metadata.sessionId")
_VERSION = ("goldgate.agent_version", "gen_ai.agent.version", "langfuse.version", "langfuse.release", "service.version")
_LABELS = frozenset((*_SESSION, *_VERSION, "goldgate.task_type", "user.id", "metadata"))


def trace_from_spans(spans: Iterable[Span]) -> Trace:
    """The spans may come in any order, and twice. `cost_usd` is set only when they state every call's cost."""
    ordered = sorted({span.span_id: span for span in spans}.values(), key=lambda s: (s.start, -s.end, s.span_id))
    if not ordered:
        return Trace()
    parents = {span.span_id: span.parent_id for span in ordered}
    steps = [understand(span) for span in ordered]
    tops = [step for step in steps if step.span.parent_id not in parents] or steps[:1]
    origin = next((span.start for span in ordered if span.start), 0.0)

    models = [step for step in steps if step.kind == "model"]
    exchanges = [exchange(step.span) for step in without_twins(innermost(models, parents))]
    if not any(source.said for source in exchanges):
        exchanges = [exchange(step.span) for step in without_twins(models)]
    outer = _outer_exchange(steps, parents, exchanges)
    calls, unanswered = gather_calls(steps, exchanges if any(source.said for source in exchanges) else [outer])

    trace = Trace(tool_calls=tool_calls(calls, origin), trace_id=ordered[0].trace_id, started_at=origin or None)
    trace.messages = _dialogue(outer, exchanges, calls)
    if trace.messages and trace.messages[-1].role == "assistant":
        trace.output = trace.messages[-1].text
    if error := _error(steps, tops, trace):
        trace.error, trace.error_kind = error, "raised"
    _add_spend(trace, model_steps(steps, parents), origin)
    if origin and (end := max(span.end for span in ordered)) >= origin:
        trace.latency_seconds = round(end - origin, 6)
    _add_labels(trace, [step.span for step in tops] + ordered)
    if unanswered:
        trace.metadata["requested_but_not_run"] = [request.name for request in unanswered]
    return trace


def _outer_exchange(steps: Sequence[Step], parents: dict[str, str], exchanges: Sequence[Exchange]) -> Exchange:
    """What the user sent and got, from the first span around the model calls that records it."""
    found = Exchange(steps[0].span, [], [])
    inner = {source.span.span_id for source in exchanges}
    for step in steps:
        span = step.span
        if step.kind == "tool" or span.span_id in inner:
            continue
        if span.parent_id in parents and not all(covers(span, end.span) for end in (*exchanges[:1], *exchanges[-1:])):
            continue
        if not found.heard and _user_texts(heard := conversation(span, "user")):
            found.heard = heard
        if not found.said and (said := conversation(span, "assistant")):
            # A graph's final state repeats the whole conversation.
            asked = max((n + 1 for n, turn in enumerate(said) if turn.role == "user" and turn.text), default=0)
            found.span, found.said = span, said[asked:]
        if found.heard and found.said:
            break
    return found


def _user_texts(turns: Sequence[Turn]) -> list[str]:
    return [turn.text for turn in turns if turn.role == "user" and turn.text]


def _dialogue(outer: Exchange, exchanges: Sequence[Exchange], calls: Sequence[Call]) -> list[Message]:
    """The conversation with the user. Model calls made inside a tool, or on another prompt, are left out."""
    tools = [call.span for call in calls if call.span and call.span.start < call.span.end]
    latest_end = list(accumulate((tool.end for tool in tools), max))
    begun = ((source, bisect_right(tools, source.span.start, key=lambda tool: tool.start)) for source in exchanges)
    main = [source for source, count in begun if not count or latest_end[count - 1] < source.span.end]
    asked = _user_texts(outer.heard)
    opening = next((s.heard for s in main if (texts := _user_texts(s.heard)) and (not asked or asked[-1] in texts)), [])
    if not opening:
        system = [turn for source in main[:1] for turn in source.heard if turn.role == "system"]
        opening = system + [turn for turn in outer.heard if turn.role != "system" or not system]
    messages = [_message(turn, 0) for turn in opening if turn.text and turn.role != "tool"]
    known = _user_texts(opening)
    starts = [call.start for call in calls]
    for source in main:
        texts, before = _user_texts(source.heard), bisect_left(starts, source.span.start)
        if texts and known and not any(known[-1] in text for text in texts):
            continue
        if len(texts) > len(known) and texts[: len(known)] == known:
            messages += [Message("user", text, before) for text in texts[len(known) :]]
            known = texts
        messages += [_message(turn, before) for turn in source.said if turn.role == "assistant" and turn.text]
    replies = [turn for turn in outer.said if turn.role == "assistant" and turn.text]
    if not any(turn.text for source in main for turn in source.said):
        messages += [_message(turn, 0) for turn in replies[:-1]]
    if replies and not (messages and messages[-1].role == "assistant" and messages[-1].text == replies[-1].text):
        messages.append(_message(replies[-1], len(calls)))
    return messages


def _message(turn: Turn, after_calls: int) -> Message:
    return Message(turn.role, turn.text, after_calls)  # type: ignore[arg-type]


def _error(steps: Sequence[Step], tops: Sequence[Step], trace: Trace) -> str | None:
    """A failure at the top, or one below that left the user with no reply. A retried call is no failure."""
    if len(tops) == 1 and tops[0].error and tops[0].kind != "tool":
        return tops[0].error
    last_model = next((step for step in reversed(steps) if step.kind == "model"), None)
    if trace.output and not (
        last_model and last_model.error and trace.messages[-1].after_calls < len(trace.tool_calls)
    ):
        return None
    agents = [step for step in steps if step.span.attributes.get("gen_ai.operation.name") == "invoke_agent"]
    suspects = [*(step for step in tops if step.kind == "other"), *agents[:1], last_model]
    return next((step.error for step in suspects if step and step.error), None)


def _add_spend(trace: Trace, steps: Sequence[Step], origin: float) -> None:
    for step in steps:
        if call := step.usage:
            if step.span.start and step.span.end:
                call.started_seconds = round(step.span.start - origin, 6)
                call.seconds = round(max(0.0, step.span.end - step.span.start), 6)
            trace.model_calls.append(call)
    costs = [call.cost_usd for call in trace.model_calls if call.cost_usd is not None]
    if costs and len(costs) == len(trace.model_calls):
        trace.cost_usd = sum(costs)


def _add_labels(trace: Trace, spans: Sequence[Span]) -> None:
    labels: dict[str, Any] = {}
    for span in spans:
        for key in _LABELS.intersection(span.attributes):
            labels.setdefault(key, span.attributes[key])
    metadata = decoded(labels.get("metadata"))
    trace.metadata = dict(metadata) if isinstance(metadata, dict) else {}
    for key, name in (("goldgate.task_type", "task_type"), ("user.id", "user_id")):
        if labels.get(key):
            trace.metadata[name] = labels[key]
    session = first(labels, *_SESSION) or first(trace.metadata, "session_id", "thread_id")
    version = labels.get(_VERSION[0]) or trace.metadata.get("agent_version") or first(labels, *_VERSION)
    trace.session_id, trace.agent_version = as_text(session) or None, as_text(version) or None
