"""Grades traces as they come: code checks at once, and the judge on threads or, at night, in one batch."""

from collections.abc import Iterator
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Generic, TypeVar

from goldgate.cases.case import Case
from goldgate.evaluators.grader import Grader
from goldgate.evaluators.score import Score
from goldgate.experiment.trial import Trial

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")


class Grading(Generic[T]):
    """`T` is whatever the caller wants back with each graded trial."""

    def __init__(self, grader: Grader, concurrency: int, *, batch: bool = False) -> None:
        self._grader, self._concurrency, self._batch = grader, concurrency, batch
        self._ready: list[tuple[T, Trial]] = []
        self._for_batch: list[tuple[T, Case, Trial]] = []
        self._judged: SimpleQueue[tuple[T, Trial, Future[list[Score]]]] = SimpleQueue()
        self._with_judge = 0
        self._threads: ThreadPoolExecutor | None = None

    def add(self, tag: T, case: Case, trial: Trial) -> None:
        grader = self._grader
        trial.scores = grader.grade(case, trial.trace)
        if grader.judge is None or not grader.needs_judge(case, trial.trace, trial.scores):
            self._ready.append((tag, trial))
        elif self._batch:
            self._for_batch.append((tag, case, trial))
        else:
            from concurrent.futures import ThreadPoolExecutor

            self._threads = self._threads or ThreadPoolExecutor(self._concurrency)
            self._with_judge += 1
            future = self._threads.submit(grader.judge.grade, case, trial.trace)
            future.add_done_callback(lambda done: self._judged.put((tag, trial, done)))

    def ready(self, wait_seconds: float = 0) -> list[tuple[T, Trial]]:
        """The trials that have been graded since the last call."""
        while self._with_judge:
            try:
                tag, trial, future = self._judged.get(timeout=wait_seconds)
            except Empty:
                break
            if future.exception() and self._ready:  # what was paid for is handed over before the run stops
                self._judged.put((tag, trial, future))
                break
            self._with_judge, wait_seconds = self._with_judge - 1, 0
            trial.scores += future.result()
            self._ready.append((tag, trial))
        ready, self._ready = self._ready, []
        return ready

    def rest(self) -> Iterator[list[tuple[T, Trial]]]:
        """Waits for all that is left."""
        waiting, self._for_batch = self._for_batch, []
        if waiting and self._grader.judge:
            verdicts = self._grader.judge.grade_batch([(case, trial.trace) for _, case, trial in waiting])
            for (tag, _, trial), scores in zip(waiting, verdicts, strict=True):
                trial.scores += scores
                self._ready.append((tag, trial))
        while self._ready or self._with_judge:
            yield self.ready(0.1)

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)
