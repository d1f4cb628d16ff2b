"""When an automatic run should be repeated, and when it need not happen at all."""

from contextlib import closing

from goldgate.cases.versions import version_source
from goldgate.experiment.bench import Bench
from goldgate.experiment.conclusion import rules_of
from goldgate.experiment.history import load_run, run_ids
from goldgate.experiment.run import Run
from goldgate.experiment.snapshots import Snapshot, capture
from goldgate.project import Project

_RECENT_RUNS = 50


def needs_confirming(run: Run) -> bool:
    """A block of the promoted version itself that rests on statistics. A blocker is a fact, and needs no repeat."""
    blockers = any(row.tier == "blocker" and row.status == "block" for row in run.decision.rows)
    return run.unchanged and run.verdict == "block" and not blockers


def already_evaluated(project: Project) -> Run | None:
    """The last whole run, if it was of exactly today's agents, cases, tools, evaluators and rules."""
    store = project.store
    recent = (load_run(store, run_id) for run_id in run_ids(store)[: -_RECENT_RUNS - 1 : -1])
    last = next((run for run in recent if run.kind == "live" and not run.partial), None)
    if last is None or last.gate != rules_of(project.settings.gate):
        return None
    dataset = version_source(project)
    with closing(Bench(project)) as bench:
        bench.check(dataset.cases)
        today = {"dataset_version": dataset.version, **bench.versions}
    if any(getattr(last, name) != version for name, version in today.items()):
        return None
    for name, agent in project.agents.items():
        key = last.agents[name].snapshot if name in last.agents else None
        if not key or not capture(project, agent, bench.toolbox.schemas).same_agent(
            store.read(key, Snapshot), project.root
        ):
            return None
    return last
