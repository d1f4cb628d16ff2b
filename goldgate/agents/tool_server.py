"""A world's tools on loopback, over HTTP and MCP. Each trial has a secret URL, which ends with the trial."""

import asyncio
import contextlib
import importlib
import json
import secrets
import socket
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from goldgate.agents.coroutines import on_thread
from goldgate.agents.plain import MAX_CHARACTERS, TooLarge, plain
from goldgate.agents.recorder import TrialOver
from goldgate.agents.world import World
from goldgate.errors import AgentLooped, ToolError

_STATUS = {"invalid_arguments": 400, "bad_credentials": 401, "unknown_tool": 404, "rate_limit": 429, "timeout": 504}
_MAX_REQUEST_BYTES = 4 * MAX_CHARACTERS


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        return contextlib.nullcontext()


class ToolServer:
    """It runs on the stage's event loop, from the first trial that has tools."""

    def __init__(self) -> None:
        self._worlds: dict[str, World] = {}
        self._serving: asyncio.Task[None] | None = None
        self._mcp: asyncio.Task[Any] | None = None

    async def open_for(self, world: World) -> dict[str, str]:
        if self._serving is None:
            self._start()
        token = world.notes.setdefault("token", secrets.token_urlsafe(24))
        self._worlds[token] = world
        return {"tools_url": f"{self._url}/{token}/tools", "mcp_url": f"{self._url}/{token}/mcp"}

    def close_for(self, world: World) -> None:
        self._worlds.pop(world.notes.get("token", ""), None)

    async def close(self) -> None:
        if self._mcp:
            await (await self._mcp).close()
        if self._serving:
            self._server.should_exit = self._server.force_exit = True
            await self._serving

    def _start(self) -> None:
        routes = [
            Route("/{token}/tools", self._list),
            Route("/{token}/tools", self._call_many, methods=["POST"]),
            Route("/{token}/tools/{name}", self._call, methods=["POST"]),
            Route("/{token}/mcp", _Endpoint(self._serve_mcp)),
        ]
        config = uvicorn.Config(Starlette(routes=routes), log_config=None, access_log=False, lifespan="off", ws="none")
        # The socket listens from here on, so a call that comes before the server has started only waits.
        listener = socket.create_server(("127.0.0.1", 0), backlog=config.backlog)
        self._url, self._server = f"http://127.0.0.1:{listener.getsockname()[1]}", _Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    def _world(self, request: Request) -> World:
        if (world := self._worlds.get(request.path_params["token"])) is None:
            raise HTTPException(403, "This URL belongs to no trial in progress.")
        return world

    async def _list(self, request: Request) -> Response:
        return JSONResponse(self._world(request).tools)

    async def _call(self, request: Request) -> Response:
        world, args = self._world(request), await _body(request)
        answer = await on_thread(_answer, world, request.path_params["name"], args)
        return JSONResponse(answer, _STATUS.get(answer["kind"], 500) if "error" in answer else 200)

    async def _call_many(self, request: Request) -> Response:
        world, calls = self._world(request), await _body(request)
        if not isinstance(calls, list) or not all(isinstance(call, dict) and "name" in call for call in calls):
            raise HTTPException(400, 'Send a list of {"name": ..., "args": {...}}.')

        def answers() -> list[dict[str, Any]]:
            with world.parallel():
                return [_answer(world, call["name"], call.get("args", {})) for call in calls]

        return JSONResponse(await on_thread(answers))

    async def _serve_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        world = scope["world"] = self._world(Request(scope))
        self._mcp = self._mcp or asyncio.create_task(_start_mcp())
        with world.recorder.excused():
            mcp = await asyncio.shield(self._mcp)
        await mcp.serve(scope, receive, send)


class _Endpoint:
    """Starlette takes an object, unlike a function, as a plain ASGI application."""

    def __init__(self, serve: Any) -> None:
        self._serve = serve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._serve(scope, receive, send)


async def _start_mcp() -> Any:
    """The MCP package takes a while to import, and most agents never ask for it."""
    module = await on_thread(importlib.import_module, "goldgate.agents.mcp_tools")
    return await module.McpTools(_MAX_REQUEST_BYTES).start()


async def _body(request: Request) -> Any:
    """Text that is not JSON is passed on as it is, so that the attempt is recorded."""
    data = bytearray()
    async for piece in request.stream():
        data += piece
        if len(data) > _MAX_REQUEST_BYTES:
            break
    try:
        return json.loads(data or b"{}")
    except (ValueError, RecursionError):
        return data.decode(errors="replace")


def _answer(world: World, name: str, args: Any) -> dict[str, Any]:
    try:
        return {"result": world.call_as_data(name, args)}
    except ToolError as error:
        waiting = {"retry_after_seconds": error.retry_after_seconds} if error.retry_after_seconds else {}
        return {"error": plain(str(error), "the error"), "kind": error.kind, **waiting}
    except (TrialOver, TooLarge, AgentLooped):
        return {"error": "The trial has ended.", "kind": "ended"}
