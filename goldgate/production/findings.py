"""Graded production traces, redacted: the only form in which their content leaves the raw prefix."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from goldgate.evaluators.score import Score
from goldgate.production.ledger import open_ledger
from goldgate.store import Store
from goldgate.trace import Trace

Why = Literal["blocker", "error", "correction", "complaint", "risky_write", "sample"]


class Finding(Struct, omit_defaults=True):
    trace_id: str
    agent_version: str | None
    trace: Trace
    scores: list[Score]
    failed: bool
    """A blocker, an error, a complaint, a correction or a failed check. False is not a pass: see `graded`."""
    random_sample: bool
    why: Why
    """The gravest reason for which it was looked at."""
    graded: bool = True
    """False when a check could not be run."""
    task_type: str = "general"
    at: str = ""
    """When it was graded, as `store.now()` gives it."""


def findings(store: Store, since: str | None = None) -> Iterator[Finding]:
    """Failures and the random sample, oldest first, graded at `since` or later. A regraded trace comes once."""
    with open_ledger(store) as ledger:
        batches = ledger.query(
            "SELECT batch, group_concat(position) FROM grades WHERE batch IS NOT NULL AND at >= ?"
            " GROUP BY batch ORDER BY min(at), batch",
            since or "",
        ).fetchall()
    for key, positions in batches:
        batch = store.read(key, list[Finding])
        yield from (batch[position] for position in sorted(map(int, positions.split(","))))
