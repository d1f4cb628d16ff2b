"""Every flow as a deployment of one project: its schedule, and the events that start it."""

from typing import Any

from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.events import DeploymentEventTrigger
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from goldgate.errors import InputError, field_problems
from goldgate.flows.names import FLOWS
from goldgate.project import Project
from goldgate.tasks import events
from goldgate.tasks.context import slug


def deployment_options(project: Project) -> dict[str, dict[str, Any]]:
    """By flow name, the arguments of `Flow.to_deployment`. Deployments are named for the project."""
    schedules = project.serve.schedules

    def at(cron: str | None, **parameters: Any) -> dict[str, Any]:
        if cron is None:
            return {}
        try:
            schedule = CronSchedule(cron=cron, timezone=project.serve.timezone)
        except ValidationError as error:
            raise InputError(f"{project.file}: serve: {'; '.join(field_problems(error))}") from error
        return {"schedules": [DeploymentScheduleCreate(schedule=schedule, parameters=parameters)]}

    def on(event: str, **parameters: Any) -> DeploymentEventTrigger:
        match = {"prefect.resource.id": events.resource_id(project)}
        return DeploymentEventTrigger(
            name=f"{slug(project)}: {event}", expect={event}, match=match, parameters=parameters
        )

    live = project.settings.production is not None
    own: dict[str, dict[str, Any]] = {
        "regression": at(schedules.nightly, nightly=True),
        "canary": at(schedules.canary if live else None),
        "monitor": at(schedules.monitor if live else None),
        "failures-to-cases": {
            **at(schedules.failures_to_cases if live else None),
            "triggers": [on(events.ROLLED_BACK)],
        },
        "re-evaluate": {
            "triggers": [
                on(events.CHANGED, cause="{{ event.payload.cause }}", only_if_changed=True),
                on(events.APPROVED, cause="approved cases", only_if_changed=True),
                on(events.ANNOUNCED, cause="{{ event.payload.cause }}"),
            ]
        },
    }
    shared = {"name": slug(project), "tags": ["goldgate", slug(project)], "entrypoint_type": EntrypointType.MODULE_PATH}
    return {name: {**shared, **own.get(name, {})} for name in FLOWS}
