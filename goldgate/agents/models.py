"""The one way to call a model: for agents, the judge, the simulated user and the rest."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from goldgate.agents.clients import sdk_client
from goldgate.agents.coroutines import drive
from goldgate.agents.dialects import ChatCompletions, Dialect, Json, Messages, Reply
from goldgate.agents.pacing import limiter_for, paced
from goldgate.agents.plain import plain, valid_text
from goldgate.agents.pricing import cost_usd
from goldgate.agents.recorder import Recorder
from goldgate.agents.refusals import ModelRejected, provider_error
from goldgate.agents.scrubbing import scrub
from goldgate.errors import InputError, Unavailable, describe
from goldgate.trace import ModelCall

if TYPE_CHECKING:
    from goldgate.agents.settings import ModelEndpoint
    from goldgate.settings import Settings

__all__ = ["Model", "Reply"]

_REWRITING = ("bedrock", "vertex")
"""Their clients move the model from the body to the path, so they need both as they are."""
_CLOUD_CREDENTIAL_SIGNS = ("credentials", "botocore", "google.auth", "project_id")


class Model:
    """Raises `Unavailable` for throttling or an outage that outlasts the retries, `RunStopped` for a spent quota, and
    `InputError` for a bad key or an unknown model.
    """

    def __init__(
        self,
        endpoint: "ModelEndpoint | Mapping[str, Any]",
        *,
        work_dir: str | Path | None = None,
        limits: "Settings | Mapping[str, Any] | None" = None,
        costs: "Settings | Mapping[str, Any] | None" = None,
        limit_share: float = 1.0,
        blocking: bool = True,
    ) -> None:
        """Nothing is imported or opened until the first call. Only `send` works when not `blocking`."""
        self._endpoint = {"provider": "anthropic", **_data(endpoint)}
        self.name: str = self._endpoint["model"]
        self.provider: str = self._endpoint["provider"]
        self._work_dir, self._limit_share, self._blocking = work_dir, limit_share, blocking
        self._limit, self._costs = _data(limits).get(self.provider), _data(costs)
        self._client: Any = None
        self._opening = threading.Lock()
        host = urlsplit(self._endpoint.get("base_url") or "").hostname
        self._billed_by = host if self.provider == "openai" and host else self.provider
        self.dialect: Dialect = Messages()
        if self.provider == "openai":
            own = host in (None, "api.openai.com") or str(host).endswith(".azure.com")
            self.dialect = ChatCompletions("max_completion_tokens" if own else "max_tokens")

    @property
    def client(self) -> Any:
        """The SDK's client, for the Batches API. Use it inside `translating()`."""
        with self._opening:
            if self._client is None:
                self._client = sdk_client(self._endpoint, blocking=self._blocking)
                url = str(self._client.base_url)
                self._url = self.dialect.path if "?" in url else url.rstrip("/") + self.dialect.path
                self._limiter = limiter_for(url, self._work_dir, self._limit, self._limit_share)
        return self._client

    def request(self, system: str, prompt: str, *, schema: Json | None = None, max_tokens: int = 1024) -> Json:
        """The parameters of the call that `ask` makes. The system prompt is cached."""
        system, prompt = valid_text(system), valid_text(prompt)
        return self.conversation(system, [{"role": "user", "content": prompt}], schema=schema, max_tokens=max_tokens)

    def conversation(
        self, system: str, messages: list[Json], *, max_tokens: int, tools: Any = (), schema: Json | None = None
    ) -> Json:
        effort = self._endpoint.get("effort")
        params = self.dialect.request(
            system, messages, max_tokens=max_tokens, tools=tools, schema=schema, effort=effort
        )
        return {"model": self.name, **params}

    def ask(self, system: str, prompt: str, *, schema: Json | None = None, max_tokens: int = 1024) -> Reply:
        """One question and its answer. It blocks, and any number of threads may call it."""
        try:
            return drive(self.send(self.request(system, prompt, schema=schema, max_tokens=max_tokens)))
        except ModelRejected as error:
            raise Unavailable(str(error)) from error

    async def send(self, params: Json, recorder: Recorder | None = None) -> Reply:
        """One call through the limiter. Raises `ModelRejected` for a request that the provider finds invalid."""
        client, clock = self.client, recorder.now if recorder else time.perf_counter

        async def attempt() -> Reply:
            began = clock()
            with self.translating():
                # The SDK's typed methods would spend more CPU on walking the request and the reply than on the call.
                if self.provider in _REWRITING:
                    sent = client.post(self.dialect.path, body=dict(params), cast_to=bytes)
                else:
                    sent = client.post(self._url, content=msgspec.json.encode(params), cast_to=bytes)
                data = sent if self._blocking else await sent
            seconds = clock() - began
            try:
                reply = self.read(plain(json.loads(data), "the model's reply"), model=params["model"])
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                shown = scrub(data[:200].decode(errors="replace"))
                raise Unavailable(f"{client.base_url.host} answered with no model reply: {shown!r}") from error
            reply.call.started_seconds, reply.call.seconds = began if recorder else None, seconds
            return reply

        return await paced(attempt, self._limiter, blocking=self._blocking, recorder=recorder)

    def read(self, body: Json, *, batch: bool = False, model: str | None = None) -> Reply:
        """A response body as a priced reply. The price is that of the name asked for, or else of the one answered."""
        call = ModelCall(model or self.name, self._billed_by)
        reply = self.dialect.read(body, call)
        call.cost_usd = cost_usd(call, self._costs, batch=batch)
        if call.cost_usd is None and isinstance(body.get("model"), str):
            call.model = body["model"]
            call.cost_usd = cost_usd(call, self._costs, batch=batch)
        return reply

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the SDK's exceptions into ours."""
        try:
            yield
        except Exception as error:
            if (meaning := provider_error(error)) is not None:
                raise meaning from error
            origin = f"{type(error).__module__} {error}".lower()
            if self.provider in _REWRITING and any(sign in origin for sign in _CLOUD_CREDENTIAL_SIGNS):
                raise InputError(f"Cannot sign in to {self.provider}: {scrub(describe(error))}") from error
            raise

    def close(self) -> None:
        drive(self.aclose())

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            closing = client.close()
            if not self._blocking:
                await closing


def _data(settings: "Settings | Mapping[str, Any] | None") -> dict[str, Any]:
    if settings is None or isinstance(settings, Mapping):
        return dict(settings or {})
    return settings.model_dump(exclude_none=True)
