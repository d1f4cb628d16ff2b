"""Changes around the agent that would otherwise pass unseen."""

import pytest

from goldgate import Case, Gate, InputError, evaluate, open_store
from goldgate.production.canary import roll_back, start_canary
from goldgate.project import load_project
from support.processes import goldgate, write_files
from support.projects import as_jsonl, cases, make_project, promote, run


def shipped(root, prompt):
    finished = run(write_files(root, {"prompt.txt": prompt}))
    assert finished.verdict == "ship"
    return finished.run_id


def test_a_version_that_was_rolled_back_is_promoted_only_by_force(tmp_path):
    promote(tmp_path, shipped(make_project(tmp_path), "good"))
    start_canary(load_project(tmp_path), shipped(tmp_path, "good, and bolder"))
    roll_back(load_project(tmp_path), "It upset people.", "qa")
    again = shipped(tmp_path, "good, and bolder")
    with pytest.raises(InputError, match=r"rolled back in its canary: It upset people\."):
        promote(tmp_path, again)
    assert promote(tmp_path, again, force=True, reason="A false alarm.")[0].forced


def test_a_promotion_records_that_it_never_met_the_baseline_it_replaces(tmp_path):
    promote(tmp_path, shipped(make_project(tmp_path), "good"))
    ours, theirs = shipped(tmp_path, "good a"), shipped(tmp_path, "good b")
    assert promote(tmp_path, theirs)[0].notes == []
    assert f"never compared with the baseline that it replaces, run {theirs}" in promote(tmp_path, ours)[0].notes[0]


def test_a_check_that_no_longer_runs_is_named(tmp_path):
    promote(tmp_path, shipped(make_project(tmp_path, rows=cases(12, must_not_contain=["rude"])), "good"))
    finished = run(write_files(tmp_path, {"cases.jsonl": as_jsonl(cases(12)), "prompt.txt": "good and rude"}))
    assert "Checks removed: must_not_contain" in finished.changed
    assert finished.decision.notes[0].endswith("no longer run on any case: must_not_contain.")


@pytest.mark.parametrize(
    ("rules", "message"),
    [({"score_floors": {"tnoe": 0.9}}, "named 'tnoe'"), ({"task_types": {"Genral": {}}}, "Did you mean 'general'")],
)
def test_a_rule_under_a_misspelt_name_is_refused(rules, message):
    with pytest.raises(InputError, match=message):
        evaluate(cases(3), lambda _: "good", gate=Gate(**rules), store="memory://")


def test_quick_checks_of_a_flaky_agent_stay_quick(tmp_path):
    agent = "import itertools\ncalls = itertools.count()\ndef answer(message): return 'good' * bool(next(calls) % 7)"
    make_project(tmp_path, agent, cases(60), gate={"group_floor": 0})
    promote(tmp_path, run(tmp_path).run_id)
    write_files(tmp_path, {"prompt.txt": "edited"})
    assert run(tmp_path, tier="dev").agent_calls <= 20 * 5
    alone = run(tmp_path, only=("case_id=c003",))
    assert alone.agent_calls <= 5 and alone.reasons[0].endswith("A full `goldgate run` decides.")


def test_a_callable_baseline_that_has_stopped_working_flatters_no_candidate():
    def broken(_):
        raise KeyError("gone")

    store, suite = (
        open_store("memory://"),
        [Case(case_id=f"c{n}", input=str(n), must_contain=["ok"]) for n in range(100)],
    )
    first = evaluate(suite, lambda _: "ok", store=store)
    worse = evaluate(suite, lambda n: "no" if n == "7" else "ok", baseline=broken, baseline_run=first, store=store)
    assert worse.verdict == "review" and "c7" in " ".join(worse.reasons)


def test_raw_traces_are_kept_out_of_git(tmp_path):
    open_store(tmp_path / "store").write("a.json", 1)
    assert "/raw/" in (tmp_path / "store" / ".gitignore").read_text().split()


def test_imports_that_share_only_their_ids_are_not_compared(tmp_path):
    ids = []
    for topic in ("refunds", "weather"):
        rows = [
            {"case_id": f"c{n}", "input": f"{topic} {n}", "output": "ok", "must_contain": ["ok"]} for n in range(60)
        ]
        write_files(tmp_path, {"run.jsonl": as_jsonl(rows)})
        ids.append(goldgate("import", "jsonl", "run.jsonl", "--json", cwd=tmp_path).json["run_id"])
    done = goldgate("compare", *ids, cwd=tmp_path)
    assert done.returncode == 2 and "share no case, by id and input" in done.stderr
