"""An agent that is a Python function."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from goldgate.agents.coroutines import wait_for
from goldgate.agents.kinds.base import Agent
from goldgate.agents.observation import Observation, observe_sdks
from goldgate.agents.plain import MAX_CHARACTERS, reply_text
from goldgate.agents.setup import StageSetup
from goldgate.agents.usercode import load
from goldgate.agents.world import World
from goldgate.errors import InputError
from goldgate.trace import Trace

_EXTRAS: dict[str, Callable[[World], Any]] = {
    "world": lambda world: world,
    "messages": lambda world: world.messages,
    "history": lambda world: world.messages[:-1],
}


def build(reference: str, setup: StageSetup) -> Agent:
    # The anthropic SDK's spans then show the tools that the agent runs by itself.
    os.environ.setdefault("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content")
    return PythonAgent(load(reference, Path(setup.agent_root)), setup, reference)


class PythonAgent(Agent):
    def __init__(self, function: Any, setup: StageSetup, name: str | None = None) -> None:
        name = name or getattr(function, "__name__", type(function).__name__)
        if not callable(function) or inspect.isclass(function):
            raise InputError(
                f"The agent {name!r} is not a function. Name one as module:function, such as agent:answer."
            )
        self._function = function
        self._extras = _extra_parameters(function, name)
        self.blocking = not any(
            inspect.iscoroutinefunction(part) or inspect.isasyncgenfunction(part)
            for part in (function, type(function).__call__, inspect.unwrap(function))
        )
        self._setup = setup
        observe_sdks()

    async def reply(self, message: str, world: World) -> object:
        if (observation := world.notes.get("observation")) is None:
            observation = world.notes["observation"] = Observation(world, self._setup)
        with observation:
            reply = await self._call(message, world)
        if (
            (observation.spans or world.recorder.model_calls)
            and not observation.requests
            and world.faults.targets_model
        ):
            raise InputError(
                f"Case {world.case_id} injects a model fault, which reaches only calls made with the anthropic or "
                "openai SDK, and this agent made none. Remove the fault, or use a tool fault."
            )
        return reply

    def finish(self, world: World, trace: Trace) -> None:
        if (observation := world.notes.get("observation")) and (observation.spans or observation.requests):
            from goldgate.agents.telemetry import add_spans

            add_spans(observation, trace)
        Observation.active.discard(observation)

    async def _call(self, message: str, world: World) -> object:
        if self._extras:
            reply = self._function(message, **{name: give(world) for name, give in self._extras.items()})
        else:
            reply = self._function(message)
        if type(reply) is str:
            return reply
        if isinstance(reply, AsyncGeneratorType | GeneratorType):
            reply = _joined(reply) if isinstance(reply, GeneratorType) else _joined_async(reply)
        while inspect.isawaitable(reply):
            reply = wait_for(reply) if self.blocking else await reply
        if isinstance(reply, Exception):  # as from `gather(return_exceptions=True)`: its text is no reply
            raise reply
        # pydantic-ai's result also holds the whole conversation, which is not what the agent said.
        return reply.output if type(reply).__name__ == "AgentRunResult" else reply


def _extra_parameters(function: Any, name: str) -> dict[str, Callable[[World], Any]]:
    """What to pass after the message. The world goes to `world`, to a `World`, or to a second required parameter."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in
        return {}
    extras = {}
    for position, parameter in enumerate(list(signature.parameters.values())[1:]):
        required = parameter.default is parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if parameter.name in _EXTRAS:
            extras[parameter.name] = _EXTRAS[parameter.name]
        elif parameter.annotation in (World, "World") or (required and position == 0):
            extras[parameter.name] = _EXTRAS["world"]
    try:
        signature.bind("", **extras)
    except TypeError as error:
        raise InputError(
            f"The agent {name!r} cannot be called ({error}). It takes the message first, "
            "then any of `world`, `history` and `messages`."
        ) from None
    return extras


def _joined(pieces: Any) -> str:
    text = ""
    for piece in pieces:
        if len(text := text + reply_text(piece)) > MAX_CHARACTERS:
            break
    return text


async def _joined_async(pieces: Any) -> str:
    text = ""
    async for piece in pieces:
        if len(text := text + reply_text(piece)) > MAX_CHARACTERS:
            break
    return text
