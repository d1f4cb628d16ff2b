"""A regression's trials as shards on Dask. The store is all that the workers share with the flow."""

import itertools
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from prefect import task

from goldgate.errors import InputError
from goldgate.experiment.casting import Job, Observed, Role, RoleKey
from goldgate.experiment.sharding import ShardDesk, play_shard
from goldgate.project import Project
from goldgate.tasks.context import STEP
from goldgate.trace import Trace

_POLL_SECONDS = 0.2
_ROUNDS_PER_SHARD = 16


@task(name="run-shard", **STEP)
def run_shard(location: str, key: str) -> None:
    """Dask runs it again elsewhere if its worker dies, and it then plays only what is not yet stored."""
    play_shard(location, key)


@dataclass
class _Shard:
    key: str
    future: Any
    jobs: list[Job]
    collected: set[int] = field(default_factory=set)


class DaskExecutor:
    def __init__(self, project: Project, roles: Mapping[RoleKey, Role]) -> None:
        try:
            from distributed import LocalCluster
            from prefect_dask.client import PrefectDaskClient
        except ImportError as error:
            raise InputError("`serve.dask` needs prefect-dask. Run: pip install prefect-dask") from error
        logging.getLogger("distributed").setLevel(logging.WARNING)
        settings = project.serve.dask
        assert settings
        self.observed, self._workers = Observed(), settings.workers
        self._shard_trials = _ROUNDS_PER_SHARD * project.settings.concurrency
        self._desk = ShardDesk(project, roles, settings.workers)
        with ExitStack() as stack:
            stack.callback(self._desk.clear)
            cluster = settings.address or stack.enter_context(
                LocalCluster(  # type: ignore[no-untyped-call]
                    n_workers=settings.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, worker_dashboard_address="127.0.0.1:0",
                )
            )  # fmt: skip
            try:
                client = PrefectDaskClient(cluster, set_as_default=False)  # type: ignore[no-untyped-call]
                self._client = stack.enter_context(client)
            except OSError as error:
                raise InputError(f"No Dask scheduler answers at {settings.address}: {error}") from error
            self._stack = stack.pop_all()
        self._location = project.store.location

    def play(self, jobs: Iterator[Job]) -> Iterator[list[tuple[Job, Trace]]]:
        running: list[_Shard] = []
        while True:
            # One shard a worker at most, which is what makes each one's share of the provider's limit add up.
            free = self._workers - len(running)
            runnable = (job for job in jobs if job.role not in self.observed.cannot_run)
            drawn = list(itertools.islice(runnable, free * self._shard_trials))
            running += [self._submit(drawn[place::free]) for place in range(min(free, len(drawn)))]
            if not running:
                return
            time.sleep(_POLL_SECONDS)
            for shard in running[:]:
                done = shard.future.done()
                traces = self._desk.collect(shard.key, self.observed)
                fresh = [place for place in traces if place not in shard.collected]
                shard.collected.update(fresh)
                yield [(shard.jobs[place], traces[place]) for place in fresh]
                if done:
                    self._finish(shard)
                    running.remove(shard)

    def _submit(self, jobs: list[Job]) -> _Shard:
        key = self._desk.post(jobs)
        return _Shard(
            key, self._client.submit(run_shard, self._location, key, key=f"shard-{os.urandom(8).hex()}"), jobs
        )

    def _finish(self, shard: _Shard) -> None:
        from distributed import KilledWorker

        try:
            shard.future.result()
        except KilledWorker as error:
            raise InputError("A shard's Dask workers kept dying. The same flow resumes the run.") from error

    def close(self) -> None:
        self._stack.close()
