"""Telling people. A message holds counts, rates and ids of runs: never a case, a reply or an error's text."""

import os
from typing import Any

from prefect import State
from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun
from prefect.logging import get_logger

from goldgate.errors import InputError
from goldgate.experiment.run import Run
from goldgate.project import Project
from goldgate.tasks.context import DASHBOARD_VARIABLE, current_project
from goldgate.tasks.endings import exit_code

URLS_VARIABLE = "GOLDGATE_NOTIFY"
_log = get_logger("goldgate")


def notify(project: Project | None, subject: str, body: str) -> None:
    """A channel that fails is logged, and changes no verdict."""
    title = f"goldgate {project.name}: {subject}" if project else f"goldgate: {subject}"
    if urls := os.environ.get(URLS_VARIABLE):
        import apprise

        channels = apprise.Apprise()
        if not (channels.add(urls) and channels.notify(body, title, body_format=apprise.NotifyFormat.TEXT)):
            _log.error("A notification to %s was not delivered.", URLS_VARIABLE)
    for name in project.serve.notify_blocks if project else ():
        try:
            block: Any = Block.load(name)
            block.notify(body, subject=title)
        except Exception as error:
            _log.error("A notification to the block %s was not delivered (%s).", name, type(error).__name__)


def dashboard_link(path: str) -> str | None:
    base = os.environ.get(DASHBOARD_VARIABLE)
    return f"{base.rstrip('/')}/{path}" if base else None


def notify_verdict(project: Project, run: Run) -> None:
    rules = dict.fromkeys(reason.rule for reason in run.decision.reasons)
    if run.verdict == "ship" or "edited" in rules:  # the edit starts a run of its own
        return
    rates = [metrics.success_rate for metrics in (run.baseline_metrics, run.metrics) if metrics]
    lines = [
        f"Run {run.run_id}: {run.verdict}, on {', '.join(rule.replace('_', ' ') for rule in rules)}.",
        f"Success: {' → '.join('unknown' if rate is None else f'{rate:.1%}' for rate in rates)}"
        f" on {run.metrics.cases} cases. Trials with a blocker: {run.metrics.blockers}.",
        dashboard_link(f"runs/{run.run_id}") or f"goldgate show {run.run_id}",
    ]
    notify(project, "blocked" if run.verdict == "block" else "needs review", "\n".join(lines))


def notify_if_crashed(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """The hook for a flow run that failed or crashed for any reason but its verdict."""
    if exit_code(state) is not None:
        return
    try:
        project = current_project()
    except InputError:
        project = None  # a broken project file may be the very cause
    notify(project, "crashed", f"The flow {flow.name} ended with no verdict. See the log of flow run {flow_run.id}.")


HOOKS: dict[str, Any] = {"on_failure": [notify_if_crashed], "on_crashed": [notify_if_crashed], "persist_result": False}
"""Options for every flow. Flows have no retries, so a block is never run again until it passes."""
