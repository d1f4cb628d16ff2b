"""How often the canary's decisions are wrong, in simulated rollouts that use the product's own `Comparison`.

    python benchmarks/canary.py [ROLLOUTS]

Each rollout is looked at up to 200 times. Sessions are routed by the current stage's share. Cost and latency are
log-normal, and errors, corrections and handoffs occur on both sides, so that every test can raise a false alarm.
"""

import math
import random
import statistics
import sys
from dataclasses import dataclass

from goldgate.production.comparison import Comparison
from goldgate.production.sessions import Session
from goldgate.production.settings import CanarySettings

LOOKS = 200


@dataclass(frozen=True)
class Side:
    success: float = 0.9
    handoff: float = 0.1
    cost: float = 1.0
    latency: float = 1.0
    ungraded: float = 0.0


@dataclass(frozen=True)
class Scenario:
    name: str
    canary: Side
    sessions_a_look: int
    baseline: Side = Side()
    swing: float = 0.0
    """How far success rises and falls with the time of day, on both sides."""
    skew: float = 1.0


SCENARIOS = [
    Scenario("equal", Side(), 50),
    Scenario("equal, heavy traffic", Side(), 1000),
    Scenario("equal, light traffic", Side(), 20),
    Scenario("equal at 70%", Side(0.7), 50, Side(0.7)),
    Scenario("equal, daily swing of 8 points", Side(), 50, swing=0.08),
    Scenario("equal, very skewed cost and latency", Side(), 50, skew=2),
    Scenario("90% to 80%", Side(0.8), 50),
    Scenario("90% to 80%, heavy traffic", Side(0.8), 1000),
    Scenario("90% to 80%, light traffic", Side(0.8), 20),
    Scenario("90% to 80%, very light traffic", Side(0.8), 4),
    Scenario("90% to 80%, its failures ungraded", Side(0.8, ungraded=1), 50),
    Scenario("90% to 85%", Side(0.85), 50),
    Scenario("handoffs 10% to 20%", Side(handoff=0.2), 50),
    Scenario("twice the cost", Side(cost=2), 50),
    Scenario("three times the latency", Side(latency=3), 50),
]


def _session(side: Side, shift: float, skew: float, chance: random.Random) -> Session:
    luck, failure_rate = chance.random(), 1 - side.success - shift
    failed = luck < failure_rate
    return Session(
        version="",
        started=0,
        weight=1,
        failed=None if failed and chance.random() < side.ungraded else failed,
        error=luck < 0.01,
        correction=0.01 <= luck < 0.02,
        handoff=chance.random() < side.handoff,
        cost_usd=0.01 * side.cost * chance.lognormvariate(0, skew),
        latency_seconds=2 * side.latency * chance.lognormvariate(0, skew * 0.7),
    )


def rollout(scenario: Scenario, seed: int) -> tuple[str, int]:
    """How it ended (`complete`, `rollback` or `hold`), and how many sessions the canary had served by then."""
    chance, rules = random.Random(seed), CanarySettings()
    comparison, served = Comparison(rules), 0
    for look in range(LOOKS):
        shift = scenario.swing * math.sin(look * math.tau / 48)
        for _ in range(scenario.sessions_a_look):
            is_canary = chance.random() * 100 < rules.stages[comparison.stage]
            served += is_canary
            side = scenario.canary if is_canary else scenario.baseline
            comparison.add(_session(side, shift, scenario.skew, chance), is_canary)
        action = comparison.rule().action
        if action == "rollback":
            return action, served
        if action == "advance":
            if rules.stages[comparison.stage + 1] == 100:
                return "complete", served
            comparison.next_stage()
    return "hold", served


def simulate(scenario: Scenario, rollouts: int) -> dict[str, float]:
    """The share of each ending. For the median, a rollout that was never rolled back counts as infinity."""
    endings = [rollout(scenario, seed) for seed in range(rollouts)]
    shares = {name: sum(end == name for end, _ in endings) / rollouts for name in ("complete", "rollback", "hold")}
    medians = {
        f"sessions_to_{name}": statistics.median(served if end == name else math.inf for end, served in endings)
        for name in ("complete", "rollback")
    }
    return shares | medians


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| canary | sessions a look | reached 100% | rolled back | still held | median canary sessions to the end |")
    print("|---|---|---|---|---|---|")
    for each in SCENARIOS:
        found = simulate(each, count)
        median = min(found["sessions_to_complete"], found["sessions_to_rollback"])
        ends = " | ".join(f"{found[name]:.1%}" for name in ("complete", "rollback", "hold"))
        shown = f"{median:,.0f}" if median < math.inf else "-"
        print(f"| {each.name} | {each.sessions_a_look:,} | {ends} | {shown} |", flush=True)
