"""Drafting cases from production, and listing those that wait."""

from prefect import task

from goldgate.cases.drafts import list_drafts
from goldgate.production.failures.drafting import draft_failures, draft_samples
from goldgate.reports.markdown import table
from goldgate.tasks.artifacts import publish_markdown
from goldgate.tasks.context import STEP, current_project, one_at_a_time
from goldgate.tasks.notifications import dashboard_link

_LISTED = 100
_REPRODUCED = {True: "yes", False: "no", None: "not shown"}


@task(name="draft-cases", **STEP)
def draft_cases(limit: int, samples: int) -> list[str]:
    project = current_project()
    with one_at_a_time(project, "drafting"):
        return [draft.draft_id for draft in draft_failures(project, limit=limit) + draft_samples(project, samples)]


@task(name="publish-drafts", **STEP)
def publish_drafts() -> list[str]:
    project = current_project()
    waiting = list_drafts(project.store)
    if waiting:
        rows = [(d.draft_id, d.cause, f"{d.count:,}", _REPRODUCED[d.reproduced]) for d in waiting[:_LISTED]]
        link = dashboard_link("drafts")
        paragraphs = [
            f"## Drafts that wait for approval: {len(waiting):,}",
            table(("Draft", "Cause", "Traces", "Fails again"), rows),
            f"[Read and edit them]({link})." if link else "`goldgate failures show DRAFT` opens one.",
            "To answer, run this project's **answer-drafts** deployment with their ids.",
        ]
        publish_markdown(project, "drafts", "\n\n".join(paragraphs), "Draft cases.")
    return [draft.draft_id for draft in waiting]
