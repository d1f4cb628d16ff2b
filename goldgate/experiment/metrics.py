"""One side's results, as the figures that a run stores."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import comb, fsum

from goldgate.cases.case import Case
from goldgate.experiment.run import Metrics, Tally
from goldgate.experiment.trial import Result

BREAKDOWNS = ("task_type", "scenario_type", "risk_level", "layer", "split", "agent_id")


def percentile(ordered: Sequence[float], share: float) -> float:
    """Interpolates between neighbours, as numpy does by default."""
    low, between = divmod((len(ordered) - 1) * share, 1)
    return ordered[int(low)] + (ordered[min(int(low) + 1, len(ordered) - 1)] - ordered[int(low)]) * between


def pass_curves(counts: Mapping[tuple[int, int], int]) -> tuple[dict[int, float], dict[int, float]]:
    """pass^k (Yao et al. 2024) and pass@k (Chen et al. 2021), from how many cases had each (passes, trials).

    k stops at the fewest trials that a case has: beyond it only the cases that got more would count.
    """
    total, hat, at = sum(counts.values()), {}, {}
    for k in range(1, min((trials for _, trials in counts), default=0) + 1):
        hat[k] = fsum(cases * comb(passes, k) / comb(n, k) for (passes, n), cases in counts.items()) / total
        at[k] = 1 - fsum(cases * comb(n - passes, k) / comb(n, k) for (passes, n), cases in counts.items()) / total
    return hat, at


def spend(results: Iterable[Result]) -> float | None:
    """What the agent spent; None when unknown. An error before any priced call does not make the rest unknown."""
    costs = [result.cost_usd for result in results if result.cost_usd is not None or result.error_kind is None]
    return _total(costs) if costs else None


def _total(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else fsum(filter(None, costs))


class _Group:
    def __init__(self) -> None:
        self.cases = self.trials = self.passed = 0
        self.rates: list[float] = []

    def tally(self) -> Tally:
        return Tally(self.trials, self.passed, self.cases, fsum(self.rates) / len(self.rates) if self.rates else None)


def measure(cases: Sequence[Case], by_case: Mapping[str, Sequence[Result]]) -> Metrics:
    """Ungraded trials are counted, and stay out of every rate."""
    results: list[Result] = []
    counts: Counter[tuple[int, int]] = Counter()
    cells: dict[tuple[str | None, ...], _Group] = defaultdict(_Group)
    for case in cases:
        if own := by_case.get(case.case_id):
            results += own
            cell = cells[case.task_type, case.scenario_type, case.risk_level, case.layer, case.split, case.agent_id]
            cell.cases += 1
            cell.trials += len(own)
            cell.passed += [result.outcome for result in own].count("passed")
            if graded := [r.outcome for r in own if not r.confirming and r.outcome != "ungraded"]:
                counts[graded.count("passed"), len(graded)] += 1
                cell.rates.append(graded.count("passed") / len(graded))
    outcomes = Counter([result.outcome for result in results])
    estimating = [result for result in results if not result.confirming and result.outcome != "ungraded"]
    hat, at = pass_curves(counts)
    times = sorted([result.latency_seconds for result in estimating if result.latency_seconds is not None])
    cost, successes = spend(estimating), sum([result.passed for result in estimating])
    return Metrics(
        cases=sum(cell.cases for cell in cells.values()),
        trials=len(results),
        passed=outcomes["passed"],
        failed=outcomes["failed"],
        agent_errors=outcomes["agent_error"],
        ungraded=outcomes["ungraded"],
        blockers=sum([1 for result in results if result.blockers]),
        success_rate=hat.get(1),
        pass_hat_k=hat,
        pass_at_k=at,
        cost_usd=spend(results),
        harness_cost_usd=_total([result.harness_cost_usd for result in results]),
        cost_per_success_usd=cost / successes if cost is not None and successes else None,
        human_intervention_rate=sum([r.human_involved for r in estimating]) / len(estimating) if estimating else None,
        latency_seconds={f"p{p}": percentile(times, p / 100) for p in (50, 95, 99) if times},
        phase_seconds={
            phase: fsum(values) / len(estimating)
            for phase, values in _by_name(result.phase_seconds for result in estimating).items()
        },
        scores={name: fsum(v) / len(v) for name, v in _by_name(result.scores for result in estimating).items()},
        by=_breakdowns(cells),
    )


def _by_name(mappings: Iterable[Mapping[str, float] | None]) -> dict[str, list[float]]:
    values: dict[str, list[float]] = defaultdict(list)
    for mapping in filter(None, mappings):
        for name, value in mapping.items():
            values[name].append(value)
    return values


def _breakdowns(cells: Mapping[tuple[str | None, ...], _Group]) -> dict[str, dict[str, Tally]]:
    groups: dict[str, dict[str, _Group]] = {field: defaultdict(_Group) for field in BREAKDOWNS}
    for values, cell in cells.items():
        for field, value in zip(BREAKDOWNS, values, strict=True):
            if value is not None:
                group = groups[field][value]
                group.cases += cell.cases
                group.trials += cell.trials
                group.passed += cell.passed
                group.rates += cell.rates
    return {field: {value: named[value].tally() for value in sorted(named)} for field, named in groups.items()}
