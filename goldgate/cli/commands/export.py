from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@click.argument("run")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--scores", is_flag=True, help="A row for each check of each trial, not for each trial.")
@with_project
def command(project: "Project", as_json: bool, run: str, file: Path, scores: bool) -> None:
    """Write a run's trials or scores to a .csv, .tsv, .xlsx or .jsonl file.

    RUN is an id or `latest`. Holdout cases are left out.
    """
    from goldgate.errors import InputError
    from goldgate.experiment.history import load_run
    from goldgate.experiment.snapshots import remember_outputs
    from goldgate.reports.figures import counted
    from goldgate.reports.frames import score_rows, trial_rows
    from goldgate.tables import write_rows

    golden = project.settings.dataset.local_paths(project.root) if project.settings.dataset else []
    if any(file.resolve().is_relative_to(path.resolve()) for path in golden):
        raise InputError(f"{file} belongs to the golden set. Choose another place for the export.")
    found = load_run(project.store, run)
    rows = (score_rows if scores else trial_rows)(project.store, found)
    noun = "score" if scores else "trial"
    if (first := next(rows, None)) is None:
        raise InputError(f"Run {found.run_id} has no {noun} of a dev case, and holdout cases are never exported.")
    taken = count()
    write_rows(file, (row for row, _ in zip(chain([first], rows), taken, strict=False)), columns=[*first])
    written = next(taken)
    remember_outputs(project, [str(file.resolve())])
    document = {"run_id": found.run_id, "file": str(file), "rows": written}
    answer(as_json, document, f"Wrote {counted(written, noun)} of run {found.run_id} to {file}.")
