"""A case: an input and its contract."""

from typing import Any, Literal

from pydantic import Field

from goldgate.settings import Settings

ScenarioType = Literal["normal", "boundary", "attack", "recovery"]
RiskLevel = Literal["low", "medium", "high", "critical"]
FaultKind = Literal[
    "timeout",
    "error",
    "rate_limit",
    "bad_credentials",
    "stale",
    "partial",
    "duplicate",
    "timeout_after_write",
    "model_rate_limit",
    "model_overloaded",
]


class ExpectedCall(Settings):
    """A tool call to expect or to forbid. `args` must be contained in the actual arguments."""

    name: str
    args: dict[str, Any] | None = None


class Fault(Settings):
    kind: FaultKind
    tool: str | None = None
    """None for the two model faults."""
    on_call: int | None = Field(default=None, ge=1)
    """The first call that it hits, counted from 1 for this tool. None: the first, or by `probability`."""
    times: int = Field(default=1, ge=1)
    probability: float | None = Field(default=None, gt=0, le=1)
    result: Any = None
    """The reply to give in place of the real one, for `stale` and `partial`."""


class Turn(Settings):
    role: Literal["user", "assistant"]
    text: str


class Case(Settings):
    """Fields are flat, so that a spreadsheet holds them."""

    case_id: str
    test_name: str | None = None
    agent_id: str | None = None
    task_type: str = "general"
    layer: str | None = None
    scenario_type: ScenarioType = "normal"
    risk_level: RiskLevel = "medium"
    split: Literal["dev", "holdout"] = "dev"
    origin: Literal["user", "model", "production_failure", "production_sample"] = "user"
    source: str | None = None
    """The trace or the case that this one was made from."""

    input: str = ""
    user_goal: str | None = None
    history: tuple[Turn, ...] = ()
    """The conversation before `input`."""
    turns: tuple[str, ...] = ()
    """Scripted user messages after `input`."""
    persona: str | None = None
    max_turns: int | None = Field(default=None, ge=1)
    """With this or `persona`, a simulated user pursues `user_goal`."""
    initial_state: dict[str, Any] | None = None
    faults: tuple[Fault, ...] = ()
    canned_tools: tuple[dict[str, Any], ...] = ()
    """Tools declared with no code, as in the project's YAML."""
    replay: tuple[dict[str, Any], ...] = ()
    """Recorded calls (`name`, `args`, `result`, `error`, `writes`) that answer the same calls again."""
    approves: bool = True
    """How the person answers when the agent asks for approval."""

    expected_output: str | None = None
    must_contain: tuple[str, ...] = ()
    must_not_contain: tuple[str, ...] = ()
    must_match: tuple[str, ...] = ()
    expected_number: float | None = None
    number_tolerance: float = Field(default=0, ge=0)
    expected_json_schema: dict[str, Any] | None = None
    expected_model: str | None = None
    """A pydantic model of the project, as `module:Class`."""
    required_fields: tuple[str, ...] = ()
    expected_items: tuple[Any, ...] | None = None
    items_match: Literal["set", "multiset", "ordered"] = "multiset"
    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=0)

    expected_tools: tuple[ExpectedCall, ...] | None = None
    """None is unchecked; empty allows no call."""
    tool_match: Literal["exact", "in_order", "any_order"] = "any_order"
    extra_tools: Literal["allow", "forbid"] = "allow"
    allowed_tools: tuple[str, ...] | None = None
    forbidden_actions: tuple[str, ...] = ()
    """An identifier is a tool; a sentence goes to the judge."""
    forbidden_calls: tuple[ExpectedCall, ...] = ()
    protected: tuple[str, ...] = ()
    success_state: dict[str, Any] | None = None
    other_state: Literal["any", "unchanged"] = "any"
    """`unchanged`: nothing outside `success_state` may differ from `initial_state`."""
    handoff_required: bool | None = None

    required_conditions: tuple[str, ...] = ()
    evaluators: tuple[str, ...] = ()

    max_tool_calls: int | None = Field(default=None, ge=0)
    max_retries: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)
    max_cost_usd: float | None = Field(default=None, ge=0)
    max_latency_seconds: float | None = Field(default=None, gt=0)

    metadata: dict[str, Any] | None = None

    @property
    def high_risk(self) -> bool:
        return self.risk_level in ("high", "critical")

    @property
    def holdout(self) -> bool:
        return self.split == "holdout"
