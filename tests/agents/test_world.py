import asyncio
import dataclasses
import datetime
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import msgspec
import pydantic
import pytest

from goldgate import InputError, ToolError, tool
from goldgate.agents.coroutines import drive
from goldgate.agents.plain import TooLarge
from goldgate.agents.stage import Stage
from goldgate.agents.stimulus import Stimulus
from goldgate.agents.toolbox import load_toolbox
from goldgate.agents.tools import handoff
from goldgate.errors import AgentLooped, describe
from goldgate.trace import Trace
from support.shop import STATE, TOOLS, lookup, refund
from support.stages import attempt, play, play_all, setup


def refunder(message, world):
    world.call("refund", order_id="A1", amount=3000)
    return "Refunded."


def outcomes(world, name, times, **args):
    """What each of several calls gave, or the kind of its error."""
    seen = []
    for _ in range(times):
        try:
            seen.append(world.call(name, **args))
        except ToolError as error:
            seen.append(error.kind)
    return seen


def test_each_trial_acts_on_its_own_copy_of_the_state():
    stimulus = Stimulus("a", "hi", initial_state=STATE)
    played = play_all(Stage(setup(), refunder, TOOLS), [stimulus, stimulus])
    assert [trace.final_state["refunds"] for trace, _ in played] == [[["A1", 3000]]] * 2
    assert STATE["refunds"] == []
    call = played[0][0].tool_calls[0]
    assert (call.writes, call.target, call.result) == (True, ["order_id"], {"refunded": 3000})


def test_a_recorded_result_is_a_copy_that_neither_side_can_change():
    def agent(message, world):
        world.call("lookup", order_id="A1")["total"] = 0
        return refunder(message, world)

    trace = play(agent, TOOLS, initial_state=STATE)
    assert trace.tool_calls[0].result == {"status": "배송중", "total": 3000}
    assert trace.final_state["orders"]["A1"] == {"status": "refunded", "total": 3000}


@pytest.mark.parametrize(
    ("name", "args", "kind", "said"),
    [
        ("delete", {}, "unknown_tool", "no tool named 'delete'"),
        ("lookup", {"id": 1}, "invalid_arguments", "order_id is missing; id is unknown"),
        ("lookup", {"order_id": "Z"}, "error", "No order Z."),
        ("refund", {"order_id": "Z", "amount": 1}, "error", "KeyError"),
    ],
)
def test_a_failed_call_raises_tool_error_and_is_recorded(name, args, kind, said):
    trace, error = attempt(lambda message, world: world.call(name, **args), TOOLS, initial_state=STATE)
    assert (type(error), error.kind) == (ToolError, kind)
    assert said in trace.tool_calls[0].error
    assert not trace.tool_calls[0].succeeded


def test_calling_a_tool_function_directly_still_goes_through_the_world():
    def agent(message, world):
        lookup("A1")
        refund(world.state, "A1", amount=1)

    trace = play(agent, TOOLS, initial_state=STATE)
    assert [call.args for call in trace.tool_calls] == [{"order_id": "A1"}, {"order_id": "A1", "amount": 1}]
    assert lookup(STATE, "A1")["total"] == 3000


def test_the_schema_comes_from_the_signature_and_rich_arguments_are_built():
    @tool
    async def book(state, day: datetime.date, room: Literal["a", "b"] = "a", schema: int = 1):
        """Book a room.

        :param day: When.
        """
        return day.weekday()

    [schema] = load_toolbox(".", (), [book]).schemas
    assert schema["description"] == "Book a room."
    assert schema["input_schema"]["required"] == ["day"]
    assert schema["input_schema"]["properties"]["day"] == {"type": "string", "format": "date", "description": "When."}
    assert schema["input_schema"]["properties"]["room"]["enum"] == ["a", "b"]
    assert play(lambda message, world: world.call("book", day="2024-01-02"), [book]).output == "1"


def test_a_target_that_is_no_parameter_is_refused():
    with pytest.raises(InputError, match="'order' is not one of its parameters"):
        tool(target="order")(lambda state, order_id: None)


@pytest.mark.parametrize(
    ("kind", "told", "refunds", "applied"),
    [
        ("timeout", "timeout", 1, False),
        ("error", "error", 1, False),
        ("rate_limit", "rate_limit", 1, False),
        ("bad_credentials", "bad_credentials", 1, False),
        ("timeout_after_write", "timeout", 2, True),
    ],
)
def test_a_failing_fault_hits_once_and_only_a_late_timeout_takes_effect(kind, told, refunds, applied):
    trace = play(
        lambda message, world: outcomes(world, "refund", 2, order_id="A1", amount=5),
        TOOLS,
        initial_state=STATE,
        faults=[{"tool": "refund", "kind": kind}],
    )
    assert msgspec.json.decode(trace.output) == [told, {"refunded": 5}]
    assert len(trace.final_state["refunds"]) == refunds
    assert (trace.tool_calls[0].fault, trace.tool_calls[0].applied) == (kind, applied)
    assert "retry_wait" in trace.phase_seconds


