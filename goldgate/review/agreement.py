"""How far reviewers agree with each other."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from msgspec import Struct

from goldgate.evaluators.judge.statistics import Interval, cohen_kappa
from goldgate.review.labels import Label, current


class ReviewerAgreement(Struct):
    reviewers: tuple[str, str]
    items: int
    agreed: int
    kappa: float | None
    kappa_interval: Interval | None


def reviewer_agreement(given: Iterable[Label]) -> list[ReviewerAgreement]:
    """For each two reviewers, on the items that both labelled."""
    shared: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for by_reviewer in current(given).values():
        for one, other in combinations(sorted(by_reviewer), 2):
            shared[one, other].append((by_reviewer[one].label, by_reviewer[other].label))
    return [
        ReviewerAgreement(names, len(pairs), sum(one == other for one, other in pairs), *cohen_kappa(pairs))
        for names, pairs in sorted(shared.items())
    ]
