"""The main job as a new user does it, with goldgate installed outside the checkout."""

import shutil
import subprocess
import zipfile
from functools import partial

import pytest

from support.installed import CHECKOUT, PACKAGED, copy_source, install
from support.processes import goldgate, write_files
from support.serving import Serve


def test_the_wheel_holds_every_file_of_the_tree(wheel):
    tree = {
        f"{'' if name == 'goldgate' else 'goldgate/'}{path.relative_to(CHECKOUT)}"
        for name in PACKAGED
        for path in (CHECKOUT / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == tree


def break_a_promoted_starter(program, root):
    write_files(root, {"tasks.py": "raise SystemExit('not ours')", "flows/__init__.py": "raise SystemExit('not ours')"})
    command = partial(goldgate, cwd=root, program=program)
    assert [command(name).returncode for name in ("init", "run", "promote")] == [0, 0, 0]
    prompt = root / "prompts" / "support.md"
    prompt.write_text(prompt.read_text().replace("Shipping costs $4", "Shipping is free"))
    with (root / "cases.csv").open("a") as cases:
        cases.writelines(f"new-{n},question,normal,low,Postage to zone {n}?,Shipping costs $4,,,,,,\n" for n in (1, 2))
    return command


def assert_blocked_on_the_new_cases(done):
    assert (done.returncode, done.json["verdict"]) == (1, "block")
    # The baseline has never seen them, and passes them only from its own prompt.
    assert all(name in " ".join(done.json["reasons"]) for name in ("new-1", "new-2"))


def test_from_a_git_url_a_broken_prompt_is_blocked(tmp_path):
    source = copy_source(tmp_path / "source")
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm source"):
        subprocess.run(["git", *words.split()], cwd=source, check=True)
    command = break_a_promoted_starter(install(f"git+{source.as_uri()}", tmp_path / "venv"), tmp_path / "shop")
    assert_blocked_on_the_new_cases(command("run", "--json"))


def test_from_the_wheel_the_flow_blocks_it_too_and_the_ui_keeps_the_run(program, tmp_path):
    command = break_a_promoted_starter(program, tmp_path / "shop")
    assert_blocked_on_the_new_cases(command("flow", "regression", "--json"))
    with Serve(program, tmp_path / "shop") as serve:
        [flow_run] = serve.api("/flow_runs/filter", {"flow_runs": {"state": {"name": {"any_": ["Blocked"]}}}})
        steps = serve.api("/task_runs/filter", {"flow_runs": {"id": {"any_": [flow_run["id"]]}}})
        assert "new-1" in serve.artifacts(flow_run)["verdict"]
        assert [step["state_name"] for step in steps] == ["Completed"] * 3
        versioned = command("flow", "version-dataset", "--json")
        assert (versioned.returncode, versioned.json["cases"]) == (0, 26)
        refused = command("flow", "regression", "-p", "trails=2")
        assert refused.returncode == 2 and "takes tier, trials" in refused.stderr


def test_the_demo_tells_the_whole_story(program, tmp_path):
    done = goldgate("demo", "--json", cwd=tmp_path, program=program, env={"CI": "true"})
    steps = done.json["steps"]
    story = "stored ship baseline block ship rollback drafted approved block ship"
    assert [step["outcome"] for step in steps] == story.split()
    assert "stand-in" in done.stderr and "delete_account" in steps[6]["details"][0]
    assert "customer" not in steps[6]["details"][0] and "010-0000" not in steps[6]["details"][0]


def test_the_workflow_example_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("no actionlint on PATH")
    done = subprocess.run(["actionlint", CHECKOUT / "deployments" / "github-actions.yml"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
