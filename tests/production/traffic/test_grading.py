import json
import time
from collections import Counter

import pytest

from goldgate.agents.standin import Answer, Failure, StandIn
from goldgate.errors import InputError
from goldgate.production.findings import findings
from goldgate.production.grading import grade_new
from goldgate.production.ledger import Entry, Spend, open_ledger
from goldgate.production.lookup import redacted_trace
from goldgate.production.monitoring import monitor
from goldgate.production.sampling import allowance
from support.judging import MODEL, passes, ruling
from support.traffic import outside_raw, record, send, traffic_project

EMAIL = "minsu.kim@corp-mail.net"
EVALUATORS = """
from goldgate import evaluator

@evaluator
def sane(output):
    return "wrong" not in output

@evaluator(all_cases=True)
def matches_reference(case, output):
    return output == case.expected_output
"""


def judged_project(root, server, model=MODEL, settings=None, **production):
    judge = {"judge": {"model": model, "base_url": server.url}, **(settings or {})}
    return traffic_project(root, judge, **{"model_redaction": False, **production})


def evaluated_project(root, **production):
    (root / "checks.py").write_text(EVALUATORS)
    return traffic_project(root, {"evaluators": "checks"}, evaluators="sane", **production)


def test_every_failure_is_a_finding_but_only_the_sample_feeds_the_estimate(tmp_path):
    project = evaluated_project(tmp_path, sample_size=20, forbidden_tools="drop_table", write_tools="refund")
    flagged = {
        "blocker": {"tool_calls": ["drop_table"]},
        "error": {"error": "boom"},
        "complaint": {"feedback": "complaint"},
        "risky_write": {"tool_calls": ["refund"], "output": "wrong"},
    }
    bad = [record(task_type=why, **fields) for why, fields in flagged.items() for _ in range(10)]
    send(project, [*bad, *(record(task_type="fine") for _ in range(160))])
    assert grade_new(project).sampled_sessions == 20
    found = list(findings(project.store))
    assert Counter(finding.why for finding in found if finding.failed) == dict.fromkeys(flagged, 10)
    assert Counter(f.task_type for f in found if f.random_sample) == {"fine": 16, **dict.fromkeys(flagged, 1)}
    assert monitor(project).recent.success_rate == pytest.approx(160 / 200)
    assert grade_new(project).graded == 0


def test_a_small_version_is_sampled_fully_and_weighs_what_it_is(tmp_path):
    project = evaluated_project(tmp_path, sample_size=10)
    send(project, [*(record("big") for _ in range(90)), *(record("small", output="wrong") for _ in range(10))])
    report = monitor(project)
    assert {name: figures.graded for name, figures in report.by_version.items()} == {"big": 10, "small": 10}
    assert report.recent.success_rate == pytest.approx(0.9)


def test_a_session_is_one_unit_and_a_later_turn_or_complaint_changes_it(tmp_path):
    project, turn = evaluated_project(tmp_path), record(session_id="b")
    send(project, [*(record(session_id="a") for _ in range(9)), turn, record(session_id="c")])
    assert monitor(project).recent.success_rate == 1
    send(project, [record(session_id="c", output="wrong"), {"trace_id": turn["trace_id"], "feedback": "complaint"}])
    recent = monitor(project).recent
    assert (recent.sessions, recent.success_rate) == (3, pytest.approx(1 / 3))
    assert [finding.failed for finding in findings(project.store) if finding.trace_id == turn["trace_id"]] == [True]


def test_with_nothing_to_grade_with_it_says_what_success_means(tmp_path):
    assert "Nothing checks the answers" in grade_new(traffic_project(tmp_path)).success_means


