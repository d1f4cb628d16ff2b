import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from goldgate.errors import InputError
from goldgate.evaluators.judge.calibration import ALL_LABELS, RANDOM_LABELS, calibrations
from goldgate.evaluators.judge.standing import judge_findings
from goldgate.review.agreement import reviewer_agreement
from goldgate.review.labels import NewLabel, add_label, add_labels, labels
from goldgate.review.progress import review_progress
from goldgate.review.queue import review_queue
from goldgate.review.sheet import COLUMNS, export_sheet, import_sheet
from goldgate.review.signoff import resolution, resolve
from goldgate.tables import read_rows, write_rows
from goldgate.trace import Feedback, ToolCall
from support.judging import case, project_with, stored_run, trial
from support.processes import goldgate


@pytest.fixture
def run(store):
    trials = [
        trial("plain"),
        trial("complaint", feedback=[Feedback("complaint")]),
        trial("unsure", unsure=True),
        trial("differs"),
        trial("differs", side="baseline", code=False),
        trial("conflict", judge=False, output="=1+1"),
        trial("writes", tool_calls=[ToolCall("refund", {"주문": "A1"}, writes=True)]),
        trial("critical"),
        trial("plainly_failed", code=False, judge=False),
        trial("secret", judge=False),
    ]
    special = {"critical": {"risk_level": "critical"}, "secret": {"split": "holdout", "risk_level": "critical"}}
    cases = [case(name, must_contain=["환불"], **special.get(name, {})) for name in {each.case_id for each in trials}]
    return stored_run(store, cases, trials)


def items(store, run):
    return {item.case_id: item.item_id for item in review_queue(store, run.run_id)}


def test_the_queue_is_in_order_of_need_and_holds_no_holdout(store, run):
    order = list(items(store, run))
    assert set(order[:2]) == {"critical", "writes"}
    assert order[2:] == ["conflict", "differs", "unsure", "complaint", "plain"]
    with pytest.raises(InputError, match="No review queue has an item"):
        add_label(store, f"{run.run_id}-9", "pass", "one")


def test_one_trial_stands_for_those_of_its_case_that_ended_alike(store):
    trials = [trial("a", index=n, code=False, judge=False) for n in range(30)]
    trials += [trial(f"b{n % 25}", index=n // 25) for n in range(100)]
    run = stored_run(store, [case("a", risk_level="critical"), *(case(f"b{n}") for n in range(25))], trials)
    queued = [item.case_id for item in review_queue(store, run.run_id)]
    assert (queued[0], len(queued), len(set(queued))) == ("a", 21, 21)


@pytest.mark.parametrize(("disagreements", "withheld"), [(1, False), (5, True)])
def test_one_early_disagreement_does_not_condemn_the_judge(tmp_path, disagreements, withheld):
    project, cases = project_with(tmp_path), [case(f"c{n}") for n in range(10)]
    run = stored_run(project.store, cases, [trial(each.case_id) for each in cases])
    for item in review_queue(project.store, run.run_id)[:disagreements]:
        add_label(project.store, item.item_id, "fail", "one")
    assert len(judge_findings(project, "v1", cases, {}, {})[0]) == withheld


def test_a_reviewer_sees_the_rubric_first_and_the_verdict_only_after_their_own_label(store, run, tmp_path):
    def review(*args):
        return goldgate("review", *args, "--store", store.location, cwd=tmp_path).stdout

    item = items(store, run)["conflict"]
    add_label(store, item, "fail", "other", "NOTE")
    assert "in conflict" not in review("list")
    assert f"{item}  conflict  (code and judge in conflict; labelled by other)" in review("list", "--why")
    before = review("show", item, "--reviewer", "one")
    assert "Greets the user." in before and 'must_contain: ["환불"]' in before and "assistant: =1+1" in before
    assert "EVIDENCE" not in before and "NOTE" not in before
    review("label", item, "PASS", "--reviewer", "one")
    assert "condition_1: fail  EVIDENCE" in review("show", item, "--reviewer", "one")
    assert "one and other agree on 0 of 1" in review("status")


def test_labels_are_only_added_and_racing_reviewers_lose_none(store, run):
    item = items(store, run)["plain"]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda name: add_label(store, item, "pass", name), "abcd"))
    add_label(store, item, "fail", "a")
    given = labels(store, run.run_id)
    assert sorted(label.reviewer for label in given) == list("aabcd")
    assert [pair.agreed for pair in reviewer_agreement(given)] == [0, 0, 0, 1, 1, 1]
    for bad in (("maybe", "a"), ("pass", " ")):
        with pytest.raises(InputError):
            add_label(store, item, *bad)


