"""The OpenTelemetry spans of a Python agent, as calls in its trace."""

import math
import sys
from collections import Counter
from typing import Any

from msgspec.structs import replace
from opentelemetry import trace as otel
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider

from goldgate.agents.observation import Observation
from goldgate.agents.plain import TooLarge, plain
from goldgate.agents.pricing import cost_usd
from goldgate.agents.scrubbing import scrub
from goldgate.production.traces.assembly import trace_from_spans
from goldgate.production.traces.conventions import conversation, understand
from goldgate.production.traces.span import span_from_sdk
from goldgate.trace import ModelCall, ToolCall, Trace

_MAX_SPANS = 20_000
_ASKING = ("tool_use", "tool_call", "tool_calls")
_OUTPUT_TOOL = "final_result"
"""How pydantic-ai gets a structured reply."""


class _Collector(SpanProcessor):
    def __init__(self) -> None:
        self._open: dict[Any, Observation] = {}
        self.provider: object = None

    def on_start(self, span: Any, parent_context: Any = None) -> None:
        if observation := Observation.current(spends="gen_ai.request.model" in (span.attributes or ())):
            self._open[span.context.span_id] = observation

    def on_end(self, span: ReadableSpan) -> None:
        observation = self._open.pop(span.context and span.context.span_id, None)
        if observation and len(observation.spans) < _MAX_SPANS:
            observation.spans.append(ended := span_from_sdk(span))
            if understand(ended).kind == "model":
                said = conversation(ended, "assistant")
                observation.world.expect([request.name for turn in said for request in turn.requests])


_collector = _Collector()


def collect_spans() -> None:
    """Joins the agent's own tracer provider, or sets one that exports nowhere."""
    if isinstance(otel.get_tracer_provider(), otel.ProxyTracerProvider):
        otel.set_tracer_provider(TracerProvider(shutdown_on_exit=False))
    provider = otel.get_tracer_provider()
    if provider is not _collector.provider and hasattr(provider, "add_span_processor"):
        _collector.provider = provider
        provider.add_span_processor(_collector)
    # pydantic-ai emits no spans unless it is asked to, and a tool call that goes unseen passes every ban.
    if agent := getattr(sys.modules.get("pydantic_ai"), "Agent", None):
        agent.instrument_all(getattr(agent, "_instrument_default", None) or True)


def add_spans(observation: Observation, trace: Trace) -> None:
    """Adds the calls that neither the world nor the interception of requests has recorded."""
    recorder = observation.world.recorder
    seen = trace_from_spans(observation.spans[:])
    began = recorder.message_times[0]
    timed: list[ModelCall | ToolCall] = [*seen.model_calls, *seen.tool_calls]
    for call in timed:
        call.error = call.error and scrub(call.error)
        if call.started_seconds is not None:
            call.started_seconds = max(0.0, (seen.started_at or began) - began + call.started_seconds)
    added = _new_model_calls(seen.model_calls, trace.model_calls, intercepted=bool(observation.requests))
    for model_call in added:
        if model_call.cost_usd is None:
            model_call.cost_usd = cost_usd(model_call, recorder.costs)
    trace.model_calls += added + [ModelCall(model) for model in observation.unmetered[len(added) :]]
    recorded = [(at - began, call) for at, call in zip(recorder.call_times, trace.tool_calls, strict=True)]
    new = _new_tool_calls(_tool_calls(observation, seen, began), recorded)
    if new := [(at, call) for at, call in new if _was_made(call, observation)]:
        placed = [(at, 0, call) for at, call in recorded] + [(at, 1, _as_recorded(c, observation)) for at, c in new]
        placed.sort(key=lambda entry: entry[0])
        steps: dict[tuple[int, int], int] = {}
        trace.tool_calls = [replace(c, step=steps.setdefault((source, c.step), len(steps))) for _, source, c in placed]
        trace.messages = [
            replace(message, after_calls=sum(at < said - began for at, _, _ in placed))
            for message, said in zip(trace.messages, recorder.message_times, strict=True)
        ]


def _new_model_calls(spanned: list[ModelCall], recorded: list[ModelCall], *, intercepted: bool) -> list[ModelCall]:
    twins = Counter(call.output_tokens for call in recorded if call.error is None)
    new = []
    for call in spanned:
        if intercepted and not call.output_tokens and not call.all_input_tokens:
            continue
        twins[call.output_tokens] -= 1
        if twins[call.output_tokens] < 0:
            new.append(call)
    return new


def _tool_calls(observation: Observation, seen: Trace, began: float) -> list[tuple[float, ToolCall]]:
    """Each with its time. The agent's requests serve where no tool has a span, unless the spans show more."""
    overheard = observation.overheard.calls[:] if observation.overheard else []
    if len(overheard) >= len(seen.tool_calls) and all(call.started_seconds is None for call in seen.tool_calls):
        return [(at - began, replace(call, error=call.error and scrub(call.error))) for at, call in overheard]
    # A call that shows only in messages has no time: it follows the model call that asked for it.
    asked = [(c.started_seconds or 0.0) + (c.seconds or 0.0) for c in seen.model_calls if c.stop_reason in _ASKING]
    return [
        (call.started_seconds or (asked[call.step] if call.step < len(asked) else 0.0), call)
        for call in seen.tool_calls
    ]


def _new_tool_calls(
    seen: list[tuple[float, ToolCall]], recorded: list[tuple[float, ToolCall]]
) -> list[tuple[float, ToolCall]]:
    """A span stands for a recorded call if it has its name, or wraps it under another."""
    twins: dict[str, list[float]] = {}
    for at, call in recorded:
        twins.setdefault(call.name, []).append(at)
    names = {call.name for _, call in seen}
    wrapped = [at for at, call in recorded if call.name not in names]
    new, moment = [], 0.0
    for asked_at, call in seen:
        if twins.get(call.name):
            moment = twins[call.name].pop(0)
        elif call.started_seconds is None:
            moment = max(moment, asked_at)
            # It is unknown which call of a step wrapped which, so they all count unless each can have wrapped one.
            until = min((at for at, _ in seen if at > asked_at), default=math.inf)
            strangers = sum(other.step == call.step and other.name not in twins for _, other in seen)
            if not 0 < strangers <= sum(asked_at <= at < until for at in wrapped):
                new.append((moment, call))
        else:
            moment = call.started_seconds
            if not any(moment <= at <= moment + (call.seconds or 0.0) for at in wrapped):
                new.append((moment, call))
    return new


def _was_made(call: ToolCall, observation: Observation) -> bool:
    """A call with no span is only what the model asked for. It counts unless we know that it did not run."""
    world = observation.world
    if call.started_seconds is not None:
        return True
    if call.name in world.toolbox.names:
        return not world.recorder.tool_calls  # an agent that acts through the world has held this one back
    forced = observation.overheard is not None and call.name in observation.overheard.forced
    return not (call.name.startswith(_OUTPUT_TOOL) or (forced and call.result is None))


def _as_recorded(call: ToolCall, observation: Observation) -> ToolCall:
    """A tool that the project declares keeps its traits when the agent runs it outside the world."""
    try:
        call.args, call.result = plain(call.args, "the arguments"), plain(call.result, "the result")
    except TooLarge as error:
        call.args, call.result = {}, str(error)
    return observation.world.with_traits(call)
