"""A run's trials are all of one agent, however it was stopped and whatever was edited meanwhile."""

import pytest

from goldgate.cases.versions import version_source
from goldgate.errors import InputError, RunStopped, StoreError
from goldgate.experiment.history import load_results
from goldgate.project import load_project
from goldgate.store import Store
from support.processes import goldgate, write_files
from support.projects import PROMPTED_AGENT, as_jsonl, cases, make_project, promote, run


def stopped(root, agent=PROMPTED_AGENT, **more):
    make_project(root, agent, cases(6), costs={"per_trial_usd": 0.01}, concurrency=1, **more)
    with pytest.raises(RunStopped):
        run(root, max_spend_usd=0.025)


def test_an_edit_outside_the_project_starts_the_run_anew(tmp_path):
    write_files(tmp_path, {"shared.txt": "good"})
    stopped(tmp_path / "project", "def answer(m): return open('../shared.txt').read()")
    write_files(tmp_path, {"shared.txt": "bad"})
    assert run(tmp_path / "project").metrics.passed == 0


def test_what_only_the_first_attempt_read_is_still_part_of_the_baseline(tmp_path):
    root, agent = tmp_path / "project", "def answer(m): return open('../shared.txt').read() if '0' in m else 'good'"
    write_files(tmp_path, {"shared.txt": "good"})
    stopped(root, agent, gate={"baseline_trials": 1})
    run(root)
    promote(root)
    write_files(tmp_path, {"shared.txt": "bad", "project/cases.jsonl": as_jsonl(cases(11))})
    assert run(root, trials=1).baseline_metrics.failed == 0


def test_a_new_key_resumes_and_a_mended_evaluator_grades_the_kept_traces(tmp_path):
    agent = """
        def answer(message):
            with open('calls.txt', 'a') as log:
                log.write(open('.env').read()[-1])
            return 'good'
    """
    check = "from goldgate import evaluator\n@evaluator(all_cases=True)\ndef fine(output): return {}"
    checks = {"evaluators": "checks", "snapshot_ignore": "checks.py"}
    stopped(tmp_path, agent, files={".env": "KEY=a", "checks.py": check.format(False)}, **checks)
    write_files(tmp_path, {".env": "KEY=b", "checks.py": check.format(True)})
    assert run(tmp_path).metrics.passed == 6
    assert (tmp_path / "calls.txt").read_text() == "aaaabb"


def test_an_edit_that_is_undone_before_the_run_ends_never_ships(tmp_path):
    agent = """
        import subprocess
        def answer(message):
            subprocess.run(['cp', 'second.txt' if message == 'question 1' else 'first.txt', 'prompt.txt'])
            return open('prompt.txt').read()
    """
    make_project(tmp_path, agent, cases(3), {"first.txt": "good", "second.txt": "also good"}, concurrency=1)
    assert run(tmp_path).partial == "prompt.txt changed while it ran"


def test_a_command_whose_prompt_changes_in_mid_run_never_ships_and_its_log_is_no_edit(tmp_path):
    make_project(tmp_path, rows=cases(2), files={"calls.txt": ""})
    command = ["sh", "-c", "cat prompt.txt; echo . | tee -a calls.txt >> prompt.txt"]
    write_files(tmp_path, {"goldgate.yaml": {"dataset": "cases.jsonl", "agent": {"command": command}}})
    assert run(tmp_path).partial == "prompt.txt changed while it ran"


def test_an_index_left_by_an_attempt_that_failed_to_store_its_run_is_replaced(tmp_path, monkeypatch):
    check = "from goldgate import evaluator\n@evaluator(all_cases=True)\ndef fine(output): return {}"
    make_project(tmp_path, files={"checks.py": check.format(True)}, evaluators="checks", snapshot_ignore="checks.py")
    write = Store.write

    def failing(store, key, value):
        if key.startswith("runs/"):
            raise StoreError("no room")
        return write(store, key, value)

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(Store, "write", failing)
        run(tmp_path)
    write_files(tmp_path, {"checks.py": check.format(False)})
    finished, store = run(tmp_path), load_project(tmp_path).store
    assert len(store.backend.keys("indexes/")) == 1
    assert {result.outcome for result in load_results(store, finished.run_id)} == {"failed"}


def test_killed_at_its_third_call_it_keeps_the_first_two(tmp_path):
    agent = """
        import os, time
        def answer(message):
            with open('calls.txt', 'a') as log:
                log.write(message[-1])
            if os.path.getsize('calls.txt') == 3:
                os.kill(os.getppid(), 9)
                time.sleep(60)
            return 'good'
    """
    make_project(tmp_path, agent, cases(4), costs={"per_trial_usd": 0.01}, concurrency=1)
    version_source(load_project(tmp_path))
    assert goldgate("run", cwd=tmp_path).returncode == -9
    with pytest.raises(InputError, match="no run yet"):
        promote(tmp_path)
    metrics = run(tmp_path).metrics
    assert (metrics.trials, metrics.cost_usd, (tmp_path / "calls.txt").read_text()) == (4, pytest.approx(0.04), "01223")
