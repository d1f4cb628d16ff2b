"""A project to time, and a command timed as a whole process with only loopback in reach."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

GOLDGATE = str(Path(sys.executable).with_name("goldgate"))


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


def environment_for(folder: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ},
        "HOME": str(folder.parent),
        "DO_NOT_TRACK": "1",
        "OTEL_SDK_DISABLED": "true",
        "HF_HUB_OFFLINE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
    }


def measured(
    command: list[str],
    folder: Path,
    variables: Mapping[str, str] | None = None,
    *,
    memory: bool = False,
    codes: tuple[int, ...] = (0,),
) -> tuple[float, float, str]:
    """Wall seconds, the peak of the process tree's summed RSS in MB when asked for, and stdout."""
    environment = {**environment_for(folder), **(variables or {})}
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
        if code not in codes:
            raise SystemExit(f"{command} ended with {code}:\n{errors.read()}")
        return seconds, peak / 1e6, out.read()
