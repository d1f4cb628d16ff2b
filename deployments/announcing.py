"""A change announced from outside, as by a CI job."""

from prefect.client.orchestration import get_client
from prefect.events import Event
from prefect.exceptions import ObjectNotFound

from goldgate.errors import InputError
from goldgate.project import Project
from goldgate.tasks import events
from goldgate.tasks.context import slug


def announce(project: Project, what: str) -> None:
    """Posted, where other events are queued, so that the caller learns of a failure."""
    with get_client(sync_client=True) as client:
        try:
            client.read_deployment_by_name(f"re-evaluate/{slug(project)}")
            event = {"event": events.ANNOUNCED, "resource": events.resource(project), "payload": {"cause": what[:200]}}
            client.request("POST", "/events", json=[Event.model_validate(event).model_dump(mode="json")])
        except ObjectNotFound:
            raise InputError(f"No `goldgate serve` has registered the project {project.name} on this server.") from None
