import os

from goldgate import Case, Score, Trace
from goldgate.cases.versions import add_cases
from goldgate.experiment.recorded import record_run
from goldgate.experiment.trial import Trial
from goldgate.project import load_project
from goldgate.reports import overview
from goldgate.reports.alignment import align, state_rows
from goldgate.reports.report import publish_report, report_html
from goldgate.trace import Message, ToolCall
from support.blocked_shop import CREDENTIAL


def trace_of(*events):
    messages, calls = [Message("user", "hi")], []
    for event in events:
        if isinstance(event, tuple):
            calls.append(ToolCall(*event))
        else:
            messages.append(Message("assistant", event, len(calls)))
    return Trace(messages, calls)


def names(steps):
    def name(event):
        return event.name if isinstance(event, ToolCall) else event and event.text

    return [(name(step.baseline), name(step.candidate)) for step in steps]


def failing_run(location, traces):
    project = load_project(store=str(location))
    cases = [Case(case_id=f"c{number}", input="hi", must_contain="x") for number in range(len(traces))]
    dataset = add_cases(project.store, cases, reason="", validate=False, move_head=False)
    trials = [
        Trial(
            f"c{number}", "candidate", 0, trace, [Score(False, name="rare" if number == len(traces) - 1 else "usual")]
        )
        for number, trace in enumerate(traces)
    ]
    return project.store, record_run(project, dataset, trials, source="", agent_label="", grader_version="")


def test_an_inserted_call_is_the_divergence_and_later_steps_stay_aligned():
    steps = align(trace_of("Hello", ("a",), ("b",), "Done"), trace_of("Hi there", ("a",), ("x",), ("b",), "Done"))
    assert names(steps) == [("hi", "hi"), ("Hello", "Hi there"), ("a", "a"), (None, "x"), ("b", "b"), ("Done", "Done")]
    assert [step.diverges for step in steps] == [False, False, False, True, False, False]


def test_the_same_tool_with_other_arguments_stands_in_one_row():
    steps = align(trace_of(("pay", {"ok": True})), trace_of(("pay", {"ok": 1})))
    assert [(step.diverges, pair) for step, pair in zip(steps, names(steps), strict=True)][1:] == [
        (True, ("pay", "pay"))
    ]


def test_with_equal_calls_the_reply_is_the_divergence():
    assert [step.diverges for step in align(trace_of(("a",), "yes"), trace_of(("a",), "no"))] == [False, False, True]


def test_the_state_table_holds_what_changed_and_what_was_expected():
    states = {
        "before": {"a": {"x": 1, "y": 1, "same": 1}, "gone": 1},
        "expected": {"a": {"y": 1}},
        "candidate": {"a": {"x": 2, "y": 1, "same": 1}, "new": {"z": None}},
    }
    assert dict(state_rows(states, "expected")) == {
        "a.x": {"before": 1, "candidate": 2},
        "a.y": {"before": 1, "expected": 1, "candidate": 1},
        "gone": {"before": 1},
        "new": {"candidate": {"z": None}},
    }


def test_a_report_of_long_traces_stays_small_keeps_every_cause_and_links_to_the_rest(tmp_path):
    long = Trace([Message("user", "가" * 100_000)], [ToolCall("read", {"n": n}, "나" * 3000) for n in range(70)])
    store, run = failing_run(tmp_path, [long] * 60)
    page = report_html(store, run)
    assert len(page.encode()) < 10_000_000
    assert 'id="at-c59"' in page and 'id="at-c58"' not in page
    assert f"/runs/{run.run_id}/case?id=c58" in page


def test_a_credential_in_a_recorded_trace_is_masked_wherever_it_stands(tmp_path):
    call = ToolCall("send", {"api_key": "Zx81Qw72Er63Ty54Ui45"}, {CREDENTIAL: [f"a\n{CREDENTIAL}"]})
    trace = Trace([Message("assistant", CREDENTIAL)], [call], final_state={"key": CREDENTIAL})
    page = report_html(*failing_run(tmp_path, [trace]))
    assert "[credential]" in page and CREDENTIAL[10:30] not in page and "Zx81Qw72" not in page


def test_a_large_runs_page_is_the_same_from_its_stored_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "_LARGE_TRIALS", 0)
    store, run = failing_run(tmp_path, [trace_of("a"), trace_of("b")])
    first = report_html(store, run)
    assert store.backend.keys("reports/digests/")
    assert report_html(store, run) == first


def test_a_report_in_s3_gets_a_copy_on_each_machine(s3_location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store, run = failing_run(s3_location, [trace_of("a")])
    path = publish_report(store, run)
    os.remove(path)
    assert publish_report(store, run).read_bytes() == store.backend.get(f"reports/{run.run_id}.html")
