"""The baseline runs as it was promoted, and is never today's candidate."""

import gzip
import json

import pytest

from goldgate.errors import InputError
from goldgate.experiment.baselines import current_baseline, promotions
from goldgate.experiment.changes import file_diffs
from goldgate.experiment.history import load_results
from goldgate.project import load_project
from support.processes import write_files
from support.projects import as_jsonl, cases, make_project, promote, run


def promoted(root, *arguments, **settings):
    make_project(root, *arguments, **settings)
    assert run(root).verdict == "ship"
    promote(root)
    return root


def results(root, finished, side):
    return [result for result in load_results(load_project(root).store, finished.run_id) if result.side == side]


def test_new_cases_are_answered_from_the_old_prompt(tmp_path):
    promoted(tmp_path)
    write_files(tmp_path, {"prompt.txt": "bad", "cases.jsonl": as_jsonl(cases(15))})
    blocked = run(tmp_path)
    assert blocked.verdict == "block"
    assert (blocked.baseline_metrics.cases, blocked.baseline_metrics.success_rate) == (15, 1)
    assert {change.case_id for change in blocked.decision.changes} == {case["case_id"] for case in cases(15)}
    assert "Files: prompt.txt" in blocked.changed
    ((path, diff),) = file_diffs(load_project(tmp_path).store, blocked)
    assert path == "prompt.txt" and "-good\n+bad" in diff


@pytest.mark.parametrize(
    "reading",
    [
        "(Path(__file__).parent / 'prompt.txt').read_text()",
        "(Path.cwd() / 'prompt.txt').read_text()",
        "__import__('words.prompt').prompt.TEXT",
    ],
)
def test_the_baseline_keeps_its_own_files_however_they_are_reached(tmp_path, reading):
    agent = f"from pathlib import Path\ndef answer(message):\n    return {reading}"
    promoted(tmp_path, agent, files={"words/prompt.py": "TEXT = 'good'"})
    write_files(
        tmp_path, {"prompt.txt": "evil", "words/prompt.py": "TEXT = 'evil'", "cases.jsonl": as_jsonl(cases(14))}
    )
    blocked = run(tmp_path)
    assert (blocked.verdict, blocked.baseline_metrics.cases, blocked.baseline_metrics.failed) == ("block", 14, 0)


