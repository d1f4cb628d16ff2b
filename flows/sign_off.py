"""A person's answer to a review verdict, as a form in the Prefect UI."""

from typing import Any, Literal

from prefect import State, flow

from goldgate.tasks.answers import record_sign_off
from goldgate.tasks.endings import ending
from goldgate.tasks.notifications import HOOKS


@flow(name="sign-off", flow_run_name="sign off {run_id}: {verdict}", **HOOKS)
def sign_off(run_id: str, verdict: Literal["ship", "block"], reason: str, reviewer: str) -> State[Any]:
    """Answer a review verdict. A run that is signed off as ship can be promoted.

    Args:
        run_id: The goldgate run, as its verdict artifact names it.
        verdict: Your decision.
        reason: Why, for the record.
        reviewer: Your name.
    """
    resolution = record_sign_off(run_id, verdict, reason, reviewer)
    return ending("Completed", f"The review is resolved as {verdict}.", resolution)
