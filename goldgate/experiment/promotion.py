"""Making a run's agent the baseline."""

import getpass
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from goldgate.cases.case import Case
from goldgate.cases.dataset import Dataset
from goldgate.cases.versions import load_dataset
from goldgate.errors import InputError
from goldgate.experiment.baselines import (
    Promotion,
    Reference,
    TrialSet,
    adopt_trials,
    as_baseline,
    baseline_role,
    current_baseline,
    pointer,
    save_trials,
)
from goldgate.experiment.bench import Bench, by_agent
from goldgate.experiment.contest import Contest
from goldgate.experiment.history import load_results, load_run
from goldgate.experiment.journal import Header, Journal
from goldgate.experiment.pool import Pool
from goldgate.experiment.progress import Observer
from goldgate.experiment.rounds import Rounds
from goldgate.experiment.run import Run
from goldgate.experiment.snapshots import Snapshot
from goldgate.gate.evidence import Request
from goldgate.hashing import fingerprint
from goldgate.production.rollout import rollout_history
from goldgate.project import Project
from goldgate.review.signoff import resolution
from goldgate.store import Store, now


def promote(
    project: Project,
    run_ref: str = "latest",
    *,
    force: bool = False,
    reason: str | None = None,
    agent: str | None = None,
    by: str | None = None,
    observer: Observer | None = None,
) -> list[Promotion]:
    """Promotes each agent of the run, or one, after filling its trials from its snapshot. A repeat is harmless."""
    store, run = project.store, load_run(project.store, run_ref)
    if agent is not None and agent not in run.agents:
        raise InputError(f"Run {run.run_id} has no agent {agent!r}. It has: {', '.join(run.agents)}.")
    current = {name: current_baseline(store, name) for name in run.agents if agent in (None, name)}
    promoted = [promotion for promotion in current.values() if promotion and promotion.run_id == run.run_id]
    names = [name for name, promotion in current.items() if promotion not in promoted]
    if promoted and not names:
        return promoted
    forced = _must_be_forced(store, run, first=not any(current[name] for name in names))
    if not forced and any((old := current[name]) and old.snapshot and not run.agents[name].snapshot for name in names):
        forced = f"Run {run.run_id} is an import or a callable's, so the baseline could no longer answer new cases."
    forced = forced or _rolled_back(store, {run.agents[name].version for name in names})
    if forced and not (force and reason and reason.strip()):
        raise InputError(f"{forced} To promote it all the same, pass --force and a --reason.")
    dataset = load_dataset(store, run.dataset_version)
    assigned = by_agent(run.agents, dataset.cases, strict=False)
    for name in names:
        with _baseline_trials(project, run, name, dataset, assigned[name], observer) as (trials, notes):
            notes += _overtaken(run, current[name])
            version, who = run.agents[name], by or getpass.getuser()
            promoted.append(
                Promotion(
                    name, run.run_id, version.version, version.snapshot, version.label, trials, now(), who, reason,
                    bool(forced), notes,
                )
            )  # fmt: skip
            store.append(pointer(name), promoted[-1])
    return promoted


def _must_be_forced(store: Store, run: Run, *, first: bool) -> str | None:
    if run.kind == "comparison":
        raise InputError(f"{run.run_id} is a comparison. Promote its candidate, {run.source}.")
    if run.partial:
        raise InputError(f"Run {run.run_id} is partial ({run.partial}), so it cannot be promoted. Make a full run.")
    signed = resolution(store, run.run_id) if run.verdict == "review" else None
    verdict = signed.verdict if signed else run.verdict
    if verdict == "ship" or (verdict == "review" and first):
        return None
    advice = f" `goldgate review resolve {run.run_id} ship --reason ...` signs it off." if verdict == "review" else ""
    return f"Run {run.run_id} did not ship: its verdict is {verdict}.{advice}"


def _rolled_back(store: Store, versions: set[str]) -> str | None:
    """Unless a later rollout of the same version has completed."""
    endings = [made for made in rollout_history(store) if made.canary_version in versions and made.state != "running"]
    if endings and endings[-1].action == "rollback":
        return f"Version {endings[-1].canary_version} was rolled back in its canary: {endings[-1].reason}"
    return None


def _overtaken(run: Run, replaced: Promotion | None) -> list[str]:
    """No refusal: of two promotions that race both are recorded, and promoting an old run is how one goes back."""
    faced = replaced and run.baselines.get(replaced.agent)
    if replaced is None or (faced and faced.version == replaced.version):
        return []
    return [
        f"It was never compared with the baseline that it replaces, run {replaced.run_id}."
        f" `goldgate compare {replaced.run_id} {run.run_id}` does that."
    ]


@contextmanager
def _baseline_trials(
    project: Project, run: Run, name: str, dataset: Dataset, cases: Sequence[Case], observer: Observer | None
) -> Iterator[tuple[str, list[str]]]:
    """The key of the trials to promote it with, and what the user should know. They resume until the block ends."""
    store, version, ids = project.store, run.agents[name], {case.case_id for case in cases}
    results = [result for result in as_baseline(load_results(store, run.run_id)) if result.case_id in ids]
    own = TrialSet(run.dataset_version, run.grader_version, run.world_version, results)
    snapshot = store.read(version.snapshot, Snapshot) if version.snapshot else None
    role, cause = baseline_role(project, name, snapshot)
    if snapshot and "http" in snapshot.settings:
        role, cause = None, "`baseline_url` may not serve this version yet, so later runs top it up"
    elif role and project.file is None:
        role, cause = None, "there is no project file to take the tools from"
    if role is None:
        yield store.add("trial-sets", own), [f"It keeps only the run's own trials: {cause}."]
        return
    reference = Reference(version, role)
    with ExitStack() as stack:
        bench = stack.enter_context(closing(Bench(project)))
        bench.check(cases)
        adopt_trials(bench, reference, own, dataset, cases)
        requests = fill_requests(reference, cases, project.settings.gate.baseline_trials)
        key = fingerprint(["promote", run.run_id, name, bench.world_version])
        journal = stack.enter_context(closing(Journal(store.work_dir, key, Header())))
        workers = stack.enter_context(closing(Pool(project, {("baseline", name): role})))
        rounds = stack.enter_context(closing(Rounds(bench, workers, journal, observer)))
        Contest({name: cases}, {name: reference}).play(requests, rounds, workers.observed)
        bench.segments.seal()
        trials = save_trials(bench, reference, dataset) if reference.trials else store.add("trial-sets", own)
        notes = [f"It cannot be run from its snapshot: {reference.cannot_run}."] if reference.cannot_run else []
        if hit := sum(bool(result.blockers) for each in reference.trials.values() for result in each):
            notes.append(f"{hit} of its trials hit a blocker. Later runs block on those cases unless they are waived.")
        yield trials, notes
        journal.discard()


def fill_requests(reference: Reference, cases: Sequence[Case], trials: int) -> list[Request]:
    """What brings each case to `trials` trials that an estimate may use."""
    have = {case_id: sum(not result.confirming for result in own) for case_id, own in reference.trials.items()}
    return [Request("baseline", case.case_id) for case in cases for _ in range(trials - have.get(case.case_id, 0))]
