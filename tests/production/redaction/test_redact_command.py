import json

import pytest

from goldgate.agents.standin import Failure, StandIn
from goldgate.errors import Unavailable
from goldgate.production.redaction.redactor import redact_trace
from goldgate.project import load_project
from goldgate.trace import Message, Trace
from support.processes import goldgate, write_files

NO_CUE = "Tell Rubija that the parcel for kim@corp.com is late."


def points_at_the_name(request):
    return json.dumps({"personal_data": [{"text": "Rubija", "kind": "name"}]})


def judged_project(folder, url, more=""):
    settings = f"judge: {{model: claude-haiku-5-5, base_url: '{url}'}}\n{more}"
    return write_files(folder, {"goldgate.yaml": settings, "in.jsonl": json.dumps({"text": NO_CUE})})


def test_a_file_comes_out_line_for_line_with_no_project(tmp_path):
    lines = ['{"id": "007", "text": "연락처 010-1234-5678\u2028끝", "n": 1.5}', "", '["01012345678", null]', '"plain"']
    (tmp_path / "in.jsonl").write_text("\r\n".join(lines), encoding="utf-16")
    done = goldgate("redact", "in.jsonl", cwd=tmp_path)
    first, blank, second, third = done.stdout.splitlines()
    phone = json.loads(second)[0]
    assert phone != "01012345678"
    assert json.loads(first) == {"id": "007", "text": f"연락처 010-{phone[3:7]}-{phone[7:]}\u2028끝", "n": 1.5}
    assert (blank, third, done.returncode) == ("", '"plain"', 0)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]
    assert goldgate("redact", "in.jsonl", "--json", cwd=tmp_path).json["replaced"] == {"phone": 2}


def test_a_bad_line_is_named_and_not_quoted(tmp_path):
    write_files(tmp_path, {"in.jsonl": '{}\n{"kim@corp.com": 1, "kim@corp.com": 2}\n'})
    done = goldgate("redact", "in.jsonl", cwd=tmp_path)
    assert done.returncode == 2 and "in.jsonl, line 2" in done.stderr
    assert "kim@corp.com" not in done.stdout + done.stderr


def test_the_judge_s_model_finds_a_name_with_no_cue(tmp_path):
    with StandIn(points_at_the_name) as model:
        judged_project(tmp_path, model.url)
        assert "Rubija" in goldgate("redact", "in.jsonl", "--no-model", cwd=tmp_path).stdout
        assert not model.requests
        redacted = json.loads(goldgate("redact", "in.jsonl", cwd=tmp_path).stdout)["text"]
        trace, _ = redact_trace(
            Trace([Message("user", NO_CUE)], metadata={"for": "rubija"}), project=load_project(tmp_path)
        )
    assert "Rubija" not in redacted and "kim@" not in redacted and redacted.endswith("is late.")
    assert trace.metadata["for"] == trace.input.split()[1].lower() != "rubija"
    assert trace.harness_cost_usd > 0


@pytest.mark.parametrize("reply", ["I found a name.", '{"names": []}', Failure(400, f"Bad request: {NO_CUE}")])
def test_a_failed_model_pass_gives_no_trace_and_quotes_nothing(tmp_path, reply):
    with StandIn(lambda request: reply) as model, pytest.raises(Unavailable) as raised:
        redact_trace(Trace([Message("user", NO_CUE)]), project=load_project(judged_project(tmp_path, model.url)))
    assert "Rubija" not in str(raised.value)


def test_the_model_pass_can_be_turned_off(tmp_path):
    with StandIn(points_at_the_name) as model:
        project = load_project(judged_project(tmp_path, model.url, "production: {model_redaction: false}"))
        trace, _ = redact_trace(Trace([Message("user", NO_CUE)]), project=project)
    assert not model.requests and "kim@" not in trace.input
