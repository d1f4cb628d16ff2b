"""How well a judge agrees with people, kept by judge version."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Literal

from msgspec import Struct

from goldgate.evaluators.judge.labelled import Example
from goldgate.evaluators.judge.statistics import Interval, cohen_kappa, paired_difference, share
from goldgate.review.labels import Label, consensus, labels_by_run, random_part
from goldgate.store import Store, now

RANDOM_LABELS = "review labels (random sample)"
ALL_LABELS = "review labels (whole queue)"
_POINTER = "calibrations"


class Calibration(Struct):
    """Unusable verdicts enter no figure but `accuracy_all_rows`. A figure with no rows to stand on is None.

    For pairs, every figure is of the first order unless its name says otherwise.
    """

    judge_version: str
    source: str
    kind: Literal["pass_fail", "pairwise"]
    at: str
    rows: int
    unusable: int
    agreed: int
    random: bool = False
    """The rows are a random sample of the agent's output, so they can correct a success rate."""
    unlabelled: int = 0
    cost_usd: float | None = 0.0
    accuracy: float | None = None
    accuracy_interval: Interval | None = None
    accuracy_all_rows: float | None = None
    """With an unusable verdict counted as wrong."""
    accuracy_all_rows_interval: Interval | None = None
    kappa: float | None = None
    kappa_interval: Interval | None = None
    length_bias: float | None = None
    """Above 0, the judge favours long outputs more than people do."""
    length_bias_interval: Interval | None = None

    labelled_pass: int | None = None
    labelled_fail: int | None = None
    false_passes: int | None = None
    false_pass_rate: float | None = None
    """Of the outputs that people failed."""
    false_pass_rate_interval: Interval | None = None
    false_fails: int | None = None
    false_fail_rate: float | None = None
    """Of the outputs that people passed."""
    false_fail_rate_interval: Interval | None = None

    unusable_swapped: int | None = None
    accuracy_swapped: float | None = None
    accuracy_swapped_interval: Interval | None = None
    flips: int | None = None
    order_consistency: float | None = None
    order_consistency_interval: Interval | None = None
    accuracy_both_orders: float | None = None
    """With a verdict that flips taken as a tie, as a run takes it."""
    accuracy_both_orders_interval: Interval | None = None


def measure(
    examples: Sequence[Example], judge_version: str, source: str, *, pairwise: bool, both_orders: bool = False
) -> Calibration:
    usable = [example for example in examples if example.judge]
    right = [example.judge == example.label for example in usable]
    unusable = len(examples) - len(usable)
    found = Calibration(
        judge_version, source, "pairwise" if pairwise else "pass_fail", now(), len(examples), unusable, sum(right)
    )
    found.accuracy, found.accuracy_interval = share(right)
    found.accuracy_all_rows, found.accuracy_all_rows_interval = share(right + [False] * unusable)
    found.kappa, found.kappa_interval = cohen_kappa([(example.label, str(example.judge)) for example in usable])
    leanings = _pair_leanings(usable) if pairwise else _single_leanings(usable)
    found.length_bias, found.length_bias_interval = paired_difference(leanings)
    if not pairwise:
        _add_errors(found, usable)
    elif both_orders:
        _add_second_order(found, examples)
    return found


def _add_errors(found: Calibration, usable: Sequence[Example]) -> None:
    false_passes = [example.judge == "pass" for example in usable if example.label == "fail"]
    false_fails = [example.judge == "fail" for example in usable if example.label == "pass"]
    found.labelled_fail, found.false_passes = len(false_passes), sum(false_passes)
    found.labelled_pass, found.false_fails = len(false_fails), sum(false_fails)
    found.false_pass_rate, found.false_pass_rate_interval = share(false_passes)
    found.false_fail_rate, found.false_fail_rate_interval = share(false_fails)


def _add_second_order(found: Calibration, examples: Sequence[Example]) -> None:
    swapped = [example for example in examples if example.judge_swapped]
    both = [example for example in swapped if example.judge]
    same = [example.judge == example.judge_swapped for example in both]
    found.unusable_swapped, found.flips = len(examples) - len(swapped), same.count(False)
    found.accuracy_swapped, found.accuracy_swapped_interval = share([e.judge_swapped == e.label for e in swapped])
    found.order_consistency, found.order_consistency_interval = share(same)
    settled = [(e.judge if e.judge == e.judge_swapped else "tie") == e.label for e in both]
    found.accuracy_both_orders, found.accuracy_both_orders_interval = share(settled)


def _pair_leanings(usable: Sequence[Example]) -> list[int]:
    """Where both picked one of two outputs of unlike length: 1 if only the judge took the longer, -1 if only people."""
    leanings = []
    for example in usable:
        if example.lengths[0] != example.lengths[1] and "tie" not in (example.label, example.judge):
            longer = "a" if example.lengths[0] > example.lengths[1] else "b"
            leanings.append((example.judge == longer) - (example.label == longer))
    return leanings


def _single_leanings(usable: Sequence[Example]) -> list[int]:
    """1 for a false pass above the median length or a false fail below it, and -1 for the reverse."""
    middle = median(example.lengths[0] for example in usable) if usable else 0
    return [
        ((example.judge == "pass") - (example.label == "pass")) * (1 if example.lengths[0] > middle else -1)
        for example in usable
        if example.lengths[0] != middle
    ]


def save_calibration(store: Store, calibration: Calibration) -> None:
    store.append(_POINTER, calibration)


def calibrations(store: Store) -> list[Calibration]:
    """Those made from files, and those that the review labels give as they stand. Oldest first."""
    runs = labels_by_run(store)
    found = [
        *store.history(_POINTER, Calibration),
        *_from_labels((label for given in runs for label in random_part(given)), RANDOM_LABELS),
        *_from_labels((label for given in runs for label in given), ALL_LABELS),
    ]
    return sorted(found, key=lambda calibration: calibration.at)


def _from_labels(given: Iterable[Label], source: str) -> list[Calibration]:
    by_version: dict[str, list[Label]] = defaultdict(list)
    for label in consensus(given):
        if label.judge_version and label.judge_passed is not None:
            by_version[label.judge_version].append(label)
    found = []
    for version, agreed in by_version.items():
        examples = [Example(e.label, (e.output_characters,), "pass" if e.judge_passed else "fail") for e in agreed]
        calibration = measure(examples, version, source, pairwise=False)
        calibration.at, calibration.random = max(label.at for label in agreed), source == RANDOM_LABELS
        found.append(calibration)
    return found
