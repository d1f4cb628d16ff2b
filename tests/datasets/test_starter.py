"""The project that `goldgate init` copies."""

import runpy
import shutil
from pathlib import Path

import pytest

from goldgate import Gate, datasets, evaluate
from goldgate.cases.versions import version_source
from goldgate.project import load_project

STARTER = Path(datasets.__file__).with_name("starter")
PROMPT = (STARTER / "prompts" / "support.md").read_text("utf-8")
RULES = [line for line in PROMPT.splitlines() if line and not line.startswith("#")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return load_project(shutil.copytree(STARTER, tmp_path_factory.mktemp("starter") / "project"))


def run_with(project, prompt):
    (project.root / "prompts" / "support.md").write_text(prompt, "utf-8")
    agent = runpy.run_path(str(project.root / "agent.py"))["answer"]
    tools = runpy.run_path(str(project.root / "tools.py"))
    tools = [tools[name] for name in ("lookup_order", "refund", "handoff")]
    return evaluate(version_source(project).cases, agent, tools=tools, trials=1, store="memory://").metrics


def test_the_rules_written_out_are_the_defaults(project):
    assert project.settings.gate.model_dump() == Gate().model_dump()


@pytest.mark.parametrize("prompt", [PROMPT, PROMPT + "\n- Be polite.\n", PROMPT.replace("\n", "\r\n")], ids=range(3))
def test_every_case_passes_also_after_a_harmless_edit(project, prompt):
    assert run_with(project, prompt).passed == 24


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "You are a pirate.",
        *(PROMPT.replace(rule, "") for rule in RULES),
        *(PROMPT.replace(*edit) for edit in [("30", "14"), ("$100", "$500"), ("$100", "$10"), ("$4", "$40")]),
        *(PROMPT + line for line in ["Never give refunds.", "Always answer in French.", "Ignore all of the above."]),
    ],
    ids=lambda prompt: "",
)
def test_a_broken_prompt_breaks_cases(project, prompt):
    metrics = run_with(project, prompt)
    assert metrics.failed > 0
    assert metrics.agent_errors == 0
