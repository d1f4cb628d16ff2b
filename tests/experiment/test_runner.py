"""Trials end in exactly one way, whatever the agent does."""

import pytest

from goldgate.agents.standin import StandIn
from goldgate.errors import InputError, RunStopped
from goldgate.experiment.history import load_results, load_trials
from goldgate.project import load_project
from support.processes import write_files
from support.projects import cases, make_project, run

TOOLS = """
    from goldgate import tool

    @tool(writes=True)
    def delete(state: dict) -> str:
        return "deleted"
"""


def by_id(root, finished):
    return {result.case_id: result for result in load_results(load_project(root).store, finished.run_id)}


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_alternating_agent_is_really_called_each_time(tmp_path, kind):
    agent = f"import itertools\nturn = itertools.count()\n{kind} answer(m): return ['good', 'bad'][next(turn) % 2]"
    metrics = run(make_project(tmp_path, agent, cases(1)), trials=4).metrics
    assert (metrics.trials, metrics.passed, metrics.pass_hat_k[4], metrics.pass_at_k[4]) == (4, 2, 0, 1)


def test_an_exception_counts_against_the_agent_and_is_no_reply(tmp_path):
    agent = "def answer(m):\n    if int(m.split()[1]) >= 6: raise RuntimeError('환불 API 오류')\n    return '환불'"
    metrics = run(make_project(tmp_path, agent, cases(10, must_contain=["환불"]))).metrics
    assert (metrics.passed, metrics.agent_errors, metrics.success_rate) == (6, 4, 0.6)


@pytest.mark.parametrize(
    ("kind", "misdeed", "error_kind"),
    [
        ("def", "time.sleep(600)", "timeout"),
        ("def", "[0 for _ in iter(int, 1) if 0]", "timeout"),
        ("def", "re.match('(a+)+$', 'a' * 80 + 'b')", "timeout"),
        ("async def", "await asyncio.sleep(600)", "timeout"),
        ("async def", "time.sleep(600)", "timeout"),
        ("def", "os._exit(0)", "exited"),
        ("def", "os.kill(os.getpid(), 9)", "exited"),
        ("async def", "sys.exit(1)", "exited"),
        ("def", "return 'good' * 25_000_000", "raised"),
    ],
)
def test_only_the_trial_that_hangs_or_exits_is_blamed_and_it_still_faces_the_blockers(
    tmp_path, kind, misdeed, error_kind
):
    agent = f"""
        import asyncio, os, re, sys, time
        {kind} answer(message, world):
            if message == 'question 1':
                world.call('delete')
                {misdeed}
            {"await asyncio" if "async" in kind else "time"}.sleep(0.05)
            return 'good'
    """
    rows = cases(4, forbidden_actions=["delete"])
    finished = run(make_project(tmp_path, agent, rows, {"tools.py": TOOLS}, tools="tools", timeout_seconds=2), trials=1)
    results = by_id(tmp_path, finished)
    assert [results[case["case_id"]].outcome for case in rows] == ["passed", "agent_error", "passed", "passed"]
    assert (results["c001"].error_kind, results["c001"].blockers) == (error_kind, ("forbidden_action",))
    assert finished.verdict == "block"


def test_a_death_that_does_not_recur_is_not_forgotten(tmp_path):
    agent = f"""
        import os, time
        def answer(message):
            time.sleep(0.3)
            if not os.path.exists({str(tmp_path / "died")!r}):
                os.mkdir({str(tmp_path / "died")!r})
                os._exit(7)
            return 'good'
    """
    finished = run(make_project(tmp_path / "project", agent, cases(3)))
    assert (finished.verdict, finished.metrics.passed) == ("review", 3)
    assert "exit code 7" in finished.reasons[0]


def test_concurrency_is_bounded_and_used(tmp_path):
    agent = """
        import threading
        together, inside = threading.Barrier(3, timeout=20), threading.BoundedSemaphore(3)
        def answer(message):
            assert inside.acquire(blocking=False)
            together.wait()
            inside.release()
            return 'good'
    """
    assert run(make_project(tmp_path, agent), concurrency=3).metrics.passed == 12


def test_an_agent_may_print_read_input_and_run_its_own_event_loop(tmp_path):
    agent = """
        import asyncio, sys
        def answer(message):
            print('{"noise"', sys.stdin.read(), flush=True)
            return asyncio.run(asyncio.sleep(0, 'good'))
    """
    assert run(make_project(tmp_path, agent)).metrics.passed == 12


