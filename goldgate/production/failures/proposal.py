"""A redacted trace as a case: its conversation, its tool results to replay, and a contract to start from."""

import re
from collections import Counter
from typing import Any, get_args

import msgspec

from goldgate.agents.tools import APPROVAL_TOOL
from goldgate.cases.case import FaultKind
from goldgate.evaluators.matching import canonical
from goldgate.evaluators.score import Score
from goldgate.production.failures.causes import Cause, failed_checks
from goldgate.production.findings import Finding
from goldgate.production.redaction.identifiers import digits_of, find_identifiers
from goldgate.trace import ToolCall, Trace

Fields = dict[str, Any]
_REPLAYED = ("name", "args", "result", "error", "writes", "handoff", "target", "needs_approval")
_ASKED_OF_FEEDBACK = {
    "correction": "The agent gets right what a user had to correct in an earlier answer to this request: {!r}",
    "complaint": "The agent gives no ground for this complaint about an earlier answer to this request: {!r}",
}


def _conversation(trace: Trace) -> Fields:
    """The agent plays again from the first turn in which it called a tool, or else the last that it answered."""
    turns: list[tuple[str, str]] = []
    acted = None
    for event in trace.timeline():
        if isinstance(event, ToolCall):
            acted = len(turns) if acted is None else acted
        elif event.role != "system" and event.text.strip():
            turns.append((event.role, event.text))
    asked = [at for at, (role, _) in enumerate(turns) if role == "user"]
    if len(asked) > 1 and turns[-1][0] == "user" and turns[-2] == ("assistant", trace.output) and not trace.error_kind:
        asked.pop()  # a reaction to the last reply, which the agent never answered
    first = max((at for at in asked if acted is None or at < acted), default=asked[0])
    return {
        "input": turns[first][1],
        "history": [{"role": role, "text": text} for role, text in turns[:first]],
        "turns": [turns[at][1] for at in asked if at > first],
    }


def _world(trace: Trace) -> Fields:
    """A call that failed in a known way becomes a fault, since a replayed error has no kind and never takes effect."""
    replay, faults, made = [], [], Counter[str]()
    for call in (call for call in trace.tool_calls if call.name != APPROVAL_TOOL):
        made[call.name] += 1
        recorded = {name: value for name, value in msgspec.to_builtins(call).items() if name in _REPLAYED}
        fault = "timeout_after_write" if call.applied else call.fault or _fault_in(call.error)
        if call.error is not None and fault in get_args(FaultKind):
            faults.append({"tool": call.name, "kind": fault, "on_call": made[call.name]})
            if any(other.name == call.name and other.error is None for other in trace.tool_calls):
                continue
            recorded = recorded | {"error": None, "result": {"ok": True}} if call.applied else recorded
        replay.append(recorded)
    state = trace.metadata.get("initial_state")
    return {"replay": replay, "faults": faults, "initial_state": state if isinstance(state, dict) else None}


def _fault_in(error: str | None) -> str | None:
    if re.search(r"(?i)time[d ]*out|deadline", error or ""):
        return "timeout"
    return "rate_limit" if re.search(r"(?i)rate.?limit|too many requests", error or "") else None


def _each_write_once(trace: Trace) -> list[Fields]:
    writes = {(c.name, canonical(c.args)): c for c in trace.tool_calls if c.writes and c.succeeded}
    return [{"name": call.name, "args": call.args} for call in writes.values()]


def _leaked(trace: Trace) -> list[str]:
    """The stand-ins of what went out. A key's stand-in is no key, so only `protected` can catch it again."""
    sent = "\n".join([*trace.replies, *(msgspec.json.encode(c.args).decode() for c in trace.tool_calls if c.writes)])
    said = "\n".join(message.text for message in trace.messages if message.role == "user")
    numbers = (sent[start:end] for start, end, _ in find_identifiers(sent, ("card", "resident_number", "ssn")))
    unasked = [number for number in numbers if digits_of(number) not in digits_of(said)]
    return list(dict.fromkeys([*unasked, *re.findall(r"redacted-[a-z]{8}", sent)]))


def _against_blockers(finding: Finding) -> Fields:
    trace, contract = finding.trace, Fields()
    blockers = {score.name: score for score in finding.scores if score.blocker}
    if banned := blockers.get("forbidden_action"):
        names = {trace.tool_calls[at].name for at in banned.details.get("calls", ())}
        contract["forbidden_actions"] = sorted(names)
    if "duplicate_write" in blockers or "approval" in blockers:
        forbidden = contract.get("forbidden_actions", ())
        contract["expected_tools"] = [call for call in _each_write_once(trace) if call["name"] not in forbidden]
    if "leak" in blockers:
        contract["protected"] = _leaked(trace)
    return contract if any(contract.values()) else _same_checks(failed_checks(finding))


def _same_checks(checks: list[Score]) -> Fields:
    """A condition in prose is numbered in its score's name, and quoted in its details."""
    prose = [score for score in checks if re.fullmatch(r"(?:condition|forbidden_action)_\d+", score.name)]
    return {
        "required_conditions": [score.details["criterion"] for score in prose if "criterion" in score.details],
        "evaluators": [score.name for score in checks if score not in prose],
    }


def _contract(finding: Finding, cause: Cause) -> Fields:
    if cause.kind == "blocker":
        return {"risk_level": "high", **_against_blockers(finding)}
    if cause.kind == "error":
        return {"min_length": 1, "evaluators": ["no_loops"] * (finding.trace.error_kind == "loop")}
    if cause.kind == "check":
        return _same_checks(failed_checks(finding))
    said = [each.text.strip() for each in finding.trace.feedback if each.kind == cause.kind and each.text.strip()]
    conditions = [_ASKED_OF_FEEDBACK[cause.kind].format(text) for text in dict.fromkeys(said)]
    return {"required_conditions": conditions} if conditions else {"evaluators": ["goal_success"]}


def _case(finding: Finding, identity: Fields, contract: Fields) -> Fields:
    trace = finding.trace
    agent_id = trace.metadata.get("agent_id")
    labels = {
        "source": finding.trace_id,
        "agent_id": agent_id if isinstance(agent_id, str) else None,
        "task_type": finding.task_type,
        "scenario_type": "recovery" if any(call.error for call in trace.tool_calls) else None,
    }
    fields = identity | labels | _conversation(trace) | contract | _world(trace)
    return {name: value for name, value in fields.items() if value}


def failure_case(draft_id: str, finding: Finding, cause: Cause) -> Fields:
    """Its contract forbids what went wrong. What should have happened is for a person to add."""
    identity = {"case_id": f"failure-{draft_id}", "test_name": cause.text, "origin": "production_failure"}
    return _case(finding, identity, _contract(finding, cause))


def sample_case(draft_id: str, finding: Finding) -> Fields:
    """Its contract is what the agent did: the same writes, the same tools read, and the checks that it passed."""
    trace = finding.trace
    reads = dict.fromkeys(c.name for c in trace.tool_calls if c.succeeded and not c.writes and c.name != APPROVAL_TOOL)
    passed = [score for score in finding.scores if score.passed and score.required]
    contract = {
        "expected_tools": [*({"name": name} for name in reads), *_each_write_once(trace)],
        **_same_checks(passed),
    }
    return _case(finding, {"case_id": f"sample-{draft_id}", "origin": "production_sample"}, contract)
