"""`goldgate run` with the `claude` agent against a rate limit that it is not told about.

    python benchmarks/rate_limit.py [--cases 500] [--limit 50] [--concurrency 16 64 256]

The stand-in answers in 200 ms from a token bucket that holds one second's worth, and refuses with `retry-after: 1`.
The time runs from the first request to the last reply. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from goldgate.agents.standin import StandIn

LATENCY_SECONDS = 0.2
MAX_REFUSALS = 100
MAX_RATIO = 1.3


def measure(cases: int, limit: int, concurrency: int) -> bool:
    moments: list[float] = []

    def script(request: dict[str, object]) -> str:
        moments.append(time.perf_counter())
        return "ok"

    server = StandIn(script, latency_seconds=LATENCY_SECONDS, requests_per_second=limit)
    with server, tempfile.TemporaryDirectory() as folder:
        rows = (f"c{number},question {number},ok\n" for number in range(cases))
        Path(folder, "cases.csv").write_text("case_id,input,must_contain\n" + "".join(rows))
        Path(folder, "goldgate.yaml").write_text("dataset: cases.csv\nagent: {claude: {model: claude-haiku-5-5}}\n")
        command = ["run", "--trials", "1", "--concurrency", str(concurrency), "--no-baseline", "--json"]
        environment = {**os.environ, "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": server.url}
        done = subprocess.run(
            [sys.executable, "-m", "goldgate", *command], cwd=folder, env=environment, capture_output=True, text=True
        )
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    lost = cases - json.loads(done.stdout)["passed"]
    seconds = moments[-1] - moments[0] + LATENCY_SECONDS
    ratio = seconds / (max(0, cases - limit) / limit + LATENCY_SECONDS)
    print(f"| {concurrency} | {lost} | {server.refusals} | {seconds:.1f} s | {ratio:.2f} |", flush=True)
    return not lost and server.refusals <= MAX_REFUSALS and ratio <= MAX_RATIO


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--limit", type=int, default=50, help="requests a second")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[16, 64, 256])
    options = parser.parse_args()
    print("| at once | cases lost | refusals | time | of the ideal |\n|---|---|---|---|---|")
    met = [measure(options.cases, options.limit, concurrency) for concurrency in options.concurrency]
    sys.exit(not all(met))
