"""Plays many trials of one agent at once, and ends those that overrun."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from goldgate.agents.coroutines import drive
from goldgate.agents.stage import Event, Scene, Stage
from goldgate.errors import AgentLooped, InputError, RunStopped, Unavailable, describe
from goldgate.experiment.wire import Alive, Finished, Happened, Order, Refused, Report
from goldgate.trace import ErrorKind, ModelCall, ToolCall, Trace

if TYPE_CHECKING:
    import asyncio

_TICK_SECONDS = 0.05
_HEARTBEAT_TICKS = 10
_ERROR_CHARACTERS = 2000


@dataclass(slots=True)
class _Running:
    scene: Scene
    deadline: float
    task: "asyncio.Task[Any] | None"


def _failed(trace: Trace, kind: ErrorKind, text: str) -> Trace:
    trace.error_kind = kind
    trace.error = text[:_ERROR_CHARACTERS].encode(errors="replace").decode()
    return trace


def timed_out(trace: Trace, seconds: float) -> Trace:
    return _failed(trace, "timeout", f"The agent did not finish within {seconds:g} s.")


class Host:
    """A sync agent gets a thread a trial, an async one a task on one event loop. `send` is called from all of them."""

    def __init__(self, stage: Stage, timeout_seconds: float, send: Callable[[Report], None]) -> None:
        self._stage, self._timeout, self._send = stage, timeout_seconds, send
        self._running: dict[int, _Running] = {}
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._unfinished: set[int] = set()
        self._threads = 0
        self._closed = threading.Event()
        self._loop_answered = True
        self._loop: asyncio.AbstractEventLoop | None = None
        if not stage.blocking:
            self._start_loop()
        threading.Thread(target=self._watch, daemon=True).start()
        send(Alive())

    @property
    def idle(self) -> bool:
        return not self._unfinished

    def start(self, order: Order) -> None:
        self._unfinished.add(order.ticket)
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.create_task, self._play(order))
            return
        if self._threads < len(self._unfinished):
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()
        self._orders.put(order)

    def close(self) -> None:
        self._closed.set()
        for _ in range(self._threads):
            self._orders.put(None)
        if self._loop is None:
            drive(self._stage.close())
            return
        import asyncio

        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._stage.close(), self._loop).result(1 if self.idle else 0)
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _start_loop(self) -> None:
        import asyncio

        loop = self._loop = asyncio.new_event_loop()
        self._current_task: Callable[[], asyncio.Task[Any] | None] = lambda: asyncio.current_task(loop)

        def run() -> None:
            asyncio.set_event_loop(loop)
            loop.run_forever()
            loop.close()

        threading.Thread(target=run, daemon=True).start()

    def _serve(self) -> None:
        while order := self._orders.get():
            drive(self._play(order))

    async def _play(self, order: Order) -> None:
        ticket, stimulus = order.ticket, order.stimulus
        converses = bool(stimulus.turns or stimulus.persona or stimulus.max_turns)

        def tell(event: Event) -> None:
            if isinstance(event, ToolCall):
                self._send(Happened(ticket, tool_call=event))
            elif isinstance(event, ModelCall):
                self._send(Happened(ticket, model_call=event))
            elif converses:
                self._send(Happened(ticket, message=event))

        try:
            scene = self._stage.scene(stimulus, order.attempt_index, tell)
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else describe(error)
            self._send(Refused(f"Cannot set up case {stimulus.case_id!r}: {cause}"))
            return
        task = self._current_task() if self._loop else None
        self._running[ticket] = _Running(scene, time.monotonic() + self._timeout, task)
        failure: tuple[ErrorKind, str] | None = None
        try:
            await scene.play()
        except InputError as error:
            self._send(Refused(str(error), isinstance(error, RunStopped)))
            self._running.pop(ticket, None)
        except Unavailable as error:
            failure = "unavailable", str(error) or "The provider is unavailable."
        except AgentLooped as error:
            failure = "loop", str(error) or "The agent went past its step limit."
        except BaseException as error:
            failure = "exited" if isinstance(error, SystemExit) else "raised", describe(error)
        # Whoever takes the entry reports the trial: this thread, or the watchdog before it.
        if self._running.pop(ticket, None):
            trace = scene.finish()
            self._unfinished.discard(ticket)
            self._send(Finished(ticket, _failed(trace, *failure) if failure else trace))

    def _watch(self) -> None:
        ticks, before = 0, time.monotonic()
        while not self._closed.wait(_TICK_SECONDS):
            ticks, moment = ticks + 1, time.monotonic()
            if ticks % _HEARTBEAT_TICKS == 0:
                self._send(Alive())
            hog = self._task_that_holds_the_loop()
            for ticket, running in self._running.copy().items():
                if hog and running.task is not hog:
                    running.deadline += moment - before  # it is waiting on another trial's blocking call
                elif moment > running.deadline + running.scene.excused_seconds:
                    self._end(ticket, jammed=hog is not None)
            before = moment

    def _task_that_holds_the_loop(self) -> "asyncio.Task[Any] | None":
        if self._loop is None:
            return None
        if not self._loop_answered:
            return self._current_task()
        self._loop_answered = False
        with suppress(RuntimeError):  # closed meanwhile
            self._loop.call_soon_threadsafe(setattr, self, "_loop_answered", True)
        return None

    def _end(self, ticket: int, *, jammed: bool) -> None:
        running = self._running.pop(ticket, None)
        if running is None:
            return  # it finished just now
        report = Finished(ticket, timed_out(running.scene.finish(), self._timeout))
        if self._loop and running.task and not jammed:
            self._loop.call_soon_threadsafe(running.task.cancel)
            self._unfinished.discard(ticket)
        else:
            report.worker = "jammed" if jammed else "tainted"
        self._send(report)
