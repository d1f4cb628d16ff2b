"""goldgate.yaml, and the folder around it."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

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
            raise InputError(f"There is no {FILE_NAME} in {self.root} or above it. `goldgate init` writes one.")
        for key in keys:
            if not (self.agents if key == "agent" else getattr(self.settings, key)):
                raise InputError(f"{self.file} has no `{key}`. Add it; `goldgate init` shows the form.")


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
        content["store"] = store if "://" in store else os.path.abspath(os.path.expanduser(store))
    try:
        settings = ProjectSettings.model_validate(content)
    except ValidationError as error:
        raise InputError("\n  ".join([f"{file} has problems:", *field_problems(error)])) from error
    return Project(file.parent if file else Path.cwd(), settings, file)
