from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer_run, ci_files, with_project, write_ci_files

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("run", default="latest")
@ci_files
@with_project
def command(project: "Project", as_json: bool, run: str, junit: Path | None, markdown: Path | None) -> None:
    """Show a stored run. RUN is its id, the start or end of its id, or `latest`."""
    from goldgate.experiment.history import load_run

    found = load_run(project.store, run)
    write_ci_files(project, found, junit, markdown)
    answer_run(project, found, as_json, gating=False)
