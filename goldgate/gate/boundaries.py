"""How much evidence each conclusion needs.

A live run uses Wald's sequential likelihood-ratio test of "no change" against the drop that a ship must rule out. Its
boundaries do not depend on `max_trials`, so a run that goes on with a larger budget keeps the error rates. The figures
are log likelihood ratios, set by the simulation in benchmarks/gate.py so that either error stays near 3.5%.
"""

from dataclasses import replace
from math import log, sqrt

from goldgate.gate.paired import EPSILON, Paired, first_where

SUSPICIOUS = 1.35
"""One-sided 5% in one look: enough to look closer."""
SIGNIFICANT = 2.9
"""Under 1%, since a run has several measures and each can withhold a ship."""
CLEAR = 5.1
"""Under 0.1%, so that repeated looks add little to the chance of a false block."""

_SHIP, _BLOCK = 3.45, 3.9
_SHIP_OUTRIGHT, _BLOCK_OUTRIGHT = 4.5, 5.6
_OVERSHOOT, _LARGEST_STEP = 0.8, 1.7
_LEAST_LOSSES = 3.3
"""How many lost trials the drop must be expected to cause: it then causes none 3.7% of the time."""
_CONTINUITY = 0.65


def corrected(level: float, tests: int) -> float:
    """Bonferroni's correction, on the log scale."""
    return level + log(max(1, tests))


def _overshoot(paired: Paired, margin: float) -> float:
    """A look that comes after a large step lands well past a boundary, so it may stand closer (Siegmund 1985)."""
    looks = paired.candidate_trials + min(paired.candidate_trials, paired.baseline_trials) - 1
    return _OVERSHOOT * min(_LARGEST_STEP, margin / sqrt(paired.variance(margin) * looks))


def rules_out(paired: Paired, margin: float, single_look: bool) -> bool:
    """Whether the evidence stands against a drop of `margin` or more."""
    if single_look:
        # The correction makes this agree with the exact Poisson tail when few trials are lost.
        cautious = replace(paired, lost=paired.lost + _CONTINUITY * paired.scales[0])
        return cautious.drop < margin and cautious.against(margin) >= SUSPICIOUS
    if paired.drop >= margin:
        return False
    if (against := paired.against(margin)) >= _SHIP_OUTRIGHT:
        return True
    # With too few trials such a drop may show no loss at all, and then nothing overshoots.
    enough = margin / paired.scales[0] >= _LEAST_LOSSES - EPSILON
    return enough and against - paired.against(0) >= _SHIP - _overshoot(paired, margin)


def shows_drop(paired: Paired, margin: float) -> bool:
    """Whether a live run's evidence stands against "no change"."""
    fall = paired.fall
    return fall >= _BLOCK_OUTRIGHT or fall - paired.against(margin) >= _BLOCK - _overshoot(paired, margin)


def drop_not_ruled_out(paired: Paired, single_look: bool) -> float:
    """The largest drop that the evidence leaves possible; 0 after a sure gain."""
    if rules_out(paired, EPSILON, single_look):
        return 0.0
    return first_where(lambda margin: rules_out(paired, margin, single_look), max(paired.drop, 0), 1)
