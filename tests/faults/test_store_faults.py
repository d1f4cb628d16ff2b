"""A store that fails or is damaged gives a message, never a ship, and the run then resumes."""

import http.client
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from goldgate.errors import StoreError
from goldgate.experiment.history import run_ids
from goldgate.store import open_store, s3
from support.processes import write_files
from support.projects import as_jsonl, cases, make_project, promote, run

AGENT = """
    def answer(message):
        with open("calls.log", "a") as log:
            log.write(".")
        return open("prompt.txt").read()
"""


class Relay(BaseHTTPRequestHandler):
    """Passes requests on to the S3 server, unless the server's `trouble(method, path)` names a way to fail."""

    def relay(self):
        if "Expect" in self.headers:
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            del self.headers["Expect"]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        trouble = self.server.trouble(self.command, self.path)
        if trouble == "stall":
            self.server.released.wait()
        elif isinstance(trouble, int):
            self.send_error(trouble)
        else:
            behind = http.client.HTTPConnection(self.server.behind)
            behind.request(self.command, self.path, body, dict(self.headers))
            reply = behind.getresponse()
            content = reply.read()
            if trouble != "lost reply":
                self.send_response(reply.status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(content[: len(content) // 2] if trouble == "cut short" else content)

    do_GET = do_PUT = do_HEAD = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(s3_location, s3_endpoint, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.behind, server.released = s3_endpoint.removeprefix("http://"), threading.Event()
        server.trouble = lambda method, path: None
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.mark.parametrize(
    ("method", "place", "trouble"),
    [
        ("GET", "pointers%2Fbaselines", 503),
        ("GET", "trial-sets/", "cut short"),
        ("PUT", "segments/", 403),
        ("PUT", "runs/", 500),
    ],
)
def test_a_run_stops_on_an_s3_error_and_resumes(tmp_path, proxy, s3_location, method, place, trouble):
    run(make_project(tmp_path, AGENT, cases(4), store=s3_location, gate={"baseline_trials": 3}))
    promote(tmp_path)
    write_files(tmp_path, {"prompt.txt": "bad", "calls.log": ""})
    proxy.trouble = lambda *request: trouble if request[0] == method and place in request[1] else None
    with pytest.raises(StoreError, match=f"Cannot (read|list|write) {s3_location}/"):
        run(tmp_path)
    proxy.trouble = lambda *_: None
    resumed = run(tmp_path)
    assert (resumed.verdict, len(run_ids(open_store(s3_location)))) == ("block", 2)
    assert len((tmp_path / "calls.log").read_text()) == resumed.metrics.trials


def test_a_stall_ends_in_a_message(proxy, s3_location, monkeypatch):
    monkeypatch.setattr(s3, "_CONFIG", s3._CONFIG.merge(s3.Config(read_timeout=0.1)))
    proxy.trouble = lambda *_: "stall"
    with pytest.raises(StoreError, match="timeout"):
        open_store(s3_location).write("a.json", 1)


@pytest.mark.parametrize("troubles", [["lost reply"], ["lost reply"] * 9, [500], [409, 409]])
def test_a_pointer_moves_once_whatever_happens_to_the_reply(proxy, s3_location, troubles):
    store, left = open_store(s3_location), troubles[:]
    proxy.trouble = lambda method, _: left.pop() if method == "PUT" and left else None
    assert store.append("head", "value") == 1
    assert store.history("head", str) == ["value"]


def test_no_damaged_object_turns_a_block_into_another_verdict(cli, tmp_path):
    root = make_project(tmp_path / "project", AGENT, cases(4), gate={"baseline_trials": 3, "group_floor": 0})
    assert (cli("run", cwd=root).code, cli("promote", cwd=root).code) == (0, 0)
    rows = cases(5, must_contain=["oo"])  # so that the baseline is both regraded and run
    write_files(root, {"prompt.txt": "bad", "cases.jsonl": as_jsonl(rows)})
    assert cli("dataset", "add", cwd=root).code == 0
    sound, folder = shutil.copytree(root / ".goldgate", tmp_path / "sound"), root / ".goldgate"
    named = set()
    for key in open_store(sound).backend.keys(""):
        if not key.startswith(("work/", "reports/")):
            data = (folder / key).read_bytes()
            (folder / key).write_bytes(data[: len(data) // 2] + b"?" + data[len(data) // 2 + 1 :])
            done = cli("run", cwd=root)
            assert done.code == 1 or (done.code == 2 and f"{key} is damaged" in done.stderr), (key, done.stderr)
            named |= {key.split("/")[0]} if done.code == 2 else set()
            shutil.rmtree(folder)
            shutil.copytree(sound, folder)
    assert named >= {"datasets", "pointers", "segments", "snapshots", "trial-sets"}
    shutil.rmtree(folder / "trial-sets")
    assert "is missing" in cli("run", cwd=root).stderr


def test_a_stray_file_among_a_pointers_records_is_named(store):
    store.append("head", 1)
    store.backend.put("pointers/head/@/00000001_conflict.json", b"")
    with pytest.raises(StoreError, match=r"conflict\.json is not a numbered record"):
        store.latest("head", int)
