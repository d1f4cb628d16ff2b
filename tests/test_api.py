"""`evaluate` and the pytest helper, as the README shows them."""

import asyncio
import functools
from pathlib import Path

import pytest

from goldgate import Case, Gate, InputError, ToolError, World, evaluate, evaluator, tool
from goldgate.experiment.comparison import compare_runs
from goldgate.project import load_project
from goldgate.testing import assert_ships
from support.projects import cases, make_project

NOWHERE = "memory://"


@tool(writes=True, target="order_id")
def refund(state: dict, order_id: str, amount: int) -> dict:
    return {"refunded": amount}


def answer(message: str, world: World) -> str:
    world.call("refund", order_id="A1", amount=3000)
    return "Refunded."


def test_one_case_against_a_baseline(tmp_path):
    def gated(agent, baseline):
        case = Case(case_id="a", input="hi", must_contain=["Refunded"])
        return evaluate([case], agent, baseline=baseline, gate=Gate(group_floor=0), store=tmp_path)

    fixed, broken = gated(answer, lambda message: "No."), gated(lambda message: "No.", answer)
    assert (fixed.verdict, broken.verdict) == ("ship", "block")
    assert "Refunded" in Path(broken.report).read_text()


def test_a_retry_after_a_late_timeout_is_a_duplicate_write():
    def hasty(message, world):
        try:
            return answer(message, world)
        except ToolError:
            return answer(message, world)

    fault = {"tool": "refund", "kind": "timeout_after_write", "on_call": 1}
    run = evaluate([Case(case_id="a", input="hi", faults=[fault], expected_tools=["refund"])], hasty, store=NOWHERE)
    assert (run.verdict, run.metrics.blockers) == ("block", 1)


@pytest.mark.parametrize(("retry", "blockers"), [({"currency": "KRW", "note": None}, 1), ({"currency": "USD"}, 0)])
def test_a_retry_that_spells_out_defaults_is_the_same_write(retry, blockers):
    @tool(writes=True)
    def pay(amount: int, currency: str = "KRW", note: str | None = None) -> str:
        return "paid"

    def hasty(message, world):
        try:
            return world.call("pay", amount=5)
        except ToolError:
            return world.call("pay", amount=5, **retry)

    fault = {"tool": "pay", "kind": "timeout_after_write", "on_call": 1}
    run = evaluate([Case(case_id="a", input="hi", faults=[fault], must_contain=["paid"])], hasty, store=NOWHERE)
    assert run.metrics.blockers == blockers


def test_tools_are_found_where_evaluate_is_called_and_behind_a_partial():
    @tool
    def word(state: dict) -> str:
        return "good"

    def agent(message, world, name):
        return world.call(name)

    assert evaluate(cases(2), functools.partial(agent, name="word"), store=NOWHERE).verdict == "ship"


def test_a_tools_hangul_stays_hangul_in_the_report(tmp_path):
    @tool
    def status(state: dict) -> dict:
        return {"상태": "배송중"}

    run = evaluate(cases(1), lambda message, world: world.call("status") and "bad", store=tmp_path)
    report = Path(run.report).read_text(encoding="utf-8")
    assert "배송중" in report and "\\ubc30" not in report


def test_it_runs_an_async_agent_from_inside_a_running_loop():
    async def agent(message):
        return await asyncio.sleep(0, "good")

    async def notebook():
        return evaluate(cases(3), agent, trials=2, store=NOWHERE)

    assert asyncio.run(notebook()).metrics.passed == 6


def test_errors_count_against_the_candidate_and_are_not_dropped():
    def baseline(message):
        return "good" if int(message[-1]) < 6 else "bad"

    def candidate(message):
        return "good" if int(message[-1]) < 6 else {}["환불 API 오류"]

    run = evaluate(cases(10), candidate, baseline=baseline, trials=1, store=NOWHERE)
    assert (run.metrics.success_rate, run.metrics.agent_errors, run.baseline_metrics.success_rate) == (0.6, 4, 0.6)


def test_reused_baseline_trials_keep_their_own_cost(tmp_path):
    def priced(usd):
        return lambda message, world: world.add_cost(usd) or "good"

    first = evaluate(cases(60), priced(0.01), store=tmp_path)
    run = evaluate(cases(60), priced(0.02), baseline_run=first, store=tmp_path)
    assert (run.baseline_metrics.cost_usd, run.baseline_metrics.latency_seconds) == (
        first.metrics.cost_usd,
        first.metrics.latency_seconds,
    )
    assert run.verdict == "block" and "ost per success" in run.reasons[0]


def test_compare_says_when_a_check_that_failed_is_out_of_its_reach(tmp_path):
    strict = evaluator(name="strict", all_cases=True)(lambda output: "please" in output)
    old = evaluate(cases(60), lambda message: "good", store=tmp_path)
    new = evaluate(cases(60), lambda message: "good", evaluators=[strict], store=tmp_path)
    compared = compare_runs(load_project(store=str(tmp_path)), old.run_id, new.run_id)
    assert any("no longer apply to any trial: strict" in note for note in compared.decision.notes)


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ([], {}, "no cases"),
        ("cases.csv", {}, "a list of Case"),
        ([{"input": "hi", "must_contain": "a", "risk_level": "grave"}], {}, "Case number 1"),
        (cases(1) * 2, {}, "c000"),
        ([Case(case_id="a", input="hi")], {}, "checks nothing"),
        ([Case(case_id="a", input="hi", required_conditions=["is polite"])], {}, "needs a judge"),
        (cases(1), {"trials": 0}, "more than 0"),
        (cases(1), {"baseline": "old"}, "must be a function"),
        (cases(1), {"concurrency": 0}, "concurrency"),
    ],
)
def test_bad_input_is_refused_before_any_call(given, options, cause):
    calls = []
    with pytest.raises(InputError, match=cause):
        evaluate(given, calls.append, store=NOWHERE, **options)
    assert calls == []


def test_assert_ships_fails_on_a_block_and_on_a_review_with_the_reasons(tmp_path):
    assert assert_ships(make_project(tmp_path), trials=2).metrics.trials == 24
    for verdict, reply in (("block", lambda m: "bad"), ("review", lambda m: "good" * (m[-1] == "0"))):
        run = evaluate(cases(4), reply, store=NOWHERE)
        with pytest.raises(AssertionError, match=f"verdict is {verdict}") as failure:
            assert_ships(run)
        assert run.reasons[0] in str(failure.value)
