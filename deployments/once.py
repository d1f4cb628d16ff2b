"""One flow, run once in this process."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prefect.exceptions import ParameterTypeError

from goldgate.deployments.server import Server
from goldgate.errors import InputError
from goldgate.flows.names import load_flow
from goldgate.tasks.endings import exit_code, run_id_of


@dataclass(frozen=True)
class Ending:
    message: str
    exit_code: int
    run_id: str | None
    """The run whose verdict it ended with, if it is a gating flow."""
    result: Any


def run_flow(server: Server, name: str, parameters: Mapping[str, Any]) -> Ending:
    flow = load_flow(name)
    signature = inspect.signature(flow.fn)
    try:
        signature.bind(**parameters)
        valid = flow.validate_parameters(dict(parameters))
    except (TypeError, ParameterTypeError) as error:
        raise InputError(
            f"The flow {name} takes {', '.join(signature.parameters) or 'no parameter'}: {error}"
        ) from error
    server.wait_until_up()
    state = flow(**valid, return_state=True)
    code = exit_code(state)
    if code is None:
        state.result()  # raises what ended it
        raise RuntimeError(f"the flow ended {state.name}")
    return Ending(state.message or "", code, run_id_of(state), getattr(state.data, "result", state.data))
