"""The record of promotions, and the stored trials that a baseline brings to a run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from goldgate.agents.settings import AgentSettings
from goldgate.cases.case import Case
from goldgate.cases.dataset import Dataset
from goldgate.cases.versions import load_dataset
from goldgate.experiment.bench import Bench
from goldgate.experiment.casting import Role, plain, stimulus_of
from goldgate.experiment.history import by_case
from goldgate.experiment.run import AgentVersion
from goldgate.experiment.snapshots import Snapshot
from goldgate.experiment.trial import Result, decode_results
from goldgate.gate import boundaries
from goldgate.gate.paired import compare_passes
from goldgate.gate.tally import Trials
from goldgate.hashing import fingerprint
from goldgate.project import DEFAULT_AGENT, Project
from goldgate.store import Store, key_part

_MISSING_PART = ("ModuleNotFoundError", "ImportError", "FileNotFoundError")
_SPOTLESS_CASES = 50
"""After this many with no error, even one is no longer put down to luck."""


class Promotion(msgspec.Struct, omit_defaults=True):
    agent: str
    run_id: str
    version: str
    snapshot: str | None
    label: str
    trials: str
    """The key of the `TrialSet` that it was promoted with."""
    at: str
    by: str
    reason: str | None = None
    forced: bool = False
    notes: list[str] = []


class TrialSet(msgspec.Struct):
    """Baseline trials, and what they were run and graded under."""

    dataset_version: str
    grader_version: str
    world_version: str
    results: list[Result]


@dataclass
class Reference:
    """One agent's baseline, as a run uses it."""

    version: AgentVersion
    role: Role | None = None
    cannot_run: str | None = None
    """Why there is no role."""
    unchanged: bool = False
    trials: dict[str, list[Result]] = field(default_factory=dict)
    """By case: the stored ones, to which the run adds its own."""
    promotion: Promotion | None = None
    regraded: bool = False
    retired: dict[str, list[Result]] = field(default_factory=dict)
    """By case, its trials from before tools that it knew were renamed, removed or given other parameters."""


def pointer(agent: str) -> str:
    return f"baselines/{key_part(agent)}"


def current_baseline(store: Store, agent: str = DEFAULT_AGENT) -> Promotion | None:
    return store.latest(pointer(agent), Promotion)


def promotions(store: Store, agent: str = DEFAULT_AGENT) -> list[Promotion]:
    """Oldest first."""
    return store.history(pointer(agent), Promotion)


def as_baseline(results: Iterable[Result]) -> list[Result]:
    """A run's candidate results, as the other side's."""
    return [msgspec.structs.replace(result, side="baseline") for result in results if result.side == "candidate"]


def baseline_role(project: Project, agent: str, snapshot: Snapshot | None) -> tuple[Role | None, str | None]:
    """How to run a stored version, or why it cannot be run."""
    if snapshot is None:
        return None, "it has no snapshot, since it came from an import or from a Python callable"
    settings = dict(snapshot.settings)
    if "http" in settings and agent in project.agents:
        # Where the promoted version is served is a fact of today.
        url = plain(project.agents[agent]).get("http", {}).get("baseline_url")
        settings["http"] = {**settings["http"], "baseline_url": url}
    runnable = AgentSettings.model_validate(settings).as_baseline()
    if runnable is None:
        return None, "an `http` agent's baseline is reached only through `baseline_url`, which is not set"
    return Role(plain(runnable), snapshot), None


def load_reference(project: Project, promotion: Promotion, today: Snapshot) -> Reference:
    snapshot = project.store.read(promotion.snapshot, Snapshot) if promotion.snapshot else None
    role, cannot_run = baseline_role(project, promotion.agent, snapshot)
    version = AgentVersion(promotion.version, promotion.snapshot, promotion.label, promotion.run_id)
    # What answers at an `http` agent's address can change unseen, unless its `version` says what is there.
    knowable = "http" not in today.settings or "version" in today.settings["http"]
    unchanged = snapshot is not None and knowable and today.same_agent(snapshot, project.root)
    return Reference(version, role, cannot_run, unchanged, promotion=promotion)


def _top_ups(promotion: Promotion) -> str:
    return f"baseline-trials/{fingerprint([promotion.agent, promotion.trials])}"


def load_trial_set(store: Store, key: str) -> TrialSet:
    stored = store.read(key, dict[str, msgspec.Raw])
    results = decode_results(stored.pop("results"))
    return TrialSet(**{name: msgspec.json.decode(value) for name, value in stored.items()}, results=results)


