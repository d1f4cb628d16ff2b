"""`goldgate dataset`: versions of the golden set."""

import json
import os
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldgate.cli import vary
from goldgate.cli.common import answer, with_project

if TYPE_CHECKING:
    from goldgate.cases.dataset import Dataset
    from goldgate.project import Project

_SHOWN = 50
_WIDTH = 100


@click.group()
def command() -> None:
    """Version, inspect and export golden sets."""


command.add_command(vary.command, "vary")


def _count(number: int) -> str:
    return f"{number:,} case{'s' * (number != 1)}"


def _overview(project: "Project", dataset: "Dataset") -> tuple[dict[str, Any], list[str]]:
    from goldgate.cases.versions import check_results, dataset_history

    records = [record for record in dataset_history(project.store) if record.version == dataset.version]
    checks = check_results(project.store, dataset.version)
    by = {
        name: dict(Counter(getattr(case, name) for case in dataset.cases).most_common())
        for name in ("split", "task_type", "scenario_type", "risk_level")
    }
    metadata = sorted({key for case in dataset.cases for key in case.metadata or ()})
    document: dict[str, Any] = {"dataset_version": dataset.version, "cases": len(dataset.cases)}
    document |= {name: getattr(records[0], name) if records else None for name in ("parent", "reason", "at", "source")}
    lines = [f"Version {dataset.version}: {_count(len(dataset.cases))}"]
    facts = {name: document[name] for name in ("source", "parent", "reason")}
    for name, counts in by.items():
        facts[name] = ", ".join(f"{value} {count:,}" for value, count in list(counts.items())[:_SHOWN])
    facts["metadata"] = metadata and f"{', '.join(metadata[:_SHOWN])} (kept, not checked)"
    facts["checks"] = checks and f"{sum(check.passed for check in checks)} of {len(checks)} passed"
    lines += [f"  {name:<14} {value}" for name, value in facts.items() if value]
    for check in (check for check in checks if not check.passed):
        held = f", {check.holdout:,} in holdout" if check.holdout else ""
        lines.append(f"Advice on {check.name}{f' ({_count(check.cases)}{held})' if check.cases else ''}")
        lines += [f"  {example}" for example in check.examples[:5]]
    return document | {"by": by, "metadata_keys": metadata, "checks": checks}, lines


@command.command()
@click.argument("file", required=False)
@click.option("--table", help="The table or view, when FILE is a database.")
@click.option("--reason", "-m", help="Why it changed. The default counts the changes.")
@with_project
def add(project: "Project", file: str | None, table: str | None, reason: str | None, as_json: bool) -> None:
    """Check and version FILE: CSV, TSV, xlsx, JSON, JSONL, YAML, a folder, a SQLite file or a database URL.

    Without FILE, the project's dataset.
    """
    from goldgate.cases.source import DatasetSource
    from goldgate.cases.versions import dataset_history, version_source

    if file == "" or (table and not file):
        raise click.UsageError("Give the file, folder or database that holds the cases.")
    source = None
    if file:
        source = DatasetSource(path=file.replace("sqlite:///", "", file.startswith("sqlite:///")), table=table)
        if source.path:  # Typed here, so relative to here and not to the project.
            source = source.model_copy(update={"path": os.path.abspath(os.path.expanduser(source.path))})
    known = {record.version for record in dataset_history(project.store)}
    dataset = version_source(project, reason=reason, source=source)
    document, lines = _overview(project, dataset)
    lines[0] += " (already stored)" * (dataset.version in known)
    answer(as_json, document | {"new": dataset.version not in known}, "\n".join(lines))


