"""The golden set, checked and stored as a version."""

from typing import Any

from prefect import State, flow

from goldgate.tasks.endings import ending
from goldgate.tasks.golden_set import publish_dataset, version_golden_set
from goldgate.tasks.notifications import HOOKS


@flow(name="version-dataset", flow_run_name="version the golden set", **HOOKS)
def version_dataset(reason: str | None = None) -> State[Any]:
    """Check the golden set with Great Expectations, and store it as a version.

    Args:
        reason: Why it changed, for the record.
    """
    version = version_golden_set(reason)
    facts = publish_dataset(version)
    return ending("Completed", f"Dataset {version} has {facts['cases']} cases.", facts)
