"""Telling an agent's own output from an edit, so that no run triggers the next for ever.

What a Python agent writes is seen as it happens. What another program writes is not, and shows only in its timing.
"""

from collections import defaultdict

from prefect.logging import get_logger

from goldgate.project import Project
from goldgate.tasks.context import EVALUATION, turn_at

_RUNS = 3
_log = get_logger("goldgate")


class Echoes:
    """An echo is a file that has changed during several runs, and never between them."""

    def __init__(self) -> None:
        self._during: dict[str, set[str]] = defaultdict(set)
        self._edited: set[str] = set()

    def without(self, project: Project, changed: list[str]) -> list[str]:
        for path in changed:
            file = project.root / path
            if turn := file.exists() and turn_at(project, EVALUATION, file.stat().st_mtime):
                self._during[path].add(turn)
            else:
                self._edited.add(path)
        echoes = [path for path in changed if path not in self._edited and len(self._during[path]) >= _RUNS]
        for path in echoes:
            _log.warning("%s changes only during runs, so it starts none. List it under `snapshot_ignore`.", path)
        return [path for path in changed if path not in echoes]
