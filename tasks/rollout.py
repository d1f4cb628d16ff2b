"""The steps of a canary check."""

from prefect import task

from goldgate.production.canary import decide_canary, start_canary
from goldgate.production.rollout import CanaryDecision
from goldgate.project import Project
from goldgate.reports.markdown import literal
from goldgate.store import key_part, now
from goldgate.tasks.artifacts import publish_markdown, publish_table
from goldgate.tasks.context import STEP, current_project, one_at_a_time
from goldgate.tasks.events import emit
from goldgate.tasks.notifications import dashboard_link, notify


@task(name="start-rollout", **STEP)
def start_rollout(run_id: str) -> CanaryDecision:
    return start_canary(current_project(), run_id.strip())


@task(name="decide-rollout", **STEP)
def decide_rollout() -> CanaryDecision | None:
    project = current_project()
    with one_at_a_time(project, "canary"):
        return decide_canary(project)


@task(name="publish-decision", **STEP)
def publish_decision(decision: CanaryDecision) -> None:
    project = current_project()
    announce_decision(project, decision)
    title = f"Canary {decision.action}, now at {decision.percent:g}%"
    paragraphs = [f"## {title}", *(literal(text, 1000) for text in (decision.reason, *decision.notes))]
    publish_markdown(project, "canary", "\n\n".join(paragraphs), title)
    rows = [
        {"metric": m.metric, "baseline": m.show(m.baseline), "canary": m.show(m.canary), "status": m.status}
        for m in decision.measures
        if m.sessions
    ]
    publish_table(project, "canary-measures", rows, "The canary against the baseline.")


def announce_decision(project: Project, decision: CanaryDecision) -> None:
    """`serve` calls it too, for decisions made by a command. However often it is called, the team hears once."""
    name = f"notified/{key_part(decision.rollout_id)}-{decision.number}"
    emit(project, f"goldgate.canary.{decision.action}", once=name, run_id=decision.run_id, percent=decision.percent)
    if decision.action == "rollback" and project.store.append(name, now(), after=0):
        why = "A person decided it." if decision.by else decision.reason  # their own words could quote a user
        where = dashboard_link("canary") or "goldgate canary status"
        notify(project, "canary rolled back", f"The rollout of run {decision.run_id} is over. {why}\n{where}")
