"""Every command that reads a file refuses one made to exhaust it, under a cap on memory.

The formats of a golden set are in tests/cases/test_limits.py.
"""

import gzip
from pathlib import Path

import pytest

from support.projects import cases, make_project

CAP = """
import resource
used = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmData")) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + (1 << 30),) * 2)
"""
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))

pytestmark = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="the cap needs Linux")


def sparse(path):
    with path.open("wb") as file:
        file.write(b'{"input": "')
        file.truncate(1_200_000_000)


FILES = {
    "huge.json": (sparse, "limit"),
    "bomb.jsonl.gz": (lambda path: path.write_bytes(gzip.compress(b"{" * 1_000_000) * 1200), "limit"),
    "deep.jsonl": (lambda path: path.write_text('{"input": ' + "[" * 100_000 + "\n"), "200 levels"),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("command", ["import jsonl", "traces import", "redact", "judge calibrate"])
def test_a_file_past_a_limit_is_refused(cli, tmp_path, command, name):
    write, cause = FILES[name]
    write(tmp_path / name)
    done = cli(*command.split(), name, cwd=tmp_path, prelude=CAP)
    assert (done.code, cause in done.stderr) == (2, True), done.stderr[:500]


def test_a_project_file_past_a_limit_is_refused(cli, tmp_path):
    (tmp_path / "goldgate.yaml").write_text(LAUGHS)
    done = cli("run", cwd=tmp_path, prelude=CAP)
    assert (done.code, "aliases repeat more than" in done.stderr) == (2, True)


def test_a_project_too_large_for_a_snapshot_is_refused_with_the_way_out(cli, tmp_path):
    (make_project(tmp_path) / "data").mkdir()
    for number in range(51):
        with (tmp_path / f"data/{number}").open("wb") as file:
            file.truncate(4_000_000)
    done = cli("run", cwd=tmp_path, prelude=CAP)
    assert (done.code, "200 MB" in done.stderr, "snapshot_ignore" in done.stderr) == (2, True, True)


def test_a_pattern_that_runs_away_or_a_reply_of_100_mb_never_ships(cli, tmp_path):
    rows = [*cases(1, must_match=["^(a|aa)+$"]), cases(2)[1]]
    make_project(tmp_path, "def answer(m): return 'a' * 80 + 'good' if '0' in m else 'good' * 25_000_000", rows)
    done = cli("run", "--json", cwd=tmp_path, prelude=CAP)
    assert (done.code, done.json["ungraded"], done.json["agent_errors"]) == (3, 1, 1)
    report = Path(done.json["report"]).read_text()
    assert "took over 1 s" in report and "limit of 10,000,000 characters" in report
