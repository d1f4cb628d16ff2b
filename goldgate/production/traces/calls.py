"""The tool calls and model calls among a trace's spans, each counted once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from goldgate.production.traces.chat import Answer, Request, Turn, as_text
from goldgate.production.traces.conventions import Step, conversation, tool_use
from goldgate.production.traces.span import Span
from goldgate.trace import ToolCall


class Exchange(Struct, gc=False):
    """What a span was told, and what it said."""

    span: Span
    heard: list[Turn]
    said: list[Turn]


class Call(Struct, gc=False):
    request: Request
    start: float
    answer: Answer | None = None
    span: Span | None = None
    error: str | None = None
    asked: tuple[int, int] | None = None
    """The message that asked for it, and its place there."""


def exchange(span: Span) -> Exchange:
    return Exchange(span, conversation(span, "user"), conversation(span, "assistant"))


def covers(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end and outer.start < outer.end


def innermost(steps: Sequence[Step], parents: dict[str, str]) -> list[Step]:
    """The steps that have none of the others under them."""
    above: set[str] = set()
    for step in steps:
        parent = step.span.parent_id
        while parent and parent not in above:
            above.add(parent)
            parent = parents.get(parent, "")
    return [step for step in steps if step.span.span_id not in above]


def model_steps(steps: Sequence[Step], parents: dict[str, str]) -> list[Step]:
    """The calls to a model. A span that sums up others counts only where they give no tokens themselves."""
    metered = [step for step in steps if step.usage and (step.usage.all_input_tokens or step.usage.output_tokens)]
    counted = innermost(metered, parents)
    if len(metered) < sum(step.usage is not None for step in steps):
        known = {step.span.span_id for step in metered}
        silent = [step for step in innermost([s for s in steps if s.usage], parents) if step.span.span_id not in known]
        totals = {step.span.span_id for step in counted}
        counted += [step for step in silent if not totals or not _is_under(step.span, totals, parents)]
        counted.sort(key=lambda step: step.span.start)
    return without_twins(counted)


def _is_under(span: Span, ids: set[str], parents: dict[str, str]) -> bool:
    parent = span.parent_id
    for _ in parents:
        if not parent or parent in ids:
            break
        parent = parents.get(parent, "")
    return parent in ids


def without_twins(steps: Sequence[Step]) -> list[Step]:
    """Where a framework and the provider's client both recorded one call, keeps one of the two."""
    kept: list[Step] = []
    for step in steps:
        twin = next((n for n in range(max(0, len(kept) - 8), len(kept)) if _same_call(kept[n], step)), None)
        if twin is None:
            kept.append(step)
        elif step.usage and step.usage.all_input_tokens:
            kept[twin] = step
    return kept


def _same_call(outer: Step, inner: Step) -> bool:
    if outer.span.scope == inner.span.scope or not covers(outer.span, inner.span):
        return False
    said = [
        [(turn.text, [(call.name, call.args) for call in turn.requests]) for turn in conversation(span, "assistant")]
        for span in (outer.span, inner.span)
    ]
    if all(said):
        return said[0] == said[1]
    tokens = [(step.usage.all_input_tokens, step.usage.output_tokens) for step in (outer, inner) if step.usage]
    return len(tokens) == 2 and tokens[0] == tokens[1] != (0, 0)


def gather_calls(steps: Sequence[Step], exchanges: Sequence[Exchange]) -> tuple[list[Call], list[Request]]:
    """The calls that ran, in order, and the requests that show no sign of having run.

    A call ran if it has a span or a result. In a trace with no tool span at all, every request is taken to have run.
    """
    calls = _from_spans(step for step in steps if step.kind == "tool")
    instrumented = bool(calls)
    unclaimed: dict[str, list[Call]] = defaultdict(list)
    for call in calls:
        unclaimed[call.request.name].append(call)
    answers = Answers(exchanges)
    unanswered, seen = [], set()
    asking = [(source.span, turn) for source in exchanges for turn in source.said if turn.requests]
    for number, (span, turn) in enumerate(asking):
        for place, request in enumerate(turn.requests):
            if request.call_id:
                if (identity := (request.call_id, request.name, as_text(request.args))) in seen:
                    continue
                seen.add(identity)
            if match := _claim(unclaimed[request.name], request):
                match.asked = (number, place)
                if not match.request.args or match.request.args == {"input": request.args}:
                    match.request.args = request.args
                if match.answer and match.answer.value is None and not match.answer.failed:
                    match.answer = answers.to(request) or match.answer
            elif (answer := answers.to(request)) or not instrumented:
                calls.append(Call(request, span.end, answer, asked=(number, place)))
            else:
                unanswered.append(request)
    calls.sort(key=lambda call: (call.start, call.asked or (0, 0)))
    return calls, unanswered


