"""Which trials to run next. It is a pure function of the counts, so the order in which trials finish cannot matter."""

from collections.abc import Iterable, Iterator, Sequence

from goldgate.experiment.trial import Side
from goldgate.gate.evidence import Evidence, Request
from goldgate.gate.findings import Findings, Question
from goldgate.gate.flips import STREAK
from goldgate.gate.look import Look
from goldgate.gate.paired import EPSILON, Paired
from goldgate.gate.rules import Gate
from goldgate.gate.tally import CaseTally, tally

_SIDES: tuple[Side, Side] = ("candidate", "baseline")
_CONFIRMED_AFTER_BLOCK = 50
"""Once a run is blocked, confirming flips only names the cases. Beyond this many it would be a waste."""


def next_round(evidence: Evidence, gate: Gate) -> list[Request]:
    """The trials to run before the next look; none when the run is over."""
    if evidence.recorded:
        return []
    tallies = tally(evidence)
    owed = list(_owed(tallies, gate, evidence.fixed_trials))
    if evidence.fixed_trials is not None or not any(each.baseline.count and each.candidate.count for each in tallies):
        return owed
    if evidence.quick and (len(tallies) <= 2 or any(map(_is_flaky, tallies))):
        gate = gate.model_copy(update={"max_trials": min(gate.max_trials, STREAK)})
    look = Look(tallies, gate, single_look=False)
    if waived := list(look.blockers.retries()):
        return waived
    if look.blockers.blocking:
        return []
    return owed or list(look.stalls.retries(gate.max_trials)) or _further(look)


def _is_flaky(each: CaseTally) -> bool:
    return any(0 < side.seen_passes < side.seen for side in (each.candidate, each.baseline))


def _owed(tallies: Sequence[CaseTally], gate: Gate, fixed_trials: int | None) -> Iterator[Request]:
    """What each case gets whatever the results."""
    baseline_trials = fixed_trials or max(gate.pass_hat_k_floors, default=1)
    for each in tallies:
        case, candidate, baseline = each.case, each.candidate, each.baseline
        if (more := (fixed_trials or gate.least_trials(case)) - candidate.count - candidate.ungraded) > 0:
            yield from [Request("candidate", case.case_id)] * more
        if each.can_top_up and (more := baseline_trials - baseline.count - baseline.ungraded) > 0:
            yield from [Request("baseline", case.case_id)] * more


def _further(look: Look) -> list[Request]:
    gate, flips, findings = look.gate, look.flips, Findings()
    look.judge_cases(findings)
    if findings.blocked or any(state == "dropped" for _, state in look.states):
        # Gains weigh against losses, so a block on losses stands only once they are confirmed too.
        gains = flips.gains if flips.broken else []
        suspects = flips.losses[:_CONFIRMED_AFTER_BLOCK] + gains
        return list(flips.retries(suspects, gate.max_trials))
    # A run with an ungraded trial cannot ship, and whatever failed to grade it would waste further rounds too.
    if not any(each.candidate.ungraded or each.baseline.ungraded for each in look.tallies):
        # Confirming is cheaper than a round, and ends the run if enough cases have really broken.
        enough = len(flips.losses) >= gate.block_drop * len(look.overall.pairs) - EPSILON
        if enough and gate.max_trials >= 2 * STREAK and (early := list(flips.retries(flips.losses, gate.max_trials))):
            return early
        # While the whole set is open its rounds serve the groups too, and keep the sampling uniform.
        questions = [Question(part.pairs, part.paired) for part in look.open]
        if sampling := _sample(questions[:1] if look.states[0][1] == "open" else questions, gate):
            return sampling
        look.judge_beside_success(findings)
        if not findings.blocked and (sampling := _sample(findings.questions, gate)):
            return sampling
    return list(flips.retries(flips.losses + flips.gains, gate.max_trials))


def _sample(questions: Iterable[Question], gate: Gate) -> list[Request]:
    """For each open comparison, one more trial of its least-sampled cases, on the side where a call tells most.

    The choice never looks at a single case's results: more trials for the flaky ones would bias the estimate.
    """
    requests: dict[Request, None] = {}
    for tallies, paired in questions:
        rounds = {side: _least_sampled(tallies, side, gate.max_trials) for side in _SIDES}
        worth = {side: _worth(paired, side, gate) / len(own) for side, own in rounds.items() if own}
        if any(worth.values()):
            side = max(worth, key=worth.__getitem__)
            requests |= dict.fromkeys(Request(side, each.case.case_id) for each in rounds[side])
    return list(requests)


def _least_sampled(tallies: Sequence[CaseTally], side: Side, max_trials: int) -> list[CaseTally]:
    with_room = [each for each in tallies if each.room(side, max_trials)]
    fewest = min((each.side(side).count for each in with_room), default=0)
    return [each for each in with_room if each.side(side).count == fewest]


def _worth(paired: Paired, side: Side, gate: Gate) -> float:
    """By how much one more trial a case on this side would cut the variance of the drop."""
    gained = (paired.lost + paired.gained) / 2
    lost, rate = gained + gate.block_drop, paired.baseline
    if side == "candidate":
        share, trials = lost * rate + gained * (1 - rate), paired.candidate_trials
    else:
        share, trials = lost * (1 - rate) + gained * rate, paired.baseline_trials
    return share / (trials * (trials + 1))
