from support.processes import free_port, goldgate
from support.projects import make_project


def failing(root, **env):
    done = goldgate("doctor", "--json", cwd=root, env=env)
    found = {check["name"]: check["detail"] for check in done.json["checks"] if not check["ok"]}
    assert done.returncode == (2 if found else 0)
    return found


def test_a_sound_project_passes(tmp_path):
    assert failing(make_project(tmp_path)) == {}


def test_each_fault_is_named_with_its_fix(tmp_path):
    make_project(tmp_path, "import no_such_package", judge={"model": "claude-haiku-5-5"}, serve={"timezone": "Seoul"})
    found = failing(tmp_path, ANTHROPIC_API_KEY="", PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert "no_such_package" in found.pop("agent default")
    assert "ANTHROPIC_API_KEY" in found.pop("key and model of the judge")
    assert "Seoul" in found.pop("schedules")
    assert "unset PREFECT_API_URL" in found.pop("Prefect server")
    assert found == {}


def test_a_misspelt_key_is_the_only_finding(tmp_path):
    assert "datset: unknown key" in failing(make_project(tmp_path, datset="x"))["project file"]
