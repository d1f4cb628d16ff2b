"""The release rules."""

from pydantic import Field

from goldgate.settings import Settings


class Gate(Settings):
    group_floor: float = Field(default=0.9, ge=0, le=1)
    block_drop: float = Field(default=0.03, gt=0, le=1)
    group_block_drop: float = Field(default=0.05, gt=0, le=1)
    max_trials: int = Field(default=20, ge=1)
