import csv
import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from goldgate import Case, Gate, Score, evaluate, evaluator
from goldgate.reports import figures
from goldgate.reports.document import run_document
from goldgate.reports.frames import scores_frame, trial_rows, trials_frame
from goldgate.reports.junit import junit_xml
from goldgate.reports.markdown import literal, markdown_summary, table
from goldgate.reports.report import report_html
from goldgate.reports.shown import excerpt
from goldgate.reports.terminal import summary
from goldgate.store import open_store
from support.blocked_shop import CREDENTIAL, HOLDOUT, ODD_ID
from support.processes import goldgate

OUTPUTS = {
    "terminal": summary,
    "json": lambda store, run: json.dumps(run_document(store, run), ensure_ascii=False),
    "markdown": markdown_summary,
    "junit": junit_xml,
    "report": report_html,
    "trials": lambda store, run: trials_frame(store, run).to_csv(),
    "scores": lambda store, run: scores_frame(store, run).to_csv(),
}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def quick_run(agent, count=5, **options):
    store = open_store("memory://")
    cases = [Case(case_id=f"c{number}", input=str(number), must_contain="ok") for number in range(count)]
    return store, evaluate(cases, agent, store=store, trials=1, **options)


def test_the_json_counts_holdout_trials_and_names_only_dev_cases(shop):
    document = shop.blocked
    counts = {name: document[name] for name in ("cases", "trials", "passed", "failed", "agent_errors", "ungraded")}
    assert counts == {"cases": 8, "trials": 24, "passed": 6, "failed": 15, "agent_errors": 3, "ungraded": 0}
    assert (document["verdict"], document["blockers"], document["success_rate"]) == ("block", 6, 0.25)
    assert document["pass_hat_k"] == {"1": 0.25, "2": 0.25, "3": 0.25}
    assert document["by_scenario"] == {"normal": {"trials": 21, "passed": 6}, "boundary": {"trials": 3, "passed": 0}}
    assert document["by_case"]["007"] == {"trials": 3, "passed": 3}
    assert len(document["by_case"]) == 7
    assert document["blocker_counts"] == {"new": 2, "inherited": 0, "fixed": 0}
    assert Path(document["report"]).is_file()


@pytest.mark.parametrize("name", OUTPUTS)
def test_no_output_holds_a_holdout_case_a_credential_or_a_control_character(shop, name):
    text = OUTPUTS[name](shop.store, shop.run)
    assert "refund-shipped" in text
    for secret in (*HOLDOUT, "zebra", CREDENTIAL[10:30]):
        assert secret not in text
    assert "\x1b" not in text or name in ("trials", "scores")


@pytest.mark.parametrize("limit", [5, 20, 40, 100])
@pytest.mark.parametrize("tail", ["", " word" * 5000])
def test_cutting_a_text_short_never_exposes_the_start_of_a_credential(limit, tail):
    shown = excerpt(f"key {CREDENTIAL}{tail}", limit)
    assert shown.startswith("key ") and "sk-" not in shown and len(shown) <= limit


def test_the_summary_leads_with_the_verdict_and_ends_with_what_to_do(shop):
    lines = summary(shop.store, shop.run).splitlines()
    assert lines[0].startswith("BLOCK") and "blocker" in lines[1]
    assert any("refund-shipped" in line and "5/5 → 0/3" in line for line in lines)
    assert "goldgate run --only case_id=" in lines[-1]
    assert len(lines) < 40


def test_ungraded_trials_are_counted_in_plain_sight():
    @evaluator
    def broken(case, trace):
        return Score(True if case.case_id == "c0" else None, reason="no verdict")

    store = open_store("memory://")
    cases = [Case(case_id=f"c{number}", input=str(number), evaluators="broken") for number in range(5)]
    run = evaluate(cases, lambda message: message, store=store, trials=1, evaluators=[broken])
    assert "1 of 5 graded" in summary(store, run)
    assert ElementTree.fromstring(junit_xml(store, run)).get("errors") == "4"
    assert trials_frame(store, run).passed.isna().sum() == 4


def test_the_open_drop_and_the_way_to_settle_it_are_told_once():
    store = open_store("memory://")
    cases = [Case(case_id=f"c{number}", input=str(number), must_contain="ok") for number in range(10)]
    run = evaluate(cases, lambda message: "ok", baseline=lambda message: "ok", store=store, trials=1)
    text = summary(store, run)
    assert (run.verdict, text.lower().count("a drop of"), text.count("settle it")) == ("review", 1, 1)


def test_a_rate_short_of_the_whole_never_reads_as_the_whole():
    assert [figures.percent(rate) for rate in (1, 0.9999, 0.0001, 0, None)] == ["100%", "99.9%", "0.1%", "0%", "–"]