@pytest.mark.parametrize("name", ["queue.csv", "queue.xlsx"])
def test_a_sheet_goes_out_blind_and_comes_back_once(store, run, tmp_path, name):
    path = tmp_path / name
    assert export_sheet(store, "latest", path, None) == 7
    rows = [row for _, row in read_rows(path, COLUMNS)]
    text = json.dumps(rows, ensure_ascii=False)
    assert "주문" in text
    assert not any(word in text for word in ("EVIDENCE", "secret", "random sample", "in conflict"))
    with pytest.raises(InputError, match="exists"):
        export_sheet(store, "latest", path, None)
    rows[0]["label"], rows[1]["label"], rows[1]["reviewer"] = "Pass", "fail", "two"
    write_rows(path, rows)
    with pytest.raises(InputError, match="row 2 names no reviewer"):
        import_sheet(store, path)
    assert [(each.label, each.reviewer) for each in import_sheet(store, path, "one")] == [
        ("pass", "one"),
        ("fail", "two"),
    ]
    assert import_sheet(store, path, "one") == []


def test_a_long_conversation_says_that_it_was_cut_and_a_bad_row_adds_nothing(store, tmp_path):
    run = stored_run(store, [case("a"), case("b")], [trial("a", output="x" * 40_000), trial("b")])
    export_sheet(store, run.run_id, tmp_path / "queue.csv", None, "one")
    with (tmp_path / "queue.csv").open(encoding="utf-8-sig") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["case_id"])
    assert rows[0]["conversation"].startswith("[Cut to fit a cell.")
    write_rows(tmp_path / "queue.csv", [rows[0] | {"label": "pass"}, rows[1] | {"label": "ok?"}])
    with pytest.raises(InputError, match="row 3"):
        import_sheet(store, tmp_path / "queue.csv")
    assert labels(store, run.run_id) == []


def test_labels_feed_calibration_and_only_the_random_ones_decide(tmp_path):
    project = project_with(tmp_path)
    trials = [trial(f"c{n:02}", judge=n >= 5) for n in range(20)] + [trial("by_code", code=False)]
    cases = [case(each.case_id) for each in trials]
    run = stored_run(project.store, cases, trials)
    queue = {item.case_id: item for item in review_queue(project.store, run.run_id)}
    first = next(item for item in queue.values() if item.draw == 0)

    def label(chosen):
        truth = {item: "pass" if "c10" <= name <= "c19" else "fail" for name, item in chosen}
        add_labels(project.store, [NewLabel(item, verdict, "one") for item, verdict in truth.items()])
        return {each.source: (each.rows, each.agreed) for each in calibrations(project.store)}

    assert label((name, item.item_id) for name, item in queue.items() if item is not first).keys() == {ALL_LABELS}
    assert judge_findings(project, "v1", cases, {}, {})[0] == []
    assert label([(first.case_id, first.item_id)]) == {ALL_LABELS: (20, 15), RANDOM_LABELS: (20, 15)}
    assert "15 of 20" in judge_findings(project, "v1", cases, {}, {})[0][0].text
    progress = review_progress(project, run.run_id)
    assert (progress.labelled, len(progress.overturned)) == (21, 5)
    assert progress.corrected_success.corrected == pytest.approx(10 / 21)


def test_a_person_resolves_a_review_with_a_reason(store, run, tmp_path):
    assert resolution(store, run.run_id) is None
    options = ["--reason", "Read them all.", "--by", "one", "--store", store.location]
    assert goldgate("review", "resolve", "latest", "ship", *options, cwd=tmp_path).returncode == 0
    decided = resolution(store, run.run_id)
    assert (decided.verdict, decided.reason, decided.by) == ("ship", "Read them all.", "one")


@pytest.mark.parametrize(
    ("facts", "reason", "message"),
    [
        ({"verdict": "block"}, "why", "Only a review"),
        ({}, " ", "needs a reason"),
        ({"partial": "a filter"}, "why", "partial"),
    ],
)
def test_a_block_a_partial_run_or_no_reason_cannot_be_signed_off(store, facts, reason, message):
    run = stored_run(store, [case()], [trial("a")], **facts)
    with pytest.raises(InputError, match=message):
        resolve(store, run.run_id, "ship", reason, "one")
    assert resolution(store, run.run_id) is None
