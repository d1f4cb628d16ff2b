from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many, newest first.")
@with_project
def command(project: "Project", as_json: bool, limit: int) -> None:
    """List the stored runs."""
    from concurrent.futures import ThreadPoolExecutor

    from goldgate.experiment.baselines import current_baseline
    from goldgate.experiment.history import load_run, run_ids
    from goldgate.review.signoff import resolution

    store = project.store
    ids = run_ids(store)
    with ThreadPoolExecutor(16) as threads:
        runs = list(threads.map(lambda run_id: load_run(store, run_id), ids[::-1][:limit]))
    promotions = [current_baseline(store, name) for name in {name for run in runs for name in run.agents}]
    baselines = {promotion.run_id for promotion in promotions if promotion}
    rows, lines = [], [f"{'run':<25} {'verdict':<8} {'success':>7} {'cases':>7} {'trials':>8}  what"]
    for run in runs:
        rate, labels = run.metrics.success_rate, [agent.label for agent in run.agents.values()]
        signed = resolution(store, run.run_id) if run.verdict == "review" else None
        rows.append(
            {
                **{name: getattr(run, name) for name in ("run_id", "kind", "verdict", "started_at", "dataset_version")},
                **{name: getattr(run.metrics, name) for name in ("cases", "trials", "success_rate")},
                "agents": labels,
                "versions": [agent.version for agent in run.agents.values()],
                "resolution": signed,
                "partial": bool(run.partial),
                "baseline": run.run_id in baselines,
            }
        )
        marks = [f"{agent.label} {agent.version[:8]}" for agent in run.agents.values()]
        marks += [run.kind] * (run.kind != "live") + ["partial"] * bool(run.partial)
        marks += [f"signed off as {signed.verdict}"] if signed else []
        marks += ["the baseline"] * (run.run_id in baselines)
        lines.append(
            f"{run.run_id:<25} {run.verdict:<8} {'-' if rate is None else f'{rate:.1%}':>7} {run.metrics.cases:>7,}"
            f" {run.metrics.trials:>8,}  {', '.join(marks)}"
        )
    if len(ids) > limit:
        lines.append(f"There are {len(ids) - limit:,} older runs; --limit shows more.")
    text = "\n".join(lines) if runs else f"{store.location} holds no run yet."
    answer(as_json, {"runs": rows, "total": len(ids)}, text)