@command.command("list")
@with_project
def list_(project: "Project", as_json: bool) -> None:
    """List the versions, newest first."""
    from goldgate.cases.versions import dataset_history

    records = dataset_history(project.store)[::-1]
    rows = [
        {"dataset_version": record.version}
        | {name: getattr(record, name) for name in ("cases", "parent", "reason", "at", "source")}
        for record in records
    ]
    lines = [f"{'VERSION':<16}  {'CASES':>7}  {'PARENT':<8}  {'ADDED (UTC)':<16}  SOURCE AND REASON"] + [
        f"{record.version}  {record.cases:>7,}  {record.parent or '-':<8.8}  {record.at[:16].replace('T', ' ')}  "
        + ": ".join(filter(None, [record.source, record.reason]))
        for record in records
    ]
    answer(as_json, {"versions": rows}, "\n".join(lines) if rows else "No version yet. See `goldgate dataset add`.")


@command.command()
@click.argument("version", default="latest")
@click.option("--case", "case_id", metavar="ID", help="Show one dev case in full.")
@with_project
def show(project: "Project", version: str, case_id: str | None, as_json: bool) -> None:
    """Show what a version holds and how its checks went."""
    from goldgate.cases.case import case_data
    from goldgate.cases.versions import load_dataset
    from goldgate.yamltext import format_yaml

    dataset = load_dataset(project.store, version)
    if case_id is None:
        document, lines = _overview(project, dataset)
        return answer(as_json, document, "\n".join(lines))
    case = dataset.by_id.get(case_id)
    if case is None or case.holdout:
        raise click.UsageError(f"Version {dataset.version} has no dev case {case_id!r}. Holdout cases are not shown.")
    return answer(as_json, case_data(case), format_yaml(case_data(case)).rstrip())


def _where_they_differ(*values: Any) -> list[str]:
    texts = [json.dumps(value, ensure_ascii=False) for value in values]
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(*texts, strict=False)))
    start = max(0, same - _WIDTH // 3) if max(map(len, texts)) > _WIDTH else 0
    return ["…" * (start > 0) + text[start : start + _WIDTH] + "…" * (len(text) > start + _WIDTH) for text in texts]


@command.command()
@click.argument("before")
@click.argument("after", default="latest")
@with_project
def diff(project: "Project", before: str, after: str, as_json: bool) -> None:
    """Show what changed between two versions, field by field. Holdout cases are only counted."""
    from goldgate.cases.versions import diff_datasets, load_dataset

    found = diff_datasets(load_dataset(project.store, before), load_dataset(project.store, after))
    lines = [f"{found.before} -> {found.after}: {found.summary}"]
    lines += [f"  + {name}" for name in found.added] + [f"  - {name}" for name in found.removed]
    lines += [
        f"  ~ {change.case_id}  {change.field}: {' -> '.join(_where_they_differ(change.before, change.after))}"
        for change in found.changed
    ]
    if held := ", ".join(f"{count:,} {kind}" for kind, count in found.holdout.items() if count):
        lines.append(f"  holdout: {held}")
    answer(as_json, found, "\n".join(lines))


@command.command()
@click.argument("version")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it holds something else.")
@with_project
def export(project: "Project", version: str, file: Path, force: bool, as_json: bool) -> None:
    """Write a version as .csv, .tsv, .xlsx, .json, .jsonl or .yaml, holdout cases included."""
    from goldgate.cases.export import export_dataset
    from goldgate.cases.versions import load_dataset

    dataset = load_dataset(project.store, version)
    export_dataset(project.store, dataset, file, force=force)
    document = {"dataset_version": dataset.version, "cases": len(dataset.cases), "file": str(file)}
    answer(as_json, document, f"Wrote {_count(len(dataset.cases))} of version {dataset.version} to {file}.")


@command.command()
@click.argument("case_ids", nargs=-1, required=True)
@click.option("--reason", "-m", required=True, help="Why they go.")
@with_project
def retire(project: "Project", case_ids: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Take out approved cases, which stand in no file of yours."""
    from goldgate.cases.versions import retire_approved

    document, lines = _overview(project, retire_approved(project, case_ids, reason=reason))
    answer(as_json, document, "\n".join(lines))
