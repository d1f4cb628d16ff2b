"""The cases that a reader should look at, sorted into sections and grouped by cause."""

from collections import defaultdict
from dataclasses import dataclass, field

from goldgate.experiment.trial import Result
from goldgate.reports.figures import UNKNOWN, words
from goldgate.reports.shown import ShownRun, passes

SECTIONS = {
    "new": "New blockers",
    "inherited": "Inherited blockers",
    "broken": "Newly broken",
    "ungraded": "Ungraded",
    "flaky": "Flaky",
    "failing": "Failing",
    "waived": "Waived blockers",
    "fixed": "Fixed",
    "passing": "Passing",
}
"""Most urgent first. A case stands in the first that fits it."""


@dataclass(slots=True)
class CaseLine:
    case_id: str
    section: str
    candidate: list[Result]
    baseline: list[Result]
    cause: str = ""
    reason: str = ""
    """Not yet masked."""
    remark: str = ""

    @property
    def tallies(self) -> list[str]:
        """Passes out of trials, for the baseline and the candidate."""
        return [f"{passes(side)}/{len(side)}" if side else UNKNOWN for side in (self.baseline, self.candidate)]


@dataclass
class Section:
    name: str
    title: str
    causes: dict[str, list[CaseLine]] = field(default_factory=dict)
    """The commonest first."""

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


def case_lines(shown: ShownRun) -> dict[str, CaseLine]:
    """Every dev case that the candidate ran."""
    blockers = {blocker.case_id: blocker for blocker in shown.run.decision.blockers}
    changes = {change.case_id: change for change in shown.run.decision.changes}
    lines = {}
    for case_id, results in shown.candidate.items():
        line = lines[case_id] = CaseLine(case_id, "passing", results, shown.baseline.get(case_id, []))
        worst = results[0] if len(results) == 1 else most_telling(results)
        if worst.outcome != "passed" or worst.blockers:
            line.section = "ungraded" if worst.outcome == "ungraded" else "flaky" if passes(results) else "failing"
            line.cause, line.reason = words(_cause(worst)), worst.reason
        if change := changes.get(case_id):
            line.section = change.change
            line.cause, line.reason = words(change.cause) or line.cause, change.reason or line.reason
            line.remark = "" if change.confirmed or change.change == "flaky" else "not confirmed"
        if (blocker := blockers.get(case_id)) and (blocker.status != "fixed" or line.section in ("passing", "fixed")):
            line.section = "waived" if blocker.waiver and blocker.status != "fixed" else blocker.status
            line.cause, line.reason = words(", ".join(blocker.kinds)), blocker.reason or line.reason
            line.remark = f"waived: {blocker.waiver}" if blocker.waiver else ""
    return lines


def sections(lines: dict[str, CaseLine]) -> list[Section]:
    """Those that hold a case, other than the passing ones."""
    grouped: dict[str, dict[str, list[CaseLine]]] = defaultdict(lambda: defaultdict(list))
    for line in lines.values():
        if line.section != "passing":
            grouped[line.section][line.cause].append(line)
    return [
        Section(name, title, dict(sorted(grouped[name].items(), key=lambda group: -len(group[1]))))
        for name, title in SECTIONS.items()
        if name in grouped
    ]
