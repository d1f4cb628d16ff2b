"""Threads that a Python agent starts stay in its trial.

Python gives a new thread an empty context, in which a call of a tool's function would go unrecorded and pass every ban.
"""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from goldgate.agents.observation import playing
from goldgate.agents.tools import current_world


@functools.cache
def follow_threads() -> None:
    """Outside a trial nothing changes. The agent's own context variables are left as they are in production."""
    submit: Callable[..., Any] = ThreadPoolExecutor.submit
    start = threading.Thread.start

    @functools.wraps(submit)
    def submit_in_trial(pool: ThreadPoolExecutor, function: Any, /, *args: Any, **keywords: Any) -> Any:
        if (world := current_world.get()) is None:
            return submit(pool, function, *args, **keywords)
        task = _with(playing, playing.get(), _with(current_world, world, function))
        # The pool's threads may outlive the trial, so they do not inherit it.
        return _with(current_world, None, submit)(pool, task, *args, **keywords)

    @functools.wraps(start)
    def start_in_trial(thread: threading.Thread) -> None:
        if (world := current_world.get()) is not None:
            vars(thread)["run"] = _with(current_world, world, thread.run)
        start(thread)

    ThreadPoolExecutor.submit = submit_in_trial  # type: ignore[method-assign, assignment]
    threading.Thread.start = start_in_trial  # type: ignore[method-assign, assignment]


def _with(variable: ContextVar[Any], value: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **keywords: Any) -> Any:
        outside = variable.set(value)
        try:
            return function(*args, **keywords)
        finally:
            variable.reset(outside)

    return call
