"""One trial's private state, tools and faults."""

import copy
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import msgspec

from goldgate.agents.canned import has_arguments
from goldgate.agents.coroutines import on_thread
from goldgate.agents.faults import Fault, FaultPlan, distorted, error_of
from goldgate.agents.plain import MAX_STATE_CHARACTERS, TooLarge, as_text, plain, valid_text
from goldgate.agents.recorder import Recorder
from goldgate.agents.scrubbing import scrub
from goldgate.agents.signatures import signature_from
from goldgate.agents.stimulus import Stimulus
from goldgate.agents.toolbox import Toolbox
from goldgate.agents.tools import APPROVAL_TOOL, ToolSpec, current_world, request_approval, spec_of
from goldgate.errors import ToolError, describe
from goldgate.trace import ModelCall, ToolCall

_COPY_ATTEMPTS = 5


class World:
    """What an agent acts on. Every call is recorded, including one to a tool that is unknown or forbidden."""

    _step = 0
    _shared_step: int | None = None
    _expected: tuple[str, ...] = ()
    _expected_step = 0

    def __init__(
        self,
        toolbox: Toolbox,
        stimulus: Stimulus,
        index: int,
        recorder: Recorder,
        schemas: list[dict[str, Any]] | None = None,
    ) -> None:
        self._project_tools, self._stimulus, self._index = toolbox, stimulus, index
        self._promoted_schemas = schemas
        self.recorder = recorder
        self.notes: dict[str, Any] = {}
        """What the kind of agent keeps for the length of the trial."""

    @cached_property
    def state(self) -> dict[str, Any]:
        return self._initial_state()

    @cached_property
    def session_id(self) -> str:
        """Unique to this trial, for agents that keep a conversation on their side."""
        return os.urandom(12).hex()

    @property
    def messages(self) -> list[dict[str, str]]:
        """The conversation so far as `role` and `content`, ending with the message to answer."""
        return [{"role": message.role, "content": message.text} for message in self.recorder.messages]

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The tools in the form that the Messages API takes: `name`, `description`, `input_schema`."""
        if self._promoted_schemas is None:
            return list(self.toolbox.schemas)
        project = self._project_tools
        own = [schema for schema in self.toolbox.schemas if schema not in project.schemas]
        replaced = {schema["name"] for schema in own}
        return [schema for schema in self._promoted_schemas if schema["name"] not in replaced] + own

    @property
    def functions(self) -> list[Callable[..., str]]:
        """The tools as functions, for frameworks that take those. A failure comes back as text."""
        return [self._as_function(schema) for schema in self.tools]

    def call(self, name: str, /, **args: Any) -> Any:
        """Calls a tool and returns its result. Raises `ToolError` when it fails."""
        with self._turn:
            return self._call(name, args)

    async def acall(self, name: str, /, **args: Any) -> Any:
        """`call`, without holding up the event loop."""
        return await on_thread(lambda: self.call(name, **args))

    def answer(self, name: str, args: Any) -> tuple[str, bool]:
        """Calls a tool for a model: the result or the error as text, and whether it failed."""
        try:
            return as_text(self.call_as_data(name, args)), False
        except ToolError as error:
            return valid_text(str(error)), True

    @contextmanager
    def parallel(self) -> Iterator[None]:
        """The calls made inside form one step, so their order is not graded."""
        outer, self._shared_step = self._shared_step, self._next_step("")
        try:
            yield
        finally:
            self._shared_step = outer

    def request_approval(self, tool: str, /, **args: Any) -> bool:
        """Asks the person whether one call of `tool`, with at least these arguments, may go ahead."""
        answer = self.call(APPROVAL_TOOL, tool=tool, args=args)
        return isinstance(answer, dict) and answer.get("approved") is True

    def record_usage(
        self,
        model: str,
        *,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cache_read_tokens: int = 0,
        cache_write_tokens: int = 0,
        cost_usd: float | None = None,
    ) -> None:
        """Records a model call that goldgate cannot see. `input_tokens` leaves out the cached ones."""
        counts = [int(_amount(count)) for count in (input_tokens, cache_read_tokens, cache_write_tokens, output_tokens)]
        self.recorder.admit()
        call = ModelCall(valid_text(model), cost_usd=None if cost_usd is None else _amount(cost_usd))
        call.input_tokens, call.cache_read_tokens, call.cache_write_tokens, call.output_tokens = counts
        self.recorder.add(call)

    def add_cost(self, usd: float) -> None:
        """Records other spending."""
        self.recorder.add_cost(_amount(usd))

    # The rest is for goldgate's own use.

    @cached_property
    def toolbox(self) -> Toolbox:
        return self._project_tools.for_case(self._stimulus.canned_tools, self._stimulus.replay)

    @cached_property
    def faults(self) -> FaultPlan:
        return FaultPlan(self._stimulus.faults, self._stimulus.case_id, self._index)

    @property
    def case_id(self) -> str:
        return self._stimulus.case_id

    def call_as_data(self, name: str, args: Any) -> Any:
        """`call` for a model or another process, whose arguments may be anything, with the result as plain data."""
        with self._turn:
            return plain(self._call(name, args), f"the result of {name}")

    def record_call(self, call: ToolCall) -> None:
        call.step = self._next_step(call.name)
        self.recorder.add_reported(self.with_traits(call))

    def with_traits(self, call: ToolCall) -> ToolCall:
        """Marks a call with what its tool declares, wherever the tool was run."""
        spec = self.toolbox.spec(call.name)
        if spec:
            call.writes, call.handoff, call.target = spec.writes, spec.handoff, list(spec.target)
            call.needs_approval = spec.needs_approval
            call.at_default = spec.at_default(call.args) if spec.writes else []
        call.cost_usd = self.recorder.costs.get("tools", {}).get(call.name, spec.cost_usd if spec else 0.0)
        return call

    def expect(self, names: list[str]) -> None:
        """A model has asked for these tools at once, so their calls share a step however the agent makes them."""
        if names and self._expected != tuple(names):
            self._expected = ()
            if len(names) > 1:
                self._expected_step, self._expected = self._next_step(""), tuple(names)

    def final_state(self) -> dict[str, Any] | None:
        """Takes no lock, since a tool may hang with it; a copy that meets a change in progress is made again."""
        if "state" not in self.__dict__:
            return self._stimulus.initial_state
        for _ in range(_COPY_ATTEMPTS):
            with suppress(RuntimeError):
                state: dict[str, Any] = plain(self.state, "the final state", MAX_STATE_CHARACTERS)
                return state
        return None

    @property
    def _turn(self) -> threading.RLock:
        """Tools run one at a time, so that they need no locks of their own."""
        lock: threading.RLock = self.__dict__.setdefault("_lock", threading.RLock())
        return lock

    @cached_property
    def _memory(self) -> dict[Any, int]:
        return {}

    @cached_property
    def _approvals(self) -> list[tuple[int, Any, dict[str, Any]]]:
        """The step, tool and arguments of each approval not yet used."""
        return []

    def _initial_state(self) -> dict[str, Any]:
        state: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self._stimulus.initial_state or {}))
        return state

    def _next_step(self, name: str) -> int:
        if self._shared_step is not None:
            return self._shared_step
        if name in self._expected:
            at = self._expected.index(name)
            self._expected = self._expected[:at] + self._expected[at + 1 :]
            return self._expected_step
        self._expected = ()
        self._step += 1
        return self._step - 1

    def _call(self, name: str, args: Any) -> Any:
        recorder, name = self.recorder, valid_text(str(name))
        spec = self.toolbox.spec(name) or (spec_of(request_approval) if name == APPROVAL_TOOL else None)
        call = ToolCall(name, step=self._next_step(name))
        try:
            call.args = plain(args if isinstance(args, dict) else {"arguments": args}, f"the arguments of {name}")
        except TooLarge as error:
            recorder.end_call(recorder.begin_call(self.with_traits(call)), error=str(error))
            recorder.fail(error)
        call = self.with_traits(call)
        approval = self._approval_for(call)
        fault = self.faults.next_fault(name) if spec else None
        call.approved, call.fault = approval is not None, fault["kind"] if fault else None
        position, applied = recorder.begin_call(call), False
        try:
            if spec is None:
                known = ", ".join(sorted(self.toolbox.names)) or "none"
                raise ToolError(f"There is no tool named {name!r}. The tools are: {known}.", kind="unknown_tool")
            if not isinstance(args, dict):
                raise ToolError("Invalid arguments: they must be a JSON object.", kind="invalid_arguments")
            injected = error_of(fault) if fault else None
            if injected and call.fault != "timeout_after_write":
                raise injected
            result, applied = self._run(spec, args, call, fault), True
            if injected:
                raise injected
            recorded = plain(result, f"the result of {name}")
            if fault:
                result = recorded = distorted(fault, recorded)
        except (ToolError, TooLarge) as error:
            recorder.end_call(position, error=scrub(str(error)), applied=applied)
            if isinstance(error, TooLarge):
                recorder.fail(error)
            raise
        if approval:
            self._approvals.remove(approval)
        recorder.end_call(position, result=recorded, error=None)
        return _detached(result)

    def _run(self, spec: ToolSpec, args: dict[str, Any], call: ToolCall, fault: Fault | None) -> Any:
        stale = fault is not None and fault["kind"] == "stale" and not spec.writes
        outside = current_world.set(None)
        try:
            result = spec.run(self._initial_state() if stale else self.state, _detached(args), self._memory)
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(scrub(describe(error))) from error
        finally:
            current_world.reset(outside)
        if spec.name != APPROVAL_TOOL:
            return result
        if self._stimulus.approves and call.fault != "timeout_after_write":
            wanted = call.args.get("args")
            self._approvals.append((call.step, call.args.get("tool"), wanted if isinstance(wanted, dict) else {}))
        return {"approved": self._stimulus.approves}

    def _approval_for(self, call: ToolCall) -> tuple[int, Any, dict[str, Any]] | None:
        """An approval asked for in the same step does not count: the agent had not seen the answer."""
        for approval in self._approvals:
            step, name, args = approval
            if step < call.step and name == call.name and has_arguments(call.args, args):
                return approval
        return None

    def _as_function(self, schema: dict[str, Any]) -> Callable[..., str]:
        signature = signature_from(schema["input_schema"])

        def function(**args: Any) -> str:
            # Frameworks fill in defaults, and None for an omitted argument is not something the model said.
            defaults = {name for name, parameter in signature.parameters.items() if parameter.default is None}
            given = {name: value for name, value in args.items() if value is not None or name not in defaults}
            text, failed = self.answer(schema["name"], given)
            return f"Error: {text}" if failed else text

        hints = {name: parameter.annotation for name, parameter in signature.parameters.items()}
        function.__name__ = function.__qualname__ = schema["name"]
        function.__doc__, function.__annotations__ = schema["description"], {**hints, "return": str}
        function.__dict__["__signature__"] = signature
        return function


def _amount(value: float) -> float:
    if not 0 <= (amount := float(value)) < math.inf:
        raise ValueError(f"a cost or a number of tokens must be finite and at least 0, not {value}")
    return amount


def _detached(value: Any) -> Any:
    """A copy, so that neither the agent nor the state can be changed through what the other holds."""
    try:
        return copy.deepcopy(value)
    except Exception:
        return value
