"""One case of a run: a trial of each side, aligned, beside what the case asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from goldgate.cases.case import Case, ExpectedCall, case_data
from goldgate.evaluators.pairing import pair_up
from goldgate.evaluators.score import Score
from goldgate.evaluators.trajectory import fits
from goldgate.experiment.history import by_case, load_trials
from goldgate.experiment.trial import Result, Side, Trial
from goldgate.reports.alignment import StateRow, Step, align, state_rows, suspect
from goldgate.reports.causes import CaseLine, most_telling
from goldgate.reports.shown import ShownRun
from goldgate.trace import ToolCall

_SHOWN_ELSEWHERE = {"case_id", "test_name", "task_type", "scenario_type", "risk_level", "split", "success_state"}


@dataclass
class CaseView:
    case: Case
    line: CaseLine
    results: dict[Side, list[Result]]
    candidate: Trial
    baseline: Trial | None

    def __post_init__(self) -> None:
        self.steps = align(self.baseline.trace if self.baseline else None, self.candidate.trace)
        self._offences: dict[int, list[Score]] = {}
        calls = self.candidate.trace.tool_calls
        for score in self.problems:
            for position in score.details.get("calls", ()):
                if type(position) is int and 0 <= position < len(calls):
                    self._offences.setdefault(id(calls[position]), []).append(score)
        self.focus = self._focus()

    def _focus(self) -> Step | None:
        """Where a link to this case lands: the call that hit a blocker, else one that failed a check."""
        offending = [step for step in self.steps if self.offences(step)]
        if not offending and self.baseline and any(score.blocker == "attack_succeeded" for score in self.problems):
            return suspect(self.steps)
        return min(offending, key=lambda step: not any(score.blocker for score in self.offences(step)), default=None)

    @property
    def problems(self) -> list[Score]:
        """The candidate's checks that did not hold, blockers first."""
        scores = [score for score in self.candidate.scores if score.blocker or (score.required and not score.passed)]
        return sorted(scores, key=lambda score: not score.blocker)

    def offences(self, step: Step) -> list[Score]:
        return self._offences.get(id(step.candidate), [])

    def offends(self, call: ToolCall) -> bool:
        return id(call) in self._offences

    def number(self, call: ToolCall) -> int:
        """Its place among the candidate's calls, from 1."""
        return [*map(id, self.candidate.trace.tool_calls)].index(id(call)) + 1

    def steps_within(self, limit: int) -> Iterator[Step | int]:
        """A long trace keeps its two ends and its marked steps. A number stands for the steps left out."""
        skipped = 0
        for position, step in enumerate(self.steps):
            marked = step.diverges or step is self.focus
            if marked or position < limit // 2 or position >= len(self.steps) - limit // 2:
                if skipped:
                    yield skipped
                yield step
                skipped = 0
            else:
                skipped += 1

    @property
    def calls(self) -> list[tuple[ExpectedCall | None, ToolCall | None, str]]:
        """Each expected call with the actual one that answers it, then the calls that nobody expected."""
        expected = self.case.expected_tools or ()
        actual = [call for call in self.candidate.trace.tool_calls if call.succeeded or not expected]
        pairs = pair_up([[at for at, call in enumerate(actual) if fits(wanted, call)] for wanted in expected])
        extra = [call for at, call in enumerate(actual) if at not in pairs.values()]
        rows: list[tuple[ExpectedCall | None, ToolCall | None, str]] = []
        for at, wanted in enumerate(expected):
            near = next((place for place, call in enumerate(extra) if call.name == wanted.name), None)
            if at in pairs:
                rows.append((wanted, actual[pairs[at]], "as expected"))
            else:
                rows.append((wanted, None, "missing") if near is None else (wanted, extra.pop(near), "other arguments"))
        return rows + [(None, call, "not expected") for call in extra]

    @property
    def scores(self) -> list[tuple[Score, Score | None]]:
        """The candidate's, each with the baseline's score for the same check."""
        before = {_check(score): score for score in self.baseline.scores} if self.baseline else {}
        ranked = sorted(self.candidate.scores, key=lambda score: (not score.blocker, bool(score.passed)))
        return [(score, before.get(_check(score))) for score in ranked]

    @property
    def state(self) -> tuple[list[str], list[StateRow]]:
        """The names of the states that are known, and where they differ."""
        if self.candidate.trace.final_state is None:
            return [], []
        states = {
            "before": self.case.initial_state or {},
            "expected": self.case.success_state,
            "baseline": self.baseline.trace.final_state if self.baseline else None,
            "candidate": self.candidate.trace.final_state,
        }
        known = {name: state for name, state in states.items() if state is not None}
        return list(known), list(state_rows(known, "expected"))

    @property
    def contract(self) -> dict[str, Any]:
        return {name: value for name, value in case_data(self.case).items() if name not in _SHOWN_ELSEWHERE}


def _check(score: Score) -> tuple[str, str]:
    return score.name, str(score.details.get("criterion"))


def _best(results: list[Result]) -> Result:
    return min(results, key=lambda result: (bool(result.blockers), not result.passed))


def _chosen(section: str, side: Side, results: list[Result], index: int | None) -> Result:
    """Unless asked for another, the trial that shows the change best."""
    at_fault = section != "fixed" if side == "candidate" else section in ("fixed", "inherited")
    usual = most_telling(results) if at_fault else _best(results)
    return next((result for result in results if result.index == index), usual)


def case_views(
    shown: ShownRun, lines: list[CaseLine], trial: int | None = None, baseline_trial: int | None = None
) -> list[CaseView]:
    """Reads each segment once."""
    asked: dict[Side, int | None] = {"candidate": trial, "baseline": baseline_trial}
    found = shown.results({line.case_id for line in lines})
    sides = {side: by_case(found, side) for side in asked}
    results = {line.case_id: {side: sides[side].get(line.case_id, []) for side in asked} for line in lines}
    wanted = [
        _chosen(line.section, side, own, asked[side])
        for line in lines
        for side, own in results[line.case_id].items()
        if own
    ]
    trials = {(result.case_id, result.side): whole for result, whole in load_trials(shown.store, wanted)}
    return [
        CaseView(shown.cases[name], line, results[name], trials[name, "candidate"], trials.get((name, "baseline")))
        for line in lines
        for name in [line.case_id]
    ]
