"""Which version serves a session. This runs inside the user's service, so it needs only the standard library."""

import hashlib
import json
import logging
import os
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

RECORD_KEY = "rollout.json"
_log = logging.getLogger("goldgate.router")


class Route(str):
    """`"canary"`, `"baseline"` or `"human"`."""

    version: str
    """What to tag the session's traces with, as `goldgate.agent_version`."""


def _route(side: str, version: str) -> Route:
    route = Route(side)
    route.version = version
    return route


class _Plan(NamedTuple):
    salt: str
    buckets: int
    inside: Route
    outside: Route
    expires: float


_NO_ROLLOUT = _Plan("", 0, _route("baseline", "baseline"), _route("baseline", "baseline"), float("inf"))


def bucket(rollout_id: str, session_id: object) -> int:
    """From 0 to 9,999. It does not depend on the share, so a session stays in the canary as that grows."""
    digest = hashlib.sha256(f"{rollout_id}:{session_id}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:4], "big") % 10_000


class Router:
    """Reads the rollout record once now, and then in the background. No failure of that reaches a request.

    `source` is the store (a folder or `s3://bucket/prefix`), or the path or URL of the record. A running rollout
    whose record has been out of reach for `max_stale_seconds` sends everyone to the baseline.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] = ".goldgate",
        *,
        refresh_seconds: float = 5,
        max_stale_seconds: float = 60,
        token: str | None = None,
    ) -> None:
        if not 0 < refresh_seconds < max_stale_seconds:
            raise ValueError("refresh_seconds must be above 0 and below max_stale_seconds")
        self._read = _reader(os.fspath(source), token)
        self._refresh_seconds, self._max_stale_seconds = refresh_seconds, max_stale_seconds
        self._plan, self._failing = _NO_ROLLOUT, False
        self._closed = threading.Event()
        self.refresh()
        self._watch()
        _routers.add(self)

    def route(self, session_id: object) -> Route:
        plan = self._plan
        if not plan.buckets or time.monotonic() > plan.expires:
            return plan.outside
        if session_id is None or session_id == "":
            return plan.inside if plan.buckets >= 10_000 else plan.outside
        return plan.inside if bucket(plan.salt, session_id) < plan.buckets else plan.outside

    def refresh(self) -> bool:
        """Reads the record now, and says whether it could."""
        try:
            content = self._read()
            record = None if content is None else json.loads(content)
            self._plan = _NO_ROLLOUT if record is None else self._parse(record)
        except Exception as error:
            if not self._failing:
                _log.warning("Cannot read the rollout record (%s).", type(error).__name__)
            self._failing = True
        else:
            self._failing = False
        return not self._failing

    def close(self) -> None:
        self._closed.set()

    def _parse(self, record: dict[str, Any]) -> _Plan:
        state, share = record["state"], round(record["percent"] * 100)
        if record["format"] != 1:
            raise ValueError("a newer format")
        return _Plan(
            record["rollout_id"],
            share if state in ("running", "handed_off", "complete") else 0,
            _route("human", "human") if state == "handed_off" else _route("canary", record["canary_version"]),
            _route("baseline", record["baseline_version"]),
            time.monotonic() + self._max_stale_seconds if state == "running" else float("inf"),
        )

    def _watch(self) -> None:
        arguments = (weakref.ref(self), self._closed, self._refresh_seconds)
        threading.Thread(target=_keep_fresh, args=arguments, name="goldgate-router", daemon=True).start()


def _keep_fresh(reference: "weakref.ref[Router]", closed: threading.Event, seconds: float) -> None:
    while not closed.wait(seconds) and (router := reference()):
        router.refresh()
        del router


def _reader(source: str, token: str | None) -> Callable[[], bytes | None]:
    """The function gives None when there is no record."""
    if source.startswith("s3://"):
        from goldgate.store.s3 import S3Backend

        # A client's connections cannot be shared with a forked child.
        backends: dict[int, S3Backend] = {}

        def from_s3() -> bytes | None:
            if os.getpid() not in backends:
                backends[os.getpid()] = S3Backend(source.removesuffix(f"/{RECORD_KEY}"))
            return backends[os.getpid()].get(RECORD_KEY)

        return from_s3
    if source.startswith(("http://", "https://")):
        from urllib.request import Request, urlopen

        def from_url() -> bytes:
            request = Request(source)
            if token:
                request.add_unredirected_header("Authorization", f"Bearer {token}")
            with urlopen(request, timeout=3) as response:
                return bytes(response.read(1_000_000))

        return from_url
    path = Path(source).expanduser().absolute()
    file = path if path.suffix == ".json" else path / RECORD_KEY
    # A folder that is not there is a failure to report, where a missing record only means no rollout yet.
    return lambda: file.read_bytes() if file.exists() or not file.parent.is_dir() else None


def _after_fork() -> None:
    for router in _routers:
        if not router._closed.is_set():
            router._closed = threading.Event()
            router._watch()


_routers: "weakref.WeakSet[Router]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # servers that load the application and then fork lose its threads
    os.register_at_fork(after_in_child=_after_fork)
