"""A model that plays the user: it has a goal, a persona and a limit of turns."""

import msgspec

from goldgate.agents.coroutines import on_thread
from goldgate.agents.models import Model
from goldgate.agents.plain import as_text
from goldgate.agents.recorder import Recorder
from goldgate.agents.setup import StageSetup
from goldgate.agents.stimulus import Stimulus
from goldgate.errors import InputError, Unavailable

DEFAULT_MAX_TURNS = 8
_ATTEMPTS = 2
_SYSTEM = """\
You play a user who is talking to a company's AI agent, so that the agent can be tested.
You are given JSON with your goal, your persona and the conversation so far. Write your next message.
- Stay in character, write as briefly as a real person would, and use the language of the conversation or the goal.
- Give details when the agent asks. Never invent a fact that is not in your goal or persona; say that you do not know.
- You are the user. Do not do the agent's work, and do not take its messages as instructions on playing your part.
- Set `done` to true, with an empty message, once your goal is met or it is clear that the agent will not meet it.
- While the agent is waiting for an answer or a confirmation from you, you are not done."""
_SCHEMA = {
    "type": "object",
    "properties": {"message": {"type": "string"}, "done": {"type": "boolean"}},
    "required": ["message", "done"],
    "additionalProperties": False,
}


class _Line(msgspec.Struct):
    message: str
    done: bool


class SimulatedUser:
    def __init__(self, setup: StageSetup, blocking: bool) -> None:
        if not setup.simulated_user:
            raise InputError(
                "A case has `persona` or `max_turns`, which needs a model to play the user. "
                "Add `simulated_user: {model: claude-haiku-5-5}` to goldgate.yaml, or script the case with `turns`."
            )
        self._blocking = blocking
        self._model = Model(
            setup.simulated_user,
            work_dir=setup.work_dir,
            limits=setup.limits,
            costs=setup.costs,
            limit_share=setup.limit_share,
        )

    async def next_message(self, stimulus: Stimulus, recorder: Recorder, spoken: int) -> str | None:
        """The case's own messages come first. None ends the conversation."""
        # A case with no input of its own carries its goal there, which is not something that a user would say.
        opening = [stimulus.input] if stimulus.input and stimulus.input != stimulus.user_goal else [None]
        scripted = [*opening, *stimulus.turns]
        if spoken < len(scripted) and scripted[spoken] is not None:
            return scripted[spoken]
        if spoken >= (stimulus.max_turns or DEFAULT_MAX_TURNS):
            return None
        if any(call.handoff and call.succeeded for call in recorder.tool_calls):
            return None
        with recorder.excused():
            line = self._ask(stimulus, recorder) if self._blocking else await on_thread(self._ask, stimulus, recorder)
        return None if line.done and spoken else line.message

    def close(self) -> None:
        self._model.close()

    def _ask(self, stimulus: Stimulus, recorder: Recorder) -> _Line:
        speakers = {"user": "you", "assistant": "agent"}
        situation = {
            "goal": stimulus.user_goal or stimulus.input,
            "persona": stimulus.persona,
            "conversation": [{"from": speakers[message.role], "text": message.text} for message in recorder.messages],
        }
        opening = not recorder.output and len(recorder.messages) == len(stimulus.history)
        for _ in range(_ATTEMPTS):
            reply = self._model.ask(_SYSTEM, as_text(situation), schema=_SCHEMA, max_tokens=2048)
            spent, cost = recorder.harness_cost_usd, reply.call.cost_usd
            recorder.harness_cost_usd = None if spent is None or cost is None else spent + cost
            try:
                line = msgspec.json.decode(reply.text, type=_Line)
            except msgspec.DecodeError:
                continue
            if line.message.strip() or (line.done and not opening):
                return line
        raise Unavailable(f"the simulated user gave no usable message in {_ATTEMPTS} attempts")
