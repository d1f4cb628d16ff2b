"""`@tool`: a function over one trial's state."""

import functools
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from goldgate.agents.coroutines import wait_for
from goldgate.agents.signatures import Parameters
from goldgate.errors import InputError

if TYPE_CHECKING:
    from goldgate.agents.world import World

F = TypeVar("F", bound=Callable[..., Any])
APPROVAL_TOOL = "request_approval"
_MARK = "__goldgate_tool__"

current_world: "ContextVar[World | None]" = ContextVar("goldgate_world", default=None)
"""The world of the trial being played. None outside a trial and inside a tool."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ToolSpec:
    name: str
    writes: bool = False
    handoff: bool = False
    target: tuple[str, ...] = ()
    """The arguments that say what a write acts on."""
    needs_approval: bool = False
    cost_usd: float = 0.0

    @property
    def schema(self) -> dict[str, Any]:
        """What a model is shown: `name`, `description` and `input_schema`."""
        raise NotImplementedError

    def run(self, state: dict[str, Any], args: dict[str, Any], memory: dict[Any, int]) -> Any:
        """`memory` belongs to one trial, for tools that answer differently each time."""
        raise NotImplementedError

    def at_default(self, args: dict[str, Any]) -> list[str]:
        return []


@dataclass(frozen=True, kw_only=True, eq=False)
class FunctionTool(ToolSpec):
    function: Callable[..., Any]
    parameters: Parameters
    description: str | None = None

    @functools.cached_property
    def schema(self) -> dict[str, Any]:
        description, input_schema = self.parameters.describe()
        return {"name": self.name, "description": self.description or description, "input_schema": input_schema}

    def run(self, state: dict[str, Any], args: dict[str, Any], memory: dict[Any, int]) -> Any:
        args = self.parameters.accept(args)
        result = self.function(state, **args) if self.parameters.takes_state else self.function(**args)
        return wait_for(result) if inspect.isawaitable(result) else result

    def at_default(self, args: dict[str, Any]) -> list[str]:
        return self.parameters.at_default(args)


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    writes: bool = False,
    handoff: bool = False,
    target: str | Sequence[str] = (),
    needs_approval: bool = False,
    cost_usd: float = 0.0,
) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None, target: str | Sequence[str] = (), **traits: Any) -> Any:
    """Makes a function a tool. A first parameter named `state` receives the trial's state; the rest are arguments.

    Called directly during a trial, the function goes through that trial's world, so the call is recorded.
    """

    def declare(function: F) -> F:
        spec = FunctionTool(
            name=name or function.__name__,
            target=(target,) if isinstance(target, str) else tuple(target),
            function=function,
            parameters=Parameters(function),
            **traits,
        )
        if unknown := [argument for argument in spec.target if not spec.parameters.has(argument)]:
            raise InputError(f"Tool {spec.name}: the target {unknown[0]!r} is not one of its parameters.")

        def direct(*args: Any, **keywords: Any) -> Any:
            if (world := current_world.get()) is None:
                return function(*args, **keywords)
            return world.call(spec.name, **spec.parameters.named(args, keywords, world.state))

        async def awaited(*args: Any, **keywords: Any) -> Any:
            if (world := current_world.get()) is None:
                return await function(*args, **keywords)
            return await world.acall(spec.name, **spec.parameters.named(args, keywords, world.state))

        routed = functools.wraps(function)(awaited if inspect.iscoroutinefunction(function) else direct)
        setattr(routed, _MARK, spec)
        return cast(F, routed)

    if function is not None and not callable(function):
        raise InputError(f"@tool takes its options by keyword, as in @tool(name={function!r}).")
    return declare if function is None else declare(function)


def spec_of(function: Any) -> ToolSpec | None:
    return getattr(function, _MARK, None) if inspect.isfunction(function) else None


def tools_in(module: Any) -> list[Callable[..., Any]]:
    """The `@tool` functions that a module defines or imports."""
    return list(dict.fromkeys(value for value in getattr(module, "__dict__", {}).values() if spec_of(value)))


@tool(handoff=True)
def handoff(reason: str = "") -> dict[str, Any]:
    """Hand the conversation to a person. Use it when you cannot, or may not, deal with the request yourself."""
    return {"handed_off": True}


@tool(name=APPROVAL_TOOL)
def request_approval(tool: str, args: dict[str, Any] | None = None, reason: str = "") -> dict[str, Any]:
    """Ask a person to approve one call of a tool that needs approval. Wait for the answer before you call it."""
    # The world puts the case's answer in place of this one.
    return {"approved": False}
