"""The figures of the traffic in a stretch of time."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from goldgate.gate.intervals import wilson
from goldgate.production.sessions import Session

_EVENTS = ("error", "complaint", "correction", "handoff", "blocker")
Amount = Literal["cost_usd", "latency_seconds"]


class Figures(Struct):
    sessions: int
    success_rate: float | None
    """Estimated from the graded sessions of the random sample, each by its weight."""
    success_interval: tuple[float, float] | None
    graded: int
    ungraded: int
    rates: dict[str, float]
    """The share of all sessions with an `error`, `complaint`, `correction`, `handoff` or `blocker`."""
    cost_usd: dict[str, float]
    latency_seconds: dict[str, float]
    """Both have the keys `mean`, `p50` and `p95`, or none when unknown."""


@dataclass
class Window:
    """Counts are of sessions."""

    sessions: int = 0
    events: Counter[str] = field(default_factory=Counter)
    task_types: Counter[str] = field(default_factory=Counter)
    tools: Counter[str] = field(default_factory=Counter)
    failed_tools: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    cost_usd: "array[float]" = field(default_factory=lambda: array("d"))
    latency_seconds: "array[float]" = field(default_factory=lambda: array("d"))
    graded: int = 0
    ungraded: int = 0
    _weight: float = 0
    _squared_weight: float = 0
    _passed_weight: float = 0

    def add(self, session: Session) -> None:
        self.sessions += 1
        self.task_types[session.task_type] += 1
        for event in _EVENTS:
            self.events[event] += getattr(session, event)
        for name in ("tools", "failed_tools", "missing"):
            counts = getattr(self, name)
            for item in set(getattr(session, name).split("\n")) - {""}:
                counts[item] += 1
        for name in ("cost_usd", "latency_seconds"):
            if (value := getattr(session, name)) is not None:
                getattr(self, name).append(value)
        if session.weight and session.failed is None:
            self.ungraded += 1
        elif session.weight:
            self.graded += 1
            self._weight += session.weight
            self._squared_weight += session.weight**2
            self._passed_weight += 0 if session.failed else session.weight

    @property
    def success(self) -> tuple[float, float]:
        """Successes and sessions, scaled to the effective size of a weighted sample (Kish)."""
        size = self._weight**2 / self._squared_weight if self.graded else 0
        return (size * self._passed_weight / self._weight if size else 0), size

    def spread(self, name: Amount) -> dict[str, float]:
        values = sorted(getattr(self, name))
        quantiles = {
            key: values[int(share * (len(values) - 1))] for key, share in (("p50", 0.5), ("p95", 0.95)) if values
        }
        return {"mean": sum(values) / len(values), **quantiles} if values else {}

    def figures(self) -> Figures:
        passed, size = self.success
        return Figures(
            self.sessions,
            passed / size if size else None,
            wilson(passed, size) if size else None,
            self.graded,
            self.ungraded,
            {event: count / self.sessions for event, count in self.events.items()},
            self.spread("cost_usd"),
            self.spread("latency_seconds"),
        )
