"""The agent's changed files as a reader needs them: little context, and the changed words marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from msgspec import Struct

from goldgate.cases.versions import load_dataset
from goldgate.experiment.changes import file_diffs
from goldgate.experiment.run import Run
from goldgate.experiment.snapshots import Snapshot, contents
from goldgate.reports.shown import excerpt
from goldgate.store import Store

_FILES, _CHARACTERS = 20, 30_000
_MATCHED_WORDS = 1000
"""Matching is quadratic, so a longer line is marked as a whole."""
_TELLING_CHARACTERS = 16
"""A shorter input, such as a greeting, may stand in any file."""


class DiffLine(Struct, array_like=True):
    sign: str
    """`+`, `-`, a space for context, or empty for a remark."""
    pieces: list[str]
    """Every second piece is words that changed."""


def _mark(old: DiffLine, new: DiffLine) -> None:
    """Marks the words that differ, unless most do."""
    words = [re.findall(r"\w+\s*|\W\s*", line.pieces[0]) for line in (old, new)]
    matcher = SequenceMatcher(None, words[0], words[1], autojunk=False)
    if max(map(len, words)) > _MATCHED_WORDS or matcher.ratio() < 0.6:
        return
    for side, line in enumerate((old, new)):
        line.pieces, position = [], 0
        for block in matcher.get_matching_blocks():
            start, end = block[side], block[side] + block.size
            line.pieces += ["".join(words[side][position:start]), "".join(words[side][start:end])]
            position = end
        line.pieces.insert(0, "")


def diff_lines(unified: str) -> Iterator[DiffLine]:
    text = excerpt(unified, _CHARACTERS)
    if not unified.startswith("--- "):
        yield DiffLine("", [text or "Only its line endings differ."])
        return
    lines = [DiffLine(line[:1], [line[1:]]) for line in text.split("\n")[2:]]
    runs = [list(run) for _, run in groupby(lines, lambda line: line.sign)]
    signs = ["", *(run[0].sign for run in runs), ""]
    for at, run in enumerate(runs):
        before, sign, after = signs[at : at + 3]
        if sign == "@":
            yield from [DiffLine("", ["⋯"])] * bool(before)
        elif sign == " ":
            first, last = (run[:1] if before in ("+", "-") else []), (run[-1:] if after in ("+", "-") else [])
            between = first and last
            yield from run if between and len(run) <= 3 else [*first, *[DiffLine("", ["⋯"])] * bool(between), *last]
        else:
            for old, new in zip(run, runs[at + 1] if (sign, after) == ("-", "+") else (), strict=False):
                _mark(old, new)
            yield from run


def _with_holdout(store: Store, run: Run, paths: list[str]) -> set[str]:
    """A copy of the golden set, or a prompt that quotes it, is a project file like any other."""
    held = [case.input for case in load_dataset(store, run.dataset_version).cases if case.holdout]
    if not held:
        return set()
    signs = [b"holdout", *(text.encode().lower() for text in held if len(text) >= _TELLING_CHARACTERS)]
    keys = {agent.snapshot for agent in (*run.agents.values(), *run.baselines.values()) if agent.snapshot}
    return {
        path
        for key in keys
        for path, content in contents(store, store.read(key, Snapshot)).items()
        if path in paths and any(map(content.data.lower().__contains__, signs))
    }


def changed_files(store: Store, run: Run) -> dict[str, list[DiffLine]]:
    diffs = dict(file_diffs(store, run)[:_FILES])
    if diffs:
        diffs |= dict.fromkeys(_with_holdout(store, run, list(diffs)), "Not shown: it may hold a holdout case.")
    return {path: list(diff_lines(diff)) for path, diff in diffs.items()}
