"""Which project a flow works on, and what all tasks have in common."""

import fcntl
import multiprocessing
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from prefect import State
from prefect.cache_policies import NO_CACHE

from goldgate.errors import StoreError
from goldgate.hashing import fingerprint
from goldgate.project import Project, load_project

PROJECT_VARIABLE, STORE_VARIABLE, DASHBOARD_VARIABLE = "GOLDGATE_PROJECT", "GOLDGATE_STORE", "GOLDGATE_DASHBOARD_URL"
EVALUATION = "evaluation"


def _store_failed(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StoreError)


STEP: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": 2,
    "retry_delay_seconds": [2, 10],
    "retry_condition_fn": _store_failed,
}
"""Options for every task. Only a failure of the store is retried: bad input stays bad, and a verdict is no failure."""


def current_project() -> Project:
    """From the environment and not a parameter, so that nobody can point a run at other code from the UI."""
    _end_with_parent()
    return load_project(os.environ.get(PROJECT_VARIABLE), store=os.environ.get(STORE_VARIABLE))


def slug(project: Project) -> str:
    """The project's name in the few characters that Prefect's names, keys and resource ids all allow."""
    plain = re.sub(r"[^a-z0-9]+", "-", project.name.lower()).strip("-")
    return plain if plain == project.name else f"{plain or 'project'}-{fingerprint(project.name)[:6]}"


@contextmanager
def one_at_a_time(project: Project, job: str) -> Iterator[None]:
    """Queues this machine's runs of a job. Unlike a concurrency lease, the lock ends as its holder dies."""
    folder = project.local_dir / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / job).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        began = time.time()
        (folder / job).write_text(f"{began} inf", "utf-8")
        try:
            yield
        finally:
            (folder / job).write_text(f"{began} {time.time()}", "utf-8")


def turn_at(project: Project, job: str, moment: float) -> str | None:
    """A name for the job's latest turn, if the moment lies within it."""
    with suppress(OSError, ValueError):
        began, ended = (project.local_dir / "locks" / job).read_text("utf-8").split()
        return began if float(began) <= moment <= float(ended) else None
    return None


@cache
def _end_with_parent() -> None:
    """A flow's process must not outlive a killed `serve`: the next one resumes the run from its journal."""
    if parent := multiprocessing.parent_process():

        def wait() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
