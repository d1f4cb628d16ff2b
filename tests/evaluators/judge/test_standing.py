import pytest

from goldgate import Gate, evaluate
from goldgate.agents.standin import StandIn
from goldgate.evaluators.judge.calibrate import calibrate
from goldgate.evaluators.judge.correction import corrected_success
from goldgate.evaluators.judge.judge import judge_version
from goldgate.evaluators.judge.standing import current_calibrations, judge_findings
from goldgate.experiment.history import by_case, load_results
from goldgate.experiment.trial import summarise
from goldgate.tables import write_rows
from support.judging import MODEL, case, passes, project_with, ruling, stored_run, trial


def record(project, right_passes, false_fails, false_passes, right_fails, name="labels.csv", **options):
    pairs = [("pass", "pass"), ("pass", "fail"), ("fail", "pass"), ("fail", "fail")]
    counts = zip(pairs, (right_passes, false_fails, false_passes, right_fails), strict=True)
    write_rows(project.root / name, [{"label": a, "judge": b} for (a, b), count in counts for _ in range(count)])
    calibrate(project, project.root / name, **{"own_verdicts": True, **options})


def findings(project, cases=None):
    reasons, notes = judge_findings(project, judge_version(project.settings.judge), cases or [case()], {}, {})
    return [reason.text for reason in reasons], " ".join(notes)


def test_a_judge_below_the_set_agreement_cannot_alone_ship(tmp_path):
    with StandIn(passes) as server:

        def run():
            judge = {"model": MODEL, "base_url": server.url}
            done = evaluate([case()], lambda message: "hello", judge=judge, store=project.store, gate=Gate(), trials=1)
            return done.verdict, " ".join(done.reasons + done.decision.notes)

        project = project_with(tmp_path, server.url, store="memory://")
        verdict, text = run()
        assert (verdict, "is uncalibrated" in text) == ("ship", True)
        record(project, 15, 5, 5, 15)
        verdict, text = run()
        assert (verdict, "30 of 40 (75.0%)" in text) == ("review", True)
        record(project, 16, 4, 4, 16)
        verdict, text = run()
        assert (verdict, "uncalibrated" in text) == ("ship", False)


def test_calibration_counts_only_for_the_judge_version_that_was_measured(tmp_path):
    project = project_with(tmp_path)
    record(project, 20, 0, 0, 20, own_verdicts=False)
    assert "uncalibrated" in findings(project)[1]
    record(project, 20, 0, 0, 20)
    assert "40 of 40" in findings(project)[1]
    assert "uncalibrated" in findings(project_with(tmp_path, model="claude-haiku-5-5"))[1]


def test_a_few_rows_calibrate_nothing_and_an_easier_file_hides_nothing(tmp_path):
    project = project_with(tmp_path)
    record(project, 2, 0, 0, 1)
    assert "uncalibrated" in findings(project)[1]
    record(project, 10, 10, 10, 10, "hard.csv")
    record(project, 20, 0, 0, 20, "easy.csv")
    assert "hard.csv" in findings(project)[0][0]
    assert findings(project, [case(required_conditions=[], must_contain=["x"])]) == ([], "")


def test_a_judge_that_passes_everything_is_not_saved_by_easy_data(tmp_path):
    project = project_with(tmp_path)
    record(project, 90, 0, 10, 0)
    assert "kappa is 0.00" in findings(project)[0][0]


def test_random_labels_correct_only_what_the_judge_decided(tmp_path):
    """Sensitivity 0.9 and specificity 0.7 turn a judged 78% into (0.78 - 0.3) / 0.6 = 80%."""
    project = project_with(tmp_path)
    trials = [trial(f"c{n}", judge=n < 78, code=n < 100) for n in range(125)]
    cases, results = [case(each.case_id) for each in trials], by_case(map(summarise, trials), "candidate")

    def corrected():
        measured = current_calibrations(project.store, judge_version(project.settings.judge))
        return corrected_success(measured, cases, results, project.settings.judge)

    record(project, 90, 10, 30, 70)
    assert corrected() is None
    record(project, 90, 10, 30, 70, random=True)
    found = corrected()
    assert (found.observed, found.corrected) == pytest.approx((78 / 125, 80 / 125))
    assert found.interval[0] < found.corrected < found.interval[1] <= 0.8
    notes = judge_findings(project, judge_version(project.settings.judge), cases, results, {})[1]
    assert "success is 64.0%" in notes[-1]


@pytest.mark.parametrize(
    ("pick", "withheld", "text"),
    [
        (lambda data: "a" if "new" in str(data["a"]) else "b", False, "candidate on 8 cases and the baseline on 0"),
        (lambda data: "b" if "new" in str(data["a"]) else "a", True, "candidate on 0 cases and the baseline on 8"),
        (lambda data: "a", False, "9 tied (8 by flipping"),
        (lambda data: "junk", True, "8 got no usable verdict"),
    ],
)
def test_pairwise_judging_withholds_ship_when_the_baseline_clearly_wins(tmp_path, pick, withheld, text):
    cases = [case(f"c{n}", split="holdout" if n == 1 else "dev") for n in range(9)]
    trials = [trial(f"c{n}", output=f"new {n}" if n else "old 0") for n in range(9)]
    trials += [trial(f"c{n}", output=f"old {n}", side="baseline") for n in range(9)]
    with StandIn(ruling(lambda _, data, __: pick(data))) as server:
        project = project_with(tmp_path, server.url, pairwise=True)
        results = load_results(project.store, stored_run(project.store, cases, trials).run_id)
        sides = by_case(results, "candidate"), by_case(results, "baseline")
        reasons, notes = judge_findings(project, "v1", cases, *sides)
    assert len(reasons) == withheld
    assert text in (reasons[0].text if withheld else notes[-1])
    assert not any("c1" in reason.cases for reason in reasons)
