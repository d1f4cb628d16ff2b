"""After a change: what is fixed, what still fails and what is newly broken."""

from typing import Any

from prefect import State, flow

from goldgate.tasks.endings import ending, verdict_state
from goldgate.tasks.evaluation import publish_standings, publish_verdict, run_after_change
from goldgate.tasks.notifications import HOOKS


@flow(name="re-evaluate", flow_run_name="re-evaluate: {cause}", **HOOKS)
def re_evaluate(cause: str = "asked for", only_if_changed: bool = False) -> State[Any]:
    """Run both versions on today's golden set, and gate the change.

    Args:
        cause: What changed, for the record.
        only_if_changed: Do nothing if the last run was of exactly this agent, golden set and rules.
    """
    run_id = run_after_change(cause, only_if_changed)
    if run_id is None:
        return ending("Unchanged", "The last run was of exactly this version, and its verdict stands.", {})
    standings = publish_standings(run_id)
    return verdict_state(publish_verdict(run_id), **standings)
