"""Whatever agents and tools hand over, as JSON data that can be stored."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec

MAX_CHARACTERS = 10_000_000
MAX_STATE_CHARACTERS = 50_000_000
MAX_DEPTH = 100
_SCALAR_CHARACTERS = 4
_MAX_INTEGER_BITS = 4096


class TooLarge(Exception):
    """A reply, argument, result or state is past its limit. It counts against the agent."""


def plain(value: Any, what: str, limit: int = MAX_CHARACTERS) -> Any:
    """A copy made of JSON types only. `what` names the value if it is past a limit."""
    left = limit

    def copy(item: Any, depth: int) -> Any:
        nonlocal left
        kind = type(item)
        left -= len(item) if kind is str or kind is bytes else _SCALAR_CHARACTERS
        if left < 0:
            raise TooLarge(f"{what} is over the limit of {limit:,} characters")
        if kind is str:
            return valid_text(item)
        if item is None or kind is bool:
            return item
        if kind is int:
            return item if item.bit_length() <= _MAX_INTEGER_BITS else hex(item)
        if kind is float:
            return item if math.isfinite(item) else str(item)
        if depth > MAX_DEPTH:
            raise TooLarge(f"{what} is nested more than {MAX_DEPTH} deep, or contains itself")
        if kind is dict:
            return {as_text(copy(key, depth + 1)): copy(inner, depth + 1) for key, inner in item.items()}
        if kind is list or kind is tuple:
            return [copy(inner, depth + 1) for inner in item]
        return copy(_simpler(item), depth + 1)

    return copy(value, 0)


def as_text(data: Any) -> str:
    """Plain data as a model or a person reads it: a string as it is, anything else as JSON."""
    return data if isinstance(data, str) else msgspec.json.encode(data).decode()


def reply_text(reply: Any) -> str:
    if type(reply) is str and len(reply) <= MAX_CHARACTERS:
        return valid_text(reply)
    return "" if reply is None else as_text(plain(reply, "the reply"))


def valid_text(text: str) -> str:
    """Lone surrogates, which UTF-8 cannot hold, become U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


_FAMILIES: list[tuple[Any, Any]] = [(Mapping, dict), (list | tuple, list), (str, "".join), (int, int), (float, float)]


def _simpler(item: Any) -> Any:
    if isinstance(item, Enum):
        return item.value
    if isinstance(item, bytes | bytearray):
        return item.decode(errors="replace")
    if isinstance(item, set | frozenset):
        return sorted(item, key=repr)
    for family, simple in _FAMILIES:
        if isinstance(item, family):
            return simple(item)
    kind = type(item)
    if kind.__module__ == "decimal":
        return int(item) if item.is_finite() and item == item.to_integral() else float(item)
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(kind, method):
            return getattr(item, method)()
    if fields := getattr(kind, "__dataclass_fields__", None) or getattr(kind, "__struct_fields__", None):
        return {name: getattr(item, name, None) for name in fields}
    return str(item)
