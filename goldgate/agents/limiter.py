"""One adaptive request limiter a provider, shared by the processes of a machine through a small file.

It starts quickly but not all at once, so that an unknown limit costs few refusals. A refusal pauses everyone. Requests
then go on just under the rate that was accepted in the last second, and speed up again slowly at first and then
quickly, as in TCP CUBIC (RFC 9438).
"""

import asyncio
import fcntl
import os
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from goldgate.errors import Unavailable
from goldgate.hashing import fingerprint

_FIRST_RATE, _FIRST_BURST, _FIRST_GROWTH = 250.0, 24.0, 1.015
_UNLIMITED_RATE = 100_000.0
_HEADROOM, _DOUBLING_SECONDS = 0.96, 24.0
_FEW, _CAREFUL_RATE, _CAREFUL_GROWTH = 10, 20.0, 1.1
"""With fewer accepted requests than `_FEW` the limit cannot be estimated, so the rate starts low and grows quickly."""
_BURST_SECONDS = 0.2
_SLICES = 20
_FIRST_PAUSE_SECONDS, _MAX_DOUBLINGS = 0.2, 4
_HOPELESS_PAUSES = 6
_IDLE_SECONDS = 120.0
_FILE_BYTES = 512


class _State(msgspec.Struct, array_like=True):
    rate: float = _FIRST_RATE
    growth: float = _FIRST_GROWTH
    limit: float = 0.0
    """The estimated limit in requests a second, or 0."""
    since_cut: int = 0
    """Requests sent and not refused since the last pause."""
    sent: int = 0
    last_refused: int = 0
    tokens: float = _FIRST_BURST
    refilled_at: float = 0.0
    cut_at: float = 0.0
    paused_until: float = 0.0
    estimating: bool = False
    barren_pauses: int = 0
    """Pauses in a row with no request accepted between them."""
    last_slice: int = 0
    accepted: list[int] = msgspec.field(default_factory=lambda: [0] * _SLICES)
    """Requests sent and not refused in each slice of the last second."""


class Turn(NamedTuple):
    at: float
    number: int