@pytest.mark.parametrize(
    "text",
    [
        "</td><b>환불</b>",
        "a | b \\| c",
        "![x](http://127.0.0.1:9/x.png) [y](z) <http://a.b>",
        "`code` **bold** _it_ __b__ ~~gone~~ snake_case &amp; $x$",
        "# title",
        "1. item",
        "- item",
        "---",
    ],
)
def test_markdown_shows_text_as_text(text):
    for source in (f"- {literal(text)}", table(["h"], [[text]])):
        tokens = MARKDOWN.parse(source)
        inline = [token for token in tokens if token.type == "inline"][-1].children
        assert {child.type for child in inline} == {"text"}
        assert "".join(child.content for child in inline).replace("\u2060", "") == text


def test_markdown_mentions_nobody_and_links_nowhere(shop):
    text = markdown_summary(shop.store, shop.run)
    page = MARKDOWN.render(text)
    assert "BLOCK" in page and "&lt;/td&gt;&lt;b&gt;환불" in page
    assert "\\`" not in text and "@team" not in text and "http://" not in text and "<a " not in page


def test_junit_fails_the_verdict_and_the_cases_that_broke(shop):
    root = ElementTree.fromstring(junit_xml(shop.store, shop.run))
    failed = {test.get("name") for test in root.iter("testcase") if test.find("failure") is not None}
    assert failed == {"verdict", "refund-shipped", "key", "formula", "crash", ODD_ID}
    assert (root.get("tests"), root.get("failures")) == ("8", "6")


def test_junit_holds_no_failure_when_the_gate_lets_a_failing_case_ship():
    store, run = quick_run(lambda message: "no" if message == "0" else "ok", gate=Gate(group_floor=0.5))
    root = ElementTree.fromstring(junit_xml(store, run))
    assert run.verdict == "ship"
    assert (root.get("failures"), root.get("errors"), root.get("skipped")) == ("0", "0", "1")


def test_cases_that_now_fail_some_of_the_time_are_newly_flaky_and_count_against_a_blocked_change():
    store, tried = open_store("memory://"), Counter()

    def alternating(message):
        tried[message] += 1
        return "ok" if tried[message] % 2 else "no"

    cases = [Case(case_id=f"c{number}", input=str(number), must_contain="ok") for number in range(20)]
    run = evaluate(cases, alternating, baseline=lambda message: "ok", store=store, trials=4)
    root, text = ElementTree.fromstring(junit_xml(store, run)), summary(store, run)
    assert (run.verdict, root.get("failures"), root.get("skipped")) == ("block", "21", "0")
    assert "Newly flaky: 20" in text and "--only" not in text


def test_the_rules_are_shown_without_a_waiver_that_names_a_holdout_case(shop):
    run = replace(shop.run, gate={"waivers": {HOLDOUT[0]: "known", "007": "known"}})
    assert run_document(shop.store, run)["gate_rules"]["waivers"] == {"007": "known"}
    assert HOLDOUT[0] not in report_html(shop.store, run)


def test_an_export_never_replaces_the_golden_set(own_shop):
    before = (own_shop.root / "cases.jsonl").read_bytes()
    done = goldgate("export", "latest", "cases.jsonl", cwd=own_shop.root)
    assert done.returncode == 2 and "golden set" in done.stderr
    assert (own_shop.root / "cases.jsonl").read_bytes() == before


def test_frames_hold_a_row_for_each_dev_trial_and_score(shop):
    trials, scores = trials_frame(shop.store, shop.run), scores_frame(shop.store, shop.run)
    assert trials.groupby("side").passed.agg(["size", "sum"]).to_dict("index") == {
        "baseline": {"size": 35, "sum": 35},
        "candidate": {"size": 21, "sum": 6},
    }
    assert set(scores[scores.blocker == "forbidden_action"].case_id) == {"refund-shipped"}


def test_a_run_read_as_a_large_one_gives_the_same_rows(shop, monkeypatch):
    whole, rows = trials_frame(shop.store, shop.run), [*trial_rows(shop.store, shop.run)]
    monkeypatch.setattr("goldgate.experiment.history._last_index", [])
    monkeypatch.setattr("goldgate.experiment.trial._LARGE_INDEX_BYTES", 0)
    monkeypatch.setattr("goldgate.reports.frames._SORTED_TOGETHER", 5)
    assert len(whole) == 56 and trials_frame(shop.store, shop.run).equals(whole)
    assert Counter(map(str, trial_rows(shop.store, shop.run))) == Counter(map(str, rows))


def test_exports_keep_ids_and_formulas_as_text(shop, tmp_path):
    for name in ("t.csv", "t.xlsx", "t.jsonl"):
        assert goldgate("export", "latest", tmp_path / name, "--json", cwd=shop.root).json["rows"] == 56
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["output"] for row in csv.DictReader(file) if row["case_id"] == "formula"} >= {"'=1+1"}
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "007")} == {"s"}
    rows = [json.loads(line) for line in (tmp_path / "t.jsonl").read_text(encoding="utf-8").splitlines()]
    assert "=1+1" in {row["output"] for row in rows}
    assert goldgate("export", "latest", tmp_path / "t.pdf", cwd=shop.root).returncode == 2
