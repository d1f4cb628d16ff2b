"""The `production:` section of goldgate.yaml."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator

from goldgate.settings import Settings

if TYPE_CHECKING:
    from goldgate.project import Project


class CanarySettings(Settings):
    """The rules of a rollout. They are fixed when it starts, and stored with it."""

    stages: tuple[float, ...] = (5, 25, 50, 100)
    """Percentages of sessions."""
    min_sessions: int = Field(default=30, ge=1)
    """A side, in every stage."""
    min_stage_minutes: float = Field(default=0, ge=0)
    max_success_drop: float = Field(default=0.05, gt=0, le=0.3)
    """What must be ruled out to reach 100%. The step before rules out twice as much, and earlier ones three times."""
    max_rate_rise: float = Field(default=0.025, gt=0, le=1)
    """In the share of sessions with an error, a correction or a handoff."""
    max_cost_rise: float = Field(default=0.2, ge=0)
    max_latency_rise: float = Field(default=0.5, ge=0)
    on_blocker: Literal["rollback", "handoff"] = "rollback"

    @field_validator("stages")
    @classmethod
    def _rise_to_all(cls, stages: tuple[float, ...]) -> tuple[float, ...]:
        if len(stages) < 2 or stages[0] < 0.01 or stages[-1] != 100 or list(stages) != sorted(set(stages)):
            raise ValueError("give rising percentages that start below 100 and end at 100, such as [5, 25, 50, 100]")
        return stages


class MonitorSettings(Settings):
    window_hours: float = Field(default=24, gt=0)
    reference_days: float = Field(default=7, gt=0)
    """The time before the window with which it is compared."""
    max_uncovered: float = Field(default=0.1, ge=0, le=1)
    """The share of traffic that may be unlike every case."""


class ProductionSettings(Settings):
    forbidden_tools: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] | None = None
    write_tools: tuple[str, ...] = ()
    handoff_tools: tuple[str, ...] = ()
    """Both add to what the project's `tools:` declare."""
    risky_tools: tuple[str, ...] | None = None
    """Calls that are graded whether sampled or not. None: every write."""
    evaluators: tuple[str, ...] = ()
    """Rubrics, or the project's own evaluators, that need no reference answer."""
    required_conditions: tuple[str, ...] = ()
    sample_size: int | None = Field(default=None, ge=1)
    """The most sessions of one version in a round. None: 1,000, or 50 when there is nothing to grade with."""
    max_spend_usd_per_day: float | None = Field(default=10, ge=0)
    model_redaction: bool = True
    settle_seconds: float = Field(default=60, ge=0)
    """How long a session must be quiet before it counts, and how long a trace waits for its root span."""
    retention_days: int = Field(default=30, ge=1, le=36_500)
    webhook: str | None = Field(default=None, pattern=r"^https?://")
    """`GOLDGATE_WEBHOOK_URL` takes its place, for an address that holds a secret."""
    canary: CanarySettings = Field(default_factory=CanarySettings)
    monitor: MonitorSettings = Field(default_factory=MonitorSettings)

    @field_validator(
        "forbidden_tools",
        "allowed_tools",
        "write_tools",
        "handoff_tools",
        "risky_tools",
        "evaluators",
        "required_conditions",
        mode="before",
    )
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


def production_settings(project: "Project") -> ProductionSettings:
    return project.settings.production or ProductionSettings()
