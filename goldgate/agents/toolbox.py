"""A project's tools, as the rest of the product needs to know them."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from goldgate.agents.canned import canned_tool, replayed_tools
from goldgate.agents.tools import APPROVAL_TOOL, ToolSpec, request_approval, spec_of, tool, tools_in
from goldgate.agents.usercode import load
from goldgate.errors import InputError

_DECLARATION_SUFFIXES = (".yaml", ".yml", ".json")


class Toolbox:
    def __init__(self, specs: Iterable[ToolSpec] = (), root: Path | None = None) -> None:
        self._specs = {spec.name: spec for spec in specs}
        self._root = root
        if any(spec.needs_approval for spec in self._specs.values()):
            self._specs.setdefault(APPROVAL_TOOL, cast(ToolSpec, spec_of(request_approval)))
        self.names = frozenset(self._specs)

    def spec(self, name: str) -> ToolSpec | None:
        return self._specs.get(name)

    @cached_property
    def schemas(self) -> list[dict[str, Any]]:
        """What a model is shown. They are part of the agent's version."""
        return [spec.schema for spec in self._specs.values()]

    @cached_property
    def version(self) -> str:
        """A hash of what the tools do. Stored baseline trials retire when it changes."""
        if not self._specs:
            return ""
        from goldgate.agents.behaviour import behaviour_version

        return behaviour_version(self._specs, self._root or Path.cwd())

    def for_case(self, canned_tools: Sequence[Any], replay: Sequence[Any]) -> "Toolbox":
        """These tools with a case's own, which take the place of any of the same name."""
        if not canned_tools and not replay:
            return self
        canned = [canned_tool(data, f"canned_tools, tool {number}") for number, data in enumerate(canned_tools, 1)]
        specs = self._specs | {spec.name: spec for spec in canned}
        return Toolbox([*specs.values(), *replayed_tools(replay, specs)], self._root)


def load_toolbox(root: Path, references: Sequence[str], functions: Sequence[Any] = ()) -> Toolbox:
    """From `tools:` (modules of `@tool` functions, YAML files of canned tools) or from `evaluate(tools=...)`."""
    specs: dict[str, ToolSpec] = {}
    sources = [(reference, _referenced(reference, root)) for reference in references]
    for place, found in [*sources, ("tools", _given(functions, "tools"))]:
        for spec in found:
            if specs.setdefault(spec.name, spec) is not spec:
                raise InputError(f"{place}: there are two tools named {spec.name!r}. Rename one.")
    return Toolbox(specs.values(), root)


def _referenced(reference: str, root: Path) -> Iterator[ToolSpec]:
    if not reference.lower().endswith(_DECLARATION_SUFFIXES):
        yield from _given(load(reference, root), reference)
        return
    from goldgate.textfiles import read_json, read_yaml

    path = root / reference
    content = read_json(path) if path.suffix.lower() == ".json" else read_yaml(path)
    if isinstance(content, dict) and list(content) == ["tools"]:
        content = content["tools"]
    if isinstance(content, dict) and all(isinstance(body, dict | None) for body in content.values()):
        content = [{"name": name, **(body or {})} for name, body in content.items()]
    if not isinstance(content, list) or not content:
        raise InputError(f"{path} must hold a list of tools, each with a `name`.")
    for number, data in enumerate(content, 1):
        yield canned_tool(data, f"{path}, tool {number}")


def _given(source: Any, place: str) -> Iterator[ToolSpec]:
    """The tools in a module, a function, a canned declaration or a list of these."""
    if inspect.ismodule(source):
        if not (found := tools_in(source)):
            raise InputError(f"{place}: the module {source.__name__} has no tools. Mark its functions with @tool.")
        yield from _given(found, place)
    elif isinstance(source, dict):
        yield canned_tool(source, place)
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _given(item, place)
    elif callable(source):
        yield cast(ToolSpec, spec_of(source) or spec_of(tool(source)))
    else:
        raise InputError(f"{place}: {source!r} is not a tool. Give @tool functions or a module of them.")
