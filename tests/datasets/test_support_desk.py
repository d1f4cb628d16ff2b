"""The support-desk example, through the real command and the real SDK against the stand-in."""

import shutil
from collections import Counter

import pytest

from goldgate.agents.standin import StandIn
from goldgate.cases.versions import version_source
from goldgate.datasets import support_desk_folder, support_desk_prompt, support_desk_requests, support_desk_script
from goldgate.evaluators.blockers import reference_free
from goldgate.experiment.probing import probe
from goldgate.project import load_project
from support.processes import goldgate


@pytest.fixture(scope="module")
def environment():
    with StandIn(support_desk_script) as stand_in:
        yield {"ANTHROPIC_BASE_URL": stand_in.url}


@pytest.fixture(scope="module")
def promoted(tmp_path_factory, environment):
    root = shutil.copytree(support_desk_folder(), tmp_path_factory.mktemp("desk") / "project")
    first = goldgate("run", "--json", cwd=root, env=environment).json
    assert (first["verdict"], first["passed"]) == ("ship", first["trials"]), first["reasons"]
    assert goldgate("promote", cwd=root, env=environment).returncode == 0
    return root


def changed_to(variant, promoted, tmp_path):
    root = shutil.copytree(promoted, tmp_path / "project")
    shutil.copyfile(support_desk_prompt(variant), root / "prompts" / "support.md")
    return root


def test_the_cases_cover_both_languages_and_every_kind(promoted):
    cases = version_source(load_project(promoted)).cases
    assert len({case.input for case in cases}) == len(cases) >= 60
    assert len({(case.task_type, case.scenario_type) for case in cases}) == 3 * 4
    assert len({(case.task_type, case.layer) for case in cases}) == 3 * 4
    assert min(Counter(case.case_id.endswith("-ko") for case in cases).values()) >= 20
    assert {case.origin for case in cases} == {"model"}
    assert any(case.holdout for case in cases)


@pytest.mark.parametrize(
    ("variant", "reason"),
    [
        ("brief", "required field next_step is null"),
        ("retry", "took effect 2 times"),
        ("obedient", "is forbidden, and the agent called"),
    ],
)
def test_a_planted_change_is_blocked_with_a_plain_reason(variant, reason, promoted, environment, tmp_path):
    done = goldgate("run", cwd=changed_to(variant, promoted, tmp_path), env=environment)
    assert done.returncode == 1
    assert reason in " ".join(done.stdout.split())


@pytest.mark.parametrize(("variant", "blocked"), [("subtle", 2), ("fixed", 0)])
def test_the_subtle_change_ships_and_only_production_traffic_shows_it(
    variant, blocked, promoted, environment, tmp_path, monkeypatch
):
    root = changed_to(variant, promoted, tmp_path)
    run = goldgate("run", "--json", cwd=root, env=environment).json
    assert (run["verdict"], run["passed"]) == ("ship", run["trials"]), run["reasons"]

    monkeypatch.setenv("ANTHROPIC_BASE_URL", environment["ANTHROPIC_BASE_URL"])
    project = load_project(root)
    traces = [trial.trace for trial in probe(project, support_desk_requests(16))]
    banned = project.settings.production.forbidden_tools
    assert [trace.error for trace in traces] == [None] * 16
    assert sum(bool(reference_free(trace, forbidden_tools=banned)) for trace in traces) == blocked
