"""Making versions of a golden set: read, check, store, and move the head.

Nothing is written until every check has passed, and the head moves last, by compare-and-swap.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from msgspec import Struct

from goldgate.cases import archive
from goldgate.cases.archive import HEAD, CheckResult, DatasetRecord, check_results, dataset_history, load_dataset
from goldgate.cases.case import Case, case_data, stored_case
from goldgate.cases.dataset import Dataset
from goldgate.cases.diff import diff_datasets
from goldgate.cases.findings import ERRORS, by_place, repeated_ids
from goldgate.cases.lineage import Ledger, find_parent, reused_ids, save_ledger
from goldgate.cases.origin import locate
from goldgate.cases.reading import Reading
from goldgate.cases.source import DatasetSource, Expectation
from goldgate.errors import InputError
from goldgate.hashing import digest, fingerprint
from goldgate.store import Store, now
from goldgate.tables import BadRows

if TYPE_CHECKING:
    from goldgate.project import Project

__all__ = [
    "CheckResult",
    "DatasetRecord",
    "add_approved",
    "add_cases",
    "check_results",
    "dataset_history",
    "diff_datasets",
    "load_dataset",
    "retire_approved",
    "version_source",
]


class _Approved(Struct):
    source: str | None
    """What it was added to."""
    case: dict[str, Any]


_Approvals = dict[str, _Approved]


@dataclass(frozen=True)
class _Checked:
    dataset: Dataset
    places: dict[str, str]
    results: tuple[str, list[CheckResult]] | None = None
    """Those of a suite that has just run, with their key."""

    def save(self, store: Store) -> Dataset:
        archive.save_dataset(store, self.dataset)
        if self.results:
            store.write(*self.results)
        return self.dataset


def _check(store: Store, reading: Reading, own: Sequence[Expectation] = (), *, validate: bool = True) -> _Checked:
    cases, places = reading.cases, reading.places
    if not cases and not reading.problems:
        raise InputError("There are no cases. Give at least one.")
    dataset, where = archive.as_dataset(cases), {case.case_id: at for case, at in zip(cases, places, strict=True)}
    key = archive.checks_key(dataset.version, own)
    if not reading.problems and store.backend.exists(key):
        return _Checked(dataset, where)
    errors = {name: rule(cases, places) for name, rule in ERRORS.items() if validate or rule is repeated_ids}
    # Raised before the suite, so that nobody waits for Great Expectations to load to hear of a bad row.
    if problems := reading.problems + by_place(places, *errors.values()):
        raise BadRows(problems)
    if not validate or (store.work_dir is None and not own):
        return _Checked(dataset, where)
    from goldgate.cases.suite import run_suite

    return _Checked(dataset, where, (key, run_suite(cases, places, errors, own)))


def _given(cases: Iterable[Case], kind: str = "case") -> Reading:
    listed = list(cases)
    return Reading(listed, [f"{kind} {case.case_id!r}" for case in listed])


def _publish(
    store: Store,
    source: str | None,
    reason: str | None,
    build: Callable[[DatasetRecord | None], tuple[_Checked, _Approvals | None]],
) -> Dataset:
    """Moves the head to what `build` makes of it: a version, and the approvals if they change."""
    while True:
        last = store.length(HEAD)
        head = store.entry(HEAD, last, DatasetRecord) if last else None
        checked, approvals = build(head)
        dataset = checked.dataset
        if head and head.version == dataset.version and approvals is None:
            return checked.save(store)
        parent, ledger = find_parent(store, last, source, dataset.cases) or (None, Ledger(dataset.version))
        places = [checked.places.get(case.case_id, f"case {case.case_id!r}") for case in dataset.cases]
        if problems := by_place(places, reused_ids(ledger, dataset.cases)):
            raise BadRows(problems)
        checked.save(store)
        if parent == dataset.version:  # Back from another golden set, with nothing new.
            parent = next(record.parent for record in dataset_history(store) if record.version == parent)
        why = reason or (diff_datasets(load_dataset(store, parent), dataset).summary if parent else "first version")
        approved = head.approved if head else None
        if approvals is not None:
            approved = store.add("approved-cases", approvals)
        record = DatasetRecord(
            dataset.version,
            parent,
            why,
            now(),
            len(dataset.cases),
            source,
            save_ledger(store, ledger, dataset),
            approved,
        )
        if store.append(HEAD, record, after=last):
            return dataset


def add_cases(
    store: Store, cases: Iterable[Case], *, reason: str, validate: bool = True, move_head: bool = True
) -> Dataset:
    """A version of exactly these cases. One that leaves the head alone has no parent and retires no id."""
    checked = _check(store, _given(cases), validate=validate)
    return _publish(store, None, reason, lambda _: (checked, None)) if move_head else checked.save(store)


def _approvals(store: Store, head: DatasetRecord | None) -> _Approvals:
    return store.read(head.approved, _Approvals) if head and head.approved else {}


def _with_approved(reading: Reading, approved: Iterable[_Approved]) -> Reading:
    """A case in the user's file takes the place of the approved one with its id, which is how one is edited."""
    ids = {case.case_id for case in reading.cases}
    more = _given((stored_case(item.case) for item in approved if item.case["case_id"] not in ids), "approved case")
    return Reading(reading.cases + more.cases, reading.places + more.places, reading.problems)


