"""goldgate beside its peers on the same work, as whole processes that save their results.

    python benchmarks/peers.py [--repeats N] [--peers NAME ...] [--work small large model]

Each peer gets an environment of its own under benchmarks/.peers. Contenders take turns, and the median counts.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from goldgate.agents.standin import StandIn, text_of

HERE = Path(__file__).resolve().parent
PEERS = ("pydantic-evals", "strands-agents-evals", "inspect-ai")
_LONG_SECONDS = 25


@dataclass(frozen=True)
class Work:
    title: str
    cases: int
    concurrency: int
    calls_model: bool
    target: float


WORK = {
    "small": Work("20 cases, echo agent, three code checks", 20, 16, False, 0.6),
    "large": Work("10,000 cases, echo agent, three code checks", 10_000, 16, False, 0.33),
    "model": Work("2,000 calls to a 200 ms model, 256 at once", 2000, 256, True, 0.5),
}


def peer_python(name: str) -> Path:
    python = HERE / ".peers" / name / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, python.parents[1]], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python, name, "anthropic[aiohttp]"]
        subprocess.run(install, check=True)
    return python


def write_project(folder: Path, cases: int, calls_model: bool = False) -> None:
    with (folder / "cases.jsonl").open("w", encoding="utf-8") as file:
        for number in range(cases):
            text = f"Where is order {number}? It was due {number % 28 + 1} days ago."
            checks = {"expected_output": text, "must_contain": ["order"], "must_match": ["^Where"]}
            file.write(json.dumps({"case_id": f"case-{number}", "input": text, **checks}) + "\n")
    claude = {"claude": {"model": "claude-haiku-5-5", "system": "Repeat.", "max_tokens": 100}}
    settings = {"dataset": "cases.jsonl", "agent": claude if calls_model else {"python": "agent:answer"}}
    (folder / "goldgate.yaml").write_text(json.dumps(settings), "utf-8")
    (folder / "agent.py").write_text("def answer(message):\n    return message\n", "utf-8")


def measured(command: list[str], folder: Path, model_url: str = "", memory: bool = False) -> tuple[float, float, str]:
    """Wall seconds, the peak of the process tree's summed RSS in MB when asked for, and stdout."""
    environment = {
        **{name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ},
        "HOME": str(folder.parent),
        "DO_NOT_TRACK": "1",
        "OTEL_SDK_DISABLED": "true",
        "HF_HUB_OFFLINE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": model_url or "http://127.0.0.1:9",
    }
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=errors)
        root = psutil.Process(process.pid)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))
            time.sleep(0.02)
        code = process.wait()
        seconds = time.perf_counter() - started
        for file in (out, errors):
            file.seek(0)
        if code:
            raise SystemExit(f"{command} ended with {code}:\n{errors.read()}")
        return seconds, peak / 1e6, out.read()


def compare(work: Work, peers: list[str], repeats: int, model_url: str) -> None:
    scratch = Path(tempfile.mkdtemp())
    ours, theirs = scratch / "goldgate", scratch / "peer"
    for folder in (ours, theirs):
        folder.mkdir()
    write_project(ours, work.cases, work.calls_model)
    goldgate = [str(Path(sys.executable).with_name("goldgate")), "run", "--concurrency", str(work.concurrency)]
    commands = {"goldgate": goldgate}
    for name in peers:
        script = [str(peer_python(name)), str(HERE / "contenders" / f"run_{name.replace('-', '_')}.py")]
        for mode in ("default", "aiohttp") if work.calls_model else ("echo",):
            label = f"{name} on aiohttp" if mode == "aiohttp" else name
            commands[label] = [*script, str(ours / "cases.jsonl"), mode, str(work.concurrency)]
    first, _, summary = measured([*goldgate, "--json"], ours, model_url)
    assert json.loads(summary)["passed"] == work.cases, summary
    times: dict[str, list[float]] = {label: [] for label in commands}
    memory: dict[str, float] = {}
    for turn in range(repeats + 1):
        for label, command in commands.items():
            if times[label] and times[label][0] > _LONG_SECONDS:
                continue
            folder = ours if label == "goldgate" else theirs
            seconds, peak, printed = measured(command, folder, model_url, memory=turn == 0)
            assert label == "goldgate" or int(printed.split()[-1]) == work.cases, f"{label} passed {printed}"
            if turn == 0:
                memory[label] = peak  # this turn also warms the caches, and its time does not count
            else:
                times[label].append(seconds)
    medians = {label: statistics.median(seconds) for label, seconds in times.items()}
    print(f"\n### {work.title}\n\n| tool | seconds | range | MB |\n|---|---|---|---|")
    for label, seconds in times.items():
        print(f"| {label} | {medians[label]:.2f} | {min(seconds):.2f}-{max(seconds):.2f} | {memory[label]:.0f} |")
    print(f"| goldgate, first run of the dataset | {first:.2f} | | |")
    fastest = min(peers, key=medians.__getitem__)
    print(
        f"\ngoldgate takes {medians['goldgate'] / medians[fastest]:.2f} of {fastest}'s time; the goal is {work.target}."
    )
    shutil.rmtree(scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--work", nargs="+", default=list(WORK), choices=WORK)
    options = parser.parse_args()
    with StandIn(lambda request: text_of(request["messages"][-1]["content"]), latency_seconds=0.2) as model:
        for name in options.work:
            compare(WORK[name], options.peers, options.repeats, model.url)


if __name__ == "__main__":
    main()
