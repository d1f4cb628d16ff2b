"""Users' files as text, JSON and YAML. Every reader in the product starts here, and a problem is an `InputError`."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self, cast

from goldgate.errors import InputError

MAX_BYTES = 256_000_000
"""For a file that is read whole. One that is read by lines may be larger."""
MAX_LINE = 128_000_000
MAX_PACKING = 200
"""Past `MAX_BYTES`, how many times its size a compressed file may unpack to."""
MAX_CELLS = 50_000_000
MAX_DEPTH = 200
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_LIKELIER: dict[str | None, float] = {"CP949": 2.3, "Windows-1252": 3}
"""On a word or two, chardet cannot tell Korean from Chinese or Spanish from Polish; these settle a close call."""
_COMMON_HANGUL = re.compile(rb"(?:[\x01-\x7f]++|[\xa1-\xa4\xb0-\xc8][\xa1-\xfe])*+")
"""ASCII, punctuation and the 2,350 everyday syllables in CP949. Chinese strays from them within a few words."""
_LEAST_CONFIDENCE = 0.002
_CHUNK = 1 << 20
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")


class Bare(str):
    """An unquoted scalar as it was spelled (`1.50`, `TRUE`), for text fields. Other fields take its `value`."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> Self:
        bare = cls(text)
        bare.value = value
        return bare


def resolved(value: Any) -> Any:
    """With each `Bare` replaced by its value."""
    if isinstance(value, dict):
        return {key: resolved(item) for key, item in value.items()}
    if isinstance(value, list):
        return [resolved(item) for item in value]
    return value.value if isinstance(value, Bare) else value


def too_large(path: Path) -> InputError:
    return InputError(f"{path} holds more than the limit of {MAX_BYTES // 1_000_000} MB. Split it into several files.")


def _encoding(path: Path, stream: IO[bytes], limit: int) -> str:
    """One pass over the bytes, which also holds them to the limit before any is kept."""
    decoder, size, found = codecs.getincrementaldecoder("utf-8")(), 0, None
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        if size > limit:
            raise InputError(f"{path} unpacks to more than the limit of {limit // 1_000_000:,} MB. Split it.")
        if found is None:
            try:
                decoder.decode(chunk, final=len(chunk) < _CHUNK)
                found = _detect(path, chunk) if size == len(chunk) and b"\0" in chunk[:4] else None
            except UnicodeDecodeError:
                found = _detect(path, chunk)
    stream.seek(0)
    return found or "utf-8-sig"


def _detect(path: Path, sample: bytes) -> str:
    import chardet

    # UTF-8 with a stray byte must stay an error: any other reading would garble all the rest.
    text = sample.decode("utf-8", "replace")
    bad = text.count("\ufffd")
    if sample.startswith(codecs.BOM_UTF8) or len(text) - len(text.encode("ascii", "ignore")) > 4 * bad > 0:
        return "utf-8-sig"
    if _COMMON_HANGUL.fullmatch(sample):
        return "cp949"
    if b"\0" not in sample:
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(sample, ignore_threshold=True, encoding_era=era, prefer_superset=True)
    best = max(guesses, key=lambda guess: guess["confidence"] * _LIKELIER.get(guess["encoding"], 1))
    if best["encoding"] is None or best["confidence"] < _LEAST_CONFIDENCE:
        raise InputError(f"Cannot tell the encoding of {path}. Save it as UTF-8.")
    return best["encoding"]


@contextmanager
def _opened(path: Path, *, whole: bool) -> Iterator[IO[str]]:
    try:
        with open(path, "rb") as file:
            stream: IO[bytes] = file if file.seekable() else io.BytesIO(file.read(MAX_BYTES + 1))
            size = stream.seek(0, io.SEEK_END)
            if size > MAX_BYTES and (whole or stream is not file):
                raise too_large(path)
            stream.seek(0)
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            if packed:
                stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            limit = MAX_BYTES if whole else max(MAX_BYTES, size * MAX_PACKING)
            yield io.TextIOWrapper(stream, _encoding(path, stream, limit))
    except UnicodeError as error:
        raise InputError(f"{path} is cut short or mixes encodings. Save it again as UTF-8.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged or unfinished gzip file ({error}).") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A file's text with `\\n` line ends, whatever its encoding; gzip is unpacked."""
    with _opened(path, whole=True) as file:
        return file.read()


def read_lines(path: Path) -> Iterator[str]:
    """Every line without its line end, blank ones too, in bounded memory."""
    with _opened(path, whole=False) as file:
        while line := file.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                raise InputError(f"{path} has a line longer than the limit of {MAX_LINE:,} characters.")
            yield line.removesuffix("\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated = next(key for key, _ in pairs if found.pop(key, pairs) is pairs)
        raise ValueError(f"the key {repeated!r} stands twice in one object; keep one")
    return found


_PLAIN = json.JSONDecoder(object_pairs_hook=_without_repeats)
_SPELLED = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_float=lambda text: Bare.of(text, float(text)))


def parse_json(text: str, *, bare: bool = False) -> Any:
    """JSON with no repeated key and within `MAX_DEPTH`, else a `ValueError`. Half an emoji becomes U+FFFD."""
    if _SURROGATE.search(text):
        text = _ESCAPES.sub(lambda match: match[1] or "\\ufffd", text)
    try:
        value = (_SPELLED if bare else _PLAIN).decode(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise ValueError(f"not valid JSON at {line}column {error.colno} ({error.msg})") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        level = [[value]]
        for _ in range(MAX_DEPTH + 1):
            children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
            level = [child for group in children for child in group if isinstance(child, dict | list)]  # type: ignore[misc]
        if level:
            raise ValueError(TOO_DEEP)
    return value


class SeveralValues(InputError):
    """More follows the first value, as in JSON Lines."""


def read_json(path: Path, *, bare: bool = False) -> Any:
    try:
        return parse_json(read_text(path), bare=bare)
    except ValueError as error:
        raise (SeveralValues if "(Extra data)" in str(error) else InputError)(f"{path}: {error}.") from None


def read_jsonl(path: Path) -> Iterator[tuple[int, Any]]:
    """The value on each line that is not blank, with the line's number."""
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                yield number, parse_json(line.lstrip("\ufeff"))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}.") from None


def read_yaml(path: Path, *, bare: bool = False) -> Any:
    """YAML with JSON's types: `007`, `no`, dates and `12:30` are text, and so is every key."""
    from goldgate.yamltext import parse_yaml

    try:
        value = parse_yaml(read_text(path))
    except ValueError as error:
        raise InputError(f"{path}, {error}.") from None
    return value if bare else resolved(value)
