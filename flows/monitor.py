"""The health of production traffic."""

from typing import Any

from prefect import State, flow

from goldgate.tasks.endings import ending
from goldgate.tasks.notifications import HOOKS
from goldgate.tasks.traffic import check_traffic, publish_health


@flow(name="monitor", flow_run_name="check production traffic", **HOOKS)
def monitor() -> State[Any]:
    """Look for drift, blockers and traffic that the golden set does not cover."""
    report = check_traffic()
    publish_health(report)
    message = f"Recent sessions: {report.recent.sessions:,}. Alerts: {len(report.alerts)}."
    return ending("Alerting" if report.alerts else "Completed", message, report)
