"""Recall by type, and how many other words survive, on two public sets of synthetic personal data.

    python benchmarks/redaction.py ../shared/data [--half even|odd|both] [--misses]

The rules were first written looking at the even rows alone. Later ones were written with all rows in view.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path

from goldgate.production.redaction.redactor import Redactor

HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "both": slice(None)}


def korean(folder):
    with gzip.open(folder / "ko-pii/sample.jsonl.gz", "rt", encoding="utf-8") as file:
        return [(row["text"], [(p["type"], p["text"]) for p in row["pii"]]) for row in map(json.loads, file)]


def english(folder):
    with gzip.open(folder / "presidio-research/sample.json.gz", "rt", encoding="utf-8") as file:
        rows = json.load(file)
    return [(row["full_text"], [(s["entity_type"], s["entity_value"]) for s in row["spans"]]) for row in rows]


def measure(rows):
    """A value is gone when it is no substring of the output. Other words are those that touch no labelled value."""
    total, gone, missed, lost = Counter(), Counter(), [], Counter()
    words = 0
    for text, labels in rows:
        redacted = Redactor().text(text)
        masked = text
        for kind, value in sorted(labels, key=lambda label: -len(label[1])):
            total[kind] += 1
            gone[kind] += value not in redacted
            if value in redacted:
                place = text.find(value)
                missed.append((kind, value, text[max(0, place - 30) : place + len(value) + 15]))
            masked = masked.replace(value, "\0")
        others = Counter(word for word in re.findall(r"\S+", masked) if "\0" not in word)
        words += others.total()
        lost += others - Counter(redacted.split())
    return {kind: (gone[kind], count) for kind, count in total.most_common()}, 1 - lost.total() / words, missed, lost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES, default="both")
    parser.add_argument("--misses", action="store_true", help="also list what was missed and what was changed")
    options = parser.parse_args()
    for name, read in (("ko-pii", korean), ("presidio-research", english)):
        rows = read(options.data)[HALVES[options.half]]
        started = time.process_time()
        recall, unchanged, missed, lost = measure(rows)
        speed = sum(len(text) for text, _ in rows) / (time.process_time() - started)
        print(f"\n{name}, {options.half}: {len(rows)} texts, {unchanged:.1%} of other words unchanged")
        print(f"  {speed:,.0f} characters a CPU second")
        for kind, (gone, count) in recall.items():
            print(f"  {kind:<20}{gone:>4} of {count:<4}{gone / count:>7.1%}")
        if options.misses:
            print(*missed, lost, sep="\n")


if __name__ == "__main__":
    main()
