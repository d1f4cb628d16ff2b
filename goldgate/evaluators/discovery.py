"""Finding the user's evaluators and pydantic models, and versioning them by their source."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from goldgate.agents.signatures import Parameters
from goldgate.agents.tools import FunctionTool
from goldgate.agents.usercode import kept_apart, load
from goldgate.errors import InputError
from goldgate.evaluators.registry import DEFINED, Evaluator, evaluator
from goldgate.hashing import fingerprint

if TYPE_CHECKING:
    from goldgate.project import Project

CONVENTIONAL_FILE = "evaluators.py"


def _defines_evaluators(root: Path, reference: str) -> bool:
    """By a look at the file, so that a module which is none of ours is never run."""
    file = root / f"{reference.partition(':')[0].removesuffix('.py').replace('.', '/')}.py"
    return file.is_file() and b"goldgate" in (source := file.read_bytes()) and b"evaluator" in source


class UserChecks:
    """The evaluators of a project and of an `evaluate` call, and the models that its cases name."""

    def __init__(self, project: "Project", functions: Sequence[Callable[..., Any]]) -> None:
        self._root, self._has_file, settings = project.root, project.file is not None, project.settings
        self._models: dict[str, type[BaseModel]] = {}
        self._versions: dict[str, Any] = {}
        self.evaluators: dict[str, Evaluator] = {}
        self.given = [function if isinstance(function, Evaluator) else evaluator(function) for function in functions]
        self._add(self.given)
        for reference in settings.evaluators:
            if not self._load(reference):
                raise InputError(f"`evaluators: {reference}` holds no function marked with @evaluator.")
        for reference in (*settings.tools, CONVENTIONAL_FILE) if self._has_file else ():
            if _defines_evaluators(self._root, reference):
                self._load(reference)

    def _load(self, reference: str) -> bool:
        with kept_apart(self._root):
            loaded = load(reference, self._root)
            members = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
            found = [member for member in members if isinstance(member, Evaluator)]
            self._add(found)
        return bool(found)

    def _source_version(self, function: Callable[..., Any]) -> str:
        """As for a tool: its code, and the code, data and files that it names."""
        from goldgate.agents.behaviour import behaviour_version

        as_tool = FunctionTool(name="", function=function, parameters=Parameters(function))
        return behaviour_version({"": as_tool}, self._root)

    def _add(self, found: Iterable[Evaluator]) -> None:
        for new in found:
            version = [self._source_version(new.function), new.all_cases, new.required, new.threshold]
            if self._versions.setdefault(new.name, version) != version:
                raise InputError(f"Two evaluators are named {new.name}. Rename one, or give it `name=`.")
            self.evaluators[new.name] = new

    def find(self, name: str) -> Evaluator | None:
        """With no project file to list them, any evaluator defined in this process serves."""
        if name not in self.evaluators and not self._has_file and name in DEFINED:
            self._add([DEFINED[name]])
        return self.evaluators.get(name)

    def model(self, reference: str) -> type[BaseModel]:
        if reference not in self._models:
            with kept_apart(self._root):
                found = load(reference, self._root)
                if not (isinstance(found, type) and issubclass(found, BaseModel)):
                    raise InputError(f"{reference!r} is not a pydantic model; write it as module:Class")
                # The schema covers its fields, nested ones too, and the file its validators.
                file = Path(inspect.getfile(found))
                source = file.read_bytes() if file.is_file() else b""
                self._versions[f"model {reference}"] = [found.model_json_schema(), source]
            self._models[reference] = found
        return self._models[reference]

    @property
    def version(self) -> str:
        return fingerprint(self._versions)
