"""Whose fault it is when a model's provider says no."""

import email.utils
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from goldgate.agents.scrubbing import scrub
from goldgate.errors import InputError, RunStopped, Unavailable, describe

INJECTED_HEADER = "x-goldgate-injected"
_QUOTA_SIGNS = (
    "insufficient_quota",
    "billing_error",
    "spend_limit_reached",
    "spend limit",
    "usage limit",
    "credit balance is too low",
    "reached your specified",
    "exceeded your current quota",
)
_UNKNOWN_MODEL_SIGNS = ("model_not_found", "model identifier is invalid", "invalid model")
_LONGEST_WAIT_SECONDS = 900
_SDKS = ("anthropic", "openai", "groq", "litellm", "mistralai", "cohere", "ollama", "google.genai", "pydantic_ai")
_OUTAGE_NAMES = ("APIConnectionError", "APITimeoutError", "ModelThrottledException")
_BEDROCK_OPERATIONS = ("Converse", "InvokeModel")


class Throttled(Unavailable):
    """The request was over a rate limit, and will do later."""

    def __init__(self, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ModelRejected(Exception):
    """The provider refused the request as it was written, which counts against whoever wrote it."""


def refusal(status: int, body: str, headers: Mapping[str, str], place: str) -> Exception:
    """What an HTTP error from a provider means for the run."""
    said, words, wait = f"{place} answered {status}: {scrub(body.strip())[:400]}", body.lower(), retry_after(headers)
    if status == 402 or (status in (400, 403, 429) and any(sign in words for sign in _QUOTA_SIGNS)):
        return RunStopped(f"The quota is spent. {said}\nRaise it or wait, then run again to resume.")
    if status == 429 and (wait or 0) > _LONGEST_WAIT_SECONDS:
        return RunStopped(f"The quota is spent for {wait:,.0f} seconds. {said}\nRun again after that to resume.")
    if status == 429:
        return Throttled(said, wait)
    if status in (401, 403):
        return InputError(f"The key was not accepted. {said}\nCheck the provider's key in the environment.")
    if status == 404 or (status == 400 and any(sign in words for sign in _UNKNOWN_MODEL_SIGNS)):
        return InputError(f"The model was not found. {said}\nCheck the model's name and the base URL.")
    return Unavailable(said) if status >= 500 or status in (408, 409) else ModelRejected(said)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if value := headers.get(name):
            try:
                seconds = float(value) * unit
            except ValueError:
                if (date := email.utils.parsedate_tz(value)) is None:
                    continue
                seconds = email.utils.mktime_tz(date) - time.time()
            if math.isfinite(seconds):
                return max(0.0, seconds)
    return None


def provider_error(error: BaseException) -> Exception | None:
    """What an exception from an SDK means, however a framework has wrapped it. None: it is not the provider's doing."""
    chain = list(_chain(error))
    if any(INJECTED_HEADER in _headers(link) for link in chain):
        return None
    for link in chain:
        if (found := _meaning(link)) is not None:
            return found
    return None


def _meaning(error: BaseException) -> Exception | None:
    kind, place = type(error), _place(error)
    from_sdk = any(kind.__module__ == name or kind.__module__.startswith(f"{name}.") for name in _SDKS)
    if str(getattr(error, "operation_name", "")).startswith(_BEDROCK_OPERATIONS):
        status = getattr(error, "response", {}).get("ResponseMetadata", {}).get("HTTPStatusCode")
        return refusal(status, str(error), {}, "Bedrock") if isinstance(status, int) else None
    if kind.__name__ in _OUTAGE_NAMES and (from_sdk or kind.__module__.startswith("strands.")):
        return Unavailable(f"{place} is unavailable: {scrub(describe(error))}")
    if _broke_off(error):
        return Unavailable(f"{place} broke off its reply: {scrub(describe(error))}")
    if isinstance(error, TypeError) and "Could not resolve authentication" in str(error):
        return InputError("There is no key for the model. Set ANTHROPIC_API_KEY.")
    if not from_sdk:
        return None
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if status == 200 and any(sign in str(error) for sign in ("overloaded_error", "api_error", "rate_limit_error")):
        status = 529  # an error event in the middle of a stream
    if isinstance(status, int) and status >= 400:
        return refusal(status, str(error), _headers(error), place)
    if kind.__name__ in ("CredentialsError", "OpenAIError", "UserError") and "key" in str(error).lower():
        return InputError(f"There is no usable key for the model: {scrub(str(error))}")
    return None


def _broke_off(error: BaseException) -> bool:
    """In the middle of a stream, an SDK lets the error of its HTTP library through."""
    headers = getattr(vars(error).get("_request"), "headers", ())
    return any(kind.__name__ == "TransportError" for kind in type(error).__mro__) and "x-stainless-lang" in headers


def _chain(error: BaseException) -> Iterator[BaseException]:
    waiting, seen = [error], set()
    while waiting:
        if id(link := waiting.pop(0)) not in seen:
            seen.add(id(link))
            yield link
            inner = [link.__cause__ or link.__context__, *(link.exceptions if isinstance(link, ExceptionGroup) else ())]
            waiting += filter(None, inner)


def _headers(error: BaseException) -> Mapping[str, str]:
    headers: Any = getattr(getattr(error, "response", None), "headers", None)
    return headers if isinstance(headers, Mapping) else {}


def _place(error: BaseException) -> str:
    url = getattr(vars(error).get("request"), "url", None)
    return str(getattr(url, "host", None) or "The model's provider")
