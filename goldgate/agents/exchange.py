"""The JSON exchange with an agent outside this process: one request and one response for each user message."""

import json
import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from goldgate.agents.kinds.base import Agent, AgentFailed
from goldgate.agents.plain import MAX_CHARACTERS, TooLarge, as_text, plain, valid_text
from goldgate.agents.tool_server import ToolServer
from goldgate.agents.world import World
from goldgate.errors import InputError, Unavailable
from goldgate.trace import ToolCall, Trace

MAX_RESPONSE_BYTES = 4 * MAX_CHARACTERS
_MOST_OPENINGS = 1000
_OPENING, _LINE_END = re.compile(r"^\{", re.MULTILINE), re.compile(r"[ \t\r]*$", re.MULTILINE)
_Tokens = Annotated[int, Meta(ge=0, le=10**12)]
_Dollars = Annotated[float, Meta(ge=0, le=1e9)]


class _Usage(Struct):
    model: str
    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0
    cache_read_tokens: _Tokens = 0
    cache_write_tokens: _Tokens = 0
    cost_usd: _Dollars | None = None


class _OwnCall(Struct):
    name: str
    args: dict[str, Any] = {}
    result: Any = None
    error: str | None = None


class _Response(Struct):
    output: Any = None
    error: str | None = None
    unavailable: bool = False
    model_calls: list[_Usage] = []
    tool_calls: list[_OwnCall] = []
    cost_usd: _Dollars | None = None


_FAILURE_FIELDS = {
    *_Response.__struct_fields__,
    *("code", "status", "statusCode", "message", "detail", "details", "stack", "type", "kind", "path", "timestamp"),
}
"""With those that web frameworks put beside `error`."""


class RemoteAgent(Agent):
    """The part that `http` and `command` agents share."""

    def __init__(self) -> None:
        self._tools = ToolServer()

    async def exchange(self, request: bytes, world: World) -> bytes:
        raise NotImplementedError

    async def reply(self, message: str, world: World) -> object:
        if world.faults.targets_model:
            raise InputError(
                f"Case {world.case_id} injects a model fault, which goldgate cannot do inside an http or command "
                "agent. Remove the fault, or use a tool fault."
            )
        request = {"input": message, "messages": world.messages, "session_id": world.session_id, "tools": world.tools}
        if world.toolbox.names:
            with world.recorder.excused():
                request |= await self._tools.open_for(world)
        return _read(await self.exchange(msgspec.json.encode(request), world), world)

    def finish(self, world: World, trace: Trace) -> None:
        self._tools.close_for(world)

    async def close(self) -> None:
        await self._tools.close()


async def read_response(stream: Any) -> bytes:
    """All of an asyncio or aiohttp stream, without ever holding more than the limit."""
    data = bytearray()
    while piece := await stream.read(2**16):
        data += piece
        if len(data) > MAX_RESPONSE_BYTES:
            raise TooLarge(f"the response is over the limit of {MAX_RESPONSE_BYTES:,} bytes")
    return bytes(data)


def _read(data: bytes, world: World) -> object:
    """Anything but the documented response is the reply itself. Lines of logging may stand around a response."""
    text = data.decode("utf-8-sig", errors="replace").strip()
    if not text:
        raise AgentFailed('it gave no response; an empty reply is {"output": ""}')
    if (envelope := _envelope(text)) is None:
        return text
    try:
        response = msgspec.convert(_given(plain(envelope, "the response")), _Response)
    except msgspec.ValidationError as error:
        raise AgentFailed(f"its response does not follow the exchange: {error}") from error
    for usage in response.model_calls:
        world.record_usage(**msgspec.structs.asdict(usage))
    for call in response.tool_calls:
        world.record_call(ToolCall(valid_text(call.name), call.args, call.result, call.error))
    if response.cost_usd is not None:
        world.add_cost(response.cost_usd)
    if response.unavailable:
        raise Unavailable(f"the agent says that its provider is unavailable: {response.error or 'no reason given'}")
    if response.error is not None:
        raise AgentFailed(response.error)
    return response.output


def _envelope(text: str) -> dict[str, Any] | None:
    """A failure that ends the text, or else the last object with `output` that has its lines to itself."""
    found, decoder, end = None, json.JSONDecoder(), 0
    for opening in list(_OPENING.finditer(text))[-_MOST_OPENINGS:]:
        if opening.start() >= end:
            try:
                value, end = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            failed = end == len(text) and _is_failure(value)
            if failed or ("output" in value and _LINE_END.match(text, end)):
                found = value
    return found


def _is_failure(value: dict[str, Any]) -> bool:
    """Beside fields of the agent's own, `error` may be part of a structured reply."""
    return bool(value.get("error") or value.get("unavailable")) and value.keys() <= _FAILURE_FIELDS


def _given(envelope: dict[str, Any]) -> dict[str, Any]:
    """Without what typed languages write for a field that is not set: null, and an empty or false `error`."""
    for name in ("model_calls", "tool_calls"):
        if isinstance(envelope.get(name), list):
            envelope[name] = [_given(call) if isinstance(call, dict) else call for call in envelope[name]]
    envelope["error"] = as_text(envelope["error"]) if envelope.get("error") else None
    return {name: value for name, value in envelope.items() if value is not None}
