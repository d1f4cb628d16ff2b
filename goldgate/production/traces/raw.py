"""The raw prefix: the only place that holds traces as they came, and the only one that expires."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

import msgspec

from goldgate.hashing import digest
from goldgate.production.traces.bundle import Bundle
from goldgate.production.traces.reading import Rejected
from goldgate.store import Store

INBOX = "raw/inbox/"
RECEIVED = INBOX + "received/"
"""Where the receiver puts what it was sent."""
REJECTED = "raw/rejected/"
_BATCHES = "raw/traces/"
_decoder = msgspec.json.Decoder(Bundle)


def _day(days_ago: int = 0) -> str:
    return f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%d}"


def save_bundles(store: Store, encoded: dict[int, msgspec.Raw]) -> str:
    return store.add(_BATCHES + _day(), encoded)


def load_bundles(store: Store, places: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Bundle]]:
    """For each trace's key and batch, its bundle. Those that have expired are left out."""
    by_batch = defaultdict(list)
    for key, batch in places:
        by_batch[batch].append(key)
    for batch, keys in by_batch.items():
        if stored := store.find(batch, dict[int, msgspec.Raw]):
            yield from ((key, _decoder.decode(stored[key])) for key in keys)


def set_aside(store: Store, records: list[Rejected]) -> None:
    if records:
        store.add(REJECTED + _day(), records)


def keep_unreadable(store: Store, content: bytes) -> None:
    store.backend.put(f"{REJECTED}{_day()}/{digest(content)[:24]}.unreadable", content)


def expire(store: Store, retention_days: int) -> int:
    """Deletes what was stored more than this many days ago, and returns the number of objects."""
    oldest = _day(retention_days)
    keys = [key for prefix in (_BATCHES, REJECTED) for key in store.backend.keys(prefix)]
    expired = [key for key in keys if key.split("/")[2] < oldest]
    for key in expired:
        store.backend.delete(key)
    return len(expired)
