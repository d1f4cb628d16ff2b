"""Values that were found once in a trace, and so are replaced wherever else they stand in it."""

import re
from collections.abc import Iterator
from datetime import date

from goldgate.production.redaction.dates import find_dates, read_date
from goldgate.production.redaction.detection import HANGUL
from goldgate.production.redaction.english import LETTER
from goldgate.production.redaction.identifiers import digits_of
from goldgate.production.redaction.numbers import NUMBER
from goldgate.production.redaction.spans import Span

NAME_PART = re.compile(rf"[{LETTER}]{{2,}}")
_START = re.compile(rf"[{LETTER}]+|[0-9]+|\S")
_ALSO_WORDS = frozenset(
    """al an april art august baker bank banks bell berry best bill bin black blue bob book brown can case chance chase
    clay cook da day de del den der di do drew early field ford frank gift glass go gold good grace grant gray green
    guy hall he hill hope house hunter in jack jean joy june key king la lane lee li little long love low ma man march
    mark max may min miles moon more new no north oh page park pat penny post price read ray rice rich rob rose short
    small so son song south star stone street strong sue summer sun to van von wall ward watch way west white will
    winter wood you young""".split()  # noqa: SIM905
)
"""Names that are ordinary words too. In lower case they count only beside another part of a name."""
_CALLED = re.compile(r" ?[님씨]|[아야](?![가-힣])|이[가는랑한네]| 고객")
_CODE_OR_MONEY = re.compile(r"[A-Za-z$₩#_.-]")
_CUT = re.compile(r"(?<![A-Za-z0-9.@_+-])[A-Za-z0-9.@_+-]{5,64}+…")
_AMOUNT = re.compile(r"[A-Za-z]|[.,]\d| ?(?:원|won\b|krw\b|usd\b)")
_FEW = 64


def street_of(address: str) -> str | None:
    if HANGUL.search(address):
        from goldgate.production.redaction.korean import STREET
    else:
        from goldgate.production.redaction.english import STREET
    match = STREET.search(address)
    return match[0] if match else None


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


class Known:
    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}
        """The lengths of the values that begin with each word, number or other character."""
        self._beginnings: set[str] = set()
        self._numbers: dict[str, str] = {}
        self._birth_dates: set[date] = set()

    def add(self, value: str, kind: str) -> None:
        digits = digits_of(value)
        if kind == "birth_date" and (day := read_date(value)):
            self._birth_dates.add(day)
            if day.day <= 12:  # 07/03/1985 may be that same 7 March
                self._birth_dates.add(day.replace(month=day.day, day=day.month))
        elif kind == "name":
            self._add_name(value)
        elif len(value) >= {"credential": 6, "address": 3}.get(kind, 5):
            self._index(value, kind)
            self._beginnings.update(_lower(value[:size]) for size in range(5, min(len(value), 65)))
            if kind == "address":
                self._index(street_of(value) or value, kind)
            elif len(digits) >= 7 and kind not in ("email", "credential", "ip"):
                self._numbers.setdefault(digits[-8:] if kind == "phone" else digits, kind)

    def _add_name(self, name: str) -> None:
        for part in NAME_PART.findall(name):
            self._index(part, "name")
        if not NAME_PART.search(name) and len(name) > 1:
            self._index(name, "name")
            if len(name) == 3 and HANGUL.match(name):
                self._index(name[1:], "given_name")

    def _index(self, value: str, kind: str) -> None:
        value = _lower(value)
        if first := _START.match(value):
            if self._kinds.get(value, "given_name") == "given_name":
                self._kinds[value] = kind
            self._lengths.setdefault(first[0], set()).add(len(value))

    def __contains__(self, value: str) -> bool:
        return _lower(value) in self._kinds

    def find(self, text: str, *, is_key: bool = False) -> Iterator[Span]:
        """In a key, a lone lower-case word is never a name: a customer called Price must not rename `price`."""
        lowered = _lower(text)
        if len(self._lengths) > _FEW or any(first in lowered for first in self._lengths):
            for first in _START.finditer(lowered):
                for length in self._lengths.get(first[0], ()):
                    start, end = first.start(), first.start() + length
                    kind = self._kinds.get(lowered[start:end]) if end <= len(text) else None
                    if kind and self._stands_alone(text, start, end, kind, is_key):
                        yield Span(start, end, "name" if kind == "given_name" else kind)
        for cut in _CUT.finditer(lowered) if "…" in text else ():  # a check's reason cuts what it quotes
            if cut[0][:-1] in self._beginnings:
                yield Span(cut.start(), cut.end() - 1, "credential")
        if self._numbers:
            for match in NUMBER.finditer(text):
                digits = digits_of(match[0])
                if kind := self._numbers.get(digits) or (self._numbers.get(digits[-8:]) if len(digits) <= 13 else None):
                    yield Span(*match.span(), kind)
        if self._birth_dates:
            yield from (span for span, day in find_dates(text) if day in self._birth_dates)

    def _stands_alone(self, text: str, start: int, end: int, kind: str, is_key: bool) -> bool:
        value, after = text[start:end], text[end : end + 1]
        if kind == "given_name":
            return bool(_CALLED.match(text, end))
        if value[-1].isdigit() and after.isdigit():
            return False
        if kind == "postcode":
            return not _CODE_OR_MONEY.match(text[start - 1 : start]) and not _AMOUNT.match(text, end)
        if kind != "name":
            return True
        if HANGUL.match(value):
            return len(value) > 2 or not HANGUL.match(text[start - 1 : start])
        if value[0].isupper() and len(value) > 2 and not (value.isupper() and value.lower() in _ALSO_WORDS):
            return True
        if not is_key and (value.istitle() or (len(value) > 2 and value.lower() not in _ALSO_WORDS)):
            return True
        before = re.search(rf"([{LETTER}]+)[ ._-]$", text[max(0, start - 26) : start])
        following = re.match(rf"[ ._-]([{LETTER}]+)", text[end : end + 26])
        return any(word and self._kinds.get(_lower(word[1])) == "name" for word in (before, following))
