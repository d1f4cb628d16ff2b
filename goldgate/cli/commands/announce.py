from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("what")
@with_project
def command(project: "Project", as_json: bool, what: str) -> None:
    """Tell a running `serve` of a change that it cannot see, so that it re-evaluates.

    WHAT names it, such as "model upgraded". It goes to the Prefect server at PREFECT_API_URL, or the project's own.
    """
    from goldgate.deployments.server import prefect_server

    project.require()
    with prefect_server(project, start=False) as server:
        from goldgate.deployments.announcing import announce

        server.wait_until_up()
        announce(project, what)
    answer(as_json, {"announced": what}, f"Announced. The run appears at {server.ui_url}.")
