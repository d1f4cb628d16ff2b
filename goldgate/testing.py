"""The gate as a pytest assertion."""

import os
from typing import Any

from goldgate.experiment.history import with_report
from goldgate.experiment.regression import RunOptions, run_regression
from goldgate.experiment.run import Run
from goldgate.project import load_project


def assert_ships(subject: Run | str | os.PathLike[str] | None = None, **options: Any) -> Run:
    """Fails, with the reasons, on a block and on a review.

    `subject` is a run from `evaluate`, or a project to run with `options` (those of `goldgate run`).
    """
    __tracebackhide__ = True
    if not isinstance(subject, Run):
        project = load_project(subject)
        subject = with_report(project.store, run_regression(project, RunOptions(**options)))
    if subject.verdict != "ship":
        lines = [f"goldgate's verdict is {subject.verdict}:", *subject.reasons, subject.report or ""]
        raise AssertionError("\n  ".join(lines).rstrip())
    return subject
