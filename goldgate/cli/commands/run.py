from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldgate.cli.common import answer_run, ci_files, run_options, with_project, write_ci_files

if TYPE_CHECKING:
    from goldgate.project import Project


@click.command()
@run_options
@ci_files
@with_project
def command(project: "Project", as_json: bool, junit: Path | None, markdown: Path | None, **options: Any) -> None:
    """Evaluate the agent and gate it against the baseline.

    Exit codes: 0 ship, 1 block, 2 bad input or set-up, 3 review. After an interruption, the same command resumes.
    """
    from goldgate.experiment.progress import Progress, ProgressBar
    from goldgate.experiment.regression import RunOptions, run_regression
    from goldgate.reports.report import warm_up

    bar = ProgressBar()

    def observe(progress: Progress) -> None:
        warm_up()  # the first call comes while the agent loads
        bar(progress)

    run = run_regression(project, RunOptions(**options), observer=observe)
    write_ci_files(project, run, junit, markdown)
    answer_run(project, run, as_json)
