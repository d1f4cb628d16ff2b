"""Before any trial: what drop a golden set can resolve, and at what cost."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from goldgate.cases.case import Case
from goldgate.experiment.trial import Result
from goldgate.gate.boundaries import drop_not_ruled_out
from goldgate.gate.evidence import Evidence
from goldgate.gate.flips import variance
from goldgate.gate.paired import Paired
from goldgate.gate.rules import Gate
from goldgate.gate.settle import cost_of_a_trial, trials_to_settle
from goldgate.gate.success import slices
from goldgate.gate.tally import CaseTally, tally

_ASSUMED_RATE, _ASSUMED_VARIANCE = 0.420, 0.147
"""gpt-4o on tau-bench airline: its published pass^1, and that less its pass^2."""


class Step(Struct):
    trials: int
    """Of a case."""
    agent_calls: int
    cost_usd: float | None
    drop: float
    """What an unchanged agent's run would rule out."""
    drop_if_steady: float
    """The same for an agent that passes every trial."""


class GroupPlan(Struct):
    group: str
    cases: int
    margin: float
    trials_to_ship: int | None


class Plan(Struct):
    cases: int
    measured_cases: int
    """Those with two trials or more, which show how flaky the agent is. With none, tau-bench's figure stands in."""
    flakiness: float
    """The chance that two trials of a case disagree."""
    margin: float
    """The drop that a ship must rule out."""
    max_trials: int
    steps: list[Step]
    to_ship: Step | None
    """About what an unchanged agent needs, its small groups included; None if no budget would do."""
    groups: list[GroupPlan]


def _unchanged(tallies: Sequence[CaseTally], everything: Sequence[CaseTally]) -> Paired:
    """What an unchanged agent would show on average. Cases not yet measured are taken to be like the others."""
    seen = [t.baseline for t in tallies if t.baseline.count > 1] or [
        t.baseline for t in everything if t.baseline.count > 1
    ]
    rate, spread = _ASSUMED_RATE, _ASSUMED_VARIANCE
    if seen:
        rate = sum(trials.passes / trials.count for trials in seen) / len(seen)
        spread = sum(variance(trials.passes, trials.count) for trials in seen) / len(seen)
    return Paired(len(tallies), rate, spread, spread, 1 - spread / rate if rate else 0, 1, 1)


def plan(cases: Sequence[Case], earlier: Mapping[str, Sequence[Result]], gate: Gate, *, stored: bool) -> Plan:
    """`earlier` holds trials of the agent by case; `stored` says that they are the baseline's, and will be reused."""
    tallies = tally(Evidence(cases, {}, earlier))
    overall, *groups = slices(tallies, gate)
    paired = _unchanged(tallies, tallies)
    price = cost_of_a_trial([result for each in tallies for result in each.baseline.estimating])
    reused = {each.case.case_id: each.baseline.count if stored else 0 for each in tallies}
    least_reused = min(reused.values())

    def step(trials: int, deeper: Mapping[str, int]) -> Step:
        calls = 0
        for case in cases:
            depth = max(trials, deeper.get(case.case_id, 0))
            baseline_depth = 1 if paired.baseline == 1 else depth
            calls += max(depth, gate.least_trials(case)) + max(0, baseline_depth - reused[case.case_id])
        then = paired.with_trials(max(trials, least_reused), trials)
        steady = Paired(len(cases), 1, 0, 0, 1, trials, trials)
        bounds = (drop_not_ruled_out(each, single_look=False) for each in (then, steady))
        return Step(trials, calls, None if price is None else price * calls, *bounds)

    planned, deeper = [], dict[str, int]()
    for part in (part for part in groups if part.block_drop):
        trials = trials_to_settle(part, _unchanged(part.tallies, tallies).with_trials(least_reused, 1), 1)
        planned.append(GroupPlan(part.group or "", len(part.tallies), part.margin, trials))
        deeper |= {each.case.case_id: max(trials or 0, deeper.get(each.case.case_id, 0)) for each in part.tallies}
    needed = trials_to_settle(overall, paired.with_trials(least_reused, 1), 1)
    shown = sorted({*(trials for trials in (1, 2, 5, 10) if trials < gate.max_trials), gate.max_trials})
    return Plan(
        len(cases),
        sum(each.baseline.count > 1 for each in tallies),
        2 * paired.lost,
        overall.margin,
        gate.max_trials,
        [step(trials, {}) for trials in shown],
        step(needed, deeper) if needed else None,
        planned,
    )
