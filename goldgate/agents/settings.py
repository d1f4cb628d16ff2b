"""What goldgate.yaml says of agents, prices and limits."""

from goldgate.settings import Settings


class AgentSettings(Settings):
    python: str | None = None
    """`module:function`."""

    @property
    def label(self) -> str:
        return f"python {self.python}"

    @property
    def defining_files(self) -> list[str] | None:
        """The project files that define it. None: it is code, so any of them may."""
        return None

    def as_baseline(self) -> "AgentSettings | None":
        """How to run it once it is promoted. None: it cannot be run, and only stored trials serve."""
        return self


class Costs(Settings):
    """The `costs:` section."""


class Limits(Settings):
    """The `limits:` section: one entry a provider."""


class SimulatedUserSettings(Settings):
    """The `simulated_user:` section."""
