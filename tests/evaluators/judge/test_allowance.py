"""The judge under `max_spend_usd`. Each of its calls costs a dollar here."""

from contextlib import closing

import pytest

from goldgate.agents.standin import Answer, StandIn
from goldgate.errors import RunStopped
from goldgate.evaluators.judge.judge import Judge
from goldgate.experiment.options import RunOptions
from goldgate.experiment.promotion import promote
from goldgate.experiment.regression import run_regression
from goldgate.project import Project, ProjectSettings
from support.judging import case, ruling, said
from support.processes import write_files
from support.projects import make_project, run

verdicts = ruling(lambda _, data, __: "tie" if "a" in data else "pass")
CASES = "case_id,input,required_conditions\n" + "".join(f"c{n},q{n},Greets the user.\n" for n in range(6))


@pytest.fixture
def server():
    with StandIn(lambda request: Answer(verdicts(request), usage={"input_tokens": 1, "output_tokens": 0})) as server:
        yield server


def project(root, server, cap, model="priced", **judge):
    settings = {
        "dataset": "cases.csv",
        "agent": "agent:answer",
        "judge": {"model": model, "base_url": server.url, **judge},
        "costs": {"per_trial_usd": 0, "models": {"priced": {"input": 1_000_000, "output": 0}}},
        "max_spend_usd": cap,
        "concurrency": 1,
    }
    return Project(root, ProjectSettings.model_validate(settings), root / "goldgate.yaml")


def test_the_judge_stops_at_the_cap_and_goes_on_when_it_is_raised_with_comparing_in_the_total(tmp_path, server):
    write_files(tmp_path, {"cases.csv": CASES, "agent.py": "def answer(message): return 'old'"})
    once = RunOptions(trials=1, no_baseline=True)
    with pytest.raises(RunStopped, match=r"cap is \$2"):
        run_regression(project(tmp_path, server, 2), once)
    assert len(server.requests) == 2
    first = run_regression(project(tmp_path, server, 100), once)
    assert (first.verdict, len(server.requests), first.metrics.harness_cost_usd) == ("ship", 6, 6)

    promote(project(tmp_path, server, None), first.run_id)
    write_files(tmp_path, {"agent.py": "def answer(message): return 'newer'"})
    assert run_regression(project(tmp_path, server, 100, pairwise=True), once).metrics.harness_cost_usd == 6 + 12

    write_files(tmp_path, {"agent.py": "def answer(message): return 'the newest'"})
    server.requests.clear()
    with pytest.raises(RunStopped, match=r"cap is \$9"):
        run_regression(project(tmp_path, server, 9, pairwise=True), once)
    assert len(server.requests) == 9


@pytest.mark.parametrize("way", [Judge.grade_all, Judge.grade_batch])
def test_a_judge_with_no_price_cannot_be_held_to_a_cap(tmp_path, server, way):
    with closing(Judge(project(tmp_path, server, 5, "unpriced"))) as judge, pytest.raises(RunStopped, match="unknown"):
        way(judge, [(case(), said("Hello"))])


def test_nor_can_a_simulated_user_with_no_price(tmp_path):
    cases = "case_id,input,persona,must_contain\na,hi,curt,old\n"
    with StandIn(lambda _: '{"message": "bye", "done": true}') as user:
        settings = {"simulated_user": {"model": "unpriced", "base_url": user.url}, "costs": {"per_trial_usd": 0}}
        make_project(tmp_path, files={"cases.csv": cases}, dataset="cases.csv", max_spend_usd=5, **settings)
        with pytest.raises(RunStopped, match="the cost of the simulated user is unknown"):
            run(tmp_path)
