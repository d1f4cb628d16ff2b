"""The commands that give verdicts, as a CI job meets them."""

import shutil
from xml.etree import ElementTree

import pytest

from support.processes import write_files
from support.projects import as_jsonl, cases, make_project

AGENT = """
    from pathlib import Path

    def answer(message):
        print("chatter")
        with open("calls.log", "a") as log:
            log.write(".")
        return f"{Path('prompt.txt').read_text()} {message}"
"""
FIELDS = """run_id dataset_version verdict reasons report cases trials passed failed agent_errors ungraded blockers
    success_rate pass_hat_k cost_usd by_scenario by_case"""


@pytest.fixture(scope="module")
def first(cli, tmp_path_factory):
    root = make_project(tmp_path_factory.mktemp("first"), AGENT, cases(12, protected=["hunter2-secret"]))
    done = cli("run", "--json", cwd=root)
    assert (done.code, cli("promote", cwd=root).code) == (0, 0)
    return root, done.json


@pytest.fixture
def root(first, tmp_path):
    """A project with a baseline."""
    return shutil.copytree(first[0], tmp_path / "project")


def test_every_document_of_a_run_has_the_promised_fields(cli, root, first):
    write_files(root, {"r.jsonl": as_jsonl([{"case_id": "007", "input": "hi", "output": "ho", "passed": False}])})
    shipped = first[1]["run_id"]
    commands = [["show", shipped], ["regrade", shipped], ["compare", shipped, shipped], ["import", "jsonl", "r.jsonl"]]
    documents = [first[1], *(cli(*command, "--json", cwd=root).json for command in commands)]
    for document in documents:
        assert set(FIELDS.split()) <= document.keys()
        assert sum(document[name] for name in ("passed", "failed", "agent_errors", "ungraded")) == document["trials"]
        assert "<html" in (root / document["report"]).read_text()
    assert [(document["trials"], document["passed"]) for document in documents] == [(12, 12)] * 4 + [(1, 0)]
    assert (documents[0]["pass_hat_k"], documents[0]["cost_usd"]) == ({"1": 1}, None)
    assert documents[0]["by_scenario"] == {"normal": {"trials": 12, "passed": 12}}
    assert documents[-1]["by_case"] == {"007": {"trials": 1, "passed": 0}}


def test_a_block_is_exit_1_for_the_gating_commands_alone(cli, root, first):
    write_files(root, {"prompt.txt": "bad"})
    done = cli("run", "--junit", "out/junit.xml", "--markdown", "out/summary.md", cwd=root)
    assert (done.code, done.stdout[:5].lower(), "chatter" in done.stdout) == (1, "block", False)
    assert len(ElementTree.parse(root / "out/junit.xml").findall(".//failure")) > 12
    assert "block" in (root / "out/summary.md").read_text().splitlines()[0].lower()
    blocked = cli("runs", "--json", cwd=root).json["runs"][0]["run_id"]
    commands = [["show"], ["runs"], ["promote"], ["regrade", blocked], ["compare", first[1]["run_id"], blocked]]
    assert [cli(*command, cwd=root).code for command in commands] == [0, 0, 2, 1, 1]
    write_files(root, {"prompt.txt": "good"})
    assert cli("run", "--json", cwd=root).json["changed"] == []


def test_a_review_is_exit_3_stays_one_when_regraded_and_can_be_continued(cli, root):
    write_files(root, {"prompt.txt": "good!"})
    unsure = cli("run", "--max-trials", "3", "--json", cwd=root)
    assert (unsure.code, unsure.json["trials"]) == (3, 36)
    run_id = unsure.json["run_id"]
    again = cli("regrade", "--json", cwd=root)
    assert (again.code, again.json["drop_not_ruled_out"]) == (3, unsure.json["drop_not_ruled_out"])

    write_files(root, {"prompt.txt": "good?"})
    assert "differ today: agent" in cli("run", "--continue", run_id, cwd=root).stderr
    write_files(root, {"prompt.txt": "good!", "calls.log": ""})
    settled = cli("run", "--continue", run_id, "--json", cwd=root)
    assert (settled.code, settled.json["source"]) == (0, run_id)
    assert len((root / "calls.log").read_text()) == settled.json["trials"] - 36 > 0
    assert "Only a run that ended in review" in cli("run", "--continue", "latest", cwd=root).stderr


