"""Langfuse exports. An observation becomes a span with the attributes that the conventions would give it."""

import re
from collections.abc import Iterator
from typing import Any

from goldgate.production.traces.bundle import Note
from goldgate.production.traces.chat import as_text, decoded
from goldgate.production.traces.conventions import USAGE_KEYS
from goldgate.production.traces.span import BadRecord, Span, epoch_seconds, first, plain_id
from goldgate.trace import Feedback

_FROM_USERS = re.compile(r"feedback|thumb|user[-_ ]?(rating|score|like)", re.IGNORECASE)
_NEGATIVE = {"false", "negative", "bad", "down", "thumbs_down", "thumbs-down", "dislike", "no"}


def is_export(record: dict[str, Any]) -> bool:
    return isinstance(record.get("observations"), list) and ("trace" in record or "id" in record)


def export_records(export: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The observations and scores of `{trace, observations}`, or of a trace as the API returns it."""
    trace = export.get("trace") or export
    observations = [
        item for item in export["observations"] or trace.get("observations") or () if not isinstance(item, str)
    ]
    shared = {"traceId": trace.get("id"), "startTime": trace.get("timestamp"), "type": "SPAN"}
    whole = {**shared, "id": trace.get("id"), "input": trace.get("input"), "output": trace.get("output")}
    roots = [item for item in observations if not item.get("parentObservationId")]
    # The trace's own input and output stand in where no single observation is its root.
    enclosed = len(roots) != 1 and all(item.get("id") != trace.get("id") for item in observations)
    for item in [whole, *observations] if enclosed else observations:
        if item is whole or not item.get("parentObservationId"):
            item = {**item, "trace": trace}
            if enclosed:
                item["parentObservationId"] = None if item["id"] == trace.get("id") else trace.get("id")
        yield shared | item
    for score in export.get("scores") or trace.get("scores") or ():
        if isinstance(score, dict):
            yield {"traceId": trace.get("id"), "dataType": "NUMERIC", **score}


def is_observation(record: dict[str, Any]) -> bool:
    return "traceId" in record and "type" in record and "startTime" in record


def read_observation(record: dict[str, Any]) -> Span:
    trace_id, span_id = plain_id(record["traceId"]), plain_id(record.get("id"))
    if not trace_id or not span_id:
        raise BadRecord("an observation lacks `id` or `traceId`")
    metadata, trace = _mapping(record.get("metadata")), record.get("trace") or {}
    values = _mapping(metadata.get("attributes"))
    if usage := _usage(record):
        values = {key: value for key, value in values.items() if key not in USAGE_KEYS} | usage
    own = _mapping(trace.get("metadata")) | metadata
    stated = {
        "input.value": _either(record, trace, "input"),
        "output.value": _either(record, trace, "output"),
        "gen_ai.response.model": first(record, "model", "providedModelName"),
        "session.id": first(trace, "sessionId") or record.get("sessionId"),
        "user.id": first(trace, "userId") or record.get("userId"),
        "langfuse.version": first(trace, "version", "release") or first(record, "version", "release"),
        "metadata": {key: own[key] for key in own if key not in ("attributes", "resourceAttributes", "scope")} or None,
    }
    values |= {key: value for key, value in stated.items() if value is not None}
    if values.get("gen_ai.operation.name") == "execute_tool":
        values["openinference.span.kind"] = "TOOL"
    elif (kind := str(record["type"]).upper()) in ("GENERATION", "TOOL"):
        values["openinference.span.kind"] = kind
    elif "tool_call_id" in _mapping(record.get("output")):
        # Before Langfuse had a type for tools, LangChain's were plain spans that returned a tool message.
        values["openinference.span.kind"] = "TOOL"
    start = epoch_seconds(record["startTime"])
    return Span(
        trace_id,
        span_id,
        plain_id(record.get("parentObservationId")),
        str(record.get("name") or ""),
        start,
        epoch_seconds(record.get("endTime")) or start,
        values,
        error=str(record.get("statusMessage") or "") if record.get("level") == "ERROR" else None,
        scope=str(_mapping(metadata.get("scope")).get("name") or ""),
    )


def _mapping(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value := decoded(value), dict) else {}


def _either(record: dict[str, Any], trace: dict[str, Any], key: str) -> Any:
    return record.get(key) if record.get(key) is not None or record["type"] == "TOOL" else trace.get(key)


def _usage(record: dict[str, Any]) -> dict[str, Any]:
    """Langfuse's buckets exclude each other, unless its total shows that the details lie within `input`."""
    details = _mapping(record.get("usageDetails")) or _mapping(record.get("usage"))
    counts = {key: int(value) for key, value in details.items() if isinstance(value, int | float)}
    given = counts.pop("input", None) or first(record, "inputUsage", "promptTokens") or 0
    output = counts.pop("output", None) or first(record, "outputUsage", "completionTokens") or 0
    cached = {key: count for key, count in counts.items() if "cache" in key}
    written = max((count for key, count in cached.items() if "creation" in key or "write" in key), default=0)
    read = max((count for key, count in cached.items() if "read" in key or "cached" in key), default=0)
    if counts.get("total") != given + output:
        others = {key: count for key, count in counts.items() if key not in cached}
        if "input" in details:
            given += sum(count for key, count in others.items() if key.startswith("input_"))
            given += read + written if any("input" in key for key in cached) else 0
        if "output" in details:
            output += sum(count for key, count in others.items() if key.startswith("output_"))
    if not given and not output:
        return {}
    cost = first(record, "totalCost", "calculatedTotalCost") or _mapping(record.get("costDetails")).get("total")
    return {
        "gen_ai.usage.input_tokens": given,
        "gen_ai.usage.output_tokens": output,
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_creation.input_tokens": written,
        # Langfuse writes 0 for a model whose price it does not know.
        "gen_ai.usage.cost": cost or None,
    }


def is_score(record: dict[str, Any]) -> bool:
    return "traceId" in record and "dataType" in record


def read_score(record: dict[str, Any]) -> Note | None:
    """Corrections, and thumbs up or down. What Langfuse's own evaluators said is not a user's word."""
    trace_id, value = plain_id(record["traceId"]), record.get("value")
    if record["dataType"] == "CORRECTION":
        text = as_text(first(record, "longStringValue", "stringValue", "comment"))
        return Note(trace_id, [Feedback("correction", text)])
    if not trace_id or record.get("source") == "EVAL" or not _FROM_USERS.search(str(record.get("name"))):
        return None
    word = record.get("stringValue") or (value if isinstance(value, str) else None)
    negative = str(word).lower() in _NEGATIVE if word else value is not None and value <= 0
    return Note(trace_id, [Feedback("complaint" if negative else "positive", as_text(record.get("comment")))])
