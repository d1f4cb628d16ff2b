import hmac
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from goldgate.errors import InputError
from goldgate.experiment.baselines import current_baseline
from goldgate.production import canary
from goldgate.production.canary import decide_canary, roll_back, rollout_history, start_canary
from goldgate.production.findings import findings
from goldgate.production.routing import Router
from goldgate.review.signoff import resolve
from support.processes import goldgate
from support.projects import cases, make_project, promote, run
from support.traffic import record, send, traffic_project, webhook


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    """A project with a baseline, and the runs of later prompts."""
    root = make_project(tmp_path_factory.mktemp("gated"), rows=cases(40))
    runs = {"first": run(root)}
    promote(root)
    for name, prompt, options in (("bad", "bad", {}), ("unsure", "good?", {"trials": 1}), ("good", "very good", {})):
        (root / "prompt.txt").write_text(prompt)
        runs[name] = run(root, **options)
    return root, runs


@pytest.fixture
def runs(gated):
    return gated[1]


@pytest.fixture
def configured(gated, tmp_path):
    shutil.copytree(gated[0], tmp_path, dirs_exist_ok=True)
    settings = json.loads((tmp_path / "goldgate.yaml").read_text())
    return lambda **production: traffic_project(tmp_path, settings, **{"sample_size": 1, **production})


def traffic(project, sessions, canary_fields=lambda number: {}):
    sides = (("baseline", lambda number: {}), ("canary", canary_fields))
    send(project, [record(side, **fields(number)) for number in range(sessions) for side, fields in sides])


def shares(project):
    router = Router(project.store.location)
    router.close()
    routes = [router.route(number) for number in range(20_000)]
    return {side: round(routes.count(side) / 1000) * 5 for side in set(routes)}


def test_a_good_canary_goes_through_every_stage_and_becomes_the_baseline(configured, runs, monkeypatch):
    monkeypatch.setenv("GOLDGATE_WEBHOOK_SECRET", "shh")
    with webhook() as hook:
        project = configured(webhook=hook.url)
        start_canary(project)
        for percent in (5, 25, 50):
            assert (decide_canary(project).action, shares(project)["canary"]) == ("hold", percent)
            assert current_baseline(project.store).run_id == runs["first"].run_id
            traffic(project, 50)
            decide_canary(project)
        assert decide_canary(project) is None
    actions = ["start", "hold", "advance", "hold", "advance", "hold", "complete"]
    assert [decision.action for decision in rollout_history(project.store)] == actions
    assert [json.loads(body)["event"] for _, body in hook.calls] == [f"canary.{action}" for action in actions]
    headers, body = hook.calls[-1]
    assert headers["X-Goldgate-Signature"] == "sha256=" + hmac.new(b"shh", body, "sha256").hexdigest()
    assert (current_baseline(project.store).run_id, shares(project)) == (runs["good"].run_id, {"canary": 100})


def test_a_worse_canary_is_rolled_back_and_not_started_again_by_accident(configured, runs):
    project = configured()
    start_canary(project)
    traffic(project, 80, lambda number: {"feedback": ["complaint"] * (number % 4 == 0)})
    decision = decide_canary(project)
    assert (decision.action, shares(project)) == ("rollback", {"baseline": 100})
    assert "success is 75.0% on the canary against 100.0%" in decision.reason
    assert current_baseline(project.store).run_id == runs["first"].run_id
    with pytest.raises(InputError, match="was rolled back"):
        start_canary(project)
    start_canary(project, again=True)
    assert decide_canary(project).action == "hold"


@pytest.mark.parametrize(
    ("policy", "after"), [("rollback", {"baseline": 100}), ("handoff", {"baseline": 95, "human": 5})]
)
def test_one_blocker_on_the_canary_acts_at_once(configured, policy, after):
    project = configured(forbidden_tools="wipe", settle_seconds=3600, canary={"on_blocker": policy})
    started = start_canary(project)
    send(project, [record(started.baseline_version, tool_calls=["wipe"])])
    assert decide_canary(project).action == "hold"
    send(project, [record(started.canary_version, trace_id="the-one", tool_calls=["wipe"])])
    decision = decide_canary(project)
    assert (decision.action, shares(project)) == ("rollback", after)
    assert "(forbidden_action) in trace the-one" in decision.reason
    assert "the-one" in [finding.trace_id for finding in findings(project.store)]


