from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs GOLDGATE_PASSWORD.")
@click.option("--port", type=click.IntRange(0, 65535), help="8765 unless given; 0 takes any free port.")
@with_project
def command(project: "Project", as_json: bool, host: str, port: int | None) -> None:
    """Serve the dashboard: runs, datasets, reviews, drafts and the canary."""
    from goldgate.reports.dashboard import serve_dashboard
    from goldgate.reports.report import DASHBOARD_PORT

    def announce(url: str) -> None:
        answer(as_json, {"url": url}, f"The dashboard of {project.store.location} is at {url}. Ctrl-C stops it.")

    serve_dashboard(project, host, DASHBOARD_PORT if port is None else port, on_ready=announce)
