"""A worker process: orders come in on stdin, reports go out on stdout, and it ends when the runner does."""

import gc
import os
import signal
import sys
import threading
from pathlib import Path

import msgspec

from goldgate.agents.stage import Stage
from goldgate.credentials import Mask
from goldgate.errors import InputError, RunStopped
from goldgate.experiment.host import Host
from goldgate.experiment.watch import FileWatch
from goldgate.experiment.wire import Order, Refused, Report, Setup


def _die() -> None:
    """Takes along whatever the agent started: the worker leads its own process group."""
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    # The pipes move out of the agent's reach, so that its prints go to stderr and its reads see an empty input.
    orders, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    encoder, decoder, lock = msgspec.json.Encoder(), msgspec.json.Decoder(Order), threading.Lock()

    def send(report: Report) -> None:
        line = mask(encoder.encode(report)) + b"\n"
        try:
            with lock:
                reports.write(line)
                reports.flush()
        except BrokenPipeError:
            _die()

    first = orders.readline()
    if not first:
        return
    setup = msgspec.json.decode(first, type=Setup)
    mask = Mask(Path(setup.stage.world_root))
    os.chdir(setup.stage.agent_root)
    sys.dont_write_bytecode = True
    FileWatch(setup, send)
    gc.set_threshold(1_000_000)  # an SDK's import builds thousands of classes, and none is garbage
    try:
        stage = Stage(setup.stage)
    except InputError as error:
        send(Refused(str(error), isinstance(error, RunStopped)))
        return
    gc.freeze()
    gc.set_threshold(20_000)  # at the usual 700, hundreds of waiting trials are walked over and over
    mask = Mask(Path(setup.stage.world_root))  # by now the agent may have put more in the environment
    host = Host(stage, setup.timeout_seconds, send)
    for line in orders:
        if line.endswith(b"\n"):
            host.start(decoder.decode(line))
    if not host.idle:
        _die()
    host.close()


if __name__ == "__main__":
    main()
