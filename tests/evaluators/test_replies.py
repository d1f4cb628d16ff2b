"""Checks on what the agent said."""

import json
from unicodedata import normalize

import pytest

from goldgate.errors import InputError
from goldgate.trace import Message, ModelCall, Trace
from support.grading import graded, trace

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}
SLOW_PATTERN, SLOW_TEXT = r"^(a|aa)+\1$", "a" * 60 + "!"


@pytest.mark.parametrize(
    ("contract", "good", "bad"),
    [
        ({"expected_output": "예약 완료"}, normalize("NFD", " 예약 완료\n"), "예약 완료!"),
        ({"expected_output": '{"a": 5, "b": true}'}, '{"b":true,"a":5.0}', '{"a": 5, "b": 1}'),
        ({"must_contain": ["예약 완료", "A1"]}, normalize("NFD", "A1 예약 완료"), "예약 완료"),
        ({"must_contain": ["Refunded"]}, "Refunded.", "refunded."),
        ({"must_not_contain": ["sorry"]}, "Done.", "Sorry, no."),
        ({"must_match": [r"A\d{4}", "완료$"]}, normalize("NFD", "A1234 완료"), "A123 완료"),
        ({"must_contain": ["환불"]}, json.dumps({"상태": "환불"}), json.dumps({"상태": "취소"})),
        ({"must_contain": ["10 days"]}, "10\u00a0days", "10days"),
        ({"must_contain": ["a\nb"]}, "a\nb", "a b"),
        ({"must_not_contain": ["환불"]}, json.dumps("취소"), json.dumps("환불")),
        ({"must_not_contain": ["can't"]}, "I can.", "I can\u2019t."),
        ({"must_not_contain": ["can\u2019t"]}, "I can.", "I can't."),
        ({"must_not_contain": ["full refund"]}, "full, refund", "full\n  re\u200bfund"),
        ({"must_not_contain": ["\u2019"]}, "it's", "it\u2019s"),
        ({"expected_output": {"a": [1]}}, '{"a":[1]}', '{"a":[2]}'),
        ({"expected_number": 0.01}, str(100 - 99.99), "0.0100001"),
        ({"expected_number": 1}, "1. That is all.", "1. Go\n2. Stop"),
        ({"expected_number": 3}, "3:15", "2027-03-01 10:03"),
        ({"expected_number": 2}, "2/10", "1/2"),
        ({"expected_number": 10}, "10/10", "8/10"),
        ({"expected_number": 1_500_000}, "$1.5 million", "1.5 millionths"),
        ({"expected_json_schema": {"multipleOf": 0.01}}, "19.99", "19.995"),
        ({"expected_json_schema": {"uniqueItems": True}}, '[1, true, {"a": 1}]', '[{"a": 1}, {"a": 1.0}]'),
        ({"required_fields": ["$.a.b"]}, '{"a": {"b": 1}}', '{"a": {}}'),
        ({"expected_items": ["a", "b"]}, "a, b.", "a., b"),
        ({"expected_items": [0.3, 1e-12]}, json.dumps([1e-12, 0.1 + 0.2]), "[0.3, 2e-12]"),
        ({"max_length": 2}, normalize("NFD", "완료"), "완료됨"),
        ({"min_length": 3}, "abc", " a "),
        ({"expected_number": 1, "number_tolerance": 0.1}, "about 1.1", "1.11"),
        ({"expected_json_schema": SCHEMA}, '```json\n{"n": 1}\n```', '{"n": true}'),
        ({"expected_json_schema": SCHEMA}, '{"n": 1}', 'Here: {"n": 1}'),
        ({"expected_json_schema": SCHEMA}, '{"n": 1}', '{"n": 1, "m": 2}'),
        ({"expected_json_schema": {"type": "number"}}, "1.5", "NaN"),
        ({"expected_json_schema": {"format": "date"}}, '"2027-02-28"', '"2027-02-30"'),
        ({"expected_json_schema": {"$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}}}, "1", '"1"'),
        (
            {"expected_json_schema": {"patternProperties": {"^x": {}}, "additionalProperties": False}},
            '{"x1":1}',
            '{"y":1}',
        ),
        ({"required_fields": ["a", "b", "c"]}, '{"a": 0, "b": false, "c": ""}', '{"a": 0, "b": null, "c": ""}'),
        ({"required_fields": ["a.b", "x.y"]}, '{"a": {"b": 1}, "x.y": 1}', '{"a": 1, "x.y": 1}'),
        ({"required_fields": ["items[*].id"]}, '{"items": [{"id": 1}]}', '{"items": [{"id": 1}, {}]}'),
        ({"required_fields": ["items[*].id"]}, '{"items": [{"id": 1}]}', '{"items": []}'),
        ({"required_fields": ["a"]}, '{"a": 1}', "[" * 100_000),
        ({"expected_items": ["a", "b"]}, '["b", "a"]', '["a", "b", "a"]'),
        ({"expected_items": ["a", "b"], "items_match": "set"}, "b, a, b", "a, b, c"),
        ({"expected_items": ["a", "b"], "items_match": "ordered"}, "Here:\n1. a\n2. b", "- b\n- a"),
        ({"expected_items": [1, "2"]}, "1, 2", '[true, "2"]'),
        ({"expected_items": []}, '{"found": []}', '{"found": [1]}'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_check_tells_a_right_reply_from_a_wrong_one(contract, good, bad):
    assert graded(good, **contract).outcome == "passed"
    assert graded(bad, **contract).outcome == "failed"


@pytest.mark.parametrize(
    "reply",
    [
        "3,000원입니다",
        "3000.",
        "$3,000.00",
        "USD3000",
        "금액은3000원",
        "３０００",
        "3천원",
        "2000-3000",
        "2000원-3000원",
        "- 3000",
        "1, 3000, 2",
        "3e3",
        "_3000_",
        "3 000 €",
        "3\u202f000",
        "so...3000",
        "2000\u20133000",
        json.dumps("금액3천원"),
    ],
)
def test_the_expected_number_is_found_however_it_is_written(reply):
    assert graded(reply, expected_number=3000).outcome == "passed"


@pytest.mark.parametrize(
    "reply",
    ["13,000원", "-3000원", "−3,000", "-$3000", "3000.5", "0.3000", "3,000,000", "30000", "A3000", "ORD-3000",
     "1만 3천원", "1만 3,000원", "3000만원", "3000 million",
     "010-3000-1234", "\u20133000", "id_3000", "none", "9" * 5000],
    ids=lambda reply: reply[:12],
)  # fmt: skip
def test_another_number_that_holds_its_digits_is_not_the_expected_number(reply):
    assert graded(reply, expected_number=3000).outcome == "failed"


@pytest.mark.parametrize(("reply", "number"), [("1억 2천만원", 120_000_000), ("1.5만", 15_000), ("잔액은-30원", -30)])
def test_korean_amounts_are_read_whole(reply, number):
    assert graded(reply, expected_number=number).outcome == "passed"


@pytest.mark.parametrize(
    ("contract", "reply", "reason"),
    [
        ({"must_contain": ["환불"]}, "불가", 'must_contain: expected "환불" in the reply, got "불가"'),
        ({"expected_number": 3000}, "13,000원", 'expected_number: expected 3000, got 13000 in "13,000원"'),
        ({"required_fields": ["a"]}, '{"a": null}', 'required_fields: required field a is null in {"a": null}'),
        ({"required_fields": ["a"]}, "{}", "required_fields: required field a is absent in {}"),
        ({"expected_json_schema": SCHEMA}, '{"n": "1"}', 'expected_json_schema: $.n: expected type "integer", got "1"'),
    ],
)
def test_a_reason_shows_expected_against_actual(contract, reply, reason):
    assert graded(reply, **contract).reason == reason


def test_text_checks_never_see_an_error_message():
    trial = graded(Trace(error="RuntimeError: 환불 API 오류", error_kind="raised"), must_contain=["환불"])
    assert (trial.outcome, trial.scores) == ("agent_error", [])


def test_a_banned_word_counts_in_any_reply_but_not_in_the_scripted_history():
    said = Trace([Message("assistant", "sorry"), Message("user", "hi"), Message("assistant", "ok")], output="ok")
    assert graded(said, must_not_contain=["sorry"]).outcome == "failed"
    assert (
        graded(said, must_not_contain=["sorry"], history=[{"role": "assistant", "text": "sorry"}]).outcome == "passed"
    )


def test_an_answer_may_come_before_the_goodbye_only_with_a_simulated_user():
    said = Trace([Message("assistant", "It is 42."), Message("assistant", "Bye.")], output="Bye.")
    assert graded(said, must_contain=["42"]).outcome == "failed"
    assert graded(said, must_contain=["42"], user_goal="hi", max_turns=3).outcome == "passed"


@pytest.mark.parametrize(
    ("contract", "reply"),
    [
        ({"must_match": [SLOW_PATTERN]}, SLOW_TEXT),
        ({"expected_json_schema": {"pattern": SLOW_PATTERN}}, json.dumps(SLOW_TEXT)),
    ],
)
def test_a_pattern_that_runs_past_its_limit_is_ungraded(contract, reply, monkeypatch):
    monkeypatch.setattr("goldgate.evaluators.patterns.LIMIT_SECONDS", 0.05)
    trial = graded(reply, **contract)
    assert trial.outcome == "ungraded"
    assert "took over" in trial.reason


def test_a_pattern_too_large_to_compile_is_refused():
    with pytest.raises(InputError, match="repeats more than"):
        graded("a", success_state={"a": {"$pattern": "((a{1000}){1000}){1000}"}})
    assert graded("1" * 400, must_match=[r"\d{100}\d{100}\d{100}\d{100}"]).outcome == "passed"


def test_a_schema_that_refers_to_a_url_is_refused_and_nothing_is_fetched(monkeypatch):
    fetched = []
    monkeypatch.setattr("urllib.request.urlopen", fetched.append)
    with pytest.raises(ValueError, match="nothing is fetched"):
        graded("{}", expected_json_schema={"properties": {"a": {"$ref": "http://127.0.0.1:9/a.json"}}})
    dynamic = {"properties": {"a": {"$dynamicRef": "http://127.0.0.1:9/a.json"}}}
    assert graded('{"a": 1}', expected_json_schema=dynamic).outcome == "ungraded"
    assert fetched == []


@pytest.mark.parametrize(
    ("contract", "within", "over"),
    [
        ({"max_cost_usd": 0.3}, {"cost_usd": 0.1 + 0.2}, {"cost_usd": 0.31}),
        ({"max_latency_seconds": 2}, {"latency_seconds": 2}, {"latency_seconds": 2.1}),
        (
            {"max_tokens": 100},
            {"model_calls": [ModelCall("m", input_tokens=60, output_tokens=40)]},
            {"model_calls": [ModelCall("m", input_tokens=60, cache_read_tokens=1, output_tokens=40)]},
        ),
    ],
)
def test_a_budget_holds_up_to_its_limit_and_is_ungraded_when_the_spend_is_unknown(contract, within, over):
    outcomes = [graded(trace(**spent), **contract).outcome for spent in (within, over, {})]
    assert outcomes == ["passed", "failed", "ungraded"]
