"""Users' evaluators, versions, and what is refused before a run."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from goldgate import Case, InputError, Score, evaluator, tool
from goldgate.agents.toolbox import Toolbox
from goldgate.evaluators.grader import Grader
from goldgate.project import load_project
from goldgate.trace import Trace
from support.grading import graded, grader, score, trace
from support.processes import goldgate, write_files

JUDGE = {"model": "claude-sonnet-5-6"}
EVALUATORS = """
from goldgate import evaluator
from limits import LONGEST

@evaluator
def short(case, trace):
    return len(trace.output) <= LONGEST
"""
MODELS = "from pydantic import BaseModel\nclass Reply(BaseModel):\n    total: int\n"


def answering(answer, **options):
    return graded("ok", grader(functions=[evaluator(name="mine", **options)(lambda: answer)]), evaluators=["mine"])


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        *((answer, "passed") for answer in (True, np.True_, 0.5, 1, (True, "fine"), Score(np.True_))),
        *((answer, "failed") for answer in (False, 0.49, np.float32(0), (0.1, "rude"), Score(False, 0.9))),
        *((answer, "ungraded") for answer in (None, float("nan"), 7, -1, "pass", [], (None, "?"), np.ones(2))),
        *((answer, "ungraded") for answer in (Score(None), Score("yes"), Score(True, float("nan")))),
    ],
    ids=repr,
)
def test_only_a_clear_answer_of_an_evaluator_is_a_verdict(answer, outcome):
    assert answering(answer).outcome == outcome


def test_an_evaluators_reason_value_and_threshold_are_kept():
    assert score(answering((0.7, "a bit curt"), threshold=0.8), "mine") == Score(False, 0.7, "a bit curt", "mine")


@pytest.mark.parametrize("error", [KeyError("total"), SystemExit(0)])
def test_an_evaluator_that_raises_is_ungraded(error):
    def broken(output):
        raise error

    async def broken_later(output):
        raise error

    for function in (broken, broken_later):
        trial = graded("ok", grader(functions=[function]), evaluators=[function.__name__], must_contain=["ok"])
        assert trial.outcome == "ungraded"
        assert type(error).__name__ in trial.reason


def test_an_async_evaluator_works_inside_a_running_loop_and_has_a_time_limit():
    @evaluator
    async def patient(output):
        await asyncio.sleep(0 if output == "ok" else 60)
        return True

    async def grade():
        return graded("ok", evaluators=["patient"])

    assert asyncio.run(grade()).outcome == "passed"
    assert graded("hang", grader(timeout_seconds=0.05), evaluators=["patient"]).outcome == "ungraded"


def test_a_sync_evaluator_that_hangs_off_the_main_thread_is_ungraded():
    released = threading.Event()
    stuck = evaluator(name="stuck")(lambda: released.wait())
    with ThreadPoolExecutor(1) as pool:
        trial = pool.submit(
            graded, "ok", grader(functions=[stuck], timeout_seconds=0.05), evaluators=["stuck"]
        ).result()
    released.set()
    assert trial.outcome == "ungraded"
    assert "no answer in 0.05 s" in trial.reason


def test_a_sync_evaluator_in_a_runaway_pattern_is_stopped_and_ungraded(tmp_path):
    checks = """
import re
from goldgate import evaluator

@evaluator
def runaway(output):
    while True:
        try:
            return bool(re.match("(a+)+$", output))
        except Exception:
            continue
