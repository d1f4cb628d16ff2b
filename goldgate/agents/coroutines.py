"""Crossing between blocking code and coroutines, so that logic shared by both is written once."""

import contextvars
import functools
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")
_MAX_THREADS = 4096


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
    """Like `asyncio.to_thread`, whose few threads would make concurrent trials queue."""
    import asyncio

    return await asyncio.wrap_future(_threads().submit(contextvars.copy_context().run, function, *args))


def wait_for(awaitable: Awaitable[T]) -> T:
    """Blocks for an awaitable, whether or not this thread has a running loop."""
    import asyncio

    async def result() -> T:
        return await awaitable

    context = contextvars.copy_context()
    return _threads().submit(lambda: context.run(asyncio.run, result())).result()


@functools.cache
def _threads() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MAX_THREADS, "goldgate-call")
