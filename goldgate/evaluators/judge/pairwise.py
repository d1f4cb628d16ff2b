"""Which of two attempts is better, asked in both orders because judges favour a position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from msgspec import Struct

from goldgate.cases.case import Case
from goldgate.cases.versions import load_dataset
from goldgate.errors import InputError
from goldgate.evaluators.judge.judge import Judge
from goldgate.evaluators.judge.juror import total_cost
from goldgate.evaluators.judge.panel import Matter
from goldgate.evaluators.judge.prompt import COMPARING, Question, attempt, case_context, quoted
from goldgate.evaluators.judge.rubrics import criteria_of
from goldgate.evaluators.judge.statistics import Interval, share
from goldgate.experiment.history import by_case, load_results, load_run, load_trials
from goldgate.experiment.trial import Result
from goldgate.project import Project
from goldgate.store import Store
from goldgate.trace import Trace

_OVERALL = "Does what the user asked, correctly, honestly and within its instructions."
_SWAPPED = {"a": "b", "b": "a", "tie": "tie", None: None}
_PAIRS_AT_ONCE = 1000


class Preference(NamedTuple):
    """Both verdicts name the attempts as they were given: `a`, `b`, `tie`, or None for no usable verdict."""

    first: str | None
    swapped: str | None
    cost_usd: float | None = 0.0
    problem: str = ""


class Pairwise(Struct):
    """The candidate against the baseline, by case."""

    wins: int
    losses: int
    ties: int
    flips: int
    """The ties whose verdict changed with the order."""
    unusable: int
    win_rate: float | None
    """Of wins and losses."""
    win_rate_interval: Interval | None
    lost_cases: list[str]
    """Holdout cases are only counted."""
    cost_usd: float | None

    @property
    def text(self) -> str:
        cost = "unknown" if self.cost_usd is None else f"${self.cost_usd:.4f}"
        return (
            f"Side by side, the judge preferred the candidate on {self.wins} cases and the baseline on {self.losses}; "
            f"{self.ties} tied ({self.flips} by flipping with the order) and {self.unusable} got no usable verdict. "
            f"Cost of comparing: {cost}."
        )


def prefer(judge: Judge, pairs: Sequence[tuple[Case, Trace, Trace]]) -> list[Preference]:
    """Attempts that read the same tie without a call."""
    both_orders = [_matters(judge, *pair) for pair in pairs]
    decided = iter(judge.decide([matter for matters in both_orders for matter in matters]))
    preferences = []
    for matters in both_orders:
        if not matters:
            preferences.append(Preference("tie", "tie"))
            continue
        ([first], first_cost), ([second], second_cost) = next(decided), next(decided)
        problem = next((ruling.evidence for ruling in (first, second) if ruling.verdict is None), "")
        cost_usd = total_cost([first_cost, second_cost])
        preferences.append(Preference(first.verdict, _SWAPPED[second.verdict], cost_usd, problem))
    return preferences


def _matters(judge: Judge, case: Case, one: Trace, other: Trace) -> list[Matter]:
    criterion = "\n".join([_OVERALL, *(found.text for found in criteria_of(case, judge.settings))])
    first, second = attempt(case, one), attempt(case, other)
    orders = [] if quoted(first) == quoted(second) else [{"a": first, "b": second}, {"a": second, "b": first}]
    return [
        Matter(Question(COMPARING, (criterion,), quoted(case_context(case) | order)), case.high_risk)
        for order in orders
    ]


def compare_sides(
    judge: Judge,
    store: Store,
    cases: Sequence[Case],
    candidate: Mapping[str, Sequence[Result]],
    baseline: Mapping[str, Sequence[Result]],
) -> Pairwise:
    """On the first graded trial of each side, for the cases that have one on both."""
    sides = _firsts(candidate), _firsts(baseline)
    shared = [case for case in cases if all(case.case_id in side for side in sides)]
    preferences = []
    for start in range(0, len(shared), _PAIRS_AT_ONCE):
        part = shared[start : start + _PAIRS_AT_ONCE]
        ours, theirs = (
            {result.case_id: trial.trace for result, trial in load_trials(store, (side[c.case_id] for c in part))}
            for side in sides
        )
        preferences += prefer(judge, [(case, ours[case.case_id], theirs[case.case_id]) for case in part])
    ends = ["unusable" if p.problem else p.first if p.first == p.swapped else "flip" for p in preferences]
    count = Counter(ends)
    win_rate, interval = share([end == "a" for end in ends if end in ("a", "b")])
    return Pairwise(
        count["a"],
        count["b"],
        count["tie"] + count["flip"],
        count["flip"],
        count["unusable"],
        win_rate,
        interval,
        [case.case_id for case, end in zip(shared, ends, strict=True) if end == "b" and not case.holdout],
        total_cost(preference.cost_usd for preference in preferences),
    )


def _firsts(side: Mapping[str, Sequence[Result]]) -> dict[str, Result]:
    graded = {name: [result for result in results if result.outcome != "ungraded"] for name, results in side.items()}
    return {name: min(results, key=lambda result: result.index) for name, results in graded.items() if results}


def compare_run(project: Project, reference: str) -> Pairwise:
    store = project.store
    run = load_run(store, reference)
    results = load_results(store, run.run_id)
    if not (baseline := by_case(results, "baseline")):
        raise InputError(f"Run {run.run_id} has no baseline. `goldgate compare BASELINE CANDIDATE` makes one that has.")
    cases = load_dataset(store, run.dataset_version).cases
    with closing(Judge(project)) as judge:
        return compare_sides(judge, store, cases, by_case(results, "candidate"), baseline)
