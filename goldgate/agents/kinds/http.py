"""An agent behind a URL."""

from typing import Any
from urllib.parse import urlsplit

import aiohttp

from goldgate.agents.clients import secret
from goldgate.agents.exchange import RemoteAgent, read_response
from goldgate.agents.kinds.base import AgentFailed
from goldgate.agents.pacing import limiter_for, paced
from goldgate.agents.refusals import Throttled, retry_after
from goldgate.agents.scrubbing import scrub
from goldgate.agents.setup import StageSetup
from goldgate.agents.world import World
from goldgate.errors import InputError, RunStopped, Unavailable, describe

_CONNECT_SECONDS = 15
_UNAVAILABLE = (429, 503, 529)


def build(settings: dict[str, Any], setup: StageSetup) -> "HttpAgent":
    return HttpAgent(settings, setup)


class HttpAgent(RemoteAgent):
    def __init__(self, settings: dict[str, Any], setup: StageSetup) -> None:
        super().__init__()
        self._url = settings["url"]
        self._place = urlsplit(self._url)._replace(query="").geturl()
        named = {name: secret(variable, f"headers.{name}") for name, variable in settings.get("headers", {}).items()}
        self._headers = {"Content-Type": "application/json", **named}
        self._limiter = limiter_for(self._url, setup.work_dir, setup.limits.get("http"), setup.limit_share)
        self._session: aiohttp.ClientSession | None = None
        self._has_answered = False

    async def exchange(self, request: bytes, world: World) -> bytes:
        calls = world.recorder.tool_calls
        calls_before = len(calls)

        async def attempt() -> bytes:
            try:
                return await self._post(request)
            except Throttled as error:
                if len(calls) == calls_before:
                    raise
                # It has already acted on the world, so only a fresh trial can try again.
                raise Unavailable(str(error)) from error

        return await paced(attempt, self._limiter, blocking=False, recorder=world.recorder, outage_retries=0)

    async def close(self) -> None:
        if self._session:
            await self._session.close()
        await super().close()

    async def _post(self, request: bytes) -> bytes:
        # No cookies, which would join trials; a new connection each time, since a stale one looks like a crash.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )
        try:
            # A redirect would carry the headers to another host.
            async with self._session.post(
                self._url, data=request, headers=self._headers, allow_redirects=False
            ) as sent:
                body = await read_response(sent.content)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            if self._has_answered:
                raise RunStopped(
                    f"The agent at {self._place} has stopped answering ({error}). Start it, then run again to resume."
                ) from error
            raise InputError(f"Cannot reach the agent at {self._place} ({error}). Start it, or fix `url`.") from error
        except aiohttp.ClientError as error:
            raise AgentFailed(f"the connection broke: {describe(error)}") from error
        self._has_answered = True
        if sent.status >= 300:
            raise self._refusal(sent, body)
        if sent.charset and sent.charset.lower() != "utf-8":
            return body.decode(sent.get_encoding(), errors="replace").encode()
        return body

    def _refusal(self, sent: aiohttp.ClientResponse, body: bytes) -> Exception:
        said = f"{self._place} answered {sent.status}: {scrub(body.decode(errors='replace').strip())[:400]}"
        if sent.status in (401, 403):
            return InputError(f"{said}\nGive its credentials under `headers`, by environment variable.")
        if sent.status < 400 or sent.status in (404, 405):
            return InputError(f"{said}\nSet `url` to the address that takes the POST; redirects are not followed.")
        if sent.status == 429:
            return Throttled(said, retry_after(sent.headers))
        return Unavailable(said) if sent.status in _UNAVAILABLE else AgentFailed(said)
