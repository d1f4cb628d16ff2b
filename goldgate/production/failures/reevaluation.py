"""After a new dataset version or a fix: what is fixed, what still fails and what is newly broken."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from goldgate.cases.drafts import list_drafts
from goldgate.cases.versions import load_dataset
from goldgate.experiment.history import by_case, load_results, load_run
from goldgate.experiment.regression import RunOptions, run_regression
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result
from goldgate.project import Project
from goldgate.store import Store

STANDINGS = ("fixed", "still_failing", "newly_broken", "flaky", "ungraded")


class ReEvaluation(Struct):
    """Case ids. A case that passes every trial now, and passed before, is in no list."""

    run: Run
    fixed: list[str] = []
    still_failing: list[str] = []
    newly_broken: list[str] = []
    flaky: list[str] = []
    ungraded: list[str] = []
    holdout: dict[str, int] = {}
    """How many holdout cases each list leaves out."""

    @property
    def summary(self) -> str:
        lines = []
        for name in STANDINGS:
            ids, held = getattr(self, name), self.holdout.get(name, 0)
            if ids or held or name in STANDINGS[:3]:
                more = [f"{len(ids) - 20} more"] * (len(ids) > 20) + [f"{held} holdout"] * (held > 0)
                listed = f" ({', '.join([*ids[:20], *more])})" if ids or held else ""
                lines.append(f"{name.replace('_', ' ').capitalize()}: {len(ids) + held}{listed}")
        return "\n".join(lines)


def _success(results: Sequence[Result]) -> float | None:
    """The share of graded trials that passed. One blocker makes it zero."""
    passes = [result.passed for result in results if result.outcome != "ungraded"]
    return 0.0 if any(result.blockers for result in results) else sum(passes) / len(passes) if passes else None


def _unshipped_failures(store: Store, run: Run) -> set[str]:
    """Cases that failed on a version other than this run's, such as a canary's, and came after the baseline."""
    versions = {agent.version for agent in (*run.agents.values(), *run.baselines.values())}
    drafts = (draft for draft in list_drafts(store, "approved") if draft.reproduced and draft.agent_version)
    failures = {draft.case["case_id"] for draft in drafts if draft.agent_version not in versions}
    for baseline in run.baselines.values() if failures else ():
        if baseline.run_id:
            failures -= load_dataset(store, load_run(store, baseline.run_id).dataset_version).by_id.keys()
    return failures


def _standing(candidate: Sequence[Result], baseline: Sequence[Result], failed_elsewhere: bool) -> str | None:
    """As in the gate, only a change from always to never counts as one: anything less may be luck."""
    now, before = _success(candidate), _success(baseline)
    if now is None:
        return "ungraded"
    if now == 1:
        return "fixed" if before == 0 or failed_elsewhere else None
    if now == 0 and before and (before == 1 or any(result.blockers for result in candidate)):
        return "newly_broken"
    return "still_failing" if now == 0 and (before or 0) < 0.5 else "flaky"


def standings(store: Store, run: Run) -> ReEvaluation:
    """A case that fails with no baseline trial to compare is still failing: nothing shows that it ever passed."""
    results = load_results(store, run.run_id)
    candidate, baseline = by_case(results, "candidate"), by_case(results, "baseline")
    found, holdout = ReEvaluation(run), Counter[str]()
    unshipped = _unshipped_failures(store, run)
    for case in load_dataset(store, run.dataset_version).cases:
        standing = _standing(candidate.get(case.case_id, ()), baseline.get(case.case_id, ()), case.case_id in unshipped)
        if standing and case.holdout:
            holdout[standing] += 1
        elif standing:
            getattr(found, standing).append(case.case_id)
    found.holdout = dict(holdout)
    return found


def re_evaluate(project: Project, trigger: str | None = None) -> ReEvaluation:
    """Gates today's agent on today's golden set. The baseline is run on the cases that are new to it."""
    return standings(project.store, run_regression(project, RunOptions(trigger=trigger or "re-evaluation")))
