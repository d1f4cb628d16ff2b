"""What Prefect adds: from a saved prompt to its run's start, and `goldgate flow regression` over `goldgate run`.

    python benchmarks/flows.py [--repeats N]

Both are measured on a running `goldgate serve`.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from processes import GOLDGATE, environment_for, measured, write_project


def finished_runs(api: str) -> list[dict[str, Any]]:
    wanted = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}, "sort": "START_TIME_ASC"}
    request = Request(f"{api}/flow_runs/filter", json.dumps(wanted).encode(), {"Content-Type": "application/json"})
    with urlopen(request) as response:
        return json.load(response)


def edit_to_start(folder: Path, api: str) -> float:
    known, saved = len(finished_runs(api)), time.time()
    (folder / "prompt.txt").write_text(str(saved))
    while len(runs := finished_runs(api)) == known:
        time.sleep(0.5)
    return datetime.fromisoformat(runs[-1]["start_time"]).timestamp() - saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        for folder, cases in ((small, 100), (large, 10_000)):
            folder.mkdir()
            write_project(folder, cases)
            measured([GOLDGATE, "dataset", "add", "cases.jsonl"], folder)
        started = time.perf_counter()
        command = [GOLDGATE, "serve", "--json", "--port", "0", "--dashboard-port", "0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(command, cwd=small, env=environment_for(small), **pipes) as serve:
            try:
                api = json.loads("".join(iter(serve.stdout.readline, "}\n")) + "}")["prefect_api"]
                print(f"A first `serve` is ready in {time.perf_counter() - started:.1f} s.")
                waits = [edit_to_start(small, api) for _ in range(5 * repeats)]
                print(
                    f"From a save to its run's start: median {statistics.median(waits):.1f} s, most {max(waits):.1f} s."
                )
                print("\n| trials | `run` | `flow regression` | added |\n|---|---|---|---|")
                for folder, total, trials in ((small, 100, "1"), (large, 100_000, "10")):
                    commands = [[GOLDGATE, *words, "--trials", trials] for words in (["run"], ["flow", "regression"])]
                    turns = [
                        [measured(each, folder, {"PREFECT_API_URL": api})[0] for each in commands]
                        for _ in range(repeats)
                    ]
                    plain, flow = map(statistics.median, zip(*turns, strict=True))
                    print(f"| {total:,} | {plain:.1f} | {flow:.1f} | {flow - plain:.1f} |")
            finally:
                serve.terminate()


if __name__ == "__main__":
    main()
