"""The `serve` process: a server, every deployment, the watcher and the dashboard."""

import asyncio
import fcntl
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from goldgate.deployments.server import free_port, prefect_server
from goldgate.errors import InputError
from goldgate.flows.names import load_flow
from goldgate.project import Project

_POLL_SECONDS = 0.5
_FLOWS_AT_ONCE = 16
_TRIGGER_SECONDS = 1.0


def serve(
    project: Project, host: str, port: int | None, dashboard_port: int | None, ready: Callable[[dict[str, str]], None]
) -> None:
    """Runs until SIGINT or SIGTERM. Flow runs in progress are ended, and resume at the next start."""
    project.require("dataset", "agent")
    project.local_dir.mkdir(parents=True, exist_ok=True)
    stop = threading.Event()
    with (project.local_dir / "serve.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"`goldgate serve` is already running for {project.root}.") from None
        with prefect_server(project, host, port) as server:
            dashboard = _start_dashboard(project, host, dashboard_port)
            os.environ.setdefault("GOLDGATE_DASHBOARD_URL", dashboard)
            from prefect.runner import Runner

            from goldgate.deployments.catalogue import deployment_options
            from goldgate.deployments.recovery import recover
            from goldgate.deployments.watcher import Watcher

            options = deployment_options(project)
            flows = {name: load_flow(name) for name in options}
            server.wait_until_up()
            runner = Runner(
                query_seconds=_POLL_SECONDS, prefetch_seconds=0, limit=_FLOWS_AT_ONCE, pause_on_shutdown=False
            )
            deployments: list[Any] = [runner.add_flow(flows[name], **options[name]) for name in options]
            recover(deployments)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: stop.set())
            # On a thread, because the runner's own shutdown would cancel the flow runs that we mean to resume.
            polling = threading.Thread(target=lambda: asyncio.run(runner.start()), daemon=True)
            polling.start()
            time.sleep(_TRIGGER_SECONDS)  # the server loads new triggers in the background
            Watcher(project, stop).start()
            ready({"prefect_ui": server.ui_url, "prefect_api": server.api_url, "dashboard": dashboard})
            while polling.is_alive() and not stop.wait(0.2):
                pass
            asked_to_stop = stop.is_set()
            stop.set()
            _end_flow_runs(runner)
    if not asked_to_stop:
        raise InputError(f"Lost the Prefect server at {server.api_url}.")


def _start_dashboard(project: Project, host: str, port: int | None) -> str:
    import uvicorn

    from goldgate.reports.dashboard import create_app
    from goldgate.reports.report import DASHBOARD_PORT

    port = free_port(host, port, DASHBOARD_PORT)
    server = uvicorn.Server(uvicorn.Config(create_app(project, host), host, port, log_level="warning", log_config=None))
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"


def _end_flow_runs(runner: Any) -> None:
    """The runner is stalled first, or it would report each ended process as a crash and tell the team."""
    stalled = threading.Event()

    async def stall() -> None:
        stalled.set()
        threading.Event().wait()

    if runner.started:
        runner.execute_in_background(stall)
        stalled.wait(5)
    for child in multiprocessing.active_children():
        child.kill()
        child.join()
