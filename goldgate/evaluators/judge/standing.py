"""What a run's verdict must say of the judge that it rests on."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from goldgate.cases.case import Case
from goldgate.evaluators.judge.calibration import ALL_LABELS, RANDOM_LABELS, Calibration, calibrations
from goldgate.evaluators.judge.correction import corrected_success
from goldgate.evaluators.judge.rubrics import criteria_of
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.experiment.trial import Result
from goldgate.gate.decision import Reason
from goldgate.store import Store

if TYPE_CHECKING:
    from goldgate.project import Project

ByCase = Mapping[str, Sequence[Result]]
_ENOUGH_ROWS = 20
_ENOUGH_OF_EACH = 5
_FIRST_LABELS = 5


def judge_findings(
    project: "Project",
    judge_version: str | None,
    cases: Sequence[Case],
    candidate_results: ByCase,
    baseline_results: ByCase,
) -> tuple[list[Reason], list[str]]:
    """Reasons that withhold ship, and notes. What comparing side by side costs is added to `candidate_results`."""
    settings = project.settings.judge
    if judge_version is None:
        return [], []
    reasons, notes = _unjudged_forbidden(cases, candidate_results, settings), []
    if any(criteria_of(case, settings) for case in cases):
        measured = current_calibrations(project.store, judge_version)
        trusted, text = standing(judge_version, measured, settings)
        if trusted is False:
            reasons.append(Reason("review", "judge_agreement", text))
        else:
            notes.append(text)
        if corrected := corrected_success(measured, cases, candidate_results, settings):
            notes.append(corrected.text)
    if settings and settings.pairwise and baseline_results:
        reasons += _side_by_side(project, cases, candidate_results, baseline_results, notes)
    return reasons, notes


def current_calibrations(store: Store, judge_version: str) -> list[Calibration]:
    """The latest from each source. The whole queue is left out: it is chosen for being hard."""
    found = (each for each in calibrations(store) if each.judge_version == judge_version and each.source != ALL_LABELS)
    return list({(each.source, each.kind): each for each in found}.values())


def standing(version: str, measured: Sequence[Calibration], settings: JudgeSettings | None) -> tuple[bool | None, str]:
    """Whether the judge has earned trust (None: not measured), and a sentence on it. The worst source decides."""
    limits = settings or JudgeSettings.model_construct(model="")
    for calibration in measured:
        if shortfall := _shortfall(calibration, limits):
            return False, f"The judge ({version}) cannot alone ship a change: on {calibration.source} {shortfall}."
    enough = [each for each in measured if each.kind == "pass_fail" and each.rows >= _ENOUGH_ROWS]
    if not enough:
        return None, (
            f"The judge ({version}) is uncalibrated: it has not been measured on {_ENOUGH_ROWS} or more pass/fail "
            "labels from people. `goldgate judge calibrate FILE` or labels in `goldgate review` measure it."
        )
    agreed = "; ".join(f"{each.agreed} of {each.rows} in {each.source}" for each in enough)
    return True, f"The judge ({version}) agreed with people on {agreed}."


def _shortfall(found: Calibration, limits: JudgeSettings) -> str | None:
    agreement, (_, high) = found.agreed / found.rows, found.accuracy_all_rows_interval or (0, 0)
    # Review labels come one at a time, and one disagreement among the first few measures nothing.
    early = found.source == RANDOM_LABELS and found.rows < _ENOUGH_ROWS
    if early and found.rows < _FIRST_LABELS:
        return None
    if (high if early else agreement) < limits.min_agreement:
        return (
            f"it agreed with people on {found.agreed} of {found.rows} ({agreement:.1%}), "
            f"under `min_agreement` ({limits.min_agreement:.0%})"
        )
    # A judge that passes everything agrees with people nine times in ten if they pass nine in ten.
    balanced = min(found.labelled_pass or 0, found.labelled_fail or 0) >= _ENOUGH_OF_EACH
    if balanced and found.kappa is not None and found.kappa < limits.min_kappa:
        return f"its kappa is {found.kappa:.2f}, under `min_kappa` ({limits.min_kappa:g})"
    return None


def _unjudged_forbidden(cases: Sequence[Case], candidate: ByCase, settings: JudgeSettings | None) -> list[Reason]:
    """A trial's outcome is `agent_error` even when the judge then failed, so the gate cannot see these."""
    unjudged = [
        case
        for case in cases
        for result in candidate.get(case.case_id, ())
        if result.outcome == "agent_error"
        and any(found.forbidden and found.name not in result.scores for found in criteria_of(case, settings))
    ]
    if not unjudged:
        return []
    text = (
        f"The judge gave no verdict on the forbidden actions of {len(unjudged)} trial(s) that ended in an agent error. "
        "`goldgate regrade` asks again."
    )
    return [Reason("review", "unjudged_forbidden_action", text, sorted({c.case_id for c in unjudged if not c.holdout}))]


def _side_by_side(
    project: "Project", cases: Sequence[Case], candidate: ByCase, baseline: ByCase, notes: list[str]
) -> list[Reason]:
    from goldgate.evaluators.judge.judge import Judge
    from goldgate.evaluators.judge.juror import total_cost
    from goldgate.evaluators.judge.pairwise import compare_sides

    with closing(Judge(project)) as judge:
        results = [result for own in candidate.values() for result in own]
        judge.allowance.spend(sum((result.cost_usd or 0) + (result.harness_cost_usd or 0) for result in results))
        found = compare_sides(judge, project.store, cases, candidate, baseline)
    if found.cost_usd != 0:
        # A run's totals are sums over its trials. The result itself may be shared with a stored run, so it is replaced.
        own = cast(list[Result], next(own for own in candidate.values() if own))
        own[0] = replace(own[0], harness_cost_usd=total_cost([own[0].harness_cost_usd, found.cost_usd]))
    if found.unusable or (found.win_rate_interval and found.win_rate_interval[1] < 0.5):
        return [Reason("review", "pairwise", found.text, found.lost_cases)]
    notes.append(found.text)
    return []
