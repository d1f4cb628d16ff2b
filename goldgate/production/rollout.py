"""The record of rollouts: one entry a decision, the last of which says where traffic goes."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from goldgate.production.comparison import Measure
from goldgate.production.routing import RECORD_KEY
from goldgate.store import Store

POINTER = "rollout"

Action = Literal["start", "advance", "hold", "rollback", "complete"]
State = Literal["running", "rolled_back", "handed_off", "complete"]


class CanaryDecision(Struct, kw_only=True):
    """A decision, and the rollout as it stands after it. Nothing in it comes from a conversation."""

    number: int
    action: Action
    reason: str
    at: str
    by: str | None = None
    """Who decided, when it was not the test."""
    rollout_id: str
    run_id: str
    agent: str
    canary_version: str
    baseline_version: str
    state: State
    percent: float
    """The share of sessions that the baseline does not serve."""
    rules: dict[str, Any]
    stage_starts: list[float]
    """Seconds since the epoch."""
    measures: list[Measure] = []
    notes: list[str] = []


def rollout_history(store: Store) -> list[CanaryDecision]:
    """Every decision of every rollout, oldest first."""
    return store.history(POINTER, CanaryDecision)


def current_rollout(store: Store) -> CanaryDecision | None:
    return store.latest(POINTER, CanaryDecision)


def record(store: Store, decision: CanaryDecision) -> bool:
    """False when another decision was recorded since the one that this follows."""
    return store.append(POINTER, decision, after=decision.number - 1) is not None


def routing_record(decision: CanaryDecision) -> dict[str, Any]:
    """What a router in any language reads."""
    fields = ("number", "rollout_id", "state", "percent", "agent", "canary_version", "baseline_version", "at")
    return {"format": 1} | {name: getattr(decision, name) for name in fields}


def publish(store: Store) -> None:
    """Writes the routing record, and again if a decision came meanwhile, so that a slow writer cannot undo it."""
    written = 0
    while (latest := current_rollout(store)) and latest.number != written:
        content = msgspec.json.format(msgspec.json.encode(routing_record(latest)))
        store.backend.put(RECORD_KEY, content, replace=True)
        written = latest.number
