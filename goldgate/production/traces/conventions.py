"""What a span means, by the GenAI conventions (present and deprecated), OpenInference and the Vercel AI SDK."""

import math
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from goldgate.production.traces.chat import Answer, Request, Turn, arguments, as_text, decoded, tool_answer, turns
from goldgate.production.traces.span import Span, first
from goldgate.trace import ModelCall

Kind = Literal["model", "tool", "other"]

_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
_MODEL_KINDS = {"llm", "chat", "text_completion", "generate_content", "completion", "generation", "call_llm"}
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_MODEL_NAME = (
    "gen_ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "ai.model.id",
    "embedding.model_name",
)
_INPUT = (
    "gen_ai.usage.input_tokens",
    "llm.token_count.prompt",
    "gen_ai.usage.prompt_tokens",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
    "gen_ai.aggregated_usage.input_tokens",
)
_OUTPUT = (
    "gen_ai.usage.output_tokens",
    "llm.token_count.completion",
    "gen_ai.usage.completion_tokens",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
    "gen_ai.aggregated_usage.output_tokens",
)
_CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.details.cache_read_tokens",
    "ai.usage.cachedInputTokens",
)
_CACHE_WRITE = (
    "gen_ai.usage.cache_creation.input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.details.cache_write_tokens",
)
_TOTAL = ("gen_ai.usage.total_tokens", "llm.token_count.total", "llm.usage.total_tokens")
_COST = ("gen_ai.usage.cost", "llm.cost.total", "operation.cost")
USAGE_KEYS = frozenset((*_INPUT, *_OUTPUT, *_CACHE_READ, *_CACHE_WRITE, *_TOTAL))
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "ai.toolCall.args",
    "gcp.vertex.agent.tool_call_args",
    "input.value",
    "traceloop.entity.input",
)
_RESULT = (
    "gen_ai.tool.call.result",
    "tool_response",
    "ai.toolCall.result",
    "gcp.vertex.agent.tool_response",
    "output.value",
    "traceloop.entity.output",
)
# For each direction: the attribute that holds all messages, the prefixes of flattened ones, and looser attributes.
_MESSAGES = {
    "user": (
        "gen_ai.input.messages",
        ("llm.input_messages.", "gen_ai.prompt."),
        ("input.value", "gen_ai.prompt", "ai.prompt.messages", "ai.prompt", "gcp.vertex.agent.llm_request"),
    ),
    "assistant": (
        "gen_ai.output.messages",
        ("llm.output_messages.", "gen_ai.completion."),
        (
            "output.value",
            "gen_ai.completion",
            "final_result",
            "ai.response.toolCalls",
            "ai.response.text",
            "gcp.vertex.agent.llm_response",
        ),
    ),
}
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_MOST_TOKENS = 10**12


class Step(Struct, gc=False):
    """A span, understood."""

    span: Span
    kind: Kind
    error: str | None
    usage: ModelCall | None
    """Also on a span that only sums up the calls under it."""


def understand(span: Span) -> Step:
    for name, attributes in span.events:
        if name.startswith(("gen_ai.client.inference", "gen_ai.content.")):
            span = replace(span, attributes=attributes | span.attributes)
    values = span.attributes
    declared = str(first(values, *_KIND_KEYS) or "").lower()
    kind: Kind = "other"
    if declared in ("tool", "execute_tool") or (declared in ("", "span") and first(values, *_TOOL_NAME)):
        kind = "tool"
    elif declared in _MODEL_KINDS or (declared in ("", "span") and first(values, *_MODEL_NAME)):
        kind = "model"
    error = _error(span)
    return Step(span, kind, error, None if kind == "tool" else _usage(span, kind, error))


def _error(span: Span) -> str | None:
    kind = span.attributes.get("error.type")
    if span.error is None and not kind:
        return None
    raised = next((attributes for name, attributes in span.events if name == "exception"), {})
    detail = ": ".join(str(raised[key]) for key in ("exception.type", "exception.message") if raised.get(key))
    return span.error or detail or str(kind or "error")


