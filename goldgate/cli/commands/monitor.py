from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.production.window import Figures
    from goldgate.project import Project


@click.command()
@with_project
def command(project: "Project", as_json: bool) -> None:
    """Check production traffic for drift, blockers and gaps in the golden set."""
    from goldgate.production.monitoring import monitor

    report = monitor(project)
    lines = [f"ALERT  {alert.text}" for alert in report.alerts]
    if not report.recent.sessions and not lines:
        answer(as_json, report, "There is no production traffic yet. `goldgate traces import FILE` brings some in.")
        return
    versions = {f"  {version or 'no version'}": figures for version, figures in report.by_version.items()}
    rows = {f"last {report.window_hours:g} h": report.recent, **versions, "before": report.reference}
    lines = [*(lines or ["No alerts."]), "", f"{'':<20}" + "".join(f"{title:>10}" for title in _TITLES)]
    lines += [f"{name:<20}" + "".join(f"{cell:>10}" for cell in _cells(figures)) for name, figures in rows.items()]
    lines.append("")
    if report.uncovered is not None:
        lines.append(f"Sessions that are unlike every case: {report.uncovered:.0%}.")
    answer(as_json, report, "\n".join([*lines, *report.notes, report.success_means]))


_TITLES = ("sessions", "success", "graded", "ungraded", "errors", "handoffs", "cost", "p95")


def _cells(figures: "Figures") -> list[str]:
    from goldgate.reports.figures import usd

    cost = figures.cost_usd.get("mean")
    values = (
        ("{:,}", figures.sessions),
        ("{:.1%}", figures.success_rate),
        ("{:,}", figures.graded),
        ("{:,}", figures.ungraded),
        ("{:.1%}", figures.rates.get("error")),
        ("{:.1%}", figures.rates.get("handoff")),
        ("{}", None if cost is None else usd(cost)),
        ("{:.2f} s", figures.latency_seconds.get("p95")),
    )
    return ["-" if value is None else form.format(value) for form, value in values]
