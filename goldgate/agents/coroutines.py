"""Crossing between blocking code and coroutines, so that logic shared by both is written once."""

import contextvars
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")


def drive(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never suspends, with no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    coroutine.close()
    raise RuntimeError("a blocking call tried to suspend")


async def sleep(seconds: float, blocking: bool) -> None:
    if blocking:
        time.sleep(seconds)
    else:
        import asyncio

        await asyncio.sleep(seconds)


async def on_thread(function: Callable[..., T], *args: Any) -> T:
    """Like `asyncio.to_thread`, whose few threads would make trials queue, and a hung tool hold up the exit."""
    import asyncio

    return await asyncio.wrap_future(_started(function, *args))


def wait_for(awaitable: Awaitable[T]) -> T:
    """Blocks for an awaitable, whether or not this thread has a running loop."""
    import asyncio

    async def result() -> T:
        return await awaitable

    return _started(lambda: asyncio.run(result())).result()


def _started(function: Callable[..., T], *args: Any) -> "Future[T]":
    from concurrent.futures import Future

    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future
