"""The real command line, forked from a process that has done the imports, with a fault at a chosen step.

A step is a call that writes to a file, a pipe or a database, so a fault lands in the work and never in start-up.
"""

import contextlib
import importlib
import json
import os
import resource
import selectors
import signal
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

_STEPS = frozenset(
    {"write", "flush", "fsync", "link", "replace", "unlink", "mkdir", "execute", "executemany", "commit"}
)
_PRELOADED = """
    goldgate.cli.main goldgate.cli.common goldgate.experiment.regression goldgate.experiment.promotion
    goldgate.experiment.comparison goldgate.cases.suite goldgate.cases.drafts goldgate.reports.report
    goldgate.reports.terminal goldgate.reports.document goldgate.production.traces.ingest goldgate.store.s3
    great_expectations
"""


def _fill_the_disk():
    """Every later write to a file fails, as on a full disk, though with EFBIG."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "interrupt": lambda: os.kill(os.getpid(), signal.SIGINT),
    "full disk": _fill_the_disk,
}


def _command(request, counter):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = ["goldgate", *request["args"]]
    exec(request["prelude"], {})
    steps = 0

    def step(frame, event, function):
        nonlocal steps
        if event != "c_call" or function.__name__ not in _STEPS or isinstance(function.__self__, str | bytes):
            return
        if "/goldgate/" in frame.f_code.co_filename or function.__module__ == "posix":
            steps += 1
            if steps == request["at"]:
                sys.setprofile(None)
                FAULTS[request["fault"]]()

    if request["fault"]:
        sys.setprofile(step)
    try:
        sys.modules["goldgate.cli.main"].main()
    except SystemExit as stop:
        sys.setprofile(None)
        os.write(counter, str(steps).encode())
        sys.stdout.flush()
        os._exit(stop.code)


def _fork(request):
    pipes = [os.pipe() for _ in range(3)]
    if not (pid := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(pipes[0][1], 1)
            os.dup2(pipes[1][1], 2)
            _command(request, pipes[2][1])
        finally:
            sys.excepthook(*sys.exc_info())
            os._exit(4)
    received = {reading: b"" for reading, _ in pipes}
    with selectors.DefaultSelector() as waiting:
        for reading, writing in pipes:
            os.close(writing)
            waiting.register(reading, selectors.EVENT_READ)
        while waiting.get_map():  # workers hold stderr too, so one that outlived the command would hang the test
            for key, _ in waiting.select():
                received[key.fd] += (chunk := os.read(key.fd, 1 << 16))
                if not chunk:
                    waiting.unregister(key.fd)
                    os.close(key.fd)
    stdout, stderr, steps = (data.decode() for data in received.values())
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return {"code": code, "stdout": stdout, "stderr": stderr, "steps": int(steps or 0)}


def _serve():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts with it ignored
    for name in _PRELOADED.split():
        importlib.import_module(name)
    for line in sys.stdin:
        print(json.dumps(_fork(json.loads(line))), flush=True)


@contextlib.contextmanager
def forking():
    """Gives a function like `support.processes.goldgate`, whose result has `code`, and `steps` if a fault is named."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as scratch,  # for what a killed command leaves behind
        subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, text=True) as server,
    ):

        def goldgate(*args, cwd, env=None, fault=None, at=None, prelude=""):
            request = {"args": list(map(str, args)), "cwd": str(cwd), "fault": fault, "at": at, "prelude": prelude}
            request["env"] = {**os.environ, "TMPDIR": scratch, **(env or {})}
            print(json.dumps(request), file=server.stdin, flush=True)
            done = SimpleNamespace(**json.loads(server.stdout.readline()))
            assert done.code != 4, done.stderr
            if "--json" in args and not at:
                done.json = json.loads(done.stdout)
            return done

        try:
            yield goldgate
        finally:
            server.kill()


@pytest.fixture(scope="session")
def cli():
    with forking() as goldgate:
        yield goldgate


if __name__ == "__main__":
    _serve()
