"""What is wrong with a set of cases, or worth a look. Each rule gives a finding, or None, for each case."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, get_args

import msgspec

from goldgate.cases.case import Case, ScenarioType, case_data
from goldgate.cases.contract import checks_anything, contradiction

Findings = list[str | None]
_NEAR = 90
"""The least similarity of near-duplicates, out of 100, on their first `_NEAR_LENGTH` characters."""
_NEAR_LENGTH = 2000


def _said(case: Case) -> str:
    """What the agent is told, apart from letter case and spacing."""
    return " ".join("\0".join([*(turn.text for turn in case.history), case.input, *case.turns]).casefold().split())


def _searchable(value: Any) -> str:
    return re.sub(r'\\(?:[nrt]|(["\\]))', r" \1", msgspec.json.encode(value).decode())


def repeated_ids(cases: Sequence[Case], places: Sequence[str]) -> Findings:
    first: dict[str, int] = {}
    return [
        f"case_id: {case.case_id!r} is a duplicate of the id in {places[other]}" if other != index else None
        for index, case in enumerate(cases)
        for other in [first.setdefault(case.case_id, index)]
    ]


def _checks_nothing(cases: Sequence[Case], _: Sequence[str]) -> Findings:
    finding = "the case checks nothing; fill in must_contain, expected_tools, evaluators or another check"
    return [None if checks_anything(case) else finding for case in cases]


def _contradictions(cases: Sequence[Case], _: Sequence[str]) -> Findings:
    return [contradiction(case) for case in cases]


def _holdout_in_dev(cases: Sequence[Case], places: Sequence[str]) -> Findings:
    if not any(case.holdout for case in cases):
        return [None] * len(cases)
    dev = {_said(case): place for case, place in zip(cases, places, strict=True) if not case.holdout}
    return [
        f"input: this holdout input also stands in dev, in {dev[_said(case)]}; change or drop one"
        if case.holdout and _said(case) in dev
        else None
        for case in cases
    ]


def _credentials(cases: Sequence[Case], _: Sequence[str]) -> Findings:
    from goldgate.production.redaction.secrets import find_credentials

    def holds_one(value: Any, case: Case) -> bool:
        text = _searchable(value)
        return any(
            not any(text[span.start : span.end] in decoy for decoy in case.protected) for span in find_credentials(text)
        )

    def finding(case: Case) -> str | None:
        data = case_data(case)
        if not holds_one(data, case):
            return None
        fields = ", ".join(name for name, value in data.items() if holds_one({name: value}, case))
        return f"{fields}: holds a credential (a key, token or password); remove it, or list a decoy in `protected`"

    return [finding(case) for case in cases]


def _groups_spelled_two_ways(cases: Sequence[Case], places: Sequence[str]) -> Findings:
    """`Refund` beside `refund` would be two groups at the gate, each with half the evidence."""
    spellings: dict[tuple[str, str], tuple[str, str]] = {}
    findings: Findings = [None] * len(cases)
    plain = cache(lambda value: re.sub(r"[\s_-]|\.$", "", unicodedata.normalize("NFKC", value).casefold()))
    for index, case in enumerate(cases):
        for name, value in (("task_type", case.task_type), ("layer", case.layer)):
            if value:
                first, place = spellings.setdefault((name, plain(value)), (value, places[index]))
                if first != value:
                    findings[index] = f"{name}: {value!r} is spelled {first!r} in {place}; use one spelling"
    return findings


def _coverage(cases: Sequence[Case], _: Sequence[str]) -> Findings:
    lacking: dict[str, dict[str, None]] = defaultdict(lambda: dict.fromkeys(get_args(ScenarioType)))
    for case in cases:
        lacking[case.task_type].pop(case.scenario_type, None)
    gaps = {task: f"{task} has no {' or '.join(kinds)} case" for task, kinds in lacking.items() if kinds}
    return [gaps.get(case.task_type) for case in cases]


def _near_duplicates(cases: Sequence[Case], _: Sequence[str]) -> Findings:
    """Neighbours in sorted order, forwards and backwards, so that the time is not quadratic."""
    from rapidfuzz.fuzz import ratio

    findings: Findings = [None] * len(cases)
    said = [_said(case) for case in cases]
    for step in (1, -1):
        texts = [text[::step][:_NEAR_LENGTH] for text in said]
        for pair in pairwise(sorted(range(len(cases)), key=texts.__getitem__)):
            # Of a dev and a holdout case, only the holdout one is marked: its twin would give it away.
            first, second = sorted(pair, key=lambda index: (cases[index].holdout, cases[index].case_id))
            one, other = cases[first], cases[second]
            same_world = one.initial_state == other.initial_state and one.faults == other.faults
            if same_world and not findings[second] and ratio(texts[first], texts[second], score_cutoff=_NEAR):
                findings[second] = f"{other.case_id} is close to {one.case_id}"
    return findings


def _personal_data(cases: Sequence[Case], _: Sequence[str]) -> Findings:
    from goldgate.production.redaction.identifiers import find_identifiers

    def finding(case: Case) -> str | None:
        # What a production case holds are the stand-ins that redaction left.
        spans = [] if case.origin.startswith("production") else find_identifiers(_searchable(case_data(case)))
        return f"{case.case_id} holds: {', '.join(sorted({span.kind for span in spans}))}" if spans else None

    return [finding(case) for case in cases]


Rule = Callable[[Sequence[Case], Sequence[str]], Findings]
ERRORS: dict[str, Rule] = {
    "duplicate ids": repeated_ids,
    "cases that check nothing": _checks_nothing,
    "contradictory contracts": _contradictions,
    "holdout inputs in dev": _holdout_in_dev,
    "credentials": _credentials,
    "groups spelled two ways": _groups_spelled_two_ways,
}
ADVICE: dict[str, Rule] = {
    "coverage": _coverage,
    "near-duplicates": _near_duplicates,
    "personal data": _personal_data,
}


def by_place(places: Sequence[str], *columns: Findings) -> list[str]:
    """The findings as lines, in the order of the cases."""
    return [f"{place}: {finding}" for place, *row in zip(places, *columns, strict=True) for finding in row if finding]
