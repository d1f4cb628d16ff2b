import re
from contextlib import closing

import pytest

from goldgate.agents.standin import Answer, Failure, StandIn
from goldgate.evaluators.judge import batches
from goldgate.evaluators.judge.judge import Judge
from support.judging import case, data_in, judging, project_with, ruling, said

PAIRS = [(case(), said(text)) for text in ("good 1", "bad 2", "good 3", "good 1")]
by_reply = ruling(lambda _, data, __: "pass" if "good" in data["conversation"][-1]["text"] else "fail")


def priced(request):
    return Answer(by_reply(request), usage={"input_tokens": 1000, "output_tokens": 100})


def outcomes(graded):
    return [score.passed for [score] in graded]


def test_unordered_results_find_their_trials_at_half_price_and_twins_are_sent_once(tmp_path):
    with judging(tmp_path, priced) as (judge, server):
        graded = judge.grade_batch(PAIRS)
        again = judge.grade_batch(PAIRS)
        assert len(server.requests) == 3
        [direct] = judge.grade(case(), said("good 4"))
    assert outcomes(graded) == outcomes(again) == [True, False, True, True]
    assert [score.cost_usd for [score] in graded] == pytest.approx([direct.cost_usd / 2] * 3 + [0])
    assert [score.cost_usd for [score] in again] == [0] * 4
    assert all(re.fullmatch(r"[\w-]{1,64}", file.stem) for file in tmp_path.glob(".goldgate/judge/answers/*/*"))


def test_an_interrupted_wait_resumes_the_same_batch_and_still_counts_its_cost(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with StandIn(priced, batch_polls=2) as server:
        with closing(Judge(project_with(tmp_path, server.url))) as judge, monkeypatch.context() as patch:
            patch.setattr(batches.time, "sleep", interrupt)
            with pytest.raises(KeyboardInterrupt):
                judge.grade_batch(PAIRS[:2])
        with closing(Judge(project_with(tmp_path, server.url))) as judge:
            graded = judge.grade_batch(PAIRS[:3])
    assert len(server.requests) == 3
    assert outcomes(graded) == [True, False, True]
    assert all(score.cost_usd > 0 for [score] in graded)
    assert not list(tmp_path.glob(".goldgate/judge/batches/*/*"))


@pytest.mark.parametrize("first", [Failure(500), "no JSON"])
def test_what_a_batch_leaves_unanswered_is_asked_directly(tmp_path, first):
    seen = []

    def script(request):
        seen.append(data_in(request)["conversation"][-1]["text"])
        return first if seen[-1] == "bad 2" and seen.count("bad 2") == 1 else by_reply(request)

    with judging(tmp_path, script) as (judge, _):
        assert outcomes(judge.grade_batch(PAIRS)) == [True, False, True, True]
    assert seen == ["good 1", "bad 2", "good 3", "bad 2"]


def test_escalation_and_large_sets_go_in_further_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_REQUESTS", 2)

    def script(request):
        weak = request["model"] != "claude-opus-5-6"
        return Answer(ruling(lambda *_: ("pass", "low"))(request)) if weak else by_reply(request)

    with judging(tmp_path / "night", script, escalate_to="claude-opus-5-6") as (judge, server):
        graded = judge.grade_batch(PAIRS)
    with judging(tmp_path / "day", script, escalate_to="claude-opus-5-6", batch=False) as (judge, _):
        direct = judge.grade_batch(PAIRS[:3])
    assert (outcomes(graded), len(server.requests)) == ([True, False, True, True], 6)
    assert sum(s.cost_usd for [s] in graded) == pytest.approx(sum(s.cost_usd for [s] in direct) / 2, rel=0.2)


def test_a_provider_with_no_batches_is_asked_directly(tmp_path):
    with judging(tmp_path, by_reply, provider="openai") as (judge, _):
        assert outcomes(judge.grade_batch(PAIRS)) == [True, False, True, True]