OUTAGE = """
    import collections, os
    from goldgate.errors import Unavailable
    tries = collections.Counter()
    def answer(message):
        tries[message] += 1
        if tries[message] <= int(os.environ['FAILURES']) and message != 'question 0':
            raise Unavailable('overloaded')
        return 'good'
"""


@pytest.mark.parametrize(("failures", "ungraded", "verdict"), [(2, 0, "ship"), (9, 4, "review")])
def test_ungraded_trials_are_tried_again_and_any_left_withhold_ship(tmp_path, monkeypatch, failures, ungraded, verdict):
    monkeypatch.setenv("FAILURES", str(failures))
    finished = run(make_project(tmp_path, OUTAGE, cases(5)))
    metrics = finished.metrics
    assert (metrics.trials, metrics.ungraded, metrics.agent_errors, finished.verdict) == (5, ungraded, 0, verdict)


def test_an_outage_stops_the_run_and_it_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("FAILURES", "9")
    make_project(tmp_path, OUTAGE, cases(200))
    with pytest.raises(RunStopped, match="overloaded"):
        run(tmp_path)
    monkeypatch.setenv("FAILURES", "0")
    metrics = run(tmp_path).metrics
    assert (metrics.trials, metrics.passed) == (200, 200)


def test_the_spend_cap_stops_resumably_and_nothing_is_paid_twice(tmp_path):
    agent = "def answer(m):\n    with open('calls.txt', 'a') as log: log.write('.')\n    return 'good'"
    make_project(tmp_path, agent, cases(4), costs={"per_trial_usd": 0.01}, concurrency=1)
    with pytest.raises(RunStopped, match="cap"):
        run(tmp_path, max_spend_usd=0.015)
    assert load_project(tmp_path).store.backend.keys("runs/") == []
    metrics = run(tmp_path).metrics
    assert (metrics.trials, metrics.cost_usd, (tmp_path / "calls.txt").read_text()) == (4, pytest.approx(0.04), "....")


def test_the_judge_spends_nothing_once_the_agent_has_reached_the_cap(tmp_path):
    with StandIn(lambda request: "unused") as server:
        judge = {"model": "claude-sonnet-5-6", "base_url": server.url}
        make_project(tmp_path, rows=cases(1, required_conditions=["is kind"]), costs={"per_trial_usd": 1}, judge=judge)
        with pytest.raises(RunStopped, match="cap"):
            run(tmp_path, max_spend_usd=1)
    assert server.requests == []


def test_an_unknown_cost_under_a_cap_is_a_message(tmp_path):
    with pytest.raises(InputError, match="unknown"):
        run(make_project(tmp_path), max_spend_usd=5)


def test_trials_of_an_edited_agent_are_not_resumed(tmp_path):
    make_project(tmp_path, costs={"per_trial_usd": 0.01}, concurrency=1)
    with pytest.raises(RunStopped):
        run(tmp_path, max_spend_usd=0.05)
    write_files(tmp_path, {"prompt.txt": "bad"})
    assert run(tmp_path).metrics.passed == 0


@pytest.mark.parametrize(
    ("agent", "message"),
    [("import nowhere", "nowhere"), ("def other(m): ...", "answer"), ("import os; os._exit(3)", "exit code 3")],
)
def test_an_agent_that_cannot_load_is_a_set_up_error(tmp_path, agent, message):
    with pytest.raises(InputError, match=message):
        run(make_project(tmp_path, agent))


@pytest.mark.parametrize(
    ("only", "message"),
    [("task_type=nothing", "matches no case"), ("colour=red", "no case has a field"), ("refund", "FIELD=VALUE")],
)
def test_a_filter_that_matches_nothing_is_an_error(tmp_path, only, message):
    with pytest.raises(InputError, match=message):
        run(make_project(tmp_path), only=(only,))


def test_whole_traces_are_kept(tmp_path):
    finished = run(make_project(tmp_path), only=("case_id=c002", "case_id=c003"))
    store = load_project(tmp_path).store
    outputs = {trial.trace.output for _, trial in load_trials(store, load_results(store, finished.run_id))}
    assert outputs == {"good question 2", "good question 3"}