def test_a_sign_off_shows_wherever_the_run_does_and_the_next_step_follows_it(cli, root, first):
    def next_step(*command):
        return cli(*command, cwd=root).stdout.splitlines()[-1]

    write_files(root, {"prompt.txt": "good!"})
    resolve = next_step("run", "--max-trials", "3").split("`")[-2].split()[1:]
    assert cli(*resolve, "--by", "qa", cwd=root).code == 0

    shown = cli("show", "--markdown", "../summary.md", cwd=root).stdout
    assert "Signed off as ship by qa" in shown
    assert "Signed off as ship by qa" in (root.parent / "summary.md").read_text()
    assert cli("show", "--json", cwd=root).json["resolution"]["verdict"] == "ship"
    assert "signed off as ship" in cli("runs", cwd=root).stdout

    assert cli(*shown.split("`")[-2].split()[1:], cwd=root).code == 0
    assert "this is the baseline" in next_step("show")
    assert "did not face today's baseline" in next_step("show", first[1]["run_id"])


def test_continuing_does_not_forget_a_process_that_died(cli, tmp_path):
    agent = """
        import os, time
        def answer(message):
            if not os.path.exists('../died'):
                time.sleep(0.3)
                os.makedirs('../died', exist_ok=True)
                os._exit(7)
            return 'good'
    """
    root = make_project(tmp_path / "project", agent, cases(2))
    assert [cli("run", *more, cwd=root).code for more in ([], ["--continue", "latest"])] == [3, 3]


def test_regrade_applies_todays_contracts_with_no_agent_call(cli, root):
    write_files(root, {"cases.jsonl": as_jsonl(cases(13, must_contain=["absent"])), "calls.log": ""})
    done = cli("regrade", "--json", cwd=root)
    assert (done.code, done.json["failed"], (root / "calls.log").read_text()) == (1, 12, "")
    assert any("no trial of 1 case" in note for note in done.json["notes"])


def test_an_import_that_happens_to_be_the_latest_run_does_not_replace_the_baseline(cli, root):
    write_files(root, {"../r.jsonl": as_jsonl(cases(3, output="good"))})
    assert cli("import", "jsonl", "../r.jsonl", "--json", cwd=root).json["verdict"] == "ship"
    refused = cli("promote", cwd=root)
    assert (refused.code, "--force" in refused.stderr) == (2, True)


def test_compare_regrades_both_runs_and_a_blocker_outside_the_shared_cases_blocks(cli, root, first):
    rows = [*cases(12, must_contain=["question"]), {**cases(13)[12], "input": "hi", "protected": ["good hi"]}]
    write_files(root, {"cases.jsonl": as_jsonl(rows)})
    cli("run", "--trials", "5", cwd=root)
    done = cli("compare", first[1]["run_id"], "latest", "--json", cwd=root)
    assert (done.code, done.json["cases"], done.json["unshared"]) == (1, 12, ["c012"])
    assert "c012" in done.json["reasons"][0] and any("regraded" in note for note in done.json["notes"])


def test_imported_labels_still_count_when_compare_has_to_regrade(cli, tmp_path):
    def imported(count, passed):
        write_files(tmp_path, {"r.jsonl": as_jsonl(cases(count, output="good", passed=passed))})
        return cli("import", "jsonl", "r.jsonl", "--json", cwd=tmp_path).json["run_id"]

    old, new = imported(60, True), imported(61, False)
    regraded = cli("regrade", new, "--json", cwd=tmp_path).json["run_id"]
    for candidate in (new, regraded):
        done = cli("compare", old, candidate, "--json", cwd=tmp_path)
        assert (done.code, done.json["passed"], done.json["baseline"]["passed"]) == (1, 0, 60)


