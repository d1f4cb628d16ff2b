import gzip
import json
import random

import pytest

from goldgate.errors import InputError
from goldgate.production.traces.bundle import Bundle
from goldgate.production.traces.ingest import import_file
from goldgate.production.traces.reading import Rejected, read_pieces
from support.processes import goldgate, shared_data
from support.traffic import as_lines, record, span, traffic_project

# Read off the files: the tool spans by start time, and the sums over the innermost spans that state tokens.
PUBLIC = {
    "agent-prism/quo_tav_agent.json.gz": (["tavily_search", "tavily_extract"], 0, 0),
    "agent-prism/rag_earnings_agent.json": ([], 629, 19),
    "langfuse/claude-agent-2025-12-22.trace.json": (["mcp__weather__get_weather"] * 2, 19 + 15, 29 + 53 + 56 + 94),
    "langfuse/langgraph-python-2025-08-22.trace.json": (["Web-Search"], 60 + 108, 15 + 51),
    "langfuse/openai-agents-2025-09-30.trace.json": (["get_weather"], 55 + 85, 15 + 29),
    "langfuse/pydantic-ai-tools-2025-12-04.trace.json": (
        ["get_pun_suggestion", "get_dad_joke_suggestion", "get_one_liner_suggestion"],
        265 + 417 + 502 + 131,
        73 + 53 + 14 + 69,
    ),
    "langfuse/vercel-aisdk-2025-11-17.trace.json": (["getWeather"], 62, 85),
    "strands-evals/claude_live_spans.json": (["Agent", "Agent", "Bash", "Bash", "Agent", "Bash"], 132, 850),
    "strands-evals/openai_agents_genai_live_spans.json": (
        ["ask_research_specialist", "lookup_stock_price", "ask_math_specialist", *["multiply_numbers"] * 2],
        225 + 141 + 174 + 275 + 187 + 217 + 246 + 405,
        23 + 17 + 18 + 24 + 20 + 20 + 98 + 33,
    ),
    "strands-evals/openinference_live_spans.json": (["finish"], 0, 0),
    "strands-evals/otel_genai_convention_spans.json": (["get_weather"] * 2, 80 + 120, 25 + 35),
    "strands-evals/pydantic_ai_live_spans.json": (["get_weather"], 588 + 663, 53 + 25),
}


def only_trace(path, shuffled=False):
    pieces, bundle = list(read_pieces(path)), Bundle("t")
    assert not [piece for piece in pieces if isinstance(piece, Rejected)]
    for piece in random.Random(1).sample(pieces * 2, 2 * len(pieces)) if shuffled else pieces:
        bundle.add(piece)
    return bundle.trace()


@pytest.fixture
def read(tmp_path):
    def reading(content):
        (tmp_path / "traces.json").write_text(json.dumps(content))
        return only_trace(tmp_path / "traces.json")

    return reading


def chat(span_id, start, heard=(), said=(), **more):
    messages = {"input__messages": list(heard), "output__messages": list(said)}
    return span("t", span_id, "root", start, start + 1, operation__name="chat", **messages, **more)


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def asks(call_id, name, **args):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": call_id, "name": name, "arguments": args}]}


