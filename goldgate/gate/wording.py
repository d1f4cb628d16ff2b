"""How reasons spell figures and name cases."""

from collections.abc import Iterable

from goldgate.cases.case import Case

_NAMED, _NAMED_CHARACTERS = 10, 100


def percent(rate: float) -> str:
    """Only a full or an empty rate reads as 100% or 0%."""
    shown = rate if rate in (0, 1) else min(max(rate, 0.001), 0.999)
    return f"{shown * 100:.1f}".removesuffix(".0") + "%"


def points(drop: float) -> str:
    figure = f"{drop * 100:.1f}".removesuffix(".0")
    return f"{figure} point{'' if figure == '1' else 's'}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.6f}".rstrip("0")


def shown_ids(cases: Iterable[Case]) -> list[str]:
    return [case.case_id for case in cases if not case.holdout]


def names(cases: list[Case]) -> str:
    """Such as `a, b, 3 more and 2 holdout cases`."""
    ids = shown_ids(cases)
    parts = ids[:_NAMED]
    while len(parts) > 1 and sum(map(len, parts)) > _NAMED_CHARACTERS:
        parts.pop()
    if len(ids) > len(parts):
        parts.append(f"{len(ids) - len(parts):,} more")
    if len(cases) > len(ids):
        parts.append(count(len(cases) - len(ids), "holdout case"))
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
