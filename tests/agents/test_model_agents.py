import json

import pytest

from goldgate import InputError
from goldgate.agents.kinds.base import AgentFailed
from goldgate.agents.models import Model
from goldgate.agents.pricing import cost_usd
from goldgate.agents.refusals import ModelRejected
from goldgate.agents.standin import Answer, Failure, StandIn, text_of, tool_use
from goldgate.errors import AgentLooped, RunStopped, Unavailable
from goldgate.trace import ModelCall
from support.processes import write_files
from support.shop import PRICES, STATE, TOOLS, USAGE, look_then_refund
from support.stages import attempt, play

MODEL = "claude-sonnet-5-6"


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr("goldgate.agents.pacing._FIRST_BACKOFF_SECONDS", 0.001)


def claude(server, **settings):
    return {"claude": {"model": MODEL, "base_url": server.url, **settings}}


def in_turn(*answers):
    waiting = list(answers)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("claude", {}),
        ("claude", {"provider": "bedrock", "region": "us-east-1"}),
        ("claude", {"provider": "vertex", "region": "global", "project_id": "p", "api_key_env": "OPENAI_API_KEY"}),
        ("openai", {}),
    ],
)
def test_the_tool_loop_runs_parallel_calls_and_prices_cached_tokens(tmp_path, kind, settings):
    write_files(tmp_path, {"prompt.md": "\ufeff친절하게.\n"})
    with StandIn(lambda request: Answer(look_then_refund(request), usage=USAGE)) as server:
        agent = {kind: {"model": MODEL, "base_url": server.url, "prompt": "prompt.md", **settings}}
        trace = play(agent, TOOLS, initial_state=STATE, sections={"root": tmp_path, "costs": PRICES})
    assert [(call.name, call.step) for call in trace.tool_calls] == [("lookup", 0), ("lookup", 0), ("refund", 1)]
    assert trace.replies == ["Checking.", 'Done: {"refunded":3000}']
    assert trace.cost_usd == pytest.approx(3 * 0.00207)
    assert {"first_action", "model", "tool:lookup", "tool:refund"} == trace.phase_seconds.keys()
    assert text_of(server.requests[0]["system"]) == "친절하게."
    found, missing = server.requests[1]["messages"][-1]["content"]
    assert "배송중" in found["content"] and not found["is_error"] and missing["is_error"]


def test_the_prompt_and_the_conversation_are_marked_for_caching():
    with StandIn(look_then_refund) as server:
        trace = play(claude(server, system="Be kind."), TOOLS, initial_state=STATE)
    assert json.dumps(server.requests[-1]).count("cache_control") == 2
    assert trace.model_calls[0].cache_write_tokens == trace.model_calls[1].cache_read_tokens > 0


@pytest.mark.parametrize("stop", ["max_tokens", "model_context_window_exceeded", "schema_enforcement_failed"])
def test_a_reply_that_was_cut_short_is_an_agent_error_and_its_tools_do_not_run(stop):
    with StandIn(lambda request: Answer(["Half", tool_use("refund", order_id="A")], stop)) as server:
        trace, error = attempt(claude(server), TOOLS)
    assert isinstance(error, AgentFailed)
    assert (trace.output, trace.replies, trace.tool_calls) == ("", ["Half"], [])
    assert trace.cost_usd > 0


def test_a_paused_turn_goes_on_and_a_refusal_is_a_reply():
    with StandIn(in_turn(Answer("One, ", "pause_turn"), "two.", Answer([], "refusal"), "Yes.")) as server:
        trace = play(claude(server), turns=["bad", "good"])
    assert trace.replies == ["One, two.", "", "Yes."]
    assert all(text_of(message["content"]) for message in server.requests[-1]["messages"])


def test_a_model_that_never_stops_calling_tools_has_looped():
    with StandIn(lambda request: [tool_use("lookup", order_id="A1")]) as server:
        trace, error = attempt(claude(server, max_steps=3), TOOLS, initial_state=STATE)
    assert isinstance(error, AgentLooped) and len(trace.tool_calls) == 3


def test_arguments_that_are_not_json_go_back_to_the_model_as_an_error():
    broken = {"type": "tool_use", "name": "lookup", "input": '{"order_id": '}
    with StandIn(in_turn([broken], "Sorry.")) as server:
        trace = play({"openai": {"model": "llama", "base_url": server.url}}, TOOLS)
    assert "must be a JSON object" in trace.tool_calls[0].error
    assert (trace.output, trace.cost_usd) == ("Sorry.", None)


