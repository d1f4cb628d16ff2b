"""A person's answer to draft cases, as a form in the Prefect UI."""

from typing import Any, Literal

from prefect import State, flow

from goldgate.tasks.answers import approve, reject
from goldgate.tasks.endings import ending
from goldgate.tasks.notifications import HOOKS


@flow(name="answer-drafts", flow_run_name="{answer} drafts", **HOOKS)
def answer_drafts(drafts: str, answer: Literal["approve", "reject"], reviewer: str, reason: str = "") -> State[Any]:
    """Approve or reject draft cases. Approval writes a dataset version, which is then re-evaluated.

    Args:
        drafts: Their ids, separated by commas, as the drafts artifact lists them.
        answer: Your decision.
        reviewer: Your name.
        reason: Why they are rejected.
    """
    ids = drafts.replace(",", " ").split()
    if answer == "reject":
        reject(ids, reviewer, reason)
        return ending("Completed", f"Rejected {', '.join(ids)}.", {"rejected": ids})
    version = approve(ids, reviewer)
    return ending("Completed", f"Approved into dataset {version}.", {"approved": ids, "dataset_version": version})
