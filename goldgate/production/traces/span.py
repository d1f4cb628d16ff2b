"""A span, whichever format it came in."""

import base64
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]{32}|[0-9a-fA-F]{16})")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{22}==|[A-Za-z0-9+/_-]{11}=")
_YEAR_3000 = 32_503_680_000


class BadRecord(ValueError):
    """A record that cannot be read. The message never quotes it, since messages leave the raw prefix."""


class Span(Struct, array_like=True, gc=False):
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start: float
    end: float
    """Both in seconds since the epoch; 0 when unknown."""
    attributes: dict[str, Any]
    events: list[tuple[str, dict[str, Any]]] = []
    error: str | None = None
    scope: str = ""
    """The library that made it."""


def span_from_sdk(span: Any) -> Span:
    """From the OpenTelemetry SDK's `ReadableSpan`."""
    failed = span.status.status_code.name == "ERROR"
    return Span(
        f"{span.context.trace_id:032x}",
        f"{span.context.span_id:016x}",
        f"{span.parent.span_id:016x}" if span.parent else "",
        span.name,
        epoch_seconds(span.start_time),
        epoch_seconds(span.end_time),
        dict(span.attributes or {}),
        [(event.name, dict(event.attributes or {})) for event in span.events],
        (span.status.description or "") if failed else None,
        span.instrumentation_scope.name if span.instrumentation_scope else "",
    )


def plain_id(value: Any) -> str:
    """One spelling for an id given as hex, 0x-hex or base64, so that two formats of a trace meet."""
    if not value:
        return ""
    if not isinstance(value, str | int):
        raise BadRecord("an id is neither text nor a number")
    text = str(value)
    if match := _HEX.fullmatch(text):
        text = match[1].lower()
    elif _BASE64.fullmatch(text):
        text = base64.urlsafe_b64decode(text).hex()
    return text if len(text) < 16 or text.strip("0") else ""


def epoch_seconds(value: Any) -> float:
    """From ISO 8601 (UTC unless it says otherwise), or from seconds, milli-, micro- or nanoseconds."""
    if not value:
        return 0.0
    try:
        number = float(value)
    except (TypeError, ValueError):
        try:
            moment = datetime.fromisoformat(value)
        except (TypeError, ValueError):
            raise BadRecord("a time is neither a number nor ISO 8601") from None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    for unit in (1, 1e3, 1e6, 1e9):
        if 0 <= number < _YEAR_3000 * unit:
            return number / unit
    raise BadRecord("a time is out of range")


def first(mapping: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    for key in keys:
        if (value := mapping.get(key)) is not None and value != "":
            return value
    return None