def _amount(values: dict[str, Any], keys: tuple[str, ...]) -> float | None:
    value = first(values, *keys)
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) and 0 <= number < _MOST_TOKENS else None


def _usage(span: Span, kind: Kind, error: str | None) -> ModelCall | None:
    values = span.attributes
    given, output = int(_amount(values, _INPUT) or 0), int(_amount(values, _OUTPUT) or 0)
    if kind != "model" and not given and not output:
        return None
    read, written = int(_amount(values, _CACHE_READ) or 0), int(_amount(values, _CACHE_WRITE) or 0)
    cached = read + written
    # The conventions count cached tokens within the input, but some libraries pass on Anthropic's counts unchanged.
    apart = cached and (cached > given or _amount(values, _TOTAL) == given + cached + output)
    return ModelCall(
        str(first(values, *_MODEL_NAME) or ""),
        str(first(values, "gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system") or ""),
        given if apart else given - cached,
        read,
        written,
        output,
        _amount(values, _COST),
        error=error,
    )


def conversation(span: Span, role: str) -> list[Turn]:
    """What went into a span (`user`) or came out of it (`assistant`)."""
    values = span.attributes
    whole, prefixes, loose = _MESSAGES[role]
    found = (
        turns(values.get(whole), role)
        or _flattened(values, prefixes, role)
        or _from_events(span, role)
        or turns(first(values, *loose), role)
    )
    if role == "user" and (instructions := values.get("gen_ai.system_instructions")):
        parts = decoded(instructions)
        found = turns({"role": "system", "parts": parts}, role) + [turn for turn in found if turn.role != "system"]
    return found


def _flattened(values: dict[str, Any], prefixes: tuple[str, ...], role: str) -> list[Turn]:
    """From keys such as `llm.output_messages.0.message.role`."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        if key.startswith(prefixes):
            *path, leaf = key.split(".", 12)[2:]
            node = tree
            for part in path:
                if not isinstance(node.get(part), dict):
                    node[part] = {}
                node = node[part]
            node.setdefault(leaf, value)
    messages = _listed({key: value for key, value in tree.items() if key.isdecimal()}) if tree else ()
    return turns([{"role": role, **item.get("message", item)} for item in messages if isinstance(item, dict)], role)


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(value) for key, value in node.items()}


def _from_events(span: Span, role: str) -> list[Turn]:
    found = []
    for name, values in span.events:
        if role == "user" and name in _EVENT_ROLES:
            found += turns({**values, "role": _EVENT_ROLES[name], "content": _blocks(values.get("content"))}, role)
        elif role == "assistant" and name == "gen_ai.choice":
            message = decoded(first(values, "message", "content"))
            whole = message if isinstance(message, dict) else {"content": message}
            found += turns({**whole, "role": role}, role)
    return found


def _blocks(content: Any) -> Any:
    blocks = decoded(content)
    return blocks if isinstance(blocks, list) else content


def tool_use(span: Span) -> tuple[Request, Answer]:
    values = span.attributes
    name = first(values, *_TOOL_NAME, "traceloop.entity.name") or span.name.removeprefix("execute_tool ")
    given, output = first(values, *_ARGUMENTS), first(values, *_RESULT)
    for event, details in span.events:
        if event == "gen_ai.tool.message" and given is None:
            given = details.get("content")
        elif event == "gen_ai.choice" and output is None:
            output = details.get("message")
    answer = tool_answer(output)
    if given is None and output is None:
        asked = [request for turn in conversation(span, "user") for request in turn.requests]
        told = [found for turn in conversation(span, "assistant") for found in turn.answers]
        given, answer = asked[0].args if asked else None, told[0] if told else answer
    answer.failed |= first(values, "gen_ai.tool.status", "tool.status") == "error"
    call_id = first(values, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id") or answer.call_id
    return Request(as_text(call_id), as_text(name), arguments(given)), answer
