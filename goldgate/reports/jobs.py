"""Work that may outlast a request: the page says so, and reloads until it is done."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")
_PATIENCE_SECONDS = 0.4


class Jobs(Generic[T]):
    def __init__(self) -> None:
        self._jobs: dict[Hashable, Future[T]] = {}
        self._threads, self._lock = ThreadPoolExecutor(2), Lock()

    def start(self, key: Hashable, work: Callable[[], T]) -> None:
        """Unless the same work is under way, or waits to be collected."""
        with self._lock:
            if key not in self._jobs:
                self._jobs[key] = self._threads.submit(work)

    def collect(self, key: Hashable) -> Future[T] | None:
        """The job after a short wait, or None if there is none. A finished job is then forgotten."""
        job = self._jobs.get(key)
        if job and wait([job], _PATIENCE_SECONDS).done:
            self._jobs.pop(key, None)
        return job

    def outcome(self, key: Hashable, work: Callable[[], T]) -> T | None:
        """What the work gives, or None while it is under way."""
        self.start(key, work)
        job = self.collect(key)
        return job.result() if job and job.done() else None