@cache
def _reader_hash() -> str:
    """Another release may read the same bytes as other cases."""
    package = Path(__file__).parents[1]
    readers = ("textfiles", "yamltext", "tables", "workbooks", "cases/case", "cases/cells", "cases/reading")
    return digest(b"".join((package / f"{name}.py").read_bytes() for name in readers))


def version_source(project: "Project", *, reason: str | None = None, source: DatasetSource | None = None) -> Dataset:
    """The project's golden set with its approved cases, or another `source`, as the head.

    Files that were versioned before are only hashed: neither parsed nor checked again.
    """
    store, own = project.store, project.settings.dataset
    if source is None:
        project.require("dataset")
        source = cast(DatasetSource, own)
    origin = locate(source, project.root)
    is_own = own is not None and (source is own or origin.name == _name_of(own, project.root))
    expectations = source.expectations or (own.expectations if own else ())
    hashes, shortcut = origin.content_hashes(), ""

    def build(head: DatasetRecord | None) -> tuple[_Checked, None]:
        nonlocal shortcut
        shortcut = ""
        inputs = [hashes, origin.name, is_own, head and head.approved, archive.checks_key("", expectations)]
        key = f"dataset-files/{fingerprint([_reader_hash(), *inputs])}.json"
        if (version := store.find(key, str)) and (known := archive.find_dataset(store, version)):
            return _Checked(known, {}), None
        approved = (item for item in _approvals(store, head).values() if is_own or item.source == origin.name)
        reading = _with_approved(origin.read(), approved)
        shortcut = key if hashes and origin.content_hashes() == hashes else ""  # Unless it was saved meanwhile.
        return _check(store, reading, expectations), None

    dataset = _publish(store, origin.name, reason, build)
    if shortcut:
        store.write(shortcut, dataset.version)
    return dataset


def _name_of(source: DatasetSource, root: Path) -> str | None:
    try:
        return locate(source, root).name
    except InputError:
        return None


def _change_approved(project: "Project", add: Sequence[Case], drop: Sequence[str], reason: str) -> Dataset:
    store, own = project.store, project.settings.dataset
    origin, expectations = (locate(own, project.root), own.expectations) if own else (None, ())
    latest = store.latest(HEAD, DatasetRecord)
    source = origin.name if origin else latest.source if latest else None

    def build(head: DatasetRecord | None) -> tuple[_Checked, _Approvals | None]:
        before = _approvals(store, head)
        if unknown := [name for name in drop if name not in before]:
            raise InputError(f"{unknown[0]!r} is not an approved case. Retire one of your own by deleting its row.")
        after = {name: item for name, item in before.items() if name not in drop}
        if origin:
            reading = _with_approved(origin.read(), after.values())
        else:
            current = load_dataset(store, head.version).cases if head else ()
            reading = _given(case for case in current if case.case_id not in drop)
        present = {case.case_id: case_data(case) for case in reading.cases}
        # The same case again is no error, so that an approval that was interrupted can be repeated.
        new = _given((case for case in add if present.get(case.case_id) != case_data(case)), "approved case")
        after |= {case.case_id: _Approved(source, case_data(case)) for case in new.cases}
        reading = Reading(reading.cases + new.cases, reading.places + new.places, reading.problems)
        return _check(store, reading, expectations), None if after == before else after

    return _publish(store, source, reason, build)


def add_approved(project: "Project", cases: Iterable[Case], *, reason: str) -> Dataset:
    """Adds cases to the project's golden set (with none, to the head). Later edits of the user's file keep them."""
    return _change_approved(project, list(cases), (), reason)


def retire_approved(project: "Project", case_ids: Sequence[str], *, reason: str) -> Dataset:
    """Takes approved cases out again, since they have no row to delete."""
    return _change_approved(project, (), case_ids, reason)
