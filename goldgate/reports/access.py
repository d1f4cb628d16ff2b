"""The dashboard's password, its guard against forged forms, and the headers that confine its pages."""

import base64
import hmac
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fastapi import HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

from goldgate.reports.rendering import content_policy

_FORM_BYTES = 4_000_000
_HEADERS = {
    "Content-Security-Policy": content_policy("'self'", "'self'", "'self'") + "; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not `no-referrer`, under which a browser sends `Origin: null` with our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def basic_credentials(request: Request) -> tuple[str, str]:
    """The user's name and the password, or two empty texts."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            name, _, password = base64.b64decode(encoded).decode().partition(":")
            return name, password
    return "", ""


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode(errors="replace"))


class Guard:
    def __init__(self, password: str | None) -> None:
        self._password = password
        self.token = secrets.token_urlsafe(24)
        """Every form carries it. Another site can make a browser send a form, but cannot read one of ours."""

    async def admit(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request) or await answer(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    async def check_token(self, request: Request) -> None:
        if request.method == "POST" and not _same(str((await request.form()).get("token", "")), self.token):
            raise HTTPException(403, "This form is not from the running dashboard. Reload its page and try again.")

    def _refusal(self, request: Request) -> Response | None:
        if self._password is not None and not _same(basic_credentials(request)[1], self._password):
            challenge = {"WWW-Authenticate": 'Basic realm="goldgate", charset="UTF-8"'}
            return PlainTextResponse("Give your name and the dashboard's password.", 401, challenge)
        length = request.headers.get("content-length", "")
        if request.method == "POST" and not (length.isdecimal() and int(length) <= _FORM_BYTES):
            return PlainTextResponse(f"A form may hold up to {_FORM_BYTES:,} bytes, and must state its length.", 413)
        return None
