"""Picking up what an earlier `serve` left behind."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.logging import get_logger
from prefect.states import Cancelled, Scheduled

_log = get_logger("goldgate")


def recover(deployment_ids: Sequence[UUID]) -> None:
    """Schedules interrupted runs again, and of the scheduled runs missed meanwhile keeps only each flow's last."""
    unfinished = [StateType.RUNNING, StateType.PENDING, StateType.SCHEDULED]
    with get_client(sync_client=True) as client:
        for deployment_id in deployment_ids:
            runs = client.read_flow_runs(
                flow_run_filter=filters.FlowRunFilter(
                    deployment_id=filters.FlowRunFilterDeploymentId(any_=[deployment_id]),
                    state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=unfinished)),
                    expected_start_time=filters.FlowRunFilterExpectedStartTime(before_=datetime.now(UTC)),
                )
            )
            missed = []
            for run in sorted(runs, key=lambda run: str(run.expected_start_time)):
                if run.state_type != StateType.SCHEDULED:
                    _log.info("Resuming the interrupted flow run %r.", run.name)
                    client.set_flow_run_state(run.id, Scheduled(name="Resuming"), force=True)
                elif run.auto_scheduled:
                    missed.append(run)
            for run in missed[:-1]:
                client.set_flow_run_state(
                    run.id, Cancelled(name="Missed", message="serve was not running."), force=True
                )
