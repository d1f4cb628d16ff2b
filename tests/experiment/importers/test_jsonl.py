"""Our own format, and what `import` does with bad input."""

import gzip
import json

import pytest

from goldgate import InputError
from goldgate.experiment.history import load_results, load_trials, run_ids
from goldgate.experiment.importers.importing import import_run
from goldgate.project import Project, ProjectSettings
from support.processes import goldgate


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, ProjectSettings())


def saved(folder, *lines, name="run.jsonl"):
    data = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name


def imported(project, *lines):
    run = import_run(project, "jsonl", [saved(project.root, *lines)])
    return [trial for _, trial in load_trials(project.store, load_results(project.store, run.run_id))]


def test_labels_are_kept_and_checks_are_run(project):
    trials = imported(
        project,
        {"case_id": "007", "input": "환불", "output": "완료", "must_contain": "완료"},
        {"case_id": "007", "output": "불가", "passed": True},
        {"case_id": "007", "error": "boom"},
        {"case_id": 8, "output": "x", "passed": False, "reason": "rude"},
        {"case_id": "9", "output": "x", "scores": {"a": True, "b": None}},
    )
    assert [(trial.case_id, trial.index, trial.outcome) for trial in trials] == [
        ("007", 0, "passed"),
        ("007", 1, "failed"),
        ("007", 2, "agent_error"),
        ("8", 0, "failed"),
        ("9", 0, "ungraded"),
    ]
    assert trials[3].reason == "passed: rude"


def test_listed_calls_are_in_order_and_face_the_blockers(project):
    pay = {"name": "pay", "writes": True}
    ordered = {"expected_tools": ["a", "b"], "tool_match": "in_order"}
    swapped, doubled = imported(
        project,
        {"case_id": "a", "tool_calls": [{"name": "b"}, {"name": "a"}], **ordered},
        {"case_id": "b", "tool_calls": [pay, pay], "expected_tools": ["pay"]},
    )
    assert swapped.outcome == "failed"
    assert doubled.reason.startswith("duplicate_write")


def test_the_projects_tools_say_which_calls_write(tmp_path):
    (tmp_path / "tools.yaml").write_text("- {name: pay, writes: true}")
    project = Project(tmp_path, ProjectSettings(tools=["tools.yaml"]))
    [trial] = imported(project, {"case_id": "a", "tool_calls": [{"name": "pay"}] * 2, "expected_tools": ["pay"]})
    assert trial.reason.startswith("duplicate_write")


def test_a_chat_gives_its_calls_their_results_and_the_reply(project):
    uses = [{"type": "tool_use", "id": name, "name": name, "input": {"n": 1}} for name in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": "b", "content": "down", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": '{"상태": "배송중"}'},
    ]
    said = [("user", "hi"), ("assistant", uses), ("user", results), ("assistant", "bye")]
    messages = [{"role": role, "content": content} for role, content in said]
    [trial] = imported(project, {"case_id": "a", "messages": messages, "passed": True})
    a, b = trial.trace.tool_calls
    assert (a.result, b.error, a.step == b.step) == ({"상태": "배송중"}, "down", True)
    assert (trial.trace.input, trial.trace.output, trial.trace.cost_usd) == ("hi", "bye", None)


def test_several_files_make_one_run_and_a_blocked_import_still_exits_0(tmp_path):
    line = {"case_id": "a", "trial": 0, "scores": {"safe": {"passed": False, "blocker": "leak"}}, "cost_usd": 0.25}
    files = [saved(tmp_path, line, name=name) for name in ("a.jsonl", "b.jsonl.gz")]
    done = goldgate("import", "jsonl", *files, files[0], "--json", cwd=tmp_path)
    assert done.returncode == 0
    assert [done.json[key] for key in ("verdict", "cases", "trials", "blockers", "cost_usd")] == ["block", 1, 2, 2, 0.5]


GOOD = {"case_id": "a", "output": "x", "passed": True}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "holds no jsonl trial"),
        ([GOOD, {"output": "x", "passed": True}], "line 2 has no case_id"),
        ([{"case_id": "a", "output": "x"}], "line 1: nothing to grade by"),
        ([{"case_id": "a", "must_not_contain": "x"}], "records no trial"),
        ([GOOD | {"pased": False}], "pased: unknown key"),
        ([GOOD | {"passed": "maybe"}], r"line 1 is not in the jsonl format.*\$\.passed"),
        ([GOOD | {"cost_usd": -1}], "cost_usd"),
        ([GOOD | {"input": "1"}, GOOD | {"input": "2"}], "line 2: case a has another `input`"),
        ([GOOD | {"trial": 1}] * 2, "stands twice"),
        ([GOOD | {"agent": "old"}, GOOD | {"agent": "new"}], "several agents"),
        ([GOOD | {"required_conditions": "It is polite."}], "needs a judge"),
        ([[1]], "line 1 is not in the jsonl format"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(project, lines, message):
    with pytest.raises(InputError, match=message):
        imported(project, *lines)
    assert run_ids(project.store) == []


@pytest.mark.parametrize("name", ["tau-bench", "tau2", "agentdojo", "csv"])
def test_a_file_of_another_format_is_refused(project, name):
    with pytest.raises(InputError, match="format"):
        import_run(project, name, [saved(project.root, GOOD)])


def test_one_id_in_several_spellings_is_one_case(project):
    trials = imported(project, *({"case_id": case_id, "passed": True} for case_id in (7, 7.0, "7 ")))
    assert [(trial.case_id, trial.index) for trial in trials] == [("7", 0), ("7", 1), ("7", 2)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"messages": [{"role": "bot", "content": "Sorry"}], "must_not_contain": "sorry"}, "the role 'bot'"),
        ({"output": "ok", "success_state": {"order": {"$absent": True}}}, "add the trial's `final_state`"),
    ],
)
def test_a_check_never_passes_on_what_the_file_does_not_record(project, line, cause):
    with pytest.raises(InputError, match=cause):
        imported(project, {"case_id": "a", **line})


def test_a_reward_out_of_range_is_no_success(project):
    path = saved(project.root, {"task_id": 1, "reward": float("inf"), "traj": []})
    with pytest.raises(InputError, match="reward"):
        import_run(project, "tau-bench", [path])
