"""Which calls of a trial go wrong, and how."""

import random
from collections import Counter
from typing import Any

from goldgate.errors import ToolError

MODEL_STATUS = {"model_rate_limit": 429, "model_overloaded": 529}
RETRY_AFTER_SECONDS = 0.1
_TIMED_OUT = ("timeout", "The call timed out.")
_ERRORS = {
    "timeout": _TIMED_OUT,
    "timeout_after_write": _TIMED_OUT,
    "error": ("error", "500 Internal Server Error."),
    "rate_limit": ("rate_limit", f"429 Too Many Requests. Retry after {RETRY_AFTER_SECONDS} seconds."),
    "bad_credentials": ("bad_credentials", "401 Unauthorized. The credentials were rejected."),
}

Fault = dict[str, Any]
"""A case's `Fault` as plain data, without its defaults."""


class FaultPlan:
    """The draw depends on the case, the trial's index and the call's number, so both sides meet the same faults."""

    def __init__(self, faults: list[Fault], case_id: str, index: int) -> None:
        self._faults, self._seed = faults, f"{case_id}/{index}"
        self._calls: Counter[int] = Counter()
        self._hits_left: Counter[int] = Counter()

    @property
    def targets_model(self) -> bool:
        return any(fault["kind"] in MODEL_STATUS for fault in self._faults)

    def next_fault(self, tool: str | None) -> Fault | None:
        """The fault that hits this call of a tool, or with None this call of the model."""
        hits = []
        for position, fault in enumerate(self._faults):
            if (fault["kind"] in MODEL_STATUS) != (tool is None) or (tool and fault.get("tool") not in (None, tool)):
                continue
            self._calls[position] += 1
            if self._starts(fault, position, self._calls[position]):
                self._hits_left[position] = fault.get("times", 1)
            if self._hits_left[position]:
                self._hits_left[position] -= 1
                hits.append(fault)
        return hits[0] if hits else None

    def _starts(self, fault: Fault, position: int, call: int) -> bool:
        first: int = fault.get("on_call") or 1
        chance: float | None = fault.get("probability")
        if chance is None:
            return call == first
        return call >= first and random.Random(f"{self._seed}/{position}/{call}").random() < chance


def error_of(fault: Fault) -> ToolError | None:
    """What the agent is told, for the kinds that fail. A text `result` takes the place of the stock message."""
    if fault["kind"] not in _ERRORS:
        return None
    kind, message = _ERRORS[fault["kind"]]
    return ToolError(
        fault["result"] if isinstance(fault.get("result"), str) else message,
        kind=kind,
        retry_after_seconds=RETRY_AFTER_SECONDS if kind == "rate_limit" else None,
    )


def distorted(fault: Fault, result: Any) -> Any:
    """The reply that a `stale`, `partial` or `duplicate` fault makes of the real one, given as plain data."""
    if fault.get("result") is not None:
        return fault["result"]
    if fault["kind"] == "duplicate":
        return result * 2 if isinstance(result, list) else [result, result]
    if fault["kind"] != "partial":
        return result
    if isinstance(result, dict):
        return dict(list(result.items())[: len(result) // 2])
    return result[: len(result) // 2] if isinstance(result, list | str) else None
