"""Text as a reader would see it, with the way back to the text as it was written."""

import html
import json
import re
import unicodedata
from bisect import bisect_right
from urllib.parse import quote, quote_plus, unquote

_PERCENT = r"%(?:25)?"
_TAIL = rf"{_PERCENT}[89ABab][0-9A-Fa-f]"
_DISGUISED = (
    rf"{_PERCENT}(?:0[Aa]|[2-7][0-9A-Fa-f]|[CDcd][0-9A-Fa-f]{_TAIL}|[Ee][0-9A-Fa-f]{_TAIL}{_TAIL})"
    r"|\\{1,8}(?:u[0-9A-Fa-f]{4}|[nrt/\"])"
    r"|&(?:#\d{2,5}|#x[0-9A-Fa-f]{2,4}|nbsp|commat|quot|lt|gt);"
    r"|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[A-Za-z][\u0300-\u036f]{1,4}"
    r"|[\u00a0\u00ad\u2000-\u2015\u202f\u2060\u2212\u3000\ufeff\uff01-\uff5e]"
)
_ANY_SIGN = re.compile(r"[%\\&+\u00a0\u00ad\u0300-\u036f\u1100-\u1112\u2000-\u2212\u3000\ufeff-\uff5e]")
_IN_TEXT = re.compile(_DISGUISED)
_IN_QUERY = re.compile(
    rf"{_DISGUISED}|(?<=[A-Za-z0-9])\+(?=%|(?:[A-Za-z][a-z]*+|\d++)(?![\w/=]))(?![\w.+-]{{0,64}}(?:@|%40))"
)
"""There `+` is a space between words, but not in an email address or a base64 key."""
_QUERY = re.compile(r"(?:^|[?&])\w{1,40}=")
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)


def _read(piece: str) -> str:
    if piece == "+":
        return " "
    if piece[0] == "%":
        piece = unquote(unquote(piece))
    elif piece[0] == "\\":
        piece = json.loads('"\\' + piece.lstrip("\\") + '"')
    elif piece[0] == "&":
        piece = html.unescape(piece)
    return unicodedata.normalize("NFKC", piece).translate(_PLAIN)


class Decoded:
    """Undoes URL, JSON and HTML escapes, decomposed letters, full-width forms and invisible characters."""

    def __init__(self, raw: str) -> None:
        self.raw = self.text = raw
        self._places = [0]
        self._raw_places = [0]
        if not _ANY_SIGN.search(raw):
            return
        parts = []
        for match in (_IN_QUERY if _QUERY.search(raw) else _IN_TEXT).finditer(raw):
            parts += [raw[self._raw_places[-1] : match.start()], _read(match[0])]
            self._places.append(self._places[-1] + len(parts[-2]) + len(parts[-1]))
            self._raw_places.append(match.end())
        self.text = "".join(parts) + raw[self._raw_places[-1] :]

    def raw_place(self, place: int) -> int:
        nearest = bisect_right(self._places, place) - 1
        return self._raw_places[nearest] + place - self._places[nearest]


def written_like(raw: str, stand_in: str) -> str:
    """A stand-in, escaped as the text that it replaces was."""
    if re.search(r"%[0-9A-Fa-f]{2}", raw):
        return quote(stand_in, safe="")
    if "+" in raw[1:] and " " not in raw:
        return quote_plus(stand_in, safe="@")
    return json.dumps(stand_in)[1:-1] if "\\u" in raw else stand_in
