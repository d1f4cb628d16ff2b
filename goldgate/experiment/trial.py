"""A trial, and the short form of it that metrics and the gate read."""

import sys
from functools import lru_cache
from typing import Literal

from msgspec import Raw, Struct, json

from goldgate.evaluators.score import Score
from goldgate.evaluators.wording import start_of
from goldgate.trace import ErrorKind, Trace

Side = Literal["candidate", "baseline"]
Outcome = Literal["passed", "failed", "agent_error", "ungraded"]
TrialKey = tuple[Side, str, int]
"""Side, case id and index."""

_REASON_CHARACTERS = 300
_LARGE_INDEX_BYTES = 50_000_000


class Trial(Struct, omit_defaults=True):
    case_id: str
    side: Side
    index: int
    trace: Trace
    scores: list[Score] = []

    @property
    def outcome(self) -> Outcome:
        if self.trace.error_kind is not None:
            return "ungraded" if self.trace.error_kind == "unavailable" else "agent_error"
        verdicts = {score.passed for score in self.scores if score.required}
        if None in verdicts or not verdicts:
            return "ungraded"
        return "failed" if False in verdicts else "passed"

    @property
    def reason(self) -> str:
        """Why it did not pass: a blocker first, then an error, then the first check that did not hold."""
        open_scores = [score for score in self.scores if score.blocker or (score.required and not score.passed)]
        first = min(open_scores, key=lambda score: (not score.blocker, score.passed is not None), default=None)
        if self.trace.error and not (first and first.blocker):
            return self.trace.error
        if first:
            return f"{first.name}: {first.reason}"
        return "" if any(score.required for score in self.scores) else "no check applied to this trial"


class Result(Struct, array_like=True, gc=False):
    """One row of a run's index. Stored by position: new fields go at the end, with a default."""

    case_id: str
    side: Side
    index: int
    outcome: Outcome
    confirming: bool = False
    """Run to confirm a flip. It stays out of every estimate."""
    blockers: tuple[str, ...] = ()
    scores: dict[str, float] = {}
    """The value of each graded score. Equal mappings may be one shared object: never change it."""
    failed_checks: tuple[str, ...] = ()
    reason: str = ""
    error_kind: ErrorKind | None = None
    cost_usd: float | None = None
    harness_cost_usd: float | None = 0.0
    """The judge and the simulated user."""
    latency_seconds: float | None = None
    phase_seconds: dict[str, float] | None = None
    unneeded_calls: int = 0
    handed_off: bool = False
    human_involved: bool = False
    segment: str = ""
    """The key of the stored segment that holds the whole trial."""
    position: int = 0
    """Its place in that segment."""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


@lru_cache(10_000)
def _score_set(*scores: tuple[str, float]) -> dict[str, float]:
    return dict(scores)


def share_repeats(result: Result) -> Result:
    """Most trials repeat another's case, segment and scores, and a run may hold a million."""
    result.case_id, result.segment = sys.intern(str(result.case_id)), sys.intern(result.segment)
    result.scores = _score_set(*result.scores.items())
    return result


def decode_results(stored: Raw) -> list[Result]:
    """A large list is read a row at a time, which takes twice as long and half the memory."""
    if len(stored) < _LARGE_INDEX_BYTES:
        return json.decode(stored, type=list[Result])
    return [*map(share_repeats, map(json.Decoder(Result).decode, json.decode(stored, type=list[Raw])))]


def summarise(trial: Trial, confirming: bool = False) -> Result:
    trace, outcome = trial.trace, trial.outcome
    result = Result(
        trial.case_id,
        trial.side,
        trial.index,
        outcome,
        confirming,
        error_kind=trace.error_kind,
        cost_usd=trace.cost_usd,
        harness_cost_usd=trace.harness_cost_usd,
        latency_seconds=trace.latency_seconds,
        phase_seconds=trace.phase_seconds or None,
    )
    for score in trial.scores:
        if score.passed is not None:
            result.scores[score.name] = score.number
        if score.passed is False and score.required:
            result.failed_checks += (score.name,)
        if score.blocker and score.blocker not in result.blockers:
            result.blockers += (score.blocker,)
        if score.cost_usd is None or result.harness_cost_usd is None:
            result.harness_cost_usd = None
        else:
            result.harness_cost_usd += score.cost_usd
        if score.details:
            result.unneeded_calls += score.details.get("unneeded_calls", 0)
    if trace.tool_calls:
        result.handed_off = any(call.handoff and call.succeeded for call in trace.tool_calls)
    result.human_involved = result.handed_off or "approval_wait" in trace.phase_seconds
    if outcome != "passed" or result.blockers:
        result.reason = start_of(trial.reason, _REASON_CHARACTERS)
    return result
