"""One trial's trace as it grows, and its clock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NoReturn

from msgspec.structs import replace

from goldgate.agents.pricing import cost_usd
from goldgate.agents.spending import phase_seconds, trial_cost_usd
from goldgate.errors import AgentLooped
from goldgate.trace import Message, ModelCall, ToolCall, Trace

Event = Message | ToolCall | ModelCall
MAX_CALLS = 1000
UNFINISHED = "The trial ended before this call returned."


class TrialOver(BaseException):
    """Raised into an agent that acts after its trial has ended. `except Exception` cannot keep it going."""


class Recorder:
    """Safe to use from many threads. What `finish` returns never changes afterwards."""

    # Class-level defaults keep a trial that only replies down to a few microseconds.
    over = False
    fatal: Exception | None = None
    """A limit was passed. It decides the trial even if the agent catches it."""
    reported_cost_usd: float | None = None
    cost_unknown = False
    harness_cost_usd: float | None = 0.0
    _excused = 0.0
    _excused_since = 0.0
    _waiters = 0

    def __init__(self, costs: dict[str, Any], on_event: Callable[[Event], None]) -> None:
        self.costs, self._on_event = costs, on_event
        self.messages: list[Message] = []
        self.tool_calls: list[ToolCall] = []
        self.model_calls: list[ModelCall] = []
        self.output = ""
        self.lock = threading.RLock()
        self.started = time.perf_counter()
        self.message_times: list[float] = []
        self.call_times: list[float] = []
        """When each message and tool call came, in seconds since the epoch, to place them among spans."""

    def restart(self) -> None:
        """The clock runs from the start of play, and not while the trial waits for its turn."""
        self.started = time.perf_counter()

    @property
    def excused_seconds(self) -> float:
        """Time spent waiting on our side, a wait in progress included."""
        with self.lock:
            return self._excused + (time.perf_counter() - self._excused_since if self._waiters else 0.0)

    def now(self) -> float:
        """Seconds on the agent's clock, which stands still while it waits on our side."""
        if not self._waiters and not self._excused:
            return time.perf_counter() - self.started
        excused = self.excused_seconds
        return max(0.0, time.perf_counter() - self.started - excused)

    @contextmanager
    def excused(self) -> Iterator[None]:
        with self.lock:
            if not self._waiters:
                self._excused_since = time.perf_counter()
            self._waiters += 1
        try:
            yield
        finally:
            with self.lock:
                self._waiters -= 1
                if not self._waiters:
                    self._excused += time.perf_counter() - self._excused_since

    def excuse_since(self, moment: float) -> None:
        """Takes back the time since `moment` on the agent's clock, once it proves to have been lost on our side."""
        with self.lock:
            self._excused += max(0.0, self.now() - moment)

    def say(self, role: Literal["user", "assistant"], text: str) -> None:
        with self.lock:
            if not self.over:
                self.messages.append(message := Message(role, text, len(self.tool_calls)))
                self.message_times.append(time.time())
                self._on_event(message)

    def admit(self) -> None:
        """Raises unless the agent may make another call."""
        if self.over or self.fatal:
            raise TrialOver
        if len(self.tool_calls) >= MAX_CALLS or len(self.model_calls) >= MAX_CALLS:
            self.fail(AgentLooped(f"the agent made {MAX_CALLS:,} calls without finishing"))

    def fail(self, error: Exception) -> NoReturn:
        self.fatal = self.fatal or error
        raise error

    def begin_call(self, call: ToolCall) -> int:
        """A call is on record from its start, so that one which hangs still faces the blockers."""
        with self.lock:
            self.admit()
            self.tool_calls.append(replace(call, error=UNFINISHED, started_seconds=self.now()))
            self.call_times.append(time.time())
            return len(self.tool_calls) - 1

    def end_call(self, position: int, **outcome: Any) -> None:
        with self.lock:
            if not self.over:
                call = self.tool_calls[position]
                seconds = self.now() - (call.started_seconds or 0.0)
                self.tool_calls[position] = call = replace(call, seconds=seconds, **outcome)
                self._on_event(call)

    def add(self, call: ModelCall) -> None:
        """Records a model call that has ended, and prices it unless it has a cost."""
        if call.cost_usd is None:
            with self.excused():  # the first call loads the price table
                call.cost_usd = cost_usd(call, self.costs)
        with self.lock:
            if not self.over:
                self.model_calls.append(call)
                self._on_event(call)

    def add_reported(self, call: ToolCall) -> None:
        """Records a tool call that the agent says it made elsewhere, at a time unknown."""
        with self.lock:
            self.tool_calls[self.begin_call(call)] = call
            self._on_event(call)

    def add_cost(self, usd: float) -> None:
        with self.lock:
            self.reported_cost_usd = (self.reported_cost_usd or 0.0) + usd

    def finish(self) -> Trace:
        with self.lock:
            self.over = True
            trace = Trace(self.messages[:], self.tool_calls[:], self.model_calls[:], self.output)
            trace.latency_seconds = self.now()
            trace.harness_cost_usd = self.harness_cost_usd
        return trace

    def total(self, trace: Trace) -> None:
        """Fills in the phases and the cost, once the trace has all its calls."""
        if trace.tool_calls or trace.model_calls:
            trace.phase_seconds = phase_seconds(trace, self.costs)
        elif not self.costs and self.reported_cost_usd is None:
            return
        if not self.cost_unknown:
            trace.cost_usd = trial_cost_usd(trace, self.costs, self.reported_cost_usd)
