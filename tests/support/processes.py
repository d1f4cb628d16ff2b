"""Running the real command, and servers on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
GOLDGATE = [sys.executable, "-P", "-m", "goldgate"]


def shared_data(name):
    path = SHARED_DATA / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is not beside the checkout, in ../shared/data")
    return path


def goldgate(*args, cwd, env=None, timeout=240, program=GOLDGATE):
    """Runs the command line. With `--json`, the result has `.json`."""
    done = subprocess.run(
        [*program, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode != 4, done.stderr
    if "--json" in args:
        done.json = json.loads(done.stdout)
    return done


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return root


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
