from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer_run, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("run", default="latest")
@with_project
def command(project: "Project", as_json: bool, run: str) -> None:
    """Grade a run's stored traces anew, with no agent call."""
    from goldgate.experiment.comparison import regrade_run

    answer_run(project, regrade_run(project, run), as_json)
