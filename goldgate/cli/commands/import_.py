"""`goldgate import`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer_run, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command("import")
@click.argument("format_name", metavar="FORMAT")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@with_project
def command(project: "Project", format_name: str, files: tuple[Path, ...], as_json: bool) -> None:
    """Store recorded trials as a run, with their labels as scores.

    FORMAT is tau-bench, tau2, agentdojo or jsonl. Each FILE is plain or .gz, or a folder of such files, and all
    hold trials of one agent. `goldgate compare` then gates one imported run against another.
    """
    from goldgate.experiment.importers.importing import import_run

    answer_run(project, import_run(project, format_name, files), as_json, gating=False)
