"""Immutable, checksummed records and numbered pointers, on any backend."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from goldgate.errors import InputError, StoreError
from goldgate.hashing import digest, fingerprint
from goldgate.store.backend import Backend, MemoryBackend
from goldgate.store.folder import FolderBackend

FORMAT = 1
DEFAULT_LOCATION = ".goldgate"
_GZIP = 31  # zlib's code for the gzip container
_NEVER_COMMITTED = b"/raw/\n/work/\n"
"""Unredacted traces, and what belongs to one machine."""
_PIECE_ITEMS = 10_000
T = TypeVar("T")


class _Envelope(msgspec.Struct):
    format: int
    sha256: str
    data: msgspec.Raw


class _Entry(msgspec.Struct):
    """A pointer's record. The nonce tells two writers of the same value apart when a write is read back."""

    nonce: str
    value: msgspec.Raw


def now() -> str:
    """The time, as records hold it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def key_part(text: str) -> str:
    """A user's text as one part of a key, so that it can neither add a folder nor leave one."""
    part = quote(text, safe="").replace(".", "%2E")
    return part if 0 < len(part) <= 120 else f"{part[:100]}-{fingerprint(text)}"


class Store:
    """A record whose key ends in `.gz` is compressed. Plain objects, such as reports, go through `backend`."""

    def __init__(self, backend: Backend, location: str, work_dir: Path | None) -> None:
        self.backend = backend
        self.location = location
        self.work_dir = work_dir
        """This machine's journals and caches. None for a store in memory."""

    def write(self, key: str, value: Any) -> bool:
        """Stores a record unless the key is taken, and says whether it did."""
        pieces = _enveloped(value)
        if not key.endswith(".gz"):
            return self.backend.put(key, b"".join(pieces))
        gzip = zlib.compressobj(1, wbits=_GZIP)
        return self.backend.put(key, b"".join([*map(gzip.compress, pieces), gzip.flush()]))

    def add(self, prefix: str, value: Any, suffix: str = ".json.gz") -> str:
        """Stores a record under its own hash, and returns the key."""
        data = msgspec.json.encode(value)
        key = f"{prefix}/{digest(data)[:24]}{suffix}"
        self.write(key, msgspec.Raw(data))
        return key

    def find(self, key: str, kind: type[T]) -> T | None:
        stored = self.backend.get(key)
        if stored is None:
            return None
        try:
            text = zlib.decompress(stored, _GZIP) if key.endswith(".gz") else stored
            envelope = msgspec.json.decode(text, type=_Envelope)
            if envelope.format > FORMAT:
                raise StoreError(f"{self.location}/{key} was written by a newer goldgate. Upgrade to read it.")
            if hashlib.sha256(envelope.data).hexdigest() != envelope.sha256:
                raise ValueError("its checksum does not match")
            return msgspec.json.decode(envelope.data, type=kind)
        except (ValueError, zlib.error, msgspec.DecodeError) as error:
            raise self._damaged(key, error) from error

    def _damaged(self, key: str, error: Exception) -> StoreError:
        return StoreError(f"{self.location}/{key} is damaged ({error}). Restore it from a backup.")

    def read(self, key: str, kind: type[T]) -> T:
        value = self.find(key, kind)
        if value is None:
            raise StoreError(f"{self.location}/{key} is missing. Restore it from a backup.")
        return value

    def append(self, pointer: str, value: Any, *, after: int | None = None) -> int | None:
        """Adds a pointer's next record and returns its number, from 1. Racing writers each get their own.

        With `after` it is a compare-and-swap: None when record `after` is no longer the last.
        """
        entry = _Entry(os.urandom(8).hex(), msgspec.Raw(msgspec.json.encode(value)))
        number = (self.length(pointer) if after is None else after) + 1
        while not self.write(_entry_key(pointer, number), entry):
            if after is not None:
                return None
            number += 1
        return number

    def length(self, pointer: str) -> int:
        """The number of a pointer's last record; 0 when it has none."""
        keys = self.backend.keys(f"pointers/{pointer}/@/")
        number = keys[-1].rpartition("/")[2].removesuffix(".json") if keys else "0"
        if not number.isdecimal():
            raise StoreError(f"{self.location}/{keys[-1]} is not a numbered record. Move it out of the store.")
        return int(number)

    def entry(self, pointer: str, number: int, kind: type[T]) -> T:
        key = _entry_key(pointer, number)
        try:
            return msgspec.json.decode(self.read(key, _Entry).value, type=kind)
        except msgspec.DecodeError as error:
            raise self._damaged(key, error) from error

    def latest(self, pointer: str, kind: type[T]) -> T | None:
        number = self.length(pointer)
        return self.entry(pointer, number, kind) if number else None

    def history(self, pointer: str, kind: type[T]) -> list[T]:
        """Oldest first."""
        return [self.entry(pointer, number, kind) for number in range(1, self.length(pointer) + 1)]


def _enveloped(value: Any) -> Iterator[bytes | memoryview]:
    """An `_Envelope` in pieces, so that the index of a million trials is never in memory as one text."""
    checksum = hashlib.sha256()
    yield b'{"format":%d,"data":' % FORMAT
    for piece in _encoded(value):
        checksum.update(piece)
        yield piece
    yield b',"sha256":"%s"}' % checksum.hexdigest().encode()


def _encoded(value: Any) -> Iterator[bytes | memoryview]:
    if isinstance(value, msgspec.Raw):
        yield memoryview(value)
    elif isinstance(value, list) and value:
        for start in range(0, len(value), _PIECE_ITEMS):
            yield (b"," if start else b"[") + msgspec.json.encode(value[start : start + _PIECE_ITEMS])[1:-1]
        yield b"]"
    else:
        yield msgspec.json.encode(value)


def _entry_key(pointer: str, number: int) -> str:
    return f"pointers/{pointer}/@/{number:08d}.json"


def open_store(location: str | os.PathLike[str] = DEFAULT_LOCATION, root: Path | None = None) -> Store:
    """A folder (relative to `root`), `s3://bucket/prefix` or `memory://`."""
    location, root = os.fspath(location), root or Path.cwd()
    if location == "memory://":
        return Store(MemoryBackend(), location, None)
    if location.startswith("s3://"):
        from goldgate.store.s3 import S3Backend

        location = location.rstrip("/")
        return Store(S3Backend(location), location, root / DEFAULT_LOCATION / "work" / fingerprint(location))
    if "://" in location:
        raise InputError(f"The store {location!r} is neither a folder nor s3://bucket/prefix.")
    folder = (root / Path(location).expanduser()).resolve()
    return Store(FolderBackend(folder, ignored=_NEVER_COMMITTED), str(folder), folder / "work")
