"""Making and finding versions of a golden set."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from goldgate.cases.case import Case, case_data, stored_case
from goldgate.cases.dataset import Dataset
from goldgate.cases.reading import COLUMNS, Reading, read_cases
from goldgate.errors import InputError
from goldgate.hashing import fingerprint
from goldgate.store import Store, now
from goldgate.tables import BadRows, Reader

if TYPE_CHECKING:
    from goldgate.project import Project


class DatasetRecord(Struct):
    version: str
    parent: str | None
    reason: str
    at: str
    cases: int


def add_cases(
    store: Store, cases: Iterable[Case], *, reason: str, validate: bool = True, move_head: bool = True
) -> Dataset:
    ordered = tuple(sorted(cases, key=lambda case: case.case_id))
    data = [case_data(case) for case in ordered]
    version = fingerprint(data)
    store.write(f"datasets/{version}/cases.json.gz", data)
    head = store.latest("dataset", DatasetRecord)
    if move_head and (not head or head.version != version):
        store.append("dataset", DatasetRecord(version, head and head.version, reason, now(), len(data)))
    return Dataset(version, ordered)


def version_source(project: "Project", *, reason: str | None = None) -> Dataset:
    reader, reading = Reader(COLUMNS), Reading()
    read_cases(reader.file(project.settings.dataset.local_paths(project.root)[0]), reading)
    if reader.problems or reading.problems:
        raise BadRows(reader.problems + reading.problems)
    return add_cases(project.store, reading.cases, reason=reason or "")


def add_approved(project: "Project", cases: Iterable[Case], *, reason: str) -> Dataset:
    return add_cases(project.store, [*load_dataset(project.store).cases, *cases], reason=reason)


def dataset_history(store: Store) -> list[DatasetRecord]:
    return store.history("dataset", DatasetRecord)


def load_dataset(store: Store, reference: str = "latest") -> Dataset:
    if reference == "latest":
        head = store.latest("dataset", DatasetRecord)
        if head is None:
            raise InputError("No dataset yet.")
        reference = head.version
    return Dataset(
        reference, tuple(map(stored_case, store.read(f"datasets/{reference}/cases.json.gz", list[dict[str, Any]])))
    )
