"""A case: an input and its contract."""

import json
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import Field, ValidationInfo, field_validator, model_validator

from goldgate.cases import cells
from goldgate.errors import InputError
from goldgate.settings import Settings

ALIASES = {
    "test_id": "case_id",
    "user_input": "input",
    "expected_tool_call": "expected_tools",
    "expected_output_characteristics": "required_conditions",
}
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

    _name = field_validator("name", mode="before")(cells.tool_name)
    _args = field_validator("args", mode="before")(lambda value: None if value is None else cells.mapping(value))

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any) -> Any:
        if isinstance(value, dict) and "args" not in value:  # OpenAI and MCP say `arguments`.
            return {"args" if key == "arguments" else key: item for key, item in value.items()}
        return {"name": value} if isinstance(value, str) else value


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

    _kind = field_validator("kind", mode="before")(cells.choice(get_args(FaultKind)))
    _result = field_validator("result", mode="before")(lambda value: cells.data(value))

    @model_validator(mode="after")
    def _has_its_tool(self) -> Self:
        if self.tool is None and not self.kind.startswith("model_"):
            raise ValueError("name the `tool` that this fault hits")
        return self


class Turn(Settings):
    role: Literal["user", "assistant"]
    text: str

    _role = field_validator("role", mode="before")(cells.choice(("user", "assistant")))
    _text = field_validator("text", mode="before")(cells.text)

    @model_validator(mode="before")
    @classmethod
    def _as_chat_apis_write_it(cls, value: Any) -> Any:
        if isinstance(value, dict) and "text" not in value:
            return {"text" if key == "content" else key: item for key, item in value.items()}
        return value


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

    @model_validator(mode="before")
    @classmethod
    def _by_their_own_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields: dict[str, Any] = {}
        for key, value in given.items():
            name = ALIASES.get(key) or str(key)
            # Spaces alone are an input worth testing, and so is the word null.
            if cells.is_blank(value) and not (name == "input" and value and cells.is_blank(given.get("user_goal"))):
                if name not in _readers():
                    fields[name] = value
            elif fields.setdefault(name, value) is not value and fields[name] != value:
                raise ValueError(f"{name}: it is also given under its other name; keep one")
        if "input" not in fields and "user_goal" in fields:
            fields["input"] = fields["user_goal"]
        return fields

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any, info: ValidationInfo) -> Any:
        return _readers()[info.field_name or ""](value)

    @property
    def high_risk(self) -> bool:
        return self.risk_level in ("high", "critical")

    @property
    def holdout(self) -> bool:
        return self.split == "holdout"


@lru_cache(maxsize=1024)
def _check_schema(encoded: str) -> None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    from goldgate.evaluators.schemas import validator

    schema = json.loads(encoded)
    known = isinstance(schema.get("$schema"), str)
    try:
        (validator_for(schema, Draft202012Validator) if known else Draft202012Validator).check_schema(schema)
        validator(schema)
    except InputError as error:
        raise ValueError(str(error)) from None
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema at {error.json_path} ({error.message[:120]})") from None
    except RecursionError:
        raise ValueError("the schema is nested too deeply") from None
    if schema and not schema.keys() & {*Draft202012Validator.VALIDATORS, "$schema"}:
        raise ValueError('it has no JSON Schema keyword, so anything would pass; write {"type": "object", ...}')


def _schema(value: Any) -> Any:
    schema = cells.mapping(value)
    _check_schema(json.dumps(schema))
    return schema


@cache
def _readers() -> dict[str, Callable[[Any], Any]]:
    """How each field reads what is written for it, mostly by its type."""
    by_type: dict[Any, Callable[[Any], Any]] = {
        str: cells.label,
        int: cells.number,
        float: cells.number,
        bool: cells.truth,
        dict[str, Any]: cells.mapping,
        tuple[str, ...]: cells.texts,
        tuple[Any, ...]: lambda value: cells.data(cells.items(value)),
    }
    readers = {}
    for name, field in Case.model_fields.items():
        kind = get_args(field.annotation)[0] if field.default is None else field.annotation
        readers[name] = (
            cells.choice(get_args(kind)) if get_origin(kind) is Literal else by_type.get(kind, cells.objects)
        )
    return readers | {
        **dict.fromkeys(("input", "user_goal"), cells.text),
        "expected_output": cells.text_or_object,
        "max_cost_usd": cells.amount(r"^(?:\$|USD)|(?:\$|USD)$"),
        "max_latency_seconds": cells.amount(r"(?:s|secs?|seconds?|초)$"),
        "must_match": cells.patterns,
        "expected_json_schema": _schema,
        "allowed_tools": lambda value: [cells.tool_name(name) for name in cells.items(value)],
        "metadata": lambda value: cells.mapping(value) or None,
    }


_DEFAULTS = {name: field.default for name, field in Case.model_fields.items()}
_POSITIONS = {name: position for position, name in enumerate(_DEFAULTS)}
_PARTS: dict[str, type[Settings]] = {
    "history": Turn,
    "faults": Fault,
    "expected_tools": ExpectedCall,
    "forbidden_calls": ExpectedCall,
}


def case_data(case: Case) -> dict[str, Any]:
    """Its JSON form without defaults, so that a field added later changes no version."""
    fields = case.__dict__
    given = sorted(case.__pydantic_fields_set__, key=_POSITIONS.__getitem__)
    data = {name: fields[name] for name in given if fields[name] != _DEFAULTS[name]}
    for name, value in data.items():
        if isinstance(value, tuple | list):
            parts = name in _PARTS and all(isinstance(item, Settings) for item in value)
            data[name] = [item.model_dump(exclude_defaults=True) for item in value] if parts else list(value)
    return data


@lru_cache(maxsize=1024)
def _fields_set(names: tuple[str, ...]) -> set[str]:
    """Shared between cases, which are frozen: a set each would be a quarter of their memory."""
    return set(names)


def stored_case(data: dict[str, Any]) -> Case:
    """The reverse of `case_data`, with no validation: it is quick, and a stricter release still opens old versions."""
    fields = _DEFAULTS | data
    for name, value in data.items():
        if type(value) is list:
            part = _PARTS.get(name)
            fields[name] = tuple([part.model_construct(**item) for item in value] if part else value)
    case = Case.__new__(Case)
    case.__setstate__(
        {
            "__dict__": fields,
            "__pydantic_fields_set__": _fields_set(tuple(data)),
            "__pydantic_extra__": None,
            "__pydantic_private__": None,
        }
    )
    return case
