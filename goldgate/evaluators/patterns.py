"""Users' regular expressions, under a time limit."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING
from unicodedata import normalize

from goldgate.errors import InputError
from goldgate.evaluators.wording import show

if TYPE_CHECKING:
    import regex

LIMIT_SECONDS = 1.0
MAX_REPEATS = 100_000


def nfc(text: str) -> str:
    return normalize("NFC", text)


def _unrolled_size(pattern: str) -> int:
    """About how many steps the pattern has once its counted repeats are written out, as `regex` writes them."""
    groups: list[list[int]] = [[1]]
    for token in re.finditer(r"\\.|\[(?:\\.|[^]\\])*]|\{(\d{1,30})(?:,\d*)?}|.", pattern, re.DOTALL):
        if token[1]:
            groups[-1][-1] *= max(int(token[1]), 1)
        elif token[0] == "(":
            groups.append([1])
        else:
            size = sum(groups.pop()) if token[0] == ")" and len(groups) > 1 else 1
            groups[-1].append(size)
    return sum(map(sum, groups))


@lru_cache(maxsize=16_384)
def compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    if "{" in pattern and _unrolled_size(pattern) > MAX_REPEATS:
        raise InputError(f"the pattern {show(pattern)} repeats more than {MAX_REPEATS:,} times; use + or *")
    try:
        return regex.compile(nfc(pattern))
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise InputError(f"the pattern {show(pattern)} is not a regular expression: {error}") from error


def search(pattern: str, text: str) -> bool:
    """Whether the pattern occurs in the text. Past the limit it raises, which leaves the check ungraded."""
    try:
        return compiled(pattern).search(nfc(text), timeout=LIMIT_SECONDS) is not None
    except TimeoutError:
        raise InputError(f"the pattern {show(pattern)} took over {LIMIT_SECONDS:g} s; simplify it") from None
