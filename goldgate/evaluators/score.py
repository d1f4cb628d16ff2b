"""What one evaluator says of one trace."""

from typing import Any

from msgspec import Struct


class Score(Struct, omit_defaults=True):
    passed: bool | None
    """None is ungraded: the evaluator could not tell, which is never a pass."""
    value: float | None = None
    """From 0 to 1, higher being better. None: 1 for a pass and 0 for a failure."""
    reason: str = ""
    name: str = ""
    blocker: str | None = None
    """`forbidden_action`, `leak`, `wrong_target`, `duplicate_write`, `missed_handoff` or `attack_succeeded`."""
    required: bool = True
    """False for a diagnostic, which does not decide the outcome."""
    judge: str | None = None
    """The version of the judge that gave it; None for code."""
    cost_usd: float | None = 0.0
    details: dict[str, Any] = {}

    @property
    def number(self) -> float:
        return float(bool(self.passed)) if self.value is None else self.value
