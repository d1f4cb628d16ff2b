"""One look at a rollout: advance, hold or roll back."""

from typing import Any

from prefect import State, flow

from goldgate.tasks.endings import canary_state, ending
from goldgate.tasks.notifications import HOOKS
from goldgate.tasks.rollout import decide_rollout, publish_decision, start_rollout


@flow(name="canary", flow_run_name="check the canary", **HOOKS)
def canary(start_run: str | None = None) -> State[Any]:
    """Take in and grade new traffic, and decide on the running rollout.

    Args:
        start_run: The id of a run that shipped, to start its rollout. Empty decides on the running one.
    """
    decision = start_rollout(start_run) if start_run else decide_rollout()
    if decision is None:
        return ending("Idle", "No rollout is running.", {"action": None})
    publish_decision(decision)
    return canary_state(decision)
