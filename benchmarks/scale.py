"""Time and memory of `goldgate run` as the number of trials grows.

    python benchmarks/scale.py [--sizes CASESxTRIALS ...]

An echo agent with three code checks, on a golden set that is already versioned. Memory is the process tree's.
"""

import argparse
import tempfile
from pathlib import Path

from processes import GOLDGATE, measured, write_project

LATER = ("show", "export latest trials.csv", "promote")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["10000x1", "10000x10", "10000x100", "100000x1", "100000x10"])
    print("| cases | trials | seconds | µs a trial | MB | MB of `show`, `export`, `promote` |\n" + "|---" * 6 + "|")
    for size in parser.parse_args().sizes:
        cases, trials = map(int, size.split("x"))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_project(folder, cases)
            measured([GOLDGATE, "run", "--tier", "dev"], folder)
            seconds, peak, _ = measured([GOLDGATE, "run", "--trials", str(trials)], folder, memory=True)
            later = [measured([GOLDGATE, *words.split()], folder, memory=True)[1] for words in LATER]
        total = cases * trials
        cells = (f"{cases:,}", f"{total:,}", f"{seconds:.1f}", f"{seconds / total * 1e6:.0f}", f"{peak:.0f}")
        print(f"| {' | '.join(cells)} | {', '.join(f'{each:.0f}' for each in later)} |", flush=True)


if __name__ == "__main__":
    main()
