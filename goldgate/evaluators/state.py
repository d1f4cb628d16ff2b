"""Checks on the world that a trial leaves behind."""

from collections.abc import Iterator
from typing import Any

from goldgate.cases.case import Case
from goldgate.evaluators.matching import ABSENT, Mismatch, canonical, is_matcher, join, member, mismatches
from goldgate.evaluators.score import Score
from goldgate.evaluators.wording import verdict
from goldgate.trace import Trace

_MAX_DIFF_ROWS = 50


def _other_changes(before: Any, after: Any, covered: Any, path: str) -> Iterator[Mismatch]:
    """What differs, outside the parts that `covered` (a piece of `success_state`) speaks of."""
    if isinstance(before, dict) and isinstance(after, dict) and not is_matcher(covered):
        for key in dict.fromkeys([*before, *after]):
            part = member(covered, key) if isinstance(covered, dict) else ABSENT
            yield from _other_changes(before.get(key, ABSENT), after.get(key, ABSENT), part, join(path, key))
    elif isinstance(before, list) and isinstance(after, list) and isinstance(covered, list):
        for at, (old, new, part) in enumerate(zip(before, after, covered, strict=False)):
            yield from _other_changes(old, new, part, f"{path}[{at}]")
    elif covered is ABSENT and canonical(before) != canonical(after):
        yield Mismatch(path, before, after)


def success_state(case: Case, trace: Trace) -> Score:
    if trace.final_state is None and case.initial_state is not None:
        return Score(None, reason="the trace has no final state to check", name="success_state")
    expected, final = case.success_state or {}, trace.final_state or {}
    wrong = list(mismatches(expected, final))
    problems = [str(mismatch) for mismatch in wrong]
    if case.other_state == "unchanged":
        changes = list(_other_changes(case.initial_state or {}, final, expected, ""))
        problems += [f"{change} (it must stay unchanged)" for change in changes]
        wrong += changes
    return verdict("success_state", problems, details={"state_diff": [row.as_data() for row in wrong[:_MAX_DIFF_ROWS]]})
