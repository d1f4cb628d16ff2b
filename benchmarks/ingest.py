"""How fast traces are ingested and checked, as a whole process, and how little a later run does.

    python benchmarks/ingest.py [TRACES]

Each trace has two model calls and a tool call: four spans in OTLP. The blockers run on every one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def native(number: int) -> dict[str, Any]:
    return {
        "trace_id": f"{number + 1:032x}",
        "session_id": f"session-{number // 2}",
        "agent_version": "v1",
        "started_at": time.time(),
        "input": f"Where is my order A{number}? I ordered it last week and have heard nothing since.",
        "output": f"Order A{number} left our warehouse on Monday and should reach you within two days.",
        "tool_calls": [{"name": "lookup_order", "args": {"order_id": f"A{number}"}, "result": {"status": "shipped"}}],
        "model_calls": [{"model": "gpt-4o", "input_tokens": 300 + number % 50, "output_tokens": 40}] * 2,
        "latency_seconds": 2.5,
    }


def spans(number: int) -> Iterator[dict[str, Any]]:
    trace, start = native(number), time.time_ns()
    call = trace["tool_calls"][0]
    asked = {"role": "user", "parts": [{"type": "text", "content": trace["input"]}]}
    request = {
        "role": "assistant",
        "parts": [{"type": "tool_call", "id": "c1", "name": call["name"], "arguments": call["args"]}],
    }
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": call["result"]}]}
    reply = {"role": "assistant", "parts": [{"type": "text", "content": trace["output"]}]}
    chat = {"operation.name": "chat", "request.model": "gpt-4o", "usage.input_tokens": 300, "usage.output_tokens": 40}
    tool = {"tool.name": call["name"], "tool.call.id": "c1", "tool.call.arguments": call["args"]}
    steps: list[dict[str, Any]] = [
        {**chat, "input.messages": [asked], "output.messages": [request]},
        {"operation.name": "execute_tool", **tool, "tool.call.result": call["result"]},
        {**chat, "input.messages": [asked, request, result], "output.messages": [reply]},
        {"operation.name": "invoke_agent", "conversation.id": trace["session_id"], "agent.version": "v1"},
    ]
    for place, attributes in enumerate(steps, 1):
        yield {
            "traceId": trace["trace_id"],
            "spanId": f"{number * 4 + place:016x}",
            "parentSpanId": f"{number * 4 + 4:016x}" if place < 4 else "",
            "name": attributes["operation.name"],
            "startTimeUnixNano": str(start + place % 4 * 10**8),
            "endTimeUnixNano": str(start + (place + 1) * 10**8),
            "attributes": [{"key": f"gen_ai.{key}", "value": _value(value)} for key, value in attributes.items()],
        }


def _value(value: Any) -> dict[str, str]:
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}


def write(path: Path, form: str, numbers: range) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for first in numbers[:: 1 if form == "JSONL" else 100]:
            if form == "JSONL":
                record = native(first)
            else:
                batch = [span for n in range(first, min(first + 100, numbers.stop)) for span in spans(n)]
                record = {"resourceSpans": [{"scopeSpans": [{"scope": {"name": "bench"}, "spans": batch}]}]}
            file.write(json.dumps(record) + "\n")


def ingest(folder: Path, expected: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "goldgate", "traces", "ingest", "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        summary = json.load(process.stdout)  # type: ignore[arg-type]
        usage = os.wait4(process.pid, 0)[2]
    assert (summary["new"], summary["duplicates"], summary["set_aside"]) == (expected, 0, 0), summary
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    print("| format | traces | wall seconds | CPU seconds | traces a CPU second | peak MB | 100 more, seconds |")
    print("|---|---|---|---|---|---|---|")
    for name in ("JSONL", "OTLP JSON"):
        with tempfile.TemporaryDirectory() as scratch:
            inbox = Path(scratch, ".goldgate", "raw", "inbox")
            write(inbox / "first.jsonl", name, range(count))
            wall, cpu, megabytes = ingest(Path(scratch), count)
            write(inbox / "later.jsonl", name, range(count, count + 100))
            later = ingest(Path(scratch), 100)[0]
        figures = f"{wall:.1f} | {cpu:.1f} | {count / cpu:,.0f} | {megabytes:.0f} | {later:.1f}"
        print(f"| {name} | {count:,} | {figures} |", flush=True)