@pytest.mark.parametrize(
    ("failure", "meaning"),
    [
        (Failure(401), InputError),
        (Failure(404), InputError),
        (Failure(400, "prompt is too long"), ModelRejected),
        (Failure(400, "Your credit balance is too low"), RunStopped),
        (Failure(429, error_type="insufficient_quota"), RunStopped),
        (Failure(429, retry_after=86400), RunStopped),
        (Failure(429, retry_after=0), Unavailable),
        (Failure(500), Unavailable),
        (Failure(529), Unavailable),
    ],
)
def test_each_refusal_has_its_own_consequence(failure, meaning, monkeypatch):
    monkeypatch.setattr("goldgate.agents.pacing._MAX_REFUSALS", 3)
    with StandIn(lambda request: failure) as server:
        _, error = attempt(claude(server))
    assert isinstance(error, meaning) and isinstance(error, RunStopped) == (meaning is RunStopped)


def test_a_missing_key_is_a_set_up_error(monkeypatch, tmp_path):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))
    with StandIn(lambda request: "hi") as server, pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        play(claude(server))


def test_a_passing_outage_is_retried_and_leaves_no_mark_on_the_trial():
    with StandIn(in_turn(Failure(529), Failure(429, retry_after=0), "Fine.")) as server:
        trace = play(claude(server))
    assert (trace.output, len(trace.model_calls)) == ("Fine.", 1)


@pytest.mark.parametrize(
    ("settings", "times", "answered_by"),
    [({}, 2, MODEL), ({}, 3, None), ({"max_retries": 0, "fallback_model": "claude-haiku-5-5"}, 1, "claude-haiku-5-5")],
)
def test_an_injected_model_fault_tests_the_agents_retry_and_fallback(settings, times, answered_by):
    with StandIn(lambda request: request["model"]) as server:
        trace, error = attempt(claude(server, **settings), faults=[{"kind": "model_overloaded", "times": times}])
    assert (trace.output or None) == answered_by
    assert type(error) is (type(None) if answered_by else AgentFailed)


def test_a_simulated_user_pursues_its_goal_and_its_spend_is_kept_apart():
    def user(request):
        said = json.loads(text_of(request["messages"][0]["content"]))
        assert (said["goal"], said["persona"]) == ("Get a refund", "curt")
        turn = len(said["conversation"]) // 2
        return Answer(json.dumps({"message": f"line {turn}", "done": turn == 3}), usage=USAGE)

    def converse(**stimulus):
        sections = {"simulated_user": {"model": MODEL, "base_url": server.url}, "costs": PRICES}
        return play(str.upper, user_goal="Get a refund", persona="curt", sections=sections, **stimulus)

    with StandIn(user) as server:
        trace, limited = converse(input="Get a refund"), converse(max_turns=2)
    assert trace.replies == ["LINE 0", "LINE 1", "LINE 2"]
    assert (trace.cost_usd, trace.harness_cost_usd) == (None, pytest.approx(4 * 0.00207))
    assert limited.replies == ["HI", "LINE 1"]


def test_a_simulated_user_that_is_missing_or_unusable_is_not_the_agents_fault():
    assert isinstance(attempt(str.upper, persona="curt")[1], InputError)
    with StandIn(lambda request: "not JSON") as server:
        sections = {"simulated_user": {"model": MODEL, "base_url": server.url}}
        assert isinstance(attempt(str.upper, persona="curt", sections=sections)[1], Unavailable)


def test_a_batch_costs_half():
    with StandIn(lambda request: Answer("ok", usage=USAGE)) as server:
        model = Model({"model": MODEL, "base_url": server.url}, costs=PRICES)
        batch = model.client.messages.batches.create(requests=[{"custom_id": "a", "params": model.request("s", "p")}])
        [entry] = model.client.messages.batches.results(batch.id)
        model.close()
    assert model.read(entry.result.message.to_dict(), batch=True).call.cost_usd == pytest.approx(0.001035)


@pytest.mark.parametrize(
    ("model", "provider", "size"),
    [
        ("claude-sonnet-4-5", "anthropic", 1000),
        ("claude-haiku-5-5", "", 900_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "aws", 1000),
        ("gpt-4o", "openai", 1000),
        ("llama-3.3-70b-versatile", "groq", 1000),
    ],
)
def test_prices_agree_with_the_tables_own_arithmetic(model, provider, size):
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=size + 950, cache_read_tokens=900, cache_write_tokens=50, output_tokens=100)
    expected = calc_price(usage, model, provider_id=provider or None).total_price
    ours = {"aws": "bedrock", "groq": "api.groq.com"}.get(provider, provider)
    assert cost_usd(ModelCall(model, ours, size, 900, 50, 100)) == pytest.approx(float(expected))


def test_an_own_price_covers_dated_releases_but_no_other_model():
    costs = {"models": {"m": {"input": 1, "output": 1}}}
    assert cost_usd(ModelCall("m-2025-01-31", input_tokens=10**6), costs) == 1
    assert cost_usd(ModelCall("m-mini", input_tokens=10**6), costs) is None
    assert cost_usd(ModelCall("m"), costs) is None
