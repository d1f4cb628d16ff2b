"""Production traces to import, and a look at everything that a store then holds."""

import gzip
import itertools
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from goldgate.production.ledger import open_ledger
from goldgate.production.traces.ingest import import_file
from goldgate.project import Project, ProjectSettings

_numbers = itertools.count(1)


def traffic_project(root, settings=None, **production):
    content = {"production": {"settle_seconds": 0, **production}, **(settings or {})}
    return Project(root, ProjectSettings.model_validate(content), root / "goldgate.yaml")


def record(version="v1", **fields):
    """A line of goldgate's JSONL, with a new id."""
    plain = {"input": "Where is my order?", "output": "It has shipped.", "started_at": time.time()}
    return {"trace_id": f"t{next(_numbers)}", "agent_version": version, **plain, **fields}


def span(trace_id, span_id, parent=None, start=0, end=1, **attributes):
    """A span of a flat dump. `a__b` is the attribute `gen_ai.a.b`."""
    return {
        "trace_id": trace_id,
        "span_id": span_id,
        "parent_span_id": parent,
        "name": span_id,
        "start_time": 1_700_000_000 + start,
        "end_time": 1_700_000_000 + end,
        "attributes": {f"gen_ai.{key.replace('__', '.')}": value for key, value in attributes.items()},
    }


def as_lines(records):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in records)


def send(project, records, each=None):
    path = project.root / "sent.jsonl"
    path.write_text(records if isinstance(records, str) else as_lines(records), encoding="utf-8")
    try:
        return import_file(project, path, each=each)
    finally:
        path.unlink()


def stored_rows(store):
    with open_ledger(store) as ledger:
        return {row.trace_id: row for row in ledger.newest(10**9)[0]}


def outside_raw(folder):
    """The names and the unpacked content of every file of a store but the raw prefix, local caches included."""
    files = [file for file in folder.rglob("*") if file.is_file() and file.relative_to(folder).parts[0] != "raw"]
    contents = (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files)
    return b"\n".join([*contents, *(str(file.relative_to(folder)).encode() for file in files)]).decode(errors="replace")


@contextmanager
def webhook():
    """A server with `.url`, `.calls` (headers and body) and `.status`, which it answers with."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if server.status == 200:
                server.calls.append((self.headers, body))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
