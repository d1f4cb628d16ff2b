"""goldgate.yaml, and the folder around it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, ValidationError, field_validator, model_validator

from goldgate.agents.settings import AgentSettings, Costs, Limits, SimulatedUserSettings
from goldgate.cases.source import DatasetSource
from goldgate.errors import InputError, field_problems
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.gate.rules import Gate
from goldgate.operations import ServeSettings
from goldgate.production.settings import ProductionSettings
from goldgate.settings import Settings
from goldgate.store import DEFAULT_LOCATION, Store, open_store
from goldgate.textfiles import read_yaml

FILE_NAME = "goldgate.yaml"
DEFAULT_AGENT = "default"
_BUCKET = re.compile(r"s3:", re.IGNORECASE)


class ProjectSettings(Settings):
    name: str | None = None
    """Tells projects apart on a shared Prefect server. The default is the folder's name."""
    dataset: DatasetSource | None = None
    agent: AgentSettings | None = None
    agents: dict[str, AgentSettings] = Field(default_factory=dict)
    tools: tuple[str, ...] = ()
    evaluators: tuple[str, ...] = ()
    """Modules of `@evaluator` functions."""
    judge: JudgeSettings | None = None
    simulated_user: SimulatedUserSettings | None = None
    gate: Gate = Field(default_factory=Gate)
    store: str = DEFAULT_LOCATION
    concurrency: int = Field(default=16, ge=1, le=4096)
    timeout_seconds: float = Field(default=120, gt=0)
    max_spend_usd: float | None = Field(default=None, gt=0)
    snapshot_ignore: tuple[str, ...] = ()
    """Glob patterns of project files that do not define the agent."""
    costs: Costs | None = None
    limits: Limits | None = None
    production: ProductionSettings | None = None
    serve: ServeSettings | None = None

    @field_validator("dataset", mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("tools", "evaluators", "snapshot_ignore", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("store")
    @classmethod
    def _no_folder_for_a_bucket(cls, value: str) -> str:
        if _BUCKET.match(value) and not value.startswith("s3://"):
            raise ValueError(f"write a bucket as s3://bucket/prefix, not {value!r}")
        return value

    @model_validator(mode="after")
    def _one_way_to_name_agents(self) -> Self:
        if self.agent and self.agents:
            raise ValueError("give `agent` or `agents`, not both")
        return self


@dataclass(frozen=True)
class Project:
    root: Path
    settings: ProjectSettings
    file: Path | None = None
    """None when there is no project file, as `import` and `compare` allow."""
    opened: Store | None = None
    """A store to use in place of the one that the settings name."""

    @cached_property
    def store(self) -> Store:
        return self.opened or open_store(self.settings.store, self.root)

    @property
    def name(self) -> str:
        return self.settings.name or self.root.name

    @property
    def local_dir(self) -> Path:
        """For what belongs to this checkout wherever the store is, such as its Prefect server."""
        return self.root / DEFAULT_LOCATION / "work"

    @property
    def serve(self) -> ServeSettings:
        return self.settings.serve or ServeSettings()

    @property
    def agents(self) -> dict[str, AgentSettings]:
        return {DEFAULT_AGENT: self.settings.agent} if self.settings.agent else self.settings.agents

    def require(self, *keys: str) -> None:
        """Stops with a message unless the project file has each of these keys."""
        if self.file is None:
            fix = "Rename goldgate.yml." if (self.root / "goldgate.yml").exists() else "`goldgate init` writes one."
            raise InputError(f"There is no {FILE_NAME} in {self.root} or above it. {fix}")
        for key in keys:
            if not (self.agents if key == "agent" else getattr(self.settings, key)):
                raise InputError(f"{self.file} has no `{key}`. Add it; `goldgate init` shows the form.")


def _keys(annotation: Any, above: str = "") -> Iterator[str]:
    """Every key that a project file may hold, as `gate.max_trials`."""
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        for name, field in annotation.model_fields.items():
            yield above + name
            yield from _keys(field.annotation, f"{above}{name}.")
    for inner in get_args(annotation):
        yield from _keys(inner, above)


def _hint(problem: Any) -> str:
    place = [str(part) for part in problem["loc"]]
    if problem["type"] == "less_than_equal" and problem["ctx"]["le"] == 1:
        return "; rates are fractions, so 3% is 0.03"
    if problem["type"] != "extra_forbidden":
        return ""
    keys = [key.split(".") for key in _keys(ProjectSettings)]
    known = {part for key in keys for part in key}
    above = [part for part in place[:-1] if part in known]  # without the user's own names, as of agents and groups
    if close := get_close_matches(place[-1], [key[-1] for key in keys if key[:-1] == above], 1, 0.75):
        return f"; did you mean `{close[0]}`?"
    home = min((key[:-1] for key in keys if key[-1] == place[-1]), key=len, default=None)
    if home is None:
        return ""
    return f"; it belongs under `{'.'.join(home)}`" if home else "; it belongs at the top level, with no indent"


def load_project(path: str | os.PathLike[str] | None = None, *, store: str | None = None) -> Project:
    """The project at `path` (a file or its folder), else the nearest one above the working folder, else defaults."""
    if path is None:
        places = (folder / FILE_NAME for folder in (Path.cwd(), *Path.cwd().parents))
        file = next((place for place in places if place.is_file()), None)
    else:
        file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
        if not file.is_file():
            raise InputError(f"There is no project file at {file}. `goldgate init` writes one.")
        file = file.resolve()
    content = read_yaml(file) if file else {}
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold keys such as `dataset:` and `agent:`.")
    content = {key: value for key, value in content.items() if value is not None}
    if store is not None:
        content["store"] = (
            store if "://" in store or _BUCKET.match(store) else os.path.abspath(os.path.expanduser(store))
        )
    try:
        settings = ProjectSettings.model_validate(content)
    except ValidationError as error:
        lines = (line + _hint(problem) for line, problem in zip(field_problems(error), error.errors(), strict=True))
        raise InputError("\n  ".join([f"{file or 'The command line'} has problems:", *lines])) from error
    return Project(file.parent if file else Path.cwd(), settings, file)
