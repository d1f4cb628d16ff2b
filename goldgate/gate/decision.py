"""The gate's answer, as it is stored with a run. Nothing in it names a holdout case."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["ship", "review", "block"]
EXIT_CODES: dict[Verdict, int] = {"ship": 0, "block": 1, "review": 3}
_SEVERITY: tuple[Verdict, ...] = ("ship", "review", "block")


class Reason(Struct, omit_defaults=True):
    verdict: Verdict
    rule: str
    text: str
    """A plain sentence that can stand alone."""
    cases: list[str] = []


class GateRow(Struct, omit_defaults=True):
    """One line of the gate table."""

    tier: Literal["blocker", "floor", "optimise"]
    metric: str
    status: Verdict | Literal["not measured"]
    unit: Literal["rate", "count", "usd", "seconds"] = "rate"
    group: str | None = None
    """Such as `task_type=refund`."""
    baseline: float | None = None
    candidate: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    """The interval of `change`."""
    limit: str = ""


class CaseChange(Struct, omit_defaults=True):
    case_id: str
    change: Literal["broken", "fixed", "flaky"]
    confirmed: bool
    baseline: tuple[int, int]
    candidate: tuple[int, int]
    """Passes and trials, confirmation trials included."""
    cause: str = ""
    """The failing check or kind of error, to group by."""
    reason: str = ""


class BlockerCase(Struct, omit_defaults=True):
    case_id: str
    status: Literal["new", "inherited", "fixed"]
    kinds: list[str]
    reason: str = ""
    waiver: str | None = None


class ToSettle(Struct):
    trials: int
    cost_usd: float | None
    max_trials: int
    """The `max_trials` with which to go on."""


class Decision(Struct, omit_defaults=True):
    reasons: list[Reason]
    rows: list[GateRow] = []
    changes: list[CaseChange] = []
    blockers: list[BlockerCase] = []
    blocker_counts: dict[str, int] = {}
    """Cases by status (`new`, `inherited`, `fixed`), holdout included."""
    unshared: list[str] = []
    drop_not_ruled_out: float | None = None
    operating_score: float | None = None
    to_settle: ToSettle | None = None
    notes: list[str] = []
    """What a reader should know although it leaves the verdict alone."""

    @property
    def verdict(self) -> Verdict:
        """The worst of the reasons. With no reason there is no evidence, so no ship."""
        return max((reason.verdict for reason in self.reasons), key=_SEVERITY.index, default="review")
