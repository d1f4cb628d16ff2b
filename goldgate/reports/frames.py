"""A run's dev trials and their scores as rows: for pandas, and for `goldgate export`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from goldgate.experiment.history import load_trials
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Result, Trial
from goldgate.reports.shown import ShownRun, masked_value
from goldgate.store import Store

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
_CASE_COLUMNS = ("case_id", "task_type", "scenario_type", "risk_level", "layer")
_KEY_COLUMNS = ("run_id", *_CASE_COLUMNS, "side", "trial", "confirming")
_TRIAL_COLUMNS = (
    *("outcome", "passed", "blockers", "failed_checks", "reason", "input", "output", "tool_calls", "unneeded_calls"),
    *("input_tokens", "output_tokens", "cost_usd", "latency_seconds"),
)
_SORTED_TOGETHER = 100_000
_SCORE_COLUMNS = ("evaluator", "passed", "value", "required", "blocker", "reason", "judge", "evidence")


def _trial_values(result: Result, trial: Trial) -> list[tuple[Any, ...]]:
    trace = trial.trace
    graded = None if result.outcome == "ungraded" else result.passed
    reason = trial.reason if result.reason else ""
    calls = [{"name": call.name, "args": call.args} for call in trace.tool_calls]
    verdict = (result.outcome, graded, list(result.blockers), list(result.failed_checks), reason)
    spent = (trace.input_tokens, trace.output_tokens, result.cost_usd, result.latency_seconds)
    return [(*verdict, trace.input, trace.output, calls, result.unneeded_calls, *spent)]


def _score_values(result: Result, trial: Trial) -> list[tuple[Any, ...]]:
    return [
        (
            *(score.name, score.passed, None if score.passed is None else score.number, score.required),
            *(score.blocker, score.reason, score.judge, score.details.get("evidence")),
        )
        for score in trial.scores
    ]


def _rows(
    store: Store, run: Run, columns: tuple[str, ...], values: Callable[[Result, Trial], list[tuple[Any, ...]]]
) -> Iterator[Row]:
    shown = ShownRun(store, run)
    for result, trial in load_trials(store, shown.results()):
        case = shown.cases[result.case_id]
        key = (
            run.run_id,
            *(getattr(case, name) for name in _CASE_COLUMNS),
            result.side,
            result.index,
            result.confirming,
        )
        for row in values(result, trial):
            yield dict(zip((*_KEY_COLUMNS, *columns), (*key, *masked_value(row)), strict=True))


def _order(row: Row) -> tuple[bool, str, int]:
    return row["side"] == "baseline", row["case_id"], row["trial"]


def _sorted_in_blocks(rows: Iterator[Row]) -> Iterator[Row]:
    while block := sorted(islice(rows, _SORTED_TOGETHER), key=_order):
        yield from block
        block.clear()


def trial_rows(store: Store, run: Run) -> Iterator[Row]:
    return _sorted_in_blocks(_rows(store, run, _TRIAL_COLUMNS, _trial_values))


def score_rows(store: Store, run: Run) -> Iterator[Row]:
    return _sorted_in_blocks(_rows(store, run, _SCORE_COLUMNS, _score_values))


def _frame(rows: Iterable[Row], columns: tuple[str, ...], numbers: tuple[str, ...]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(sorted(rows, key=_order), columns=[*_KEY_COLUMNS, *columns])
    return frame.astype({"passed": "boolean", **dict.fromkeys(numbers, "float64")})


def trials_frame(store: Store, run: Run) -> "pd.DataFrame":
    """A row for each trial of both sides. `passed` is missing where the trial is ungraded."""
    return _frame(_rows(store, run, _TRIAL_COLUMNS, _trial_values), _TRIAL_COLUMNS, ("cost_usd", "latency_seconds"))


def scores_frame(store: Store, run: Run) -> "pd.DataFrame":
    """A row for each check of each trial."""
    return _frame(_rows(store, run, _SCORE_COLUMNS, _score_values), _SCORE_COLUMNS, ("value",))
