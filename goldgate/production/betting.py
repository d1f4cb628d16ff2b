"""A test of a bounded mean that stays valid however often it is looked at.

Testing by betting: Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting" (2024). If no
outcome has a positive expectation, wealth is a supermartingale, and by Ville's inequality it ever reaches 1 / alpha
with probability alpha at most. Nothing else is assumed of the distribution.
"""

from math import exp, log, log1p

_STAKES = (0.05, 0.15, 0.3, 0.45, 0.6, 0.8, 0.95)


class Wager:
    """Bets that outcomes, each at least -1, are positive on average. Its capital is split over several stakes."""

    def __init__(self) -> None:
        self._log_wealth = [0.0] * len(_STAKES)

    def add(self, outcome: float) -> None:
        if outcome:
            self._log_wealth = [held + log1p(s * outcome) for held, s in zip(self._log_wealth, _STAKES, strict=True)]

    def won(self, alpha: float) -> bool:
        top = max(self._log_wealth)
        return top + log(sum(exp(held - top) for held in self._log_wealth) / len(_STAKES)) >= -log(alpha)
