"""Watches which files an agent opens, from inside its worker.

For the candidate this tells what defines it from what it writes. For a baseline it catches the worst bug there is:
reading today's files, and so being the candidate under another name.
"""

import os
import site
import sys
import threading
from collections.abc import Callable, Mapping
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from goldgate.agents import kinds, toolbox, tools
from goldgate.experiment.wire import Refused, Report, Setup, Touched
from goldgate.hashing import file_hash

_WRITING = os.O_WRONLY | os.O_RDWR
_SPAWNING = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"})
_EVENTS = frozenset({"open", "os.rename", "sqlite3.connect", *_SPAWNING})
_RUNS_TOOLS = (tools.__file__, toolbox.__file__)
_RUNS_AGENTS = os.path.dirname(kinds.__file__)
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
        self._promoted, self._reinstalled, self._send = setup.promoted_files, setup.reinstalled, send
        self._written: set[str] = set()
        self._read: dict[str, tuple[int, int]] = {}
        self._as_promoted: set[tuple[str, str]] = set()
        self._inside = threading.local()
        if self._promoted is not None:
            from goldgate.experiment.detours import Detours

            self._detours = Detours(self._today, self._snapshot, self._promoted)
            self._detours.redirect(is_command="command" in setup.stage.agent)

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS and not getattr(self._inside, "hook", False):
                self._hear(event, arguments)

        sys.addaudithook(hook)  # a plain function, since even `id()` calls it and a method costs several times more

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        self._inside.hook = True  # hashing opens files, which would come back here
        try:
            if event == "open":
                if not isinstance(arguments[0], int):
                    self._opened(os.path.abspath(os.fsdecode(arguments[0])), bool(arguments[2] & _WRITING))
            elif event == "os.rename":
                self._opened(os.path.abspath(os.fsdecode(arguments[1])), writing=True)
            elif self._promoted is not None and self._asker() == "agent":
                given = [argument for argument in arguments if not isinstance(argument, Mapping)]  # not the environment
                self._check_unseen_reader(str(given), event)
        finally:
            self._inside.hook = False

    def _opened(self, path: str, writing: bool) -> None:
        if not self._reinstalled and is_installed(path):
            return
        if "/__pycache__/" in path:
            if writing or not path.endswith(".pyc"):
                return
            path = source_from_cache(path)
        if is_installed(path):
            self._check_package(path.rpartition("/site-packages/")[2].partition("/")[0].removesuffix(".py"))
        elif path in self._written:
            return
        elif writing:
            self._written.add(path)
            self._send(Touched(path.encode(errors="replace").decode(), wrote=True))
        elif self._promoted is None:
            self._report_read(path)
        elif (asker := self._asker()) and (path, asker) not in self._as_promoted:
            (self._check_tool_read if asker == "tool" else self._check_agent_read)(path)

    def _report_read(self, path: str) -> None:
        """Again whenever the file has changed, so that an edit shows even if it is undone before the run ends."""
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return
        if self._read.get(path) != (stamp := (status.st_ctime_ns, status.st_size)):
            self._read[path] = stamp
            if sha := file_hash(Path(path)):
                self._send(Touched(path.encode(errors="replace").decode(), wrote=False, sha=sha))

    def _check_agent_read(self, path: str) -> None:
        promoted = self._promoted or {}
        if path.startswith(self._snapshot):
            relative = path.removeprefix(self._snapshot)
            differs = bool(promoted.get(relative)) and file_hash(Path(path)) != promoted[relative]
            self._as_promoted.add((path, "agent"))
            fix = "it was not stored, because it is large or holds a credential"
        else:
            relative = (path if path.startswith(self._today) else os.path.realpath(path)).removeprefix(self._today)
            differs = relative in promoted and file_hash(Path(path)) != promoted[relative]
            fix = "open project files by relative path"
        if differs:
            self._send(Refused(f"it reads {relative}, which is not as it was promoted; {fix}"))

    def _check_tool_read(self, path: str) -> None:
        """The working folder is the snapshot, but the world must be today's on both sides."""
        self._as_promoted.add((path, "tool"))
        relative = path.removeprefix(self._snapshot)
        if relative != path and file_hash(Path(path)) != file_hash(Path(self._today, relative)):
            fix = "have the tool read it when its module loads, or through Path(__file__)"
            self._send(Refused(f"a tool would read the promoted {relative} in place of today's; {fix}"))

    def _check_unseen_reader(self, arguments: str, event: str) -> None:
        """What another program or SQLite opens cannot be heard, so it must have no way to a changed file."""
        path = self._detours.changed_file_named_in(arguments)
        if event in _SPAWNING:
            path = path or self._detours.open_to_children
            for package in self._reinstalled:
                self._check_package(package)
        if path:
            fix = "name project files by relative path"
            self._send(Refused(f"it leads another program to {path}, which is not as it was promoted; {fix}"))

    def _check_package(self, name: str) -> None:
        if name in self._reinstalled:
            fix = "keep its source in the project and install it with `pip install -e`"
            self._send(Refused(f"its code is in the installed package {name}, which has changed; {fix}"))

    def _asker(self) -> Literal["agent", "tool"] | None:
        """By what is nearest on the stack. On a thread of its own, today's code can only have come from a tool."""
        frame: FrameType | None = sys._getframe()
        todays_code = False
        while frame:
            name = frame.f_code.co_filename
            if name.endswith("/linecache.py"):
                return None  # source lines for a traceback
            if name in _RUNS_TOOLS:
                return "tool"
            if name.startswith(_RUNS_AGENTS) or (name.startswith(self._snapshot) and not is_installed(name)):
                return "agent"
            todays_code |= name.startswith(self._today) and not is_installed(name)
            frame = frame.f_back
        return "tool" if todays_code else "agent"
