"""Every everyday command, as a whole process, on a small and a large project, in a folder and on S3.

    python benchmarks/commands.py

The large project has 2,000 cases whose agent makes 30 tool calls each. S3 is moto's server on loopback.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import boto3
from processes import GOLDGATE, measured

from goldgate.deployments.server import free_port

TOOLS = """
from goldgate import tool

@tool
def search(state: dict, page: int) -> dict:
    return {"page": page, "hits": [f"result {page}-{n} about the order" for n in range(5)]}
"""
AGENT = """
def answer(message, world):
    for page in range({calls}):
        world.call("search", page=page)
    return "Sorry." if {broken} and message.endswith("0") else f"Found {{message}}"
"""
PROJECTS = {"20 cases": (20, 2), "2,000 long cases": (2000, 30)}


def timings(cases: int, calls: int, store: str, environment: dict[str, str]) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        folder.mkdir()

        def timed(name: str, *words: str) -> str:
            command = [GOLDGATE, *(words or name.split())]
            seconds[name], _, printed = measured(command, folder, environment, codes=(0, 1, 3))
            return printed

        settings = {"dataset": "cases.jsonl", "agent": {"python": "agent:answer"}, "tools": "tools", "store": store}
        steps = [{"name": "search", "args": {"page": page}} for page in range(calls)]
        rows = (
            {"case_id": f"c{n}", "input": f"{n}", "must_contain": "Found", "expected_tools": steps}
            for n in range(cases)
        )
        (folder / "goldgate.yaml").write_text(json.dumps(settings))
        (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
        (folder / "tools.py").write_text(TOOLS)
        (folder / "agent.py").write_text(AGENT.format(calls=calls, broken=False))
        timed("--help")
        timed("dataset add", "dataset", "add", "cases.jsonl")
        first = json.loads(timed("run, no baseline", "run", "--json"))["run_id"]
        timed("promote")
        timed("run, unchanged", "run")
        (folder / "agent.py").write_text(AGENT.format(calls=calls, broken=True))
        timed("run --tier dev")
        second = json.loads(timed("run, blocked", "run", "--json"))["run_id"]
        for name in ("show", "regrade"):
            timed(name, name, second)
        timed("compare", "compare", first, second)
        timed("export", "export", second, "../trials.csv")
        for name in ("runs", "plan", "review list", "dataset list", "doctor"):
            timed(name)
    return seconds


@contextmanager
def s3_server() -> Iterator[dict[str, str]]:
    port = free_port("127.0.0.1", 0, 0)
    url, command = f"http://127.0.0.1:{port}", [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(3)
            keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
            boto3.client("s3", "us-east-1", endpoint_url=url, **keys).create_bucket(Bucket="bench")
            yield {"AWS_ENDPOINT_URL": url, **{name.upper(): value for name, value in keys.items()}}
        finally:
            server.terminate()


def main() -> None:
    columns = {name: timings(*size, ".goldgate", {}) for name, size in PROJECTS.items()}
    with s3_server() as environment:
        columns |= {
            f"{name}, S3": timings(*size, f"s3://bench/{size[0]}", environment) for name, size in PROJECTS.items()
        }
    print(f"| seconds | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for command in columns["20 cases"]:
        print(f"| `{command}` | {' | '.join(f'{seconds[command]:.2f}' for seconds in columns.values())} |")


if __name__ == "__main__":
    main()
