"""The wire formats that the stand-in speaks besides a whole message: streams, batches and chat completions."""

from collections.abc import Iterator
from typing import Any

import msgspec

from goldgate.agents.dialects import FINISH_REASONS, Json
from goldgate.agents.plain import as_text

__all__ = ["Json", "batch", "chat_completion", "from_chat_request", "message_events", "text_of"]


def text_of(content: Any) -> str:
    """The text of a request's `system`, or of a message's `content`, tool results included."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_of(block.get("text") or block.get("content")) for block in content)))
    return str(content or "")


def message_events(message: Json) -> bytes:
    return b"".join(
        b"event: %s\ndata: %s\n\n" % (event["type"].encode(), msgspec.json.encode(event)) for event in _events(message)
    )


def _events(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    opening: Json = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": as_text(block["input"])}
        else:
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block.get("text", "")}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage.get("output_tokens", 0)}}
    yield {"type": "message_stop"}


def batch(batch_id: str, results: list[Json], url: str, *, ended: bool) -> Json:
    counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
    for entry in results:
        counts[entry["result"]["type"] if ended else "processing"] += 1
    return {
        "id": batch_id,
        "type": "message_batch",
        "processing_status": "ended" if ended else "in_progress",
        "request_counts": counts,
        "created_at": "2026-01-01T00:00:00Z",
        "expires_at": "2026-01-02T00:00:00Z",
        "results_url": f"{url}/v1/messages/batches/{batch_id}/results" if ended else None,
    }


def from_chat_request(request: Json) -> Json:
    """A chat completions request in the form of the Messages API, so that one script serves both."""
    system, messages = [], list[Json]()
    for message in request["messages"]:
        role, content = message["role"], message.get("content")
        if role in ("system", "developer"):
            system.append({"type": "text", "text": text_of(content)})
        elif role == "tool":
            text = text_of(content)
            result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text}
            if messages[-1]["role"] != "user":
                messages.append({"role": "user", "content": []})
            messages[-1]["content"].append(result | {"is_error": text.startswith("Error: ")})
        elif calls := message.get("tool_calls"):
            messages.append({"role": role, "content": [_tool_use(call) for call in calls]})
        else:
            messages.append({"role": role, "content": content})
    functions = [tool["function"] for tool in request.get("tools", ())]
    tools = [
        {"name": f["name"], "description": f.get("description"), "input_schema": f["parameters"]} for f in functions
    ]
    return {**request, "system": system, "messages": messages, "tools": tools}


def _tool_use(call: Json) -> Json:
    try:
        args = msgspec.json.decode(call["function"]["arguments"])
    except msgspec.DecodeError:
        args = {}
    return {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": args}


def chat_completion(message: Json) -> Json:
    usage, blocks = message["usage"], message["content"]
    calls = [
        {
            "id": block["id"],
            "type": "function",
            "function": {"name": block["name"], "arguments": as_text(block["input"])},
        }
        for block in blocks
        if block["type"] == "tool_use"
    ]
    said = {"role": "assistant", "content": text_of(blocks) or None, **({"tool_calls": calls} if calls else {})}
    reason = {ours: theirs for theirs, ours in FINISH_REASONS.items()}.get(message["stop_reason"], "stop")
    cached, output = usage.get("cache_read_input_tokens", 0), usage.get("output_tokens", 0)
    prompt = usage.get("input_tokens", 0) + cached
    return {
        "id": message["id"],
        "object": "chat.completion",
        "created": 0,
        "model": message["model"],
        "choices": [{"index": 0, "message": said, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }
