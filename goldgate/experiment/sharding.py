"""Trials played on another machine, which reads its work from the store and writes its traces back."""

import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from goldgate.cases.case import Case
from goldgate.errors import InputError, StoreError
from goldgate.experiment.casting import Job, Observed, Role, RoleKey, stimulus_of
from goldgate.experiment.pool import Pool
from goldgate.experiment.restoring import CannotRestore, restored
from goldgate.experiment.snapshots import Snapshot, capture
from goldgate.project import Project, ProjectSettings
from goldgate.store import Store, open_store
from goldgate.trace import Trace

_FLUSH_SECONDS = 0.5
_WORKER_SETTINGS = {"tools", "simulated_user", "costs", "limits", "timeout_seconds"}


class _Cast(msgspec.Struct):
    root: str
    files: Snapshot
    settings: dict[str, Any]
    roles: list[tuple[RoleKey, dict[str, Any], Snapshot | None]]
    limit_share: float


class _Work(msgspec.Struct):
    cast: str
    jobs: list[tuple[RoleKey, int, dict[str, Any]]]


class _Part(msgspec.Struct):
    traces: dict[int, Trace]
    """By the job's place in its shard."""
    read: set[tuple[str, str]]
    wrote: set[str]
    cannot_run: list[tuple[RoleKey, str]]
    unexplained_deaths: list[str]


class ShardDesk:
    """The flow's side: posts shards, and collects what comes back."""

    def __init__(self, project: Project, roles: Mapping[RoleKey, Role], workers: int) -> None:
        self._store, self._prefix = project.store, f"shards/{os.urandom(8).hex()}"
        self._posted, self._collected = 0, set[str]()
        settings = project.settings.model_dump(mode="json", include=_WORKER_SETTINGS, exclude_defaults=True)
        settings["concurrency"] = -(-project.settings.concurrency // workers)
        cast = [(key, role.agent, role.snapshot) for key, role in roles.items()]
        whole = _Cast(str(project.root), capture(project, None, []), settings, cast, 1 / workers)
        self._cast = self._store.add(self._prefix, whole)

    def post(self, jobs: Sequence[Job]) -> str:
        self._posted += 1
        key = f"{self._prefix}/{self._posted}"
        work = [(job.role, job.number, msgspec.to_builtins(stimulus_of(job.case))) for job in jobs]
        self._store.write(f"{key}.json.gz", _Work(self._cast, work))
        return key

    def collect(self, key: str, observed: Observed) -> dict[int, Trace]:
        """The traces that have arrived since the last call."""
        traces: dict[int, Trace] = {}
        for name in self._store.backend.keys(f"{key}/"):
            if name not in self._collected:
                self._collected.add(name)
                part = self._store.read(name, _Part)
                traces = part.traces | traces
                observed.read |= part.read
                observed.wrote |= part.wrote
                observed.cannot_run |= part.cannot_run
                observed.unexplained_deaths += part.unexplained_deaths
        return traces

    def clear(self) -> None:
        with suppress(StoreError):
            for key in self._store.backend.keys(f"{self._prefix}/"):
                self._store.backend.delete(key)


def play_shard(location: str, key: str) -> None:
    """The worker's side. It plays the jobs that have no stored trace, in a copy of the project."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="goldgate-")))
        store = Store(open_store(location, scratch).backend, location, scratch)
        work = store.read(f"{key}.json.gz", _Work)
        cast = store.read(work.cast, _Cast)
        settings = ProjectSettings.model_validate(cast.settings)
        try:
            root = stack.enter_context(restored(Project(Path(cast.root), settings, opened=store), cast.files))
        except CannotRestore as error:
            raise InputError(f"The project cannot be copied to a worker: {error}.") from error
        roles = {role: Role(agent, snapshot) for role, agent, snapshot in cast.roles}
        pool = stack.enter_context(closing(Pool(Project(root, settings, opened=store), roles, cast.limit_share)))
        done = {place for name in store.backend.keys(f"{key}/") for place in store.read(name, _Part).traces}
        jobs = {
            place: Job(role, Case.model_validate(stimulus), number)
            for place, (role, number, stimulus) in enumerate(work.jobs)
            if place not in done
        }
        places = {id(job): place for place, job in jobs.items()}
        traces: dict[int, Trace] = {}

        def flush() -> None:
            seen = pool.observed
            read = {(path.replace(str(root), cast.root, 1), sha) for path, sha in seen.read}
            wrote = {path.replace(str(root), cast.root, 1) for path in seen.wrote}
            part = _Part(traces, read, wrote, list(seen.cannot_run.items()), seen.unexplained_deaths)
            store.write(f"{key}/{time.time_ns()}-{os.urandom(4).hex()}.json.gz", part)
            traces.clear()

        stack.callback(flush)
        flushed_at = time.monotonic()
        for finished in pool.play(iter(jobs.values())):
            traces.update((places[id(job)], trace) for job, trace in finished)
            if traces and time.monotonic() - flushed_at > _FLUSH_SECONDS:
                flush()
                flushed_at = time.monotonic()
