import gzip
import json
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from goldgate.errors import InputError
from goldgate.production.traces import raw
from goldgate.production.traces.assembly import trace_from_spans
from goldgate.production.traces.ingest import import_file, ingest_inbox
from goldgate.production.traces.receiver import MAX_BODY_BYTES, create_receiver
from goldgate.production.traces.span import span_from_sdk
from support.processes import GOLDGATE
from support.traffic import record, stored_rows, traffic_project

AUTHORISED = {"Authorization": "Bearer open-sesame"}


@contextmanager
def receiving(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOLDGATE_TRACES_TOKEN", "open-sesame")
        server = subprocess.Popen([*GOLDGATE, "traces", "receive", "--port", "0"], cwd=folder, stdout=subprocess.PIPE)
    with server:
        try:
            yield server.stdout.readline().decode().split()[2].removesuffix("/v1/traces.")
        finally:
            server.kill()


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("receiver")
    with receiving(folder) as url:
        yield url, traffic_project(folder)


def post(url, body, **headers):
    given = {"Content-Type": "application/json", **AUTHORISED} | {k.replace("_", "-"): v for k, v in headers.items()}
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body, given)) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def sdk_spans():
    provider = TracerProvider(resource=Resource({"goldgate.agent_version": "v7"}))
    provider.add_span_processor(SimpleSpanProcessor(kept := InMemorySpanExporter()))
    start = provider.get_tracer("test").start_as_current_span
    with start("invoke_agent", attributes={"gen_ai.operation.name": "invoke_agent"}):
        with start("chat", attributes={"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 12}):
            pass
        with start("tool", attributes={"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}):
            pass
    return kept.get_finished_spans()


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip, Compression.Deflate])
def test_the_sdks_exporter_delivers_span_by_span(receiver, compression):
    (url, project), spans = receiver, sdk_spans()
    exporter = OTLPSpanExporter(f"{url}/v1/traces", headers=AUTHORISED, compression=compression)
    assert {exporter.export([span]) for span in (*reversed(spans), spans[0])} == {SpanExportResult.SUCCESS}
    trace_id = f"{spans[0].context.trace_id:032x}"
    assert post(f"{url}/v1/feedback", json.dumps({"trace_id": trace_id, "kind": "complaint"}).encode())[0] == 200
    ingest_inbox(project)
    row = stored_rows(project.store)[trace_id]
    assert (row.tools, row.input_tokens, row.version, row.complaint) == ("refund", 12, "v7", True)


def test_the_sdks_protobuf_console_output_and_objects_give_the_same_trace(tmp_path):
    spans, rows = sdk_spans(), []
    (tmp_path / "export.gz").write_bytes(gzip.compress(encode_spans(spans).SerializeToString()))
    (tmp_path / "console.txt").write_text("\n".join(span.to_json() for span in spans))
    for name in ("export.gz", "console.txt"):
        import_file(traffic_project(tmp_path, {"store": f"store-{name}"}), tmp_path / name, each=rows.append)
    trace = trace_from_spans(map(span_from_sdk, spans))
    assert [(row.trace_id, row.tools, row.input_tokens) for row in rows] == [(trace.trace_id, "refund", 12)] * 2
    assert (trace.tool_calls[0].name, trace.input_tokens) == ("refund", 12)


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (401, None, {"Authorization": "Bearer wrong"}),
        (403, None, {"Origin": "http://elsewhere.example"}),
        (415, None, {"Content_Type": "text/plain"}),
        (415, None, {"Content_Encoding": "br"}),
        (400, lambda: b"{not json", {}),
        (400, lambda: b"\xff\xff", {"Content_Type": "application/x-protobuf"}),
        (400, lambda: gzip.compress(b"[]")[:-4], {"Content_Encoding": "gzip"}),
        (413, lambda: b" " * (MAX_BODY_BYTES + 1), {}),
        (413, lambda: gzip.compress(b" " * 2 * MAX_BODY_BYTES, 1), {"Content_Encoding": "gzip"}),
    ],
)
def test_a_refused_request_stores_nothing(receiver, status, body, headers):
    url, project = receiver
    before = project.store.backend.keys(raw.INBOX)
    assert post(f"{url}/v1/traces", body() if body else json.dumps(record()).encode(), **headers)[0] == status
    assert project.store.backend.keys(raw.INBOX) == before


def test_one_bad_span_is_a_partial_success(receiver):
    spans = [{"traceId": "ab" * 16, "spanId": "cd" * 8}, {"name": "no ids"}]
    export = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    status, body = post(f"{receiver[0]}/v1/traces", json.dumps(export).encode())
    assert (status, json.loads(body)["partialSuccess"]["rejectedSpans"]) == (200, 1)


def test_what_cannot_be_stored_is_not_acknowledged(tmp_path):
    (tmp_path / ".goldgate").write_text("a file in the store's place")
    with receiving(tmp_path) as url:
        assert post(f"{url}/v1/traces", json.dumps(record()).encode())[0] == 503


def test_other_addresses_need_a_token(store):
    with pytest.raises(InputError, match="GOLDGATE_TRACES_TOKEN"):
        create_receiver(store, "0.0.0.0")
