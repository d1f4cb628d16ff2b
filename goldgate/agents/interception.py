"""A Python agent's own requests to a model: they join the shared limiter, meet injected faults and are metered.

The anthropic and openai SDKs send through httpx, so this wraps `send`. Other requests pass untouched.
"""

import functools
import json
import re
import sys
from typing import Any

from goldgate.agents.clients import OWN_CLIENT
from goldgate.agents.coroutines import drive
from goldgate.agents.dialects import ChatCompletions, Messages
from goldgate.agents.faults import MODEL_STATUS, RETRY_AFTER_SECONDS
from goldgate.agents.observation import Observation
from goldgate.agents.overheard import Overheard
from goldgate.agents.pacing import limiter_for, paced
from goldgate.agents.refusals import INJECTED_HEADER, ModelRejected, Throttled, refusal
from goldgate.agents.scrubbing import scrub
from goldgate.errors import Unavailable, describe
from goldgate.production.traces.chat import decoded
from goldgate.trace import ModelCall

_PROVIDERS = {
    "anthropic": re.compile(r"/v1/messages$"),
    "openai": re.compile(r"/(chat/completions|responses)$"),
    "bedrock": re.compile(r"/model/(?P<model>.+)/invoke(-with-response-stream)?$"),
    "vertex": re.compile(r"/models/(?P<model>.+):(rawPredict|streamRawPredict)$"),
}
_ERROR_TYPES = {429: "rate_limit_error", 529: "overloaded_error"}


def intercept() -> None:
    for name in ("httpx2", "httpx"):
        httpx = sys.modules.get(name)
        if hasattr(httpx, "AsyncClient") and name not in _intercepted:
            _intercepted.add(name)
            _wrap(httpx)


_intercepted: set[str] = set()


def _wrap(httpx: Any) -> None:
    send, send_async = httpx.Client.send, httpx.AsyncClient.send

    @functools.wraps(send)
    def observed(client: Any, request: Any, **options: Any) -> Any:
        sending = functools.partial(send, client, request, **options)
        exchange = _Exchange.of(httpx, client, request, blocking=True)
        return drive(exchange.run(sending)) if exchange else sending()

    @functools.wraps(send_async)
    async def observed_async(client: Any, request: Any, **options: Any) -> Any:
        sending = functools.partial(send_async, client, request, **options)
        exchange = _Exchange.of(httpx, client, request, blocking=False)
        return await (exchange.run(sending) if exchange else sending())

    httpx.Client.send, httpx.AsyncClient.send = observed, observed_async


class _Exchange:
    """One request of the SDK. Throttling is waited out here; an outage is left to the SDK's own retries."""

    def __init__(self, httpx: Any, request: Any, observation: Observation, call: ModelCall, blocking: bool) -> None:
        self._httpx, self._request, self._observation = httpx, request, observation
        self._call, self._blocking = call, blocking
        self._recorder = observation.world.recorder
        self._response: Any = None
        self._key = hash(request.content)
        self._overheard = observation.overheard = observation.overheard or Overheard()

    @classmethod
    def of(cls, httpx: Any, client: Any, request: Any, *, blocking: bool) -> "_Exchange | None":
        if request.method != "POST" or "x-stainless-lang" not in request.headers or hasattr(client, OWN_CLIENT):
            return None
        for provider, pattern in _PROVIDERS.items():
            if (found := pattern.search(request.url.path)) and (observation := Observation.current(spends=True)):
                body = json.loads(request.content)
                model = found.groupdict().get("model") or body.get("model")
                exchange = cls(httpx, request, observation, ModelCall(str(model), provider), blocking)
                exchange._overheard.request(body)
                return exchange
        return None

    async def run(self, sending: Any) -> Any:
        observation, recorder, call = self._observation, self._recorder, self._call
        recorder.admit()
        observation.requests += 1
        fault = observation.world.faults.next_fault(None)
        observation.last_was_injected = fault is not None
        if fault:
            status = MODEL_STATUS[fault["kind"]]
            call.error, call.started_seconds, call.seconds = f"{status} (injected {fault['kind']})", recorder.now(), 0.0
            recorder.add(call)
            return self._refused(status, {INJECTED_HEADER: "1", "retry-after-ms": f"{RETRY_AFTER_SECONDS * 1000:g}"})
        setup = observation.setup
        limiter = limiter_for(
            str(self._request.url), setup.work_dir, setup.limits.get(call.provider), setup.limit_share
        )
        attempt = functools.partial(self._attempt, sending)
        try:
            await paced(attempt, limiter, blocking=self._blocking, recorder=recorder, outage_retries=0)
        except Unavailable as error:
            observation.troubles[self._key] = error
            if error.__cause__:
                raise error.__cause__ from None
            if isinstance(error, Throttled) or self._response is None:
                return self._refused(429, {"x-should-retry": "false"})
        return self._response

    async def _attempt(self, sending: Any) -> None:
        host, troubles = self._request.url.host, self._observation.troubles
        self._call.started_seconds = began = self._recorder.now()
        try:
            self._response = response = sending() if self._blocking else await sending()
            whole = response.is_error or "json" in response.headers.get("content-type", "")
            if whole:
                _ = response.read() if self._blocking else await response.aread()
        except self._httpx.TransportError as error:
            raise Unavailable(f"{host} is unavailable: {scrub(describe(error))}") from error
        self._call.seconds = self._recorder.now() - began
        if response.is_error:
            meaning = refusal(response.status_code, response.text, response.headers, host)
            if isinstance(meaning, Unavailable):
                raise meaning
            troubles.pop(self._key, None)
            if not isinstance(meaning, ModelRejected):
                troubles[self._key] = meaning
            return
        # An agent may probe a model or a key and fall back to another; an outage that it got round still taints.
        for key, trouble in list(troubles.items()):
            if key == self._key or not isinstance(trouble, Unavailable):
                troubles.pop(key, None)
        body = decoded(response.text) if whole else None
        self._overheard.reply(body)
        if not self._meter(body):
            self._observation.unmetered.append(self._call.model)

    def _meter(self, body: Any) -> bool:
        call = self._call
        try:
            reply = (ChatCompletions() if call.provider == "openai" else Messages()).read(body, call)
        except (ValueError, LookupError, TypeError, AttributeError):
            return False
        if call.provider == "openai":
            call.provider = self._request.url.host
        self._recorder.add(call)
        self._observation.world.expect([request.name for request in reply.tool_requests])
        return True

    def _refused(self, status: int, headers: dict[str, str]) -> Any:
        body = {"type": "error", "error": {"type": _ERROR_TYPES[status], "message": "Try again later."}}
        return self._httpx.Response(status, headers=headers, json=body, request=self._request)
