"""The provider fails under the real command and the real SDK."""

import itertools

import pytest

from goldgate.agents.standin import Failure, StandIn
from support.processes import write_files
from support.projects import as_jsonl, cases


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Failure(429, "You have reached your specified API usage limits."), "usage limits"),
        (Failure(400, "Your credit balance is too low to access the Anthropic API."), "credit balance"),
        (Failure(529, "Overloaded", retry_after=0), "Overloaded"),
    ],
)
def test_the_run_stops_blaming_no_case_and_then_resumes(cli, tmp_path, failure, cause):
    settings = {"dataset": "cases.jsonl", "agent": {"claude": {"model": "claude-sonnet-5-6"}}, "concurrency": 32}
    settings["limits"] = {"anthropic": {"max_pause_seconds": 0.05}}
    write_files(tmp_path, {"goldgate.yaml": settings, "cases.jsonl": as_jsonl(cases(80))})
    numbers = itertools.count()

    def script(request):
        number = next(numbers)
        return Failure(429, retry_after=2) if number == 0 else "good" if number <= 40 else failure

    with StandIn(script) as failing:
        stopped = cli("run", cwd=tmp_path, env={"ANTHROPIC_BASE_URL": failing.url})
    assert (stopped.code, cause in stopped.stderr, "resume" in stopped.stderr) == (2, True, True), stopped.stderr
    assert cli("runs", "--json", cwd=tmp_path).json["total"] == 0
    with StandIn(lambda request: "good") as mended:
        resumed = cli("run", "--json", cwd=tmp_path, env={"ANTHROPIC_BASE_URL": mended.url})
    assert (resumed.code, resumed.json["trials"], resumed.json["passed"]) == (0, 80, 80)
    assert len(mended.requests) == 40
