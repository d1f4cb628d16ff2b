"""What people write for a field, as the value that the field holds. A problem is a `ValueError` with the fix."""

import datetime
import json
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from goldgate.errors import InputError
from goldgate.evaluators.patterns import compiled
from goldgate.tables import Doubtful, doubted, squashed
from goldgate.textfiles import Bare, parse_json

MAX_DEPTH = 100
_TRUTH = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "on"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0", "0.0", "off"), False
)
_MEANT_AS_JSON = re.compile(r"\[\s*[\"'“”‘’{].*|\[[^\[\]]*,[^\[\]]*\]", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.ASCII)


def is_blank(value: Any) -> bool:
    if isinstance(value, Bare):
        return value.value is None
    return value is None or (isinstance(value, str) and not value.strip())


def data(value: Any, depth: int = 0) -> Any:
    """Any value as plain JSON, with its text in NFC."""
    if isinstance(value, Bare | Enum):
        value = value.value
    if isinstance(value, str):
        if not value.isascii():
            value.encode()  # Half a surrogate pair could be stored nowhere.
        return unicodedata.normalize("NFC", str(value))
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a value; leave it out")
        return int(value) if isinstance(value, Decimal) and "." not in str(value) else float(value)
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, Mapping):
        return {text(key): data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [data(item, depth + 1) for item in value]
    if isinstance(value, BaseModel):
        return data(value.model_dump(mode="json"), depth)
    if isinstance(value, datetime.date | datetime.time | UUID):
        return str(value)
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return data(value.tolist(), depth + 1)
    raise ValueError(f"a {type(value).__name__} cannot be stored; use text, numbers, lists and dicts")


def text(value: Any) -> str:
    if isinstance(value, Bare | Decimal):
        return str(value)
    value = data(value)
    if isinstance(value, dict | list):
        raise ValueError("expected text, not a list or an object; put it in quotes")
    return value if isinstance(value, str) else "null" if value is None else str(value).lower()


def text_or_object(value: Any) -> str:
    return json.dumps(data(value), ensure_ascii=False, sort_keys=True) if isinstance(value, Mapping) else text(value)


def label(value: Any) -> str:
    """Without outer spaces, or the invisible marks that come with pasted text."""
    return text(value).strip().strip("\u200b\u200e\u200f\u2060\ufeff").strip()


def number(value: Any) -> int | float:
    if isinstance(value, Bare) or not isinstance(value, str):
        found = data(value)
        if isinstance(found, bool) or not isinstance(found, int | float):
            raise ValueError("expected a number")
    else:
        found = _spelled_number(value)
    if isinstance(found, int) and abs(found) > 2**53:
        raise ValueError("too many digits to compare as a number; check it as text")
    return found or 0  # -0.0 would be another version.


def amount(unit: str) -> Callable[[Any], int | float]:
    """Reads a number that may carry its field's own unit, which `unit` matches."""

    def read(value: Any) -> int | float:
        if type(value) is str and (digits := re.sub(unit, "", value.strip(), flags=re.IGNORECASE)) != value.strip():
            return number(doubted(digits))
        return number(value)

    return read


def _spelled_number(cell: str) -> int | float:
    spelled = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("’", "'")
    if isinstance(cell, Doubtful) or re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", spelled):
        whole, decimal = re.sub("[.,]", "", spelled), spelled.replace(",", ".")
        raise ValueError(f"{spelled} may mean {whole} or {decimal}; write {whole} or {decimal}0")
    if not _PLAIN_NUMBER.fullmatch(spelled):
        grouped = _GROUPED.fullmatch(spelled)
        spelled = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}" if grouped else spelled.replace(",", ".")
    if not _PLAIN_NUMBER.fullmatch(spelled):
        raise ValueError(f"{cell[:40]!r} is not a number; write digits alone, such as 3000 or 0.05")
    return int(spelled) if spelled.lstrip("+-").isdigit() else float(spelled)


def truth(value: Any) -> bool:
    found = _TRUTH.get(unicodedata.normalize("NFKC", label(value)).lower())
    if found is None:
        raise ValueError("expected true or false")
    return found


def choice(options: tuple[str, ...]) -> Callable[[Any], str]:
    """Reads one of `options` in any letter case and spacing."""

    def read(value: Any) -> str:
        if value in options:
            return str(value)
        found = next((option for option in options if option.replace("_", "") == squashed(text(value))), None)
        if found is None:
            raise ValueError(f"{label(value)[:40]!r} is not one of: {', '.join(options)}")
        return found

    return read


def mapping(value: Any) -> Any:
    """An object, which a cell holds as JSON."""
    found = data(parse_json(value.strip()) if isinstance(value, str) and value.lstrip().startswith("{") else value)
    if not isinstance(found, dict):
        raise ValueError('expected an object, such as {"name": "value"}')
    return found


def items(value: Any) -> list[Any]:
    """A list, which a cell holds as JSON. Anything else is one item."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if not isinstance(value, str) or isinstance(value, Bare):
        return list(value) if isinstance(value, list | tuple) else [value]
    cell = value.strip()
    if cell.startswith("["):
        try:
            return list(parse_json(cell, bare=True))
        except ValueError as error:
            # Taken as one item, a mistyped list of forbidden words would never match.
            if _MEANT_AS_JSON.fullmatch(cell):
                raise ValueError(f'{error}; write a list as ["a", "b"], with straight double quotes') from None
    return [cell]


def texts(value: Any) -> list[str]:
    """An empty item checks nothing, so it is left out."""
    return [found for item in items(value) if item is not None and (found := text(item))]


def patterns(value: Any) -> list[str]:
    if isinstance(value, str) and re.match(r"\s*\[(?!\s*[\"“\]]|'.*'\]\s*$)", value):
        value = [value.strip()]  # A class of characters, such as [123] or [a,b].
    try:
        return [compiled(pattern).pattern for pattern in texts(value)]
    except InputError as error:
        raise ValueError(str(error)) from None


def objects(value: Any) -> list[Any]:
    """Items that are objects, or names that stand for one."""
    found = (mapping(item) if isinstance(item, str) and item.startswith("{") else item for item in items(value))
    return [item if isinstance(item, BaseModel) else data(item) for item in found]


def tool_name(value: Any) -> str:
    name = "" if is_blank(value) else label(value)
    if not name or re.search(r"[\s,;|()\[\]{}\"'→>]", name):
        raise ValueError(f'{name[:60]!r} is not the name of one tool; write several as ["lookup", "refund"]')
    return name
