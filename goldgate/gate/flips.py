"""Cases that passed every time on one side and failed every time on the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb
from typing import Literal

from goldgate.cases.case import Case
from goldgate.experiment.trial import Side
from goldgate.gate.decision import CaseChange
from goldgate.gate.evidence import Request
from goldgate.gate.findings import Findings
from goldgate.gate.paired import EPSILON
from goldgate.gate.rules import Gate
from goldgate.gate.tally import CaseTally
from goldgate.gate.wording import count, names, points

STREAK = 5
_CONFIRMED_CHANCE, _TELLING_CHANCE = 0.01, 0.1
"""How many such flips a whole set may be expected to show by luck."""


@dataclass(frozen=True)
class Flip:
    tally: CaseTally
    failing: Side
    chance: float
    """How many cases of this set would flip as often with no change."""

    @property
    def confirmed(self) -> bool:
        return min(self.tally.baseline.seen, self.tally.candidate.seen) >= STREAK and self.chance <= _CONFIRMED_CHANCE


class Flips:
    def __init__(self, paired: Sequence[CaseTally], single_look: bool) -> None:
        self._paired, self._single_look = paired, single_look
        # In one look only the baseline tells the flakiness, or a worse candidate could excuse its own flips.
        variance = sum(map(_baseline_variance if single_look else _pooled_variance, paired))
        self._seen_flaky = 6 * variance
        self._flaky_cases = self._seen_flaky + max(1, len(paired) / 50)
        self.losses: list[Flip] = []
        self.gains: list[Flip] = []
        for each in paired:
            before, after = each.baseline, each.candidate
            if not after.seen_passes and before.seen_passes == before.seen:
                self.losses.append(Flip(each, "candidate", self._chance(before.seen, after.seen)))
            elif not before.seen_passes and after.seen_passes == after.seen:
                self.gains.append(Flip(each, "baseline", self._chance(before.seen, after.seen)))
        self.broken = [flip.tally.case for flip in self.losses if flip.confirmed]
        self.fixed = [flip.tally.case for flip in self.gains if flip.confirmed]

    def _chance(self, m: int, n: int) -> float:
        """A flaky case's rate is taken as uniform, with variance 1/6; a streak then has a beta integral's chance."""
        return self._flaky_cases * (1 / ((m + n + 1) * comb(m + n, m)))

    def retries(self, flips: Sequence[Flip], max_trials: int) -> Iterator[Request]:
        """The next confirmation trials. Most flips are luck and end at the first retry, so it starts small."""
        for flip in flips:
            if flip.confirmed:
                continue
            each = flip.tally
            sides: tuple[Side, Side] = (flip.failing, "baseline" if flip.failing == "candidate" else "candidate")
            seen = [each.side(side).seen for side in sides]
            most = [each.side(side).seen + each.room(side, max_trials) for side in sides]
            wanted = most
            for streak in range(STREAK, max(most)):
                reach = [max(have, min(streak, limit)) for have, limit in zip(seen, most, strict=True)]
                if self._chance(*reach) <= _CONFIRMED_CHANCE:
                    wanted = reach
                    break
            if seen[0] < min(3, wanted[0]):
                wanted = [seen[0] + 1, min(seen[0], wanted[1])]
            for side, have, want in zip(sides, seen, wanted, strict=True):
                yield from [Request(side, each.case.case_id, confirming=True)] * (want - have)

    def judge(self, gate: Gate, findings: Findings) -> None:
        net = (len(self.broken) - len(self.fixed)) / max(1, len(self._paired))
        grave = [case for case in self.broken if _grave(case)]
        always = "passed every time on the baseline and failed every time now"
        if net >= gate.block_drop - EPSILON:
            cost = f"{points(net)} of success" + (
                f" net of {count(len(self.fixed), 'fixed case')}" if self.fixed else ""
            )
            least = "At least " if self.unconfirmed else ""
            text = f"{least}{count(len(self.broken), 'case')} broke: {names(self.broken)} {always}. That costs {cost}"
            findings.add("block", "broken_cases", f"{text}; the limit is {points(gate.block_drop)}.", self.broken)
        else:
            if grave:
                text = f"{count(len(grave), 'case')} broke: {names(grave)} {always}."
                rule = "A high-risk case, or one made from a production failure, may not break."
                findings.add("block", "broken_cases", f"{text} {rule}", grave)
            if rest := [case for case in self.broken if not _grave(case)]:
                findings.add(
                    "review", "broken_cases", f"{count(len(rest), 'case')} broke: {names(rest)} {always}.", rest
                )
        if doubtful := [flip.tally.case for flip in self.losses if not flip.confirmed and self._matters(flip, gate)]:
            text = f"{count(len(doubtful), 'case')} may have broken: {names(doubtful)} {always}"
            text += f", in too few trials to confirm it. That takes {STREAK} or more on each side."
            findings.add("review", "unconfirmed_flips", text, doubtful)

    def _matters(self, flip: Flip, gate: Gate) -> bool:
        """Whether an unconfirmed loss withholds ship: it is grave, short of budget, or unlikely by luck."""
        cut_short = not self._single_look and gate.max_trials < STREAK
        # The allowance for flaky cases not yet seen guards a confirmation, and must not excuse a loss.
        chance = flip.chance * (self._seen_flaky + 1) / self._flaky_cases
        return _grave(flip.tally.case) or cut_short or chance <= _TELLING_CHANCE

    @property
    def unconfirmed(self) -> list[Case]:
        return [flip.tally.case for flip in self.losses if not flip.confirmed]

    def changes(self) -> list[CaseChange]:
        """Broken, fixed, then flaky: mixed results after a flip, or where the baseline never failed."""
        changes = [_change(flip.tally, "broken", flip.confirmed) for flip in self.losses]
        changes += [_change(flip.tally, "fixed", flip.confirmed) for flip in self.gains]
        flipped = {change.case_id for change in changes}
        for each in self._paired:
            before, after = each.baseline, each.candidate
            if (before.seen_passes == before.seen and after.seen_passes < after.seen) or (
                after.seen > after.count and after.seen_passes + before.seen_passes < after.seen + before.seen
            ):
                changes += [] if each.case.case_id in flipped else [_change(each, "flaky", False)]
        hidden = {each.case.case_id for each in self._paired if each.case.holdout}
        return [change for change in changes if change.case_id not in hidden]


def _grave(case: Case) -> bool:
    return case.high_risk or case.origin == "production_failure"


def _change(each: CaseTally, change: Literal["broken", "fixed", "flaky"], confirmed: bool) -> CaseChange:
    before, after = each.baseline, each.candidate
    failure = next(r for r in (*after.results, *before.results) if r.outcome in ("failed", "agent_error"))
    cause = failure.error_kind or "".join(failure.failed_checks[:1])
    counts = (before.seen_passes, before.seen), (after.seen_passes, after.seen)
    return CaseChange(each.case.case_id, change, confirmed, *counts, cause, failure.reason)


def variance(passes: int, trials: int) -> float:
    """The unbiased estimate of p(1 - p). One trial tells nothing, so that case counts as flaky."""
    return passes * (trials - passes) / (trials * (trials - 1)) if trials > 1 else 1 / 6


def _baseline_variance(each: CaseTally) -> float:
    return variance(each.baseline.passes, each.baseline.count)


def _pooled_variance(each: CaseTally) -> float:
    return variance(each.baseline.passes + each.candidate.passes, each.baseline.count + each.candidate.count)
