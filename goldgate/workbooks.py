"""Excel workbooks as grids of cells, and back."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from goldgate.errors import InputError
from goldgate.textfiles import MAX_BYTES, MAX_CELLS, Bare, too_large

_MAX_ROWS, _MAX_TEXT = 1_048_576, 32_767  # Excel's own limits.
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell [^>]*?ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")
_FORMAT = re.compile(r"([^#0?]*)([#,]*0*|0[-0 ]*0)(?:\.(0+))?([^#0?]*)")
_FORMAT_NOISE = re.compile(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|[\"\\]")
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
Grid = list[tuple[int, list[Any]]]
"""The rows that hold anything, each with its number. A cell that cannot be read is a `ValueError`."""


def _number(value: float, number_format: str) -> str:
    """As the sheet shows it, since Excel turns a typed `007`, `3,000` or `50%` into a number and a format."""
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    typed = int(plain) if plain.lstrip("-").isdigit() else float(plain)
    parts = _FORMAT.fullmatch(_FORMAT_NOISE.sub(lambda match: match[1] or "", number_format.partition(";")[0]))
    if not parts or not parts[2]:
        return Bare.of(plain, typed)
    before, whole, decimals, after = parts.groups("")
    if whole.count("0") > 1 and not decimals and isinstance(typed, int) and typed >= 0:
        digits = list(plain.zfill(whole.count("0")))
        tail = [digits.pop() if mark == "0" else mark for mark in reversed(whole.lstrip("#,"))]
        return before + "".join(digits + tail[::-1]) + after
    shown = f"{abs(value) * (100 if '%' in after else 1):{',' if ',' in whole else ''}.{len(decimals)}f}"
    return Bare.of(f"{'-' if value < 0 else ''}{before}{shown}{after}".strip(), typed)


def _content(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return ValueError(f"the cell holds the error {value}")
    if isinstance(value, str):
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in value else value
    if isinstance(value, bool):
        return Bare.of(str(value).upper(), value)
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds" if value.second else "minutes").removesuffix(" 00:00")
    if isinstance(value, datetime.time):
        return value.isoformat("seconds" if value.second else "minutes")
    return str(value)


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut the sheet short.
    yield from sheet.iter_rows()


def _grid(path: Path, sheet: Any) -> Grid:
    with sheet._get_source() as source:  # The streaming reader has no public way to merged cells.
        xml = source.read()
    formulas = None
    if re.search(rb"<(?:\w+:)?f[ >/]", xml):
        formulas = openpyxl.load_workbook(path, read_only=True)
    merges: dict[int, list[tuple[Any, Any]]] = {}
    for reference in _MERGED.findall(xml):
        column, top, _, bottom = range_boundaries(reference.decode())
        merges.setdefault(top or 0, []).append(((column or 1) - 1, bottom))
    del xml
    grid: Grid = []
    written, count = _rows(formulas[sheet.title]) if formulas else None, 0
    spread: dict[int, tuple[Any, int]] = {}
    for number, cells in enumerate(_rows(sheet), 1):
        if (count := count + len(cells)) > MAX_CELLS or number > _MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells or {_MAX_ROWS:,} rows in a sheet.")
        row = [_content(cell) for cell in cells]
        for index, cell in enumerate(next(written) if written else ()):
            if cell.data_type == "f" and row[index] == "" and cells[index].data_type != "str":
                row[index] = ValueError("a formula with no saved result; open and save the workbook, or make it text")
        if any(cell != "" for cell in row):
            # A cell merged down a column stands for each of its rows.
            spread = {index: merge for index, merge in spread.items() if number <= merge[1]}
            for index, (value, _) in spread.items():
                row += [""] * (index + 1 - len(row))
                row[index] = value
            spread |= {index: (row[index], bottom) for index, bottom in merges.get(number, ()) if index < len(row)}
            grid.append((number, row))
    if formulas:
        formulas.close()
    return grid


def read_sheets(path: Path) -> dict[str, Grid]:
    """Every sheet that is not hidden, by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise too_large(path)
        with warnings.catch_warnings(action="ignore"):  # It warns of styles and extensions that we do not read.
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
            try:
                return {sheet.title: _grid(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
            finally:
                book.close()
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever the XML and zip readers meet.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        raise InputError(f"{path} is damaged, has a password, or is no .xlsx workbook. Save it again.") from error


def write_sheet(file: IO[bytes], rows: Iterable[Sequence[Any]]) -> None:
    """Text stays text: never a formula, and not a number when someone edits it."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"

    def as_cell(value: Any) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        cell = WriteOnlyCell(sheet, _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    with closing(sheet):
        for number, row in enumerate(rows, 1):
            if number > _MAX_ROWS or any(isinstance(cell, str) and len(cell) > _MAX_TEXT for cell in row):
                raise InputError(
                    f"A workbook holds {_MAX_ROWS:,} rows and {_MAX_TEXT:,} characters a cell. Use .jsonl."
                )
            sheet.append([as_cell(value) for value in row])
    book.save(file)
