"""goldgate beside its peers on the same work, as whole processes that save their results.

    python benchmarks/peers.py [--repeats N] [--peers NAME ...] [--work small large model]

Each peer gets an environment of its own under benchmarks/.peers. Contenders take turns, and the median counts.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from processes import GOLDGATE, measured, write_project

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


def compare(work: Work, peers: list[str], repeats: int, model_url: str) -> None:
    scratch, model = Path(tempfile.mkdtemp()), {"ANTHROPIC_BASE_URL": model_url}
    ours, theirs = scratch / "goldgate", scratch / "peer"
    for folder in (ours, theirs):
        folder.mkdir()
    write_project(ours, work.cases, work.calls_model)
    goldgate = [GOLDGATE, "run", "--concurrency", str(work.concurrency)]
    commands = {"goldgate": goldgate}
    for name in peers:
        script = [str(peer_python(name)), str(HERE / "contenders" / f"run_{name.replace('-', '_')}.py")]
        for mode in ("default", "aiohttp") if work.calls_model else ("echo",):
            label = f"{name} on aiohttp" if mode == "aiohttp" else name
            commands[label] = [*script, str(ours / "cases.jsonl"), mode, str(work.concurrency)]
    first, _, summary = measured([*goldgate, "--json"], ours, model)
    assert json.loads(summary)["passed"] == work.cases, summary
    times: dict[str, list[float]] = {label: [] for label in commands}
    memory: dict[str, float] = {}
    for turn in range(repeats + 1):
        for label, command in commands.items():
            if times[label] and times[label][0] > _LONG_SECONDS:
                continue
            folder = ours if label == "goldgate" else theirs
            seconds, peak, printed = measured(command, folder, model, memory=turn == 0)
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
