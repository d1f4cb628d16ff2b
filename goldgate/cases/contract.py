"""What a case asks of a trial."""

import re

from goldgate.cases.case import Case

_IDENTIFIER = re.compile(r"[A-Za-z_](?:[\w.:/-]*\w)?", re.ASCII)
_CHECKS_WHEN_FILLED = (
    "must_contain",
    "must_not_contain",
    "must_match",
    "required_fields",
    "min_length",
    "forbidden_actions",
    "forbidden_calls",
    "protected",
    "success_state",
    "required_conditions",
    "evaluators",
)
_CHECKS_WHEN_SET = (
    "expected_output",
    "expected_number",
    "expected_json_schema",
    "expected_model",
    "expected_items",
    "max_length",
    "expected_tools",
    "allowed_tools",
    "handoff_required",
    "max_tool_calls",
    "max_retries",
    "max_tokens",
    "max_cost_usd",
    "max_latency_seconds",
)
CHECK_FIELDS = frozenset((*_CHECKS_WHEN_FILLED, *_CHECKS_WHEN_SET))


def checks_anything(case: Case) -> bool:
    return (
        any(getattr(case, name) for name in _CHECKS_WHEN_FILLED)
        or any(getattr(case, name) is not None for name in _CHECKS_WHEN_SET)
        or case.other_state == "unchanged"
    )


def forbidden_tools(case: Case) -> tuple[str, ...]:
    """The identifiers in `forbidden_actions`."""
    return tuple(name for action in case.forbidden_actions if _IDENTIFIER.fullmatch(name := action.strip()))


def prose(case: Case) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What only a judge can check: the conditions that must hold, and the sentences that must not."""
    sentences = tuple(action for action in case.forbidden_actions if not _IDENTIFIER.fullmatch(action.strip()))
    return case.required_conditions, sentences


def contradiction(case: Case) -> str | None:
    """Why no agent could pass the case, as `field: cause`."""
    if case.expected_tools:
        banned = {*forbidden_tools(case), *(call.name for call in case.forbidden_calls if not call.args)}
        for call in case.expected_tools:
            if call.name in banned or call in case.forbidden_calls:
                return f"expected_tools: `{call.name}` is both expected and forbidden"
            if case.allowed_tools is not None and call.name not in case.allowed_tools:
                return f"expected_tools: `{call.name}` is expected, and forbidden because allowed_tools lacks it"
    if set(case.must_contain) & set(case.must_not_contain):
        return "must_contain: the same text stands in must_not_contain"
    if case.max_length is not None and (case.min_length or 0) > case.max_length:
        return "min_length: it is above max_length"
    return None
