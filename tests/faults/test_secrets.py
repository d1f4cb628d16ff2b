"""Keys, `.env` files and tokens reach no snapshot, stored object, log or report."""

import pytest

from goldgate import Score, evaluate, evaluator
from goldgate.reports.junit import junit_xml
from goldgate.store import open_store
from support.processes import write_files
from support.projects import cases, make_project
from support.stores import everything_in

SECRETS = {
    "ambient": "amb-5a4b3c2d1e0f9z",
    "database": "db-8h7g6f5e4d3c",
    "dotenv": "env-9f8e7d6c5b4a",
    "in source": "sk-ant-api03-" + "Zx9Qw8Er7Ty6" * 8,
    "key file": "file-1q2w3e4r5t6y",
}
ENVIRONMENT = {"SHOP_TOKEN": SECRETS["ambient"], "SHOP_URL": f"postgresql://shop:{SECRETS['database']}@localhost/shop"}
TOOLS = """
    from goldgate import tool

    @tool(writes=True)
    def note(state: dict, text: str) -> str:
        state["note"] = text
        return text
"""
CARELESS = """
    import os
    import config

    def answer(message, world):
        known = f"{os.environ['SHOP_TOKEN']} {os.environ['SHOP_URL']} {open('.env').read()}"
        if message == "question 0":
            raise RuntimeError(f"{known} {config.KEY}")
        if message == "question 1":
            world.call("note", text=known)
        return known if message == "question 2" else "good"
"""


def found_in(texts):
    return {
        (name, place) for name, secret in SECRETS.items() for place, data in texts.items() if secret.encode() in data
    }


def test_an_agent_that_repeats_its_secrets_is_blocked_and_they_are_kept_nowhere(cli, tmp_path):
    files = {
        "tools.py": TOOLS,
        ".env": f"export MAIL_API_KEY='{SECRETS['dotenv']}'",
        "config.py": f"KEY = {SECRETS['in source']!r}",
        "copy-of-env.txt": SECRETS["dotenv"],
        "deploy/service.key": SECRETS["key file"],
    }
    root = make_project(tmp_path / "project", CARELESS, cases(4), files, tools="tools")
    commands = [
        ["run", "--junit", "../out/junit.xml", "--markdown", "../out/summary.md"],
        ["promote", "--force", "--reason", "to run its snapshot"],
        ["regrade", "--json"],
    ]
    done = [cli(*command, cwd=root, env=ENVIRONMENT) for command in commands]
    assert [each.code for each in done] == [1, 0, 1]
    assert "cannot be run" not in done[1].stdout and done[2].json["blockers"] == 2
    printed = {f"output {number}": (each.stdout + each.stderr).encode() for number, each in enumerate(done)}
    assert found_in(everything_in(root / ".goldgate") | everything_in(tmp_path / "out") | printed) == set()


def test_the_journal_of_a_stopped_run_holds_none(cli, tmp_path):
    files = {"tools.py": TOOLS, ".env": f"MAIL_API_KEY={SECRETS['dotenv']}", "config.py": "KEY = ''"}
    make_project(tmp_path, CARELESS, cases(9), files, tools="tools", costs={"per_trial_usd": 1}, concurrency=1)
    assert cli("run", "--max-spend", "4", cwd=tmp_path, env=ENVIRONMENT).code == 2
    kept = everything_in(tmp_path / ".goldgate")
    assert any(b"question 2" in data for name, data in kept.items() if "journals" in name)
    assert found_in(kept) == set()


def test_a_callable_that_repeats_a_token_is_blocked_and_it_is_kept_nowhere(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRETS["ambient"])
    run = evaluate(cases(2), lambda message: f"Here: {SECRETS['ambient']}", store=tmp_path)
    assert (run.verdict, run.metrics.blockers) == ("block", 2)
    assert found_in(everything_in(tmp_path) | {"run": repr(run).encode()}) == set()


def test_a_reason_is_never_cut_inside_a_credential():
    key, store = "ghp_" + "Qw3Er5Ty7Ui9Op1As2Df4Gh6Jk8Lz0XcVb12", open_store("memory://")
    wordy = evaluator(name="wordy", all_cases=True)(lambda output: Score(False, reason="x " * 132 + key))

    def agent(message, world):
        world.answer("find", {"text": "a b " * 7 + key})
        return "good"

    for rows, evaluators in ((cases(1, expected_tools=[]), []), (cases(1), [wordy])):
        run = evaluate(rows, agent, evaluators=evaluators, store=store)
        assert run.verdict == "block" and "ghp_" not in junit_xml(store, run)


@pytest.mark.parametrize(
    "agent",
    [
        {"command": ["echo", "--token", SECRETS["key file"]]},
        {"command": ["echo", SECRETS["ambient"]]},
        {"claude": {"model": "m", "params": {"extra_headers": {"x-api-key": SECRETS["in source"]}}}},
        {"http": f"http://127.0.0.1:9/chat?code={SECRETS['key file']}"},
    ],
)
def test_none_is_stored_from_the_agents_settings(cli, tmp_path, agent):
    write_files(make_project(tmp_path), {"goldgate.yaml": {"dataset": "cases.jsonl", "agent": agent}})
    done = cli("run", cwd=tmp_path, env=ENVIRONMENT)
    assert done.code == 2 and ("http" in agent or "hold a credential" in done.stderr)
    assert found_in(everything_in(tmp_path) | {"goldgate.yaml": b"", "output": done.stderr.encode()}) == set()
