"""However an agent finds its code and prompt, the baseline has the promoted ones or says that it cannot run."""

import json
import site
import textwrap
import venv

import pytest

from support.processes import write_files
from support.projects import as_jsonl, cases, make_project, promote, run

ONE_TRIAL = {"baseline_trials": 1}


def after_edit(root, edit, source="", files=None, **settings):
    """Promotes, edits, adds two cases and runs. What the baseline made of the new cases: `old answers`, or the note."""
    make_project(root, source, cases(2), files, gate=ONE_TRIAL)
    write_files(root, {"goldgate.yaml": json.loads((root / "goldgate.yaml").read_text()) | settings})
    assert run(root).verdict == "ship"
    promote(root)
    edit() if callable(edit) else write_files(root, edit)
    write_files(root, {"cases.jsonl": as_jsonl(cases(4))})
    finished = run(root, trials=1)
    assert (finished.metrics.passed, finished.baseline_metrics.success_rate) == (0, 1)
    assert finished.verdict != "ship"
    notes = [note for note in finished.decision.notes if "cannot be run" in note]
    return "old answers" if finished.baseline_metrics.cases == 4 and not notes else notes[0]


@pytest.mark.parametrize(
    "reply",
    [
        "ThreadPoolExecutor().submit(Path(ROOT, 'prompt.txt').read_text).result()",
        "subprocess.check_output(['cat', ROOT + '/prompt.txt'], text=True)",
        "os.popen('sh reply.sh').read()",
        "Path(ROOT + '-link', 'prompt.txt').read_text()",
        "sys.path.append(ROOT + '/lib') or __import__('unchanged').text()",
    ],
)
def test_an_absolute_path_to_todays_prompt_is_caught(tmp_path, reply):
    root = tmp_path / "project"
    (tmp_path / "project-link").symlink_to(root)
    agent = f"""
        import os, subprocess, sys
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path
        ROOT = {str(tmp_path)!r} + "/project"
        def answer(message): return {reply}
    """
    files = {"lib/unchanged.py": "def text(): return open(__file__[:-16] + 'prompt.txt').read()"}
    files |= {"reply.sh": f"cat {root}/prompt.txt"} if "reply.sh" in reply else {}
    assert "prompt.txt, " in after_edit(root, {"prompt.txt": "bad"}, agent, files)


def test_a_traceback_through_todays_tools_is_no_reading_of_todays_agent(tmp_path):
    source = """
        import traceback
        from goldgate import ToolError, tool

        @tool
        def broken(state: dict) -> str:
            raise ToolError("down")

        def answer(message, world):
            try:
                world.call("broken")
            except ToolError:
                traceback.format_exc()
            return "good"
    """
    edit = {"agent.py": textwrap.dedent(source).replace('"good"', '"bad"')}
    assert after_edit(tmp_path, edit, source, tools="agent") == "old answers"


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        ({".env": "API_KEY=a\nMODEL=evil"}, "MODEL in .env"),
        ({".env": "API_KEY=b\nMODEL=good", "prompt.txt": ""}, "old answers"),
    ],
)
def test_todays_dotenv_serves_for_its_keys_but_not_for_a_changed_setting(tmp_path, edit, outcome):
    source = "def answer(m): return open('prompt.txt').read() and open('.env').read()"
    assert outcome in after_edit(tmp_path, edit, source, {".env": "API_KEY=a\nMODEL=good"})


def test_a_file_added_today_is_not_the_baselines(tmp_path):
    agent = f"import glob\ndef answer(m): return open(max(glob.glob('{tmp_path}/prompt*.txt'))).read()"
    assert "prompt_v2.txt" in after_edit(tmp_path, {"prompt_v2.txt": "bad"}, agent)


@pytest.mark.parametrize(("value", "rest"), [("prompt.txt", ""), ("", "/prompt.txt")])
def test_a_path_in_the_environment_leads_into_the_snapshot(tmp_path, monkeypatch, value, rest):
    monkeypatch.setenv("PLACE", str(tmp_path / value))
    command = {"command": ["sh", "-c", f'cat "$PLACE{rest}"']}
    assert after_edit(tmp_path, {"prompt.txt": "bad"}, agent=command) == "old answers"


def test_a_command_imports_the_snapshot_in_place_of_an_editable_install(tmp_path):
    venv.create(tmp_path / ".venv", symlinks=True)
    (next(tmp_path.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(str(tmp_path / "src"))
    command, files = {"command": [".venv/bin/python", "-m", "shop"]}, {"src/shop.py": "print('good')"}
    assert after_edit(tmp_path, {"src/shop.py": "print('evil')"}, agent=command, files=files) == "old answers"


def test_a_workspace_link_to_todays_package_is_caught(tmp_path):
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/words").symlink_to("../packages/words")
    command, file = {"command": ["sh", "reply.sh"]}, "packages/words/index.js"
    files = {file: "good", "reply.sh": "cat node_modules/words/index.js"}
    assert file in after_edit(tmp_path, {file: "evil"}, agent=command, files=files)


def test_an_agent_installed_as_a_package_is_not_run_from_its_next_release(tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(packages)])
    monkeypatch.setenv("PYTHONPATH", str(packages))

    def install(reply):
        files = {
            "shop.py": f"def answer(m): return {reply!r}",
            "shop-1.0.dist-info/RECORD": f"shop.py,sha256={reply},9",
        }
        write_files(packages, files)

    install("good")
    note = after_edit(tmp_path / "project", lambda: install("evil"), agent={"python": "shop:answer"})
    assert "installed package shop" in note


def test_linked_folders_empty_folders_and_a_package_named_like_a_secret_are_kept(tmp_path):
    source = """
        import tempfile
        from credentials import TEXT
        def answer(message):
            tempfile.TemporaryFile(dir="logs").close()
            return open("v1/prompt.txt").read() and open("current/prompt.txt").read() + TEXT
    """
    (tmp_path / "logs").mkdir()
    (tmp_path / "current").symlink_to("v1")
    (tmp_path / "loop").symlink_to(".")
    files = {"v1/prompt.txt": "go", "credentials/__init__.py": "TEXT = 'od'"}
    assert after_edit(tmp_path, dict.fromkeys(files, "TEXT = ''"), source, files) == "old answers"


def test_a_baseline_that_todays_environment_has_broken_does_not_excuse_the_candidate(tmp_path, monkeypatch):
    source = "import os\ndef answer(m): return os.environ.get('MODEL', 'good')"
    make_project(tmp_path, source, gate=ONE_TRIAL)
    run(tmp_path)
    promote(tmp_path)
    monkeypatch.setenv("MODEL", "bad")
    write_files(tmp_path, {"notes.txt": "another version"})
    finished = run(tmp_path, trials=8)
    assert (finished.verdict, finished.baseline_metrics.success_rate) == ("block", 1)
    assert any("passes 0% where it passed 100%" in note for note in finished.decision.notes)


def test_a_baseline_that_a_renamed_tool_has_broken_does_not_excuse_the_candidate(tmp_path):
    def version(name, fails):
        tools = f"from goldgate import tool\n@tool\ndef {name}(state: dict) -> str: return 'good'"
        agent = f"def answer(m, world): return world.answer({name!r}, {{}})[0] if m[-1] not in {fails!r} else ''"
        return {"tools.py": tools, "agent.py": agent}

    make_project(tmp_path, files=version("word", ""), tools="tools", gate=ONE_TRIAL)
    run(tmp_path)
    promote(tmp_path)
    write_files(tmp_path, version("term", "02468"))
    finished = run(tmp_path)
    assert finished.verdict == "review"
    assert any("does not fit today's tools" in note for note in finished.decision.notes)