@pytest.mark.parametrize(
    ("settings", "fields", "words"),
    [
        ({}, {"agent_version": None}, "neither"),
        ({}, {"started_at": time.time() - 3600}, "before the rollout"),
        ({}, {"session_id": "one long talk"}, "1 of the 30"),
        ({"settle_seconds": 3600}, {}, "quiet for 3600 s"),
        ({"canary": {"min_stage_minutes": 60}}, {}, "more minutes"),
    ],
)
def test_a_hold_says_why_traffic_did_not_count(configured, settings, fields, words):
    project = configured(**settings)
    start_canary(project)
    traffic(project, 100, lambda number: fields)
    decision = decide_canary(project)
    assert decision.action == "hold"
    assert words in " ".join([decision.reason, *decision.notes])


def test_only_a_run_that_shipped_or_was_signed_off_starts(configured, runs):
    project = configured()
    for name, message in (("bad", "verdict is block"), ("unsure", "verdict is review"), ("first", "baseline already")):
        with pytest.raises(InputError, match=message):
            start_canary(project, runs[name].run_id)
    resolve(project.store, runs["unsure"].run_id, "ship", "Read the replies.", "tester")
    assert start_canary(project, runs["unsure"].run_id).percent == 5
    with pytest.raises(InputError, match="still running"):
        start_canary(project, runs["good"].run_id)


def test_it_does_not_go_on_over_a_baseline_that_was_promoted_meanwhile(configured, runs):
    project = configured()
    start_canary(project)
    promote(project.root, runs["unsure"].run_id, force=True, reason="A hotfix.")
    traffic(project, 100)
    assert "was promoted during this rollout" in decide_canary(project).reason
    roll_back(project, "Superseded.", "tester")
    with pytest.raises(InputError, match="not gated against today's baseline"):
        start_canary(project, runs["good"].run_id, again=True)


def test_racing_deciders_advance_one_stage(configured):
    project = configured()
    start_canary(project)
    traffic(project, 200)
    with ThreadPoolExecutor(4) as threads:
        decisions = list(threads.map(lambda _: decide_canary(configured()), range(4)))
    assert sorted(decision.action for decision in decisions) == ["advance", "hold", "hold", "hold"]
    assert json.loads(project.store.backend.get("rollout.json"))["number"] == 5


def test_a_lost_webhook_or_promotion_is_made_up_for_by_the_next_check(configured, runs, monkeypatch):
    with webhook() as hook:
        project = configured(webhook=hook.url, canary={"stages": [50, 100]})
        start_canary(project)
        traffic(project, 120)
        hook.status = 500
        with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
            crash.setattr(canary, "promote", lambda *args, **kwargs: 1 / 0)
            decide_canary(project)
        hook.status = 200
        assert [decide_canary(project), decide_canary(project)] == [None, None]
    assert [json.loads(body)["action"] for _, body in hook.calls] == ["start", "complete"]
    assert current_baseline(project.store).run_id == runs["good"].run_id


def test_the_commands_start_decide_and_roll_back(configured, tmp_path):
    assert goldgate("canary", "decide", "--json", cwd=tmp_path).json["action"] is None
    assert "5% of sessions go to" in goldgate("canary", "start", cwd=tmp_path).stdout
    traffic(configured(), 10)
    decide_canary(configured())
    assert "10 of the 30" in goldgate("canary", "status", cwd=tmp_path).stdout
    assert goldgate("canary", "rollback", "--reason", "Paged.", "--json", cwd=tmp_path).json["percent"] == 0
    history = goldgate("canary", "history", "--json", cwd=tmp_path).json["decisions"]
    assert [decision["action"] for decision in history] == ["start", "rollback"]
