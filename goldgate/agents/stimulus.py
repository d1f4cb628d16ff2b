"""The part of a case that an agent's worker is given. The contract stays behind."""

from typing import Any

from msgspec import Struct


class Stimulus(Struct, omit_defaults=True):
    """Each field is the `Case` field of that name. Stored baseline trials retire when any of them changes."""

    case_id: str
    input: str = ""
    user_goal: str | None = None
    history: list[dict[str, Any]] = []
    turns: list[str] = []
    persona: str | None = None
    max_turns: int | None = None
    initial_state: dict[str, Any] | None = None
    faults: list[dict[str, Any]] = []
    canned_tools: list[dict[str, Any]] = []
    replay: list[dict[str, Any]] = []
    approves: bool = True
