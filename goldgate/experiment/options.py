"""How one regression differs from the project's usual one."""

from dataclasses import dataclass, replace
from typing import Literal

from goldgate.errors import InputError
from goldgate.project import Project


@dataclass(frozen=True)
class RunOptions:
    trials: int | None = None
    """Runs every case exactly this often. None lets the gate choose."""
    concurrency: int | None = None
    only: tuple[str, ...] = ()
    tier: Literal["dev", "release"] = "release"
    agent: str | None = None
    """One of `agents:`. Its run is whole, and can be promoted."""
    dataset_version: str | None = None
    """None versions the project's golden set as it is now."""
    no_baseline: bool = False
    """Lets a run under CI go ahead although nothing has been promoted."""
    continue_run: str | None = None
    max_trials: int | None = None
    max_spend_usd: float | None = None
    nightly: bool = False
    trigger: str | None = None

    def __post_init__(self) -> None:
        for name in ("trials", "concurrency", "max_trials", "max_spend_usd"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"`{name}` must be more than 0, not {value}.")

    def applied_to(self, project: Project) -> Project:
        settings = project.settings
        changes = {
            "concurrency": self.concurrency,
            "max_spend_usd": self.max_spend_usd,
            "gate": self.max_trials and settings.gate.model_copy(update={"max_trials": self.max_trials}),
        }
        changes = {name: value for name, value in changes.items() if value}
        return replace(project, settings=settings.model_copy(update=changes)) if changes else project
