"""The dashboard's view of the rollout and of production's health. It reads decisions, and makes none."""

from fastapi import APIRouter, Response

from goldgate.production.monitoring import last_report
from goldgate.production.rollout import POINTER, CanaryDecision, current_rollout
from goldgate.reports.visit import Visit

router = APIRouter()


@router.get("/canary")
def canary_page(visit: Visit) -> Response:
    """A schedule adds a decision every few minutes, so only those on the page are read."""
    store = visit.store
    page = visit.page(range(store.length(POINTER), 0, -1), "#decisions")
    decisions = [store.entry(POINTER, number, CanaryDecision) for number in page.items]
    return visit.show(
        "canary.html", rollout=current_rollout(store), page=page, decisions=decisions, health=last_report(store)
    )
