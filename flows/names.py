"""The flows by name, each imported only when it is wanted."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefect import Flow

FLOWS = (
    "version-dataset",
    "regression",
    "sign-off",
    "canary",
    "monitor",
    "failures-to-cases",
    "answer-drafts",
    "re-evaluate",
)


def load_flow(name: str) -> "Flow[..., Any]":
    module = name.replace("-", "_")
    flow: Flow[..., Any] = getattr(importlib.import_module(f"goldgate.flows.{module}"), module)
    return flow
