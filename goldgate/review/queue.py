"""The trials of a run that most need a person, in order. Holdout cases are never among them."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from goldgate.cases.case import Case
from goldgate.cases.versions import load_dataset
from goldgate.errors import InputError
from goldgate.experiment.history import by_case, load_results, load_run, load_trials
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result, Trial
from goldgate.store import Store

SAMPLE_SIZE = 20
WHY = (
    "critical or writing case",
    "code and judge in conflict",
    "differs from the baseline",
    "the judge was unsure",
    "user complaint",
    "random sample",
)


class ReviewItem(Struct, omit_defaults=True):
    """One trial of the candidate. It holds no verdict, so that listing it tells a reviewer none."""

    item_id: str
    """The run's id, then the trial's row in the run's index."""
    case_id: str
    index: int
    why: str
    draw: int | None = None
    """Its place, from 0, in the run's random sample, which an item queued for another reason may also be in."""

    @property
    def run_id(self) -> str:
        return self.item_id.rpartition("-")[0]

    @property
    def row(self) -> int:
        return int(self.item_id.rpartition("-")[2])


def review_queue(store: Store, run_id: str) -> list[ReviewItem]:
    """Built from all of the run's traces when it is first asked for, and kept."""
    run = load_run(store, run_id)
    key = f"review/queues/{run.run_id}.json.gz"
    queue = store.find(key, list[ReviewItem])
    if queue is None:
        queue = _build(store, run)
        store.write(key, queue)
    return queue


def find_items(store: Store, item_ids: Sequence[str]) -> list[ReviewItem]:
    run_ids = {item_id.rpartition("-")[0] for item_id in item_ids} - {""}
    known = {item.item_id: item for run_id in run_ids for item in review_queue(store, run_id)}
    for item_id in item_ids:
        if item_id not in known:
            raise InputError(f"No review queue has an item {item_id!r}. `goldgate review list` shows the ids.")
    return [known[item_id] for item_id in item_ids]


def find_item(store: Store, item_id: str) -> ReviewItem:
    return find_items(store, [item_id])[0]


def load_items(store: Store, items: Sequence[ReviewItem]) -> Iterator[tuple[ReviewItem, Case, Trial]]:
    """Each item with its case and trial, in the order given."""
    loaded: dict[str, tuple[Case, Trial]] = {}
    for run_id in {item.run_id for item in items}:
        cases = load_dataset(store, load_run(store, run_id).dataset_version).by_id
        results = load_results(store, run_id)
        wanted = {(item.case_id, item.index): item for item in items if item.run_id == run_id}
        for result, trial in load_trials(store, [results[item.row] for item in wanted.values()]):
            loaded[wanted[result.case_id, result.index].item_id] = cases[result.case_id], trial
    return ((item, *loaded[item.item_id]) for item in items)


def verdict_of(trial: Trial, *, judged: bool) -> bool | None:
    """Whether all of the judge's, or all of the code's, required checks held. None when there is no telling."""
    verdicts = {score.passed for score in trial.scores if score.required and (score.judge is not None) == judged}
    return None if None in verdicts or not verdicts else False not in verdicts


def _build(store: Store, run: Run) -> list[ReviewItem]:
    cases = load_dataset(store, run.dataset_version).by_id
    results = load_results(store, run.run_id)
    baseline = {case_id: _mostly_passes(found) for case_id, found in by_case(results, "baseline").items()}
    rows = {
        (result.case_id, result.index): row
        for row, result in enumerate(results)
        if result.side == "candidate" and not cases[result.case_id].holdout
    }
    ranks: dict[int, int] = {}
    population: dict[str, list[int]] = {}
    for result, trial in load_trials(store, (results[row] for row in rows.values())):
        row = rows[result.case_id, result.index]
        ranks[row] = _rank(cases[result.case_id], result, trial, baseline)
        # Trials that only the judge failed are drawn too: passes alone say nothing of its false fails.
        judge_failed = result.outcome == "failed" and verdict_of(trial, judged=False) is not False
        if (result.passed or judge_failed) and not result.confirming:
            population.setdefault(result.case_id, []).append(row)
    # One trial a case: trials of a case are often twins, and twenty labels on twins are worth one.
    chance = random.Random(run.run_id)
    drawn = chance.sample(sorted(population), min(SAMPLE_SIZE, len(population)))
    sample = [chance.choice(sorted(population[case_id])) for case_id in drawn]
    draws = {row: draw for draw, row in enumerate(sample)}
    # One trial stands for those of its case that ended the same way, for the same reason.
    alike: dict[tuple[str, str, int], int] = {}
    for row in [*sample, *sorted(ranks)]:
        if ranks[row] < len(WHY) - 1:
            alike.setdefault((results[row].case_id, results[row].outcome, ranks[row]), row)
    order = sorted({*alike.values(), *sample}, key=lambda row: (ranks[row], draws.get(row, SAMPLE_SIZE), row))
    return [
        ReviewItem(f"{run.run_id}-{row}", results[row].case_id, results[row].index, WHY[ranks[row]], draws.get(row))
        for row in order
    ]


def _rank(case: Case, result: Result, trial: Trial, baseline: Mapping[str, bool | None]) -> int:
    """The first of `WHY` that applies."""
    return (
        case.risk_level == "critical" or any(call.writes for call in trial.trace.tool_calls),
        {verdict_of(trial, judged=True), verdict_of(trial, judged=False)} == {True, False},
        result.outcome != "ungraded" and baseline.get(case.case_id) == (not result.passed),
        any(score.judge and (score.passed is None or score.details.get("unsure")) for score in trial.scores),
        any(feedback.kind != "positive" for feedback in trial.trace.feedback) or case.origin == "production_failure",
        True,
    ).index(True)


def _mostly_passes(results: Iterable[Result]) -> bool | None:
    graded = [result.passed for result in results if result.outcome != "ungraded"]
    return 2 * sum(graded) >= len(graded) if graded else None
