"""Versions in the store: their cases, their check results and their history."""

import gc
from collections.abc import Iterable, Sequence
from typing import Any, Literal
from weakref import WeakKeyDictionary

from msgspec import Struct

from goldgate.cases.case import Case, case_data, stored_case
from goldgate.cases.dataset import Dataset
from goldgate.errors import InputError
from goldgate.hashing import fingerprint
from goldgate.store import Store, key_part

HEAD = "datasets"
_KEPT_IN_MEMORY = 3
_recent: WeakKeyDictionary[Store, tuple[Dataset, ...]] = WeakKeyDictionary()


class DatasetRecord(Struct):
    """One move of the head."""

    version: str
    parent: str | None
    reason: str
    at: str
    cases: int
    source: str | None = None
    """The file, folder or table. None for cases given in Python."""
    ledger: str = ""
    """The key of the ids that its line of versions has used."""
    approved: str | None = None
    """The key of all approved cases so far. They stand here so that approving is one atomic write."""


class CheckResult(Struct):
    name: str
    expectation: str
    severity: Literal["error", "advice"]
    passed: bool
    cases: int
    """How many it found fault with."""
    holdout: int
    """How many of those are holdout cases, which the examples leave out."""
    examples: list[str]


def as_dataset(cases: Iterable[Case]) -> Dataset:
    ordered = tuple(sorted(cases, key=lambda case: case.case_id))
    return Dataset(fingerprint([case_data(case) for case in ordered]), ordered)


def _cases_key(version: str) -> str:
    return f"datasets/{key_part(version)}/cases.json.gz"


def _remembered(store: Store, dataset: Dataset) -> Dataset:
    others = (known for known in _recent.get(store, ()) if known.version != dataset.version)
    _recent[store] = (dataset, *others)[:_KEPT_IN_MEMORY]
    return dataset


def save_dataset(store: Store, dataset: Dataset) -> None:
    if not store.backend.exists(_cases_key(dataset.version)):
        store.write(_cases_key(dataset.version), [case_data(case) for case in dataset.cases])
    _remembered(store, dataset)


def find_dataset(store: Store, version: str) -> Dataset | None:
    if known := next((dataset for dataset in _recent.get(store, ()) if dataset.version == version), None):
        return known
    collecting = gc.isenabled()
    gc.disable()  # Nothing here is garbage, and looking for some would double the time.
    try:
        rows = store.find(_cases_key(version), list[dict[str, Any]])
        return None if rows is None else _remembered(store, Dataset(version, tuple(map(stored_case, rows))))
    finally:
        if collecting:
            gc.enable()


def load_dataset(store: Store, reference: str = "latest") -> Dataset:
    """By version, by a start of a version that only one has, or `latest`."""
    if reference == "latest":
        head = store.latest(HEAD, DatasetRecord)
        if head is None:
            raise InputError(f"{store.location} holds no dataset yet. `goldgate dataset add FILE` makes one.")
        reference = head.version
    if dataset := find_dataset(store, reference):
        return dataset
    versions = (key.split("/")[1] for key in store.backend.keys("datasets/") if key.endswith("/cases.json.gz"))
    found = [version for version in versions if reference and version.startswith(reference)]
    if len(found) != 1:
        count = len(found) or "No"
        raise InputError(
            f"{count} dataset versions in {store.location} match {reference!r}. See `goldgate dataset list`."
        )
    return load_dataset(store, found[0])


def dataset_history(store: Store) -> list[DatasetRecord]:
    """Oldest first. A version that came back, as after a revert, stands in it again."""
    return store.history(HEAD, DatasetRecord)


def checks_key(version: str, expectations: Sequence[Any]) -> str:
    return f"datasets/{version}/checks/{fingerprint([item.model_dump(mode='json') for item in expectations])}.json"


def check_results(store: Store, version: str) -> list[CheckResult]:
    """Of every suite that the version has passed. Empty for imported cases, which face none."""
    keys = store.backend.keys(f"datasets/{key_part(version)}/checks/")
    return list({result.name: result for key in keys for result in store.read(key, list[CheckResult])}.values())
