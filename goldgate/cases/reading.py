"""Rows as cases, with the problems of all of them, and back."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import ValidationError

from goldgate.cases import cells
from goldgate.cases.case import ALIASES, Case, case_data
from goldgate.cases.contract import CHECK_FIELDS
from goldgate.errors import field_problems
from goldgate.tables import Row, snake_case, squashed
from goldgate.textfiles import parse_json

COLUMNS = dict.fromkeys(["case_id", "input", "must_contain", "expected_tools", *Case.model_fields, *ALIASES])
_KEEP = "metadata_"
_OTHER_WORDS = {
    "expected_output": "expected expected_answer expected_response expected_result expected_text",
    "expected_tools": "expected_tool_calls expected_calls expected_actions required_tools required_actions "
    "expected_args expected_arguments expected_tool_args expected_trajectory",
    "allowed_tools": "allowed_actions",
    "protected": "protected_values",
    "max_tool_calls": "max_calls",
    "expected_json_schema": "expected_schema json_schema",
    "must_contain": "contains should_contain expected_contains expected_keywords required_keywords",
    "must_not_contain": "not_contains not_contain should_not_contain",
    "success_state": "expected_state final_state",
    "handoff_required": "handoff requires_handoff needs_handoff expected_handoff",
    "risk_level": "risk",
    "scenario_type": "scenario",
    "split": "holdout",
    "max_cost_usd": "max_cost",
    "max_latency_seconds": "max_latency max_latency_ms max_latency_s",
}
_MEANINGS = {squashed(word): name for name, words in _OTHER_WORDS.items() for word in words.split()}
_ORDINARY = frozenset(("approved", "approver", "later", "lawyer", "payer", "person", "personal", "player", "reply"))
"""Words in their own right, although a letter away from a field."""
_CONTRACT = CHECK_FIELDS | {name for name, meant in ALIASES.items() if meant in CHECK_FIELDS}


@dataclass
class Reading:
    cases: list[Case] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    """Where each case stands."""
    problems: list[str] = field(default_factory=list)


@cache
def _likely_meant(column: str) -> str | None:
    """The field that an unknown column looks like. Kept as metadata, its check would silently never run."""
    from rapidfuzz.distance import OSA

    spelled = squashed(column)
    if spelled in _ORDINARY:
        return None
    if spelled in _MEANINGS:
        return _MEANINGS[spelled]
    distance, name = min((OSA.distance(spelled, squashed(name)), name) for name in COLUMNS)
    allowed = 1 if len(squashed(name)) < 9 else 2 if len(squashed(name)) < 15 else 3
    if distance <= allowed or column.startswith("must_"):
        return name
    return "forbidden_actions" if column.startswith("forbidden") else None


def _metadata(value: Any) -> Any:
    """One form for every format: a list or an object as such, and anything else as text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            value = parse_json(value)
    if isinstance(value, dict | list):
        return value
    text = cells.label(value)
    return text.lower() if text.lower() in ("true", "false") else text


def _buried_check(value: Any) -> str | None:
    """A check inside an unknown field, as in `budget: {max_cost_usd: 1}`, where it would silently never run."""
    inner = _metadata(value)
    return next((key for key in inner if snake_case(str(key)) in _CONTRACT), None) if isinstance(inner, dict) else None


def _case(row: dict[str, Any]) -> Case:
    fields = {name: value for name, value in row.items() if name in COLUMNS}
    others = {name: value for name, value in row.items() if name not in COLUMNS and not cells.is_blank(value)}
    for name, value in others.items():
        if not name.startswith(_KEEP) and (check := _buried_check(value)):
            raise ValueError(f"`{check}` does nothing inside `{name}`; move it out, or name that `metadata.{name}`")
    if others:
        given = {} if cells.is_blank(row.get("metadata")) else cells.mapping(row["metadata"])
        fields["metadata"] = given | {name.removeprefix(_KEEP): _metadata(value) for name, value in others.items()}
    return Case.model_validate(fields)


def read_cases(rows: Iterable[Row], reading: Reading, *, need_input: bool) -> None:
    """Adds each row to `reading`, as a case or as its problems."""
    columns = set(COLUMNS)
    for place, row in rows:
        for column in sorted(row.keys() - columns):
            columns.add(column)
            if not column.startswith(_KEEP) and (meant := _likely_meant(column)):
                fix = f"did you mean `{meant}`? To keep it as metadata, name it `metadata.{column}`"
                reading.problems.append(f"{place}: {column}: unknown field; {fix}")
        try:
            case = _case(row)
        except ValidationError as error:
            lines = (line.replace("Field required", "missing") for line in field_problems(error))
            reading.problems += [f"{place}: {line}" for line in lines]
        except ValueError as error:
            reading.problems.append(f"{place}: metadata: {error}")
        else:
            if need_input and not (case.input or case.turns or case.history or case.scenario_type == "boundary"):
                fix = "give `input` or `user_goal` (only a boundary case may send an empty message)"
                reading.problems.append(f"{place}: input: missing; {fix}")
            reading.cases.append(case)
            reading.places.append(place)


def as_row(case: Case) -> dict[str, Any]:
    """What reads back as the same case. Metadata gets columns of its own where they would."""
    row = case_data(case)
    rest: dict[str, Any] = {}
    for name, value in row.pop("metadata", {}).items():
        as_column = name and name == snake_case(name) and not name.startswith(_KEEP) and not _likely_meant(name)
        survives = value and _metadata(value) == value and not _buried_check(value)
        (row if as_column and survives else rest)[name] = value
    return row | {"metadata": rest} if rest else row
