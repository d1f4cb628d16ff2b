from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project

_PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs GOLDGATE_PASSWORD.")
@click.option("--port", type=_PORT, help="For goldgate's own Prefect server.  [default: 4200, or any free one]")
@click.option("--dashboard-port", type=_PORT, help="[default: 8765, or any free one]")
@with_project
def command(project: "Project", as_json: bool, host: str, port: int | None, dashboard_port: int | None) -> None:
    """Serve every flow, with its schedule and triggers, and the dashboard.

    It joins the Prefect server at PREFECT_API_URL, or starts the project's own.
    """
    import os
    import sys

    from goldgate.deployments.serving import serve

    def ready(urls: dict[str, str]) -> None:
        places = f"  Prefect UI  {urls['prefect_ui']}\n  Dashboard   {urls['dashboard']}"
        answer(as_json, urls, f"Serving {project.name}. Ctrl-C stops it.\n{places}")

    serve(project, host, port, dashboard_port, ready)
    sys.stderr.flush()
    os._exit(0)  # the stalled runner's threads would hold up an ordinary exit
