"""Intervals and tail probabilities, in plain Python so that a run does not wait for scipy to load."""

import math

_SQRT2 = math.sqrt(2)


def normal_tail(z: float) -> float:
    """The chance that a standard normal value exceeds `z`."""
    return math.erfc(z / _SQRT2) / 2


def normal_quantile(tail: float) -> float:
    """The z with this upper tail."""
    from statistics import NormalDist

    return -NormalDist().inv_cdf(tail)


def wilson(successes: float, n: float, confidence: float = 0.95) -> tuple[float, float]:
    """The two-sided score interval of a rate (Wilson 1927). With no trials it is (0, 1)."""
    if n <= 0:
        return 0.0, 1.0
    z = normal_quantile((1 - confidence) / 2)
    centre = (successes + z * z / 2) / (n + z * z)
    half = z * math.sqrt(successes * (n - successes) / n + z * z / 4) / (n + z * z)
    return (0.0 if successes <= 0 else centre - half), (1.0 if successes >= n else centre + half)
