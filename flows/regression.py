"""The golden set against the baseline, ending in a verdict."""

from typing import Annotated, Any, Literal

from prefect import State, flow
from prefect.runtime import flow_run
from pydantic import Field

from goldgate.experiment.options import RunOptions
from goldgate.tasks.endings import verdict_state
from goldgate.tasks.evaluation import confirm_block, publish_verdict, run_trials
from goldgate.tasks.golden_set import version_golden_set
from goldgate.tasks.notifications import HOOKS


def _run_name() -> str:
    given = flow_run.parameters
    scope = " ".join(given.get("only") or ()) or "all cases"
    return f"{'nightly' if given.get('nightly') else given.get('tier', 'release')} regression, {scope}"


@flow(name="regression", flow_run_name=_run_name, **HOOKS)
def regression(
    tier: Literal["release", "dev"] = "release",
    trials: Annotated[int | None, Field(ge=1)] = None,
    only: list[str] | None = None,
    agent: str | None = None,
    dataset_version: str | None = None,
    concurrency: Annotated[int | None, Field(ge=1, le=4096)] = None,
    continue_run: str | None = None,
    max_trials: Annotated[int | None, Field(ge=1)] = None,
    max_spend_usd: Annotated[float | None, Field(gt=0)] = None,
    no_baseline: bool = False,
    nightly: bool = False,
) -> State[Any]:
    """Evaluate the agent and gate it against the baseline.

    Args:
        tier: release runs the whole golden set; dev runs a few cases with no judge.
        trials: Run every case exactly this often. Empty lets the gate choose.
        only: Filters such as task_type=refund. A filtered run cannot be promoted.
        agent: One of the project's agents. Empty runs them all.
        dataset_version: A stored version. Empty takes the golden set as it is now.
        concurrency: Trials at once.
        continue_run: The id of a run that ended undecided, to add trials to.
        max_trials: The gate's budget of trials a case.
        max_spend_usd: Stop, resumably, at this spend.
        no_baseline: Under CI, go ahead although nothing has been promoted.
        nightly: Judge through the Batches API, and confirm a statistical block by a second run.
    """
    version = dataset_version or version_golden_set()
    options = RunOptions(
        trials, concurrency, tuple(only or ()), tier, agent, version, no_baseline, continue_run, max_trials,
        max_spend_usd, nightly, trigger="nightly" if nightly else "flow",
    )  # fmt: skip
    run_id = run_trials(options)
    if nightly:
        run_id = confirm_block(run_id, options)
    return verdict_state(publish_verdict(run_id))
