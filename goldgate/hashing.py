"""Content hashes, which are the versions of datasets, agents, evaluators and rules."""

import hashlib
from typing import Any

import msgspec

_canonical = msgspec.json.Encoder(order="sorted")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(value: Any) -> str:
    """A short hash of any JSON-like value, independent of the order of its keys."""
    return digest(_canonical.encode(value))[:16]
