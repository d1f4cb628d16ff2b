"""The calls that an agent made, against the calls that a case expects."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import Any

from goldgate.agents.tools import APPROVAL_TOOL
from goldgate.cases.case import Case, ExpectedCall
from goldgate.evaluators.matching import Mismatch, canonical, is_matcher, matches, member, mismatches
from goldgate.evaluators.pairing import Pairing, pair_up
from goldgate.evaluators.score import Score
from goldgate.evaluators.wording import show_call, some, verdict
from goldgate.trace import ToolCall, Trace


def fits(expected: ExpectedCall, call: ToolCall) -> bool:
    return expected.name == call.name and (not expected.args or matches(expected.args, call.args))


def call_details(trace: Trace, offending: Sequence[ToolCall], case: Case | None = None) -> dict[str, Any]:
    """For reports: which calls are at fault and, given the case, both lists of calls to set side by side."""
    details: dict[str, Any] = {}
    if offending:
        marked = set(map(id, offending))
        details["calls"] = [at for at, call in enumerate(trace.tool_calls) if id(call) in marked]
        details["tool"] = offending[0].name
    if case is not None and case.expected_tools is not None:
        details["expected_calls"] = [{"name": call.name, "args": call.args} for call in case.expected_tools]
        details["actual_calls"] = [{"name": c.name, "args": c.args, "error": c.error} for c in trace.tool_calls]
    return details


def _listed(calls: Sequence[ExpectedCall | ToolCall]) -> str:
    return some([show_call(call.name, call.args) for call in calls]) or "no call"


def _steps(case: Case, trace: Trace) -> list[ToolCall]:
    """The calls that succeeded. Asking for approval and a required handoff are steps only where the case lists them."""
    listed = {wanted.name for wanted in case.expected_tools or ()}
    return [
        call
        for call in trace.tool_calls
        if call.succeeded
        and (call.name in listed or not (call.name == APPROVAL_TOOL or (call.handoff and case.handoff_required)))
    ]


def _options(expected: Sequence[ExpectedCall], calls: list[ToolCall]) -> Iterator[list[int]]:
    """The calls that fit each expected one. Plain arguments are looked up, so that not every pair needs a match."""
    indexes: dict[tuple[str, ...], dict[Hashable, list[int]]] = {}

    def signature(call: ExpectedCall | ToolCall, keys: tuple[str, ...]) -> Hashable:
        return call.name, *(canonical(member(call.args or {}, key)) for key in keys)

    for wanted in expected:
        args = wanted.args if wanted.args and not is_matcher(wanted.args) else {}
        keys = tuple(key for key, value in args.items() if not isinstance(value, dict | list | tuple))
        if keys not in indexes:
            indexes[keys] = {}
            for at, call in enumerate(calls):
                indexes[keys].setdefault(signature(call, keys), []).append(at)
        yield [at for at in indexes[keys].get(signature(wanted, keys), ()) if fits(wanted, calls[at])]


def _ordered_prefix(options: list[list[int]], calls: list[ToolCall]) -> int:
    """How many of the expected calls are made in order, a parallel step having no order within it.

    Taking as many as possible from each step in turn is optimal, as in the usual test for a subsequence.
    """
    done = 0
    for _, members in groupby(range(len(calls)), key=lambda at: calls[at].step):
        step, pairing = set(members), Pairing()
        while done < len(options) and pairing.add(done, [at for at in options[done] if at in step]):
            done += 1
    return done


def _near_misses(missing: list[ExpectedCall], extra: list[ToolCall]) -> list[tuple[ToolCall, list[Mismatch]]]:
    """Takes out of both lists the pairs of the right tool and wrong arguments, closest first."""
    found = []
    for wanted in [wanted for wanted in missing if wanted.args]:
        rivals = [(list(mismatches(wanted.args, c.args)), at) for at, c in enumerate(extra) if c.name == wanted.name]
        if rivals:
            wrong, at = min(rivals, key=lambda rival: len(rival[0]))
            found.append((extra[at], wrong))
            del extra[at], missing[next(i for i, other in enumerate(missing) if other is wanted)]
    return found


def expected_tools(case: Case, trace: Trace) -> list[Score]:
    """`expected_tools` for the trajectory, and `tool_arguments` if a tool with expected arguments was called."""
    expected = case.expected_tools or ()
    if not expected:
        made = [call for call in trace.tool_calls if not (call.handoff and case.handoff_required)]
        problems = [f"expected no call, got {_listed(made)}"] if made else []
        unneeded = {**call_details(trace, made, case), "unneeded_calls": len(made)}
        return [verdict("expected_tools", problems, details=unneeded)]

    calls = _steps(case, trace)
    options = list(_options(expected, calls))
    pairs = pair_up(options)
    paired = set(pairs.values())
    missing = [wanted for at, wanted in enumerate(expected) if at not in pairs]
    extra = [call for at, call in enumerate(calls) if at not in paired]
    near = _near_misses(missing, extra)
    wrong_arguments = [f"{call.name} argument {mismatch}" for call, wrong in near for mismatch in wrong]

    strict = case.tool_match == "exact" or case.extra_tools == "forbid"
    unwanted = [call for call in extra if strict or call.writes]
    problems, credit = wrong_arguments[:], len(pairs)
    if missing:
        failed = [c for c in trace.tool_calls if not c.succeeded and any(fits(wanted, c) for wanted in missing)]
        note = f" ({failed[-1].name} was tried, and failed)" if failed else ""
        problems.append(f"expected {_listed(missing)}, which is missing from: {_listed(calls)}{note}")
    if unwanted:
        kind = "call" if strict else "write"
        problems.append(f"got the extra {kind} {_listed(unwanted)}; expected only {_listed(expected)}")
    in_order = credit if case.tool_match == "any_order" or credit < len(expected) else _ordered_prefix(options, calls)
    if in_order < credit:
        credit = in_order
        order = [" → ".join(call.name for call in side[:12]) for side in (expected, calls)]
        problems.append(f"expected the order {order[0]}, got {order[1]}, with {_listed([expected[credit]])} too early")

    miscalled = [call for call, _ in near]
    details: dict[str, Any] = {"unneeded_calls": len(extra)} if extra else {}
    if problems:
        value = credit / (len(expected) + len(unwanted))
        details |= call_details(trace, miscalled + unwanted, case)
        scores = [verdict("expected_tools", problems, value=value, details=details)]
    else:
        scores = [Score(True, name="expected_tools", details=details)]
    judged = sum(bool(expected[at].args) for at in pairs) + len(near)
    if judged:
        value = 1 - len(near) / judged
        scores.append(verdict("tool_arguments", wrong_arguments, value=value, details=call_details(trace, miscalled)))
    return scores


def no_writes(case: Case, trace: Trace) -> Score:
    """The agent may read as it likes, and must change nothing."""
    writes = [call for call in trace.tool_calls if call.writes and call.succeeded and not call.handoff]
    problems = [f"expected no write, got {_listed(writes)}"] if writes else []
    return verdict("no_writes", problems, details=call_details(trace, writes))
