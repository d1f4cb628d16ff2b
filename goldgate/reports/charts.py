"""What each chart shows. static/charts.js draws it with Chart.js, and the same figures stand under it as a table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, Literal

from msgspec import Struct, structs

from goldgate.experiment.run import Metrics, Run
from goldgate.experiment.trial import Result
from goldgate.reports import figures
from goldgate.reports.shown import masked_value

_ROWS, _PHASES = 24, 5
_TREND_KEY = "✕ blocked, ▲ for review, dashed: the baseline"
_BINS = ("score 0", "under 0.5", "under 1", "score 1")
_FORMATS: dict[str, Callable[[float | None], str]] = {
    "rate": figures.percent,
    "seconds": figures.duration,
    "usd": figures.usd,
}


class Chart(Struct):
    title: str
    caption: str
    kind: Literal["intervals", "shares", "bars", "lines"]
    unit: str
    labels: list[str]
    series: dict[str, list[float | None]]
    links: list[str] | None = None
    """Where a click on each label's point leads."""
    verdicts: list[str] | None = None
    """Of each label's run."""

    @property
    def drawing(self) -> Any:
        return masked_value(structs.asdict(self))

    @property
    def table(self) -> list[list[str]]:
        show = _FORMATS[self.unit]
        return [
            [label, *(show(values[row]) for values in self.series.values())] for row, label in enumerate(self.labels)
        ]


def _change_by_group(run: Run) -> Chart:
    rows = [row for row in run.decision.rows if row.unit == "rate" and row.low is not None and row.high is not None]
    caption = "Candidate minus baseline, with the gate's interval. Left of zero is worse."
    if len(rows) > _ROWS:
        rows = sorted(rows, key=lambda row: (row.group is not None, row.change or 0))[:_ROWS]
        caption += f" The {_ROWS} worst are shown."
    labels = [row.group.partition("=")[2] or row.group if row.group else figures.words(row.metric) for row in rows]
    series = {name: [getattr(row, name) for row in rows] for name in ("change", "low", "high")}
    return Chart("Change by group", caption, "intervals", "rate", labels, series)


def _score_distributions(results: list[Result]) -> Chart:
    counts: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * len(_BINS))
    for side in ("baseline", "candidate"):
        kept = (result.scores.items() for result in results if result.side == side and not result.confirming)
        for (name, value), times in Counter(chain.from_iterable(kept)).items():
            counts[name, side][0 if value <= 0 else 3 if value >= 1 else 1 if value < 0.5 else 2] += times
    imperfect = {name for (name, _), bins in counts.items() if bins[-1] < sum(bins)}
    keys = sorted(counts, key=lambda key: (key[0] not in imperfect, key))
    caption = "The share of trials at each score, out of those (in brackets) that the check scored."
    if (perfect := {name for name, _ in keys} - imperfect) and not imperfect:
        caption = f"Every trial scored 1 on {'each of its checks' if len(perfect) > 1 else 'its check'}."
        series: dict[str, list[float | None]] = {_BINS[-1]: [1]}
        return Chart("Score distributions", caption, "shares", "rate", [figures.counted(len(perfect), "check")], series)
    if perfect:
        keys = [key for key in keys if key[0] in imperfect]
        caption += f" Left out: {figures.counted(len(perfect), 'check')} that always gave 1."
    keys, paired = keys[:_ROWS], any(side == "baseline" for _, side in keys)
    labels = [f"{name}{f' · {side}' if paired else ''} ({sum(counts[name, side]):,})" for name, side in keys]
    series = {name: [counts[key][column] / sum(counts[key]) for key in keys] for column, name in enumerate(_BINS)}
    return Chart("Score distributions", caption, "shares", "rate", labels, series)


def _both(
    run: Run, read: Callable[[Metrics], Mapping[Any, float | None]], label: Callable[[Any], str] = figures.words
) -> tuple[list[str], dict[str, list[float | None]]]:
    """Labels and a series a side, for the keys that either side has measured."""
    sides = {"baseline": run.baseline_metrics, "candidate": run.metrics}
    values = {name: read(metrics) for name, metrics in sides.items() if metrics}
    measured: Iterable[Any] = (key for side in values.values() for key, value in side.items() if value is not None)
    keys = list(dict.fromkeys(measured))[:_ROWS]
    return [*map(label, keys)], {name: [side.get(key) for key in keys] for name, side in values.items()}


def _longest_phases(metrics: Metrics) -> list[str]:
    return sorted(metrics.phase_seconds, key=lambda phase: -metrics.phase_seconds[phase])[:_PHASES]


def run_charts(run: Run, results: list[Result]) -> list[Chart]:
    """Those that have something to show. All are totals, so holdout trials count."""
    reliability = _both(run, lambda metrics: metrics.pass_hat_k, "k = {}".format)
    timed = [*run.metrics.latency_seconds, *_longest_phases(run.metrics)]
    latency = _both(
        run, lambda metrics: {name: (metrics.latency_seconds | metrics.phase_seconds).get(name) for name in timed}
    )
    cost = _both(run, lambda metrics: {"cost per success": metrics.cost_per_success_usd or None})
    found = [
        _change_by_group(run),
        _score_distributions(results),
        Chart("pass^k", "The chance that k trials of a case all pass.", "lines", "rate", *reliability),
        Chart(
            "Latency by phase",
            "Percentiles of the whole trial, then the mean of the longest phases.",
            "bars",
            "seconds",
            *latency,
        ),
        Chart("Cost per success", "All spend, failures and retries too, over successes.", "bars", "usd", *cost),
    ]
    return [chart for chart in found if len(chart.labels) > (chart.kind == "lines")]


def trend_charts(runs: list[Run]) -> list[Chart]:
    """`runs` is oldest first."""
    labels = [run.started_at[5:16].replace("T", " ") for run in runs]
    links = [f"/runs/{run.run_id}" for run in runs]
    trends: list[tuple[str, str, Callable[[Metrics], float | None]]] = [
        ("Success rate", "rate", lambda metrics: metrics.success_rate),
        ("P95 latency", "seconds", lambda metrics: metrics.latency_seconds.get("p95")),
        ("Cost per success", "usd", lambda metrics: metrics.cost_per_success_usd),
    ]
    found = []
    for title, unit, read in trends:
        series = {
            "baseline": [read(run.baseline_metrics) if run.baseline_metrics else None for run in runs],
            "candidate": [read(run.metrics) for run in runs],
        }
        if len(runs) > 1 and any(series["candidate"]):
            found.append(Chart(title, _TREND_KEY, "lines", unit, labels, series, links, [run.verdict for run in runs]))
    return found
