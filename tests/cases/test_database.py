import gzip
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from goldgate.cases.versions import version_source
from goldgate.errors import InputError
from support.golden_sets import project_at, read
from support.processes import free_port, goldgate

COLUMNS = "case_id,input,must_contain,max_cost_usd,initial_state,handoff_required"
CSV = COLUMNS + '\n007,환불,"[""a"", ""b""]",0.05,"{""n"": 1}",true'
PASSWORD = "s3cr3t-Walrus"
ODD_NAME = 'cases"; DROP TABLE other; --:x%s'
QUOTED = '"' + ODD_NAME.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def postgres():
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    import psycopg

    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)

        def run(program, *args):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{home}/data", *args]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        Path(home, "password").write_text(PASSWORD)
        run(
            "initdb", "-U", "team", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {home} -F")
        try:
            url = f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute(f"""
                    CREATE TABLE other (x int);
                    CREATE TABLE {QUOTED} AS SELECT '007' AS "Case ID", '환불' AS input, 0.05 AS max_cost_usd,
                        ARRAY['a', 'b'] AS must_contain, true AS handoff_required,
                        '{{"n": 1}}'::jsonb AS initial_state;
                    CREATE SCHEMA evals;
                    CREATE VIEW evals.golden AS SELECT * FROM {QUOTED};
                """)
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.parametrize("table", [ODD_NAME, "evals.golden"])
def test_a_postgresql_table_gives_the_version_of_the_same_csv(tmp_path, postgres, table, monkeypatch):
    monkeypatch.setenv("CASES_URL", postgres)
    project = project_at(tmp_path, {"url": "${CASES_URL}", "table": table})
    assert version_source(project).version == read(tmp_path / "a.csv", CSV).version


def test_a_table_name_is_never_sql(tmp_path, postgres):
    for table in ("other; DROP TABLE other", "(SELECT 1) x"):
        with pytest.raises(InputError, match=r"has no table .* its tables are: .*, other"):
            version_source(project_at(tmp_path, {"url": postgres, "table": table}))


def test_the_password_reaches_no_stored_object_or_output(tmp_path, postgres):
    project = project_at(tmp_path, {"url": postgres, "table": "evals.golden"}, ".goldgate")
    version_source(project)
    done = goldgate("dataset", "add", postgres, "--table", "evals.golden", "--json", cwd=tmp_path)
    assert done.json["source"] == postgres.replace(f"team:{PASSWORD}@", "") + ", table evals.golden"
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    texts = [(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode() for data in stored]
    assert texts and not any("Walrus" in text for text in [*texts, done.stdout, done.stderr, repr(project.settings)])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PASSWORD, "wrong-Walrus", "password authentication failed"),
        (PASSWORD, "at@Walrus", "%40"),
        ("@127.0.0.1:", "/Walrus:", "cannot be read"),
        ("postgresql:", "mysql:", "not one of PostgreSQL or SQLite"),
    ],
)
def test_a_failed_connection_names_the_cause_and_not_the_password(tmp_path, postgres, old, new, cause):
    with pytest.raises(InputError, match=cause) as caught:
        version_source(project_at(tmp_path, postgres.replace(old, new)))
    assert "Walrus" not in str(caught.value)


@pytest.mark.parametrize("source", ["my cases.db", {"url": "sqlite:///my cases.db", "table": ODD_NAME}])
def test_a_sqlite_table_gives_the_version_of_the_same_csv_and_follows_edits(tmp_path, source):
    project = project_at(tmp_path, source)
    with pytest.raises(InputError, match="no SQLite database"):
        version_source(project)
    with closing(sqlite3.connect(tmp_path / "my cases.db", isolation_level=None)) as database:
        database.execute(f"CREATE TABLE {QUOTED} ({COLUMNS})")
        database.execute(f"""INSERT INTO {QUOTED} VALUES ('007', '환불', '["a", "b"]', 0.05, '{{"n": 1}}', 1)""")
        assert version_source(project).version == read(tmp_path / "a.csv", CSV).version
        database.execute(f"UPDATE {QUOTED} SET input = 'changed'")
        assert version_source(project).cases[0].input == "changed"
