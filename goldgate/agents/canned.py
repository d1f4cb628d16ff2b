"""Tools with no code: declared in YAML or in a case, or replayed from a recorded trace."""

import copy
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from goldgate.agents.tools import ToolSpec
from goldgate.errors import InputError, ToolError

_TYPE_NAMES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Response(Struct, forbid_unknown_fields=True):
    when: dict[str, Any] = {}
    """Arguments that the call must have. Responses with the same `when` answer in turn, and the last repeats."""
    result: Any = None
    error: str | None = None
    set: dict[str, Any] = {}
    """Changes to the state, by dotted path. `{name}` in a path or a value stands for that argument."""


class _Declaration(Struct, forbid_unknown_fields=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    input_schema: dict[str, Any] | None = None
    writes: bool = False
    handoff: bool = False
    target: str | list[str] = []
    needs_approval: bool = False
    cost_usd: float = 0.0
    responses: list[Response] = []
    result: Any = UNSET
    error: str | None = None
    set: dict[str, Any] = {}


class _Recorded(Struct):
    name: str
    args: dict[str, Any] | None = None
    result: Any = None
    error: str | None = None
    writes: bool = False
    handoff: bool = False
    target: list[str] = []
    needs_approval: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class CannedTool(ToolSpec):
    shown: dict[str, Any]
    responses: tuple[Response, ...]
    otherwise: ToolSpec | None = None
    """The project's tool of the same name, which answers the calls that were not recorded."""

    @property
    def schema(self) -> dict[str, Any]:
        return self.otherwise.schema if self.otherwise else self.shown

    def run(self, state: dict[str, Any], args: dict[str, Any], memory: dict[Any, int]) -> Any:
        if missing := [name for name in self.shown["input_schema"].get("required", ()) if name not in args]:
            raise ToolError(f"Invalid arguments: {missing[0]} is missing.", kind="invalid_arguments")
        fitting = [response for response in self.responses if has_arguments(args, response.when)]
        if not fitting:
            if self.otherwise:
                return self.otherwise.run(state, args, memory)
            raise ToolError(f"{self.name} has no reply for these arguments.")
        closest = max(fitting, key=lambda response: len(response.when))
        turns = [response for response in fitting if response.when == closest.when]
        taken = memory[id(closest)] = memory.get(id(closest), 0) + 1
        response = turns[min(taken, len(turns)) - 1]
        if response.error is not None:
            raise ToolError(response.error)
        for path, value in response.set.items():
            *parents, last = (str(_filled(part, args)) for part in path.split("."))
            place = state
            for parent in parents:
                place = place.setdefault(parent, {})
            place[last] = copy.deepcopy(_filled(value, args))
        return response.result


def has_arguments(args: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return all(name in args and args[name] == value for name, value in wanted.items())


def canned_tool(data: Any, place: str) -> CannedTool:
    declared = _read(data, _Declaration, place)
    responses = declared.responses
    if declared.result is not UNSET or declared.error is not None or declared.set or not responses:
        result = {"ok": True} if declared.result is UNSET else declared.result
        responses = [*responses, Response({}, result, declared.error, declared.set)]
    input_schema = declared.input_schema or _input_schema(declared.parameters, responses, place)
    return CannedTool(
        name=declared.name,
        writes=declared.writes,
        handoff=declared.handoff,
        target=(declared.target,) if isinstance(declared.target, str) else tuple(declared.target),
        needs_approval=declared.needs_approval,
        cost_usd=declared.cost_usd,
        shown={"name": declared.name, "description": declared.description, "input_schema": input_schema},
        responses=tuple(responses),
    )


def replayed_tools(calls: Iterable[Any], known: dict[str, ToolSpec]) -> list[CannedTool]:
    """One tool for each name among the recorded calls. A tool that the project has keeps its traits and schema."""
    by_name: dict[str, list[_Recorded]] = {}
    for position, data in enumerate(calls, 1):
        call = _read(data, _Recorded, f"replay, call {position}")
        by_name.setdefault(call.name, []).append(call)
    tools = []
    for name, recorded in by_name.items():
        responses = [Response(call.args or {}, call.result, call.error) for call in recorded]
        traits = known.get(name) or recorded[0]
        tools.append(
            CannedTool(
                name=name,
                writes=traits.writes or any(call.writes for call in recorded),
                handoff=traits.handoff,
                target=tuple(traits.target),
                needs_approval=traits.needs_approval,
                cost_usd=known[name].cost_usd if name in known else 0.0,
                shown={"name": name, "description": "", "input_schema": _input_schema(None, responses, name)},
                responses=tuple(responses),
                otherwise=known.get(name),
            )
        )
    return tools


def _read(data: Any, kind: Any, place: str) -> Any:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        keys = ", ".join(kind.__struct_fields__)
        raise InputError(f"{place}: {error}. The keys are {keys}.") from error


def _input_schema(parameters: dict[str, Any] | None, responses: list[Response], place: str) -> dict[str, Any]:
    """From `{name: type}`, where `type?` is optional; with none given, from the arguments that responses mention."""
    if parameters is None:
        seen = {name: _TYPE_NAMES.get(type(v).__name__) for response in responses for name, v in response.when.items()}
        return {"type": "object", "properties": {name: {"type": kind} if kind else {} for name, kind in seen.items()}}
    if parameters.get("type") == "object" and isinstance(parameters.get("properties"), dict):
        return parameters
    properties, required = {}, []
    for name, field in parameters.items():
        optional = "default" in field if isinstance(field, dict) else str(field).endswith("?")
        if not isinstance(field, dict):
            kind = str(field).removesuffix("?")
            field = {"type": _TYPE_NAMES.get(kind, kind)}
            if field["type"] not in _TYPE_NAMES.values():
                kinds = ", ".join(_TYPE_NAMES.values())
                raise InputError(f"{place}: parameter {name} has the type {kind!r}. Use one of {kinds}.")
        properties[name] = field
        if not optional:
            required.append(name)
    return {"type": "object", "properties": properties, "required": required}


def _filled(value: Any, args: dict[str, Any]) -> Any:
    if not isinstance(value, str):
        return value
    if (whole := _PLACEHOLDER.fullmatch(value)) and whole[1] in args:
        return args[whole[1]]
    return _PLACEHOLDER.sub(lambda found: str(args.get(found[1], found[0])), value)
