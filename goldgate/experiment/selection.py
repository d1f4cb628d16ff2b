"""Which cases a run covers."""

import unicodedata
from collections.abc import Sequence

from goldgate.cases.case import Case
from goldgate.errors import InputError

_FIELDS = ("case_id", "test_name", "agent_id", "task_type", "layer", "scenario_type", "risk_level", "split", "origin")
_ALIASES = {"test_id": "case_id"}


def select(cases: Sequence[Case], only: Sequence[str]) -> list[Case]:
    """The cases that match `FIELD=VALUE` filters: any of one field's values, and every field."""
    wanted: dict[str, set[str]] = {}
    for text in only:
        name, equals, value = unicodedata.normalize("NFC", text).partition("=")
        if not equals:
            raise InputError(f"--only takes FIELD=VALUE, such as task_type=refund, not {text!r}.")
        wanted.setdefault(_ALIASES.get(name.strip(), name.strip()), set()).add(value.strip())
    for name, values in wanted.items():
        present = {_value(case, name) for case in cases} - {None}
        if not present and name not in _FIELDS:
            raise InputError(
                f"--only: no case has a field {name!r}. Use one of {', '.join(_FIELDS)}, or a metadata column."
            )
        if unknown := values - present:
            shown = sorted({found for case in cases if not case.holdout and (found := _value(case, name))})
            raise InputError(
                f"--only {name}={min(unknown)} matches no case. The values are: {', '.join(shown[:12]) or 'none'}"
                + (", and more." if len(shown) > 12 else ".")
            )
    chosen = [case for case in cases if all(_value(case, name) in values for name, values in wanted.items())]
    if {"case_id", "test_name"} & set(wanted) and any(case.holdout for case in chosen):
        raise InputError("A holdout case cannot be run by name: its result would no longer be only part of a total.")
    if not chosen:
        raise InputError(f"No case matches all of --only {' --only '.join(only)}.")
    return chosen


def _value(case: Case, name: str) -> str | None:
    value = getattr(case, name) if name in _FIELDS else (case.metadata or {}).get(name)
    return None if value is None else str(value)
