import pytest
from pydantic import ValidationError

from goldgate.cases.case import Case, ExpectedCall, case_data, stored_case
from goldgate.cases.contract import checks_anything, contradiction, forbidden_tools, prose


def test_aliases_and_short_forms():
    case = Case(
        test_id=7, user_goal="get a refund", expected_tool_call="refund", expected_output_characteristics="Kind"
    )
    assert (case.case_id, case.input, case.required_conditions) == ("7", "get a refund", ("Kind",))
    assert case.expected_tools == (ExpectedCall(name="refund"),)


@pytest.mark.parametrize("value", [None, "", ["x"]])
def test_a_misspelt_keyword_is_an_error_whatever_it_holds(value):
    with pytest.raises(ValidationError, match="must_contian"):
        Case(case_id="a", must_contian=value)


@pytest.mark.parametrize(
    ("cell", "number"),
    [("0,050", 0.05), ("1.234", 1.234), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1,234,567", 1234567), ("−３", -3)],
)
def test_numbers_with_one_reading_are_read(cell, number):
    assert Case(case_id="a", expected_number=cell).expected_number == number


@pytest.mark.parametrize(
    ("field", "cell", "items"),
    [
        ("must_contain", "a;b, c", ("a;b, c",)),
        ("must_contain", "[OK] done", ("[OK] done",)),
        ("must_contain", '["a", 1.50]', ("a", "1.50")),
        ("must_match", "[123]", ("[123]",)),
        ("must_match", '["[a,b]"]', ("[a,b]",)),
    ],
)
def test_a_cell_is_a_json_list_or_one_item(field, cell, items):
    assert getattr(Case(case_id="a", **{field: cell}), field) == items


@pytest.mark.parametrize(
    ("fields", "checks"),
    [
        ({"expected_tools": "[]"}, True),
        ({"expected_number": 0}, True),
        ({"max_tool_calls": 0}, True),
        ({"handoff_required": False}, True),
        ({"expected_tools": ""}, False),
        ({"must_contain": [""]}, False),
        ({"success_state": {}}, False),
        ({"tool_match": "exact", "min_length": 0}, False),
    ],
)
def test_what_counts_as_a_check(fields, checks):
    assert checks_anything(Case(case_id="a", **fields)) is checks


def test_identifiers_are_tools_and_the_rest_is_prose():
    case = Case(
        case_id="a", forbidden_actions=["db.drop-all", "Promise a date", "환불금지", "a;b"], required_conditions="ok"
    )
    assert forbidden_tools(case) == ("db.drop-all",)
    assert prose(case) == (("ok",), ("Promise a date", "환불금지", "a;b"))


def test_forbidding_other_arguments_of_an_expected_tool_is_no_contradiction():
    call = {"name": "refund", "args": {"amount": 0}}
    assert contradiction(Case(case_id="a", expected_tools="refund", forbidden_calls=[call])) is None
    assert "both expected and forbidden" in contradiction(Case(case_id="a", expected_tools=call, forbidden_calls=call))


def test_a_stored_case_equals_the_one_that_was_stored():
    case = Case(
        case_id="a",
        history=[{"role": "User", "content": "hi"}],
        faults={"tool": "refund", "kind": "Timeout after write"},
        expected_tools=["a", {"name": "b", "args": {"x": [1]}}],
        allowed_tools=[],
    )
    assert stored_case(case_data(case)) == case
    assert case_data(stored_case(case_data(case)).model_copy(update={"input": "x"})) == case_data(case) | {"input": "x"}
    assert "input" not in stored_case(case_data(case)).model_fields_set