def test_the_judge_sees_the_original_and_nothing_personal_leaves_the_raw_prefix(tmp_path):
    def script(request):
        if "personal_data" in json.dumps(request.get("output_config")):
            return '{"personal_data": []}'
        return ruling(lambda *_: "fail")(request).replace("seen by", f"wrote to {EMAIL} as")

    personal = record(
        EMAIL,
        trace_id=f"{EMAIL}-1",
        session_id=EMAIL,
        task_type=f"mail {EMAIL}",
        input=f"I am {EMAIL}",
        tool_calls=[{"name": "send", "args": {"to": EMAIL}, "error": f"no box {EMAIL}"}],
        feedback={"kind": "complaint", "text": f"Call 010-2345-6789 or {EMAIL}"},
        user=EMAIL,
    )
    with StandIn(script) as server:
        project, rows = judged_project(tmp_path, server, model_redaction=True), []
        shown = [send(project, [personal], rows.append), rows, monitor(project), redacted_trace(project, f"{EMAIL}-1")]
    assert EMAIL in json.dumps(server.requests[0])
    [finding] = findings(project.store)
    assert "wrote to" in finding.scores[0].reason
    everything = outside_raw(tmp_path / ".goldgate") + str(shown)
    assert "minsu" not in everything
    assert "2345-6789" not in everything


def test_what_the_judge_could_not_grade_is_no_success_and_is_tried_again(tmp_path):
    answer = {"with": lambda request: "no verdict here"}
    with StandIn(lambda request: answer["with"](request)) as server:
        project = judged_project(tmp_path, server)
        send(project, [record(input=f"question {number}") for number in range(10)])
        report = monitor(project)
        assert (report.recent.success_rate, report.recent.ungraded) == (None, 10)
        assert [alert.kind for alert in report.alerts] == ["ungraded"]
        answer["with"] = passes
        assert monitor(project).recent.graded == 10


def test_a_trace_with_no_text_is_ungraded(tmp_path):
    project = evaluated_project(tmp_path)
    send(project, [record(input=None, output=None, tool_calls=["lookup"])])
    summary = grade_new(project)
    assert summary.ungraded == 1
    assert "hold no text" in summary.notes[0]


def test_a_refused_key_is_an_alert_that_does_not_pass_on_what_the_provider_quoted(tmp_path):
    with StandIn(lambda request: Failure(401, f"Refused for {EMAIL}")) as server:
        project = judged_project(tmp_path, server)
        send(project, [record()])
        assert [alert.kind for alert in monitor(project).alerts] == ["ungraded", "grading"]
    assert EMAIL not in outside_raw(tmp_path / ".goldgate")


def test_grading_stays_within_the_cap_when_traces_cost_more_than_expected(tmp_path):
    price = {"costs": {"models": {"own": {"input": 20, "output": 0}}}}
    with StandIn(lambda request: Answer(passes(request), usage={"input_tokens": 1000, "output_tokens": 1})) as server:
        project = judged_project(tmp_path, server, "own", price, max_spend_usd_per_day=2)
        send(project, [record(input=f"question {n}", feedback=["complaint"] * (n % 2)) for n in range(200)])
        rounds = [grade_new(project) for _ in range(2)]
    # A quarter of the day's $2 may go at once, at $0.02 a call.
    assert 20 <= len(server.requests) <= 25
    assert sum(done.spent_usd for done in rounds) == pytest.approx(0.02 * len(server.requests))
    assert "allowance" in rounds[1].notes[0]
    assert {finding.random_sample for finding in findings(project.store)} == {True, False}


def test_spending_all_that_is_allowed_never_passes_the_cap_or_stops_for_the_day(store):
    start, spent = time.time(), []
    with open_ledger(store) as ledger:
        for hour in range(60):
            spent.append(allowance(ledger, 10, start + hour * 3600).usd)
            ledger.commit(Entry(spend=[Spend(start + hour * 3600, spent[-1], 1)]))
    assert max(sum(spent[hour : hour + 24]) for hour in range(36)) <= 10
    assert min(spent) > 0.3


def test_a_stated_cap_with_an_unknown_price_is_refused(tmp_path):
    with StandIn(passes) as server:
        project = judged_project(tmp_path, server, "unpriced", max_spend_usd_per_day=5)
        send(project, [record()])
        with pytest.raises(InputError, match="price is unknown"):
            grade_new(project)


@pytest.mark.parametrize(("name", "message"), [("helpfulnes", "did you mean"), ("helpfulness", "needs a judge")])
def test_a_check_that_cannot_run_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        grade_new(traffic_project(tmp_path, evaluators=name))
