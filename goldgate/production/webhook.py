"""Telling the user's own systems of a decision or an alert."""

import hmac
import os
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from goldgate.production.settings import production_settings
from goldgate.project import Project

_PAUSES = (0, 0.2, 1)
_TIMEOUT_SECONDS = 5


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, which then passes for a delivery."""

    def redirect_request(self, *_: Any) -> None:
        return None


def call_webhook(project: Project, event: str, text: str, details: dict[str, Any]) -> str | None:
    """Returns why it was not delivered, without the address, which may hold a secret."""
    url = os.environ.get("GOLDGATE_WEBHOOK_URL") or production_settings(project).webhook
    if not url:
        return None
    if not url.startswith(("http://", "https://")):
        return "GOLDGATE_WEBHOOK_URL is not an http or https address."
    body = msgspec.json.encode({"event": event, "project": project.name, "text": text, **details})
    headers = {"Content-Type": "application/json"}
    if secret := os.environ.get("GOLDGATE_WEBHOOK_SECRET"):
        headers["X-Goldgate-Signature"] = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            build_opener(_NoRedirects).open(Request(url, body, headers), timeout=_TIMEOUT_SECONDS).close()
        except HTTPError as error:
            error.close()
            cause = f"it answered {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            cause = type(getattr(error, "reason", error)).__name__
        else:
            return None
    return f"The webhook was not delivered ({cause}). The next check tries again."
