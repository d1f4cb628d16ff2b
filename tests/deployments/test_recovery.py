"""Processes of a deployment that die, with the store on S3."""

import json
import os
import signal
import subprocess
from collections import Counter

import psutil

from goldgate.experiment.baselines import current_baseline, promotions
from goldgate.experiment.history import load_results, load_run, run_ids
from goldgate.project import load_project
from support.processes import goldgate, wait_until, write_files
from support.projects import cases, make_project, promote, run
from support.serving import PATIENCE, Serve

# It is wrong on every seventh case, notes each call, and from case 40 on waits while the file `hold` exists.
AGENT = """
    import os, time

    def answer(message):
        number, notes = int(message.split()[1]), os.environ["NOTES"]
        while number >= 40 and os.path.exists(f"{notes}/hold"):
            open(f"{notes}/waiting-{os.getppid()}", "w").close()
            time.sleep(0.05)
        with open(f"{notes}/calls", "a") as calls:
            calls.write(f"{number}\\n")
        return "bad" if number % 7 == 0 else "good"
"""


def calls(notes):
    return Counter(map(int, (notes / "calls").read_text().split()))


def outcomes(store, run_id):
    return sorted((result.case_id, result.index, result.outcome) for result in load_results(store, run_id))


def test_serve_killed_in_mid_run_finishes_it_and_then_sees_what_changed_meanwhile(program, s3_location, tmp_path):
    root = make_project(tmp_path / "desk", AGENT, cases(60), store=s3_location, concurrency=2, gate={"group_floor": 0})
    (tmp_path / "hold").touch()
    with Serve(program, root, NOTES=str(tmp_path)) as serve:
        flow_run_id = serve.start("regression", trials=1)
        wait_until(lambda: list(tmp_path.glob("waiting-*")), PATIENCE, "the run's middle")
        family = serve.family()
        serve.process.kill()
        assert psutil.wait_procs(family, timeout=30)[1] == []
    (tmp_path / "hold").unlink()
    with Serve(program, root, NOTES=str(tmp_path)) as serve:
        assert serve.ended(flow_run_id)["state_name"] == "Ship"
    store = load_project(root).store
    metrics = load_run(store).metrics
    assert (len(run_ids(store)), metrics.trials, metrics.failed) == (1, 60, 9)
    assert sorted(calls(tmp_path)) == list(range(60)) and calls(tmp_path).total() <= 62

    write_files(root, {"prompt.txt": "edited while it was down"})
    with Serve(program, root, NOTES=str(tmp_path)) as serve:
        flow_run = serve.ended(wait_until(lambda: serve.runs("re-evaluate"), PATIENCE)[0]["id"])
    assert (flow_run["name"], flow_run["state_name"]) == ("re-evaluate: prompt.txt", "Ship")


def test_dask_workers_agree_with_one_process_although_one_is_killed(program, s3_location, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path))
    root = make_project(tmp_path / "desk", AGENT, cases(120), store=s3_location, serve={"dask": {"workers": 2}})
    write_files(root, {"agent.py": "def answer(message): return 'good'"})
    promote(root, run(root).run_id)
    make_project(root, AGENT, cases(130), store=s3_location, serve={"dask": {"workers": 2}})
    (tmp_path / "hold").touch()
    command = [*program, "flow", "regression", "--json"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as flow:
        waiting = wait_until(lambda: len(found := list(tmp_path.glob("waiting-*"))) == 2 and found, PATIENCE, "both")
        os.kill(int(waiting[0].name.removeprefix("waiting-")), signal.SIGKILL)
        (tmp_path / "hold").unlink()
        sharded = json.loads(flow.communicate(timeout=PATIENCE)[0])
    store = load_project(root).store
    [baseline] = promotions(store)
    assert (flow.returncode, sharded["verdict"], baseline.run_id) == (1, "block", run_ids(store)[0])

    alone = make_project(tmp_path / "alone", "def answer(message): return 'good'", cases(120))
    promote(alone, run(alone).run_id)
    single = run(make_project(alone, AGENT, cases(130)))
    assert outcomes(store, sharded["run_id"]) == outcomes(load_project(alone).store, single.run_id)
    assert sorted(sharded["reasons"]) == sorted(single.reasons)
    assert list(store.backend.keys("shards/")) == []


def test_promotions_that_race_leave_one_baseline_and_both_records(program, s3_location, tmp_path):
    roots = [make_project(tmp_path / name, files={"prompt.txt": f"good {name}"}, store=s3_location) for name in "ab"]
    ids = [goldgate("run", "--json", cwd=root, program=program).json["run_id"] for root in roots]
    racing = [subprocess.Popen([*program, "promote", each], cwd=root) for each, root in zip(ids, roots, strict=True)]
    assert [process.wait(PATIENCE) for process in racing] == [0, 0]
    store = load_project(roots[0]).store
    records = promotions(store)
    assert sorted(record.run_id for record in records) == sorted(ids) and current_baseline(store) == records[-1]
