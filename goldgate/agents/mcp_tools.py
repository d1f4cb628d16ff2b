"""A world's tools over MCP's streamable HTTP transport."""

import asyncio
from typing import Any, Self

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from goldgate.agents.coroutines import on_thread
from goldgate.agents.plain import TooLarge
from goldgate.agents.recorder import TrialOver
from goldgate.agents.world import World
from goldgate.errors import AgentLooped


class McpTools:
    """One stateless server for every trial: each request's scope carries its world."""

    def __init__(self, max_request_bytes: int) -> None:
        server: Server[Any] = Server("goldgate", on_list_tools=_list_tools, on_call_tool=_call_tool)
        self._sessions = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=max_request_bytes
        )
        self.serve = self._sessions.handle_request
        self._started, self._closing = asyncio.Event(), asyncio.Event()

    async def start(self) -> Self:
        self._running = asyncio.create_task(self._run())
        await self._started.wait()
        return self

    async def close(self) -> None:
        self._closing.set()
        await self._running

    async def _run(self) -> None:
        async with self._sessions.run():
            self._started.set()
            await self._closing.wait()


async def _list_tools(context: Any, params: Any) -> types.ListToolsResult:
    world: World = context.request.scope["world"]
    return types.ListToolsResult(tools=[types.Tool(**schema) for schema in world.tools])


async def _call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    world: World = context.request.scope["world"]
    try:
        text, failed = await on_thread(world.answer, params.name, params.arguments or {})
    except (TrialOver, TooLarge, AgentLooped):
        text, failed = "The trial has ended.", True
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)
