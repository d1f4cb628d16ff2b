"""Chat messages, in the shapes in which providers and frameworks log them."""

import ast
import warnings
from typing import Any

import msgspec
from msgspec import Struct

from goldgate.production.traces.span import first

_ROLES = {
    **dict.fromkeys(("user", "human", "HumanMessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "AIMessage", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "SystemMessage"), "system"),
    **dict.fromkeys(("tool", "function", "tool-response", "ToolMessage"), "tool"),
}
_CALLS = {"tool_call", "tool_use", "tool-call", "function_call", "function", "server_tool_call", "server_tool_use"}
_RESULTS = {"tool_call_response", "tool_result", "tool-result", "function_call_output", "server_tool_call_response"}
_WRAPPED_CALLS = ("toolUse", "function_call", "functionCall", "tool_call")
_WRAPPED_RESULTS = ("toolResult", "function_response", "functionResponse")
_LISTS = ("messages", "contents", "choices", "candidates", "generations", "message", "new_message")
_TEXTS = {
    "user": ("input", "prompt", "question", "query", "task", "text", "args"),
    "assistant": ("output", "answer", "final_output", "response", "result", "completion", "content", "text"),
}
_LITERAL_CHARACTERS = 100_000


class Request(Struct, gc=False):
    """A tool call that a model asked for."""

    call_id: str
    name: str
    args: dict[str, Any]


class Answer(Struct, gc=False):
    """A tool's result, as a model was told it."""

    call_id: str
    name: str
    value: Any
    failed: bool


class Turn(Struct, gc=False):
    role: str
    text: str = ""
    requests: list[Request] = []
    answers: list[Answer] = []


def decoded(value: Any) -> Any:
    """The object or list that a text holds as JSON, encoded once or twice; anything else as it is."""
    if isinstance(value, str) and value[:1] in ("{", "[", '"'):
        try:
            return decoded(msgspec.json.decode(value))
        except (msgspec.DecodeError, UnicodeError):
            pass
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()


def arguments(value: Any) -> dict[str, Any]:
    """A tool's arguments, from JSON or from the Python literal that LangChain logs."""
    value = decoded(value)
    if isinstance(value, str) and value.startswith("{'") and len(value) < _LITERAL_CHARACTERS:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = msgspec.json.decode(msgspec.json.encode(ast.literal_eval(value)))
        except (ValueError, SyntaxError, TypeError, MemoryError, OverflowError):
            pass
    return value if isinstance(value, dict) else {} if value in (None, "") else {"input": value}


def turns(value: Any, role: str) -> list[Turn]:
    """The messages in an input or output of any shape. Bare text is taken to come from `role`."""
    value = decoded(value)
    if isinstance(value, str):
        return [Turn(role, value)] if value else []
    if isinstance(value, list | tuple):
        return [turn for item in value for turn in turns(item, role)]
    if not isinstance(value, dict):
        return []
    if isinstance(value.get("kwargs"), dict) and "content" in value["kwargs"]:
        value = {"type": value["id"][-1], **value["kwargs"]} if value.get("id") else value["kwargs"]
    elif isinstance(value.get("data"), dict) and "content" in value["data"]:
        value = {"type": value.get("type"), **value["data"]}
    if speaker := _ROLES.get(str(value.get("role") or value.get("type"))):
        return [_message(value, speaker)]
    kind = str(value.get("type"))
    if kind in _CALLS or kind in _RESULTS or any(value.get(key) for key in ("toolName", *_WRAPPED_CALLS)):
        return [_message({"parts": [value]}, "assistant")]
    if value.keys() & {"toolResult", "tool_calls", "toolCalls", "parts"}:
        return [_message({"parts": [value]} if "toolResult" in value else value, role)]
    system = first(value, "system", "instructions") if role == "user" else None
    opening = [Turn("system", system)] if isinstance(system, str) else []
    if kind in ("reasoning", "thinking") or (inner := first(value, *_LISTS, *_TEXTS[role])) is None:
        return opening
    return opening + turns(inner, role)


def _message(message: dict[str, Any], role: str) -> Turn:
    turn = Turn(role)
    content = first(message, "parts", "content", "contents", "blocks", "text")
    if role == "tool" and "parts" not in message and not _holds_results(content):
        turn.answers.append(_answer(message))
        return turn
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            part = _part(part, turn)
        if part and isinstance(part, str):
            texts.append(part)
    turn.text = "\n".join(texts)
    if not turn.requests and role == "assistant":
        extra = message.get("additional_kwargs")
        calls = first(message, "tool_calls", "toolCalls") or (isinstance(extra, dict) and extra.get("tool_calls"))
        calls = decoded(calls or [message.get("function_call")])
        turn.requests = [request for call in calls if isinstance(call, dict) and (request := _request(call)).name]
    return turn


def _holds_results(content: Any) -> bool:
    return isinstance(content, list) and any(
        isinstance(part, dict) and (str(part.get("type")) in _RESULTS or "toolResult" in part) for part in content
    )


def _part(part: dict[str, Any], turn: Turn) -> Any:
    """Adds a call or a result to the turn, or else returns the part's text."""
    kind = str(part.get("type") or "")
    if kind == "text":
        return first(part, "content", "text")
    if kind in _RESULTS or kind.endswith("_tool_result"):
        turn.answers.append(_answer(part))
    elif kind in _CALLS or "toolName" in part:
        if (request := _request(part)).name:
            turn.requests.append(request)
    elif isinstance(call := first(part, *_WRAPPED_CALLS), dict):
        turn.requests.append(_request(call))
    elif isinstance(result := first(part, *_WRAPPED_RESULTS), dict):
        turn.answers.append(_answer(result))
    elif kind not in ("reasoning", "thinking") and not part.get("thought"):
        return (part.get("message_content") or part).get("text")
    return None


def _call_id(part: dict[str, Any]) -> str:
    return str(first(part, "tool_call_id", "call_id", "tool_use_id", "toolCallId", "toolUseId", "id") or "")


def _request(call: dict[str, Any]) -> Request:
    call = call.get("tool_call") or call
    function = call["function"] if isinstance(call.get("function"), dict) else call
    given = first(function, "arguments", "args", "input", "server_tool_call")
    return Request(_call_id(call), str(first(function, "name", "toolName") or ""), arguments(given))


def _answer(part: dict[str, Any]) -> Answer:
    value = first(part, "response", "result", "output", "content", "contents", "server_tool_call_response")
    failed = bool(part.get("is_error") or part.get("isError")) or part.get("status") == "error"
    return Answer(_call_id(part), str(first(part, "name", "toolName") or ""), decoded(value), failed)


def tool_answer(output: Any) -> Answer:
    """A tool span's output, out of the message in which some frameworks wrap it."""
    output = decoded(output)
    if isinstance(output, dict):
        inner = output["data"] if output.get("type") == "tool" and isinstance(output.get("data"), dict) else output
        if "tool_call_id" in inner and "content" in inner:
            return _answer(inner)
        return Answer("", "", output, output.get("isError") is True or output.get("is_error") is True)
    return Answer("", "", output, False)
