"""The steps of a regression. They pass ids, never cases or trials."""

from dataclasses import replace

import msgspec
from prefect import task

from goldgate.experiment.casting import ExecutorFactory
from goldgate.experiment.history import load_run, with_report
from goldgate.experiment.pool import Pool
from goldgate.experiment.regression import RunOptions, run_regression
from goldgate.experiment.repeats import already_evaluated, needs_confirming
from goldgate.experiment.run import Run
from goldgate.production.failures.reevaluation import standings
from goldgate.project import Project
from goldgate.reports.markdown import literal, markdown_summary
from goldgate.tasks.artifacts import ProgressArtifact, publish_markdown, publish_table
from goldgate.tasks.context import EVALUATION, STEP, current_project, one_at_a_time
from goldgate.tasks.events import emit
from goldgate.tasks.notifications import dashboard_link, notify_verdict


def executor_for(project: Project) -> ExecutorFactory:
    if project.serve.dask is None:
        return Pool
    from goldgate.tasks.shards import DaskExecutor

    return DaskExecutor


@task(name="run-trials", **STEP)
def run_trials(options: RunOptions) -> str:
    """One task for all of them: a task a case would cost the server more than the agent."""
    with one_at_a_time(current_project(), EVALUATION):
        return _run(options)


@task(name="run-after-change", **STEP)
def run_after_change(cause: str, only_if_changed: bool) -> str | None:
    """Changes queue up behind a run, and the first to get its turn evaluates them all."""
    with one_at_a_time(current_project(), EVALUATION):
        return None if only_if_changed and already_evaluated(current_project()) else _run(RunOptions(trigger=cause))


def _run(options: RunOptions) -> str:
    project = current_project()  # anew, since the project file may have changed during the wait
    return run_regression(project, options, observer=ProgressArtifact(), executor=executor_for(project)).run_id


@task(name="confirm-block", **STEP)
def confirm_block(run_id: str, options: RunOptions) -> str:
    """Chance alone blocks an unchanged agent on some nights, so such a block gets a second run, which decides."""
    if not needs_confirming(load_run(current_project().store, run_id)):
        return run_id
    return run_trials.fn(replace(options, trigger=f"confirming {run_id}"))


@task(name="publish-standings", **STEP)
def publish_standings(run_id: str) -> dict[str, list[str]]:
    project = current_project()
    found = standings(project.store, load_run(project.store, run_id))
    lines = "\n".join(f"- {literal(line, 2000)}" for line in found.summary.splitlines())
    publish_markdown(project, "standings", f"## Against the baseline\n\n{lines}", f"Run {run_id}")
    return {"fixed": found.fixed, "still_failing": found.still_failing, "newly_broken": found.newly_broken}


@task(name="publish-verdict", **STEP)
def publish_verdict(run_id: str) -> Run:
    project = current_project()
    run = with_report(project.store, load_run(project.store, run_id))
    link = dashboard_link(f"runs/{run_id}")
    text = markdown_summary(project.store, run)
    text += f"\n\n[Open the report]({link})" if link else f"\n\nThe report: `goldgate show {run_id}`"
    if run.verdict == "review":
        text += f"\n\nTo answer, run this project's **sign-off** deployment with the run id `{run_id}`."
    publish_markdown(project, "verdict", text, f"{run.verdict}: run {run_id}")
    publish_table(project, "gate", [msgspec.structs.asdict(row) for row in run.decision.rows], "The gate's rules.")
    emit(project, f"goldgate.verdict.{run.verdict}", run_id=run_id)
    notify_verdict(project, run)
    return run
