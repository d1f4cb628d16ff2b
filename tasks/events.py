"""The events that link the flows. No flow emits one that can lead back to itself."""

from typing import Any
from uuid import NAMESPACE_URL, uuid5

from prefect.events import emit_event

from goldgate.project import Project
from goldgate.tasks.context import slug

CHANGED = "goldgate.change.detected"
ANNOUNCED = "goldgate.change.announced"
APPROVED = "goldgate.drafts.approved"
ROLLED_BACK = "goldgate.canary.rollback"


def resource_id(project: Project) -> str:
    return f"goldgate.project.{slug(project)}"


def resource(project: Project) -> dict[str, str]:
    return {"prefect.resource.id": resource_id(project), "prefect.resource.name": project.name}


def emit(project: Project, event: str, *, once: str | None = None, **payload: Any) -> None:
    """Prefect counts events with the same `once` as one."""
    identity = uuid5(NAMESPACE_URL, f"{resource_id(project)}/{once}") if once else None
    emit_event(event, resource(project), payload=payload, id=identity)
