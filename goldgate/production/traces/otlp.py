"""OTLP exports, as JSON and as protobuf."""

from collections.abc import Iterator
from typing import Any

from goldgate.production.traces.span import BadRecord, Span, epoch_seconds, first, plain_id

_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR", "Error", "error")
_BATCHES = ("resourceSpans", "resource_spans", "batches")
_RESOURCE_LABELS = ("goldgate.agent_version", "goldgate.task_type", "gen_ai.agent.version", "service.version")


def is_export(record: dict[str, Any]) -> bool:
    return any(key in record for key in _BATCHES)


def export_spans(export: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each span of a JSON export as a flat record, so that a bad one is set aside alone."""
    for batch in first(export, *_BATCHES) or ():
        resource = {"attributes": resource_labels(batch.get("resource"))}
        for group in first(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            for span in group.get("spans") or ():
                yield {"spanId": None, **span, "resource": resource, "scope": group.get("scope")}


def is_span(record: dict[str, Any]) -> bool:
    if "span_id" in record:  # a service may log the current span's id beside a whole trace, or beside feedback
        return "attributes" in record or record.keys().isdisjoint(("messages", "input", "output", "feedback"))
    context = record.get("context")
    return "spanId" in record or (isinstance(context, dict) and "span_id" in context)


def read_span(record: dict[str, Any]) -> Span:
    """A span as OTLP JSON has it, or as the SDK's console exporter and flat dumps do."""
    ids = record.get("context") or record
    trace_id, span_id = plain_id(first(ids, "traceId", "trace_id")), plain_id(first(ids, "spanId", "span_id"))
    if not trace_id or not span_id:
        raise BadRecord("a span lacks its trace id or its span id")
    status = record.get("status") or record.get("status_code") or {}
    if not isinstance(status, dict):
        status = {"code": status, "message": record.get("status_message")}
    failed = str(first(status, "code", "status_code")).removeprefix("StatusCode.") in _ERROR_CODES
    events = first(record, "events", "span_events") or ()
    return Span(
        trace_id,
        span_id,
        plain_id(first(record, "parentSpanId", "parent_span_id", "parent_id", "parentId")),
        str(record.get("name") or ""),
        epoch_seconds(first(record, "startTimeUnixNano", "start_time", "start_time_unix_nano", "startTime")),
        epoch_seconds(first(record, "endTimeUnixNano", "end_time", "end_time_unix_nano", "endTime")),
        resource_labels(record.get("resource")) | attributes(record.get("attributes")),
        [(str(first(event, "name", "event_name")), attributes(event.get("attributes"))) for event in events],
        str(first(status, "message", "description") or "") if failed else None,
        str((record.get("scope") or {}).get("name") or ""),
    )


def resource_labels(resource: Any) -> dict[str, Any]:
    values = attributes(resource.get("attributes", resource)) if resource else None
    return {key: values[key] for key in _RESOURCE_LABELS if key in values} if values else {}


def attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, dict):
        return given
    return {str(pair["key"]): _json_value(pair.get("value")) for pair in given or ()}


def _json_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    for kind, content in value.items():
        if kind in ("arrayValue", "array_value"):
            return [_json_value(item) for item in content.get("values") or ()]
        if kind in ("kvlistValue", "kvlist_value"):
            return attributes(content.get("values"))
        return int(content) if kind in ("intValue", "int_value") else content
    return None


def protobuf_spans(data: bytes) -> list[Span | BadRecord]:
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        export = TracesData.FromString(data)
    except DecodeError:
        raise BadRecord("it is not an OTLP protobuf export") from None
    spans: list[Span | BadRecord] = []
    for batch in export.resource_spans:
        labels = resource_labels({"attributes": _protobuf_pairs(batch.resource.attributes)})
        for group in batch.scope_spans:
            spans += (_protobuf_span(span, labels, group.scope.name) for span in group.spans)
    return spans


def _protobuf_span(span: Any, labels: dict[str, Any], scope: str) -> Span | BadRecord:
    if not any(span.trace_id) or not any(span.span_id):
        return BadRecord("a span lacks its trace id or its span id")
    return Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex() if any(span.parent_span_id) else "",
        span.name,
        epoch_seconds(span.start_time_unix_nano),
        epoch_seconds(span.end_time_unix_nano),
        labels | _protobuf_pairs(span.attributes),
        [(event.name, _protobuf_pairs(event.attributes)) for event in span.events],
        span.status.message if span.status.code in _ERROR_CODES else None,
        scope,
    )


def _protobuf_pairs(pairs: Any) -> dict[str, Any]:
    return {pair.key: _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_protobuf_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _protobuf_pairs(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)
