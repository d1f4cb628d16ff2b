"""Watches which files an agent opens, from inside its worker.

For the candidate this tells what defines it from what it writes. For a baseline it catches the worst bug there is:
reading today's files, and so being the candidate under another name.
"""

import os
import site
import sys
from collections.abc import Callable
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from goldgate.experiment.wire import Refused, Report, Setup, Touched
from goldgate.hashing import file_hash

_WRITING = os.O_WRONLY | os.O_RDWR
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/bin", "/lib", "/usr/lib", "/usr/bin", "/usr/share", "/System")
_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (
        *_SYSTEM,
        *site.getsitepackages(),
        os.path.dirname(os.__file__),
        os.path.dirname(sys.executable),
        str(Path(__file__).parents[1]),
    )
)


def is_installed(path: str) -> bool:
    """Part of the system, of Python or of a package, whose versions are recorded in place of their files."""
    return path.startswith(_INSTALLED) or "/site-packages/" in path


class FileWatch:
    def __init__(self, setup: Setup, send: Callable[[Report], None]) -> None:
        self._today = os.path.join(setup.stage.world_root, "")
        self._snapshot = os.path.join(setup.stage.agent_root, "")
        self._promoted, self._send = setup.promoted_files, send
        self._seen: set[tuple[str, bool]] = set()
        self._differs: dict[str, bool] = {}
        if self._promoted is not None:
            # An editable install or PYTHONPATH would otherwise lead the baseline's imports back to today's code.
            sys.path[:] = [self._in_snapshot(entry) for entry in sys.path]
        sys.addaudithook(self._hear)

    def check_imports(self) -> None:
        """Catches a baseline whose own entry point was found in today's folder."""
        for module in list(sys.modules.values()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and self._changed_since_promotion(path):
                self._refuse(path)

    def _in_snapshot(self, entry: str) -> str:
        folder = os.path.join(entry, "")
        if not folder.startswith(self._today) or is_installed(folder):
            return entry
        return (self._snapshot + folder[len(self._today) :]).rstrip("/")

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        path, wrote = os.path.abspath(os.fsdecode(arguments[0])), bool(arguments[2] & _WRITING)
        if (path, wrote) in self._seen or is_installed(path):
            return
        if "/__pycache__/" in path:
            if wrote or not path.endswith(".pyc"):
                return
            path = source_from_cache(path)
        if self._promoted is None or wrote:
            self._seen.add((path, wrote))
            self._send(Touched(path.encode(errors="replace").decode(), wrote))
        elif (path, True) not in self._seen:
            asker = self._asker()
            if asker == self._snapshot and self._changed_since_promotion(path):
                self._refuse(path)
            elif asker == self._today and path.startswith(self._snapshot):
                self._check_tool_read(path[len(self._snapshot) :])

    def _check_tool_read(self, relative: str) -> None:
        """The working folder is the snapshot, but the world must be today's on both sides."""
        self._seen.add((self._snapshot + relative, False))
        if file_hash(Path(self._snapshot, relative)) != file_hash(Path(self._today, relative)):
            fix = "have the tool read it when its module loads, or through Path(__file__)"
            self._send(Refused(f"a tool would read the promoted {relative} in place of today's; {fix}"))

    def _asker(self) -> str | None:
        """The folder of the nearest project code on the stack: the snapshot for the agent, today's for a tool."""
        frame: FrameType | None = sys._getframe()
        while frame:
            name = frame.f_code.co_filename
            if name.startswith((self._snapshot, self._today)) and not is_installed(name):
                return self._snapshot if name.startswith(self._snapshot) else self._today
            frame = frame.f_back
        return None

    def _changed_since_promotion(self, path: str) -> bool:
        root = next((root for root in (self._snapshot, self._today) if path.startswith(root)), None)
        if root is None or self._promoted is None or path[len(root) :] not in self._promoted:
            return False
        if path not in self._differs:
            self._differs[path] = False  # hashing opens the file, which comes back here
            self._differs[path] = file_hash(Path(path)) != self._promoted[path[len(root) :]]
        return self._differs[path]

    def _refuse(self, path: str) -> None:
        self._send(Refused(f"it reads {path}, which is not as it was promoted; open project files by relative path"))