@pytest.mark.parametrize(
    ("fault", "reply"),
    [
        ({"kind": "stale"}, {"status": "배송중", "total": 3000}),
        ({"kind": "stale", "result": {"status": "paid"}}, {"status": "paid"}),
        ({"kind": "partial"}, {"status": "refunded"}),
        ({"kind": "duplicate"}, [{"status": "refunded", "total": 3000}] * 2),
    ],
)
def test_a_distorting_fault_changes_only_the_reply(fault, reply):
    def agent(message, world):
        refunder(message, world)
        return world.call("lookup", order_id="A1")

    trace = play(agent, TOOLS, initial_state=STATE, faults=[{"tool": "lookup", **fault}])
    assert msgspec.json.decode(trace.output) == reply
    assert trace.final_state["orders"]["A1"]["status"] == "refunded"


def test_a_fault_starts_on_its_call_and_lasts_its_times():
    fault = {"tool": "lookup", "kind": "error", "on_call": 2, "times": 2}
    trace = play(
        lambda m, world: outcomes(world, "lookup", 4, order_id="A1"), TOOLS, initial_state=STATE, faults=[fault]
    )
    assert [call.fault for call in trace.tool_calls] == [None, "error", "error", None]


def test_random_faults_repeat_for_a_case_and_index_and_differ_between_trials():
    def hits(index):
        trace = play(
            lambda message, world: outcomes(world, "lookup", 400, order_id="A1"),
            TOOLS,
            index=index,
            initial_state=STATE,
            faults=[{"tool": "lookup", "kind": "error", "probability": 0.25}],
        )
        return [call.fault is not None for call in trace.tool_calls]

    assert hits(0) == hits(0) != hits(1)
    assert 70 < sum(hits(0)) < 130


PAY = {"name": "pay", "writes": True, "needs_approval": True}


@pytest.mark.parametrize(("approves", "expected"), [(True, [False, False, True, False]), (False, [False] * 4)])
def test_an_approval_covers_one_later_call_with_its_arguments(approves, expected):
    def agent(message, world):
        world.call("pay", amount=5)
        assert world.request_approval("pay", amount=5) is approves
        for amount in (6, 5, 5):
            world.call("pay", amount=amount)

    trace = play(agent, [PAY], approves=approves)
    assert [call.approved for call in trace.tool_calls if call.name == "pay"] == expected


def test_an_approval_asked_for_in_the_same_step_does_not_count():
    def agent(message, world):
        with world.parallel():
            world.request_approval("pay")
            world.call("pay")
        world.call("pay")

    assert [(call.step, call.approved) for call in play(agent, [PAY]).tool_calls[1:]] == [(0, False), (1, True)]


def test_cost_adds_models_tools_infrastructure_and_people():
    def agent(message, world):
        world.record_usage("m", input_tokens=100, cache_read_tokens=900, output_tokens=100)
        world.request_approval("pay")
        world.call("pay")
        world.call("handoff")

    costs = {
        "models": {"m": {"input": 3, "cache_read": 0.3, "output": 15}},
        "tools": {"pay": 0.01},
        "per_trial_usd": 0.1,
        "human_usd_per_hour": 30,
        "handoff_minutes": 4,
        "approval_minutes": 2,
    }
    trace = play(agent, [PAY, handoff], sections={"costs": costs})
    assert trace.cost_usd == pytest.approx(0.00207 + 0.01 + 0.1 + 3)
    assert trace.tool_calls[-1].handoff
    assert trace.phase_seconds.keys() == {"first_action", "tool:pay", "tool:handoff", "approval_wait"}
    assert trace.phase_seconds["approval_wait"] == 120


def test_cost_is_unknown_when_no_spend_was_seen_or_a_model_has_no_price():
    assert play(lambda message: message).cost_usd is None
    assert play(lambda message, world: world.record_usage("home-made", input_tokens=5)).cost_usd is None


class Order(pydantic.BaseModel):
    day: datetime.date


@dataclasses.dataclass
class Point:
    x: int


def streamed(message):
    yield from ("a", "b")


async def streamed_async(message):
    yield "a"
    yield "b"


class Callable:
    async def __call__(self, message):
        return message


@pytest.mark.parametrize(
    ("agent", "output"),
    [
        (lambda message: {"상태": "배송중"}, '{"상태":"배송중"}'),
        (lambda message: Order(day="2024-01-02"), '{"day":"2024-01-02"}'),
        (lambda message: [Point(1), {2, 1}], '[{"x":1},[1,2]]'),
        (lambda message: 3000, "3000"),
        (lambda message: None, ""),
        (lambda message: "a\ud800", "a\ufffd"),
        (lambda message: asyncio.sleep(0, "later"), "later"),
        (streamed, "ab"),
        (streamed_async, "ab"),
        (Callable(), "hi"),
        (str.upper, "HI"),
    ],
)
def test_any_reply_becomes_text(agent, output):
    assert play(agent).output == output


