"""Checks on a reply that is data: its fields and its items."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from goldgate.cases.case import Case
from goldgate.evaluators.matching import ABSENT, join, matches, member, mismatches, pair_values
from goldgate.evaluators.score import Score
from goldgate.evaluators.wording import show, some, verdict
from goldgate.trace import Trace

NOT_JSON: Any = object()


def unfenced(reply: str) -> str:
    """The inside of a reply that is one Markdown code block; any other reply as it is."""
    text = reply.strip()
    if text.startswith("```") and text.endswith("```"):
        return re.sub(r"\A[A-Za-z]*", "", text[3:-3]).strip()
    return text


def parse_json(reply: str) -> Any:
    try:
        return msgspec.json.decode(unfenced(reply))
    except (ValueError, RecursionError):
        return NOT_JSON


def not_json(name: str, reply: str) -> Score:
    return verdict(name, [f"expected a reply that is JSON, got {show(reply)}"])


def _gaps(value: Any, keys: list[str], path: str) -> Iterator[str]:
    if value is None or value is ABSENT:
        yield f"required field {path or 'the reply'} is {'null' if value is None else 'absent'}"
    elif keys and keys[0] == "*" and isinstance(value, list):
        for at, item in enumerate(value or [ABSENT]):
            yield from _gaps(item, keys[1:], f"{path}[{at}]")
    elif keys and isinstance(value, list) and keys[0].isdecimal():
        at = int(keys[0])
        yield from _gaps(value[at] if at < len(value) else ABSENT, keys[1:], f"{path}[{at}]")
    elif keys:
        yield from _gaps(member(value, keys[0]) if isinstance(value, dict) else ABSENT, keys[1:], join(path, keys[0]))


def required_fields(case: Case, trace: Trace) -> Score:
    reply = parse_json(trace.output)
    if reply is NOT_JSON:
        return not_json("required_fields", trace.output)
    gaps: list[str] = []
    for field in case.required_fields:
        literal = isinstance(reply, dict) and field in reply
        gaps += _gaps(reply, [field] if literal else re.findall(r"[^.\[\]]+", field.removeprefix("$.")), "")
    return verdict("required_fields", gaps and [f"{some(gaps, 3, '; ')} in {show(reply)}"])


def _items(reply: str) -> tuple[list[Any], bool]:
    """The items, and whether they are plain text."""
    value = parse_json(reply)
    lists = [item for item in value.values() if isinstance(item, list)] if isinstance(value, dict) else [value]
    if len(lists) == 1 and isinstance(lists[0], list):
        return lists[0], False
    lines = [line.strip() for line in unfenced(reply).splitlines() if line.strip()]
    bullets = [match[1] for line in lines if (match := re.match(r"(?:[-*•]|\d+[.)])\s+(.*)", line))]
    if not bullets and len(lines) == 1:
        return [item.strip() for item in lines[0].split(",")], True
    return bullets or lines, True


def expected_items(case: Case, trace: Trace) -> Score:
    expected = list(case.expected_items or ())
    actual, plain = _items(trace.output)
    if plain:  # plain text has no types, so "3" may stand for 3
        if actual and actual[-1] not in expected:
            actual[-1] = actual[-1].removesuffix(".")
        typed = [parse_json(item) for item in actual]
        actual = [
            value if value is not NOT_JSON and item not in expected else item
            for item, value in zip(actual, typed, strict=True)
        ]
    if case.items_match == "set":
        missing = [wanted for wanted in expected if not any(matches(wanted, item) for item in actual)]
        extra = [item for item in actual if not any(matches(wanted, item) for wanted in expected)]
    else:
        pairs = pair_values(expected, actual)
        paired = set(pairs.values())
        missing = [wanted for at, wanted in enumerate(expected) if at not in pairs]
        extra = [item for at, item in enumerate(actual) if at not in paired]
    problems = [f"{kind} {show(items)}" for kind, items in (("missing", missing), ("extra", extra)) if items]
    if not problems and case.items_match == "ordered" and any(mismatches(expected, actual)):
        problems = ["the order differs"]
    context = f"expected {show(expected)}, got {show(actual)}"
    return verdict("expected_items", problems and [f"{', '.join(problems)}: {context}"])
