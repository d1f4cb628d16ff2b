"""Production failures, and fresh samples, as draft cases."""

from typing import Annotated, Any

from prefect import State, flow
from pydantic import Field

from goldgate.tasks.drafts import draft_cases, publish_drafts
from goldgate.tasks.endings import ending
from goldgate.tasks.notifications import HOOKS
from goldgate.tasks.traffic import take_in_traffic


@flow(name="failures-to-cases", flow_run_name="draft cases from production", **HOOKS)
def failures_to_cases(limit: Annotated[int, Field(ge=1)] = 20, samples: Annotated[int, Field(ge=0)] = 5) -> State[Any]:
    """Draft a redacted case for each new cause of failure. Drafts wait for a person's approval.

    Args:
        limit: The most causes to draft in this run.
        samples: How many drafts from random traffic to have waiting.
    """
    take_in_traffic()
    drafted = draft_cases(limit, samples)
    waiting = publish_drafts()
    message = f"New drafts: {len(drafted)}. Waiting for approval: {len(waiting)}."
    return ending("Completed", message, {"drafted": drafted, "waiting": waiting})