class Limiter:
    def __init__(self, place: str, work_dir: str | Path | None, limit: Mapping[str, Any], share: float = 1.0) -> None:
        """`place` is the provider's host and port; `limit` is its entry under `limits:`."""
        self._place = place
        per_minute = limit.get("requests_per_minute")
        self._ceiling = per_minute * share / 60 if per_minute else _UNLIMITED_RATE
        self._max_pause_seconds = limit.get("max_pause_seconds", 60.0)
        self._state, self._lock = _State(), threading.Lock()
        self._thread_queue = threading.Lock()
        self._task_queues: weakref.WeakKeyDictionary[Any, asyncio.Lock] = weakref.WeakKeyDictionary()
        self._file: int | None = None
        if work_dir is not None:
            os.makedirs(work_dir, exist_ok=True)
            self._file = os.open(Path(work_dir, f"limiter-{fingerprint(place)}"), os.O_RDWR | os.O_CREAT, 0o600)
            weakref.finalize(self, os.close, self._file)

    async def admit(self, blocking: bool) -> Turn:
        """Waits for a turn. Only the first in line watches the clock."""
        if blocking:
            with self._thread_queue:
                while not isinstance(taken := self._take(), Turn):
                    time.sleep(taken)
        else:
            async with self._task_queues.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                while not isinstance(taken := self._take(), Turn):
                    await asyncio.sleep(taken)
        return taken

    def refused(self, turn: Turn, retry_after_seconds: float | None) -> None:
        """Requests that were already on their way when a pause began do not start another."""
        with self._shared() as state:
            now, position = time.time(), int(turn.at * _SLICES)
            state.since_cut, state.last_refused = max(0, state.since_cut - 1), max(state.last_refused, turn.number)
            if state.last_slice - position < _SLICES:
                state.accepted[position % _SLICES] = max(0, state.accepted[position % _SLICES] - 1)
            pause = retry_after_seconds or 0.0
            if turn.at >= state.cut_at and not state.estimating:
                state.cut_at, state.estimating = now, True
                barren = state.barren_pauses if state.since_cut < _FEW else 0
                if retry_after_seconds is None or barren > 1:
                    pause = max(pause, _FIRST_PAUSE_SECONDS * 2 ** min(barren, _MAX_DOUBLINGS))
            state.paused_until = max(state.paused_until, now + min(pause, self._max_pause_seconds))

    def _take(self) -> Turn | float:
        """A turn, or the seconds to wait before asking again."""
        with self._shared() as state:
            now = time.time()
            if now < state.paused_until:
                if state.barren_pauses >= _HOPELESS_PAUSES and not state.since_cut:
                    raise Unavailable(f"{self._place} keeps refusing every request as over its rate limit")
                return min(state.paused_until - now, 1.0)
            if state.estimating:
                _estimate(state, now)
            rate = min(state.rate, self._ceiling)
            burst = max(1.0, rate * _BURST_SECONDS)
            state.tokens = min(state.tokens + max(0.0, now - state.refilled_at) * rate, burst)
            if not state.refilled_at:
                state.tokens = min(_FIRST_BURST, burst)
            state.refilled_at = now
            if state.tokens < 1:
                return (1 - state.tokens) / rate
            state.tokens -= 1
            _count(state, now)
            _speed_up(state)
            return Turn(now, state.sent)

    @contextmanager
    def _shared(self) -> Iterator[_State]:
        with self._lock:
            if self._file is None:
                yield self._state
                return
            fcntl.flock(self._file, fcntl.LOCK_EX)
            try:
                state = _stored(os.pread(self._file, _FILE_BYTES, 0))
                yield state
                os.pwrite(self._file, msgspec.json.encode(state).ljust(_FILE_BYTES), 0)
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)


def _stored(data: bytes) -> _State:
    """What an earlier run learnt is dropped once it is old, or from a clock that has since been set back."""
    try:
        state = msgspec.json.decode(data, type=_State)
    except msgspec.DecodeError:
        return _State()
    now = time.time()
    fresh = state.refilled_at <= now + 1 and now - max(state.refilled_at, state.paused_until) < _IDLE_SECONDS
    return state if fresh else _State()


def _estimate(state: _State, now: float) -> None:
    """Runs as a pause ends, when the refusals of every request that was on its way are in."""
    accepted = sum(state.accepted)
    if not state.since_cut or state.sent - state.last_refused >= _FEW:
        # Neither a pause that was too short nor a stray refusal among accepted requests says where the limit is.
        state.rate = state.rate if state.limit else max(state.rate / 2, _CAREFUL_RATE)
    elif accepted < _FEW:
        state.limit, state.rate, state.growth = 0.0, _CAREFUL_RATE, _CAREFUL_GROWTH
    else:
        state.limit = min(accepted, state.rate)
        state.rate = state.limit * _HEADROOM
    state.barren_pauses = 0 if state.since_cut else state.barren_pauses + 1
    state.estimating, state.since_cut, state.tokens, state.refilled_at = False, 0, 1.0, now


def _count(state: _State, now: float) -> None:
    position = int(now * _SLICES)
    for passed in range(max(state.last_slice + 1, position - _SLICES + 1), position + 1):
        state.accepted[passed % _SLICES] = 0
    state.last_slice, state.sent = position, state.sent + 1
    state.accepted[position % _SLICES] += 1


def _speed_up(state: _State) -> None:
    """By requests and not by the clock, so that a quiet spell earns nothing."""
    state.since_cut += 1
    if state.limit:
        rate = state.limit * (_HEADROOM + (state.since_cut / state.limit / _DOUBLING_SECONDS) ** 4)
    else:
        rate = state.rate * state.growth
    state.rate = min(rate, _UNLIMITED_RATE)
