"""The runner's end of a worker: a process, or a host inside this process for a callable."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

import msgspec

from goldgate.agents.stage import Stage
from goldgate.credentials import Mask
from goldgate.experiment.wire import Order, Report, Setup

Inbox = SimpleQueue[tuple["Link", Sequence[Report] | None]]
"""Reports as they arrive. None says that the process has ended."""

_EXIT_SECONDS = 3
_decoder = msgspec.json.Decoder(Report)
_encoder = msgspec.json.Encoder()


class Link(Protocol):
    heard_at: float

    def order(self, order: Order) -> None: ...

    def flush(self) -> bool:
        """Sends what it can without waiting. False while some is left."""

    def kill(self) -> str:
        """Ends it now, and says how it ended."""

    def close(self) -> None:
        """Lets it clean up first."""


class ProcessLink:
    def __init__(self, setup: Setup, inbox: Inbox) -> None:
        self.heard_at = time.monotonic()
        self._process = subprocess.Popen(
            # -P keeps the working folder off the import path, where today's files would shadow a baseline's.
            [sys.executable, "-P", "-m", "goldgate.experiment.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        os.set_blocking(self._stdin.fileno(), False)  # a hung worker must not hang the runner with it
        self._unsent = bytearray(_encoder.encode(setup) + b"\n")
        self.flush()
        self._reader = threading.Thread(target=self._read, args=(inbox,), daemon=True)
        self._reader.start()

    def order(self, order: Order) -> None:
        _encoder.encode_into(order, self._unsent, -1)
        self._unsent += b"\n"

    def flush(self) -> bool:
        if self._unsent:
            try:
                del self._unsent[: os.write(self._stdin.fileno(), self._unsent)]
            except BlockingIOError:
                pass
            except BrokenPipeError:
                self._unsent.clear()
        return not self._unsent

    def _read(self, inbox: Inbox) -> None:
        pending = bytearray()
        with self._stdout, suppress(msgspec.DecodeError):
            while chunk := os.read(self._stdout.fileno(), 1 << 16):
                self.heard_at = time.monotonic()
                pending += chunk
                if b"\n" in chunk:
                    end = pending.rindex(b"\n") + 1
                    inbox.put((self, _decoder.decode_lines(pending[:end])))
                    del pending[:end]
        inbox.put((self, None))

    def kill(self) -> str:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._stdin.close()
        code = self._process.wait()
        return f"exit code {code}" if code >= 0 else f"signal {-code}"

    def close(self) -> None:
        self._stdin.close()
        self._reader.join(_EXIT_SECONDS)
        self.kill()


class CallableLink:
    def __init__(self, stage: Stage, timeout_seconds: float, inbox: Inbox) -> None:
        from goldgate.experiment.host import Host

        mask = Mask()

        def send(report: Report) -> None:
            masked = mask(encoded := _encoder.encode(report))
            inbox.put((self, (report if masked == encoded else _decoder.decode(masked),)))

        self._host = Host(stage, timeout_seconds, send)
        self.heard_at = float("inf")  # it shares our process, so silence says nothing

    def order(self, order: Order) -> None:
        self._host.start(order)

    def flush(self) -> bool:
        return True

    def kill(self) -> str:
        self._host.close()
        return "abandoned"

    def close(self) -> None:
        self._host.close()
