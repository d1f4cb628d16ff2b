"""A run's success rate with the judge's measured errors taken out."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from goldgate.cases.case import Case
from goldgate.evaluators.judge.calibration import Calibration
from goldgate.evaluators.judge.rubrics import criteria_of
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.evaluators.judge.statistics import Interval, corrected_rate
from goldgate.experiment.trial import Result


class CorrectedSuccess(Struct):
    observed: float
    corrected: float
    interval: Interval
    labels: int

    @property
    def text(self) -> str:
        low, high = self.interval
        return (
            f"Corrected for the judge's errors on {self.labels} random labels from people, success is "
            f"{self.corrected:.1%} (95% interval {low:.1%} to {high:.1%}); as judged, it is {self.observed:.1%}."
        )


def corrected_success(
    measured: Sequence[Calibration],
    cases: Sequence[Case],
    results: Mapping[str, Sequence[Result]],
    settings: JudgeSettings | None,
) -> CorrectedSuccess | None:
    """Only the trials that the judge decided are corrected; what code decided stays. Each case weighs the same."""
    samples = [each for each in measured if each.random and each.kind == "pass_fail"]
    passes, fails = sum(s.labelled_pass or 0 for s in samples), sum(s.labelled_fail or 0 for s in samples)
    if not passes or not fails:
        return None
    counted, judged_cases, code_passed, judged, judge_passed = 0, 0, 0.0, 0.0, 0.0
    for case in cases:
        graded = [r for r in results.get(case.case_id, ()) if r.outcome != "ungraded" and not r.confirming]
        if not graded:
            continue
        counted += 1
        rate = sum(result.passed for result in graded) / len(graded)
        names = {criterion.name for criterion in criteria_of(case, settings)}
        decided = sum(r.outcome != "agent_error" and names.issuperset(r.failed_checks) for r in graded) if names else 0
        if decided:
            judged_cases, judged, judge_passed = judged_cases + 1, judged + decided / len(graded), judge_passed + rate
        else:
            code_passed += rate
    if not judged:
        return None
    true_passes = passes - sum(s.false_fails or 0 for s in samples), passes
    true_fails = fails - sum(s.false_passes or 0 for s in samples), fails
    estimate, interval = corrected_rate(judge_passed / judged, judged_cases, true_passes, true_fails)
    if estimate is None or interval is None:
        return None
    corrected, low, high = ((code_passed + judged * rate) / counted for rate in (estimate, *interval))
    return CorrectedSuccess((code_passed + judge_passed) / counted, corrected, (low, high), passes + fails)
