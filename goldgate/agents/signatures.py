"""A tool's parameters: from a function's signature to a JSON schema, and back."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any

from goldgate.errors import InputError, ToolError, describe, field_problems

_STATE_NAMES = ("state", "_state", "_")
_JSON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}
_PLAIN = (*_JSON_TYPES.values(), type(None))
_Parameter = inspect.Parameter


class Parameters:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        listed = list(inspect.signature(function).parameters.values())
        self.takes_state = bool(listed) and listed[0].name in _STATE_NAMES
        self._state_name = listed.pop(0).name if self.takes_state else None
        self._open = any(parameter.kind is _Parameter.VAR_KEYWORD for parameter in listed)
        variable = (_Parameter.VAR_KEYWORD, _Parameter.VAR_POSITIONAL)
        self._named = {parameter.name: parameter for parameter in listed if parameter.kind not in variable}
        self._required = [name for name, parameter in self._named.items() if parameter.default is _Parameter.empty]

    def has(self, name: str) -> bool:
        return self._open or name in self._named

    def at_default(self, args: dict[str, Any]) -> list[str]:
        """The names of the arguments that could have been left out. `args` is plain data."""
        defaults = {name: self._named[name].default for name in args if name in self._named}
        return [name for name, value in defaults.items() if isinstance(value, _PLAIN) and value == args[name]]

    def named(self, args: tuple[Any, ...], keywords: dict[str, Any], state: dict[str, Any]) -> dict[str, Any]:
        """The arguments of a direct call by name, without the state if the caller passed one."""
        keywords = {name: value for name, value in keywords.items() if name != self._state_name}
        if self.takes_state and args and isinstance(args[0], dict):
            free = [name for name in self._named if name not in keywords]
            takes_object = bool(free) and self._hints.get(free[0]) not in (str, int, float, bool)
            if args[0] is state or len(args) > len(free) or not takes_object:
                args = args[1:]
        if len(args) > len(self._named):
            raise TypeError(f"{self._function.__name__}() takes {len(self._named)} arguments, not {len(args)}")
        return {**dict(zip(self._named, args, strict=False)), **keywords}

    def accept(self, args: dict[str, Any]) -> dict[str, Any]:
        """Checks the names, and builds the values whose types JSON lacks: dates, enums, dataclasses, models."""
        problems = [f"{name} is missing" for name in self._required if name not in args]
        problems += [f"{name} is unknown" for name in args if not self.has(name)]
        built = dict(args)
        for name in self._adapters.keys() & args.keys():
            try:
                built[name] = self._adapters[name].validate_python(args[name])
            except ValueError as error:
                problems += [f"{name}: {problem}" for problem in field_problems(error)]
        if problems:
            raise ToolError(f"Invalid arguments: {'; '.join(problems)}.", kind="invalid_arguments")
        return built

    def describe(self) -> tuple[str, dict[str, Any]]:
        """The description and the input schema. Arguments are described by the docstring, in any common style."""
        import docstring_parser
        from pydantic import ConfigDict, Field, PydanticUserError, create_model

        docstring = docstring_parser.parse(inspect.getdoc(self._function) or "")
        # Aliases, because a parameter may have a name that a pydantic field may not, such as `schema` or `_id`.
        fields: dict[str, Any] = {
            f"field{position}": (
                typing.Annotated[self._hints.get(name, Any), Field(alias=name)],
                ... if name in self._required else parameter.default,
            )
            for position, (name, parameter) in enumerate(self._named.items())
        }
        config = ConfigDict(extra="allow" if self._open else "forbid")
        try:
            model: Any = create_model("Arguments", __config__=config, **fields)
            schema: dict[str, Any] = model.model_json_schema()
        except PydanticUserError as error:
            cause = describe(error).splitlines()[0].partition(". Set ")[0]
            raise InputError(
                f"Tool {self._function.__name__}: a parameter has a type that JSON cannot carry ({cause})."
            ) from error
        del schema["title"]
        notes = {note.arg_name: note.description for note in docstring.params if note.description}
        for name, field in schema["properties"].items():
            field.pop("title", None)
            if name in notes:
                field.setdefault("description", notes[name])
        return (docstring.description or "").strip(), schema

    @functools.cached_property
    def _hints(self) -> dict[str, Any]:
        scope = getattr(inspect.unwrap(self._function), "__globals__", {})
        hints: dict[str, Any] = {}
        for name, parameter in self._named.items():
            if parameter.annotation is not _Parameter.empty:
                holder: Any = type("Holder", (), {"__annotations__": {name: parameter.annotation}})
                try:
                    hints |= typing.get_type_hints(holder, scope, scope, include_extras=True)
                except NameError:  # imported only for type checkers
                    continue
        return hints

    @functools.cached_property
    def _adapters(self) -> dict[str, Any]:
        rich = {name: hint for name, hint in self._hints.items() if _is_rich(hint)}
        if not rich:
            return {}
        from pydantic import TypeAdapter

        return {name: TypeAdapter(hint) for name, hint in rich.items()}


def signature_from(input_schema: dict[str, Any]) -> inspect.Signature:
    """A signature for frameworks that read a tool's parameters from a function."""
    parameters = []
    for name, field in input_schema.get("properties", {}).items():
        if name.isidentifier():
            hint = typing.Literal[tuple(field["enum"])] if "enum" in field else _JSON_TYPES.get(str(field.get("type")))
            default = _Parameter.empty if name in input_schema.get("required", ()) else field.get("default")
            parameters.append(_Parameter(name, _Parameter.KEYWORD_ONLY, default=default, annotation=hint or Any))
    return inspect.Signature(parameters, return_annotation=str)


def _is_rich(hint: Any) -> bool:
    if origin := typing.get_origin(hint):
        return origin is not typing.Literal and any(map(_is_rich, typing.get_args(hint)))
    return isinstance(hint, type) and hint.__module__ not in ("builtins", "typing") and not issubclass(hint, dict)
