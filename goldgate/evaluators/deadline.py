"""A time limit on a user's evaluator, sync or async."""

import signal
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from goldgate.errors import describe

if TYPE_CHECKING:
    import asyncio


class _Overdue(BaseException):
    """No `Exception`, which the evaluator's own retry loop would swallow."""


def _late(seconds: float) -> TimeoutError:
    return TimeoutError(f"it gave no answer in {seconds:g} s (timeout_seconds)")


def _interrupt(*_: object) -> None:
    raise _Overdue


def call_within(function: Callable[[], Any], seconds: float) -> Any:
    """An alarm stops even a runaway pattern, and keeps the call on the thread that its connections belong to."""
    seconds = min(seconds, 1e6)  # Timers overflow on a limit that was set to mean none.
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and hasattr(signal, "setitimer")) or signal.getitimer(signal.ITIMER_REAL)[0]:
        return _call_on_a_thread(function, seconds)
    before = signal.signal(signal.SIGALRM, _interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return function()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Overdue:
        raise _late(seconds) from None
    finally:
        signal.signal(signal.SIGALRM, before)


def _call_on_a_thread(function: Callable[[], Any], seconds: float) -> Any:
    """A late call is left behind. Its thread is a daemon, as an executor's would hold up the exit."""
    from concurrent.futures import Future

    future: Future[Any] = Future()

    def call() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(seconds)
    if not future.done():
        raise _late(seconds)
    return future.result()


@cache
def _loop() -> "asyncio.AbstractEventLoop":
    """One loop for all async evaluators, so that their clients outlive a trial and the caller's loop is no matter."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="goldgate-evaluators", daemon=True).start()
    return loop


def await_within(answer: Awaitable[Any], seconds: float) -> Any:
    import asyncio

    async def finish() -> Any:
        try:
            return await answer
        except SystemExit as stop:  # it would end the loop's thread
            raise RuntimeError(describe(stop)) from None

    future = asyncio.run_coroutine_threadsafe(finish(), _loop())
    try:
        return future.result(seconds)
    except TimeoutError:
        if future.cancel():
            raise _late(seconds) from None
        raise
    finally:
        future.cancel()