def told(call_id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": response}]}


def tool(span_id, start, name, **more):
    return span("t", span_id, "root", start, start + 1, operation__name="execute_tool", tool__name=name, **more)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_traces_have_their_tool_calls_and_tokens_in_any_order_of_spans(name):
    path = shared_data(f"traces-{name}")
    trace = only_trace(path)
    assert ([call.name for call in trace.tool_calls], trace.input_tokens, trace.output_tokens) == PUBLIC[name]
    assert trace.input
    assert only_trace(path, shuffled=True) == trace


def test_the_reply_is_the_one_that_the_user_got():
    trace = only_trace(shared_data("traces-strands-evals/openinference_live_spans.json"))
    assert trace.output == "Taipei is warmer than Seattle overall."
    assert trace.metadata["requested_but_not_run"] == ["get_weather"]
    delegating = only_trace(shared_data("traces-strands-evals/openai_agents_genai_live_spans.json"))
    assert len(delegating.replies) == 1


def test_a_call_that_two_libraries_recorded_counts_once():
    assert len(only_trace(shared_data("traces-agent-prism/quo_tav_agent.json.gz")).model_calls) == 3


def test_import_needs_no_project_and_lists_known_traces_again(tmp_path):
    line = record(tool_calls=["lookup", {"name": "refund", "arguments": '{"id": 1}'}], input_tokens=7, output_tokens=2)
    (tmp_path / "t.jsonl").write_text(as_lines([line]))
    first, second = (goldgate("traces", "import", "t.jsonl", "--json", cwd=tmp_path).json for _ in range(2))
    assert (first["new"], second["new"], second["duplicates"]) == (1, 0, 1)
    [listed] = second["traces"]
    assert (listed["tool_calls"], listed["input_tokens"], listed["output_tokens"]) == (["lookup", "refund"], 7, 2)


def test_a_parents_tokens_do_not_add_to_its_childrens(read):
    agent = span("t", "root", operation__name="invoke_agent", usage__input_tokens=300)
    between = span("t", "step", "root")
    deep = {**chat("b", 2, usage__input_tokens=200), "parent_span_id": "step"}
    assert read([agent, between, chat("a", 0, usage__input_tokens=100), deep]).input_tokens == 300
    assert read([agent, chat("a", 0)]).input_tokens == 300


@pytest.mark.parametrize("stated", [1000, 100])
def test_cached_tokens_cost_the_same_within_the_input_or_beside_it(tmp_path, stated):
    price = {"m": {"input": 3, "cache_read": 0.3, "output": 15}}
    usage = {"usage__input_tokens": stated, "usage__cache_read__input_tokens": 900, "usage__output_tokens": 100}
    (tmp_path / "t.jsonl").write_text(as_lines([chat("a", 0, request__model="m", **usage)]))
    rows = []
    import_file(traffic_project(tmp_path, {"costs": {"models": price}}), tmp_path / "t.jsonl", each=rows.append)
    assert (rows[0].input_tokens, rows[0].cost_usd) == (1000, pytest.approx(0.00207))


@pytest.mark.parametrize(
    "details",
    [
        {"input": 400, "input_cached_tokens": 600, "output": 70, "output_reasoning_tokens": 30, "total": 1100},
        {"input": 400, "cache_read_input_tokens": 600, "output": 100, "total": 1100},
        {"input": 1000, "prompt_details.cache_read": 600, "output": 100, "total": 1100},
    ],
)
def test_langfuse_buckets_add_up_to_its_total(read, details):
    generation = {"id": "g", "type": "GENERATION", "startTime": "2026-01-01T00:00:00Z", "usageDetails": details}
    [call] = read({"id": "t", "observations": [generation]}).model_calls
    assert (call.input_tokens, call.cache_read_tokens, call.output_tokens) == (400, 600, 100)


def test_langfuse_thumbs_are_feedback_and_its_evaluators_are_not(read):
    scores = [
        {"name": "user-feedback", "value": 0, "source": "API", "comment": "Wrong order"},
        {"name": "hallucination", "value": 0, "source": "EVAL"},
    ]
    trace = read({"id": "t", "input": "hi", "output": "hello", "sessionId": "s", "observations": [], "scores": scores})
    assert [(item.kind, item.text) for item in trace.feedback] == [("complaint", "Wrong order")]
    assert (trace.input, trace.output, trace.session_id) == ("hi", "hello", "s")


def test_a_call_in_a_message_and_in_a_span_counts_once_and_earlier_turns_do_not(read):
    history = [text("user", "old"), asks("c0", "lookup"), told("c0", "ok"), text("user", "pay")]
    first = chat("a", 0, history, [asks("c1", "pay", amount=5)])
    last = chat("b", 4, [*history, asks("c1", "pay", amount=5), told("c1", "paid")], [text("assistant", "Done")])
    for spans in (
        [first, last],
        [first, tool("x", 2, "pay", tool__call__id="c1"), last],
        [first, tool("x", 2, "pay"), last],
    ):
        assert [(call.name, call.args, call.result) for call in read(spans).tool_calls] == [
            ("pay", {"amount": 5}, "paid")
        ]


def test_a_retry_under_the_same_id_is_a_second_call(read):
    failed = {**tool("x", 0, "pay", tool__call__id="c1"), "status": {"code": 2, "message": "timeout"}}
    trace = read([span("t", "root", end=5), failed, tool("y", 2, "pay", tool__call__id="c1")])
    assert [(call.error, call.step) for call in trace.tool_calls] == [("timeout", 0), (None, 1)]
    assert trace.error is None


def test_only_an_error_that_reached_the_user_fails_the_trace(read):
    failed = {**chat("a", 0, [text("user", "hi")]), "status": {"code": "ERROR", "description": "overloaded"}}
    root = span("t", "root", end=5)
    assert read([root, failed]).error == "overloaded"
    assert read([root, failed, chat("b", 2, [text("user", "hi")], [text("assistant", "Hello")])]).error is None


def test_deprecated_attributes_and_message_events_are_read(read):
    flattened = {"prompt__0__role": "user", "prompt__0__content": "hi", "usage__prompt_tokens": "9"}
    calls = {"completion__0__tool_calls__0__name": "find", "completion__0__tool_calls__0__arguments": '{"q": 1}'}
    trace = read([span("t", "a", request__model="m", **flattened, **calls)])
    assert (trace.input, trace.input_tokens, trace.tool_calls[0].args) == ("hi", 9, {"q": 1})
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "hi"}]'}},
        {"name": "gen_ai.choice", "attributes": {"message": '[{"text": "On it"}, {"toolUse": {"name": "find"}}]'}},
    ]
    trace = read([{**span("t", "a", operation__name="chat"), "events": events}])
    assert (trace.input, trace.output, trace.tool_calls[0].name) == ("hi", "On it", "find")


