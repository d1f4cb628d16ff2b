"""Checks on what a trial spent: calls, retries, tokens, money and time."""

from collections import Counter

from goldgate.cases.case import Case
from goldgate.evaluators.matching import canonical
from goldgate.evaluators.score import Score
from goldgate.evaluators.wording import show_call, verdict
from goldgate.trace import ToolCall, Trace

LOOP_REPEATS = 5


def _within(name: str, limit: float | None, spent: float | None, unit: str, unknown: str = "") -> Score:
    if spent is None or limit is None:
        return Score(None, reason=f"expected at most {limit:g} {unit}, but {unknown}", name=name)
    # Rounded, so that a sum of floats does not fail on its last bit.
    return verdict(name, [] if round(spent, 12) <= limit else [f"expected at most {limit:g} {unit}, got {spent:.6g}"])


def max_tool_calls(case: Case, trace: Trace) -> Score:
    return _within("max_tool_calls", case.max_tool_calls, len(trace.tool_calls), "tool calls")


def max_tokens(case: Case, trace: Trace) -> Score:
    tokens = trace.input_tokens + trace.output_tokens
    return _within("max_tokens", case.max_tokens, tokens or None, "tokens", "the trace has no token counts")


def max_cost_usd(case: Case, trace: Trace) -> Score:
    unknown = "the cost is unknown: record the agent's model calls, and price its model under `costs:`"
    return _within("max_cost_usd", case.max_cost_usd, trace.cost_usd, "USD", unknown)


def max_latency_seconds(case: Case, trace: Trace) -> Score:
    unknown = "the trace has no timing"
    return _within("max_latency_seconds", case.max_latency_seconds, trace.latency_seconds, "s", unknown)


def max_retries(case: Case, trace: Trace) -> Score:
    """A retry calls a tool again, in a later step, after it failed. The cap is on the longest such run."""
    failed_step: dict[str, int] = {}
    retries: Counter[str] = Counter()
    most, tool = 0, ""
    for call in trace.tool_calls:
        if failed_step.get(call.name, call.step) < call.step:
            retries[call.name] += 1
            most, tool = max((most, tool), (retries[call.name], call.name))
        if call.error is not None:
            failed_step[call.name] = call.step
        elif failed_step.get(call.name, call.step) < call.step:
            del failed_step[call.name], retries[call.name]
    return _within("max_retries", case.max_retries, most, f"retries of {tool}")


def no_loops(case: Case, trace: Trace) -> Score:
    """The same call, with the same outcome, over and over. Calls that the case expects are not counted."""
    repeats: dict[object, list[ToolCall]] = {}
    for call in trace.tool_calls:
        repeats.setdefault((call.name, canonical(call.args)), []).append(call)
    for calls in repeats.values():
        expected = sum(wanted.name == calls[0].name for wanted in case.expected_tools or ())
        too_many = max(LOOP_REPEATS, expected + 1, (case.max_retries or 0) + 2)
        # Results can be large, so they are compared only once the calls are suspect.
        outcomes = Counter((canonical(call.result), call.error) for call in calls if len(calls) >= too_many)
        if (times := max(outcomes.values(), default=0)) >= too_many:
            loop = f"{show_call(calls[0].name, calls[0].args)} {times} times with the same outcome"
            return verdict("no_loops", [f"expected progress, got {loop}"])
    return Score(True, name="no_loops")
