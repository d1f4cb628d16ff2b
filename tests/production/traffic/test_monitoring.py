import json
import random
import time

import pytest

from goldgate.cases.case import Case
from goldgate.cases.versions import add_cases
from goldgate.production.monitoring import last_report, monitor
from support.processes import goldgate
from support.traffic import record, send, traffic_project, webhook


def day(days_ago, change=lambda chance: {}, sessions=300):
    chance = random.Random(days_ago)

    def fields():
        return {
            "started_at": time.time() - days_ago * 86_400,
            "task_type": chance.choice(["order", "refund"]),
            "tool_calls": [{"name": "lookup", "result": 1, "error": "down" if chance.random() < 0.02 else None}],
            "cost_usd": chance.lognormvariate(-4, 1),
            "latency_seconds": chance.lognormvariate(0, 0.7),
        }

    return [record(**fields() | change(chance)) for _ in range(sessions)]


def sometimes(**fields):
    return lambda chance: fields if chance.random() < 0.4 else {}


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        (lambda chance: {}, set()),
        (sometimes(task_type="password"), {"mix"}),
        (sometimes(output=None), {"null_field"}),
        (sometimes(tool_calls=[{"name": "lookup", "error": "down"}]), {"tool_error"}),
        (lambda chance: {"cost_usd": chance.lognormvariate(-3, 1)}, {"cost"}),
        (sometimes(latency_seconds=30), {"latency"}),
        (sometimes(error="boom"), {"rate", "success"}),
    ],
)
def test_each_kind_of_drift_raises_its_own_alert(tmp_path, change, kinds):
    project = traffic_project(tmp_path)
    send(project, day(3) + day(0, change))
    assert {alert.kind for alert in monitor(project, refresh=False).alerts} == kinds


def test_silence_after_traffic_is_an_alert(tmp_path):
    project = traffic_project(tmp_path)
    assert monitor(project).alerts == []
    send(project, day(3, sessions=1))
    assert [alert.kind for alert in monitor(project).alerts] == ["no_traffic"]


def test_traffic_unlike_the_golden_set_is_reported(tmp_path):
    project = traffic_project(tmp_path)
    inputs = ["Where is my order A1?", "주문 A2 환불해 주세요", "Please change my address"]
    add_cases(
        project.store, [Case(case_id=text, input=text, must_contain="x") for text in inputs], reason="", validate=False
    )
    asked = ["where is order B77", "주문을 환불해 주세요", "How do I reset a password?", "비밀번호를 잊어버렸어요"]
    send(project, [record(input=text) for text in asked * 10])
    report = monitor(project)
    assert (report.uncovered, [alert.kind for alert in report.alerts]) == (0.5, ["uncovered"])


def test_an_alert_reaches_the_webhook_once_even_after_a_failed_delivery(tmp_path):
    with webhook() as hook:
        project = traffic_project(tmp_path, webhook=hook.url, allowed_tools=[])
        send(project, [record(tool_calls=["wipe"])])
        for hook.status in (503, 200, 200):
            monitor(project)
    [(_, body)] = hook.calls
    assert "forbidden_action" in json.loads(body)["text"]
    assert [alert.new for alert in last_report(project.store).alerts] == [False]


def test_the_commands_show_figures_and_a_redacted_trace(tmp_path):
    send(traffic_project(tmp_path), [record(trace_id="one", input="I am kim@corp-mail.net", error="boom"), record()])
    assert "50.0%" in goldgate("monitor", cwd=tmp_path).stdout
    assert goldgate("traces", "list", "--json", cwd=tmp_path).json["total"] == 2
    shown = goldgate("traces", "show", "one", cwd=tmp_path).stdout
    assert "user: I am " in shown
    assert "kim@" not in shown
