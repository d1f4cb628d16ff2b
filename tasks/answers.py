"""Recording what people decide."""

from prefect import task

from goldgate.cases.drafts import approve_drafts, reject_draft
from goldgate.experiment.history import load_run
from goldgate.review.signoff import Resolution, resolve
from goldgate.tasks.context import STEP, current_project


@task(name="record-sign-off", **STEP)
def record_sign_off(run_id: str, verdict: str, reason: str, reviewer: str) -> Resolution:
    store = current_project().store
    return resolve(store, load_run(store, run_id.strip()).run_id, verdict, reason, reviewer)


@task(name="approve-drafts", **STEP)
def approve(ids: list[str], reviewer: str) -> str:
    """`serve` sees the approval in the store, as it does one from the command line or the dashboard."""
    return approve_drafts(current_project(), ids, reviewer).version


@task(name="reject-drafts", **STEP)
def reject(ids: list[str], reviewer: str, reason: str) -> None:
    store = current_project().store
    for draft_id in ids:
        reject_draft(store, draft_id, reviewer, reason)
