"""A version for tools that follows what they do: their code, and the code, data and files that it names.

Hashing whole files would retire a baseline's trials at every edit of an agent that shares a file with its tools.
"""

import ast
import functools
import inspect
import os
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType
from typing import Any

import msgspec

from goldgate.agents.canned import CannedTool
from goldgate.agents.tools import FunctionTool, ToolSpec
from goldgate.hashing import digest, fingerprint

_MAX_PATH_CHARACTERS = 200
_MAX_DEPTH = 60


def behaviour_version(specs: Mapping[str, ToolSpec], root: Path) -> str:
    reader = _Reader(root)
    described = {}
    for name, spec in sorted(specs.items()):
        traits = [spec.writes, spec.handoff, spec.target, spec.needs_approval, spec.cost_usd]
        if isinstance(spec, CannedTool):
            required = spec.shown["input_schema"].get("required")
            described[name] = [traits, required, reader.read(msgspec.to_builtins(spec.responses))]
        elif isinstance(spec, FunctionTool):
            described[name] = [traits, reader.read(spec.function)]
    return fingerprint(described)


class _Reader:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: dict[int, Any] = {}

    def read(self, value: Any, names: tuple[str, ...] = (), depth: int = 0) -> Any:
        """`names` are the attributes that the code in hand mentions, which is all of a module that matters to it."""
        if isinstance(value, str | PurePath):
            return (depth <= 2 and self._file(str(value))) or ascii(str(value).replace(str(self._root), ""))
        if value is None or isinstance(value, int | float | bytes):
            return repr(value)
        if inspect.ismodule(value):
            if not _is_users(getattr(value, "__file__", None)) or depth > 3:
                return value.__name__
            return {name: self.read(vars(value)[name], names, depth + 1) for name in names if name in vars(value)}
        if id(value) in self._seen or depth > _MAX_DEPTH:
            return None
        self._seen[id(value)] = value
        if isinstance(value, dict):
            return [[ascii(key), self.read(item, depth=depth + 1)] for key, item in value.items()]
        if isinstance(value, list | tuple | set | frozenset):
            items = value if isinstance(value, list | tuple) else sorted(value, key=repr)
            return [self.read(item, depth=depth + 1) for item in items]
        if isinstance(value, functools.partial):
            return self.read([value.func, value.args, value.keywords])
        if inspect.ismethod(value):
            return self.read([value.__func__, value.__self__])
        if isinstance(value, FunctionType) and _is_users(value.__code__.co_filename):
            return self._function(value)
        if wrapped := inspect.getattr_static(value, "__wrapped__", None):
            return self.read(wrapped if callable(wrapped) else value.__wrapped__)
        kind = value if isinstance(value, type) else type(value)
        if (home := sys.modules.get(kind.__module__)) and not _is_users(getattr(home, "__file__", None)):
            return repr(value) if kind.__module__ in ("datetime", "decimal", "re") else kind.__qualname__
        members = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("__")}
        inherited = [*kind.__bases__, vars(kind).get("__init__"), vars(kind).get("__call__")]
        return self.read([members, inherited if value is kind else kind], depth=depth + 1)

    def _function(self, function: FunctionType) -> Any:
        codes = list(_codes(function.__code__))
        names = tuple(sorted({name for code in codes for name in code.co_names}))
        constants = [item for code in codes for item in code.co_consts if isinstance(item, str)]
        # A module imported inside the function is not among its globals.
        files = [*constants, *(name.replace(".", "/") + ".py" for name in names if name not in function.__globals__)]
        scope = function.__globals__
        return [
            _source(function, codes),
            {name: self.read(scope[name], names) for name in names if name in scope and name != "__file__"},
            [self.read(cell.cell_contents, names) for cell in function.__closure__ or () if "empty" not in repr(cell)],
            self.read([function.__defaults__, function.__kwdefaults__]),
            list(filter(None, map(self._file, files))),
        ]

    def _file(self, name: str) -> str | None:
        path = self._root / name
        return digest(path.read_bytes()) if len(name) < _MAX_PATH_CHARACTERS and os.path.isfile(path) else None


def _is_users(file: str | None) -> bool:
    if file is None:
        return False
    installed = (os.path.dirname(os.__file__), str(Path(__file__).parents[1]) + os.sep, "<frozen")
    return "site-packages" not in file and not file.startswith(installed)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _source(function: FunctionType, codes: list[CodeType]) -> str:
    """Without comments, layout, decorators or the docstring. Bytecode, which differs by Python, is the fallback."""
    try:
        node = ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body[0]
    except (OSError, SyntaxError, IndexError):
        return ascii([(code.co_code, [c for c in code.co_consts if not isinstance(c, CodeType)]) for code in codes])
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        node.decorator_list = []
        node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.unparse(node)
