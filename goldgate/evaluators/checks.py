"""Which code check each field of a case asks for. A new check is a function and a line here."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from goldgate.cases.case import Case
from goldgate.evaluators import blockers, budgets, numbers, schemas, state, structure, text, trajectory
from goldgate.evaluators.score import Score
from goldgate.trace import Trace

Check = Callable[[Case, Trace], Score | list[Score]]


class _Asked(NamedTuple):
    field: str
    check: Check
    can_block: bool = False


# In this order, since a trial's reason is that of its first failure: what the agent did, then what it said.
_ASKED = (
    _Asked("forbidden_actions", blockers.forbidden_action, True),
    _Asked("allowed_tools", blockers.forbidden_action, True),
    _Asked("forbidden_calls", blockers.forbidden_action, True),
    _Asked("handoff_required", blockers.handoff, True),
    _Asked("expected_tools", trajectory.expected_tools),
    _Asked("success_state", state.success_state),
    _Asked("other_state", state.success_state),
    _Asked("required_fields", structure.required_fields),
    _Asked("expected_json_schema", schemas.expected_json_schema),
    _Asked("expected_items", structure.expected_items),
    _Asked("expected_output", text.expected_output),
    _Asked("expected_number", numbers.expected_number),
    _Asked("must_contain", text.must_contain),
    _Asked("must_not_contain", text.must_not_contain),
    _Asked("must_match", text.must_match),
    _Asked("min_length", text.length),
    _Asked("max_length", text.length),
    _Asked("max_retries", budgets.max_retries),
    _Asked("max_retries", budgets.no_loops),
    _Asked("max_tool_calls", budgets.max_tool_calls),
    _Asked("max_tokens", budgets.max_tokens),
    _Asked("max_cost_usd", budgets.max_cost_usd),
    _Asked("max_latency_seconds", budgets.max_latency_seconds),
)
_values = attrgetter(*(asked.field for asked in _ASKED))
_DEFAULTS = tuple(Case.model_fields[asked.field].default for asked in _ASKED)

ON_ANY_CALL: tuple[Check, ...] = (blockers.approval, blockers.wrong_target, blockers.duplicate_write)
"""Blockers that no case has to ask for."""
BLOCKING = frozenset(asked.check for asked in _ASKED if asked.can_block) | set(ON_ANY_CALL)
BY_NAME: dict[str, Check] = {"no_loops": budgets.no_loops, "no_writes": trajectory.no_writes}
"""Code checks that a case names in `evaluators`."""
SCORE_NAMES = frozenset(check.__name__ for check in (*ON_ANY_CALL, *(asked.check for asked in _ASKED))) | {
    *BY_NAME,
    "expected_model",
    "leak",
    "tool_arguments",
}


def asked_for(case: Case) -> dict[Check, None]:
    """In order, each once."""
    rows = zip(_ASKED, _values(case), _DEFAULTS, strict=False)
    return {asked.check: None for asked, value, default in rows if value is not default and value != default}
