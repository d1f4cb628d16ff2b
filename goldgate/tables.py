"""Rows of named fields, from and to CSV, TSV, xlsx, JSON, JSONL and YAML."""

import codecs
import csv
import json
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from goldgate.errors import InputError
from goldgate.textfiles import (
    MAX_BYTES,
    MAX_CELLS,
    SeveralValues,
    parse_json,
    read_json,
    read_lines,
    read_text,
    read_yaml,
    resolved,
)

Row = tuple[str, dict[str, Any]]
"""Its place, such as `cases.csv, row 3`, and its fields."""
_Numbered = tuple[int, list[Any]]
_HEADER_WITHIN = 50
_SHOWN_PROBLEMS = 200
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_DECIMAL_COMMA = re.compile(r"\s*-?[\d.]+,(\d{1,2}|\d{4,})\s*")
_POINT_AND_THREE = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")


class BadRows(InputError):
    """Every problem that was found, a line each."""

    def __init__(self, problems: list[str]) -> None:
        self.problems = problems
        more = len(problems) - _SHOWN_PROBLEMS
        lines = problems[:_SHOWN_PROBLEMS] + [f"and {more:,} more"] * (more > 0)
        super().__init__("\n  ".join([f"{len(problems):,} problems:", *lines]) if lines[1:] else lines[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return BadRows, (self.problems,)


class Doubtful(str):
    """A cell like `1.234` in a file that may write decimals with a comma."""


def doubted(cell: Any) -> Any:
    return Doubtful(cell) if type(cell) is str and _POINT_AND_THREE.fullmatch(cell) else cell


def snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def squashed(name: str) -> str:
    """What `Case ID`, `caseId` and `case-id` have in common."""
    return snake_case(name).replace("_", "")


class Reader:
    """Reads rows against the names that the caller knows, and collects the problems of all of them."""

    def __init__(self, known: Collection[str], problems: list[str]) -> None:
        self.known = known
        self.problems = problems
        self._by_squashed = {squashed(name): name for name in known}
        self._names: dict[str, str] = {}

    def name(self, header: str) -> str:
        """The known name that a header spells, else the header in snake case."""
        if header not in self._names:
            self._names[header] = self._by_squashed.get(squashed(header)) or snake_case(header) or header.strip()
        return self._names[header]

    def file(self, path: Path) -> Iterator[Row]:
        """Numbers, booleans and nulls that a text field may want as they were spelled are `Bare`."""
        read = _READERS.get(format_of(path))
        if read is None:
            raise InputError(f"Cannot tell the format of {path}. Save it as one of: {', '.join(SUFFIXES)}.")
        return read(self, path)

    def records(self, records: Iterable[tuple[str, Any]]) -> Iterator[Row]:
        for place, record in records:
            if not isinstance(record, Mapping):
                self.problems.append(f"{place}: expected an object of fields")
            elif names := self._distinct(place, record):
                yield place, dict(zip(names, record.values(), strict=True))

    def _distinct(self, place: str, headers: Iterable[str]) -> list[str]:
        names = [self.name(header) for header in headers]
        seen: set[str] = set()
        for name in filter(None, names):
            if name in seen:
                self.problems.append(f"{place}: `{name}` stands twice; keep one")
                return []
            seen.add(name)
        return names

    def _header(self, rows: Iterable[_Numbered]) -> tuple[int, int]:
        """How many known names the likeliest header holds, and its position: a title may stand above it."""
        counts = [
            len({squashed(cell) for cell in cells if isinstance(cell, str)} & self._by_squashed.keys())
            for _, cells in islice(rows, _HEADER_WITHIN)
        ]
        return (max(counts), counts.index(max(counts))) if counts else (0, 0)

    def _no_header(self, path: Path) -> InputError:
        return InputError(f"{path} has no header row with columns such as {', '.join(islice(self.known, 4))}.")

    def _grid(self, where: str, rows: list[_Numbered]) -> Iterator[Row]:
        start = self._header(rows)[1]
        number, header = rows[start]
        names = self._distinct(f"{where}, row {number}", map(str, header))
        for number, cells in rows[start + 1 :] if names else ():
            place, before = f"{where}, row {number}", len(self.problems)
            row = dict.fromkeys(filter(None, names), "")
            for index, cell in enumerate(cells):
                name = names[index] if index < len(names) else ""
                if isinstance(cell, ValueError):
                    self.problems.append(f"{place}: {name or f'column {index + 1}'}: {cell}")
                elif name:
                    row[name] = cell
                elif cell.strip() and not (index == 0 and cell.isdigit()):  # pandas writes its index with no header.
                    fix = "name the column, or put quotes round a cell that holds the separator"
                    self.problems.append(f"{place}: column {index + 1} has a value but no header; {fix}")
            if len(self.problems) == before and cells != header:
                yield place, row

    def _delimited(self, path: Path) -> Iterator[Row]:
        text = re.sub(r"\A\"?sep=.\"?[,;\t]* *\n", "\n", read_text(path))
        csv.field_size_limit(MAX_BYTES)

        def likeliest(delimiter: str) -> tuple[int, list[Any]]:
            head = list(islice(_split(text[:1_000_000], delimiter, strict=False), _HEADER_WITHIN))
            count, start = self._header(head)
            return count, head[start][1] if head else []

        headers = {mark: likeliest(mark) for mark in ("\t,;|" if format_of(path) == ".tsv" else ",;\t|")}
        delimiter = max(headers, key=lambda mark: headers[mark][0])
        count, header = headers[delimiter]
        if not count:
            raise self._no_header(path)
        if text.count(delimiter) + text.count("\n") > MAX_CELLS:
            raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Split it into several files.")
        spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell)
        rows: list[_Numbered] = []
        try:
            rows.extend(_split(text, delimiter, strict=True, skipinitialspace=spaced))
        except csv.Error:
            fix = 'close it at the end of the cell, and double any quote inside ("")'
            raise InputError(f"{path}, row {rows[-1][0] + 1 if rows else 1}: a quote is left open; {fix}.") from None
        commas = delimiter == ";" or any(_DECIMAL_COMMA.fullmatch(cell) for _, cells in rows for cell in cells)
        for _, cells in rows:
            for index, cell in enumerate(cells):
                if cell.startswith("'") and _FORMULA.match(cell):
                    cells[index] = cell[1:]
                elif commas:
                    cells[index] = doubted(cell)
        return self._grid(str(path), rows)

    def _workbook(self, path: Path) -> Iterator[Row]:
        from goldgate.workbooks import read_sheets

        sheets = {
            name: [(number, [*map(doubted, cells)]) for number, cells in rows if "".join(map(str, cells)).strip()]
            for name, rows in read_sheets(path).items()
        }
        counts = {name: self._header(rows)[0] for name, rows in sheets.items()}
        if not any(counts.values()):
            raise self._no_header(path)
        for name, rows in sheets.items():
            if counts[name] >= min(2, max(counts.values())):  # A sheet of notes may mention one field.
                yield from self._grid(f"{path}, sheet {name}" if len(sheets) > 1 else str(path), rows)

    def _lines(self, path: Path) -> Iterator[Row]:
        for number, line in enumerate(read_lines(path), 1):
            if line.strip():
                try:
                    record = parse_json(line.lstrip("\ufeff"), bare=True)
                except ValueError as error:
                    if number == 1 and line.strip() in ("[", "{"):
                        raise InputError(f"{path} is JSON, not one object a line. Name it .json.") from None
                    self.problems.append(f"{path}, line {number}: {error}")
                    continue
                records = record if isinstance(record, list) else [record]
                yield from self.records((f"{path}, line {number}", item) for item in records)

    def _document(self, path: Path) -> Iterator[Row]:
        try:
            content = (read_json if format_of(path) == ".json" else read_yaml)(path, bare=True)
        except SeveralValues:
            if not next(read_lines(path)).rstrip().endswith("}"):
                raise
            return self._lines(path)
        if isinstance(content, dict):
            content = self._unwrapped(path, content)
        if not isinstance(content, list):
            raise InputError(f"{path} must hold a list of objects.")
        return self.records((f"{path}, item {number}", item) for number, item in enumerate(content, 1))

    def _unwrapped(self, path: Path, content: dict[str, Any]) -> list[Any]:
        """The list in `{"name": ..., "cases": [...]}`; any other object is a single row."""

        def fields(value: Any) -> set[str]:
            return {self.name(key) for key in value}.intersection(self.known) if isinstance(value, dict) else set()

        lists = [
            key
            for key, value in content.items()
            if isinstance(value, list) and self.name(key) not in self.known and (not value or fields(value[0]))
        ]
        if not lists or (len(fields(content)) > 1 and not any(content[key] for key in lists)):
            return [content]
        rows = [row for key in lists for row in content[key]]
        beside = fields(content).union(*map(fields, content.values()))
        if lost := beside.difference(*map(fields, rows), ["metadata", "source"]):
            raise InputError(f"{path}: `{min(lost)}` stands outside the list, where it does nothing. Give it to each.")
        return rows


_READERS: dict[str, Callable[[Reader, Path], Iterator[Row]]] = {
    ".csv": Reader._delimited,
    ".tsv": Reader._delimited,
    ".txt": Reader._delimited,  # What Excel calls "Unicode text".
    ".xlsx": Reader._workbook,
    ".xlsm": Reader._workbook,
    ".json": Reader._document,
    ".jsonl": Reader._lines,
    ".ndjson": Reader._lines,
    ".yaml": Reader._document,
    ".yml": Reader._document,
}
SUFFIXES = tuple(_READERS)


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _split(text: str, delimiter: str, *, strict: bool, skipinitialspace: bool = False) -> Iterator[_Numbered]:
    lazily = (line[0] for line in re.finditer(r".*\n|.+", text))  # A StringIO would take four bytes a character.
    lines = csv.reader(lazily, delimiter=delimiter, strict=strict, skipinitialspace=skipinitialspace)
    return ((number, cells) for number, cells in enumerate(lines, 1) if "".join(cells).strip())


def read_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    """The rows that hold anything. An empty cell is "". Bad rows are raised together, after the good ones."""
    reader = Reader(known, [])
    for place, row in reader.file(path):
        yield place, resolved(row)
    if reader.problems:
        raise BadRows(reader.problems)


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _cell(value: Any) -> Any:
    return _json(value) if isinstance(value, dict | list | tuple) else "" if value is None else value


def _write(file: IO[bytes], suffix: str, rows: Iterable[dict[str, Any]], columns: Sequence[str] | None) -> None:
    if suffix in (".jsonl", ".ndjson"):
        file.writelines(f"{_json(row)}\n".encode() for row in rows)
    elif suffix == ".json":
        file.write(f"{_json([*rows], 2)}\n".encode())
    elif suffix in (".yaml", ".yml"):
        from goldgate.yamltext import format_yaml

        file.write(format_yaml([*rows]).encode())
    else:
        if columns is None:
            rows = list(rows)
            columns = list({name: None for row in rows for name in row})
        grid = chain([columns], ([_cell(row.get(name)) for name in columns] for row in rows))
        if suffix == ".xlsx":
            from goldgate.workbooks import write_sheet

            return write_sheet(file, grid)
        text = codecs.getwriter("utf-8-sig")(file)  # Without the mark, Excel assumes the local code page.
        # Quotes round all text keep a spreadsheet that splits at `;` from finding a formula inside a cell.
        csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", quoting=csv.QUOTE_NONNUMERIC).writerows(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in grid
        )
    return None


def write_rows(
    path: Path,
    rows: Iterable[Mapping[str, Any]],
    *,
    columns: Sequence[str] | None = None,
    verify: Callable[[Path], None] | None = None,
) -> None:
    """Writes all of the file or none, in the format of its suffix. Formulas stay text.

    With `columns`, the rows of a table are written as they come.
    `verify` sees the finished file before it takes the place of `path`, and may raise.
    """
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES or suffix in (".txt", ".xlsm"):
        raise InputError(
            f"Cannot tell the format of {path}. End its name with .csv, .tsv, .xlsx, .json, .jsonl or .yaml."
        )
    draft = path.with_name(f".{os.urandom(4).hex()}{suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            _write(file, suffix, map(dict, rows), columns)
        if verify:
            verify(draft)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
