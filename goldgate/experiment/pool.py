"""Runs jobs on this machine's workers, and replaces those that hang or die."""

import itertools
import math
import os
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from goldgate.agents.stage import Stage
from goldgate.errors import InputError, RunStopped
from goldgate.experiment.casting import Job, Observed, Role, RoleKey, stage_setup, stimulus_of
from goldgate.experiment.host import timed_out
from goldgate.experiment.links import CallableLink, Inbox, Link, ProcessLink
from goldgate.experiment.restoring import CannotRestore, as_promoted, reinstalled, restored
from goldgate.experiment.snapshots import remember_outputs
from goldgate.experiment.wire import Alive, Finished, Happened, Order, Refused, Report, Setup, Touched
from goldgate.project import Project
from goldgate.trace import Message, Trace

_TRIALS_PER_CORE = 64
_WAITING_TRIALS_PER_CORE = 256
"""For an agent that runs no code of the user's, and mostly waits. Each further process must load the SDK anew."""
_LONE_WORKERS = 8
_LOADING_SECONDS = 180
_SILENCE_GRACE_SECONDS = 3
_WAIT_SECONDS = 0.1


@dataclass
class _Worker:
    role: RoleKey
    link: Link
    jobs: dict[int, Job] = field(default_factory=dict)
    so_far: dict[int, Trace] = field(default_factory=dict)
    """What each running trial has done, in case the process dies."""
    loaded: bool = False
    retiring: bool = False
    ordered_at: float = 0.0


