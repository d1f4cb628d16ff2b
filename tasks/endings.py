"""How flow runs end. A verdict that withholds a release is a failed run with a name of its own; a crash has neither."""

from typing import Any

import msgspec
from prefect import State
from prefect.states import Completed, Failed

from goldgate.experiment.run import Run
from goldgate.gate.decision import EXIT_CODES
from goldgate.production.rollout import CanaryDecision

_VERDICT_NAMES = {"ship": "Ship", "review": "Review", "block": "Blocked"}
_CANARY_NAMES = {
    "start": "Started",
    "advance": "Advanced",
    "hold": "Held",
    "rollback": "RolledBack",
    "complete": "RolledOut",
}
_WITHHOLDING = {"Review": EXIT_CODES["review"], "Blocked": EXIT_CODES["block"], "RolledBack": EXIT_CODES["block"]}


def verdict_state(run: Run, **facts: Any) -> State[Any]:
    """Only a ship completes, so that nothing which waits on this flow goes ahead on a block or a review."""
    return ending(_VERDICT_NAMES[run.verdict], f"{run.verdict}: run {run.run_id}", {"run_id": run.run_id, **facts})


def canary_state(decision: CanaryDecision) -> State[Any]:
    return ending(_CANARY_NAMES[decision.action], f"{decision.reason} Now at {decision.percent:g}%.", decision)


def ending(name: str, message: str, result: Any) -> State[Any]:
    state = Failed if name in _WITHHOLDING else Completed
    return state(name=name, message=message, data=msgspec.to_builtins(result))


def exit_code(state: State[Any]) -> int | None:
    """None for a crash."""
    return 0 if state.is_completed() else _WITHHOLDING.get(state.name or "")


def run_id_of(state: State[Any]) -> str | None:
    """The run whose verdict a flow run ended with."""
    return (state.message or "").rpartition(" ")[2] if state.name in _VERDICT_NAMES.values() else None
