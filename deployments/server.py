"""Joining the Prefect server that PREFECT_API_URL names, or else the project's own.

Prefect reads its settings when it is first imported, so nothing here imports it before the server is chosen.
"""

import fcntl
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from goldgate.errors import InputError
from goldgate.loopback import is_loopback, password_for
from goldgate.project import Project

DEFAULT_PORT = 4200
_START_SECONDS = 180
_STOP_SECONDS = 8


@dataclass
class Server:
    api_url: str
    own: bool
    log: Path | None = None
    process: "subprocess.Popen[bytes] | None" = None

    @property
    def ui_url(self) -> str:
        return os.environ.get("PREFECT_UI_URL") or self.api_url.rstrip("/").removesuffix("/api")

    def wait_until_up(self) -> None:
        """Call it after importing the flows, which then load while a new server does."""
        deadline = time.monotonic() + (_START_SECONDS if self.own else 0)
        while problem := self.problem():
            if not self.own:
                raise InputError(f"No Prefect server answers at PREFECT_API_URL={self.api_url}: {problem}")
            if time.monotonic() > deadline or (self.process and self.process.poll() is not None):
                raise InputError(f"The Prefect server did not start. Its log is {self.log}.")
            time.sleep(0.1)
        self._sign_in()

    def _sign_in(self) -> None:
        from prefect.client.orchestration import get_client
        from prefect.exceptions import PrefectHTTPStatusError

        try:
            with get_client(sync_client=True) as client:
                client.request("POST", "/flows/count")
        except PrefectHTTPStatusError as error:
            raise InputError(
                f"The Prefect server at {self.api_url} answers {error.response.status_code}. Check PREFECT_API_URL and"
                " PREFECT_API_AUTH_STRING or PREFECT_API_KEY; for goldgate's own server, GOLDGATE_PASSWORD."
            ) from error

    def problem(self) -> str | None:
        opener = build_opener(ProxyHandler({})) if self.own else build_opener()
        try:
            opener.open(f"{self.api_url.rstrip('/')}/health", timeout=10).close()
        except HTTPError as error:
            return None if error.code in (401, 403) else str(error)  # it is there; Prefect's client has the key
        except (OSError, ValueError) as error:
            return str(getattr(error, "reason", error))
        return None


@contextmanager
def prefect_server(
    project: Project, host: str = "127.0.0.1", port: int | None = None, *, start: bool = True
) -> Iterator[Server]:
    """Points this process and its children at a server and at the project. Our own server stops with its last user."""
    assert project.file
    os.environ.update(GOLDGATE_PROJECT=str(project.file), GOLDGATE_STORE=project.store.location)
    os.environ.setdefault("DO_NOT_TRACK", "1")
    if url := os.environ.get("PREFECT_API_URL"):
        yield Server(url, own=False)
        return
    home = project.local_dir / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    if password := password_for(host):
        os.environ["PREFECT_API_AUTH_STRING"] = f"admin:{password}"
    with (home / "users.lock").open("a") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        server = _join_or_start(home, host, port, start)
        os.environ.update(PREFECT_API_URL=server.api_url, PREFECT_HOME=str(home))
        try:
            yield server
        finally:
            _drain_prefect()
            fcntl.flock(users, fcntl.LOCK_UN)
            _wait_for_stop(home, users)


def free_port(host: str, wanted: int | None, usual: int) -> int:
    """The wanted port; with none, the usual one or, if that is taken, any."""
    for port in (usual, 0) if wanted is None else (wanted,):
        with suppress(OSError), socket.create_server((host, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Cannot listen on {host}:{wanted or usual}. Is the port taken? Choose another.")


def _is_free(lock: IO[str], mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _join_or_start(home: Path, host: str, wanted_port: int | None, start: bool) -> Server:
    address, log = home / "address.json", home / "server.log"
    with (home / "start.lock").open("a") as starting, (home / "server.lock").open("a") as running:
        fcntl.flock(starting, fcntl.LOCK_EX)
        if not _is_free(running):
            return Server(json.loads(address.read_text("utf-8"))["api_url"], own=True, log=log)
        if not start:
            raise InputError("No Prefect server is running. Start `goldgate serve`, or set PREFECT_API_URL.")
        port = free_port(host, wanted_port, DEFAULT_PORT)
        origin = f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
        address.write_text(json.dumps({"api_url": f"{origin}/api"}), "utf-8")
        settings = {
            "PREFECT_HOME": str(home),
            "PREFECT_API_URL": f"{origin}/api",
            "PREFECT_UI_API_URL": "/api",
            "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        if not is_loopback(host) or "PREFECT_API_AUTH_STRING" in os.environ:
            settings["PREFECT_SERVER_API_AUTH_STRING"] = os.environ["PREFECT_API_AUTH_STRING"]
        with log.open("w") as output:
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    f"{__package__}.server_process",
                    str(home / "users.lock"),
                    host,
                    str(port),
                ],
                env={**os.environ, **settings},
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[running.fileno()],  # it holds this lock for as long as it lives
                start_new_session=True,
            )
        return Server(f"{origin}/api", own=True, log=log, process=process)


def _drain_prefect() -> None:
    """Logs and task history travel in the background, and would be lost with the server."""
    if "prefect.events.worker" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=_STOP_SECONDS)


def _wait_for_stop(home: Path, users: IO[str]) -> None:
    """The last user waits until the server is gone, so that it leaves no process behind."""
    deadline = time.monotonic() + _STOP_SECONDS
    with (home / "server.lock").open("a") as running:
        while not _is_free(running, fcntl.LOCK_SH) and time.monotonic() < deadline:
            if not _is_free(users) and _is_free(users, fcntl.LOCK_SH):
                return  # others share it still
            fcntl.flock(users, fcntl.LOCK_UN)
            time.sleep(0.05)
