"""Whether an expected JSON value is contained in an actual one, and the `$` matchers that loosen or tighten that."""

from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple

from goldgate.errors import InputError
from goldgate.evaluators.pairing import pair_up
from goldgate.evaluators.patterns import compiled, nfc, search
from goldgate.evaluators.wording import show

ABSENT: Any = object()
"""Stands for a key that is not there, which differs from null."""


class Mismatch(NamedTuple):
    path: str
    expected: Any
    actual: Any

    def __str__(self) -> str:
        expected, actual = ("nothing" if value is ABSENT else show(value, 100) for value in self[1:])
        return f"{self.path}{': ' if self.path else ''}expected {expected}, got {actual}"

    def as_data(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not ABSENT}


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _settled(number: float) -> float:
    """Without the noise of binary arithmetic, which makes 100 - 99.99 come to 0.010000000000005116."""
    return round(number, 9) if abs(number) >= 1 else float(f"{number:.10g}")


def is_close(actual: Any, expected: float, tolerance: float) -> bool:
    """In decimal, as people wrote the numbers: 1.1 is within 0.1 of 1."""
    exact = Decimal(str(actual))
    distances = (abs(Decimal(str(number)) - Decimal(str(expected))) for number in (exact, _settled(float(exact))))
    return any(distance.is_finite() and distance <= Decimal(str(tolerance)) for distance in distances)


def canonical(value: Any) -> Hashable:
    """A key that two JSON values share when they are equal: true is not 1, 5 is 5.0, and text is in NFC."""
    if isinstance(value, str):
        return nfc(value)
    if isinstance(value, float):
        return _settled(value)
    if isinstance(value, dict):
        return frozenset((nfc(str(key)), canonical(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(canonical, value))
    return (bool, value) if isinstance(value, bool) else value if isinstance(value, Hashable) else repr(value)


def pair_values(expected: Any, actual: Any) -> dict[int, int]:
    """A plain value is looked up, so that long lists of them need no match of every pair."""
    places: dict[Hashable, list[int]] = {}
    for at, item in enumerate(actual):
        places.setdefault(canonical(item), []).append(at)

    def options(wanted: Any) -> list[int]:
        if isinstance(wanted, dict | list | tuple):
            return [at for at, item in enumerate(actual) if matches(wanted, item)]
        return places.get(canonical(wanted), [])

    return pair_up([options(wanted) for wanted in expected])


def _contains(expected: list[Any], actual: Any) -> bool:
    return isinstance(actual, list | tuple) and len(pair_values(expected, actual)) == len(expected)


class _Matcher(NamedTuple):
    takes: str
    holds: Callable[[Any, Any], bool]
    """Of the matcher's operand and the actual value."""


_OPERANDS: dict[str, Callable[[Any], bool]] = {
    "a number": is_number,
    "a number from 0 up": lambda value: is_number(value) and value >= 0,
    "a whole number or a matcher": lambda value: (type(value) is int and value >= 0) or is_matcher(value),
    "text": lambda value: isinstance(value, str),
    "a list that is not empty": lambda value: isinstance(value, list | tuple) and bool(value),
    "true": lambda value: value is True,
    "any value": lambda value: True,
}
_MATCHERS = {
    "$approx": _Matcher("a number", lambda _, actual: is_number(actual)),
    "$within": _Matcher("a number from 0 up", lambda _, actual: True),
    "$min": _Matcher("a number", lambda low, actual: is_number(actual) and actual >= low),
    "$max": _Matcher("a number", lambda high, actual: is_number(actual) and actual <= high),
    "$pattern": _Matcher("text", lambda pattern, actual: isinstance(actual, str) and search(pattern, actual)),
    "$any_of": _Matcher("a list that is not empty", lambda options, actual: any(matches(o, actual) for o in options)),
    "$not": _Matcher("any value", lambda unwanted, actual: actual is not ABSENT and not matches(unwanted, actual)),
    "$ignore": _Matcher("true", lambda _, actual: True),
    "$absent": _Matcher("true", lambda _, actual: actual is ABSENT),
    "$exact": _Matcher("any value", lambda value, actual: canonical(value) == canonical(actual)),
    "$count": _Matcher(
        "a whole number or a matcher",
        lambda count, actual: isinstance(actual, list | tuple | dict) and matches(count, len(actual)),
    ),
    "$contains": _Matcher("a list that is not empty", _contains),
    "$unordered": _Matcher(
        "a list that is not empty", lambda items, actual: _contains(items, actual) and len(items) == len(actual)
    ),
}


def is_matcher(value: Any) -> bool:
    return isinstance(value, dict) and any(str(key).startswith("$") for key in value)


def join(path: str, key: Any) -> str:
    return f"{path}.{key}" if path else str(key)


def member(mapping: dict[Any, Any], key: Any) -> Any:
    """The value under a key, whichever way its letters are composed; else `ABSENT`."""
    if key in mapping:
        return mapping[key]
    wanted = nfc(str(key))
    return next((value for other, value in mapping.items() if nfc(str(other)) == wanted), ABSENT)


def mismatches(expected: Any, actual: Any, path: str = "") -> Iterator[Mismatch]:
    """An actual object may have more keys, at any depth. A list must have the same items in the same order."""
    if is_matcher(expected):
        holds = all(_MATCHERS[name].holds(operand, actual) for name, operand in expected.items())
        if not holds or ("$approx" in expected and not is_close(actual, expected["$approx"], expected["$within"])):
            yield Mismatch(path, expected, actual)
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for key, wanted in expected.items():
            yield from mismatches(wanted, member(actual, key), join(path, key))
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        if len(expected) != len(actual):
            yield Mismatch(f"{path} (length {len(actual)}, not {len(expected)})".lstrip(), expected, actual)
        else:
            for at, (wanted, item) in enumerate(zip(expected, actual, strict=True)):
                yield from mismatches(wanted, item, f"{path}[{at}]")
    elif canonical(expected) != canonical(actual):
        yield Mismatch(path, expected, actual)


def matches(expected: Any, actual: Any) -> bool:
    return next(mismatches(expected, actual), None) is None


def check_matchers(expected: Any) -> None:
    """Raises `InputError` at a matcher that is misspelt, incomplete or given the wrong kind of operand."""
    if is_matcher(expected):
        for name, operand in expected.items():
            if name not in _MATCHERS:
                close = get_close_matches(str(name), _MATCHERS, 1)
                hint = f"did you mean {close[0]}?" if close else f"the matchers are {', '.join(_MATCHERS)}."
                raise InputError(f'{show(name)} is not a matcher; {hint} Data with $ keys goes in {{"$exact": ...}}')
            if not _OPERANDS[_MATCHERS[name].takes](operand):
                raise InputError(f"{name} takes {_MATCHERS[name].takes}, not {show(operand)}")
            if name == "$pattern":
                compiled(operand)
            elif name != "$exact":
                check_matchers(operand)
        if ("$approx" in expected) != ("$within" in expected):
            raise InputError('$approx and $within go together, as in {"$approx": 100, "$within": 0.5}')
    elif isinstance(expected, dict | list | tuple):
        for item in expected.values() if isinstance(expected, dict) else expected:
            check_matchers(item)
