"""Evidence counted by case, which is the form that every rule reads."""

from collections.abc import Sequence
from dataclasses import dataclass

from goldgate.cases.case import Case
from goldgate.experiment.trial import Result, Side
from goldgate.gate.evidence import Evidence


class Trials:
    """One side of one case."""

    __slots__ = ("count", "estimating", "passes", "results", "seen", "seen_passes")

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.estimating: list[Result] = []
        """Graded, and not run to confirm a flip. `passes` and `count` are of these."""
        passes = confirming = confirming_passes = 0
        for result in results:
            if result.outcome == "ungraded":
                continue
            if result.confirming:
                confirming += 1
                confirming_passes += result.outcome == "passed"
            else:
                self.estimating.append(result)
                passes += result.outcome == "passed"
        self.passes, self.count = passes, len(self.estimating)
        self.seen_passes, self.seen = passes + confirming_passes, self.count + confirming
        """Of every graded trial."""

    @property
    def ungraded(self) -> int:
        return len(self.results) - self.seen


_NONE = Trials(())


@dataclass(slots=True)
class CaseTally:
    case: Case
    candidate: Trials
    baseline: Trials
    has_baseline: bool
    can_top_up: bool

    @property
    def paired(self) -> bool:
        return self.baseline.count > 0 and self.candidate.count > 0

    def side(self, side: Side) -> Trials:
        return self.candidate if side == "candidate" else self.baseline

    def room(self, side: Side, max_trials: int) -> int:
        """How many more trials may be asked for. A side that could not be graded gets no more."""
        trials = self.side(side)
        if trials.ungraded or (side == "baseline" and not self.can_top_up):
            return 0
        return max(0, max_trials - trials.seen)


def tally(evidence: Evidence) -> list[CaseTally]:
    tallies = []
    for case in evidence.cases:
        candidate, baseline = evidence.candidate.get(case.case_id), evidence.baseline.get(case.case_id)
        tallies.append(
            CaseTally(
                case,
                Trials(candidate) if candidate else _NONE,
                Trials(baseline) if baseline else _NONE,
                bool(baseline) or case.case_id in evidence.has_baseline,
                not evidence.recorded and case.case_id in evidence.can_top_up,
            )
        )
    return tallies
