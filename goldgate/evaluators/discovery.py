"""Finding the user's evaluators and pydantic models, and the source that their versions follow."""

import inspect
import marshal
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from goldgate.agents.usercode import kept_apart, load
from goldgate.errors import InputError
from goldgate.evaluators.registry import DEFINED, Evaluator, evaluator
from goldgate.hashing import digest, fingerprint

if TYPE_CHECKING:
    from goldgate.project import Project

CONVENTIONAL_FILE = "evaluators.py"


def _project_sources(module: ModuleType | None, root: Path) -> list[str]:
    """Hashes of a module's file, and of the project's files that it imports from, at any remove."""
    hashes: dict[str, str] = {}
    waiting = [module]
    while waiting:
        current = waiting.pop()
        file = vars(current).get("__file__") if current else None
        if not file or file in hashes or not Path(file).is_file():
            continue
        if current is module or (Path(file).is_relative_to(root) and "site-packages" not in Path(file).parts):
            hashes[file] = digest(Path(file).read_bytes())
            for value in list(vars(current).values()):
                if inspect.ismodule(value) or inspect.isfunction(value) or inspect.isclass(value):
                    waiting.append(inspect.getmodule(value))
    return sorted(hashes.values())


def _code_version(function: Callable[..., Any]) -> list[str]:
    """For what no file shows: a function typed at a prompt, and the values that a closure holds."""
    if not inspect.isfunction(function):
        return [type(function).__qualname__]
    try:
        code = inspect.getsource(function)
    except OSError:
        code = digest(marshal.dumps(function.__code__))
    held = [*inspect.getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ())]
    return [code, *(repr(value) for value in held if isinstance(value, str | int | float | tuple))]


class UserChecks:
    """The evaluators of a project and of an `evaluate` call, and the models that its cases name."""

    def __init__(self, project: "Project", functions: Sequence[Callable[..., Any]]) -> None:
        self._root, self._has_file = project.root, project.file is not None
        self._models: dict[str, type[BaseModel]] = {}
        self._versions: dict[str, Any] = {}
        self.evaluators: dict[str, Evaluator] = {}
        self.given = [function if isinstance(function, Evaluator) else evaluator(function) for function in functions]
        self._add(self.given)
        for reference in project.settings.evaluators:
            if not self._load(reference):
                raise InputError(f"`evaluators: {reference}` holds no function marked with @evaluator.")
        if self._has_file:
            unlisted = [reference for reference in project.settings.tools if not reference.endswith((".yaml", ".yml"))]
            for reference in unlisted + ([] if project.settings.evaluators else [CONVENTIONAL_FILE]):
                file = self._root / f"{reference.partition(':')[0].removesuffix('.py').replace('.', '/')}.py"
                if file.is_file() and b"goldgate" in (source := file.read_bytes()) and b"evaluator" in source:
                    self._load(reference)

    def _load(self, reference: str) -> bool:
        with kept_apart(self._root):
            known = set(sys.modules)
            loaded = load(reference, self._root)
            members = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
            found = [member for member in members if isinstance(member, Evaluator)]
            self._add(found, set(sys.modules) - known)
        return bool(found)

    def _add(self, found: Iterable[Evaluator], imported: Iterable[str] = ()) -> None:
        for new in found:
            sources = self._sources(new.function, imported)
            version = [_code_version(new.function), new.all_cases, new.required, new.threshold]
            if new.name in self._versions and self._versions[new.name][0] != version:
                raise InputError(f"Two evaluators are named {new.name}. Rename one, or give it `name=`.")
            self.evaluators[new.name], self._versions[new.name] = new, [version, sources]

    def _sources(self, definition: Any, imported: Iterable[str]) -> list[str]:
        """`imported` names the modules that came in with it, which covers `from limits import MAX`."""
        brought = [sys.modules[name] for name in imported]
        local = [module for module in brought if str(vars(module).get("__file__")).startswith(str(self._root))]
        modules = [inspect.getmodule(definition), *(m for m in local if "site-packages" not in str(m.__file__))]
        return sorted({source for module in modules for source in _project_sources(module, self._root)})

    def find(self, name: str) -> Evaluator | None:
        """With no project file to list them, any evaluator defined in this process serves."""
        if name not in self.evaluators and not self._has_file and name in DEFINED:
            self._add([DEFINED[name]])
        return self.evaluators.get(name)

    def model(self, reference: str) -> type[BaseModel]:
        if reference not in self._models:
            with kept_apart(self._root):
                known = set(sys.modules)
                found = load(reference, self._root)
                if not (isinstance(found, type) and issubclass(found, BaseModel)):
                    raise InputError(f"{reference!r} is not a pydantic model; write it as module:Class")
                self._versions[f"model {reference}"] = self._sources(found, set(sys.modules) - known)
            self._models[reference] = found
        return self._models[reference]

    @property
    def version(self) -> str:
        return fingerprint(self._versions)
