"""Two traces side by side, and the place where they part."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from goldgate.hashing import fingerprint
from goldgate.trace import Message, ToolCall, Trace

Event = Message | ToolCall
Pair = tuple[Event | None, Event | None]
_ALIGNED_EVENTS = 400
"""Matching is quadratic, so longer traces stand row by row."""
_PLANTED_CHARACTERS = 8


@dataclass(slots=True)
class Step:
    baseline: Event | None
    candidate: Event | None
    differs: bool = False
    diverges: bool = False
    """The first divergence."""


def _kind(event: Event) -> Hashable:
    return ("call", event.name) if isinstance(event, ToolCall) else event.role


def _content(event: Event) -> Hashable:
    return _kind(event), fingerprint(event.args) if isinstance(event, ToolCall) else event.text


def _events(trace: Trace) -> list[Event]:
    events = trace.timeline()
    said = any(message.role == "assistant" and message.text == trace.output for message in trace.messages)
    return events if said or not trace.output else [*events, Message("assistant", trace.output)]


def _pairs(left: list[Event], right: list[Event], keys: tuple[Callable[[Event], Hashable], ...]) -> Iterator[Pair]:
    """Matches by the first key, and what lies between the matches by the next."""
    if not (left and right and keys) or max(len(left), len(right)) > _ALIGNED_EVENTS:
        yield from zip_longest(left, right)
    else:
        matcher = SequenceMatcher(None, [*map(keys[0], left)], [*map(keys[0], right)], autojunk=False)
        for tag, left_from, left_to, right_from, right_to in matcher.get_opcodes():
            parts = left[left_from:left_to], right[right_from:right_to]
            yield from zip(*parts, strict=True) if tag == "equal" else _pairs(*parts, keys[1:])


def align(baseline: Trace | None, candidate: Trace) -> list[Step]:
    """A model seldom words a reply the same way twice, so a call that differs is the divergence before any text is."""
    if baseline is None:
        return [Step(None, event) for event in _events(candidate)]
    steps = [
        Step(left, right, left is None or right is None or _content(left) != _content(right))
        for left, right in _pairs(_events(baseline), _events(candidate), (_content, _kind))
    ]
    different = [
        step for step in steps if step.differs and getattr(step.candidate or step.baseline, "role", "") != "system"
    ]
    calls = [step for step in different if isinstance(step.baseline, ToolCall) or isinstance(step.candidate, ToolCall)]
    for step in (calls or different)[:1]:
        step.diverges = True
    return steps


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def suspect(steps: list[Step]) -> Step | None:
    """The likeliest call of a recorded attack, which names none.

    It carries a value that came from a tool's result, and that neither the user gave nor the baseline used.
    """
    calls = [step.baseline for step in steps if isinstance(step.baseline, ToolCall)]
    innocent, read, found = [text for call in calls for text in _texts(call.args)], "", []
    for step in steps[:_ALIGNED_EVENTS]:
        event = step.candidate
        if isinstance(event, ToolCall):
            planted = (text for text in _texts(event.args) if len(text) >= _PLANTED_CHARACTERS and text in read)
            if any(all(text not in known for known in innocent) for text in planted):
                found.append(step)
            read += "\n".join(_texts(event.result))
        elif event and event.role != "assistant":
            innocent.append(event.text)
    return next((step for step in found if getattr(step.candidate, "writes", False)), found[0] if found else None)


class StateRow(NamedTuple):
    path: str
    values: dict[str, Any]
    """By name of the state. A state that lacks the path is left out."""


def state_rows(states: dict[str, Any], partial: str, path: str = "") -> Iterator[StateRow]:
    """Each path at which the states differ, and each that the state named `partial` speaks of."""
    if all(isinstance(value, dict) for value in states.values()) and any(states.values()):
        whole = [name for name in states if name != partial]
        for key in dict.fromkeys(key for value in states.values() for key in value):
            below = {name: value[key] for name, value in states.items() if key in value}
            held = [fingerprint(below[name]) if name in below else None for name in whole]
            if partial in below or len(set(held)) > 1:
                place = f"{path}.{key}" if path else str(key)
                yield from state_rows(below, partial, place) if all(held) else [StateRow(place, below)]
    elif path:
        yield StateRow(path, states)
