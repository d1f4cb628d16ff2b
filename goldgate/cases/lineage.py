"""Lines of versions, and the ids that each has retired.

One store may hold unrelated golden sets, which may well use the same ids. A version continues the latest line that
came from the same source, or with which it shares at least half of its cases, as a renamed copy does.
"""

from collections.abc import Sequence

from msgspec import Struct

from goldgate.cases.archive import HEAD, DatasetRecord
from goldgate.cases.case import Case
from goldgate.cases.dataset import Dataset
from goldgate.cases.findings import Findings
from goldgate.hashing import fingerprint
from goldgate.store import Store


class Ledger(Struct):
    line: str
    """The first version of the line."""
    inputs: dict[str, list[str]] = {}
    """For every id that it has had, a hash of each input that the id has stood for."""
    retired: dict[str, str] = {}
    """The ids that are gone, each with the version that dropped it."""


def _input_hash(case: Case) -> str:
    return fingerprint([case.input, case.turns, [turn.text for turn in case.history]])


def find_parent(store: Store, last: int, source: str | None, cases: Sequence[Case]) -> tuple[str, Ledger] | None:
    """The version that these cases follow, among the first `last` records, and its ledger."""
    hashes = {case.case_id: _input_hash(case) for case in cases}
    newest: dict[str, DatasetRecord] = {}
    for number in range(last, 0, -1):
        record = store.entry(HEAD, number, DatasetRecord)
        same_source = source is not None and record.source == source
        line = record.ledger.split("/")[1]
        if line in newest and not same_source:
            continue
        record = newest.setdefault(line, record)
        ledger = store.read(record.ledger, Ledger)
        shared = sum(value in ledger.inputs.get(case_id, ()) for case_id, value in hashes.items())
        if same_source or 2 * shared >= min(len(hashes), record.cases):
            return record.version, ledger
    return None


def reused_ids(ledger: Ledger, cases: Sequence[Case]) -> Findings:
    """A case that comes back with an input that it once had, as after a revert, is no reuse."""
    return [
        f"case_id: {case.case_id!r} was retired in version {ledger.retired[case.case_id]} and stood for another input; "
        "give this case a new id"
        if case.case_id in ledger.retired and _input_hash(case) not in ledger.inputs[case.case_id]
        else None
        for case in cases
    ]


def save_ledger(store: Store, before: Ledger, dataset: Dataset) -> str:
    """Stores the ledger as it stands after `dataset`, and returns its key."""
    inputs = dict(before.inputs)
    for case in dataset.cases:
        inputs[case.case_id] = sorted({*inputs.get(case.case_id, ()), _input_hash(case)})
    retired = {name: before.retired.get(name, dataset.version) for name in inputs if name not in dataset.by_id}
    return store.add(f"dataset-lines/{before.line}", Ledger(before.line, inputs, retired))
