"""From a file in any of the formats to pieces of traces. A bad record is passed on with its reason."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from goldgate.errors import InputError
from goldgate.production.traces import langfuse, native, otlp
from goldgate.production.traces.bundle import Piece
from goldgate.production.traces.span import BadRecord
from goldgate.textfiles import MAX_BYTES, MAX_LINE, TOO_DEEP, parse_json, read_lines, read_text, too_large

MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)
"""What reading a record of the wrong shape can raise."""

_Test = Callable[[dict[str, Any]], bool]
_CONTAINERS: list[tuple[_Test, Callable[[dict[str, Any]], Iterable[Any]]]] = [
    (otlp.is_export, otlp.export_spans),
    (langfuse.is_export, langfuse.export_records),
]
_RECORDS: list[tuple[_Test, Callable[[dict[str, Any], int], Piece | None]]] = [
    (otlp.is_span, lambda record, _: otlp.read_span(record)),
    (langfuse.is_observation, lambda record, _: langfuse.read_observation(record)),
    (langfuse.is_score, lambda record, _: langfuse.read_score(record)),
    (native.is_trace, native.read_trace),
    (native.is_note, lambda record, _: native.read_note(record)),
]
_LISTS = ("spans", "traces", "data")
_UNKNOWN = "it is not an OTLP export, a span, a Langfuse export, a trace or feedback"
_SPACE = re.compile(r"[\s\ufeff]*")
_PROTOBUF = re.compile(rb"\n[\x80-\xff]{0,4}[^\x80-\xff][\n\x12]")
"""Field 1, its length, and the first field within it."""
_PADDING = "\ufeff \t\r\n"
_SNIFFED_LINES = 20


class Rejected(msgspec.Struct):
    place: str
    reason: str
    """Free of the record's content."""
    record: str = ""


def reason_for(error: Exception) -> str:
    if isinstance(error, BadRecord):
        return str(error)
    return TOO_DEEP if isinstance(error, RecursionError) else "a field is missing or has the wrong type"


def read_pieces(path: Path) -> Iterator[Piece | Rejected]:
    """JSONL is read in bounded memory. A file that is not text at all raises `InputError`."""
    if spans := _protobuf(path):
        for number, span in enumerate(spans, 1):
            yield Rejected(f"span {number}", str(span)) if isinstance(span, BadRecord) else span
        return
    lines = ((number, line) for number, line in enumerate(_lines(path), 1) if line)
    head = list(islice(lines, _SNIFFED_LINES))
    if _is_jsonl([line for _, line in head if isinstance(line, str)]):
        for number, line in chain(head, lines):
            if isinstance(line, str):
                yield from text_pieces(line, f"line {number}", number)
            else:
                yield Rejected(f"line {number}", line.reason, line.record)
    elif head:
        yield from text_pieces(read_text(path), "", 0)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with open(path, "rb") as plain:
        yield cast(IO[bytes], gzip.GzipFile(fileobj=plain)) if plain.peek(2)[:2] == b"\x1f\x8b" else plain


def _lines(path: Path) -> Iterator[str | Rejected]:
    """A killed writer leaves half a character or half a gzip stream, which must cost no more than its own line."""
    done = 0
    try:
        for line in read_lines(path):
            done += 1
            yield line.strip(_PADDING)
        return
    except InputError as error:
        if not (isinstance(error.__cause__, UnicodeError | EOFError) and path.is_file()):
            raise
    with _unpacked(path) as file:
        try:
            for data in islice(iter(partial(file.readline, MAX_LINE), b""), done, None):
                try:
                    yield data.decode().strip(_PADDING)
                except UnicodeDecodeError:
                    yield Rejected("", "it is cut short or is not UTF-8", data.decode(errors="backslashreplace"))
        except EOFError:
            yield Rejected("", "the gzip file is cut short here")


def _protobuf(path: Path) -> list[Any]:
    """An export opens with the byte of a line feed, so only parsing it tells it from text."""
    if not path.is_file():
        return []
    try:
        with _unpacked(path) as file:
            opening = file.read(8)
            if not _PROTOBUF.match(opening):
                return []
            data = opening + file.read(MAX_BYTES)
        if len(data) > MAX_BYTES:
            raise too_large(path)
        return otlp.protobuf_spans(data)
    except (OSError, EOFError, zlib.error, BadRecord):
        return []  # the text reader says what is wrong


def _is_jsonl(head: list[str]) -> bool:
    """One whole object on a line, among the first, unless these open an array or an indented object."""
    if not head or head[0] in ("[", "{") or (head[0].startswith("[{") and not head[0].endswith("]")):
        return False
    return any(line[0] == "{" and line[-1] == "}" for line in head)


def text_pieces(text: str, place: str, position: int) -> Iterator[Piece | Rejected]:
    """The pieces in one JSON value, or in several that follow each other."""
    try:
        values = _values(text)
    except (ValueError, RecursionError) as error:
        yield Rejected(place, _json_problem(error), text)
        return
    if len(values) == 1 and not isinstance(values[0], msgspec.Raw):
        yield from _pieces(values[0], place, position)
        return
    for number, value in enumerate(values, 1):
        inner = f"{place}, record {number}".removeprefix(", ")
        if isinstance(value, msgspec.Raw):
            yield from text_pieces(bytes(value).decode(), inner, hash((position, number)))
        else:
            yield from _pieces(value, inner, hash((position, number)))


def _values(text: str) -> list[Any]:
    """The items of a large array stay undecoded until their turn."""
    try:
        if len(text) > 1_000_000 and text.startswith("["):
            return msgspec.json.decode(text, type=list[msgspec.Raw])
        return [msgspec.json.decode(text)]
    except msgspec.DecodeError:
        pass
    # The slow way also takes NaN, half an emoji, and one value after another.
    values, decoder, start = [], json.JSONDecoder(), 0
    while (start := _SPACE.match(text, start).end()) < len(text):  # type: ignore[union-attr]
        _, end = decoder.raw_decode(text, start)
        values.append(msgspec.json.decode(msgspec.json.encode(parse_json(text[start:end]))))
        start = end
    return values


def _json_problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        line = f"line {error.lineno}, " if "\n" in error.doc else ""
        return f"not valid JSON at {line}column {error.colno} ({error.msg})"
    return TOO_DEEP if isinstance(error, RecursionError) or str(error) == TOO_DEEP else "not valid JSON"


def _pieces(value: Any, place: str, position: int) -> Iterator[Piece | Rejected]:
    try:
        inner = _contents(value)
        if inner is None:
            read = next((read for fits, read in _RECORDS if fits(value)), None)
            if read is None:
                raise BadRecord(_UNKNOWN)
            if (piece := read(value, position)) is not None:
                yield piece
            return
        for number, item in enumerate(inner, 1):
            yield from _pieces(item, f"{place}, record {number}".removeprefix(", "), hash((position, number)))
    except MISSHAPEN as error:
        record = "" if isinstance(error, RecursionError) else msgspec.json.encode(value).decode()
        yield Rejected(place, reason_for(error), record)


def _contents(value: Any) -> Iterable[Any] | None:
    """The records in a container; None for a record."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        raise BadRecord(_UNKNOWN)
    if "spanId" in value:
        return None
    for fits, unpack in _CONTAINERS:
        if fits(value):
            return unpack(value)
    key = next((key for key in _LISTS if isinstance(value.get(key), list)), None)
    return None if key is None or (key != "spans" and native.is_trace(value)) else value[key]
