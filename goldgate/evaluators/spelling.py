"""The same words under another spelling: JSON escapes, typographic marks and spacing."""

import json
import re
from collections.abc import Iterable

from goldgate.evaluators.patterns import nfc

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/nrt])+')
_TYPED = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff", ""),
}
_TYPESET = re.compile(f"[{''.join(_TYPED)}]")


def _typed(text: str) -> str:
    return text if text.isascii() else nfc(_TYPESET.sub(lambda mark: _TYPED[mark[0]], text))


def as_read(text: str) -> str:
    """What a reader ends up with: `json.dumps` hides Hangul in escapes, and models set curly quotes and thin spaces."""
    if "\\" in text:
        text = _ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), text)
    return _typed(text)


def absent(wanted: Iterable[str], reply: str, *, any_case: bool = False) -> list[str]:
    """The texts that the reply holds under no spelling. One that is all marks or spaces is meant literally."""
    fold = str.casefold if any_case else str
    literal = fold(nfc(reply))
    missing = [text for text in wanted if fold(nfc(text)) not in literal]
    if not missing:
        return missing
    loose = fold(" ".join(as_read(reply).split()))
    return [text for text in missing if fold(_typed(text)) not in loose or not any(map(str.isalnum, text))]
