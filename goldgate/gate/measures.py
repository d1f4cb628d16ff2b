"""The floors beside success: tool arguments, handoffs, recovery, any evaluator's mean, and pass^k."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import comb

from goldgate.gate import boundaries
from goldgate.gate.decision import GateRow, Verdict
from goldgate.gate.findings import Findings, Question
from goldgate.gate.paired import EPSILON, Values, compare_values
from goldgate.gate.rules import Gate
from goldgate.gate.success import accepted_gap, movement
from goldgate.gate.tally import CaseTally, Trials
from goldgate.gate.wording import count, percent

_LEAST_FALL = 0.01


@dataclass(frozen=True)
class Measure:
    metric: str
    subject: str
    tallies: Sequence[CaseTally]
    read: Callable[[Trials], tuple[float, ...]]
    floor: float | None = None
    blocks: bool = False
    """A clear fall blocks, and a fall that stays above the floor does not count."""
    by_sign: bool = True
    least_trials: int = 1


def scores(name: str, trials: Trials) -> tuple[float, ...]:
    return tuple([result.scores[name] for result in trials.estimating if name in result.scores])


def successes(trials: Trials) -> tuple[float, ...]:
    return (1.0,) * trials.passes + (0.0,) * (trials.count - trials.passes)


def _pass_hat(k: int, trials: Trials) -> tuple[float, ...]:
    return (comb(trials.passes, k) / comb(trials.count, k),) if trials.count >= k else ()


def evaluator_names(tallies: Sequence[CaseTally]) -> set[str]:
    return {name for each in tallies for result in each.candidate.estimating for name in result.scores}


def built_in(tallies: Sequence[CaseTally], gate: Gate, evaluators: set[str]) -> tuple[Measure, Measure, Measure]:
    """Tool arguments, handoffs and recovery."""
    calling = tallies if "tool_arguments" in evaluators else ()
    risky = [each for each in tallies if each.case.high_risk] if "handoff" in evaluators else []
    recovering = [each for each in tallies if each.case.scenario_type == "recovery"]
    arguments, handoffs = partial(scores, "tool_arguments"), partial(scores, "handoff")
    return (
        Measure("tool argument accuracy", "Tool argument accuracy", calling, arguments, gate.argument_floor, True),
        Measure("high-risk handoff", "Right handoff on high-risk cases", risky, handoffs, gate.handoff_floor, True),
        Measure("recovery success", "Recovery success", recovering, successes, None, True),
    )


def _measures(tallies: Sequence[CaseTally], gate: Gate, evaluators: set[str]) -> Iterator[Measure]:
    yield from built_in(tallies, gate, evaluators)
    for k, floor in sorted(gate.pass_hat_k_floors.items()):
        # Estimates from unequal numbers of trials agree in their mean, but not in which is more often the larger.
        yield Measure(f"pass^{k}", f"pass^{k}", tallies, partial(_pass_hat, k), floor, by_sign=False, least_trials=k)
    # Most runs change few scores, and a score that is the same in every trial needs no test.
    moved: set[str] = set()
    for each in tallies:
        if each.paired:
            first = each.baseline.estimating[0].scores
            for result in (*each.candidate.estimating, *each.baseline.estimating):
                if result.scores != first:
                    moved.update(name for name, _ in result.scores.items() ^ first.items())
    for name in sorted((moved - {"tool_arguments"}) | set(gate.score_floors)):
        subject = f"The mean score of {name}"
        yield Measure(f"score of {name}", subject, tallies, partial(scores, name), gate.score_floors.get(name))


def judge_measures(tallies: Sequence[CaseTally], gate: Gate, findings: Findings) -> None:
    evaluators = evaluator_names(tallies)
    for measure in _measures(tallies, gate, evaluators):
        pairs: Counter[Values] = Counter()
        compared, alone = [], []
        for each in measure.tallies:
            if after := measure.read(each.candidate):
                if before := measure.read(each.baseline):
                    pairs[tuple(sorted(before)), tuple(sorted(after))] += 1
                    compared.append(each)
                else:
                    alone.append(sum(after) / len(after))
        if pairs:
            _compare(measure, pairs, compared, 1 if measure.blocks else len(evaluators), gate, findings)
        if alone and (measure.floor is not None or not pairs):
            _hold_to_floor(measure, alone, bool(pairs), findings)
        if not pairs and not alone and (measure.blocks or measure.floor is not None):
            findings.rows.append(GateRow("floor", measure.metric, "not measured", limit=_limit(measure)))
            if measure.least_trials > 1:
                text = f"The rules set a floor on {measure.metric}, and no case had the {measure.least_trials} graded"
                findings.add("review", "score", f"{text} trials that it takes to measure it.")
            elif not measure.blocks:
                findings.notes.append(f"The rules set a floor on the {measure.metric}, which no case measured.")


def _limit(measure: Measure) -> str:
    return "no worse than the baseline" if measure.floor is None else f"floor {percent(measure.floor)}"


def _compare(
    measure: Measure, pairs: Counter[Values], tallies: list[CaseTally], tests: int, gate: Gate, findings: Findings
) -> None:
    paired = compare_values(pairs)
    under = measure.floor is not None and paired.candidate < measure.floor - EPSILON
    counts = under if measure.blocks and measure.floor is not None else under or paired.drop >= _LEAST_FALL - EPSILON
    status: Verdict = "ship"
    if counts and paired.drop > EPSILON:
        fall = max(paired.fall, compare_values(pairs, by_sign=True).fall) if measure.by_sign else paired.fall
        may_block = measure.blocks and paired.drop >= gate.block_drop - EPSILON
        if may_block and fall >= boundaries.CLEAR and paired.drop * paired.cases > 1 + EPSILON:
            status = "block"
        elif fall >= boundaries.corrected(boundaries.SIGNIFICANT, tests):
            status = "review"
        unsure = status == "ship" or (may_block and fall < boundaries.CLEAR)
        if unsure and fall >= boundaries.SUSPICIOUS and measure.by_sign:
            findings.questions.append(Question(tallies, paired))
    # A check that alone decides its cases would only say again what the rule on success has said.
    told = any(reason.rule in ("success", "broken_cases") for reason in findings.reasons)
    repeats = status == "review" and not under and told
    if repeats and all(sum(measure.read(each.candidate)) == each.candidate.passes for each in tallies):
        return
    if status != "ship":
        floor = f", and it is under its floor of {percent(measure.floor or 0)}" if under else ""
        text = f"{measure.subject} {movement(paired)}. That is more than noise explains{floor}."
        findings.add(status, "score", text)
    elif under:
        findings.notes.append(accepted_gap(measure.subject, paired, measure.floor or 0))
    if status != "ship" or measure.blocks or measure.floor is not None:
        figures = paired.baseline, paired.candidate, 0 - paired.drop, *paired.interval()
        findings.rows.append(GateRow("floor", measure.metric, status, "rate", None, *figures, _limit(measure)))


def _hold_to_floor(measure: Measure, means: list[float], others_compared: bool, findings: Findings) -> None:
    mean, suffix = sum(means) / len(means), " with no baseline" if others_compared else ""
    row = GateRow("floor", measure.metric + suffix, "not measured", candidate=mean, limit=_limit(measure))
    if measure.floor is not None:
        row.status = "review" if mean < measure.floor - EPSILON else "ship"
        if row.status == "review":
            text = f"{measure.subject} is {percent(mean)} on {count(len(means), 'case')}{suffix}"
            findings.add("review", "score", f"{text}, under its floor of {percent(measure.floor)}.")
    findings.rows.append(row)
