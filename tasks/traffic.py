"""Taking in production traffic, and showing its health."""

from prefect import get_run_logger, task

from goldgate.production.grading import grade_new
from goldgate.production.monitoring import MonitorReport, monitor
from goldgate.production.traces.ingest import ingest_inbox
from goldgate.reports.markdown import literal
from goldgate.tasks.artifacts import publish_markdown, publish_table
from goldgate.tasks.context import STEP, current_project
from goldgate.tasks.events import emit
from goldgate.tasks.notifications import notify


@task(name="take-in-traffic", **STEP)
def take_in_traffic() -> None:
    project = current_project()
    for note in ingest_inbox(project).notes + grade_new(project).notes:
        get_run_logger().warning("%s", note)


@task(name="check-traffic", **STEP)
def check_traffic() -> MonitorReport:
    return monitor(current_project())


@task(name="publish-health", **STEP)
def publish_health(report: MonitorReport) -> None:
    project = current_project()
    alerts = "\n".join(f"- {literal(alert.text, 1000)}" for alert in report.alerts) or "No alerts."
    notes = [literal(note, 1000) for note in (*report.notes, report.success_means)]
    publish_markdown(project, "monitor", "\n\n".join(["## Production traffic", alerts, *notes]), "Alerts.")
    windows = {f"last {report.window_hours:g} h": report.recent, "before": report.reference}
    rows = [
        {"window": name, "sessions": figures.sessions, "success": figures.success_rate, **figures.rates}
        for name, figures in windows.items()
    ]
    publish_table(project, "traffic", rows, "Shares of sessions.")
    if kinds := sorted({alert.kind for alert in report.alerts if alert.new}):
        emit(project, "goldgate.monitor.alert", kinds=kinds)
        notify(project, "production alert", f"New alerts: {', '.join(kinds)}.\ngoldgate monitor")
