"""What a run that ended undecided does not know, and about what it would take to find out."""

from collections.abc import Sequence
from math import ceil

from goldgate.experiment.metrics import spend
from goldgate.experiment.trial import Result, Side
from goldgate.gate import boundaries
from goldgate.gate.decision import ToSettle
from goldgate.gate.evidence import Evidence
from goldgate.gate.findings import Findings
from goldgate.gate.look import Look
from goldgate.gate.paired import Paired
from goldgate.gate.success import Slice, movement
from goldgate.gate.wording import count, dollars, points

_MOST_TRIALS = 10_000
_GROUPS_TOLD = 3


def trials_to_settle(
    part: Slice, paired: Paired, start: int, *, baseline_grows: bool = True, single_look: bool = False
) -> int | None:
    """The trials a case, from `start` up, at which these rates would decide; None if no number would."""
    trials = start
    while trials <= _MOST_TRIALS:
        baseline = max(trials, paired.baseline_trials) if baseline_grows else paired.baseline_trials
        if part.settled_by(paired.with_trials(baseline, trials), single_look) != "open":
            return trials
        trials = max(trials + 1, int(trials * 1.02))
    return None


def cost_of_a_trial(results: Sequence[Result]) -> float | None:
    """The agent's mean spend and the judge's; None when the agent's is unknown."""
    spent = spend(results)
    return None if spent is None else (spent + sum([r.harness_cost_usd or 0 for r in results])) / len(results)


def _estimate(look: Look, recorded: bool) -> ToSettle | None:
    wanted: dict[tuple[Side, str], int] = {}
    most = 0
    for part in look.open:
        paired, grows = part.paired, recorded or any(each.can_top_up for each in part.pairs)
        start = ceil(paired.candidate_trials + 0.5)
        trials = trials_to_settle(part, paired, start, baseline_grows=grows, single_look=look.single_look)
        if trials is None:
            return None
        most = max(most, trials)
        for each in part.pairs:
            # Where nothing ever failed, a live run has only the candidate left to prove.
            both = recorded or (each.can_top_up and (look.single_look or paired.lost > 0 or paired.baseline < 1))
            sides: tuple[Side, ...] = ("candidate", "baseline") if both else ("candidate",)
            for side in sides:
                key = side, each.case.case_id
                wanted[key] = max(wanted.get(key, 0), trials - each.side(side).count)
    if not look.single_look:
        # Confirmation trials use up a case's budget too.
        spare = max(each.candidate.seen - each.candidate.count for each in look.tallies)
        most = max(most + spare, look.gate.max_trials + 1)
    price = cost_of_a_trial([result for each in look.tallies for result in each.candidate.estimating])
    total = sum(wanted.values())
    return ToSettle(total, None if price is None else price * total, most)


def _way_on(settle: ToSettle | None, evidence: Evidence) -> str:
    if evidence.quick:
        return "A full `goldgate run` decides."
    if settle is None:
        return "More trials of the candidate would not settle it: add cases, or promote with more `baseline_trials`."
    most = settle.max_trials
    if evidence.recorded:
        way = f"record {count(most, 'trial')} a case on each side"
    elif evidence.fixed_trials:
        way = f"run with `--trials {most}`"
    else:
        way = f"raise `max_trials` to {most} (`goldgate run --continue latest --max-trials {most}` goes on from here)"
    price = f" ({dollars(settle.cost_usd)})" if settle.cost_usd else ""
    return f"About {count(settle.trials, 'more trial')}{price} would settle it: add cases, or {way}."


def explain_open(look: Look, evidence: Evidence, findings: Findings) -> ToSettle | None:
    """Adds a reason for what is open. The first ends in the way to go on."""
    settle, parts = _estimate(look, evidence.recorded), look.open
    for part in parts[:_GROUPS_TOLD]:
        bound = points(boundaries.drop_not_ruled_out(part.paired, look.single_look))
        text = f"{part.subject} {movement(part.paired)}, but the trials are too few to tell: a drop of {bound} is"
        if boundaries.rules_out(part.paired, part.margin, look.single_look):
            text += f" still possible, and one of {points(part.block_drop or 0)} blocks."
        else:
            text += f" still possible, and a ship must rule out {points(part.margin)}."
        findings.add("review", "undecided", f"{text} {_way_on(settle, evidence)}" if part is parts[0] else text)
    if untold := parts[_GROUPS_TOLD:]:
        findings.add("review", "undecided", f"The trials are too few in {count(len(untold), 'more group')} as well.")
    return settle
