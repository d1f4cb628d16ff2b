"""The paired comparison of two sides on the same cases: pure functions of counts.

Pair every baseline trial of a case with every candidate trial of it. `lost` is the share of pairs in which the baseline
did better and `gained` the reverse, each case weighing the same. With one trial a side this is McNemar's table. The two
are treated as scaled Poisson counts, and tested by their profile likelihood (as in Nam 1997 and Tango 1998), which
stays honest where a normal interval has no width: on a set that passes everything.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import comb, log, sqrt

from goldgate.gate.intervals import normal_tail

Pattern = tuple[int, int, int, int]
"""A case's baseline passes and trials, then its candidate passes and trials."""
Values = tuple[tuple[float, ...], tuple[float, ...]]
"""A case's baseline values and candidate values, each from 0 to 1."""

EPSILON = 1e-9
_EXACT_UP_TO_VARIANCE = 100


@dataclass(frozen=True)
class Paired:
    cases: int
    baseline: float
    lost: float
    gained: float
    repeat: float
    """The chance that a baseline pass is followed by another."""
    baseline_trials: float
    candidate_trials: float
    """Of a case, among those that have the fewest: a drop could hide there."""

    @property
    def drop(self) -> float:
        return self.lost - self.gained

    @property
    def candidate(self) -> float:
        return min(1.0, max(0.0, round(self.baseline - self.drop, 12)))

    @cached_property
    def scales(self) -> tuple[float, float]:
        """What one count adds to `lost` and to `gained`.

        A loss goes unseen when the candidate is lucky on a case that passes, or the baseline unlucky on one that fails.
        """
        candidate, baseline = 1 / self.candidate_trials, 1 / self.baseline_trials
        loss = max(rate * candidate + (1 - rate) * baseline for rate in (self.baseline, self.repeat))
        return loss / self.cases, (candidate + baseline - loss) / self.cases

    def with_trials(self, baseline: float, candidate: float) -> "Paired":
        return replace(self, baseline_trials=baseline, candidate_trials=candidate)

    def _fit(self, drop: float) -> tuple[float, float]:
        """The likeliest expected `lost` and `gained` that differ by `drop`."""
        loss, gain = self.scales
        weight = gain / (loss + gain)
        middle = weight * self.lost + (1 - weight) * self.gained - drop
        gained = (middle + sqrt(max(0.0, middle * middle + 4 * (1 - weight) * self.gained * drop))) / 2
        return max(gained + drop, 1e-300), max(gained, 1e-300)

    def against(self, drop: float) -> float:
        """The log likelihood ratio against a true drop of exactly this size: z squared over 2."""
        return sum(
            (fitted - seen + (seen * log(seen / fitted) if seen else 0)) / scale
            for seen, fitted, scale in zip((self.lost, self.gained), self._fit(drop), self.scales, strict=True)
        )

    def variance(self, drop: float) -> float:
        """Of the observed drop, were this the true one."""
        (lost, gained), (loss, gain) = self._fit(drop), self.scales
        return lost * loss + gained * gain

    @property
    def fall(self) -> float:
        """The evidence of a fall; negative for a gain."""
        return self.against(0) * (1 if self.drop > 0 else -1)

    def interval(self, z: float = 1.959964) -> tuple[float, float]:
        """Of the change, which is minus the drop."""

        def too_far(drop: float) -> bool:
            return self.against(drop) >= z * z / 2

        return -first_where(too_far, self.drop, 1), -first_where(too_far, self.drop, -1)


def first_where(holds: Callable[[float], bool], start: float, end: float) -> float:
    """The point nearest to `start` from which on `holds` is true, by bisection; `end` if there is none."""
    for _ in range(18):
        middle = (start + end) / 2
        start, end = (start, middle) if holds(middle) else (middle, end)
    return end


def _fewest(trials: Mapping[int, int]) -> float:
    """The harmonic mean of the trials of the tenth of cases that have the fewest."""
    wanted = left = max(1, sum(trials.values()) / 10)
    total = 0.0
    for count in sorted(trials):
        taken = min(left, trials[count])
        total, left = total + taken / count, left - taken
    return wanted / total


def _pool(rows: Iterable[tuple[int, int, int, float, float, float]]) -> Paired:
    """From rows of: cases, baseline trials, candidate trials, baseline mean, lost and gained."""
    baseline: Counter[int] = Counter()
    candidate: Counter[int] = Counter()
    total = squares = lost = gained = 0.0
    for cases, baseline_trials, candidate_trials, mean, loss, gain in rows:
        baseline[baseline_trials] += cases
        candidate[candidate_trials] += cases
        total, squares = total + cases * mean, squares + cases * mean * mean
        lost, gained = lost + cases * loss, gained + cases * gain
    size, repeat = baseline.total(), squares / total if total else 0.0
    return Paired(size, total / size, lost / size, gained / size, repeat, _fewest(baseline), _fewest(candidate))


def compare_passes(patterns: Mapping[Pattern, int]) -> Paired:
    """From how many cases show each pattern."""
    return _pool(
        (cases, m, n, before / m, before * (n - after) / (m * n), after * (m - before) / (m * n))
        for (before, m, after, n), cases in patterns.items()
    )


def compare_values(values: Mapping[Values, int], *, by_sign: bool = False) -> Paired:
    """A pair counts by the size of its difference, or `by_sign` in full, which shows a small but steady shift."""

    def row(before: Sequence[float], after: Sequence[float], cases: int) -> tuple[int, int, int, float, float, float]:
        differences = [old - new for old in before for new in after if abs(old - new) > EPSILON]
        lost = sum([1 if by_sign else each for each in differences if each > 0])
        gained = sum([1 if by_sign else -each for each in differences if each < 0])
        pairs = len(before) * len(after)
        return cases, len(before), len(after), sum(before) / len(before), lost / pairs, gained / pairs

    return _pool(row(before, after, cases) for (before, after), cases in values.items())


@cache
def _shares(passes: int, m: int, n: int) -> list[float]:
    """The chance of each number of candidate passes, when a case's passes fall on either side at random."""
    return [comb(passes, k) * comb(m + n - passes, n - k) / comb(m + n, n) for k in range(min(n, passes) + 1)]


def exact_p(patterns: Mapping[Pattern, int]) -> float:
    """The chance of so few candidate passes with no change: Fisher's exact test stratified by case (Birch 1964).

    With one trial a side it is McNemar's exact test. Once the standard deviation is over 10 passes, a normal tail with
    a continuity correction stands in for the convolution.
    """
    mixed = [(b + c, m, n, c, cases) for (b, m, c, n), cases in patterns.items() if 0 < b + c < m + n]
    seen = sum(c * cases for *_, c, cases in mixed)
    variance = sum(cases * t * (m + n - t) * m * n / ((m + n) ** 2 * (m + n - 1)) for t, m, n, _, cases in mixed)
    if variance > _EXACT_UP_TO_VARIANCE:
        expected = sum(cases * t * n / (m + n) for t, m, n, _, cases in mixed)
        return normal_tail((expected - seen - 0.5) / sqrt(variance))
    chances = {0: 1.0}
    for passes, m, n, _, cases in mixed:
        shares = [(k, share) for k, share in enumerate(_shares(passes, m, n)) if share]
        for _ in range(cases):
            following: dict[int, float] = {}
            for total, chance in chances.items():
                for k, share in shares if chance > 1e-18 else ():
                    following[total + k] = following.get(total + k, 0) + chance * share
            chances = following
    return min(1.0, sum(chance for total, chance in chances.items() if total <= seen))
