"""The canary against its baseline: from sessions to advance, hold or roll back. It does no I/O.

Each session is paired with the latest unpaired one of the other side in the same stage. Pairs are close in time, so
neither the hour of the day nor the growing share can pass for a difference. The pairing never looks at outcomes.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

from goldgate.production.betting import Wager
from goldgate.production.sessions import Session
from goldgate.production.settings import CanarySettings

# An equal canary is rolled back with probability 0.03 + 5 x 0.004 = 5% at most.
_SUCCESS_ALPHA, _OTHER_ALPHA = 0.03, 0.004
_ADVANCE_ALPHA = 0.05
_SUSPICION_ALPHA = 0.5
_WIDEST_MARGIN = 3
_SCALE_PAIRS, _CAP_IN_MEANS = 10, 10
_UNPAIRED = 100_000


class Measure(Struct, omit_defaults=True):
    """One line of the comparison, over paired sessions."""

    metric: str
    unit: Literal["rate", "usd", "seconds"]
    sessions: int
    """A side."""
    baseline: float | None
    canary: float | None
    status: Literal["ok", "unsure", "worse", "not measured"]

    def show(self, value: float | None) -> str:
        forms = {"rate": "{:.1%}", "usd": "${:.4f}", "seconds": "{:.2f} s"}
        return "-" if value is None else forms[self.unit].format(value)

    @property
    def text(self) -> str:
        sides = f"{self.show(self.canary)} on the canary against {self.show(self.baseline)} on the baseline"
        return f"{self.metric} is {sides}, over {self.sessions:,} sessions a side"


class Ruling(NamedTuple):
    action: Literal["advance", "hold", "rollback"]
    reason: str
    measures: list[Measure]


@dataclass
class _Rate:
    """The share of sessions in which something unwanted happens."""

    metric: str
    tolerance: float
    alpha: float = _OTHER_ALPHA
    unit: Literal["rate", "usd", "seconds"] = "rate"
    pairs: int = 0
    canary: float = 0
    baseline: float = 0
    worse: Wager = field(default_factory=Wager)

    def add(self, canary: float | None, baseline: float | None) -> None:
        if canary is not None and baseline is not None:
            self.pairs, self.canary, self.baseline = self.pairs + 1, self.canary + canary, self.baseline + baseline
            self.worse.add(self._excess(canary, baseline))

    def _excess(self, canary: float, baseline: float) -> float:
        return canary - baseline

    def _material(self) -> bool:
        return self.canary - self.baseline > self.tolerance * self.pairs

    def measure(self) -> Measure:
        if not self.pairs:
            return Measure(self.metric, self.unit, 0, None, None, "not measured")
        measure = Measure(
            self.metric, self.unit, self.pairs, self.baseline / self.pairs, self.canary / self.pairs, "ok"
        )
        if self._material():
            measure.status = "worse" if self.worse.won(self.alpha) else "unsure"
        return measure


@dataclass
class _Amount(_Rate):
    """A mean with no upper bound.

    The test caps values at ten times the mean of the first pairs, which it leaves out. A rise that lies wholly in
    a few larger values cannot roll back, but it holds the rollout.
    """

    cap: float = 0
    capped_excess: float = 0

    def _excess(self, canary: float, baseline: float) -> float:
        if self.pairs <= _SCALE_PAIRS or not self.cap:
            self.cap = _CAP_IN_MEANS * (self.canary + self.baseline) / (2 * self.pairs)
            return 0
        excess = (min(canary / (1 + self.tolerance), self.cap) - min(baseline, self.cap)) / self.cap
        self.capped_excess += excess
        return excess

    def _material(self) -> bool:
        return self.capped_excess > 0 or self.canary > (1 + self.tolerance) * self.baseline * (1 + 1e-9)


class _Pairing:
    def __init__(self) -> None:
        self._unpaired: deque[Session] = deque(maxlen=_UNPAIRED)
        self._are_canary = False

    def pair(self, session: Session, is_canary: bool) -> tuple[Session, Session] | None:
        """The canary's session and the baseline's, once there is one of each."""
        if self._unpaired and self._are_canary != is_canary:
            other = self._unpaired.pop()
            return (session, other) if is_canary else (other, session)
        self._unpaired.append(session)
        self._are_canary = is_canary
        return None


class Comparison:
    """Takes a rollout's sessions in order of time. Evidence carries over from stage to stage."""

    def __init__(self, rules: CanarySettings) -> None:
        self.rules = rules
        self._failure = _Rate("success", rules.max_success_drop / 2, _SUCCESS_ALPHA)
        self._others = {
            "error": _Rate("the error rate", rules.max_rate_rise),
            "correction": _Rate("the correction rate", rules.max_rate_rise),
            "handoff": _Rate("the handoff rate", rules.max_rate_rise),
            "cost_usd": _Amount("cost per session", rules.max_cost_rise, unit="usd"),
            "latency_seconds": _Amount("latency", rules.max_latency_rise, unit="seconds"),
        }
        self._within = {rules.max_success_drop * steps: Wager() for steps in range(1, _WIDEST_MARGIN + 1)}
        self._ungraded = 0
        self.stage = -1
        self.next_stage()

    def next_stage(self) -> None:
        self.stage += 1
        self._all, self._sample = _Pairing(), _Pairing()
        self._stage_pairs = self._stage_successes = 0
        self._stage_sessions = {True: 0, False: 0}

    def add(self, session: Session, is_canary: bool) -> None:
        self._stage_sessions[is_canary] += 1
        if pair := self._all.pair(session, is_canary):
            for name, test in self._others.items():
                test.add(getattr(pair[0], name), getattr(pair[1], name))
        if session.weight and (pair := self._sample.pair(session, is_canary)):
            canary, baseline = pair[0].failed, pair[1].failed
            self._failure.add(canary, baseline)
            graded = canary is not None and baseline is not None
            self._stage_pairs += graded
            self._ungraded += not graded
            self._stage_successes += canary is not None and not canary
            # What is ungraded is taken at its worst for the canary.
            drop = (canary is None or canary) - bool(baseline)
            for margin, wager in self._within.items():
                wager.add(margin - drop)

    def rule(self) -> Ruling:
        tests = [self._failure, *self._others.values()]
        measures = [test.measure() for test in tests]
        success = measures[0]
        if success.canary is not None and success.baseline is not None:
            success.canary, success.baseline = 1 - success.canary, 1 - success.baseline
        if worse := [measure.text for measure in measures if measure.status == "worse"]:
            return Ruling("rollback", f"The canary is worse: {'; '.join(worse)}.", measures)
        # A step to a small share needs less evidence, and could not wait for more on the little traffic before it.
        steps_left = min(len(self.rules.stages) - 1 - self.stage, _WIDEST_MARGIN)
        margin = self.rules.max_success_drop * steps_left
        doubts = [
            measure.text
            for test, measure in zip(tests, measures, strict=True)
            if measure.status == "unsure" and (steps_left == 1 or test.worse.won(_SUSPICION_ALPHA))
        ]
        drop = f"A drop in success of {margin * 100:g} points"
        if self._stage_pairs < self.rules.min_sessions:
            reason = (
                f"This stage has {self._stage_pairs} of the {self.rules.min_sessions} graded sessions a side that it "
                f"needs, out of {self._stage_sessions[True]:,} on the canary and {self._stage_sessions[False]:,} on "
                "the baseline."
            )
        elif not self._stage_successes:
            reason = "No session of the canary has succeeded in this stage."
        elif not self._within[margin].won(_ADVANCE_ALPHA):
            reason = f"{drop} is not yet ruled out: {success.text}."
        elif doubts:
            reason = f"The canary may be worse: {'; '.join(doubts)}."
        else:
            return Ruling("advance", f"{drop} is ruled out: {success.text}.", measures)
        if success.status == "ok" and not self._within[margin].won(_ADVANCE_ALPHA):
            success.status = "unsure"
        if self._ungraded:
            reason += f" {self._ungraded:,} pairs of sessions are ungraded, and count against the canary."
        return Ruling("hold", reason, measures)
