"""Python agents that call an SDK or a framework by themselves."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
import openai
import pytest
from pydantic_ai import Agent, ModelHTTPError, ToolOutput

from goldgate import InputError
from goldgate.agents.stage import Stage
from goldgate.agents.standin import Answer, Failure, StandIn, tool_use
from goldgate.agents.stimulus import Stimulus
from goldgate.errors import RunStopped, Unavailable
from support.processes import write_files
from support.shop import PRICES, STATE, TOOLS, USAGE, look_then_refund
from support.stages import attempt, play, play_all, setup

MODEL = "claude-sonnet-5-6"
STEPS = [("lookup", 0), ("lookup", 0), ("refund", 1)]


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start(script):
        servers.append(server := StandIn(script).__enter__())
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        return server

    monkeypatch.setenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content")
    yield start
    for server in servers:
        server.__exit__()


def metered(request):
    return Answer(look_then_refund(request), usage=USAGE)


def ask(message, **options):
    with anthropic.Anthropic(**options) as client:
        reply = client.messages.create(model=MODEL, max_tokens=99, messages=[{"role": "user", "content": message}])
    return reply.content[0].text


def bare_loop(message, tools, run):
    messages = [{"role": "user", "content": message}]
    with anthropic.Anthropic() as client:
        while True:
            reply = client.messages.create(model=MODEL, max_tokens=99, tools=tools, messages=messages)
            uses = [block for block in reply.content if block.type == "tool_use"]
            if not uses:
                return reply.content[0].text
            results = [{"type": "tool_result", "tool_use_id": use.id, "content": run(use)} for use in uses]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def sdk_with_world(message, world):
    return bare_loop(message, world.tools, lambda use: world.answer(use.name, use.input)[0])


def sdk_with_own_tools(message):
    return bare_loop(message, [], lambda use: "ok")


async def framework_with_world(message, world):
    return await Agent(f"anthropic:{MODEL}", tools=world.functions).run(message)


async def framework_with_own_tools(message):
    def lookup(order_id: str) -> str:
        return "found"

    def refund(order_id: str, amount: int) -> str:
        return "sent"

    return await Agent(f"anthropic:{MODEL}", tools=[lookup, refund]).run(message)


def openai_with_own_tools(message):
    messages = [{"role": "user", "content": message}]
    with openai.OpenAI() as client:
        while (reply := client.chat.completions.create(model=MODEL, messages=messages).choices[0].message).tool_calls:
            messages += [reply, *({"role": "tool", "tool_call_id": c.id, "content": "ok"} for c in reply.tool_calls)]
    return reply.content


def streaming_with_own_tools(message):
    messages = [{"role": "user", "content": message}]
    with anthropic.Anthropic() as client:
        while True:
            with client.messages.stream(model=MODEL, max_tokens=99, messages=messages) as stream:
                reply = stream.get_final_message()
            if not (uses := [block for block in reply.content if block.type == "tool_use"]):
                return reply.content[0].text
            results = [{"type": "tool_result", "tool_use_id": use.id, "content": "ok"} for use in uses]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


@pytest.mark.parametrize(
    ("agent", "spans_have_content"),
    [
        *(
            (agent, True)
            for agent in (sdk_with_world, sdk_with_own_tools, framework_with_world, framework_with_own_tools)
        ),
        *(
            (agent, False)
            for agent in (sdk_with_world, sdk_with_own_tools, openai_with_own_tools, streaming_with_own_tools)
        ),
    ],
)
def test_model_calls_tool_calls_tokens_and_cost_reach_the_trace_once(serve, monkeypatch, agent, spans_have_content):
    serve(metered)
    if not spans_have_content:
        monkeypatch.delenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE")
    stimuli = [Stimulus(str(number), "hi", initial_state=STATE) for number in range(3)]
    for trace, error in play_all(Stage(setup(costs=PRICES), agent, TOOLS), stimuli):
        assert error is None
        assert [(call.name, call.step) for call in trace.tool_calls] == STEPS
        assert trace.tool_calls[2].args == {"order_id": "A1", "amount": 3000} and trace.tool_calls[2].writes
        assert (len(trace.model_calls), trace.input_tokens, trace.output_tokens) == (3, 3000, 300)
        assert trace.cost_usd == pytest.approx(3 * 0.00207)
        assert trace.output.startswith("Done: ") and trace.messages[-1].after_calls == 3


def test_a_frameworks_tool_that_wraps_a_worlds_tool_counts_once(serve):
    serve(lambda request: [tool_use("find")] if len(request["messages"]) == 1 else "ok")

    async def agent(message, world):
        def find() -> dict:
            return world.call("lookup", order_id="A1")

        return await Agent(f"anthropic:{MODEL}", tools=[find]).run(message)

    assert [call.name for call in play(agent, TOOLS, initial_state=STATE).tool_calls] == ["lookup"]


@pytest.mark.parametrize(("asked", "made"), [(["find"], ["lookup"]), (["find", "wipe"], ["find", "wipe", "lookup"])])
def test_a_bare_loops_tool_that_wraps_a_worlds_tool_counts_once_and_hides_no_other(serve, asked, made):
    serve(lambda request: [tool_use(name) for name in asked] if len(request["messages"]) == 1 else "ok")

    def agent(message, world):
        return bare_loop(message, [], lambda use: str(use.name == "find" and world.call("lookup", order_id="A1")))

    assert [call.name for call in play(agent, TOOLS, initial_state=STATE).tool_calls] == made


def test_a_call_that_the_agent_kept_from_the_world_was_not_made(serve):
    serve(look_then_refund)

    def guarded(message, world):
        def run(use):
            return "Not allowed." if use.name == "refund" else world.answer(use.name, use.input)[0]

        return bare_loop(message, world.tools, run)

    assert [call.name for call in play(guarded, TOOLS, initial_state=STATE).tool_calls] == ["lookup", "lookup"]


def test_a_repeated_call_counts_twice_from_a_server_that_repeats_its_ids(serve):
    use = {**tool_use("refund", order_id="A1", amount=1), "id": "call_0"}
    serve(lambda request: [use] if len(request["messages"]) < 5 else "ok")
    assert [(call.name, call.result) for call in play(sdk_with_own_tools, TOOLS).tool_calls] == [("refund", "ok")] * 2


def test_a_tool_that_only_shapes_the_reply_is_no_call(serve):
    serve(lambda request: [tool_use(request["tools"][0]["name"], response=7)])

    def forcing(message):
        tools, choice = [{"name": "extract", "input_schema": {}}], {"type": "tool", "name": "extract"}
        messages = [{"role": "user", "content": message}]
        with anthropic.Anthropic() as client:
            reply = client.messages.create(
                model=MODEL, max_tokens=9, messages=messages, tools=tools, tool_choice=choice
            )
        return reply.content[0].input["response"]

    async def typed(message):
        return await Agent(f"anthropic:{MODEL}", output_type=ToolOutput(int)).run(message)

    assert [(trace.output, trace.tool_calls) for trace in (play(forcing), play(typed))] == [("7", [])] * 2


def test_a_stream_that_breaks_off_is_the_providers_failure():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: 99\r\n\r\nevent:")

    def agent(message):
        with anthropic.Anthropic(base_url=f"http://127.0.0.1:{server.server_port}") as client:
            return list(client.messages.create(model=MODEL, max_tokens=9, messages=[], stream=True))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert isinstance(attempt(agent)[1], Unavailable)


def test_a_streamed_call_is_metered_through_its_span(serve):
    serve(lambda request: Answer("streamed", usage=USAGE))

    def agent(message):
        messages = [{"role": "user", "content": message}]
        with anthropic.Anthropic() as client, client.messages.stream(model=MODEL, max_tokens=9, messages=messages) as s:
            return s.get_final_text()

    trace = play(agent, sections={"costs": PRICES})
    assert (trace.output, len(trace.model_calls), trace.cost_usd) == ("streamed", 1, pytest.approx(0.00207))


def test_the_openai_sdk_which_has_no_spans_is_metered_too(serve):
    serve(lambda request: Answer("hello", usage=USAGE))

    def agent(message):
        with openai.OpenAI() as client:
            return client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": message}]).id

    assert play(agent, sections={"costs": PRICES}).cost_usd == pytest.approx(0.00207)


def test_a_call_from_the_agents_own_thread_is_counted_or_else_makes_the_cost_unknown(serve):
    import asyncio

    serve(lambda request: Answer("ok", usage=USAGE))

    async def agent(message, world):
        world.add_cost(1)
        await asyncio.sleep(0)
        if message == "pool":
            with ThreadPoolExecutor(1) as pool:
                return await asyncio.wrap_future(pool.submit(ask, message))
        (thread := threading.Thread(target=ask, args=[message])).start()
        return await asyncio.to_thread(thread.join)

    assert play(agent, sections={"costs": PRICES}).cost_usd == pytest.approx(1.00207)
    together = play_all(Stage(setup(costs=PRICES), agent, ()), [Stimulus("a", "hi"), Stimulus("b", "hi")])
    assert [trace.cost_usd for trace, _ in together] == [None, None]
    together = play_all(Stage(setup(costs=PRICES), agent, ()), [Stimulus("a", "pool"), Stimulus("b", "pool")])
    assert [trace.cost_usd for trace, _ in together] == pytest.approx([1.00207] * 2)


def apologising(message):
    try:
        return ask(message, max_retries=0)
    except anthropic.APIError:
        return "Sorry."


async def framework(message):
    return await Agent(f"anthropic:{MODEL}").run(message)


@pytest.mark.parametrize("agent", [apologising, framework])
@pytest.mark.parametrize(
    ("failure", "meaning"),
    [
        (Failure(429, retry_after=0), Unavailable),
        (Failure(529, retry_after=0.001), Unavailable),
        (Failure(401), InputError),
        (Failure(402), RunStopped),
    ],
)
def test_a_providers_failure_is_not_the_agents_whether_raised_wrapped_or_swallowed(
    serve, monkeypatch, agent, failure, meaning
):
    monkeypatch.setattr("goldgate.agents.pacing._MAX_REFUSALS", 2)
    serve(lambda request: failure)
    assert isinstance(attempt(agent)[1], meaning)


def test_a_provider_that_cannot_be_reached_is_unavailable_and_a_bad_request_is_the_agents(serve):
    assert isinstance(attempt(lambda message: ask(message, max_retries=0))[1], Unavailable)
    serve(lambda request: Failure(400))
    assert isinstance(attempt(ask)[1], anthropic.BadRequestError)


def test_throttling_is_waited_out_even_for_an_agent_with_no_retries(serve):
    answers = [Failure(429, retry_after=0), "Fine."]
    serve(lambda request: answers.pop(0))
    assert play(apologising).output == "Fine."


def test_an_injected_fault_meets_the_agents_own_retries_and_counts_against_it(serve):
    server = serve(lambda request: "Fine.")
    faults = [{"kind": "model_rate_limit"}]
    survived = play(ask, faults=faults)
    assert [call.error is None for call in survived.model_calls] == [False, True] and len(server.requests) == 1
    assert survived.cost_usd > 0 and "retry_wait" in survived.phase_seconds
    assert isinstance(attempt(lambda message: ask(message, max_retries=0), faults=faults)[1], anthropic.RateLimitError)
    assert isinstance(attempt(framework, faults=[{"kind": "model_overloaded", "times": 9}])[1], ModelHTTPError)


LATE = """
def answer(message):
    import anthropic
    reply = anthropic.Anthropic().messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "x"}])
    return reply.stop_reason
"""
PLAY = """
import json, sys
from goldgate.agents.coroutines import drive
from goldgate.agents.stage import Stage, StageSetup
from goldgate.agents.stimulus import Stimulus
scene = Stage(StageSetup({"python": "late:answer"}, ".", ".")).scene(Stimulus("a", "hi"), 0, lambda event: None)
heavy = sorted({"pydantic", "asyncio", "opentelemetry"} & set(sys.modules))
drive(scene.play())
print(json.dumps([heavy, len(scene.finish().model_calls), [call.name for call in scene.finish().tool_calls]]))
"""


def test_a_worker_starts_light_and_still_sees_an_sdk_that_is_imported_late(serve, tmp_path):
    serve(lambda request: [tool_use("delete")])
    done = subprocess.run(
        [sys.executable, "-c", PLAY], cwd=write_files(tmp_path, {"late.py": LATE}), capture_output=True
    )
    assert json.loads(done.stdout or "null") == [[], 1, ["delete"]], done.stderr
