"""A project's tools, as the rest of the product needs to know them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any


class Toolbox:
    names: frozenset[str] = frozenset()
    schemas: list[dict[str, Any]]
    """What a model is shown. They are part of the agent's version."""
    version: str = ""
    """A hash of what the tools do. Stored baseline trials retire when it changes."""

    def __init__(self) -> None:
        self.schemas = []


def load_toolbox(root: Path, references: Sequence[str], functions: Sequence[Any] = ()) -> Toolbox:
    """From `tools:` (modules of `@tool` functions, YAML files of canned tools) or from `evaluate(tools=...)`."""
    return Toolbox()
