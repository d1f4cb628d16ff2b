"""The ways things go wrong, each with its own consequence."""

from typing import Any


class InputError(Exception):
    """Bad input or set-up (exit 2). The message names the place, the cause and the fix."""


class RunStopped(InputError):
    """The run cannot go on for now (a spent quota, the spend cap). No case is blamed, and the run resumes."""


class StoreError(InputError):
    """The store cannot be read or written, or an object in it is damaged."""


class Unavailable(Exception):
    """Our side failed (a provider outage, throttling). The trial is ungraded and tried again."""


class AgentLooped(Exception):
    """The agent went past its step limit. It counts against the agent."""


class ToolError(Exception):
    """What `World.call` raises when a tool fails, by itself or through an injected fault."""

    def __init__(self, message: str, *, kind: str = "error", retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after_seconds = retry_after_seconds


def describe(error: BaseException) -> str:
    """An exception as one line of text."""
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def field_problems(error: Any) -> list[str]:
    """Each problem in a pydantic `ValidationError`, as `field: cause`."""
    lines = []
    for problem in error.errors():
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        place = ".".join(str(part) for part in problem["loc"])
        lines.append(f"{place}: {cause}" if place else cause)
    return lines
