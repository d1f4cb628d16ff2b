from support.processes import goldgate
from support.projects import cases, make_project, promote, run


def test_plan_calls_no_agent_and_says_what_it_assumes(tmp_path):
    make_project(tmp_path, agent="raise SystemExit('never to be loaded')", rows=cases(8))
    done = goldgate("plan", cwd=tmp_path)
    assert done.returncode == 0
    assert "assumed" in done.stdout
    assert "would end in review" in done.stdout


def test_plan_foretells_the_calls_of_a_steady_agent(tmp_path):
    make_project(tmp_path, rows=[*cases(12), {**cases(1)[0], "case_id": "z", "input": "z", "task_type": "rare"}])
    run(tmp_path)
    promote(tmp_path)
    plan = goldgate("plan", "--json", cwd=tmp_path).json
    assert (plan["measured_cases"], plan["flakiness"]) == (13, 0)
    assert plan["to_ship"]["agent_calls"] == run(tmp_path).agent_calls