def _from_spans(steps: Iterable[Step]) -> list[Call]:
    calls: list[Call] = []
    for step in steps:
        span, (request, answer) = step.span, tool_use(step.span)
        # Google's ADK adds a span that stands for all the calls of a parallel step.
        if not request.name.startswith("(merged") and not any(_is_again(call, span, request) for call in calls[-8:]):
            calls.append(Call(request, span.start, answer, span, step.error))
    return calls


def _is_again(call: Call, span: Span, request: Request) -> bool:
    """One run of a tool, recorded by two layers. A retry under the same id is a second call."""
    if call.span is None or call.request.name != request.name:
        return False
    if request.call_id and call.request.call_id:
        return request.call_id == call.request.call_id and covers(call.span, span)
    alike = call.request.args == request.args or not call.request.args or not request.args
    return alike and span.parent_id == call.span.span_id


def _claim(candidates: list[Call], request: Request) -> Call | None:
    """Takes the span that ran a request: by id, else by arguments, else the first that no other id is on."""
    fallback = None
    for position, call in enumerate(candidates):
        if request.call_id and call.request.call_id == request.call_id:
            return candidates.pop(position)
        other_id = bool(call.request.call_id and request.call_id)
        rank = (call.request.args != request.args and (other_id or bool(call.request.args)), other_id, position)
        fallback = min(fallback or rank, rank)
        if rank[:2] == (False, False) and not call.request.call_id:
            break
    return None if fallback is None or fallback[:2] == (True, True) else candidates.pop(fallback[2])


class Answers:
    """The tool results that appear in messages."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self._by_id: dict[str, Answer] = {}
        self._by_name: dict[str, list[Answer]] = defaultdict(list)
        for source in exchanges:
            # Each input repeats the earlier results, so those without an id are taken only from its end.
            fresh = max((n for n, turn in enumerate(source.heard) if turn.role == "assistant"), default=0)
            for position, turn in enumerate(source.heard + source.said):
                for answer in turn.answers:
                    if answer.call_id:
                        self._by_id[answer.call_id] = answer
                    elif position >= fresh and answer.name:
                        self._by_name[answer.name].append(answer)

    def to(self, request: Request) -> Answer | None:
        named = self._by_name.get(request.name)
        return self._by_id.get(request.call_id) or (named.pop(0) if named else None)


def tool_calls(calls: Sequence[Call], origin: float) -> list[ToolCall]:
    """Calls share a step when one message asked for them, or when they ran side by side."""
    made = []
    step = 0
    for position, call in enumerate(calls):
        step += bool(position) and not _parallel(calls[position - 1], call)
        result = call.answer.value if call.answer else None
        error = call.error or ((as_text(result) or "error") if call.answer and call.answer.failed else None)
        made.append(ToolCall(call.request.name, call.request.args, result, error, step))
        if call.span and call.span.start and call.span.end:
            made[-1].started_seconds = round(call.span.start - origin, 6)
            made[-1].seconds = round(max(0.0, call.span.end - call.span.start), 6)
    return made


def _parallel(earlier: Call, later: Call) -> bool:
    if earlier.asked and later.asked and earlier.asked[0] == later.asked[0]:
        return True
    one, other = earlier.span, later.span
    return bool(one and other and one.parent_id == other.parent_id and other.start < one.end)
