import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from goldgate.cases.case import Case
from goldgate.cases.source import DatasetSource
from goldgate.cases.versions import (
    add_approved,
    add_cases,
    check_results,
    dataset_history,
    diff_datasets,
    load_dataset,
    retire_approved,
    version_source,
)
from goldgate.errors import InputError
from support.golden_sets import project_at
from support.processes import goldgate

ROWS = ["1,Where is my parcel?,parcel", "2,Cancel my order,cancelled", "3,I want a refund,refund"]
KEY = "sk-ant-api03-" + "Zx81kQpLm92JdhTq7Vb3Nw5Ry0Ce4UaGf6Hs"


def add(project, rows, name="cases.csv"):
    (project.root / name).write_text("\n".join(["case_id,input,must_contain", *rows]))
    return version_source(project, source=DatasetSource(path=name))


def case(case_id, text="hello", **fields):
    return Case(case_id=case_id, input=text, **{"must_contain": "x"} | fields)


@pytest.fixture
def project(tmp_path):
    return project_at(tmp_path, "cases.csv")


def test_a_new_version_has_a_parent_a_reason_and_a_diff(project):
    first = add(project, ROWS)
    assert add(project, ROWS[::-1]).version == first.version
    second = add(project, [ROWS[0], "2,Cancel my order,done", "4,Hello,hi"])
    history = [(record.version, record.parent, record.reason) for record in dataset_history(project.store)]
    assert history == [
        (first.version, None, "first version"),
        (second.version, first.version, "1 added, 1 removed, 1 changed"),
    ]
    diff = diff_datasets(first, second)
    assert (diff.added, diff.removed) == (["4"], ["3"])
    assert [msgspec.structs.astuple(change) for change in diff.changed] == [
        ("2", "must_contain", ["cancelled"], ["done"])
    ]
    assert load_dataset(project.store, first.version[:6]).cases == first.cases


@pytest.mark.parametrize("name", ["cases.csv", "renamed.csv"])
def test_a_retired_id_cannot_stand_for_another_case(project, name):
    add(project, ROWS)
    dropped = add(project, ROWS[:2])
    add(project, [*ROWS[:2], "4,Hello,hi"])
    with pytest.raises(InputError, match=f"row 4: case_id: '3' was retired in version {dropped.version}"):
        add(project, [*ROWS[:2], "3,Change my address,address"], name)


def test_a_revert_or_a_branch_may_bring_a_case_back(project):
    first = add(project, ROWS)
    add(project, ROWS[:2])
    assert add(project, ROWS).version == first.version
    add(project, ROWS[:2])
    assert add(project, [*ROWS[:2], "3,I want a refund,refunded"]).by_id["3"].must_contain == ("refunded",)


def test_unrelated_sets_and_evaluations_in_one_store_retire_nothing_for_each_other(project):
    add(project, ROWS)
    own = add(project, ROWS[:2])
    add(project, ["1,Book a room,room", "3,Book a table,table"], "hotel.csv")
    add_cases(project.store, [case("1"), case("3", "other")], reason="evaluate", move_head=False)
    later = add(project, [*ROWS[:2], "4,Hello,hi"])
    assert [record.parent for record in dataset_history(project.store)][2:] == [None, own.version]
    assert load_dataset(project.store).version == later.version


def test_approved_cases_outlast_edits_of_the_file_until_they_are_retired(project):
    add(project, ROWS)
    for _ in range(2):
        add_approved(project, [case("prod-1")], reason="a failure")
    assert len(dataset_history(project.store)) == 2
    assert list(add(project, ROWS[:1]).by_id) == ["1", "prod-1"]
    assert list(add(project, ["9,Book a room,room"], "hotel.csv").by_id) == ["9"]
    assert add(project, [ROWS[0], "prod-1,hello,edited"]).by_id["prod-1"].must_contain == ("edited",)
    add(project, ROWS[:1])
    with pytest.raises(InputError, match="duplicate"):
        add_approved(project, [case("1")], reason="a clash")
    assert list(retire_approved(project, ["prod-1"], reason="stale").by_id) == ["1"]
    assert list(version_source(project).by_id) == ["1"]


def test_with_no_project_file_approved_cases_stay_with_the_file_they_were_added_to(tmp_path):
    project = project_at(tmp_path)
    add(project, ROWS)
    add_approved(project, [case("prod-1")], reason="a failure")
    assert list(add(project, ROWS[:1]).by_id) == ["1", "prod-1"]


def test_racing_approvals_lose_nothing(tmp_path, any_store):
    add(project_at(tmp_path, "cases.csv", any_store.location), ROWS)
    projects = [project_at(tmp_path, "cases.csv", any_store.location) for _ in range(3)]
    assert all(project.store for project in projects)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: add_approved(projects[n], [case(f"p{n}", f"text {n}")], reason="race"), range(3)))
    assert list(load_dataset(any_store).by_id) == ["1", "2", "3", "p0", "p1", "p2"]


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ([], "no cases"),
        ([case("a"), case("a", "other")], "duplicate"),
        ([case("a", must_contain=[])], "checks nothing"),
        ([case("a", expected_tools="pay", forbidden_actions="pay")], "both expected and forbidden"),
        ([case("a", expected_tools="pay", allowed_tools="look")], "allowed_tools lacks it"),
        ([case("a", "Secret  question"), case("b", "secret question", split="holdout")], "also stands in dev"),
        ([case("a", initial_state={"notes": f"key:\n{KEY}"})], "initial_state: holds a credential"),
        ([case("a", task_type="Refund"), case("b", task_type="refund")], "use one spelling"),
    ],
)
def test_a_version_that_fails_a_check_stores_nothing(store, cases, cause):
    with pytest.raises(InputError, match=cause) as caught:
        add_cases(store, cases, reason="test")
    assert KEY not in str(caught.value) and "question" not in str(caught.value)
    assert store.backend.keys("") == []