def test_chat_messages_in_jsonl_bring_their_tool_calls(read):
    call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"q": 1}'}}
    messages = [
        {"role": "user", "content": "hi"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "found"},
        {"role": "assistant", "content": "Here"},
    ]
    trace = read({"trace_id": "t", "messages": messages})
    assert (trace.output, trace.tool_calls[0].result, trace.messages[-1].after_calls) == ("Here", "found", 1)


def test_a_failure_that_the_service_reports_is_a_complaint(read):
    assert [[item.kind for item in read(record(success=said)).feedback] for said in (True, False)] == [
        [],
        ["complaint"],
    ]


def test_spans_that_are_each_others_parents_do_not_hang(read):
    usage = {"operation__name": "chat", "usage__input_tokens": 5}
    spans = [span("t", "a", "b"), span("t", "b", "a"), span("t", "c", "a", **usage), chat("d", 3)]
    assert read(spans).input_tokens == 5


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: as_lines(rows).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda rows: as_lines(rows).encode("utf-16"),
        lambda rows: gzip.compress(b"\n\n" + as_lines(rows).encode()),
        lambda rows: json.dumps(rows, indent=2).encode(),
        lambda rows: ("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]").encode(),
        lambda rows: "\n".join(json.dumps(row, indent=4) for row in rows).encode(),
        lambda rows: json.dumps({"traces": rows}).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "traces").write_bytes(saved([record(input="환불해 주세요"), record(input="배송")]))
    assert [piece.input for piece in read_pieces(tmp_path / "traces")] == ["환불해 주세요", "배송"]


@pytest.mark.parametrize("content", ["", "[]", '{"a": 1}', "case_id,input\n1,hi\n", "[" * 100_000, '[{"input": "cut'])
def test_a_file_with_no_trace_is_bad_input(tmp_path, content):
    (tmp_path / "file.json").write_text(content)
    with pytest.raises(InputError, match=r"There is no trace in .*file\.json"):
        import_file(traffic_project(tmp_path), tmp_path / "file.json")
