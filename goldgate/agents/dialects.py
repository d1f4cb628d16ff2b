"""The two model protocols, Messages and chat completions, behind one shape."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec

from goldgate.agents.plain import valid_text
from goldgate.trace import ModelCall

Json = dict[str, Any]
_CACHED = {"type": "ephemeral"}
FINISH_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}


@dataclass
class ToolRequest:
    id: str
    name: str
    args: Any
    """A dict, unless the model wrote something else."""


@dataclass
class Reply:
    text: str
    call: ModelCall
    """Its `stop_reason` is in the words of the Messages API for either protocol."""
    tool_requests: list[ToolRequest] = field(default_factory=list)
    message: Json = field(default_factory=dict)
    """The reply as it is sent back in the next request."""


class Dialect(Protocol):
    path: str

    def request(
        self, system: str, messages: list[Json], *, max_tokens: int, tools: list[Json], schema: Json | None, effort: Any
    ) -> Json: ...

    def read(self, body: Json, call: ModelCall) -> Reply:
        """Also fills in the call's usage and stop reason."""

    def results(self, answers: list[tuple[ToolRequest, str, bool]]) -> list[Json]:
        """The messages that carry each tool's text, and whether it failed, back to the model."""


class Messages:
    path = "/v1/messages"

    def request(
        self, system: str, messages: list[Json], *, max_tokens: int, tools: list[Json], schema: Json | None, effort: Any
    ) -> Json:
        params: Json = {"max_tokens": max_tokens, "messages": messages}
        # Tools come before the system prompt in the cached prefix, so one mark on the last part covers both.
        if system:
            params["system"] = [{"type": "text", "text": system, "cache_control": _CACHED}]
        if tools:
            params["tools"] = tools if system else [*tools[:-1], {**tools[-1], "cache_control": _CACHED}]
        if len(messages) > 1 and messages[-1]["role"] == "user":
            params["messages"] = [*messages[:-1], _marked_for_cache(messages[-1])]
        if schema:
            params["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        if effort:
            params.setdefault("output_config", {})["effort"] = effort
        return params

    def read(self, body: Json, call: ModelCall) -> Reply:
        blocks, usage = body["content"], body.get("usage") or {}
        call.input_tokens, call.output_tokens = _count(usage, "input_tokens"), _count(usage, "output_tokens")
        call.cache_read_tokens = _count(usage, "cache_read_input_tokens")
        call.cache_write_tokens = _count(usage, "cache_creation_input_tokens")
        call.stop_reason = body.get("stop_reason")
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        requests = [ToolRequest(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
        return Reply(valid_text(text), call, requests, {"role": "assistant", "content": blocks})

    def results(self, answers: list[tuple[ToolRequest, str, bool]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": request.id, "content": text, "is_error": failed}
            for request, text, failed in answers
        ]
        return [{"role": "user", "content": blocks}]


class ChatCompletions:
    path = "/chat/completions"

    def __init__(self, length_field: str = "max_tokens") -> None:
        """OpenAI's own API wants `max_completion_tokens`, which not every other server knows."""
        self._length_field = length_field

    def request(
        self, system: str, messages: list[Json], *, max_tokens: int, tools: list[Json], schema: Json | None, effort: Any
    ) -> Json:
        opening = [{"role": "system", "content": system}] if system else []
        params: Json = {self._length_field: max_tokens, "messages": [*opening, *messages]}
        if tools:
            functions = [
                {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
                for tool in tools
            ]
            params["tools"] = [{"type": "function", "function": function} for function in functions]
        if schema:
            params["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        if effort:
            params["reasoning_effort"] = effort
        return params

    def read(self, body: Json, call: ModelCall) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        call.cache_read_tokens = _count(usage.get("prompt_tokens_details") or {}, "cached_tokens")
        call.input_tokens = max(0, _count(usage, "prompt_tokens") - call.cache_read_tokens)
        call.output_tokens = _count(usage, "completion_tokens")
        reason = "content_filter" if message.get("refusal") else choice.get("finish_reason")
        call.stop_reason = FINISH_REASONS.get(reason, reason)
        calls = message.get("tool_calls") or []
        requests = [ToolRequest(c.get("id", ""), c["function"]["name"], _arguments(c["function"])) for c in calls]
        text = message.get("content") or message.get("refusal") or ""
        echoed = {"role": "assistant", "content": text, **({"tool_calls": calls} if calls else {})}
        return Reply(valid_text(text), call, requests, echoed)

    def results(self, answers: list[tuple[ToolRequest, str, bool]]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": request.id, "content": f"Error: {text}" if failed else text}
            for request, text, failed in answers
        ]


def _count(usage: Json, name: str) -> int:
    return int(usage.get(name) or 0)


def _arguments(function: Json) -> Any:
    written = function.get("arguments") or "{}"
    try:
        return msgspec.json.decode(written) if isinstance(written, str) else written
    except (msgspec.DecodeError, RecursionError):
        return written


def _marked_for_cache(message: Json) -> Json:
    """Each step of a conversation then reads the steps before it from the cache."""
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {**message, "content": [*blocks[:-1], {**blocks[-1], "cache_control": _CACHED}]}
