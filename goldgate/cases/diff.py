"""What changed between two versions. A case that is holdout on either side is only counted."""

from typing import Any

from msgspec import Struct

from goldgate.cases.case import Case, case_data
from goldgate.cases.dataset import Dataset
from goldgate.hashing import fingerprint


class FieldChange(Struct):
    case_id: str
    field: str
    before: Any
    after: Any


class DatasetDiff(Struct):
    before: str
    after: str
    added: list[str]
    removed: list[str]
    changed: list[FieldChange]
    holdout: dict[str, int]
    """How many holdout cases were `added`, `removed` and `changed`."""

    @property
    def summary(self) -> str:
        """Such as `2 added, 1 changed`, holdout cases included."""
        changed = {change.case_id for change in self.changed}
        shown = {"added": len(self.added), "removed": len(self.removed), "changed": len(changed)}
        totals = {name: count + self.holdout[name] for name, count in shown.items()}
        return ", ".join(f"{count:,} {name}" for name, count in totals.items() if count) or "no change"


def _changes(old: Case, new: Case) -> list[FieldChange]:
    before, after = case_data(old), case_data(new)
    if fingerprint(before) == fingerprint(after):  # Not ==, to which `true` and 1 are the same argument.
        return []
    values = (
        (name, before.get(name, field.default), after.get(name, field.default))
        for name, field in Case.model_fields.items()
    )
    return [
        FieldChange(new.case_id, name, was, now) for name, was, now in values if fingerprint(was) != fingerprint(now)
    ]


def diff_datasets(before: Dataset, after: Dataset) -> DatasetDiff:
    diff = DatasetDiff(before.version, after.version, [], [], [], dict.fromkeys(("added", "removed", "changed"), 0))
    for case_id in sorted(before.by_id.keys() | after.by_id.keys()):
        old, new = before.by_id.get(case_id), after.by_id.get(case_id)
        kind = "added" if old is None else "removed" if new is None else "changed"
        entries = _changes(old, new) if old and new else [case_id]
        if (old and old.holdout) or (new and new.holdout):
            diff.holdout[kind] += bool(entries)
        else:
            getattr(diff, kind).extend(entries)
    return diff
