"""A version as a file that `dataset add` reads as the same version."""

from pathlib import Path

from goldgate.cases.archive import as_dataset, find_dataset
from goldgate.cases.case import Case
from goldgate.cases.dataset import Dataset
from goldgate.cases.origin import Origin
from goldgate.cases.reading import as_row
from goldgate.errors import InputError
from goldgate.store import Store
from goldgate.tables import format_of, write_rows


def _version_in(path: Path) -> str:
    try:
        reading = Origin(str(path), (path,)).read(need_input=False)
    except InputError:
        return ""
    return "" if reading.problems else as_dataset(reading.cases).version


def export_dataset(store: Store, dataset: Dataset, path: Path, *, force: bool = False) -> None:
    """Holdout cases go too: without them it would be another version. Work that no version holds is not replaced."""
    if not force and path.is_file() and path.stat().st_size and not find_dataset(store, _version_in(path)):
        raise InputError(f"{path} holds something that is in no stored version. Choose another name, or use --force.")
    rows = [as_row(case) for case in dataset.cases]
    if format_of(path) in (".csv", ".tsv", ".xlsx"):
        used = {name for row in rows for name in row}
        fields = ((name, field.default) for name, field in Case.model_fields.items() if name in used)
        blank = {name: None if default == () else default for name, default in fields}
        rows = [blank | row for row in rows]  # So that a sheet can be filtered by `dev` or `normal`.

    def reads_back(written: Path) -> None:
        if _version_in(written) != dataset.version:
            raise InputError(
                f"A {path.suffix} file cannot hold these cases exactly (a carriage return, say). Use .jsonl."
            )

    write_rows(path, rows, verify=None if format_of(path) == ".jsonl" else reads_back)
