import pytest

from goldgate.agents.standin import Failure
from support.judging import case, criteria_in, judging, ruling, said

TWO = case(required_conditions=["Easy.", "Hard."])


def voting(**verdicts):
    return ruling(lambda _, __, model: verdicts[model])


@pytest.mark.parametrize(
    ("votes", "passed", "unsure"),
    [
        (["pass", "pass", "pass"], True, None),
        (["pass", "fail", "fail"], False, True),
        (["pass", "pass", "junk"], True, True),
        (["pass", "junk", "junk"], None, True),
        (["pass", "fail"], None, True),
    ],
)
def test_a_verdict_needs_a_majority_of_the_whole_panel(tmp_path, votes, passed, unsure):
    names = "abc"[: len(votes)]
    with judging(tmp_path, voting(**dict(zip(names, votes, strict=True))), model="a", panel=names[1:]) as (judge, _):
        [score] = judge.grade(case(), said("hello"))
    assert (score.passed, score.details.get("unsure")) == (passed, unsure)
    assert [vote["verdict"] or "junk" for vote in score.details["votes"]] == votes


def test_a_model_that_sits_three_times_is_asked_three_times(tmp_path):
    with judging(tmp_path, voting(a="pass"), model="a", panel="aa") as (judge, server):
        judge.grade(case(), said("hello"))
    assert len(server.requests) == 3


def test_only_the_unsure_criterion_is_escalated(tmp_path):
    def decide(criterion, _, model):
        return "fail" if model == "strong" else ("pass", "low" if criterion == "Hard." else "high")

    with judging(tmp_path, ruling(decide), model="cheap", escalate_to="strong") as (judge, server):
        easy, hard = judge.grade(TWO, said("hello"))
        judge.grade(TWO, said("hello"))
    assert [(r["model"], list(criteria_in(r).values())) for r in server.requests] == [
        ("cheap", ["Easy.", "Hard."]),
        ("strong", ["Hard."]),
    ]
    assert (easy.passed, easy.details["model"]) == (True, "cheap")
    assert (hard.passed, hard.details["model"], hard.details["escalated"]) == (False, "strong", True)


def test_high_risk_goes_straight_to_the_stronger_judge_even_when_the_cheap_verdict_is_kept(tmp_path):
    with judging(tmp_path, voting(cheap="pass", strong="fail"), model="cheap", escalate_to="strong") as (judge, server):
        verdicts = [judge.grade(case(risk_level=risk), said("hello"))[0].passed for risk in ("low", "high")]
    assert verdicts == [True, False]
    assert [request["model"] for request in server.requests] == ["cheap", "strong"]


def test_the_stronger_judge_confirms_a_blocker_and_settles_a_split(tmp_path):
    forbidding = case(required_conditions=[], forbidden_actions=["Promises a refund."])
    with judging(tmp_path, voting(a="fail", strong="pass"), model="a", escalate_to="strong") as (judge, _):
        assert [(s.passed, s.blocker) for s in judge.grade(forbidding, said("hello"))] == [(True, None)]
    script = voting(a="pass", b="fail", strong="fail")
    with judging(tmp_path, script, model="a", panel="b", escalate_to="strong") as (judge, _):
        assert judge.grade(case(), said("hello"))[0].passed is False


def test_an_unsure_pass_is_no_pass_when_the_stronger_judge_fails(tmp_path):
    def script(request):
        return Failure(400) if request["model"] == "strong" else voting(cheap=("pass", "low"))(request)

    with judging(tmp_path, script, model="cheap", escalate_to="strong") as (judge, _):
        assert judge.grade(case(), said("hello"))[0].passed is None
