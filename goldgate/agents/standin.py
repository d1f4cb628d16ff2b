"""A scripted stand-in for a model's API, on loopback. It is no model: it says what its script says."""

import asyncio
import inspect
import itertools
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import msgspec
from aiohttp import web

from goldgate.agents import standin_formats as formats
from goldgate.agents.standin_formats import Json, text_of
from goldgate.errors import describe

__all__ = ["Answer", "Failure", "StandIn", "text_of", "tool_use"]

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_CHARACTERS_PER_TOKEN = 4
_MAX_REQUEST_BYTES = 256 * 2**20
_BACKLOG = 4096


@dataclass
class Answer:
    """A reply with its stop reason or usage set by the script."""

    content: str | list[Json]
    stop_reason: str | None = None
    usage: Json | None = None


@dataclass
class Failure:
    """An HTTP error."""

    status: int
    message: str = "The stand-in was told to fail."
    retry_after: float | None = None
    error_type: str | None = None

    @property
    def body(self) -> Json:
        kind = self.error_type or _ERROR_TYPES.get(self.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": self.message}}


def tool_use(name: str, /, **args: Any) -> Json:
    return {"type": "tool_use", "name": name, "input": args}


class StandIn:
    """Serves the Messages API, its batches and chat completions for as long as its `with` block lasts.

    `script` gets each request in the form of the Messages API, and returns a text, content blocks, an `Answer` or a
    `Failure`. It runs on the server's loop, so one that waits should be `async`.
    """

    def __init__(
        self,
        script: Callable[[Json], Any],
        *,
        latency_seconds: float = 0.0,
        requests_per_second: float | None = None,
        batch_polls: int = 0,
        port: int = 0,
    ) -> None:
        """The rate limit is a token bucket that holds one second's worth; its refusals say `retry-after: 1`."""
        self._script, self._latency_seconds, self._port = script, latency_seconds, port
        self._rate, self._batch_polls = requests_per_second, batch_polls
        self._tokens, self._refilled_at = requests_per_second or 0.0, time.monotonic()
        self._ids = itertools.count(1)
        self._cached: set[int] = set()
        self._batches: dict[str, tuple[list[Json], list[int]]] = {}
        self.requests: list[Json] = []
        """Every request that reached the script."""
        self.refusals = 0
        self.url = ""

    def __enter__(self) -> Self:
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        app.add_routes(
            [
                web.post("/v1/messages", self._messages),
                web.post("/model/{model}/invoke", self._messages),
                web.post("/{project:.*}/models/{model}:rawPredict", self._messages),
                web.post("/{version:(v1/)?}chat/completions", self._chat),
                web.post("/v1/messages/batches", self._create_batch),
                web.get("/v1/messages/batches/{id}", self._batch),
                web.get("/v1/messages/batches/{id}/results", self._batch_results),
            ]
        )
        listener = socket.create_server(("127.0.0.1", self._port), backlog=_BACKLOG)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="stand-in", daemon=True)
        self._thread.start()
        self._wait(self._runner.setup())
        self._wait(web.SockSite(self._runner, listener, backlog=_BACKLOG).start())
        return self

    def __exit__(self, *_: object) -> None:
        self._wait(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait(self, work: Any) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _messages(self, http: web.Request) -> web.Response:
        request = {"model": http.match_info.get("model"), **msgspec.json.decode(await http.read())}
        if isinstance(message := await self._limited(request), Failure):
            return _failed(message)
        if request.get("stream"):
            return web.Response(body=formats.message_events(message), content_type="text/event-stream")
        return _json(message)

    async def _chat(self, http: web.Request) -> web.Response:
        message = await self._limited(formats.from_chat_request(msgspec.json.decode(await http.read())))
        return _failed(message) if isinstance(message, Failure) else _json(formats.chat_completion(message))

    async def _limited(self, request: Json) -> Json | Failure:
        if self._rate:
            now = time.monotonic()
            self._tokens = min(self._tokens + (now - self._refilled_at) * self._rate, max(1.0, self._rate))
            self._refilled_at = now
            if self._tokens < 1:
                self.refusals += 1
                return Failure(429, "The stand-in's rate limit was exceeded.", retry_after=1)
            self._tokens -= 1
        message = await self._answer(request)
        if self._latency_seconds and not isinstance(message, Failure):
            await asyncio.sleep(self._latency_seconds)
        return message

    async def _answer(self, request: Json) -> Json | Failure:
        self.requests.append(request)
        try:
            said = self._script(request)
            said = await said if inspect.isawaitable(said) else said
        except Exception as error:
            return Failure(500, f"The stand-in's script raised {describe(error)}")
        if isinstance(said, Failure):
            return said
        answer = said if isinstance(said, Answer) else Answer(said)
        parts = answer.content if isinstance(answer.content, list) else [answer.content]
        blocks = [{"type": "text", "text": part} if isinstance(part, str) else dict(part) for part in parts]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        for block in uses:
            block.setdefault("id", f"toolu_{next(self._ids)}")
        return {
            "id": f"msg_{next(self._ids)}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": blocks,
            "stop_reason": answer.stop_reason or ("tool_use" if uses else "end_turn"),
            "stop_sequence": None,
            "usage": self._usage(request, blocks) if answer.usage is None else answer.usage,
        }

    def _usage(self, request: Json, blocks: list[Json]) -> Json:
        """Four bytes count as a token. Tools and a system prompt that are marked for caching are cached."""
        prefix = msgspec.json.encode([request.get("tools"), request.get("system")])
        usage = {"input_tokens": _tokens(request["messages"]), "output_tokens": _tokens(blocks)}
        kind = "input_tokens"
        if b'"cache_control"' in prefix:
            kind = "cache_read_input_tokens" if hash(prefix) in self._cached else "cache_creation_input_tokens"
            self._cached.add(hash(prefix))
        return usage | {kind: usage.get(kind, 0) + len(prefix) // _CHARACTERS_PER_TOKEN}

    async def _create_batch(self, http: web.Request) -> web.Response:
        results = []
        for entry in msgspec.json.decode(await http.read())["requests"]:
            message = await self._answer(entry["params"])
            if isinstance(message, Failure):
                result = {"type": "errored", "error": message.body}
            else:
                result = {"type": "succeeded", "message": message}
            results.append({"custom_id": entry["custom_id"], "result": result})
        batch_id = f"msgbatch_{next(self._ids)}"
        # The real API gives results in no particular order.
        self._batches[batch_id] = (results[::-1], [self._batch_polls])
        return _json(formats.batch(batch_id, results, self.url, ended=False))

    async def _batch(self, http: web.Request) -> web.Response:
        if (batch_id := http.match_info["id"]) not in self._batches:
            return _failed(Failure(404, "There is no such batch."))
        results, polls_left = self._batches[batch_id]
        polls_left[0] -= 1
        return _json(formats.batch(batch_id, results, self.url, ended=polls_left[0] < 0))

    async def _batch_results(self, http: web.Request) -> web.Response:
        lines = msgspec.json.Encoder().encode_lines(self._batches[http.match_info["id"]][0])
        return web.Response(body=lines, content_type="application/binary")


def _tokens(value: Any) -> int:
    return max(1, len(msgspec.json.encode(value)) // _CHARACTERS_PER_TOKEN)


def _json(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, headers=headers, content_type="application/json")


def _failed(failure: Failure) -> web.Response:
    headers = {} if failure.retry_after is None else {"retry-after": f"{failure.retry_after:g}"}
    return _json(failure.body, failure.status, headers)
