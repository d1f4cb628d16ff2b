"""Versioning the golden set, and showing what its checks found."""

import msgspec
from prefect import task

from goldgate.cases.versions import check_results, dataset_history, version_source
from goldgate.tasks.artifacts import publish_markdown, publish_table
from goldgate.tasks.context import STEP, current_project


@task(name="version-golden-set", **STEP)
def version_golden_set(reason: str | None = None) -> str:
    project = current_project()
    project.require("dataset")
    return version_source(project, reason=reason).version


@task(name="publish-dataset", **STEP)
def publish_dataset(version: str) -> dict[str, object]:
    project = current_project()
    record = next(record for record in reversed(dataset_history(project.store)) if record.version == version)
    checks = check_results(project.store, version)
    parent = f"It follows `{record.parent}`." if record.parent else "It is the first version."
    advice = sum(not check.passed for check in checks)
    text = f"# Dataset `{version}`\n\n{record.cases:,} cases. {parent} {advice} of {len(checks)} checks have advice."
    publish_markdown(project, "dataset", text, f"Dataset {version}")
    rows = [msgspec.structs.asdict(check) | {"examples": "; ".join(check.examples)} for check in checks]
    publish_table(project, "dataset-checks", rows, "The Great Expectations suite.")
    return {"dataset_version": version, "cases": record.cases, "parent": record.parent}
