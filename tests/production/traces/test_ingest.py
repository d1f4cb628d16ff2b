import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from goldgate.errors import StoreError
from goldgate.production.findings import findings
from goldgate.production.grading import grade_new
from goldgate.production.traces import raw
from goldgate.production.traces.ingest import import_file, ingest_inbox
from support.traffic import as_lines, outside_raw, record, send, span, stored_rows, traffic_project

# Ingests in chunks of 7 pieces, and is killed just after its Nth change to the store.
KILLED = """
import os, signal, sys
from goldgate.production.traces import ingest
from goldgate.project import load_project
from goldgate.store.folder import FolderBackend

left = int(sys.argv[1])
def counted(method):
    def run(*args, **kwargs):
        global left
        result = method(*args, **kwargs)
        if (left := left - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return run
FolderBackend.put, FolderBackend.delete = counted(FolderBackend.put), counted(FolderBackend.delete)
ingest._CHUNK_PIECES = 7
ingest.ingest_inbox(load_project())
"""


def spans_of(trace_id):
    return [
        span(trace_id, "model", "root", 1, 2, operation__name="chat", usage__input_tokens=100),
        span(trace_id, "tool", "root", 2, 3, operation__name="execute_tool", tool__name="lookup"),
        span(trace_id, "again", "root", 3, 4, operation__name="chat", usage__input_tokens=200),
        span(trace_id, "root", None, 0, 5, operation__name="invoke_agent", usage__input_tokens=300),
    ]


def fill_inbox(store, traces, seed):
    """Every span twice, shuffled over eight requests."""
    spans = [each for number in range(traces) for each in spans_of(f"t{number}")] * 2
    random.Random(seed).shuffle(spans)
    for part in range(8):
        store.backend.put(f"{raw.RECEIVED}{part}.json", as_lines(spans[part::8]).encode())


def totals(store):
    return {trace_id: (row.tools, row.input_tokens) for trace_id, row in stored_rows(store).items()}


def test_late_and_repeated_spans_make_one_trace(tmp_path):
    project = traffic_project(tmp_path)
    model, tool, again, root = spans_of("t")
    steps = [send(project, part) for part in ([root], [again, tool], [tool], [model, root])]
    assert [(step.new, step.updated, step.duplicates) for step in steps] == [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 0)]
    assert totals(project.store) == {"t": ("lookup", 300)}


def test_a_live_retry_that_spells_out_a_default_is_a_duplicate_write(tmp_path):
    tools = "from goldgate import tool\n@tool(writes=True)\ndef pay(amount, currency='KRW'): pass\n"
    (tmp_path / "till.py").write_text(tools)
    project = traffic_project(tmp_path, {"tools": ["till"]})
    first = {"name": "pay", "args": {"amount": 5}, "error": "timed out", "applied": True}
    for currency in ("KRW", "USD"):
        retry = {"name": "pay", "args": {"amount": 5, "currency": currency}}
        send(project, [record(trace_id=currency, tool_calls=[first, retry])])
    found = {trace_id: row.blockers for trace_id, row in stored_rows(project.store).items()}
    assert found == {"KRW": "duplicate_write", "USD": ""}


def test_one_trace_with_hex_and_base64_ids_is_one_trace(tmp_path):
    project = traffic_project(tmp_path)
    usage = {"operation__name": "chat", "usage__input_tokens": 5}
    send(
        project, [span("0x" + "AB" * 16, "cd" * 8, **usage), span("q6urq6urq6urq6urq6urqw==", "zc3Nzc3Nzc0=", **usage)]
    )
    assert totals(project.store) == {"ab" * 16: ("", 5)}


def test_feedback_attaches_before_or_after_its_trace_and_survives_a_resend(tmp_path):
    project, early, late = traffic_project(tmp_path), record(), record()
    send(project, [{"trace_id": early["trace_id"], "feedback": "thumbs_down"}, late])
    assert list(stored_rows(project.store)) == [late["trace_id"]]
    send(project, [early, {"trace_id": late["trace_id"], "kind": "correction", "text": "It is order B2."}])
    assert send(project, [early, late]).duplicates == 2
    rows = stored_rows(project.store)
    assert (rows[early["trace_id"]].complaint, rows[late["trace_id"]].correction) == (True, True)


def test_bad_records_are_set_aside_with_reasons_that_quote_nothing(tmp_path):
    project, secret = traffic_project(tmp_path), "kim@corp.example"
    bad = [
        f'{{"input": "{secret}',
        json.dumps(record(messages=[{"role": secret, "text": "hi"}])),
        json.dumps(record(started_at=secret)),
        json.dumps(record(cost_usd=-1)),
        json.dumps({"span_id": "a", "name": secret}),
        json.dumps(record(metadata={"deep": 0})).replace('"deep": 0', '"deep": ' + "[" * 300 + "]" * 300),
        "7",
    ]
    summary = send(project, "\n".join([bad[0], json.dumps(record()), *bad[1:], json.dumps(record())]))
    assert (summary.new, summary.set_aside) == (2, len(bad))
    assert summary.problems[0].startswith("sent.jsonl, line 1: not valid JSON")
    assert secret not in str(summary) + outside_raw(tmp_path / ".goldgate")
    [key] = project.store.backend.keys(raw.REJECTED)
    assert project.store.read(key, list[dict])[0]["record"] == bad[0]


