"""A running `goldgate serve`, and its Prefect server's REST API."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

import psutil

from support.processes import wait_until

PATIENCE = 90


def api(url, path, body=None):
    request = Request(
        url + path, None if body is None else json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urlopen(request, timeout=60) as response:
        return json.load(response)


class Serve:
    def __init__(self, program, root, **env):
        self.root, self.log = root, root.parent / f"{root.name}.log"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*program, "serve", "--json", "--port", "0", "--dashboard-port", "0"],
                cwd=root,
                env={**os.environ, **env},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        lines = []
        while not lines or lines[-1] not in ("}\n", ""):
            lines.append(self.process.stdout.readline())
        assert "prefect_api" in "".join(lines), self.log.read_text()
        self.urls = json.loads("".join(lines))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        family = self.family()
        self.process.terminate()
        for survivor in psutil.wait_procs(family, timeout=30)[1]:
            survivor.kill()
        self.process.stdout.close()

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]
        return []

    def api(self, path, body=None):
        return api(self.urls["prefect_api"], path, body)

    def deployment(self, flow):
        return self.api(f"/deployments/name/{flow}/{self.root.name}")["id"]

    def runs(self, flow):
        """Oldest first, without those that a schedule has yet to start."""
        wanted = {"deployments": {"id": {"any_": [self.deployment(flow)]}}, "sort": "EXPECTED_START_TIME_ASC"}
        return [run for run in self.api("/flow_runs/filter", wanted) if run["start_time"] or not run["auto_scheduled"]]

    def start(self, flow, **parameters):
        return self.api(f"/deployments/{self.deployment(flow)}/create_flow_run", {"parameters": parameters})["id"]

    def ended(self, flow_run_id):
        def ending():
            run = self.api(f"/flow_runs/{flow_run_id}")
            return run["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and run

        return wait_until(ending, PATIENCE, "the end of a flow run")

    @contextmanager
    def next_run(self, flow):
        """Yields a dict, which afterwards holds the finished flow run that the block caused."""
        known, found = len(self.runs(flow)), {}
        yield found
        found |= self.ended(wait_until(lambda: self.runs(flow)[known:], PATIENCE, f"a run of {flow}")[0]["id"])

    def artifacts(self, flow_run):
        found = self.api("/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [flow_run["id"]]}}})
        return {(each["key"] or each["type"]).removeprefix(f"{self.root.name}-"): each["data"] for each in found}


@contextmanager
def pager():
    """Yields an Apprise URL, and the list that its messages arrive in."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}", messages
        server.shutdown()