def load_stored_trials(bench: Bench, reference: Reference, dataset: Dataset, cases: Sequence[Case]) -> None:
    """Fills `reference.trials` from the promotion and from earlier runs' top-ups."""
    if reference.promotion is None:
        return
    keys = [bench.store.latest(_top_ups(reference.promotion), str), reference.promotion.trials]
    # Top-ups may have met a provider that had already drifted, which is what a run of the same version looks for.
    for key in filter(None, reversed(keys) if reference.unchanged else keys):
        if lacking := [case for case in cases if case.case_id not in reference.trials]:
            adopt_trials(bench, reference, load_trial_set(bench.store, key), dataset, lacking)


def adopt_trials(bench: Bench, reference: Reference, stored: TrialSet, dataset: Dataset, cases: Sequence[Case]) -> None:
    """Takes the trials that still hold for today's cases, regraded where the contract or an evaluator has changed.

    Those whose world, input or faults have changed are retired, because no regrading can repair them.
    """
    if stored.world_version != bench.world_version:
        if reference.role and reference.role.snapshot and _outgrown(reference.role.snapshot, bench):
            reference.retired = by_case(stored.results, "baseline")
        return
    then = dataset if stored.dataset_version == dataset.version else load_dataset(bench.store, stored.dataset_version)
    available = by_case((result for result in stored.results if result.error_kind != "unavailable"), "baseline")
    stale: list[Result] = []
    for case in cases:
        results, old = available.get(case.case_id), then.by_id.get(case.case_id)
        if not results or old is None or (old is not case and stimulus_of(old) != stimulus_of(case)):
            continue
        same = stored.grader_version == bench.grader.version and (old is case or old == case)
        if same and all(result.outcome != "ungraded" for result in results):
            reference.trials[case.case_id] = results
        else:
            stale += results
    if stale:
        reference.trials |= by_case(bench.regrade(dataset.by_id, stale), "baseline")
        reference.regraded = True


def _outgrown(snapshot: Snapshot, bench: Bench) -> bool:
    def signatures(schemas: list[dict[str, Any]]) -> set[tuple[str, ...]]:
        return {(schema["name"], *schema["input_schema"].get("properties", ())) for schema in schemas}

    return not signatures(snapshot.tool_schemas) <= signatures(bench.toolbox.schemas)


def save_trials(bench: Bench, reference: Reference, dataset: Dataset) -> str:
    """Stores the baseline's trials, whose segments must be sealed, and returns the key."""
    results = [result for own in reference.trials.values() for result in own]
    return bench.store.add("trial-sets", TrialSet(dataset.version, bench.grader.version, bench.world_version, results))


def keep_top_ups(bench: Bench, reference: Reference, dataset: Dataset) -> None:
    if reference.promotion:
        bench.store.append(_top_ups(reference.promotion), save_trials(bench, reference, dataset))


def why_broken(reference: Reference, stored: Mapping[str, Sequence[Result]], fresh: Sequence[Result]) -> str | None:
    """Whether a baseline's new trials show that it is not what was promoted. They would flatter any candidate."""
    if reference.role is None:
        return None
    raised = (
        result for result in fresh if result.error_kind == "raised" and reference.role and reference.role.snapshot
    )
    missing = next((result for result in raised if result.reason.startswith(_MISSING_PART)), None)
    if missing and not any(result.reason.startswith(_MISSING_PART) for own in stored.values() for result in own):
        return f"its snapshot lacks something that it needs ({missing.reason.partition(':')[0]})"
    before = stored or reference.retired
    now = {case_id: own for case_id, own in by_case(fresh, "baseline").items() if case_id in before}
    known = [result for own in now.values() for result in own]
    errors = [bool(result.error_kind) for case_id in now for result in before[case_id]]
    spotless = len(before) >= _SPOTLESS_CASES and not any(r.error_kind for own in before.values() for r in own)
    telling = 4 * sum(errors) < len(errors) and (len(known) >= 4 or spotless)
    if telling and all(result.error_kind in ("raised", "exited") for result in known):
        return f"it now fails with {known[0].reason.partition(':')[0]} on cases that it used to finish"
    pairs = ((Trials(before[case_id]), Trials(own)) for case_id, own in now.items())
    patterns = Counter((old.passes, old.count, new.passes, new.count) for old, new in pairs if old.count and new.count)
    if patterns and (paired := compare_passes(patterns)).fall >= boundaries.CLEAR:
        cause = "its environment, a package or the provider has changed" if stored else "it does not fit today's tools"
        return f"it now passes {paired.candidate:.0%} where it passed {paired.baseline:.0%}, so {cause}"
    return None
