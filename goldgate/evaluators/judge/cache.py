"""Usable answers by the hash of their question, so that nothing is judged twice."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from goldgate.errors import StoreError
from goldgate.evaluators.judge.prompt import Answer
from goldgate.store import Store

_KEPT_IN_MEMORY = 20_000


class Hearing(NamedTuple):
    """What came of asking one model one question."""

    answers: list[Answer] | None
    cost_usd: float | None = 0.0
    problem: str = ""
    """Why there are no answers."""


class AnswerCache:
    def __init__(self, store: Store | None, judge_version: str) -> None:
        """With no store, answers last as long as this object."""
        self._store, self._prefix = store, f"judge/answers/{judge_version}"
        self._recent: dict[str, list[Answer]] = {}
        self._under_way: dict[str, Future[Hearing]] = {}
        self._lock = threading.Lock()

    def find(self, key: str) -> list[Answer] | None:
        answers = self._recent.get(key)
        if answers is None and self._store:
            place = f"{self._prefix}/{key}.json"
            try:
                answers = self._store.find(place, list[Answer])
            except StoreError:  # a damaged answer is asked for again; a store that is down fails here too
                self._store.backend.delete(place)
            if answers is not None:
                self._hold(key, answers)
        return answers

    def keep(self, key: str, answers: list[Answer]) -> None:
        if self._store:
            self._store.write(f"{self._prefix}/{key}.json", answers)
        self._hold(key, answers)

    def _hold(self, key: str, answers: list[Answer]) -> None:
        with self._lock:
            self._recent[key] = answers
            if len(self._recent) > _KEPT_IN_MEMORY:
                del self._recent[next(iter(self._recent))]

    def once(self, key: str, ask: Callable[[], Hearing]) -> Hearing:
        """The kept answers, or those of `ask`. Threads with the same key share one call, which the first pays for."""
        mine: Future[Hearing] = Future()
        with self._lock:
            shared = self._under_way.setdefault(key, mine)
        if shared is not mine:
            return shared.result()._replace(cost_usd=0.0)
        try:
            if (known := self.find(key)) is not None:
                hearing = Hearing(known)
            elif (hearing := ask()).answers is not None:
                self.keep(key, hearing.answers)
        except BaseException as error:
            mine.set_exception(error)
            raise
        else:
            mine.set_result(hearing)
            return hearing
        finally:
            with self._lock:
                del self._under_way[key]
