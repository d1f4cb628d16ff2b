"""Error text that is safe to store: no credentials, valid Unicode, a bounded length.

It hides more than `credentials.Mask`, which must leave graded text as it is wherever it is in doubt.
"""

import os
import re

from goldgate.agents.plain import valid_text

_MAX_CHARACTERS = 2000
_SEARCHED_CHARACTERS = 20_000
_MIN_SECRET_CHARACTERS = 8
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s@]+(?=@)")
_HIDDEN = "[hidden]"

secret_variables: set[str] = set()
"""Environment variables that settings name as holding a key or a header, whatever they are called."""


def scrub(text: str) -> str:
    from goldgate.production.redaction.secrets import find_credentials

    text = valid_text(text[:_SEARCHED_CHARACTERS])
    values = [os.environ[name] for name in os.environ if name in secret_variables or _SECRET_NAME.search(name)]
    # The last word too, since `Bearer abc` may be quoted without its scheme.
    for secret in sorted({part for value in values for part in (value, *value.split()[-1:])}, key=len, reverse=True):
        if len(secret) >= _MIN_SECRET_CHARACTERS:
            text = text.replace(secret, _HIDDEN)
    for span in sorted(find_credentials(text), key=lambda span: -span.start):
        text = text[: span.start] + _HIDDEN + text[span.end :]
    text = _URL_PASSWORD.sub(_HIDDEN, text)
    return text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "…"


def scrubbed(error: BaseException) -> BaseException:
    """The error itself if its text is safe; else one that reads the same without the unsafe parts."""
    text = str(error)
    if (safe := scrub(text)) == text:
        return error
    kind = type(error)
    if kind.__module__ == "goldgate.errors":
        return kind(safe)
    replacement: Exception = type(kind.__name__, (Exception,), {})(safe)
    return replacement
