"""The third tier: cost per success, completion time and unneeded calls; and the operating score."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import fsum, inf

from goldgate.experiment.metrics import percentile, spend
from goldgate.experiment.trial import Result, Side
from goldgate.gate import boundaries
from goldgate.gate.decision import GateRow
from goldgate.gate.findings import Findings, Question
from goldgate.gate.measures import built_in, evaluator_names, successes
from goldgate.gate.paired import EPSILON, compare_passes, compare_values
from goldgate.gate.rules import Gate
from goldgate.gate.success import patterns_of
from goldgate.gate.tally import CaseTally, Trials
from goldgate.gate.wording import dollars


def _results(tallies: Sequence[CaseTally], side: Side) -> list[Result]:
    return [result for each in tallies for result in each.side(side).estimating]


def _costs(trials: Trials) -> list[float]:
    return [result.cost_usd or 0.0 for result in trials.estimating]


def _spend_and_cost(tallies: Sequence[CaseTally], side: Side) -> tuple[float, float] | None:
    """Dollars a trial and dollars a success, each case weighing the same; None when unknown."""
    if spend(_results(tallies, side)) is None:
        return None
    sides = [trials for each in tallies if (trials := each.side(side)).count]
    spent = fsum([fsum(_costs(trials)) / trials.count for trials in sides])
    passed = fsum([trials.passes / trials.count for trials in sides])
    return spent / len(sides), spent / passed if passed else inf


def _rise(before: float, after: float) -> float:
    return after / before - 1 if before else inf if after else 0.0


def judge_cost(tallies: Sequence[CaseTally], gate: Gate, success_gained: bool, findings: Findings) -> None:
    """A block needs the spend itself to have risen: noise in success alone also moves the cost of a success."""
    pairs = [each for each in tallies if each.paired]
    after = _spend_and_cost(pairs or tallies, "candidate")
    before = _spend_and_cost(pairs, "baseline") if after else None
    limit = f"within +{gate.cost_review_rise:.0%}; blocks over +{gate.cost_block_rise:.0%} with no gain in success"
    row = GateRow("optimise", "cost per success", "not measured", "usd", limit=limit)
    findings.rows.append(row)
    row.baseline, row.candidate = (side[1] if side and side[1] < inf else None for side in (before, after))
    if after is None or before is None or row.baseline is None:
        return
    row.status, row.change = "ship", None if row.candidate is None else row.candidate - row.baseline
    rise = _rise(before[1], after[1])
    spend_rise = _rise(before[0], after[0])
    spends_more = spend_rise > gate.cost_review_rise + EPSILON
    if rise <= gate.cost_review_rise + EPSILON:
        if spends_more:
            # Only a gain in success pays for the higher spend, and a lucky round can look like one.
            success = compare_passes(patterns_of(pairs))
            break_even = success.baseline * ((1 + spend_rise) / (1 + gate.cost_review_rise) - 1)
            if success.against(-break_even) < boundaries.SIGNIFICANT:
                findings.questions.append(Question(pairs, success))
        return
    # The sides are swapped, so that a rise in cost reads as a fall.
    costs = [(_costs(each.candidate), _costs(each.baseline)) for each in pairs]
    top = max(max(*new, *old) for new, old in costs) or 1
    values = Counter((tuple(cost / top for cost in new), tuple(cost / top for cost in old)) for new, old in costs)
    by_sign = compare_values(values, by_sign=True)
    sure = spends_more and max(by_sign.fall, compare_values(values).fall) >= boundaries.CLEAR
    row.status = "block" if sure and rise > gate.cost_block_rise + EPSILON and not success_gained else "review"
    if not sure:
        findings.questions.append(Question(pairs, by_sign))
    if row.candidate is None:
        text = f"A success cost {dollars(row.baseline)} on the baseline, and now the spend buys none."
    else:
        text = f"Cost per success rose{f' {rise:.0%}' if rise < inf else ''}, from {dollars(row.baseline)} to "
        allowed = gate.cost_block_rise if row.status == "block" else gate.cost_review_rise
        gain = ", with no gain in success" if row.status == "block" else ""
        text += f"{dollars(row.candidate)}{gain}; the limit is {allowed:.0%}."
    findings.add("block" if row.status == "block" else "review", "cost", text)


def _p95(results: Sequence[Result]) -> float | None:
    times = sorted([result.latency_seconds for result in results if result.latency_seconds is not None])
    return percentile(times, 0.95) if times else None


def _unneeded(results: Sequence[Result]) -> float | None:
    return sum([result.unneeded_calls for result in results]) / len(results) if results else None


def judge_targets(tallies: Sequence[CaseTally], gate: Gate, findings: Findings) -> None:
    """A missed target is review, and never blocks alone."""
    sides = _results(tallies, "baseline"), _results(tallies, "candidate")

    def judge(row: GateRow, read: Callable[[list[Result]], float | None], target: float | None, unit: str) -> None:
        row.baseline, row.candidate = read(sides[0]), read(sides[1])
        row.limit = "no target set" if target is None else f"at most {target:g} {unit}"
        findings.rows.append(row)
        if row.candidate is not None:
            row.change = None if row.baseline is None else row.candidate - row.baseline
            row.status = "review" if target is not None and row.candidate > target + EPSILON else "ship"
        if row.status == "review":
            text = f"The target for {row.metric} is {row.limit}, and the candidate is at {row.candidate:.4g}."
            findings.add("review", "target", text)

    judge(GateRow("optimise", "P95 completion time", "not measured", "seconds"), _p95, gate.p95_seconds, "seconds")
    judge(GateRow("optimise", "unneeded calls", "not measured", "count"), _unneeded, gate.max_unneeded_calls, "a trial")


def _quality(trials: Trials) -> tuple[float, ...]:
    return tuple([sum(r.scores.values()) / len(r.scores) for r in trials.estimating if r.scores])


def _efficiency(trials: Trials) -> tuple[float, ...]:
    return tuple([float(not result.unneeded_calls) for result in trials.estimating])


def operating_score(tallies: Sequence[CaseTally], gate: Gate) -> float:
    """From 0 to 100. A part that no case measures leaves its weight to the others."""
    evaluators = evaluator_names(tallies)
    _, handoff, recovery = built_in(tallies, gate, evaluators)
    parts: list[tuple[int, Sequence[CaseTally], Callable[[Trials], tuple[float, ...]]]] = [
        (40, tallies, successes),
        (20, tallies, _quality),
        (15, [each for each in tallies if each.case.expected_tools is not None], _efficiency),
        (15, recovery.tallies, recovery.read),
        (10, tallies if "handoff" in evaluators else (), handoff.read),
    ]
    total = weights = 0.0
    for weight, own, read in parts:
        if means := [sum(values) / len(values) for each in own if (values := read(each.candidate))]:
            total, weights = total + weight * fsum(means) / len(means), weights + weight
    return round(100 * total / weights, 6)
