"""The `serve:` section of goldgate.yaml: schedules, triggers, notifications and scale."""

from pydantic import Field

from goldgate.settings import Settings


class Schedules(Settings):
    """Cron expressions; null turns one off. The last three run only in a project with a `production:` section."""

    nightly: str | None = "0 2 * * *"
    canary: str | None = "*/5 * * * *"
    monitor: str | None = "10 * * * *"
    failures_to_cases: str | None = "30 6 * * *"


class WatchedPrefix(Settings):
    prefix: str = Field(pattern=r"^s3://[^/]+")
    into: str | None = None
    """A project folder to copy it to, which makes its files part of the agent's snapshot."""


class Dask(Settings):
    workers: int = Field(default=2, ge=1)
    address: str | None = None
    """A running scheduler. Without one, `workers` processes start on this machine."""


class ServeSettings(Settings):
    timezone: str = "UTC"
    schedules: Schedules = Field(default_factory=Schedules)
    watch: bool = True
    """Re-evaluate when the project's files change."""
    quiet_seconds: float = Field(default=1.0, gt=0)
    """How long the files must rest before a change counts."""
    watch_s3: tuple[WatchedPrefix, ...] = ()
    s3_poll_seconds: float = Field(default=15, gt=0)
    notify_blocks: tuple[str, ...] = ()
    """Prefect notification blocks, as `slack-webhook/NAME`. Apprise URLs, being secret, go in GOLDGATE_NOTIFY."""
    dask: Dask | None = None
