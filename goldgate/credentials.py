"""The keys and tokens that this process itself holds, which must reach nothing that it stores."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_PAT|AUTH|AUTHORIZATION|AUTH_STRING)$", re.IGNORECASE)
_DOTENV_LINE = re.compile(r"""^[ \t]*(?:export )?(\w+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(\S*))""", re.MULTILINE)
_IN_URL = re.compile(r"://[^\s:/@]*:([^\s/@]+)@")
_SHORTEST = 12
_STAND_IN = b"sk-ant-api03-" + b"Hidden0By1Goldgate2" * 3
"""Shaped like a key, so that an agent which repeats a real one is still seen to leak, now and on a regrade."""


def dotenv_variables(root: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(root.glob(".env*")):
        if file.is_file() and not re.search("example|sample|template", file.name):
            with suppress(OSError):
                yield from ((name, "".join(value)) for name, *value in _DOTENV_LINE.findall(file.read_text("latin-1")))


def own_credentials(root: Path | None = None) -> list[str]:
    """Those of the environment and of the `.env` files in `root`, longest first.

    A value of letters and punctuation alone is more likely a name, as in CACHE_KEY=order-lookup.
    """
    variables = [*os.environ.items(), *(dotenv_variables(root) if root else ())]
    values = {value.removeprefix("Bearer ") for name, value in variables if _NAME.search(name)}
    values |= {password for _, value in variables for password in _IN_URL.findall(value)}
    keys = [
        value for value in values if len(value) >= _SHORTEST and re.search(r"\d|^sk-", value) and not value.isdigit()
    ]
    return sorted(keys, key=len, reverse=True)


class Mask:
    """Hides them in encoded JSON."""

    def __init__(self, root: Path | None = None) -> None:
        self._values = [
            json.dumps(value, ensure_ascii=False)[1:-1].encode(errors="replace") for value in own_credentials(root)
        ]

    def __call__(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, _STAND_IN)
        return data
