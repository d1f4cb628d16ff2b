"""Trying cases on an agent version, outside any run."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from goldgate.cases.case import Case
from goldgate.errors import InputError
from goldgate.experiment.baselines import baseline_role
from goldgate.experiment.bench import Bench, by_agent
from goldgate.experiment.casting import Job, Role, RoleKey, plain
from goldgate.experiment.history import SegmentWriter, load_run, load_trials, run_ids
from goldgate.experiment.journal import Journal
from goldgate.experiment.pool import Pool
from goldgate.experiment.rounds import Rounds
from goldgate.experiment.snapshots import Snapshot
from goldgate.experiment.trial import Side, Trial
from goldgate.project import Project
from goldgate.store import open_store


def probe(project: Project, cases: Sequence[Case], *, agent_version: str | None = None, trials: int = 1) -> list[Trial]:
    """Runs and grades the cases, and stores nothing. `agent_version` is a version or a run's id; None is today's."""
    project.require("agent")
    side: Side = "candidate" if agent_version is None else "baseline"
    if agent_version is None:
        assigned = by_agent(project.agents, cases)
        roles: dict[RoleKey, Role] = {(side, name): Role(plain(project.agents[name])) for name in assigned}
    else:
        roles = _stored_roles(project, agent_version)
        assigned = by_agent([name for _, name in roles], cases)
    jobs = [Job((side, name), case, n) for n in range(trials) for name, own in assigned.items() for case in own]
    scratch = open_store("memory://")
    with ExitStack() as stack:
        bench = stack.enter_context(closing(Bench(project)))
        bench.check(cases)
        bench.segments = SegmentWriter(scratch)
        workers = stack.enter_context(closing(Pool(project, roles)))
        done = stack.enter_context(closing(Rounds(bench, workers, Journal.unkept()))).play(jobs)
        for cause in workers.observed.cannot_run.values():
            raise InputError(f"Agent version {agent_version} cannot be run: {cause}.")
        bench.segments.seal()
    return [trial for _, trial in load_trials(scratch, [result for _, result in done])]


def _stored_roles(project: Project, wanted: str) -> dict[RoleKey, Role]:
    for run_id in reversed(run_ids(project.store)):
        roles: dict[RoleKey, Role] = {}
        for name, agent in load_run(project.store, run_id).agents.items():
            if agent.snapshot and wanted in (agent.version, run_id):
                role, cause = baseline_role(project, name, project.store.read(agent.snapshot, Snapshot))
                if role is None:
                    raise InputError(f"Agent version {wanted} cannot be run: {cause}.")
                roles["baseline", name] = role
        if roles:
            return roles
    raise InputError(f"No run in {project.store.location} holds a snapshot of agent version {wanted}.")
