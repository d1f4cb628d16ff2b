"""The main job: version the golden set, run candidate and baseline, and store the verdict."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

from goldgate.cases.case import Case
from goldgate.cases.dataset import Dataset
from goldgate.cases.versions import load_dataset, version_source
from goldgate.errors import InputError, StoreError
from goldgate.experiment.baselines import Reference, current_baseline, keep_top_ups, load_reference, load_stored_trials
from goldgate.experiment.bench import Bench, by_agent
from goldgate.experiment.casting import ExecutorFactory, Observed, Role, RoleKey, plain
from goldgate.experiment.changes import agent_changes, removed_checks, rule_changes, setup_changes
from goldgate.experiment.conclusion import Start, conclude, fix_rules, judge_evidence, rules_of
from goldgate.experiment.contest import Contest, carry_over, withhold
from goldgate.experiment.history import load_results, load_run
from goldgate.experiment.journal import Header, Journal
from goldgate.experiment.options import RunOptions
from goldgate.experiment.pool import Pool
from goldgate.experiment.progress import Observer
from goldgate.experiment.rounds import Rounds
from goldgate.experiment.run import AgentVersion, Run
from goldgate.experiment.selection import select
from goldgate.experiment.snapshots import Snapshot, capture, edited_since, with_observations
from goldgate.gate.decision import Decision, Reason
from goldgate.gate.tiers import dev_cases
from goldgate.hashing import fingerprint
from goldgate.project import DEFAULT_AGENT, Project
from goldgate.store import Store

__all__ = ["RunOptions", "run_regression"]


def run_regression(
    project: Project,
    options: RunOptions | None = None,
    *,
    observer: Observer | None = None,
    executor: ExecutorFactory = Pool,
) -> Run:
    """Evaluates and gates today's agent. After an interruption, the same call resumes."""
    options, clock = options or RunOptions(), Start().clock
    project.require("dataset", "agent")
    project = options.applied_to(project)
    if options.agent is not None and options.agent not in project.agents:
        raise InputError(f"There is no agent {options.agent!r}. The project has: {', '.join(project.agents)}.")
    agents = {name: agent for name, agent in project.agents.items() if options.agent in (None, name)}
    store, gate = project.store, project.settings.gate
    with ExitStack() as stack:
        bench = stack.enter_context(closing(Bench(project, code_only=options.tier == "dev", nightly=options.nightly)))
        snapshots = {name: capture(project, agent, bench.toolbox.schemas) for name, agent in agents.items()}
        promoted = {name: promotion for name in agents if (promotion := current_baseline(store, name))}
        references = {name: load_reference(project, promotion, snapshots[name]) for name, promotion in promoted.items()}
        roles: dict[RoleKey, Role] = {("candidate", name): Role(plain(agent)) for name, agent in agents.items()}
        roles |= {("baseline", name): found.role for name, found in references.items() if found.role}
        workers = stack.enter_context(closing(executor(project, roles)))

        dataset = load_dataset(store, options.dataset_version) if options.dataset_version else version_source(project)
        assigned, partial = _assign(project, dataset, options)
        references = {name: found for name, found in references.items() if name in assigned}
        _insist_on_baseline(store, options, set(assigned) - set(references))
        bench.check([case for own in assigned.values() for case in own])
        bench.check_rules(dataset.cases)
        versions = {"dataset_version": dataset.version, **bench.versions}
        earlier = load_run(store, options.continue_run) if options.continue_run else None
        for name, found in references.items():
            if earlier is None:
                load_stored_trials(bench, found, dataset, assigned[name])
        contest = Contest(assigned, references, options.trials, quick=_is_quick(options, assigned))
        if earlier:
            _check_continuable(project, earlier, versions | {"partial": partial}, snapshots, references)
            contest.go_on_from(load_results(store, earlier.run_id))

        journal = stack.enter_context(closing(_journal(project, options, versions, snapshots, references)))
        start = Start(journal.header.run_id, journal.header.started_at, clock)
        fix_rules(store, start, gate)
        rounds = stack.enter_context(closing(Rounds(bench, workers, journal, observer)))
        contest.run(gate, rounds, workers.observed)
        workers.close()
        bench.segments.seal()

        evidence = contest.evidence()
        decision = judge_evidence(project, evidence, bench.judge_version)
        contest.remarks(decision, workers.observed)
        if earlier:
            carry_over(earlier, decision)
        snapshots = _observed(project, {name: snapshots[name] for name in assigned}, workers.observed)
        if edited := edited_since(project, snapshots.values(), workers.observed.read):
            partial = f"{', '.join(edited[:3])} changed while it ran"
            withhold(decision, Reason("review", "edited", f"{partial}, so its trials may be of two versions."))
        elif partial:
            decision.notes.append(f"This run is partial ({partial}): it cannot be promoted, and is no release verdict.")
        tested = {
            name: AgentVersion(snapshot.version, store.add("snapshots", snapshot), agents[name].label)
            for name, snapshot in snapshots.items()
        }
        baselines = {name: found.version for name, found in references.items()}
        changed = agent_changes(store, tested, baselines) + _since_promotion(project, baselines, versions, decision)
        if not partial and (removed := ", ".join(removed_checks(store, baselines, evidence))):
            changed.append(f"Checks removed: {removed}")
            decision.notes.insert(0, f"Checks that the baseline faced no longer run on any case: {removed}.")
        gated = f"gated/{fingerprint({name: agent.version for name, agent in tested.items()})}"
        _note_earlier_verdicts(store, gated, decision)
        run = conclude(
            project,
            start,
            "live",
            evidence,
            decision,
            agents=tested,
            baselines=baselines,
            partial=partial,
            agent_calls=contest.agent_calls.total(),
            changed=changed,
            unchanged=len(references) == len(assigned) and all(found.unchanged for found in references.values()),
            source=earlier and earlier.run_id,
            trigger=options.trigger,
            **versions,
        )
        journal.discard()
        if not partial:
            # After the run's record, so that an attempt which resumes meets the same stored trials as the first.
            with suppress(StoreError):  # the verdict is stored, and stands without these
                store.append(gated, f"{run.run_id} ({run.verdict})")
                for found in references.values():
                    if found.regraded or contest.agent_calls["baseline"]:
                        keep_top_ups(bench, found, dataset)
        return run


