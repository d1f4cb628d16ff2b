"""The tool calls that show in a Python agent's own requests to a model, and in the replies."""

import time
from typing import Any

from goldgate.production.traces.chat import Answer, Request, as_text, turns
from goldgate.trace import ToolCall

_LONGEST_TAIL = 200


class Overheard:
    """A call is heard of in the reply that asks for it or, when that was streamed, in the request with its result."""

    def __init__(self) -> None:
        self.calls: list[tuple[float, ToolCall]] = []
        """Each with its time, in seconds since the epoch."""
        self.forced: set[str] = set()
        """Tools that the model was made to call, which is a way to get a structured reply."""
        self._unanswered: dict[str, list[ToolCall]] = {}
        self._unread_replies: list[float] = []

    def request(self, body: dict[str, Any]) -> None:
        choice = body.get("tool_choice")
        if isinstance(choice, dict) and (name := (choice.get("function") or choice).get("name")):
            self.forced.add(name)
        requests, answers = _last_step(body.get("messages") or body.get("input"))
        if self._unread_replies and (new := [each for each in requests if not self._unanswered.get(each.call_id)]):
            self._add(new, self._unread_replies.pop())
        for answer in answers:
            if waiting := self._unanswered.get(answer.call_id):
                call = waiting.pop(0)
                call.result, call.error = answer.value, (as_text(answer.value) or "error") if answer.failed else None

    def reply(self, body: Any) -> None:
        """None for a reply that was streamed."""
        if body is None:
            self._unread_replies.append(time.time())
        else:
            self._add([request for turn in turns(body, "assistant") for request in turn.requests], time.time())

    def _add(self, requests: list[Request], at: float) -> None:
        step = len(self.calls)
        for request in requests:
            self.calls.append((at, call := ToolCall(request.name, request.args, step=step)))
            self._unanswered.setdefault(request.call_id, []).append(call)


def _last_step(messages: Any) -> tuple[list[Request], list[Answer]]:
    """The results that end a conversation, and the calls that they answer."""
    requests: list[Request] = []
    answers: list[Answer] = []
    for message in reversed(messages[-_LONGEST_TAIL:] if isinstance(messages, list) else []):
        for turn in turns(message, "user"):
            if turn.answers and not requests:
                answers[:0] = turn.answers
            elif turn.requests and answers:
                requests[:0] = turn.requests
            elif answers or turn.role == "assistant":
                return requests, answers
    return requests, answers
