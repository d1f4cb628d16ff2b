"""A person's decision on a run that the gate left to review. The run's own verdict stays as it was."""

from typing import Literal

from msgspec import Struct

from goldgate.errors import InputError
from goldgate.experiment.history import load_run
from goldgate.store import Store, key_part, now


class Resolution(Struct):
    run_id: str
    verdict: Literal["ship", "block"]
    reason: str
    by: str
    at: str


def resolve(store: Store, run_id: str, verdict: str, reason: str, by: str) -> Resolution:
    """Records the decision. A later one replaces it, and both stay in the store."""
    run = load_run(store, run_id)
    if run.verdict != "review":
        raise InputError(f"Run {run.run_id} ended in {run.verdict}. Only a review verdict can be resolved.")
    if verdict not in ("ship", "block"):
        raise InputError(f"A review is resolved as ship or block, not {verdict!r}.")
    if not reason.strip() or not by.strip():
        raise InputError("Resolving a review needs a reason and the name of who decided.")
    if verdict == "ship" and run.partial:
        raise InputError(f"Run {run.run_id} is partial ({run.partial}), so it cannot ship. Run the whole golden set.")
    decided = Resolution(run.run_id, "ship" if verdict == "ship" else "block", reason.strip(), by.strip(), now())
    store.append(_pointer(run.run_id), decided)
    return decided


def resolution(store: Store, run_id: str) -> Resolution | None:
    return store.latest(_pointer(run_id), Resolution)


def _pointer(run_id: str) -> str:
    return f"resolutions/{key_part(run_id)}"
