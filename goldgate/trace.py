"""What happened in one conversation. The same type holds live, recorded and production runs.

Stored records are msgspec structs: a run holds up to a million of them, and a worker starts without pydantic.
"""

from typing import Any, Literal

from msgspec import Struct

ErrorKind = Literal["raised", "timeout", "loop", "exited", "unavailable"]


class Message(Struct, omit_defaults=True):
    role: Literal["system", "user", "assistant"]
    text: str
    after_calls: int = 0
    """How many tool calls came before it, which places it among them."""


class ToolCall(Struct, omit_defaults=True):
    name: str
    args: dict[str, Any] = {}
    result: Any = None
    error: str | None = None
    """What the agent was told when the call failed."""
    step: int = 0
    """Calls made in parallel share a step; steps rise otherwise."""
    writes: bool = False
    handoff: bool = False
    target: list[str] = []
    """The arguments that say what a write acts on."""
    needs_approval: bool = False
    approved: bool = False
    fault: str | None = None
    """The kind of fault that was injected into this call."""
    applied: bool = False
    """The call took effect although the agent saw an error."""
    started_seconds: float | None = None
    seconds: float | None = None
    cost_usd: float = 0.0
    at_default: list[str] = []
    """The arguments of a write that only spell out the tool's defaults."""

    @property
    def succeeded(self) -> bool:
        return self.error is None or self.applied


class ModelCall(Struct, omit_defaults=True):
    model: str
    provider: str = ""
    input_tokens: int = 0
    """Fresh input only: the two cache counts are apart."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    stop_reason: str | None = None
    error: str | None = None
    started_seconds: float | None = None
    seconds: float | None = None

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


class Feedback(Struct, omit_defaults=True):
    kind: Literal["positive", "complaint", "correction"]
    text: str = ""


class Trace(Struct, omit_defaults=True):
    messages: list[Message] = []
    tool_calls: list[ToolCall] = []
    model_calls: list[ModelCall] = []
    output: str = ""
    """The last reply. Never an error message."""
    final_state: dict[str, Any] | None = None
    error: str | None = None
    error_kind: ErrorKind | None = None
    """`unavailable` is our side's failure; every other kind counts against the agent."""
    latency_seconds: float | None = None
    phase_seconds: dict[str, float] = {}
    """Keys: `first_action`, `model`, `tool:NAME`, `retry_wait`, `approval_wait`."""
    cost_usd: float | None = None
    """All that the agent spent. None is unknown, not free."""
    harness_cost_usd: float | None = 0.0
    """What the simulated user spent, which is not the agent's."""
    trace_id: str | None = None
    session_id: str | None = None
    started_at: float | None = None
    """Seconds since the epoch."""
    agent_version: str | None = None
    feedback: list[Feedback] = []
    metadata: dict[str, Any] = {}

    @property
    def input(self) -> str:
        return next((message.text for message in self.messages if message.role == "user"), "")

    @property
    def replies(self) -> list[str]:
        """Everything the agent said to the user."""
        said = [message.text for message in self.messages if message.role == "assistant"]
        return said if not self.output or self.output in said else [*said, self.output]

    @property
    def input_tokens(self) -> int:
        return sum(call.all_input_tokens for call in self.model_calls)

    @property
    def output_tokens(self) -> int:
        return sum(call.output_tokens for call in self.model_calls)

    def timeline(self) -> list[Message | ToolCall]:
        """Messages and tool calls, in the order in which they happened."""
        placed: list[tuple[int, int, Message | ToolCall]] = [(m.after_calls, 0, m) for m in self.messages]
        placed += [(position, 1, call) for position, call in enumerate(self.tool_calls)]
        return [event for _, _, event in sorted(placed, key=lambda entry: entry[:2])]
