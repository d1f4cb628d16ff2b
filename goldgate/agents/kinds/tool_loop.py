"""An agent that is a prompt, a model and the world's tools."""

from pathlib import Path

from goldgate.agents.coroutines import on_thread
from goldgate.agents.dialects import Json, Reply, ToolRequest
from goldgate.agents.faults import MODEL_STATUS
from goldgate.agents.kinds.base import Agent, AgentFailed
from goldgate.agents.models import Model
from goldgate.agents.plain import reply_text, valid_text
from goldgate.agents.pricing import cost_usd
from goldgate.agents.settings import ModelAgentSettings
from goldgate.agents.setup import StageSetup
from goldgate.agents.world import World
from goldgate.errors import AgentLooped
from goldgate.trace import ModelCall

_NO_REPLY = {
    "max_tokens": "the reply was cut off at `max_tokens`",
    "model_context_window_exceeded": "the conversation outgrew the model's context window",
    "schema_enforcement_failed": "the model could not produce a reply that fits the schema",
}
_EMPTY = "(no text)"
"""The APIs refuse an empty message."""


class ToolLoop(Agent):
    def __init__(self, settings: ModelAgentSettings, setup: StageSetup) -> None:
        self._settings, self._system = settings, settings.system or ""
        if settings.prompt:
            from goldgate.textfiles import read_text

            self._system = read_text(Path(setup.agent_root, settings.prompt)).strip()
        self._model = Model(
            settings,
            work_dir=setup.work_dir,
            limits=setup.limits,
            costs=setup.costs,
            limit_share=setup.limit_share,
            blocking=False,
        )
        # The SDK and the price table load now, so that the first trials' latency is not charged with them.
        _ = self._model.client
        cost_usd(ModelCall(settings.model, settings.provider, input_tokens=1), setup.costs)

    async def reply(self, message: str, world: World) -> object:
        if "messages" not in world.notes:
            world.notes["messages"] = [_turn(turn["role"], turn["content"]) for turn in world.messages[:-1]]
        messages: list[Json] = world.notes["messages"]
        messages.append(_turn("user", message))
        tools, said = world.tools, ""
        for _ in range(self._settings.max_steps):
            reply = await self._next(messages, tools, world)
            stop, said = reply.call.stop_reason, said + reply.text
            if stop in _NO_REPLY:
                world.recorder.say("assistant", reply_text(said))
                raise AgentFailed(_NO_REPLY[stop])
            if stop == "pause_turn":
                messages.append(reply.message)
            elif reply.tool_requests and stop != "refusal":
                if said.strip():
                    world.recorder.say("assistant", reply_text(said))
                said = ""
                answers = await on_thread(_answers, reply.tool_requests, world)
                messages += [reply.message, *self._model.dialect.results(answers)]
            else:
                messages.append(reply.message if reply.text and stop != "refusal" else _turn("assistant", said))
                return said
        raise AgentLooped(f"the model took {self._settings.max_steps} steps without finishing its reply")

    async def close(self) -> None:
        await self._model.aclose()

    async def _next(self, messages: list[Json], tools: list[Json], world: World) -> Reply:
        settings = self._settings
        params = self._model.conversation(
            self._system, messages, max_tokens=settings.max_tokens, tools=tools, schema=settings.output_schema
        )
        params |= {**settings.params, "model": self._model_past_faults(world)}
        reply = await self._model.send(params, world.recorder)
        world.recorder.add(reply.call)
        return reply

    def _model_past_faults(self, world: World) -> str:
        """Meets the injected faults with the agent's own retries and fallback, and names the model that is left."""
        settings, error = self._settings, ""
        for model in filter(None, (settings.model, settings.fallback_model)):
            for _ in range(settings.max_retries + 1):
                if (fault := world.faults.next_fault(None)) is None:
                    return model
                error = f"{MODEL_STATUS[fault['kind']]} (injected {fault['kind']})"
                world.recorder.add(ModelCall(model, settings.provider, error=error))
        raise AgentFailed(f"the model answered {error}, and the agent had no retry or fallback left")


def _turn(role: str, text: str) -> Json:
    return {"role": role, "content": valid_text(text) if text.strip() else _EMPTY}


def _answers(requests: list[ToolRequest], world: World) -> list[tuple[ToolRequest, str, bool]]:
    """The calls of one reply are one step. They run in the order written, so that a trial can be repeated."""
    with world.parallel():
        return [(request, *world.answer(request.name, request.args)) for request in requests]