def test_a_damaged_line_or_an_unfinished_file_costs_only_that_line(tmp_path):
    lines = [json.dumps(record(input="환불해 주세요"), ensure_ascii=False).encode() + b"\n" for _ in range(30)]
    half = lines[0][: lines[0].index("환".encode()) + 1]
    files = {"middle": b"".join([*lines[:5], half, b"\n", *lines[5:10]]), "end": b"".join([*lines[10:20], half])}
    for name, content in (files | {"packed": gzip.compress(b"".join(lines[20:]))[:-8]}).items():
        (tmp_path / name).write_bytes(content)
        summary = import_file(traffic_project(tmp_path), tmp_path / name)
        assert (summary.new, summary.set_aside) == (10, 1), name


def test_a_record_may_hold_a_providers_usage_and_the_current_spans_id(tmp_path):
    project, calls = (
        traffic_project(tmp_path),
        [{"tool": "refund", "error": {"code": 5}}, {"name": "a", "error": False}],
    )
    line = {"trace_id": "t", "span_id": "s", "input": "hi", "tool_calls": calls}
    send(project, [line | {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}])
    row = stored_rows(project.store)["t"]
    assert (row.tools, row.failed_tools, row.input_tokens, row.output_tokens) == ("refund\na", "refund", 5, 2)


def test_a_phone_number_in_a_traces_id_stays_under_the_raw_prefix(tmp_path):
    send(traffic_project(tmp_path), [record(trace_id="01098765432-1")])
    assert "98765432" not in outside_raw(tmp_path / ".goldgate")


def test_the_inbox_is_emptied_and_a_later_run_reads_only_what_is_new(any_store, tmp_path, monkeypatch):
    project = traffic_project(tmp_path, {"store": any_store.location})
    fill_inbox(any_store, 5, seed=0)
    any_store.backend.put(f"{raw.RECEIVED}broken.gz", b"\x1f\x8b not gzip")
    first = ingest_inbox(project)
    assert (first.new, first.set_aside, any_store.backend.keys(raw.INBOX)) == (5, 1, [])
    any_store.backend.put(f"{raw.INBOX}more.jsonl", as_lines([record()]).encode())
    read, get = [], project.store.backend.get
    monkeypatch.setattr(project.store.backend, "get", lambda key: read.append(key) or get(key))
    assert (ingest_inbox(project).new, ingest_inbox(project).files) == (1, 0)
    assert not [key for key in read if key.startswith(("raw/traces/", "traffic/"))]


def test_a_file_that_is_still_being_written_loses_nothing(tmp_path):
    project, file = traffic_project(tmp_path), tmp_path / ".goldgate/raw/inbox/log.jsonl"
    file.parent.mkdir(parents=True)
    with file.open("w") as writer:
        for _ in range(2):
            print(as_lines([record()]), file=writer, flush=True)
            assert ingest_inbox(project).new == 1
    os.utime(file, (time.time() - 100,) * 2)
    assert (ingest_inbox(project).duplicates, file.exists()) == (2, False)


def test_racing_machines_count_each_trace_once(tmp_path):
    projects = [traffic_project(tmp_path) for _ in range(4)]
    for number, project in enumerate(projects):
        project.store.work_dir = tmp_path / f"machine-{number}"
    fill_inbox(projects[0].store, 30, seed=1)
    with ThreadPoolExecutor(4) as threads:
        summaries = list(threads.map(ingest_inbox, projects))
    assert (sum(each.new for each in summaries), sum(each.set_aside for each in summaries)) == (30, 0)
    assert totals(projects[0].store) == {f"t{number}": ("lookup", 300) for number in range(30)}


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.long)])
def test_kill_9_loses_nothing_and_counts_nothing_twice(tmp_path, kills):
    store, chance = traffic_project(tmp_path).store, random.Random(kills)
    fill_inbox(store, 4 * kills, seed=2)
    for _ in range(kills):
        killed = subprocess.run([sys.executable, "-c", KILLED, str(chance.randint(1, 14))], cwd=tmp_path)
        assert killed.returncode == -9
    ingest_inbox(traffic_project(tmp_path))
    assert totals(store) == {f"t{number}": ("lookup", 300) for number in range(4 * kills)}


def test_the_index_is_rebuilt_when_it_is_lost_damaged_or_ahead_of_the_store(tmp_path):
    project, folder = traffic_project(tmp_path), tmp_path / ".goldgate"
    send(project, spans_of("t"))
    next(folder.glob("work/*.sqlite")).write_bytes(b"damaged" * 1000)
    with pytest.raises(StoreError, match="run the command again"):
        totals(project.store)
    assert totals(project.store) == {"t": ("lookup", 300)}
    shutil.rmtree(folder / "pointers")
    assert send(project, spans_of("t")).new == 1


def test_only_raw_traces_expire_and_an_expired_trace_is_not_counted_again(tmp_path, monkeypatch):
    project, failed = traffic_project(tmp_path, retention_days=7), record(error="boom")
    with monkeypatch.context() as earlier:
        day = raw._day
        earlier.setattr(raw, "_day", lambda days_ago=0: day(days_ago + 8))
        send(project, [failed, *spans_of("t"), 7])
        grade_new(project)
    assert ingest_inbox(project).expired == 2
    assert project.store.backend.keys("raw/") == []
    assert send(project, spans_of("t")[:1]).duplicates == 1
    assert totals(project.store)["t"] == ("lookup", 300)
    assert [finding.trace_id for finding in findings(project.store) if finding.failed] == [failed["trace_id"]]


def test_spans_of_no_agent_are_no_sessions(tmp_path):
    project = traffic_project(tmp_path)
    send(project, [{**span("t", "health"), "attributes": {"http.route": "/health", "service.version": "v1"}}])
    assert stored_rows(project.store) == {}
