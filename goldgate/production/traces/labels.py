"""Ids and names in a form that may leave the raw prefix."""

import re
from functools import lru_cache
from hashlib import blake2b

from goldgate.production.redaction.identifiers import find_identifiers
from goldgate.production.redaction.secrets import find_credentials

_MACHINE_MADE = re.compile(r"[0-9a-f]{32}|(?=\d*[a-f])[0-9a-f]{16}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLAIN = re.compile(r"[A-Za-z0-9_.:/+-]{1,80}")
_LONG_NUMBER = re.compile(r"\d(-?\d){6}")
_NUMBER_PART = re.compile(r"(?<![A-Za-z0-9])\d{10,}(?![A-Za-z0-9])")
_LABEL_CHARACTERS = 80


def number_of(data: bytes) -> int:
    """A hash that SQLite holds as an integer."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def pseudonym(number: int) -> str:
    return f"x{number % 2**64:016x}"


def public_id(trace_id: str) -> str:
    """The id itself, unless it could hold something personal."""
    short = len(trace_id) < 16 and _PLAIN.fullmatch(trace_id) and not _LONG_NUMBER.search(trace_id)
    if _MACHINE_MADE.fullmatch(trace_id) or (short and "." not in trace_id) or _is_plain(trace_id):
        return trace_id
    return pseudonym(number_of(trace_id.encode()))


def _is_plain(text: str) -> bool:
    """The parts are looked at by themselves too, since a phone number with a counter after it is no phone number."""
    if not _PLAIN.fullmatch(text):
        return False
    return not find_identifiers(f"{text}; {'; '.join(_NUMBER_PART.findall(text))}") and not find_credentials(text)


@lru_cache(maxsize=4096)
def label(name: str) -> str:
    """The name of a tool, a version, a kind of task or a file, unless redaction would change it."""
    if not name or _MACHINE_MADE.fullmatch(name) or _is_plain(name):
        return name
    from goldgate.production.redaction.redactor import Redactor

    harmless = len(name) <= _LABEL_CHARACTERS and name.isprintable() and Redactor().text(name) == name
    return name if harmless else pseudonym(number_of(name.encode(errors="backslashreplace")))
