from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer_run, ci_files, with_project, write_ci_files

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("baseline")
@click.argument("candidate")
@ci_files
@with_project
def command(
    project: "Project", as_json: bool, baseline: str, candidate: str, junit: Path | None, markdown: Path | None
) -> None:
    """Gate one stored run against another, on the cases they share."""
    from goldgate.experiment.comparison import compare_runs

    run = compare_runs(project, baseline, candidate)
    write_ci_files(project, run, junit, markdown)
    answer_run(project, run, as_json)
