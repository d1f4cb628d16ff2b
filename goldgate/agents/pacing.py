"""Sending a request through the limiter until the provider takes it."""

import functools
import random
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from goldgate.agents.coroutines import sleep
from goldgate.agents.limiter import Limiter
from goldgate.agents.recorder import Recorder
from goldgate.agents.refusals import Throttled
from goldgate.errors import Unavailable

T = TypeVar("T")
_MAX_REFUSALS = 30
_FIRST_BACKOFF_SECONDS = 0.25


def limiter_for(url: str, work_dir: str | Path | None, limit: dict[str, Any] | None, share: float = 1.0) -> Limiter:
    """The limiter of a URL's host. Without `work_dir` it is shared within this process."""
    return _limiter(urlsplit(url).netloc, work_dir and str(work_dir), tuple((limit or {}).items()), share)


@functools.lru_cache(maxsize=64)
def _limiter(place: str, work_dir: str | None, limit: tuple[tuple[str, Any], ...], share: float) -> Limiter:
    return Limiter(place, work_dir, dict(limit), share)


async def paced(
    attempt: Callable[[], Awaitable[T]],
    limiter: Limiter,
    *,
    blocking: bool,
    recorder: Recorder | None = None,
    outage_retries: int = 3,
) -> T:
    """`attempt` raises `Throttled` or `Unavailable` to be tried again. The time lost is kept off the agent's clock."""
    excused = recorder.excused if recorder else nullcontext
    refusals = outages = 0
    while True:
        with excused():
            turn = await limiter.admit(blocking)
        if recorder:
            recorder.admit()
        began = recorder.now() if recorder else 0.0
        try:
            return await attempt()
        except Unavailable as error:
            if recorder:
                recorder.excuse_since(began)
            if isinstance(error, Throttled):
                limiter.refused(turn, error.retry_after_seconds)
                if (refusals := refusals + 1) >= _MAX_REFUSALS:
                    raise
                continue
            if outages >= outage_retries:
                raise
            with excused():
                await sleep(_FIRST_BACKOFF_SECONDS * 2**outages * random.uniform(0.75, 1.25), blocking)
            outages += 1