def _assign(project: Project, dataset: Dataset, options: RunOptions) -> tuple[dict[str, list[Case]], str | None]:
    """Each agent's cases, and why they are not all of them."""
    everyone = by_agent(project.agents, dataset.cases)
    cases = [case for name, own in everyone.items() if options.agent in (None, name) for case in own]
    if not cases:
        raise InputError(f"No case of dataset {dataset.version} has the `agent_id` {options.agent}.")
    cases = select(cases, options.only) if options.only else cases
    cases = dev_cases(cases) if options.tier == "dev" else cases
    limits = [f"only {', '.join(options.only)}"] if options.only else []
    limits += ["dev tier"] if options.tier == "dev" else []
    return by_agent(project.agents, cases), ", ".join(limits) or None


def _is_quick(options: RunOptions, assigned: Mapping[str, list[Case]]) -> bool:
    """The dev tier, and a rerun of a case or two, which no budget could ship."""
    return options.tier == "dev" or (bool(options.only) and sum(map(len, assigned.values())) <= 2)


def _insist_on_baseline(store: Store, options: RunOptions, lacking: set[str]) -> None:
    """A CI job that lost its store would otherwise pass every change against nothing."""
    if lacking and not options.no_baseline and os.environ.get("CI", "").lower() in ("true", "1"):
        whose = "" if lacking == {DEFAULT_AGENT} else f" for {', '.join(sorted(lacking))}"
        raise InputError(
            f"{store.location} holds no baseline{whose}, and CI is set. Point `store` at the team's store, or pass"
            " --no-baseline for the run that will become the first one."
        )


def _journal(
    project: Project,
    options: RunOptions,
    versions: Mapping[str, Any],
    snapshots: dict[str, Snapshot],
    references: Mapping[str, Reference],
) -> Journal:
    """Traces resume only under the same agent, cases, world, baseline and rules. Evaluators may have been mended."""
    key = fingerprint(
        [
            [str(project.root), versions["dataset_version"], versions["world_version"]],
            [options.trials, options.only, options.tier, options.agent, options.continue_run, options.nightly],
            [rules_of(project.settings.gate), project.settings.timeout_seconds],
            {name: found.version for name, found in references.items()},
        ]
    )

    def is_same(header: Header, observed: Observed) -> bool:
        then = _observed(project, header.snapshots, observed)
        return (
            then.keys() == snapshots.keys()
            and all(today.same_agent(then[name], project.root) for name, today in snapshots.items())
            and all(today.packages == then[name].packages for name, today in snapshots.items())
            and not edited_since(project, then.values(), observed.read)
            and not project.store.backend.exists(f"runs/{header.run_id}.json")
        )

    return Journal(project.store.work_dir, key, Header(snapshots=snapshots), is_same)


def _check_continuable(
    project: Project,
    earlier: Run,
    facts: Mapping[str, Any],
    snapshots: Mapping[str, Snapshot],
    references: Mapping[str, Reference],
) -> None:
    differences = [name.removesuffix("_version") for name, value in facts.items() if getattr(earlier, name) != value]
    if earlier.baselines != {name: found.version for name, found in references.items()}:
        differences.append("baseline")
    for name, agent in earlier.agents.items():
        then = project.store.read(agent.snapshot, Snapshot) if agent.snapshot else None
        if then is None or name not in snapshots or not snapshots[name].same_agent(then, project.root):
            differences.append("agent")
    if earlier.kind != "live":
        raise InputError(f"{earlier.run_id} was not made by `goldgate run`, so it cannot be continued.")
    if earlier.verdict != "review":
        raise InputError(f"Only a run that ended in review can be continued; {earlier.run_id} is a {earlier.verdict}.")
    if differences:
        raise InputError(f"{earlier.run_id} cannot be continued, because these differ today: {', '.join(differences)}.")


def _observed(project: Project, snapshots: Mapping[str, Snapshot], observed: Observed) -> dict[str, Snapshot]:
    return {name: with_observations(project, each, observed.read, observed.wrote) for name, each in snapshots.items()}


def _since_promotion(
    project: Project, baselines: Mapping[str, AgentVersion], versions: Mapping[str, Any], decision: Decision
) -> list[str]:
    lines, rules = [], rules_of(project.settings.gate)
    for run_id in sorted({version.run_id for version in baselines.values() if version.run_id}):
        then = load_run(project.store, run_id)
        lines += setup_changes(then, versions, rules)
        if edits := rule_changes(then, rules):
            decision.notes.append(f"The gate's rules differ from those the baseline passed: {', '.join(edits)}.")
    return list(dict.fromkeys(lines))


def _note_earlier_verdicts(store: Store, pointer: str, decision: Decision) -> None:
    if count := store.length(pointer):
        last = ", ".join(store.entry(pointer, number, str) for number in range(count, max(count - 3, 0), -1))
        times = "once" if count == 1 else f"{count} times"
        decision.notes.append(f"This same version has been gated before, {times}. The latest: {last}.")
