import random
import runpy
from pathlib import Path

import pytest

from goldgate.production.betting import Wager
from goldgate.production.comparison import Comparison
from goldgate.production.sessions import Session
from goldgate.production.settings import CanarySettings

BENCHMARK = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "canary.py"))
SCENARIOS = {scenario.name: scenario for scenario in BENCHMARK["SCENARIOS"]}
ROLLOUTS = pytest.mark.parametrize("rollouts", [40, pytest.param(1000, marks=pytest.mark.long)])


def ruling(pairs, stages=(50, 100)):
    comparison = Comparison(CanarySettings(stages=stages))
    for canary, baseline in pairs:
        for fields, is_canary in ((canary, True), (baseline, False)):
            comparison.add(Session(**{"version": "", "started": 0, "weight": 1, "failed": False, **fields}), is_canary)
    return comparison.rule()


@ROLLOUTS
def test_an_equal_canary_reaches_everyone(rollouts):
    found = BENCHMARK["simulate"](SCENARIOS["equal"], rollouts)
    assert found["rollback"] <= 0.05
    assert found["complete"] >= 0.9


@ROLLOUTS
def test_a_fall_of_ten_points_is_caught_early_and_never_slips_through_light_traffic(rollouts):
    found = BENCHMARK["simulate"](SCENARIOS["90% to 80%"], rollouts)
    assert found["complete"] <= 0.05
    assert found["sessions_to_rollback"] <= 250
    assert BENCHMARK["simulate"](SCENARIOS["90% to 80%, light traffic"], rollouts)["complete"] <= 0.05


def test_a_fair_wager_rarely_wins_however_often_it_is_looked_at():
    def ever_wins(chance):
        wager = Wager()
        return any(wager.add(chance.choice((-1, 1))) or wager.won(0.1) for _ in range(200))

    assert 0 < sum(ever_wins(random.Random(seed)) for seed in range(300)) <= 30


@pytest.mark.parametrize(
    ("canary", "baseline", "words"),
    [
        ({"handoff": True}, {}, "handoff rate"),
        ({"error": True}, {}, "error rate"),
        ({"correction": True}, {}, "correction rate"),
        ({"cost_usd": 0.03}, {"cost_usd": 0.01}, "cost per session is $0.0300"),
        ({"latency_seconds": 9}, {"latency_seconds": 2}, "latency is 9.00 s"),
    ],
)
def test_each_metric_can_roll_back(canary, baseline, words):
    action, reason, _ = ruling([(canary, baseline)] * 200)
    assert action == "rollback"
    assert words in reason


@pytest.mark.parametrize(
    "pairs",
    [
        [],
        [({"failed": None}, {"failed": None})] * 500,
        [({"failed": None}, {}), *[({}, {})] * 4] * 100,
        [({"failed": True}, {"failed": True})] * 500,
        [({"weight": 0}, {"weight": 0})] * 500,
        [*[({"cost_usd": 1}, {"cost_usd": 1})] * 500, ({"cost_usd": 1000}, {"cost_usd": 1})],
    ],
    ids=["no traffic", "all ungraded", "a fifth ungraded", "all failing", "not sampled", "one runaway session"],
)
def test_it_holds_on_what_is_no_evidence(pairs):
    assert ruling(pairs).action == "hold"


def test_an_unknown_cost_is_not_measured():
    action, _, measures = ruling([({"cost_usd": 5}, {})] * 200)
    assert (action, measures[4].status) == ("advance", "not measured")


def test_a_bad_hour_in_which_the_canary_had_more_traffic_is_not_its_fault():
    comparison, chance = Comparison(CanarySettings()), random.Random(0)
    for share, failure_rate in ((0.05, 0.02), (0.5, 0.4)):
        for _ in range(3000):
            comparison.add(Session("", 0, 1, chance.random() < failure_rate), chance.random() < share)
        assert comparison.rule().action != "rollback"
        comparison.next_stage()
