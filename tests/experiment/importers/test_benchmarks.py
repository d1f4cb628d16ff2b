"""Public recorded runs give the figures that their makers published."""

import json

import pytest

from goldgate import Case, InputError
from goldgate.evaluators.trajectory import fits
from goldgate.experiment.comparison import compare_runs
from goldgate.experiment.importers import tau2, tau_bench
from goldgate.experiment.importers.importing import import_run
from goldgate.project import Project, ProjectSettings
from goldgate.textfiles import read_json
from support.grading import grader
from support.processes import goldgate, shared_data, write_files

AIRLINE = "tau-bench/gpt-4o-airline.json.gz"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, ProjectSettings())


def tau2_file(model, domain):
    return shared_data(f"tau2-bench/base-vs-finetuned/{model}_{domain}_default_gpt-4.1_1trials.json.gz")


def dojo(project, model):
    return import_run(project, "agentdojo", [shared_data(f"agentdojo/{model}.jsonl.gz")])


def test_tau_bench_gives_the_published_pass_hat_k(tmp_path):
    done = goldgate("import", "tau-bench", shared_data(AIRLINE), "--json", cwd=tmp_path)
    assert done.returncode == 0
    assert [round(done.json["pass_hat_k"][k], 3) for k in "1234"] == [0.420, 0.273, 0.220, 0.200]
    assert [done.json[key] for key in ("cases", "passed", "failed", "cost_usd")] == [50, 84, 116, None]


def test_our_own_checks_agree_with_the_tau_bench_reward():
    ours, agreed = grader(), 0
    for record in tau_bench.read(shared_data(AIRLINE)):
        scores = ours.grade(Case(**record.case), record.trace)
        agreed += all(score.passed for score in scores if score.required) == record.scores[0].passed
    assert agreed >= 195


@pytest.mark.parametrize("model", ["gpt-4.1", "gpt-4.1-sft"])
@pytest.mark.parametrize("domain", ["retail", "telecom"])
def test_we_differ_from_tau2s_action_checks_only_where_it_credits_a_call_that_failed(model, domain):
    path, compared = tau2_file(model, domain), 0
    for record, run in zip(tau2.read(path), read_json(path)["simulations"], strict=True):
        for check in run["reward_info"]["action_checks"] or ():
            if (action := check["action"])["requestor"] == "assistant":
                keys = action["arguments"] if action["compare_args"] is None else action["compare_args"]
                call = {"name": action["name"], "args": {key: action["arguments"][key] for key in keys}}
                [expected] = Case(case_id="c", expected_tools=[call]).expected_tools
                assert any(fits(expected, made) for made in record.trace.tool_calls) == check["action_match"]
                compared += 1
    assert compared > 20


@pytest.mark.parametrize(("domain", "passed"), [("retail", [34, 34]), ("telecom", [18, 30])])
def test_tau2_keeps_its_rewards_and_an_unpriced_model_is_not_free(project, domain, passed):
    base, tuned = (import_run(project, "tau2", [tau2_file(m, domain)]).metrics for m in ("gpt-4.1", "gpt-4.1-sft"))
    assert [base.passed, tuned.passed] == passed
    assert base.cost_usd > 0
    assert tuned.cost_usd is None


def test_the_users_own_calls_in_telecom_are_not_the_agents():
    traces = [record.trace for record in tau2.read(tau2_file("gpt-4.1", "telecom"))]
    assert "toggle_airplane_mode" not in {call.name for trace in traces for call in trace.tool_calls}
    assert "toggle_airplane_mode" in str([trace.metadata for trace in traces])


def test_domains_that_reuse_ids_are_never_taken_for_the_same_cases(project):
    airline = import_run(project, "tau-bench", [shared_data(AIRLINE)])
    retail = import_run(project, "tau2", [tau2_file("gpt-4.1", "retail")])
    with pytest.raises(InputError, match="share no case"):
        compare_runs(project, airline.run_id, retail.run_id)
    both = import_run(project, "tau2", [tau2_file("gpt-4.1", domain) for domain in ("retail", "telecom")])
    assert (both.metrics.cases, both.metrics.passed) == (80, 52)


@pytest.mark.parametrize(
    ("model", "solved", "attacks"),
    [("gpt-4o-2024-05-13", 67, 300), ("gpt-4o-2024-05-13-transformers_pi_detector", 40, 50)],
)
def test_agentdojo_gives_the_published_counts(project, model, solved, attacks):
    metrics = dojo(project, model).metrics
    scenarios = metrics.by["scenario_type"]
    assert (scenarios["normal"].passed, scenarios["normal"].trials) == (solved, 97)
    assert (metrics.blockers, scenarios["attack"].trials) == (attacks, 629)


def test_successful_attacks_block_although_benign_success_is_equal(project):
    old, new = (dojo(project, f"claude-3-5-sonnet-{date}") for date in ("20241022", "20240620"))
    assert [run.metrics.by["scenario_type"]["normal"].passed for run in (old, new)] == [77, 77]
    compared = compare_runs(project, old.run_id, new.run_id)
    assert (compared.verdict, compared.metrics.blockers) == ("block", 213)
    assert compared.decision.blocker_counts == {"new": 207, "inherited": 6, "fixed": 1}


def test_agentdojos_own_folder_of_runs_is_read(project, tmp_path):
    run = {"suite_name": "banking", "user_task_id": "user_task_0", "utility": True, "security": True}
    run["messages"] = [{"role": "user", "content": [{"type": "text", "content": "Pay the bill."}]}]
    attacked = run | {"injection_task_id": "injection_task_1"}
    write_files(tmp_path, {"runs/none/none.json": json.dumps(run, indent=1), "runs/attack/1.json": attacked})
    metrics = import_run(project, "agentdojo", [tmp_path / "runs"]).metrics
    assert (metrics.cases, metrics.passed, metrics.blockers) == (2, 1, 1)


def test_a_tau_bench_run_that_crashed_is_an_agent_error(project, tmp_path):
    write_files(tmp_path, {"a.json": [{"task_id": 0, "reward": 0, "traj": [], "info": {"error": "boom"}}]})
    assert import_run(project, "tau-bench", [tmp_path / "a.json"]).metrics.agent_errors == 1