def test_pythonpath_does_not_lead_the_baseline_to_todays_code(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    promoted(
        tmp_path, "from words import TEXT\ndef answer(message): return TEXT", files={"src/words.py": "TEXT='good'"}
    )
    write_files(tmp_path, {"src/words.py": "TEXT='evil'", "cases.jsonl": as_jsonl(cases(14))})
    assert run(tmp_path).baseline_metrics.success_rate == 1


@pytest.mark.parametrize("place", ["project/prompt.txt", "outside.txt"])
def test_a_baseline_that_would_read_todays_prompt_is_not_run(tmp_path, place):
    root = tmp_path / "project"
    write_files(tmp_path, {place: "good"})
    promoted(root, f"def answer(message): return open({str(tmp_path / place)!r}).read()")
    write_files(tmp_path, {place: "bad", "project/cases.jsonl": as_jsonl(cases(14))})
    finished = run(root)
    assert finished.verdict == "block"
    assert (finished.baseline_metrics.cases, finished.baseline_metrics.failed) == (12, 0)
    assert any("cannot be run" in note and place.rpartition("/")[2] in note for note in finished.decision.notes)


def test_promote_fills_to_five_and_a_quiet_night_only_runs_the_candidate(tmp_path):
    promoted(tmp_path)
    night = run(tmp_path)
    assert (night.verdict, night.unchanged, night.baseline_metrics.trials) == ("ship", True, 60)
    assert night.agent_calls == night.metrics.trials > 0
    assert any("gated before" in note for note in night.decision.notes)


def test_a_providers_drift_is_not_absorbed_by_topping_up(tmp_path, monkeypatch):
    promoted(tmp_path, "import os\ndef answer(m): return 'bad' if os.environ.get('DRIFT') else 'good'")
    monkeypatch.setenv("DRIFT", "1")
    night = run(tmp_path)
    assert (night.verdict, night.unchanged, night.baseline_metrics.failed) == ("block", True, 0)


def test_stored_trials_keep_their_own_latency_and_are_regraded_for_a_new_contract(tmp_path):
    promoted(tmp_path)
    first = results(tmp_path, run(tmp_path), "baseline")
    write_files(tmp_path, {"cases.jsonl": as_jsonl(cases(12, must_contain=["absent"]))})
    second = run(tmp_path, trials=1)
    assert (second.agent_calls, second.baseline_metrics.failed) == (12, 60)
    again = results(tmp_path, second, "baseline")
    assert sorted(r.latency_seconds for r in again) == sorted(r.latency_seconds for r in first)


def test_changed_tools_retire_stored_trials_and_are_todays_on_both_sides(tmp_path):
    tools = "from goldgate import tool\n@tool\ndef word(state: dict) -> str:\n    return {!r}"
    agent = "def answer(message, world): return world.call('word')"
    promoted(tmp_path, agent, files={"tools.py": tools.format("good")}, tools="tools")
    write_files(tmp_path, {"tools.py": tools.format("bad")})
    finished = run(tmp_path, trials=2)
    assert finished.baseline_metrics.trials > 0 == finished.baseline_metrics.passed


def test_an_agents_own_log_and_our_outputs_do_not_make_a_new_version(tmp_path):
    promoted(tmp_path, "def answer(m):\n    with open('calls.txt', 'a') as log: log.write('.')\n    return 'good'")
    assert run(tmp_path).unchanged


def test_secrets_reach_no_stored_object_yet_the_baseline_has_them(tmp_path, monkeypatch):
    secrets = ["dotenv-value-9f8e7d6c", "sk-ant-api03-" + "Zx9Qw8Er7Ty6" * 8, "ambient-5a4b3c2d1e0f"]
    monkeypatch.setenv("SHOP_TOKEN", secrets[2])
    agent = """
        import os
        def answer(message):
            assert open('.env').read() and open('config.json').read()
            return os.environ['SHOP_TOKEN'] if message == 'leak' else 'good'
    """
    promoted(tmp_path, agent, files={".env": f"A={secrets[0]}", "config.json": json.dumps({"key": secrets[1]})})
    write_files(tmp_path, {"cases.jsonl": as_jsonl([*cases(12), {**cases(13)[12], "input": "leak"}])})
    finished = run(tmp_path)
    assert (finished.verdict, finished.baseline_metrics.agent_errors) == ("block", 0)
    assert finished.metrics.blockers > 0
    for file in filter(lambda path: path.is_file(), (tmp_path / ".goldgate").rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert not [secret for secret in secrets if secret.encode() in data], file
        if "snapshots/files" in str(file):
            assert not {".env", "config.json"} & set(json.loads(data)["data"])


def test_only_a_first_baseline_may_come_from_a_review(tmp_path):
    make_project(tmp_path, rows=[*cases(8), *cases(12, must_contain=["absent"])[8:]])
    assert run(tmp_path).verdict == "review"
    promote(tmp_path)
    write_files(tmp_path, {"prompt.txt": "bad"})
    blocked = run(tmp_path)
    for options in ({}, {"force": True}, {"reason": "why"}):
        with pytest.raises(InputError, match="did not ship"):
            promote(tmp_path, **options)
    promote(tmp_path, force=True, reason="accepted")
    store = load_project(tmp_path).store
    assert [(each.forced, each.reason) for each in promotions(store)] == [(False, None), (True, "accepted")]
    assert current_baseline(store).run_id == blocked.run_id


@pytest.mark.parametrize("options", [{"only": ("case_id=c001",)}, {"tier": "dev"}])
def test_a_partial_run_cannot_be_promoted(tmp_path, options):
    make_project(tmp_path)
    assert run(tmp_path, **options).partial
    with pytest.raises(InputError, match="partial"):
        promote(tmp_path, force=True, reason="even so")


def test_under_ci_a_missing_baseline_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    make_project(tmp_path)
    with pytest.raises(InputError, match="--no-baseline"):
        run(tmp_path)
    assert run(tmp_path, no_baseline=True).verdict == "ship"


def test_each_agent_has_its_own_cases_and_baseline(tmp_path):
    rows = [{**case, "agent_id": "ab"[n % 2]} for n, case in enumerate(cases(24))]
    source = "def a(m): return 'good'\ndef b(m): return {!r}"
    agents = {name: {"python": f"agent:{name}"} for name in "ab"}
    make_project(tmp_path, source.format("good"), rows)
    write_files(tmp_path, {"goldgate.yaml": {"dataset": "cases.jsonl", "agents": agents}})
    alone = run(tmp_path, agent="b")
    assert (alone.metrics.cases, alone.partial) == (12, None)
    assert [promotion.agent for promotion in promote(tmp_path)] == ["b"]
    write_files(tmp_path, {"agent.py": source.format("bad")})
    both = run(tmp_path)
    assert (both.verdict, list(both.baselines)) == ("block", ["b"])
    assert {name: tally.success_rate for name, tally in both.metrics.by["agent_id"].items()} == {"a": 1, "b": 0}


def test_an_edit_in_mid_run_never_ships(tmp_path):
    agent = """
        import subprocess
        def answer(message):
            text = open('prompt.txt').read()
            subprocess.run('echo more >> prompt.txt', shell=True)
            return text
    """
    finished = run(make_project(tmp_path, agent))
    assert (finished.verdict, finished.partial) == ("review", "prompt.txt changed while it ran")


def test_the_whole_loop_works_on_s3(tmp_path, s3_location):
    promoted(tmp_path, store=s3_location)
    elsewhere = make_project(tmp_path / "other-machine", rows=cases(14), files={"prompt.txt": "bad"}, store=s3_location)
    blocked = run(elsewhere)
    assert (blocked.verdict, blocked.baseline_metrics.cases, blocked.baseline_metrics.failed) == ("block", 14, 0)


def test_a_tool_never_gives_the_baseline_yesterdays_world(tmp_path):
    tools = "from goldgate import tool\n@tool\ndef word(state: dict) -> str:\n    return open('world.txt').read()"
    agent = "def answer(message, world): return world.call('word')"
    promoted(tmp_path, agent, files={"tools.py": tools, "world.txt": "good"}, tools="tools")
    write_files(tmp_path, {"world.txt": "good, still", "cases.jsonl": as_jsonl(cases(14))})
    finished = run(tmp_path)
    assert finished.baseline_metrics is None  # its stored trials are of another world, and it gave no new ones
    assert any("a tool would read the promoted world.txt" in note for note in finished.decision.notes)
