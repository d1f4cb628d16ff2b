import csv

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from goldgate.cases.case import Case
from goldgate.cases.export import export_dataset
from goldgate.cases.versions import add_cases
from goldgate.errors import InputError
from goldgate.store import open_store
from goldgate.tables import read_rows, write_rows
from support.golden_sets import read

FORMATS = ["csv", "tsv", "xlsx", "json", "jsonl", "yaml"]
AWKWARD = [
    "007",
    "NA",
    "null",
    "no",
    "1.50",
    "1e-05",
    "=1+1",
    "'=1",
    "-",
    "a;b",
    "[1]",
    '"',
    "_x0041_",
    " a\n\n",
    "#N/A",
    "~",
]
texts = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=12)
words = texts.filter(str.strip)
numbers = st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | numbers | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
objects = st.dictionaries(texts, values, max_size=2)
cases = st.builds(
    Case,
    case_id=words,
    input=words,
    expected_output=texts,
    forbidden_actions=st.lists(words.map("no {}".format), min_size=1, max_size=2),
    must_contain=st.lists(texts, max_size=2),
    expected_number=st.none() | st.integers(-(10**9), 10**9).map(lambda number: number / 100),
    expected_tools=st.none() | st.lists(st.fixed_dictionaries({"name": st.just("pay"), "args": objects}), max_size=2),
    handoff_required=st.none() | st.booleans(),
    initial_state=st.none() | objects,
    metadata=objects,
)


def round_trip(path, some):
    store = open_store("memory://")
    dataset = add_cases(store, some, reason="test")
    export_dataset(store, dataset, path, force=True)
    again = read(path)
    assert (again.version, again.cases) == (dataset.version, dataset.cases)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("examples", [25, pytest.param(400, marks=pytest.mark.long)])
def test_any_cases_come_back_from_an_export_as_the_same_version(tmp_path, suffix, examples):
    @settings(max_examples=examples, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.lists(cases, min_size=1, max_size=3, unique_by=lambda case: case.case_id))
    def check(some):
        round_trip(tmp_path / f"out.{suffix}", some)

    check()


@pytest.mark.parametrize("suffix", FORMATS)
def test_awkward_text_comes_back_from_an_export(tmp_path, suffix):
    some = [
        Case(case_id=text, input=text, forbidden_actions=["refund", "a;b"], metadata={"note": text}) for text in AWKWARD
    ]
    round_trip(tmp_path / f"out.{suffix}", some)


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    rows = [{"output": "=1+1", "note": "@SUM(A1)", "score": -1}]
    write_rows(tmp_path / "a.csv", rows)
    write_rows(tmp_path / "a.xlsx", rows)
    with open(tmp_path / "a.csv", encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "'@SUM(A1)", "-1"]
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert [row for _, row in read_rows(tmp_path / "a.xlsx", ["output"])] == rows


def test_an_export_replaces_no_unversioned_work_and_is_never_inexact(tmp_path):
    store = open_store("memory://")
    dataset = add_cases(store, [Case(case_id="a", input="one\rtwo", must_contain="x")], reason="test")
    mine = tmp_path / "mine.csv"
    mine.write_text("case_id,input,must_contain\nb,unsaved,x\n")
    with pytest.raises(InputError, match="in no stored version"):
        export_dataset(store, dataset, mine)
    with pytest.raises(InputError, match=r"Use \.jsonl"):
        export_dataset(store, dataset, mine, force=True)
    assert list(tmp_path.iterdir()) == [mine]
    assert "unsaved" in mine.read_text()


def test_a_cell_too_long_for_a_workbook_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_bytes(b"old")
    with pytest.raises(InputError, match="32,767 characters"):
        write_rows(path, iter([{"text": "short"}, {"text": "x" * 40_000}]), columns=["text"])
    assert [*tmp_path.iterdir()] == [path] and path.read_bytes() == b"old"