"""
    line = '{"case_id": "a", "output": "' + "a" * 60 + '!", "evaluators": ["runaway"]}'
    write_files(tmp_path, {"goldgate.yaml": "timeout_seconds: 0.1", "evaluators.py": checks, "run.jsonl": line})
    assert goldgate("import", "jsonl", "run.jsonl", "--json", cwd=tmp_path).json["ungraded"] == 1


def test_a_case_that_forbids_the_handoff_it_requires_is_refused():
    @tool(handoff=True)
    def escalate(state: dict) -> str:
        return "ok"

    with pytest.raises(InputError, match="add escalate"):
        graded("ok", grader(tools=[escalate]), handoff_required=True, allowed_tools=[])


def test_an_evaluator_grades_the_cases_that_name_it_or_all_if_it_says_so():
    named, everywhere = evaluator(name="named")(lambda: False), evaluator(name="all", all_cases=True)(lambda: True)
    scores = grader(functions=[named, everywhere]).grade(Case(case_id="a", must_contain=["ok"]), trace())
    assert [score.name for score in scores] == ["must_contain", "all"]
    with pytest.raises(InputError, match="no case names the evaluator named"):
        graded("ok", grader(functions=[named]), must_contain=["ok"])


def test_a_diagnostic_decides_nothing():
    diagnostic = evaluator(name="tone", all_cases=True, required=False)(lambda: False)
    assert graded("ok", grader(functions=[diagnostic]), must_contain=["ok"]).outcome == "passed"


def test_a_projects_evaluators_and_models_are_found_and_their_source_is_the_version(tmp_path):
    def load(**files):
        write_files(tmp_path, {f"{name}.py": text for name, text in files.items()})
        loaded = Grader(load_project(tmp_path), Toolbox())
        trial = graded('{"total": 3}', loaded, evaluators=["short"], expected_model="models:Reply")
        return loaded.version, trial.outcome

    write_files(tmp_path, {"goldgate.yaml": "name: x"})
    first = load(evaluators=EVALUATORS, limits="LONGEST = 20", models=MODELS)
    assert first == load()
    changes = [
        load(limits="LONGEST = 10"),
        load(evaluators=EVALUATORS.replace("<=", ">=")),
        load(models=MODELS.replace("int", "str")),
    ]
    assert [outcome for _, outcome in (first, *changes)] == ["passed", "failed", "passed", "failed"]
    assert len({version for version, _ in (first, *changes)}) == 4


def test_another_judge_is_another_version():
    assert len({grader(judge=judge).version for judge in (None, JUDGE, {"model": "claude-haiku-5-5"})}) == 3


@tool(writes=True)
def refund(order_id: str):
    return order_id


@pytest.mark.parametrize(
    ("contract", "message"),
    [
        ({}, "checks nothing"),
        ({"required_conditions": ["It is polite."]}, "required_conditions needs a judge"),
        ({"forbidden_actions": ["Promise a date"]}, "a sentence in forbidden_actions needs a judge"),
        ({"evaluators": ["faithfulness"]}, "the rubric faithfulness needs a judge"),
        ({"evaluators": ["no_loop"]}, "did you mean 'no_loops'"),
        ({"forbidden_actions": ["refnud"]}, "forbidden_actions: there is no tool 'refnud'; did you mean 'refund'"),
        ({"expected_tools": ["ship"]}, "the tools are refund"),
        ({"expected_tools": ["refund"], "faults": [{"tool": "refnd", "kind": "error"}]}, "faults: there is no tool"),
        ({"forbidden_calls": [{"name": "refund", "args": {"order": "A1"}}]}, "refund has no argument 'order'"),
        ({"expected_model": "json:JSONDecoder"}, "not a pydantic model"),
    ],
)
def test_a_case_that_cannot_be_graded_is_refused_before_the_run(contract, message):
    with pytest.raises(InputError, match=f"case c: .*{message}"):
        graded("ok", grader(tools=[refund]), **contract)


def test_a_holdout_case_is_counted_in_an_error_and_not_named():
    with pytest.raises(InputError, match=r"1 holdout case\(s\)") as refusal:
        grader().check_cases([Case(case_id="secret-id", split="holdout")])
    assert "secret-id" not in str(refusal.value)


@pytest.mark.parametrize(
    ("contract", "made", "needed"),
    [
        ({"must_contain": ["ok"]}, trace(), False),
        ({"required_conditions": ["It is polite."]}, trace(), True),
        ({"evaluators": ["correctness"], "expected_output": "fine"}, trace(), True),
        ({"required_conditions": ["It is polite."], "must_contain": ["no"]}, trace(), False),
        ({"forbidden_actions": ["Promise a date"], "must_contain": ["no"]}, trace(), True),
        ({"forbidden_actions": ["Promise a date"]}, Trace(error="boom", error_kind="raised"), True),
        ({"forbidden_actions": ["Promise a date"]}, Trace(error="529", error_kind="unavailable"), False),
    ],
)
def test_the_judge_is_needed_only_where_it_can_change_the_result(contract, made, needed):
    case, full = Case(case_id="c", **contract), grader(judge=JUDGE)
    assert full.needs_judge(case, made, full.grade(case, made)) is needed
    assert not grader(judge=JUDGE, code_only=True).needs_judge(case, made, [])
