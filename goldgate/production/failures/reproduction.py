"""Whether a drafted case fails on the agent version that produced it. One that does not would guard nothing."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from goldgate.cases.drafts import Draft, as_case, load_draft, obstacles, revise, undecided
from goldgate.errors import InputError, RunStopped, StoreError
from goldgate.experiment.probing import probe
from goldgate.experiment.trial import Trial
from goldgate.production.redaction.redactor import Redactor
from goldgate.project import Project

_TRIALS = 3


def _run(project: Project, drafts: Sequence[Draft], version: str | None) -> list[Trial] | str:
    """The trials, or why there are none."""
    cases = [as_case(draft.case | {"case_id": draft.draft_id}, draft.draft_id) for draft in drafts]
    try:
        return probe(project, cases, agent_version=version, trials=_TRIALS)
    except (RunStopped, StoreError):
        raise
    except InputError as error:
        return str(error)


def _judged(draft: Draft, trials: list[Trial], agent: str, *, is_its_own: bool) -> Draft:
    """A different way of going wrong, such as a crash on a call that was not recorded, reproduces nothing."""
    expected = "agent_error" if draft.from_error else "failed"
    same = [trial for trial in trials if trial.outcome == expected or any(score.blocker for score in trial.scores)]
    open_trials = [trial for trial in trials if trial.outcome != "passed"]
    reason = Redactor(keep=repr(draft.case)).text(next((trial.reason for trial in same or open_trials), ""))[:300]
    reproduced: bool | None
    if same:
        reproduced, note = True, f"Failed {len(same)} of {len(trials)} trials on {agent}: {reason}"
    elif any(trial.outcome == "ungraded" for trial in trials):
        reproduced, note = None, f"Could not be graded on {agent}: {reason}"
    elif open_trials:
        reproduced, note = False, f"Went wrong in another way on {agent}: {reason}"
    else:
        reproduced, note = False, f"Passed all {len(trials)} trials on {agent}."
    unknown = draft.case.get("origin") != "production_failure" or not (reproduced or is_its_own)
    return replace(draft, reproduced=None if unknown else reproduced, note=note)


def try_drafts(project: Project, drafts: Sequence[Draft]) -> list[Draft]:
    """The drafts with `reproduced` and `note` filled in. Where a version cannot be run, today's agent is tried."""
    blocked = obstacles(project, drafts) if drafts else {}
    done = {
        d.draft_id: replace(d, reproduced=None, note=f"Not run: {why}.")
        for d in drafts
        if (why := blocked.get(d.draft_id))
    }
    by_version: dict[str | None, list[Draft]] = defaultdict(list)
    for draft in drafts:
        if draft.draft_id not in blocked:
            by_version[draft.agent_version].append(draft)
    for version, own in by_version.items():
        trials = _run(project, own, version)
        agent = f"version {version}" if version else "today's agent (the trace names no version)"
        is_its_own = not (version and isinstance(trials, str))
        if not is_its_own:
            trials, agent = _run(project, own, None), f"today's agent (version {version} is not stored, or cannot run)"
        for draft in own:
            if isinstance(trials, str):
                done[draft.draft_id] = replace(draft, reproduced=None, note=f"Not run: {trials}")
            else:
                its = [trial for trial in trials if trial.case_id == draft.draft_id]
                done[draft.draft_id] = _judged(draft, its, agent, is_its_own=is_its_own)
    return [done[draft.draft_id] for draft in drafts]


def check_draft(project: Project, draft_id: str) -> Draft:
    """Runs a waiting draft again, as after an edit, and records the result."""
    [draft] = try_drafts(project, [undecided(load_draft(project.store, draft_id))])
    return revise(project.store, draft)
