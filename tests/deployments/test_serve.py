"""One `serve`, from the installed wheel and on S3, used as a team would use it."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil
import pytest

from goldgate.experiment.history import load_run, run_ids
from goldgate.experiment.snapshots import Snapshot, contents
from goldgate.project import load_project
from goldgate.store.s3 import S3Backend
from support.browser import chromium
from support.processes import goldgate, wait_until, write_files
from support.projects import as_jsonl, cases, make_project, promote, run
from support.serving import PATIENCE, Serve, pager

EMAIL = "jane.roe@corp.com"
NEVER = dict.fromkeys(("nightly", "canary", "monitor", "failures_to_cases"))


@pytest.fixture(scope="module")
def serve(program, new_prefix, tmp_path_factory):
    with pager() as (url, messages):
        root, prompts = tmp_path_factory.mktemp("team") / "desk", new_prefix()
        make_project(
            root,
            rows=[{**row, "input": f"{row['input']} from {EMAIL}"} for row in cases(60)],
            files={"tasks.py": "raise SystemExit('not ours')", "flows/__init__.py": "raise SystemExit"},
            store=new_prefix(),
            serve={"watch_s3": [{"prefix": prompts, "into": "shared"}], "s3_poll_seconds": 0.5, "schedules": NEVER},
            production={"forbidden_tools": ["close_account"], "settle_seconds": 0},
        )
        promote(root, run(root).run_id)
        with Serve(program, root, GOLDGATE_NOTIFY=url) as serving:
            serving.messages, serving.prompts, serving.store = messages, prompts, load_project(root).store
            first = wait_until(lambda: serving.runs("re-evaluate"), PATIENCE, "the look at what changed meanwhile")
            assert serving.ended(first[0]["id"])["state_name"] == "Unchanged"
            yield serving


@contextmanager
def prompt(serve, text):
    with serve.next_run("re-evaluate") as flow_run:
        write_files(serve.root, {"prompt.txt": text})
    yield flow_run
    with serve.next_run("re-evaluate"):
        write_files(serve.root, {"prompt.txt": "good"})


def test_a_run_from_the_form_in_a_browser_ends_with_its_artifacts(serve):
    with chromium() as browser, serve.next_run("regression") as flow_run:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{serve.urls['prefect_ui']}/v2/deployments/deployment/{serve.deployment('regression')}/run")
        page.get_by_text("Run every case exactly this often.").wait_for()
        page.get_by_role("tab", name="int").first.click()
        page.get_by_role("spinbutton").fill("2")
        with page.expect_response("**/create_flow_run"):
            page.get_by_role("button", name="Submit").click()
    finished, shown = load_run(serve.store), serve.artifacts(flow_run)
    assert (flow_run["state_name"], flow_run["name"]) == ("Ship", "release regression, all cases")
    assert finished.metrics.trials == 120 and shown["progress"] == 100 and "success" in shown["gate"]
    link = f"{serve.urls['dashboard']}/runs/{finished.run_id}"
    assert "SHIP" in shown["verdict"] and f"({link})" in shown["verdict"]
    with urlopen(link) as report:
        assert finished.run_id in report.read().decode()


def test_an_edit_that_breaks_the_prompt_is_blocked_once_and_the_team_is_told(serve):
    serve.messages.clear()
    with prompt(serve, "bad") as flow_run:
        assert flow_run["name"] == "re-evaluate: prompt.txt"
        assert (flow_run["state_type"], flow_run["state_name"], flow_run["run_count"]) == ("FAILED", "Blocked", 1)
        assert "Newly broken: 60" in serve.artifacts(flow_run)["standings"]
    [message] = serve.messages
    assert message["title"] == "goldgate desk: blocked" and "100.0% → 0.0%" in message["message"]
    assert EMAIL not in str(message)


def test_five_quick_edits_give_one_run_of_the_last(serve):
    before, flow_runs = run_ids(serve.store), len(serve.runs("re-evaluate"))
    with serve.next_run("re-evaluate"):
        for number in range(5):
            write_files(serve.root, {"prompt.txt": f"good {number}"})
            time.sleep(0.3)
    time.sleep(3)  # long enough for a second event, or for the run to have triggered another
    assert (len(serve.runs("re-evaluate")), run_ids(serve.store)[:-1]) == (flow_runs + 1, before)
    snapshot = serve.store.read(load_run(serve.store).agents["default"].snapshot, Snapshot)
    assert contents(serve.store, snapshot)["prompt.txt"].data == b"good 4"


def test_changes_under_an_s3_prefix_and_from_ci_are_evaluated(serve, program):
    with serve.next_run("re-evaluate") as flow_run:
        S3Backend(serve.prompts).put("tone.md", b"Be kind.")
    assert (flow_run["name"], flow_run["state_name"]) == ("re-evaluate: shared/tone.md", "Ship")
    with serve.next_run("re-evaluate") as flow_run:
        assert goldgate("announce", "model {{ 1 + 1 }}", cwd=serve.root, program=program).returncode == 0
    assert (flow_run["name"], flow_run["state_name"]) == ("re-evaluate: model {{ 1 + 1 }}", "Ship")


def test_a_crash_looks_unlike_a_block(serve):
    serve.messages.clear()
    flow_run = serve.ended(serve.start("regression", only=["task_type=nothing"]))
    assert flow_run["state_name"] == "Failed" and "matches no case" in flow_run["state"]["message"]
    assert wait_until(lambda: serve.messages)[0]["title"] == "goldgate desk: crashed"


def test_a_review_is_answered_by_a_form(serve):
    broken = "def answer(message): return 'bad' if 'question 7 ' in message else open('prompt.txt').read()"
    good = (serve.root / "agent.py").read_text()
    with serve.next_run("re-evaluate") as flow_run:
        write_files(serve.root, {"agent.py": broken})
    run_id = load_run(serve.store).run_id
    assert flow_run["state_name"] == "Review" and run_id in serve.artifacts(flow_run)["verdict"]
    answered = serve.ended(
        serve.start("sign-off", run_id=run_id, verdict="block", reason="c007 matters", reviewer="qa")
    )
    assert answered["state"]["message"] == "The review is resolved as block."
    with serve.next_run("re-evaluate"):
        write_files(serve.root, {"agent.py": good})


def test_a_rollback_leads_to_a_draft_and_its_approval_to_a_re_evaluation(serve):
    with prompt(serve, "good, and bolder"):
        shipped = load_run(serve.store)
    assert serve.ended(serve.start("canary", start_run=shipped.run_id))["state_name"] == "Started"
    assert serve.ended(serve.start("canary"))["state_name"] == "Held"
    trace = {
        "trace_id": "t1",
        "input": f"I am {EMAIL}, and fed up.",
        "output": "Closed.",
        "tool_calls": [{"name": "close_account", "args": {"email": EMAIL}}],
        "agent_version": shipped.agents["default"].version,
        "started_at": time.time(),
    }
    serve.store.backend.put("raw/inbox/today.jsonl", as_jsonl([trace]).encode())
    serve.messages.clear()
    with serve.next_run("failures-to-cases") as drafting:
        assert serve.ended(serve.start("canary"))["state_name"] == "RolledBack"
    listing = serve.artifacts(drafting)["drafts"]
    [draft] = goldgate("failures", "list", "--json", cwd=serve.root).json["drafts"]
    assert draft["draft_id"] in listing and "close_account" in listing

    with serve.next_run("re-evaluate") as again:
        serve.start("answer-drafts", drafts=draft["draft_id"], answer="approve", reviewer="qa")
    assert again["name"] == "re-evaluate: approved cases" and load_run(serve.store).metrics.cases == 61
    watched = serve.ended(serve.start("monitor"))
    assert watched["state_name"] == "Alerting" and "blocker" in serve.artifacts(watched)["monitor"]
    assert len(serve.runs("failures-to-cases")) == 1
    assert [message["title"] for message in serve.messages].count("goldgate desk: canary rolled back") == 1
    recorded = [serve.api(f"/{kind}/filter", {}) for kind in ("artifacts", "logs", "flow_runs")]
    assert "jane.roe" not in str([serve.messages, listing, recorded[1:], serve.log.read_text()])


def test_a_second_project_shares_the_server_and_its_nightly_block_is_confirmed(serve, program, new_prefix, tmp_path):
    root, drifted = tmp_path / "night", tmp_path / "drifted"
    agent = f"import os\ndef answer(message): return 'bad' if os.path.exists({str(drifted)!r}) else 'good'"
    schedules = {"nightly": "* * * * * */5"}
    make_project(
        root, agent, store=new_prefix(), serve={"schedules": schedules, "timezone": "Asia/Seoul", "watch": False}
    )
    promote(root, run(root).run_id)
    drifted.touch()
    with pager() as (url, messages):
        with Serve(program, root, PREFECT_API_URL=serve.urls["prefect_api"], GOLDGATE_NOTIFY=url) as night:
            flow_run = night.ended(wait_until(lambda: night.runs("regression"), PATIENCE, "the schedule")[0]["id"])
        assert (flow_run["name"], flow_run["state_name"]) == ("nightly regression, all cases", "Blocked")
    store = load_project(root).store
    confirming = load_run(store, flow_run["state"]["message"].split()[-1])
    first = load_run(store, confirming.trigger.removeprefix("confirming "))
    assert (first.unchanged, first.verdict, first.trigger) == (True, "block", "nightly")
    assert confirming.run_id in str(messages) and first.run_id not in str(messages)


def test_writes_that_meet_in_the_servers_database_all_succeed(serve):
    later = {"state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2100-01-01T00:00:00Z"}}}
    path = f"/deployments/{serve.deployment('version-dataset')}/create_flow_run"
    with ThreadPoolExecutor(3) as threads:
        assert len(set(threads.map(lambda _: serve.api(path, later)["id"], range(30)))) == 30


def test_it_listens_only_on_loopback_and_allows_no_foreign_origin(serve):
    sockets = [each for process in serve.family() for each in process.net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    for header in ({"Origin": "https://elsewhere.example"}, {"Host": "elsewhere.example"}):
        with pytest.raises(HTTPError) as refused:
            urlopen(Request(f"{serve.urls['prefect_api']}/flows/filter", b"{}", header))
        assert refused.value.code in (400, 403)


def test_another_address_needs_a_password(program, tmp_path):
    done = goldgate("serve", "--host", "0.0.0.0", cwd=make_project(tmp_path), program=program)
    assert done.returncode == 2 and "GOLDGATE_PASSWORD" in done.stderr


def test_a_password_guards_the_server_and_the_dashboard(program, tmp_path):
    with Serve(program, make_project(tmp_path / "desk"), GOLDGATE_PASSWORD="correct horse") as guarded:
        for url in (f"{guarded.urls['prefect_api']}/admin/settings", guarded.urls["dashboard"]):
            with pytest.raises(HTTPError, match="401"):
                urlopen(url)
        refused = goldgate("announce", "x", cwd=guarded.root, program=program)
        assert refused.returncode == 2 and "GOLDGATE_PASSWORD" in refused.stderr
        assert goldgate("announce", "x", cwd=guarded.root, env={"GOLDGATE_PASSWORD": "correct horse"}).returncode == 0


def test_stopping_it_leaves_no_process(serve):
    family = serve.family()
    serve.process.terminate()
    assert serve.process.wait(PATIENCE) == 0
    assert len(family) > 1 and psutil.wait_procs(family, timeout=10)[1] == []
