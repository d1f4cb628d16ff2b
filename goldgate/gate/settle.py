"""What a run that ended undecided does not know, and about what it would take to find out."""

from collections.abc import Sequence
from math import ceil

from goldgate.experiment.metrics import spend
from goldgate.experiment.trial import Result
from goldgate.gate import boundaries
from goldgate.gate.decision import ToSettle
from goldgate.gate.evidence import Evidence
from goldgate.gate.findings import Findings
from goldgate.gate.look import Look
from goldgate.gate.success import Slice, movement
from goldgate.gate.wording import count, dollars, points

_MOST_TRIALS = 10_000
_GROUPS_TOLD = 5


def trials_to_settle(part: Slice, baseline_grows: bool, single_look: bool) -> int | None:
    """The trials a case at which the rates seen so far would decide; None if no number would."""
    paired = part.paired
    trials = int(paired.candidate_trials)
    while (trials := max(trials + 1, ceil(trials * 1.02))) <= _MOST_TRIALS:
        baseline = max(trials, paired.baseline_trials) if baseline_grows else paired.baseline_trials
        if part.settled_by(paired.with_trials(baseline, trials), single_look) != "open":
            return trials
    return None


def cost_of_a_trial(results: Sequence[Result]) -> float | None:
    """The agent's mean spend and the judge's; None when the agent's is unknown."""
    spent = spend(results)
    return None if spent is None else (spent + sum([r.harness_cost_usd or 0 for r in results])) / len(results)


def explain_open(look: Look, evidence: Evidence, findings: Findings) -> ToSettle | None:
    """Adds a reason for what is open, ending in the way to go on."""
    wanted: dict[tuple[str, str], int] = {}
    most, hopeless, texts = 0, False, []
    for part in look.open:
        paired = part.paired
        trials = trials_to_settle(part, evidence.recorded or any(t.can_top_up for t in part.pairs), look.single_look)
        hopeless, most = hopeless or trials is None, max(most, trials or 0)
        for each in part.pairs:
            # Where the baseline never failed and nothing was lost, only the candidate has anything to prove.
            both = (each.can_top_up or evidence.recorded) and (paired.lost or paired.baseline < 1)
            for side in ("candidate", "baseline") if both else ("candidate",):
                key = side, each.case.case_id
                wanted[key] = max(wanted.get(key, 0), (trials or 0) - each.side(side).count)
        if len(texts) < _GROUPS_TOLD:
            bound = points(boundaries.drop_not_ruled_out(paired, look.single_look))
            texts.append(
                f"{part.subject} {movement(paired)}, but the trials are too few to tell: a drop of {bound} is still "
                f"possible, and a ship must rule out {points(part.margin)}."
            )
    if untold := len(look.open) - len(texts):
        texts.append(f"The trials are too few in {count(untold, 'more group')} as well.")
    settle = None
    if hopeless:
        texts[0] += (
            " The baseline cannot be run, and its stored trials are too few: promote with more `baseline_trials`."
        )
    else:
        each_cost = cost_of_a_trial([result for each in look.tallies for result in each.candidate.estimating])
        total = sum(wanted.values())
        # Confirmation trials use up a case's budget too.
        spare = 0 if look.single_look else max(each.candidate.seen - each.candidate.count for each in look.tallies)
        budget = most if look.single_look else max(most + spare, look.gate.max_trials + 1)
        settle = ToSettle(total, None if each_cost is None else each_cost * total, budget)
        price = f" ({dollars(settle.cost_usd)})" if settle.cost_usd else ""
        if evidence.recorded:
            way = f"record {count(budget, 'trial')} a case on each side"
        elif evidence.fixed_trials:
            way = f"run with `--trials {budget}`"
        else:
            way = f"go on with `goldgate run --continue latest --max-trials {budget}`"
        texts[0] += f" About {count(total, 'more trial')}{price} would settle it: {way}, or add cases."
    for text in texts:
        findings.add("review", "undecided", text)
    return settle