def test_a_decoy_listed_as_protected_is_no_credential(store):
    dataset = add_cases(store, [case("a", initial_state={"api_key": KEY}, protected=KEY)], reason="test")
    assert dataset.cases[0].protected == (KEY,)


def test_imported_cases_are_checked_once_they_become_a_golden_set(store):
    cases = [case("a", must_contain=[])]
    assert check_results(store, add_cases(store, cases, reason="import", validate=False, move_head=False).version) == []
    with pytest.raises(InputError, match="checks nothing"):
        add_cases(store, cases, reason="test")


def test_advice_is_stored_with_the_version_and_names_no_holdout_case(store):
    cases = [
        case("a", "Please cancel my order from last Tuesday"),
        case("b", "So, please cancel my order from last Tuesday"),
        case("c", "Write to jane.roe@gmail.com", scenario_type="attack"),
        case("hidden", "Write to jane.roe@gmail.com!", split="holdout"),
    ]
    results = check_results(store, add_cases(store, cases, reason="test").version)
    assert {
        result.name: (result.cases, result.holdout, result.examples) for result in results if not result.passed
    } == {
        "coverage": (4, 1, ["general has no boundary or recovery case"]),
        "near-duplicates": (2, 1, ["b is close to a"]),
        "personal data": (2, 1, ["c holds: email"]),
    }
    assert [result.passed for result in results if result.severity == "error"] == [True] * 6


def test_a_diff_only_counts_what_is_holdout_on_either_side(project):
    def version(*cases):
        return add_cases(project.store, cases, reason="test")

    before = version(case("moved", "one"), case("edited", "two", split="holdout"), case("a", initial_state={"x": 1}))
    held = (case(name, f"{name}!", split="holdout") for name in ("moved", "edited", "new"))
    diff = diff_datasets(before, version(*held, case("a", initial_state={"x": True})))
    assert diff.holdout == {"added": 1, "removed": 0, "changed": 2}
    assert (diff.added, [(change.case_id, change.field) for change in diff.changed]) == ([], [("a", "initial_state")])


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        ({"type": "expect_column_values_to_match_regex", "column": "input", "regex": "my"}, "row 4: fails expect_"),
        ({"type": "ExpectTableRowCountToBeBetween", "kwargs": {"min_value": 10}}, "observed 3"),
        ({"type": "expect_column_values_to_match_regex", "column": "layer", "regex": "x"}, "empty in every case"),
        ({"type": "expect_column_values_to_not_be_null", "column": "ownr"}, "could not be evaluated"),
        ({"type": "expect_miracles"}, "refuses expect_miracles"),
    ],
)
def test_the_users_own_expectations_hold_even_for_a_version_already_stored(tmp_path, expectation, cause):
    add(project_at(tmp_path, "cases.csv", "store"), ROWS)
    project = project_at(tmp_path, {"path": "cases.csv", "expectations": [expectation]}, "store")
    before = project.store.backend.keys("")
    with pytest.raises(InputError, match=cause):
        version_source(project)
    assert project.store.backend.keys("") == before


def test_the_users_own_advice_is_stored(tmp_path):
    short = {
        "type": "expect_column_value_lengths_to_be_between",
        "column": "input",
        "max_value": 15,
        "severity": "advice",
    }
    unused = {"type": "expect_column_values_to_be_null", "column": "layer"}
    project = project_at(tmp_path, {"path": "cases.csv", "expectations": [short, unused]}, "store")
    results = check_results(project.store, add(project, ROWS).version)
    assert [(result.passed, result.examples) for result in results[-2:]] == [(False, ["1"]), (True, [])]


def test_an_unchanged_file_loads_no_heavy_library(tmp_path):
    (tmp_path / "goldgate.yaml").write_text("dataset: cases.csv")
    version = add(project_at(tmp_path, "cases.csv", ".goldgate"), ROWS).version
    code = (
        "import sys; from goldgate.project import load_project; from goldgate.cases.versions import version_source;"
        "print(version_source(load_project()).version, *{'pandas', 'great_expectations'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split() == [version]


def test_the_commands_add_list_show_diff_and_export(tmp_path):
    def run(*args):
        return goldgate("dataset", *args, cwd=tmp_path)

    project = project_at(tmp_path, store=".goldgate")
    first = add(project, ROWS).version
    (tmp_path / "cases.csv").write_text("\n".join(["case_id,input,must_contain,split", *ROWS, "h,Riddle,x,holdout"]))
    added = run("add", "cases.csv", "--reason", "a holdout case", "--json").json
    assert (added["cases"], added["parent"], added["new"]) == (4, first, True)
    assert "cases.csv: a holdout case" in run("list").stdout
    assert "dev 3, holdout 1" in run("show").stdout
    assert "input: Cancel my order" in run("show", "--case", "2").stdout
    assert run("show", "--case", "h").returncode == 2
    assert run("diff", first).stdout.splitlines()[1:] == ["  holdout: 1 added"]
    assert run("export", "latest", "out.xlsx").returncode == 0
    assert run("add", "out.xlsx", "--json").json["dataset_version"] == added["dataset_version"]
    assert run("diff", "nothing", first).returncode == 2
