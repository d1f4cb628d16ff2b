"""What a flow run shows in the Prefect UI."""

import time
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from prefect import artifacts

from goldgate.experiment.progress import Progress, ProgressBar
from goldgate.project import Project
from goldgate.tasks.context import slug

_PROGRESS_SECONDS = 2
_TABLE_ROWS = 200


def publish_markdown(project: Project, name: str, text: str, description: str) -> None:
    artifacts.create_markdown_artifact(text, f"{slug(project)}-{name}", description)


def publish_table(project: Project, name: str, rows: Sequence[dict[str, Any]], description: str) -> None:
    if rows:
        more = f" The first {_TABLE_ROWS} of {len(rows):,}." if len(rows) > _TABLE_ROWS else ""
        artifacts.create_table_artifact(list(rows[:_TABLE_ROWS]), f"{slug(project)}-{name}", description + more)


class ProgressArtifact:
    """An observer that keeps a progress bar in the UI, at one request every few seconds."""

    def __init__(self) -> None:
        self._artifact: UUID | Any = artifacts.create_progress_artifact(0, description="Trials")
        self._shown_at, self._bar = time.monotonic(), ProgressBar()

    def __call__(self, progress: Progress) -> None:
        self._bar(progress)
        if progress.planned and (progress.finished or time.monotonic() - self._shown_at > _PROGRESS_SECONDS):
            cost = "" if progress.cost_usd is None else f", ${progress.cost_usd:,.4f}"
            text = f"{progress.done:,} of {progress.planned:,} trials planned so far{cost}"
            artifacts.update_progress_artifact(self._artifact, 100 * progress.done / progress.planned, text)
            self._shown_at = time.monotonic()
