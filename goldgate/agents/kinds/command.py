"""An agent that is a program: the request on its standard input, the response on its standard output."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from goldgate.agents.exchange import RemoteAgent, read_response
from goldgate.agents.kinds.base import AgentFailed
from goldgate.agents.setup import StageSetup
from goldgate.agents.world import World
from goldgate.errors import InputError, Unavailable
from goldgate.trace import Trace

_INSTALLED = re.compile(r"(^|/)(\.?venv|node_modules)/")
"""Folders of installed packages, which no snapshot holds."""
_STDERR_BYTES = 1500
_POLL_SECONDS = 0.05


def build(words: Sequence[str], setup: StageSetup) -> "CommandAgent":
    return CommandAgent(words, setup)


class CommandAgent(RemoteAgent):
    def __init__(self, words: Sequence[str], setup: StageSetup) -> None:
        super().__init__()
        self._root, self._today = setup.agent_root, setup.world_root
        self._words = [self._relocated(word) for word in words]
        self._environment = dict(os.environ)
        self._environment.setdefault("PYTHONDONTWRITEBYTECODE", "1")
        if self._root != self._today:
            for name in {"PATH", "PYTHONPATH", "NODE_PATH"} & self._environment.keys():
                entries = self._environment[name].split(os.pathsep)
                self._environment[name] = os.pathsep.join(map(self._relocated, entries))
            packages = Path(self._today, "node_modules")
            if packages.is_dir():
                with suppress(FileExistsError):
                    Path(self._root, "node_modules").symlink_to(packages)
        self._words[0] = self._program(self._words[0])
        self._groups = _Groups()

    async def exchange(self, request: bytes, world: World) -> bytes:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._words,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                cwd=self._root,
                env=self._environment,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"Cannot start the agent `{shlex.join(self._words)}`: {error.strerror}.") from error
        self._groups.watch(world, process.pid)
        assert process.stdin and process.stderr
        process.stdin.write(request + b"\n")
        process.stdin.close()
        complaints = asyncio.create_task(_tail(process.stderr))
        reaper = asyncio.create_task(self._end_group_on_exit(process, world))
        try:
            response = await read_response(process.stdout)
            code, said = await process.wait(), await complaints
        finally:
            reaper.cancel()
            complaints.cancel()
            self._groups.end(world)
        if code == os.EX_TEMPFAIL:
            raise Unavailable(f"the agent says that its provider is unavailable: {said}")
        if code:
            ending = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
            raise AgentFailed(f"the command {ending}: {said}" if said else f"the command {ending}")
        return response

    def finish(self, world: World, trace: Trace) -> None:
        self._groups.end(world)
        super().finish(world, trace)

    async def close(self) -> None:
        self._groups.close()
        await super().close()

    async def _end_group_on_exit(self, process: asyncio.subprocess.Process, world: World) -> None:
        """A child left in the background would hold the pipes open, and `wait` waits for those too."""
        while process.returncode is None:
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_POLL_SECONDS)
        self._groups.end(world)

    def _relocated(self, word: str) -> str:
        """For a baseline, a path into today's folder leads into the snapshot instead, except to installed packages."""
        if self._root == self._today:
            return word
        if _INSTALLED.search(word):
            return os.path.join(self._today, word) if os.path.exists(os.path.join(self._today, word)) else word
        if word.startswith(sys.prefix + os.sep):
            return word
        return re.sub(rf"{re.escape(self._today)}(?=/|$)", lambda _: self._root, word)

    def _program(self, name: str) -> str:
        path = os.path.join(self._root, name) if os.sep in name else name
        if found := shutil.which(path, path=self._environment.get("PATH")):
            return found
        if os.path.isfile(os.path.join(self._root, name)):
            raise InputError(
                f"Cannot run {name!r}. Put its interpreter first, or make it executable and write ./{name}."
            )
        raise InputError(f"The agent's program {name!r} was not found. Install it, or fix `command`.")


class _Groups:
    """Each trial's process group. A shell holds the list, and kills what is on it if this process dies first."""

    _GUARD = 'while read -r line; do groups=$line; done; for group in $groups; do kill -9 "-$group"; done 2>/dev/null'

    def __init__(self) -> None:
        self._by_world: dict[World, int] = {}
        self._lock = threading.Lock()
        self._guard = subprocess.Popen(["/bin/sh", "-c", self._GUARD], stdin=subprocess.PIPE, start_new_session=True)

    def watch(self, world: World, group: int) -> None:
        with self._lock:
            self._by_world[world] = group
            self._tell()

    def end(self, world: World) -> None:
        with self._lock:
            if group := self._by_world.pop(world, None):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGKILL)
                self._tell()

    def close(self) -> None:
        with self._lock:
            self._guard.communicate()

    def _tell(self) -> None:
        if (pipe := self._guard.stdin) and not pipe.closed:
            pipe.write(" ".join(map(str, self._by_world.values())).encode() + b"\n")
            pipe.flush()


async def _tail(stream: asyncio.StreamReader) -> str:
    tail = b""
    while piece := await stream.read(2**16):
        tail = (tail + piece)[-_STDERR_BYTES:]
    return tail.decode(errors="replace").strip()
