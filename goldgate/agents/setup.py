"""What a worker is told about the agent that it is to run."""

from typing import Any

from msgspec import Struct


class StageSetup(Struct, omit_defaults=True):
    """Sections of goldgate.yaml as plain, already validated data, without their defaults."""

    agent: dict[str, Any]
    agent_root: str
    """The project folder, or the baseline's restored snapshot."""
    world_root: str
    """Always today's project folder."""
    tools: list[str] = []
    tool_schemas: list[dict[str, Any]] | None = None
    """For a baseline, the schemas that its model was shown when it was promoted."""
    simulated_user: dict[str, Any] = {}
    costs: dict[str, Any] = {}
    limits: dict[str, Any] = {}
    work_dir: str | None = None
    """Where the processes of one machine share a provider's limiter."""
    limit_share: float = 1.0
    """This machine's share of each provider's limit."""
