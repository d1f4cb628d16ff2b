"""Content hashes, which are the versions of datasets, agents, evaluators and rules."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

_canonical = msgspec.json.Encoder(order="sorted")
_HASHED_BYTES = 32_000_000


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(value: Any) -> str:
    """A short hash of any JSON-like value, independent of the order of its keys."""
    return digest(_canonical.encode(value))[:16]


def file_hash(path: Path) -> str | None:
    """None when the file cannot be read. A very large one is known by its size and time, to keep runs quick."""
    try:
        status = path.stat()
        if status.st_size > _HASHED_BYTES:
            return f"{status.st_size}@{status.st_mtime_ns}"
        return digest(path.read_bytes())[:32] if path.is_file() else None
    except OSError:
        return None