class Pool:
    """One process a role, so that an agent's module-level state behaves as in production; more when it is busy."""

    def __init__(self, project: Project, roles: Mapping[RoleKey, Role], limit_share: float = 1.0) -> None:
        self.observed = Observed()
        self._project, self._roles, self._limit_share = project, roles, limit_share
        self._concurrency, self._timeout = project.settings.concurrency, project.settings.timeout_seconds
        self._processes = {key: _processes_for(role, self._concurrency) for key, role in roles.items()}
        self._inbox: Inbox = SimpleQueue()
        self._workers: dict[Link, _Worker] = {}
        self._setups: dict[RoleKey, Setup] = {}
        self._waiting: deque[Job] = deque()
        self._finished: list[tuple[Job, Trace]] = []
        self._tickets = itertools.count()
        self._isolated: set[RoleKey] = set()
        self._suspects: dict[str, set[tuple[RoleKey, str, int]]] = {}
        self._refusal: InputError | None = None
        self._folders = ExitStack()
        for key, role in roles.items():
            if key[0] == "candidate" and role.function is None and role.snapshot is None:
                self._hire(key)  # it loads while the runner reads the golden set

    def play(self, jobs: Iterator[Job]) -> Iterator[list[tuple[Job, Trace]]]:
        while True:
            finished, self._finished = self._finished, []
            if finished:
                yield finished  # before the next trial starts, so that a kill repeats only those in flight
            running = self._dispatch(jobs)
            sent = all([worker.link.flush() for worker in self._workers.values()])  # noqa: C419 (each must run)
            yield []
            if self._refusal:
                raise self._refusal
            if not running:
                self.observed.unexplained_deaths += self._suspects
                self._suspects = {}
                return
            self._receive(_WAIT_SECONDS if sent else 0.001)

    def wait_until_loaded(self) -> None:
        deadline = time.monotonic() + _LOADING_SECONDS
        while not self._refusal and not all(worker.loaded for worker in self._workers.values()):
            if time.monotonic() > deadline:
                raise InputError(f"The agent did not load within {_LOADING_SECONDS} s.")
            self._receive(_WAIT_SECONDS)
        if self._refusal:
            raise self._refusal

    def close(self) -> None:
        workers, self._workers = self._workers.values(), {}
        for worker in workers:
            if worker.jobs or not worker.loaded:
                worker.link.kill()
            else:
                worker.link.close()
        self._folders.close()

    def _dispatch(self, jobs: Iterator[Job]) -> int:
        running, moment = sum(len(worker.jobs) for worker in self._workers.values()), time.monotonic()
        while running < self._concurrency and not self._refusal:
            job = self._waiting.popleft() if self._waiting else next(jobs, None)
            if job is None:
                break
            worker = None if job.role in self.observed.cannot_run else self._worker_for(job.role)
            if worker:
                ticket = next(self._tickets)
                if not worker.jobs:
                    worker.ordered_at = moment
                worker.jobs[ticket] = job
                worker.link.order(Order(ticket, job.number, stimulus_of(job.case)))
                running += 1
            elif job.role not in self.observed.cannot_run:
                self._waiting.appendleft(job)
                break
        return running

    def _worker_for(self, role: RoleKey) -> _Worker | None:
        alone = role in self._isolated
        most = _LONE_WORKERS if alone else self._processes[role]
        capacity = 1 if alone else -(-self._concurrency // most)
        hired = 0
        for worker in self._workers.values():
            if worker.role == role and not worker.retiring:
                if len(worker.jobs) < capacity:
                    return worker
                hired += 1
        return self._hire(role) if hired < most else None

    def _hire(self, key: RoleKey) -> _Worker | None:
        role, link = self._roles[key], None
        try:
            if key not in self._setups:
                self._setups[key] = self._prepare(role)
        except CannotRestore as error:
            self._refuse(key, Refused(str(error)))
            return None
        if role.function:
            link = CallableLink(Stage(self._setups[key].stage, role.function, role.tools), self._timeout, self._inbox)
        worker = _Worker(key, link or ProcessLink(self._setups[key], self._inbox))
        self._workers[worker.link] = worker
        return worker

    def _prepare(self, role: Role) -> Setup:
        project, snapshot = self._project, role.snapshot
        root = self._folders.enter_context(restored(project, snapshot)) if snapshot else project.root
        stage = stage_setup(project, role, str(root), self._limit_share)
        if snapshot is None:
            return Setup(stage, self._timeout)
        return Setup(stage, self._timeout, as_promoted(project, snapshot), reinstalled(project, snapshot))

    def _receive(self, seconds: float) -> None:
        try:
            self._hear(*self._inbox.get(timeout=seconds))
            for _ in range(self._inbox.qsize()):
                self._hear(*self._inbox.get_nowait())
        except Empty:
            pass
        moment = time.monotonic()
        for worker in list(self._workers.values()):
            patience = self._timeout + _SILENCE_GRACE_SECONDS if worker.loaded else _LOADING_SECONDS
            if worker.jobs and moment - max(worker.link.heard_at, worker.ordered_at) > patience:
                self._lose(worker, hung=True)

    def _hear(self, link: Link, reports: Sequence[Report] | None) -> None:
        worker = self._workers.get(link)
        if worker and reports is None:
            self._lose(worker, hung=False)
        for report in reports or ():
            if worker is None or link not in self._workers:
                return
            if isinstance(report, Finished):
                self._finish(worker, report)
            elif isinstance(report, Happened):
                _note(worker, report)
            elif isinstance(report, Alive):
                worker.loaded = True
            elif isinstance(report, Touched):
                self._touch(worker.role, report)
            else:
                self._refuse(worker.role, report)

    def _touch(self, role: RoleKey, report: Touched) -> None:
        if report.wrote and report.path not in self.observed.wrote:
            self.observed.wrote.add(report.path)
            remember_outputs(self._project, [report.path])
        elif not report.wrote and role[0] == "candidate":
            self.observed.read.add((report.path, report.sha))

    def _finish(self, worker: _Worker, report: Finished) -> None:
        self._finished.append((worker.jobs.pop(report.ticket), report.trace))
        worker.so_far.pop(report.ticket, None)
        worker.retiring |= report.worker != "fine"
        if worker.retiring and (report.worker == "jammed" or not worker.jobs):
            self._dismiss(worker)
            self._waiting.extend(worker.jobs.values())

    def _dismiss(self, worker: _Worker) -> str:
        del self._workers[worker.link]
        return worker.link.kill()

    def _refuse(self, role: RoleKey, report: Refused) -> None:
        if report.stopped or role[0] == "candidate" or self._roles[role].function:
            self._refusal = self._refusal or (RunStopped if report.stopped else InputError)(report.message)
            return
        self.observed.cannot_run[role] = report.message
        for worker in [worker for worker in self._workers.values() if worker.role == role]:
            self._dismiss(worker)

    def _lose(self, worker: _Worker, *, hung: bool) -> None:
        """A process died or froze. Only a trial that was alone in it is blamed; the others run again, each alone."""
        ending = self._dismiss(worker)
        what = "froze" if hung else f"ended with {ending}"
        if not worker.loaded:
            self._refuse(worker.role, Refused(f"The agent's process {what} while it was loading."))
        elif len(worker.jobs) == 1:
            ((ticket, job),) = worker.jobs.items()
            trace = worker.so_far.get(ticket) or Trace()
            trace.messages = trace.messages or [Message("user", job.case.input)]
            trace.error_kind, trace.error = "exited", f"The agent's process {what}."
            self._finished.append((job, timed_out(trace, self._timeout) if hung else trace))
            culprit = (job.role, job.case.case_id, job.number)
            self._suspects = {death: jobs for death, jobs in self._suspects.items() if culprit not in jobs}
        elif worker.jobs:
            self._isolated.add(worker.role)
            self._waiting.extend(worker.jobs.values())
            if worker.role[0] == "candidate":
                suspects = self._suspects.setdefault(f"The agent's process {what}", set())
                suspects.update((job.role, job.case.case_id, job.number) for job in worker.jobs.values())


def _processes_for(role: Role, concurrency: int) -> int:
    trials = _TRIALS_PER_CORE if {"python", "command"} & set(role.agent) else _WAITING_TRIALS_PER_CORE
    return 1 if role.function else min(os.cpu_count() or 1, math.ceil(concurrency / trials))


def _note(worker: _Worker, report: Happened) -> None:
    if report.ticket in worker.jobs:
        trace = worker.so_far.setdefault(report.ticket, Trace())
        trace.messages += filter(None, [report.message])
        trace.tool_calls += filter(None, [report.tool_call])
        trace.model_calls += filter(None, [report.model_call])