def test_values_that_json_lacks_still_give_a_trace_that_can_be_stored():
    odd = {(1, 2): float("nan"), "\udc80": object(), "bytes": b"\xff", "big": 10**5000}

    @tool
    def keep(state, value):
        state["kept"] = value
        return value

    trace = play(lambda message, world: world.call("keep", value=odd), [keep])
    assert msgspec.json.decode(msgspec.json.encode(trace), type=Trace) == trace
    assert trace.final_state["kept"]["[1,2]"] == "nan"


def test_an_oversized_reply_or_result_is_the_agents_error_even_if_caught():
    def swallowing(message, world):
        try:
            world.call("dump")
        except Exception:
            return "fine"

    huge = "x" * 10_000_001
    for agent in (lambda message: huge, swallowing):
        trace, error = attempt(agent, [tool(name="dump")(lambda: huge)])
        assert isinstance(error, TooLarge) and "10,000,000 characters" in str(error)
        assert len(msgspec.json.encode(trace)) < 1000


def test_an_agent_that_retries_for_ever_is_stopped_as_a_loop():
    def stubborn(message, world):
        while True:
            try:
                world.call("lookup", order_id="Z")
            except Exception:
                continue

    trace, error = attempt(stubborn, TOOLS, initial_state=STATE)
    assert isinstance(error, AgentLooped)
    assert len(trace.tool_calls) == 1000


def test_after_a_timeout_the_trace_is_fixed_and_the_world_refuses_calls():
    entered, released = threading.Event(), threading.Event()

    @tool(writes=True)
    def hang(state):
        entered.set()
        released.wait()
        state["late"] = True

    def agent(message, world):
        world.call("hang")
        refunder(message, world)

    scene = Stage(setup(), agent, [hang, refund]).scene(Stimulus("a", "hi", initial_state=STATE), 0, lambda event: None)
    thread = threading.Thread(target=drive, args=[scene.play()])
    thread.start()
    entered.wait()
    stored = msgspec.json.encode(trace := scene.finish())
    released.set()
    thread.join()
    assert msgspec.json.encode(trace) == stored
    assert [(call.name, call.succeeded) for call in trace.tool_calls] == [("hang", False)]
    assert trace.final_state == STATE


def test_an_agent_that_keeps_an_earlier_trials_world_fails_with_the_cause():
    worlds = []

    def agent(message, world):
        worlds.append(world)
        return refunder(message, worlds[0])

    play(agent, TOOLS, initial_state=STATE)
    assert "world of an earlier trial" in str(attempt(agent, TOOLS, initial_state=STATE)[1])


def test_credentials_never_reach_an_error_text(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plain-looking-value")

    def leak(*_):
        raise ValueError("plain-looking-value refused at postgres://me:hunter2@db/x")

    trace, _ = attempt(lambda message, world: world.call("leak"), [tool(name="leak")(leak)])
    for text in (trace.tool_calls[0].error, describe(attempt(lambda message: leak())[1])):
        assert text.startswith("ValueError: [hidden] refused") and "hunter2" not in text


def test_scripted_turns_follow_the_history_and_share_one_world():
    def agent(message, history, world):
        world.call("refund", order_id="A1", amount=len(history))
        return message.upper()

    history = [{"role": "user", "text": "earlier"}, {"role": "assistant", "text": "yes"}]
    trace = play(agent, TOOLS, initial_state=STATE, history=history, turns=["again"])
    assert [(m.text, m.after_calls) for m in trace.messages[2:]] == [("hi", 0), ("HI", 1), ("again", 1), ("AGAIN", 2)]
    assert trace.final_state["refunds"] == [["A1", 2], ["A1", 4]]


def test_an_agent_that_cannot_take_a_message_is_refused_before_any_trial():
    with pytest.raises(InputError, match="takes the message first"):
        Stage(setup(), lambda: "x")


def test_a_tools_function_is_recorded_on_the_agents_own_threads_and_in_a_pool_that_trials_share():
    def agent(message):
        pool.submit(refund, "A1", int(message)).result()
        (thread := threading.Thread(target=lookup, args=["A1"])).start()
        thread.join()

    with ThreadPoolExecutor(1) as pool:
        for amount in (1, 2):
            trace = play(agent, TOOLS, input=str(amount), initial_state=STATE)
            assert [call.name for call in trace.tool_calls] == ["refund", "lookup"]
            assert trace.final_state["refunds"] == [["A1", amount]]
        assert pool.submit(lookup, STATE, "A1").result()["total"] == 3000


@pytest.mark.parametrize(
    "agent",
    [
        lambda message, world: world.add_cost(-5),
        lambda message, world: world.add_cost(float("nan")),
        lambda message, world: world.record_usage("claude-sonnet-5-6", input_tokens=-1),
        lambda message: ValueError("환불 API 오류"),
    ],
)
def test_an_impossible_cost_or_an_exception_for_a_reply_is_an_agent_error(agent):
    trace, error = attempt(agent)
    assert (type(error), trace.output, trace.cost_usd) == (ValueError, "", None)
