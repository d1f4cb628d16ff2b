"""The events that link the flows. No flow emits one that can lead back to itself."""

from typing import Any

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


def emit(project: Project, event: str, **payload: Any) -> None:
    emit_event(event, resource(project), payload=payload)
