"""The keys and tokens that this process itself holds, which must reach nothing that it stores."""

import json
import os
import re

_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|AUTH_STRING)$", re.IGNORECASE)
_SHORTEST = 12
_STAND_IN = b"sk-ant-api03-" + b"Hidden0By1Goldgate2" * 3
"""Shaped like a key, so that an agent which repeats a real one is still seen to leak, now and on a regrade."""


def own_credentials() -> list[str]:
    """Longest first. A value of letters and punctuation alone is more likely a name, as in CACHE_KEY=order-lookup."""
    values = {os.environ[name] for name in os.environ if _NAME.search(name)}
    keys = [
        value for value in values if len(value) >= _SHORTEST and re.search(r"\d|^sk-", value) and not value.isdigit()
    ]
    return sorted(keys, key=len, reverse=True)


class Mask:
    """Hides them in encoded JSON."""

    def __init__(self) -> None:
        self._values = [
            json.dumps(value, ensure_ascii=False)[1:-1].encode(errors="replace") for value in own_credentials()
        ]

    def __call__(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, _STAND_IN)
        return data
