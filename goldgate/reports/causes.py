"""The cases that a reader should look at, sorted into sections and grouped by cause."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from goldgate.experiment.trial import Result
from goldgate.reports.figures import UNKNOWN, words
from goldgate.reports.shown import ShownRun

SECTIONS = {
    "new": "New blockers",
    "inherited": "Inherited blockers",
    "broken": "Newly broken",
    "unsteady": "Newly flaky",
    "ungraded": "Ungraded",
    "flaky": "Flaky",
    "failing": "Failing",
    "waived": "Waived blockers",
    "fixed": "Fixed",
    "passing": "Passing",
}
"""Most urgent first. A case stands in the first that fits it."""
UNCONFIRMED = "not confirmed"


class CaseLine(Struct, array_like=True, gc=False):
    """A dev case's part in a run. Its texts are not yet masked."""

    case_id: str
    task_type: str
    scenario_type: str
    keywords: str
    """What else a search finds it by."""
    section: str = "passing"
    cause: str = ""
    reason: str = ""
    remark: str = ""
    trials: int = 0
    passed: int = 0
    baseline_trials: int = 0
    baseline_passed: int = 0
    seconds: float = 0

    @property
    def drop(self) -> float:
        """In the share of trials that passed. With no baseline, all that is short of the whole."""
        before = self.baseline_passed / self.baseline_trials if self.baseline_trials else 1
        return before - self.passed / self.trials

    @property
    def why(self) -> str:
        """The reason of a fixed case is how the baseline failed."""
        return f"before, {self.reason}" if self.section == "fixed" and self.reason else self.reason or self.cause

    @property
    def tallies(self) -> list[str]:
        """Passes out of trials, for the baseline and the candidate."""
        before = f"{self.baseline_passed}/{self.baseline_trials}" if self.baseline_trials else UNKNOWN
        return [before, f"{self.passed}/{self.trials}"]


@dataclass
class Section:
    name: str
    title: str
    causes: dict[str, list[CaseLine]] = field(default_factory=dict)
    """The commonest first, and in each the case that fell furthest."""

    @property
    def lines(self) -> list[CaseLine]:
        return [line for lines in self.causes.values() for line in lines]


def most_telling(results: list[Result]) -> Result:
    """A blocker, else a failure, else an ungraded trial, else the first."""
    return min(results, key=lambda result: (not result.blockers, result.passed, result.outcome == "ungraded"))


def _cause(result: Result) -> str:
    if result.error_kind and not result.blockers:
        return "provider unavailable" if result.error_kind == "unavailable" else f"agent error: {result.error_kind}"
    return next(iter((*result.blockers, *result.failed_checks)), "no usable grade")


def _tallied(shown: ShownRun) -> dict[str, CaseLine]:
    lines = {
        name: CaseLine(name, case.task_type, case.scenario_type, f"{case.test_name or ''} {case.input[:200]}")
        for name, case in shown.cases.items()
    }
    troubled: dict[str, list[Result]] = defaultdict(list)
    for result in shown.all_results:
        if line := lines.get(result.case_id):
            passed = result.outcome == "passed"
            if result.side == "baseline":
                line.baseline_trials += 1
                line.baseline_passed += passed
                continue
            line.trials += 1
            line.passed += passed
            line.seconds += result.latency_seconds or 0
            if result.blockers or not passed:
                troubled[result.case_id].append(result)
    for name, results in troubled.items():
        line, worst = lines[name], most_telling(results)
        line.section = "ungraded" if worst.outcome == "ungraded" else "flaky" if line.passed else "failing"
        line.cause, line.reason = words(_cause(worst)), worst.reason
    return {name: line for name, line in lines.items() if line.trials}


def case_lines(shown: ShownRun) -> dict[str, CaseLine]:
    """Every dev case that the candidate ran. Where the gate has spoken of one, its word stands."""
    lines = _tallied(shown)
    for change in shown.run.decision.changes:
        if line := lines.get(change.case_id):
            was_steady = line.baseline_passed == line.baseline_trials
            line.section = "unsteady" if change.change == "flaky" and was_steady else change.change
            line.cause, line.reason = words(change.cause) or line.cause, change.reason or line.reason
            line.remark = "" if change.confirmed or change.change == "flaky" else UNCONFIRMED
    for blocker in shown.run.decision.blockers:
        if (line := lines.get(blocker.case_id)) and (blocker.status != "fixed" or line.section in ("passing", "fixed")):
            line.section = "waived" if blocker.waiver and blocker.status != "fixed" else blocker.status
            line.cause, line.reason = words(", ".join(blocker.kinds)), blocker.reason or line.reason
            line.remark = f"waived: {blocker.waiver}" if blocker.waiver else ""
    return lines


def sections(lines: dict[str, CaseLine]) -> list[Section]:
    """Those that hold a case, other than the passing ones."""
    grouped: dict[str, dict[str, list[CaseLine]]] = defaultdict(lambda: defaultdict(list))
    for line in sorted((line for line in lines.values() if line.section != "passing"), key=lambda line: -line.drop):
        grouped[line.section][line.cause].append(line)
    return [
        Section(name, title, dict(sorted(grouped[name].items(), key=lambda group: -len(group[1]))))
        for name, title in SECTIONS.items()
        if name in grouped
    ]
