"""The golden set, checked and stored as a version."""

from prefect import flow

from goldgate.tasks.golden_set import publish_dataset, version_golden_set
from goldgate.tasks.notifications import HOOKS


@flow(name="version-dataset", flow_run_name="version the golden set", **HOOKS)
def version_dataset(reason: str | None = None) -> dict[str, object]:
    """Check the golden set with Great Expectations, and store it as a version.

    Args:
        reason: Why it changed, for the record.
    """
    version = version_golden_set(reason)
    return publish_dataset(version)
