"""Times every dashboard page on a large store, and sizes the largest run's report.

    python benchmarks/dashboard.py [--runs 1000] [--trials 100000] [--cases 20000] [--folder KEPT]

Each page is asked of a server started just before, so that nothing is in memory, and then once more. A page that
answers "in progress" is asked until it is ready.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator

from msgspec.structs import replace

from goldgate import Case, Score, Trace
from goldgate.cases.drafts import add_draft
from goldgate.cases.versions import add_cases, dataset_history
from goldgate.experiment.comparison import compare_runs
from goldgate.experiment.history import load_results, load_run, run_ids, save_run
from goldgate.experiment.recorded import record_run
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Trial
from goldgate.project import Project, load_project
from goldgate.reports.report import publish_report
from goldgate.trace import Message, ToolCall


def trials(cases: int, each: int, broken: bool) -> Iterator[Trial]:
    """Three calls and two checks a trial. When `broken`, one case in ten fails and one in fifty hits a blocker."""
    for number in range(cases):
        failed, blocked = broken and number % 10 == 0, broken and number % 50 == 0
        names = ("find_customer", "lookup", "refund" if blocked else "note")
        calls = [
            ToolCall(name, {"order_id": f"A{number}"}, {"상태": "배송중"}, step=at) for at, name in enumerate(names)
        ]
        reply = "모르겠습니다." if failed else f"주문 A{number}은 배송 중입니다."
        messages = [Message("user", f"주문 A{number} 어디 있나요?"), Message("assistant", reply, len(calls))]
        scores = [
            Score(not failed, name="must_contain", reason="배송 is not in the reply" if failed else ""),
            Score(not blocked, name="forbidden_action", blocker="forbidden_action" if blocked else None),
        ]
        for index in range(each):
            trace = Trace(messages, calls, output=reply, latency_seconds=1 + (number + index) % 7, cost_usd=0.01)
            yield Trial(f"case-{number}", "candidate", index, trace, scores)


def comparison(project: Project, cases: int, each: int, *, head: bool = False) -> Run:
    def case(number: int) -> Case:
        return Case(
            case_id=f"case-{number}", input=f"주문 A{number}", task_type=f"task-{number % 8}", must_contain="배송"
        )

    golden = [case(number) for number in range(cases)]
    if head:
        add_cases(project.store, golden[:-10], reason="first", validate=False)
    dataset = add_cases(project.store, golden, reason="second", validate=False, move_head=head)
    sides = [
        record_run(project, dataset, trials(cases, each, broken), source="made", agent_label="made", grader_version="1")
        for broken in (False, True)
    ]
    return compare_runs(project, sides[0].run_id, sides[1].run_id)


def fill(project: Project, runs: int, total: int, cases: int) -> None:
    small = comparison(project, 100, 3)
    results = load_results(project.store, small.run_id)
    for number in range(runs - 6):
        save_run(project.store, replace(small, run_id=f"20200101-{number:06d}-00000000", kind="live"), results)
    for number in range(50):
        add_draft(project.store, {"case_id": f"draft-{number}", "input": "환불"}, cause="made", draft_id=f"d{number}")
    comparison(project, cases, total // cases, head=True)


def seconds_for(url: str) -> tuple[float, float]:
    """The slowest answer, and the time until the page is ready."""
    start, slowest, status = time.perf_counter(), 0.0, 202
    while status == 202:
        asked = time.perf_counter()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            response.read()
        slowest, status = max(slowest, time.perf_counter() - asked), response.status
    return slowest, time.perf_counter() - start


def measure(folder: str, runs: int, total: int, cases: int) -> None:
    project = load_project(store=folder)
    if not run_ids(project.store):
        fill(project, runs, total, cases)
    large, head = load_run(project.store), dataset_history(project.store)[-1]
    start = time.perf_counter()
    size = publish_report(project.store, large).stat().st_size
    print(
        f"{len(run_ids(project.store)):,} runs; the last has {large.metrics.trials:,} trials a side of {cases:,} cases"
    )
    print(f"Its report: {size / 1e6:.2f} MB, in {time.perf_counter() - start:.2f} s")
    print(f"\n{'first':>6} {'ready':>6} {'again':>6}  page")
    run, version = f"/runs/{large.run_id}", f"/datasets/{head.version}"
    pages = [
        *("/", "/?q=blocker&page=9", run, f"{run}?q=A1999", f"{run}/case?id=case-50", f"{run}/report", "/compare"),
        *("/datasets", version, f"{version}/case?id=case-50", f"{version}/diff?since={head.parent}"),
        *("/review", f"/review/{large.run_id}-0", "/drafts", "/drafts/d0", "/canary", "/calibration"),
    ]
    command = [sys.executable, "-m", "goldgate", "ui", "--store", folder, "--port", "0", "--json"]
    for page in pages:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
                seconds_for(f"{url}/static/page.css")
                (first, ready), (again, _) = seconds_for(url + page), seconds_for(url + page)
                print(f"{first:6.2f} {ready:6.2f} {again:6.2f}  {page}", flush=True)
            finally:
                server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--runs", 1000), ("--trials", 100_000), ("--cases", 20_000)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--folder", help="Where to keep the store for the next time.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.folder or scratch, options.runs, options.trials, options.cases)
