"""`evaluate`: the whole job in one call, on cases and callables."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from types import FrameType
from typing import Any

from pydantic import ValidationError

from goldgate.agents.tools import spec_of
from goldgate.cases.case import Case
from goldgate.cases.versions import add_cases
from goldgate.errors import InputError, field_problems
from goldgate.experiment.baselines import Reference, TrialSet, adopt_trials, as_baseline
from goldgate.experiment.bench import Bench
from goldgate.experiment.casting import Role, RoleKey
from goldgate.experiment.conclusion import Start, conclude, fix_rules, judge_evidence
from goldgate.experiment.contest import Contest
from goldgate.experiment.history import load_results, with_report
from goldgate.experiment.journal import Journal
from goldgate.experiment.options import RunOptions
from goldgate.experiment.pool import Pool
from goldgate.experiment.rounds import Rounds
from goldgate.experiment.run import AgentVersion, Run
from goldgate.gate.rules import Gate
from goldgate.hashing import fingerprint
from goldgate.project import DEFAULT_AGENT, Project, ProjectSettings
from goldgate.store import DEFAULT_LOCATION, Store, open_store

Agent = Callable[..., Any]


def evaluate(
    cases: Iterable[Case | Mapping[str, Any]],
    agent: Agent,
    *,
    baseline: Agent | None = None,
    baseline_run: Run | None = None,
    gate: Gate | None = None,
    store: str | os.PathLike[str] | Store = DEFAULT_LOCATION,
    trials: int | None = None,
    tools: Sequence[Any] | None = None,
    evaluators: Sequence[Callable[..., Any]] = (),
    judge: Mapping[str, Any] | None = None,
    simulated_user: Mapping[str, Any] | None = None,
    concurrency: int = 16,
    timeout_seconds: float = 120,
) -> Run:
    """Runs `agent` on the cases, in this process, and gates it.

    `baseline` is the agent to compare with. `baseline_run` is an earlier run of that agent in the same store, whose
    trials are reused; alone, it is the whole baseline.
    `tools` defaults to the `@tool` functions of the agent's module and of the code that calls this.
    `judge` and `simulated_user` are as in goldgate.yaml. A `memory://` store keeps nothing and writes no report.
    """
    start, options = Start(), RunOptions(trials=trials)
    for name, function in (("agent", agent), ("baseline", baseline or agent)):
        if not callable(function):
            raise InputError(f"`{name}` must be a function that takes the user's message, not {function!r}.")
    given = {"gate": gate or Gate(), "judge": judge, "concurrency": concurrency, "timeout_seconds": timeout_seconds}
    try:
        settings = ProjectSettings.model_validate({**given, "simulated_user": simulated_user})
    except ValidationError as error:
        raise InputError("; ".join(field_problems(error))) from error
    project = Project(Path.cwd(), settings, opened=store if isinstance(store, Store) else open_store(store))
    kept = project.store.work_dir is not None
    dataset = add_cases(project.store, _as_cases(cases), reason="evaluate()", validate=kept, move_head=False)
    if tools is None:
        tools = _tools_in_reach(agent, sys._getframe(1))
    roles: dict[RoleKey, Role] = {("candidate", DEFAULT_AGENT): Role({}, function=agent, tools=tools)}
    references: dict[str, Reference] = {}
    if baseline:
        role = roles["baseline", DEFAULT_AGENT] = Role({}, function=baseline, tools=tools)
        references[DEFAULT_AGENT] = Reference(_version(baseline), role)
    elif baseline_run:
        version = next(iter(baseline_run.agents.values()))
        references[DEFAULT_AGENT] = Reference(version, cannot_run="no `baseline` function was given")
    with ExitStack() as stack:
        bench = stack.enter_context(closing(Bench(project, tools=tools, evaluators=evaluators)))
        bench.check(dataset.cases)
        bench.check_rules(dataset.cases)
        if run := baseline_run:
            results = as_baseline(load_results(project.store, run.run_id))
            stored = TrialSet(run.dataset_version, run.grader_version, run.world_version, results)
            adopt_trials(bench, references[DEFAULT_AGENT], stored, dataset, dataset.cases)
        fix_rules(project.store, start, settings.gate)
        contest = Contest({DEFAULT_AGENT: dataset.cases}, references, options.trials)
        workers = stack.enter_context(closing(Pool(project, roles)))
        rounds = stack.enter_context(closing(Rounds(bench, workers, Journal.unkept())))
        contest.run(settings.gate, rounds, workers.observed)
        bench.segments.seal()
        evidence = contest.evidence()
        decision = judge_evidence(project, evidence, bench.judge_version)
    contest.remarks(decision, workers.observed)
    run = conclude(
        project,
        start,
        "live",
        evidence,
        decision,
        dataset_version=dataset.version,
        agents={DEFAULT_AGENT: _version(agent)},
        baselines={name: reference.version for name, reference in references.items()},
        agent_calls=contest.agent_calls.total(),
        **bench.versions,
    )
    return with_report(project.store, run)


def _as_cases(given: Iterable[Case | Mapping[str, Any]]) -> list[Case]:
    if isinstance(given, str | os.PathLike | Mapping | Case):
        raise InputError("`cases` must be a list of Case. For a file, name it in goldgate.yaml and use `goldgate run`.")
    cases = []
    for number, case in enumerate(given, 1):
        try:
            cases.append(case if isinstance(case, Case) else Case.model_validate(case))
        except ValidationError as error:
            raise InputError(f"Case number {number}: {'; '.join(field_problems(error))}") from error
    return cases


def _tools_in_reach(agent: Agent, caller: FrameType) -> list[Any]:
    """Of two with one name, the caller's local one wins, then the one beside the agent."""
    home = sys.modules.get(getattr(getattr(agent, "func", agent), "__module__", ""), sys)
    local = {} if caller.f_locals is caller.f_globals else caller.f_locals
    values = [*caller.f_globals.values(), *vars(home).values(), *local.values()]
    return list({spec.name: value for value in values if (spec := spec_of(value))}.values())


def _version(function: Agent) -> AgentVersion:
    """A label more than a proof: what a callable reads or closes over cannot be seen, so nothing relies on it."""
    label = f"python {getattr(function, '__qualname__', type(function).__name__)}"
    code = getattr(function, "__code__", None)
    return AgentVersion(fingerprint([label, code.co_code.hex() if code else None]), label=label)
