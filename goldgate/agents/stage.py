"""All that a worker needs to play trials of one agent."""

import inspect
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from goldgate.agents.stimulus import Stimulus
from goldgate.agents.usercode import load
from goldgate.trace import Message, ModelCall, ToolCall, Trace

Event = Message | ToolCall | ModelCall


class StageSetup(Struct, omit_defaults=True):
    """Sections of goldgate.yaml as plain, already validated data, without their defaults."""

    agent: dict[str, Any]
    agent_root: str
    """The project folder, or the baseline's restored snapshot."""
    world_root: str
    """Always today's project folder."""
    tools: list[str] = []
    tool_schemas: list[dict[str, Any]] | None = None
    """For a baseline, the schemas that its model was shown when it was promoted."""
    simulated_user: dict[str, Any] = {}
    costs: dict[str, Any] = {}
    limits: dict[str, Any] = {}
    work_dir: str | None = None
    """Where the processes of one machine share a provider's limiter."""
    limit_share: float = 1.0
    """This machine's share of each provider's limit."""


class Scene:
    """One trial in progress."""

    def __init__(self, stage: "Stage", stimulus: Stimulus, on_event: Callable[[Event], None]) -> None:
        self._stage, self._stimulus, self._trace = stage, stimulus, Trace()
        self._started = time.perf_counter()

    async def play(self) -> None:
        """Holds the conversation, and raises what the agent raises.

        `Unavailable` makes the trial ungraded, `AgentLooped` a loop, and `InputError` stops the run.
        It never suspends when the stage is `blocking`, because it is then driven on a thread with no event loop.
        """
        self._trace.messages.append(Message("user", self._stimulus.input))
        reply = self._stage.function(self._stimulus.input)
        self._trace.output = reply if self._stage.blocking else await reply
        self._trace.messages.append(Message("assistant", self._trace.output))

    @property
    def excused_seconds(self) -> float:
        """Time spent waiting on our own limiter, which counts neither as latency nor towards the timeout."""
        return 0.0

    def finish(self) -> Trace:
        """The trace so far, with latency, phases and cost. After a timeout another thread calls it in mid-play."""
        self._trace.latency_seconds = time.perf_counter() - self._started
        return self._trace


class Stage:
    def __init__(
        self, setup: StageSetup, function: Callable[..., Any] | None = None, tools: Sequence[Any] | None = None
    ) -> None:
        """`function` and `tools` come from `evaluate`, in place of what `setup` would load."""
        self.function = function or load(setup.agent["python"], Path(setup.agent_root))
        self.blocking = not inspect.iscoroutinefunction(self.function)

    def scene(self, stimulus: Stimulus, index: int, on_event: Callable[[Event], None]) -> Scene:
        """`index` seeds the faults. `on_event` hears of each call as it ends, so it outlives a process that dies."""
        return Scene(self, stimulus, on_event)

    async def close(self) -> None:
        """Frees clients, servers and child processes. Like `play`, it never suspends when `blocking`."""