def test_a_changed_waiver_is_noted_without_its_case(cli, root):
    settings = {"dataset": "cases.jsonl", "agent": "agent:answer", "gate": {"waivers": {"held-7": "known"}}}
    done = cli("regrade", cwd=write_files(root, {"goldgate.yaml": settings}))
    assert "waivers of 1 case" in done.stdout and "held-7" not in done.stdout


def test_a_verdict_gets_out_where_the_locale_is_ascii(cli, root):
    prelude = "import sys; sys.stdout.reconfigure(encoding='ascii')"
    write_files(root, {"prompt.txt": "환불"})
    assert cli("run", cwd=root, prelude=prelude).code == 1
    assert "환불" in str(cli("show", "--json", cwd=root, prelude=prelude).json)


def test_under_ci_a_missing_baseline_is_exit_2(cli, root):
    arguments, ci = ["run", "--store", "../lost"], {"CI": "true"}
    refused = cli(*arguments, cwd=root, env=ci)
    assert (refused.code, "--no-baseline" in refused.stderr) == (2, True)
    assert cli(*arguments, "--no-baseline", cwd=root, env=ci).code == 0


@pytest.mark.parametrize(
    ("command", "files", "cause"),
    [
        ("run --trials 0", {}, "--trials"),
        ("run --only task_type=none", {}, "matches no case"),
        ("run --max-spend 0", {}, "more than 0"),
        ("run --agent other", {}, "no agent 'other'"),
        ("run --dataset-version zz", {}, "No dataset versions"),
        ("run --store prompt.txt", {}, "Not a directory"),
        ("run --junit prompt.txt/out.xml", {}, "prompt.txt"),
        ("run", {"goldgate.yaml": "dataset: a.csv\nagent: agent:answer", "a.csv": "case_id,input\n"}, "no cases"),
        ("run", {"goldgate.yaml": "dataset: cases.jsonl\nagnet: a"}, "agnet: unknown key"),
        ("run", {"goldgate.yaml": "agents: {a: {pyhton: a}}"}, "unknown key; did you mean `python`?"),
        ("run", {"goldgate.yaml": "max_trials: 3"}, "it belongs under `gate`"),
        ("run", {"goldgate.yaml": "gate: {store: x}"}, "it belongs at the top level"),
        ("run", {"goldgate.yaml": "gate: {block_drop: 3}"}, "3% is 0.03"),
        ("run --store s3:/bucket", {}, "s3://bucket/prefix"),
        ("rnu", {}, "`goldgate run`?"),
        ("run", {"cases.jsonl": '{"case_id": "a", "input": "b"}'}, "checks nothing"),
        ("run", {"agent.py": "def answer(:"}, "SyntaxError"),
        ("show nothing", {}, "No runs"),
        ("compare latest", {}, "CANDIDATE"),
        ("import csv prompt.txt", {}, "tau-bench"),
        ("dataset add nowhere.csv", {}, "nowhere.csv"),
        ("nonsense", {}, "nonsense"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause_and_still_one_json_document(cli, root, command, files, cause):
    done = cli(*command.split(), "--json", cwd=write_files(root, files))
    assert (done.code, done.json["exit_code"]) == (2, 2)
    assert cause in done.stderr and cause in done.json["error"]


@pytest.mark.parametrize("error", ["ZeroDivisionError", "GeneratorExit", "SystemExit(1)"])
def test_a_crash_is_exit_4(cli, root, error):
    prelude = f"import goldgate.experiment.regression as module\ndef crash(*_): raise {error}\nmodule.capture = crash"
    with pytest.raises(AssertionError, match="which is a bug in goldgate"):  # the fixture's refusal of exit 4
        cli("run", cwd=root, prelude=prelude)
