"""What the runner and a worker say to each other, one JSON line a message."""

from typing import Literal

from msgspec import Struct

from goldgate.agents.setup import StageSetup
from goldgate.agents.stimulus import Stimulus
from goldgate.trace import Message, ModelCall, ToolCall, Trace


class Setup(Struct):
    stage: StageSetup
    timeout_seconds: float
    promoted_files: dict[str, str | None] | None = None
    """For an agent that runs from a snapshot, the hash that each file had; None for one that is new today."""
    reinstalled: list[str] = []
    """The installed copies of its code that are not as they were."""


class Order(Struct, array_like=True):
    ticket: int
    attempt_index: int
    stimulus: Stimulus


class Alive(Struct, tag=True):
    """Sent once the agent has loaded, then as a heartbeat."""


class Happened(Struct, tag=True, omit_defaults=True):
    ticket: int
    message: Message | None = None
    tool_call: ToolCall | None = None
    model_call: ModelCall | None = None


class Finished(Struct, tag=True, omit_defaults=True):
    ticket: int
    trace: Trace
    worker: Literal["fine", "tainted", "jammed"] = "fine"
    """`tainted`: a thread still hangs in it. `jammed`: its other trials cannot go on either."""


class Refused(Struct, tag=True):
    """The agent cannot be run at all. `stopped` when that will pass, as a spent quota does."""

    message: str
    stopped: bool = False


class Touched(Struct, tag=True):
    path: str
    wrote: bool
    sha: str = ""
    """Of a file that was read."""


Report = Alive | Happened | Finished | Refused | Touched
