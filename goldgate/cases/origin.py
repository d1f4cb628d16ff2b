"""A source that has been found: its files or its table, read as cases."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from goldgate.cases.reading import COLUMNS, Reading, read_cases
from goldgate.cases.source import DatasetSource
from goldgate.errors import InputError
from goldgate.tables import SUFFIXES, Reader, format_of
from goldgate.textfiles import MAX_BYTES, too_large

if TYPE_CHECKING:
    from sqlalchemy import URL

_SQLITE = (".db", ".sqlite", ".sqlite3")
_UNREAD_SHEETS = (".xls", ".xlsb", ".ods", ".numbers")


@dataclass(frozen=True)
class Origin:
    name: str
    """The same in every checkout of a project, and free of secrets."""
    files: tuple[Path, ...] = ()
    database: "URL | None" = None
    table: str | None = None

    def content_hashes(self) -> list[str] | None:
        """None for a database, which must be read to know."""
        if self.database:
            return None
        hashes = []
        for path in self.files:
            if path.stat().st_size > MAX_BYTES:
                raise too_large(path)
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest() + format_of(path))
        return hashes

    def read(self, *, need_input: bool = True) -> Reading:
        reading = Reading()
        reader = Reader(COLUMNS, reading.problems)
        if self.database:
            from goldgate.cases.database import table_rows

            read_cases(reader.records(table_rows(self.database, self.table)), reading, need_input=need_input)
        for path in self.files:
            try:
                read_cases(reader.file(path), reading, need_input=need_input)
            except InputError as error:
                reading.problems.append(str(error))
        if not reading.cases and not reading.problems:
            raise InputError(f"{self.name} holds no cases. Add a row with a case_id, an input and something to check.")
        return reading


def _case_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name in ("goldgate.yaml", "__MACOSX"):  # ~$ is Excel's lock.
            continue
        if path.is_dir():
            if path.resolve() not in above:
                yield from _case_files(path, above | {folder.resolve()})
        elif format_of(path) in SUFFIXES + _UNREAD_SHEETS and format_of(path) != ".txt":
            yield path  # A sheet that cannot be read is reported, not passed over.


def locate(source: DatasetSource, root: Path) -> Origin:
    path = Path(os.path.relpath(source.local_paths(root)[0])) if source.path else root
    name = Path(os.path.relpath(path, root)).as_posix()
    if source.url or path.suffix.lower() in _SQLITE:
        from goldgate.cases.database import parse_url, shown, sqlite_url

        url = parse_url(source.url.get_secret_value(), root) if source.url else sqlite_url(path)
        name = os.path.relpath(shown(url), root) if url.drivername == "sqlite" else shown(url)
        return Origin(f"{name}, table {source.table}" if source.table else name, database=url, table=source.table)
    if source.table:
        raise InputError(f"`table` is for a database, and {path} is none ({', '.join(_SQLITE)} or a URL).")
    files = tuple(_case_files(path)) if path.is_dir() else (path,)
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"There is no file of cases at {missing[0]}.")
    if not files:
        raise InputError(f"The folder {path} holds no .csv, .tsv, .xlsx, .json, .jsonl or .yaml file.")
    return Origin(name, files)
