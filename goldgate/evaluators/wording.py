"""Values as a reason shows them: short, on one line, with Hangul as Hangul."""

import json
from collections.abc import Sequence
from typing import Any

from goldgate.evaluators.score import Score
from goldgate.production.redaction.secrets import find_credentials

_LOOKAHEAD = 400
CUT = "…"
"""Ends a value that was shortened. Values are only ever cut at the end, which the masking of leaks relies on."""


def start_of(text: str, limit: int) -> str:
    """It never ends inside a credential, half of which nothing could recognise and mask."""
    if len(text) <= limit:
        return text
    cut_through = (span for span in find_credentials(text[: limit + _LOOKAHEAD]) if span.start < limit < span.end)
    return text[: next((span.start for span in cut_through), limit)]


def show(value: Any, limit: int = 160) -> str:
    shortened = value[: limit + _LOOKAHEAD] if isinstance(value, str) else value
    text = json.dumps(shortened, ensure_ascii=False, default=str)
    return text if len(text) <= limit else start_of(text, limit) + CUT


def show_call(name: str, args: dict[str, Any] | None) -> str:
    return f"{name}({some([f'{key}={show(value, 60)}' for key, value in args.items()], 5)})" if args else name


def some(items: Sequence[str], limit: int = 4, joint: str = ", ") -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return joint.join(items[:limit]) + more


def verdict(name: str, problems: Sequence[str], **fields: Any) -> Score:
    """A pass when there is no problem, else a failure that lists them."""
    return Score(False, reason=some(problems, 3, "; "), name=name, **fields) if problems else Score(True, name=name)
