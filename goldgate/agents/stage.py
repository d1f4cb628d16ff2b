"""All that a worker needs to play trials of one agent."""

import contextlib
import importlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goldgate.agents.kinds.base import Agent, AgentFailed
from goldgate.agents.kinds.python import PythonAgent
from goldgate.agents.plain import TooLarge, reply_text, valid_text
from goldgate.agents.recorder import Event, Recorder, TrialOver
from goldgate.agents.scrubbing import scrubbed
from goldgate.agents.setup import StageSetup
from goldgate.agents.stimulus import Stimulus
from goldgate.agents.toolbox import Toolbox, load_toolbox
from goldgate.agents.tools import current_world
from goldgate.agents.usercode import kept_apart
from goldgate.agents.world import World
from goldgate.errors import InputError
from goldgate.trace import Trace

if TYPE_CHECKING:
    from goldgate.agents.simulated_user import SimulatedUser

__all__ = ["Event", "Scene", "Stage", "StageSetup"]


class Stage:
    def __init__(
        self, setup: StageSetup, function: Callable[..., Any] | None = None, tools: Sequence[Any] | None = None
    ) -> None:
        """`function` and `tools` come from `evaluate`, in place of what `setup` would load."""
        self.setup = setup
        self.toolbox = _todays_tools(setup) if tools is None else load_toolbox(Path(setup.world_root), (), tools)
        self.agent: Agent
        if function is None:
            kind, settings = next((kind, value) for kind, value in setup.agent.items() if value is not None)
            self.agent = importlib.import_module(f"goldgate.agents.kinds.{kind}").build(settings, setup)
        else:
            self.agent = PythonAgent(function, setup)
        self.blocking = self.agent.blocking
        if not isinstance(self.agent, PythonAgent):
            _ = self.toolbox.schemas  # built now, and not on the first trial's clock
        elif self.toolbox.names:
            from goldgate.agents.threads import follow_threads

            follow_threads()

    def scene(self, stimulus: Stimulus, index: int, on_event: Callable[[Event], None]) -> "Scene":
        """`index` seeds the faults. `on_event` hears of each call as it ends, so it outlives a process that dies."""
        return Scene(self, stimulus, index, on_event)

    @cached_property
    def simulated_user(self) -> "SimulatedUser":
        from goldgate.agents.simulated_user import SimulatedUser

        return SimulatedUser(self.setup, self.blocking)

    async def close(self) -> None:
        """Frees clients, servers and child processes. Like `play`, it never suspends when `blocking`."""
        await self.agent.close()
        if "simulated_user" in self.__dict__:
            self.simulated_user.close()


class Scene:
    """One trial in progress."""

    _trace: Trace | None = None
    _state: dict[str, Any] | None = None

    def __init__(self, stage: Stage, stimulus: Stimulus, index: int, on_event: Callable[[Event], None]) -> None:
        self._stage, self._stimulus = stage, stimulus
        self._recorder = Recorder(stage.setup.costs, on_event)
        self._world = World(stage.toolbox, stimulus, index, self._recorder, stage.setup.tool_schemas)

    async def play(self) -> None:
        """Holds the conversation, and raises what the agent raises, with no credential in its text.

        `Unavailable` makes the trial ungraded, `AgentLooped` a loop, and `InputError` stops the run.
        It never suspends when the stage is `blocking`, because it is then driven on a thread with no event loop.
        """
        recorder = self._recorder
        recorder.restart()
        outside = current_world.set(self._world)
        try:
            await self._converse()
            self._state = self._world.final_state()
        except TrialOver:
            if not (recorder.over or recorder.fatal):
                raise AgentFailed("it used the world of an earlier trial; take `world` anew on each call") from None
        except (Exception, SystemExit) as error:
            if not recorder.fatal:
                if (safe := scrubbed(error)) is error:
                    raise
                raise safe from None
        finally:
            current_world.reset(outside)
        if recorder.fatal:
            raise recorder.fatal

    @property
    def excused_seconds(self) -> float:
        """Time spent waiting on our own limiter, which counts neither as latency nor towards the timeout."""
        return self._recorder.excused_seconds

    def finish(self) -> Trace:
        """The trace so far, with latency, phases and cost. After a timeout another thread calls it in mid-play."""
        with self._recorder.lock:
            if self._trace is None:
                trace = self._recorder.finish()
                try:
                    trace.final_state = self._world.final_state() if self._state is None else self._state
                except TooLarge:  # `play` has raised it, unless the trial failed before that
                    trace.final_state = None
                self._stage.agent.finish(self._world, trace)
                self._recorder.total(trace)
                self._trace = trace
            return self._trace

    async def _converse(self) -> None:
        stimulus, recorder = self._stimulus, self._recorder
        if stimulus.canned_tools or stimulus.replay:
            try:
                _ = self._world.toolbox
            except InputError as error:
                raise InputError(f"Case {stimulus.case_id}: {error}") from error
        for turn in stimulus.history:
            recorder.say(turn["role"], turn["text"])
        if stimulus.persona is None and stimulus.max_turns is None:
            await self._exchange(stimulus.input or stimulus.user_goal or "")
            for message in stimulus.turns:
                await self._exchange(message)
            return
        with recorder.excused():
            user = self._stage.simulated_user
        spoken = 0
        while (line := await user.next_message(stimulus, recorder, spoken)) is not None:
            await self._exchange(line)
            spoken += 1

    async def _exchange(self, message: str) -> None:
        recorder = self._recorder
        recorder.admit()
        recorder.say("user", valid_text(message))
        recorder.output = reply = reply_text(await self._stage.agent.reply(message, self._world))
        recorder.say("assistant", reply)


def _todays_tools(setup: StageSetup) -> Toolbox:
    root = Path(setup.world_root)
    if not setup.tools or setup.agent_root == setup.world_root:
        return load_toolbox(root, setup.tools)
    with kept_apart(root), contextlib.chdir(root):
        return load_toolbox(root, setup.tools)
