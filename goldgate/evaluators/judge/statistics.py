"""Agreement and bias as pure functions of counts. Intervals are 95%."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

from goldgate.gate.intervals import wilson

Interval = tuple[float, float]
Estimate = tuple[float, Interval] | tuple[None, None]
_Z = 1.959964


def share(hits: Sequence[bool]) -> Estimate:
    return (sum(hits) / len(hits), wilson(sum(hits), len(hits))) if hits else (None, None)


def cohen_kappa(pairs: Sequence[tuple[str, str]]) -> Estimate:
    """Cohen (1960). It is undefined when both raters only ever give one and the same label.

    The interval is Wilson's for the observed agreement, put on kappa's scale. It holds chance agreement fixed, and
    unlike the large-sample one does not shrink to a point when a few rows all agree.
    """
    first, second = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    matching = sum(count * second[label] for label, count in first.items())
    if matching == len(pairs) ** 2:
        return None, None
    chance, agreed = matching / len(pairs) ** 2, sum(one == other for one, other in pairs)
    rates = (agreed / len(pairs), *wilson(agreed, len(pairs)))
    kappa, low, high = (max(-1.0, (rate - chance) / (1 - chance)) for rate in rates)
    return kappa, (low, high)


def paired_difference(differences: Sequence[int]) -> Estimate:
    """The mean of values -1, 0 and 1, with the adjusted Wald interval of Bonett and Price (2012)."""
    if not differences:
        return None, None
    size = len(differences) + 2
    up, down = (differences.count(1) + 1) / size, (differences.count(-1) + 1) / size
    margin = _Z * sqrt((up + down - (up - down) ** 2) / size)
    return sum(differences) / len(differences), (max(-1.0, up - down - margin), min(1.0, up - down + margin))


def corrected_rate(observed: float, size: int, true_passes: tuple[int, int], true_fails: tuple[int, int]) -> Estimate:
    """The pass rate that people would give, from the judge's (Rogan and Gladen, 1978).

    `true_passes` is how many of people's passes the judge passed, and of how many; `true_fails` likewise. The interval
    is Lang and Reiczigel's (2014), which carries the uncertainty of all three rates. There is no estimate without both
    kinds of label, or for a judge that is no better than chance.
    """
    (passed, passes), (failed, fails) = true_passes, true_fails
    if not passes or not fails or (power := passed / passes + failed / fails - 1) <= 0:
        return None, None
    estimate = _clipped((observed + failed / fails - 1) / power)
    sensitivity, specificity = (passed + 1) / (passes + 2), (failed + 1) / (fails + 2)
    rate, power = (observed * size + _Z**2 / 2) / (size + _Z**2), sensitivity + specificity - 1
    if power <= 0:
        return estimate, (0.0, 1.0)
    centre = (rate + specificity - 1) / power
    of_passes, of_fails = sensitivity * (1 - sensitivity) / (passes + 2), specificity * (1 - specificity) / (fails + 2)
    variance = rate * (1 - rate) / (size + _Z**2) + centre**2 * of_passes + (1 - centre) ** 2 * of_fails
    shifted, margin = centre + 2 * _Z**2 * (centre * of_passes - (1 - centre) * of_fails), _Z * sqrt(variance) / power
    return estimate, (min(estimate, _clipped(shifted - margin)), max(estimate, _clipped(shifted + margin)))


def _clipped(rate: float) -> float:
    return min(1.0, max(0.0, rate))
