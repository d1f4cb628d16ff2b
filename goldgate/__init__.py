"""goldgate decides whether a change to an AI agent may ship.

Names load on first use, so that an agent which imports `tool` does not pay for the rest.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from goldgate.agents.tools import tool
    from goldgate.agents.world import World
    from goldgate.api import evaluate
    from goldgate.cases.case import Case
    from goldgate.errors import InputError, ToolError
    from goldgate.evaluators.registry import evaluator
    from goldgate.evaluators.score import Score
    from goldgate.experiment.run import Run
    from goldgate.gate.rules import Gate
    from goldgate.store import open_store
    from goldgate.trace import Trace

_HOMES = {
    "Case": "cases.case",
    "Gate": "gate.rules",
    "InputError": "errors",
    "Run": "experiment.run",
    "Score": "evaluators.score",
    "ToolError": "errors",
    "Trace": "trace",
    "World": "agents.world",
    "evaluate": "api",
    "evaluator": "evaluators.registry",
    "open_store": "store",
    "tool": "agents.tools",
}
__all__ = [
    "Case",
    "Gate",
    "InputError",
    "Run",
    "Score",
    "ToolError",
    "Trace",
    "World",
    "evaluate",
    "evaluator",
    "open_store",
    "tool",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'goldgate' has no attribute {name!r}")
    return getattr(importlib.import_module(f"goldgate.{_HOMES[name]}"), name)
