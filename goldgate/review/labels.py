"""People's labels on review items. They are only ever added; a reviewer's latest on an item is the one that counts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from goldgate.errors import InputError
from goldgate.evaluators.judge.labelled import pass_or_fail
from goldgate.experiment.history import load_run
from goldgate.review.queue import find_items, load_items, verdict_of
from goldgate.store import Store, key_part, now

_POINTERS = "labels"


class Label(Struct, omit_defaults=True):
    item_id: str
    label: Literal["pass", "fail"]
    reviewer: str
    at: str
    note: str = ""
    draw: int | None = None
    judge_version: str | None = None
    judge_passed: bool | None = None
    """None unless the judge decided the trial: a person's "fail" is no judge's error where a code check failed."""
    output_characters: int = 0


class NewLabel(NamedTuple):
    item_id: str
    label: str
    reviewer: str
    note: str = ""


def add_label(store: Store, item_id: str, label: str, reviewer: str, note: str = "") -> Label:
    return add_labels(store, [NewLabel(item_id, label, reviewer, note)])[0]


def add_labels(store: Store, new: Sequence[NewLabel]) -> list[Label]:
    """Nothing is stored unless all of them are valid."""
    by_run: dict[str, list[Label]] = defaultdict(list)
    items = find_items(store, [entry.item_id for entry in new])
    for entry, (item, _, trial) in zip(new, load_items(store, items), strict=True):
        verdict = pass_or_fail(entry.label)
        if verdict is None:
            raise InputError(f"The label of {item.item_id} is {entry.label!r}. Write pass or fail.")
        if not entry.reviewer.strip():
            raise InputError(f"The label of {item.item_id} needs the reviewer's name.")
        label = Label(item.item_id, verdict, entry.reviewer.strip(), now(), entry.note, item.draw)
        if trial.trace.error_kind is None and verdict_of(trial, judged=False) is not False:
            label.judge_version = next((score.judge for score in trial.scores if score.judge), None)
            label.judge_passed = verdict_of(trial, judged=True)
            label.output_characters = len(trial.trace.output)
        by_run[item.run_id].append(label)
    for run_id, added in by_run.items():
        store.append(f"{_POINTERS}/{key_part(run_id)}", added)
    return [label for added in by_run.values() for label in added]


def labels(store: Store, run_id: str) -> list[Label]:
    """Every label given on a run, oldest first."""
    return _history(store, key_part(load_run(store, run_id).run_id))


def labels_by_run(store: Store) -> list[list[Label]]:
    names = sorted({key.split("/")[2] for key in store.backend.keys(f"pointers/{_POINTERS}/")})
    return [_history(store, name) for name in names]


def _history(store: Store, name: str) -> list[Label]:
    return [label for added in store.history(f"{_POINTERS}/{name}", list[Label]) for label in added]


def current(given: Iterable[Label]) -> dict[str, dict[str, Label]]:
    """By item, then by reviewer: the labels that count."""
    found: dict[str, dict[str, Label]] = defaultdict(dict)
    for label in given:
        found[label.item_id][label.reviewer] = label
    return dict(found)


def consensus(given: Iterable[Label]) -> list[Label]:
    """For each item, a label of its reviewers' majority. An item on which they split evenly has none."""
    agreed = []
    for by_reviewer in current(given).values():
        votes = [label.label for label in by_reviewer.values()]
        agreed += [label for label in by_reviewer.values() if 2 * votes.count(label.label) > len(votes)][-1:]
    return agreed


def random_part(given: Sequence[Label]) -> list[Label]:
    """Of one run's labels, those that are a random sample: its draws up to the first that nobody has labelled.

    Reviewers reach the doubtful items first, so the draws that happen to be labelled are not random.
    """
    labelled = {label.draw for label in given}
    first_gap = next(draw for draw in range(len(labelled) + 1) if draw not in labelled)
    return [label for label in given if label.draw is not None and label.draw < first_gap]
