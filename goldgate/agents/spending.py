"""Where one trial's time and money went."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from goldgate.agents.tools import APPROVAL_TOOL
from goldgate.trace import ToolCall, Trace


def trial_cost_usd(trace: Trace, costs: dict[str, Any], reported_usd: float | None) -> float | None:
    """Models, tools, infrastructure and people. None when any model call is unpriced or no spend was seen at all."""
    models = [call.cost_usd for call in trace.model_calls]
    per_trial_usd: float | None = costs.get("per_trial_usd")
    if None in models or (not models and reported_usd is None and per_trial_usd is None):
        return None
    handed_off = any(call.handoff and call.succeeded for call in trace.tool_calls)
    minutes = _approvals(trace) * costs.get("approval_minutes", 0) + handed_off * costs.get("handoff_minutes", 0)
    parts: list[float | None] = [
        *models,
        *(call.cost_usd for call in trace.tool_calls),
        reported_usd,
        per_trial_usd,
        (trace.latency_seconds or 0.0) * costs.get("per_second_usd", 0),
        minutes * costs.get("human_usd_per_hour", 0) / 60,
    ]
    return sum(part or 0.0 for part in parts)


def phase_seconds(trace: Trace, costs: dict[str, Any]) -> dict[str, float]:
    phases: dict[str, float] = defaultdict(float)
    failed: dict[str, ToolCall] = {}
    for call in trace.tool_calls:
        if call.started_seconds is None:
            continue
        phases.setdefault("first_action", call.started_seconds)
        if call.name != APPROVAL_TOOL:
            phases[f"tool:{call.name}"] += call.seconds or 0.0
        if earlier := failed.pop(call.name, None):
            ended = (earlier.started_seconds or 0.0) + (earlier.seconds or 0.0)
            phases["retry_wait"] += _idle_seconds(trace, ended, call.started_seconds)
        if call.error is not None:
            failed[call.name] = call
    if timed := [call for call in trace.model_calls if call.seconds is not None]:
        phases["model"] = sum(call.seconds or 0.0 for call in timed)
    for refused, retry in pairwise(timed):
        if refused.error is not None:
            ended = (refused.started_seconds or 0.0) + (refused.seconds or 0.0)
            phases["retry_wait"] += _idle_seconds(trace, ended, retry.started_seconds or 0.0)
    if approvals := _approvals(trace):
        phases["approval_wait"] = approvals * costs.get("approval_minutes", 0) * 60.0
    return dict(phases)


def _approvals(trace: Trace) -> int:
    return sum(call.name == APPROVAL_TOOL and call.error is None for call in trace.tool_calls)


def _idle_seconds(trace: Trace, start: float, end: float) -> float:
    """The part of an interval in which no call began."""
    calls = [(call.started_seconds, call.seconds) for call in trace.tool_calls]
    calls += [(call.started_seconds, call.seconds) for call in trace.model_calls]
    busy = sum(seconds or 0.0 for began, seconds in calls if began is not None and start <= began < end)
    return max(0.0, end - start - busy)
