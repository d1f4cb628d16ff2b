"""Simulated golden sets and changes for benchmarks/gate.py, and the two designs that the gate is measured against.

A suite is each case's true pass rate. Every simulated decision draws a new suite.
"""

import numpy as np

GROUPS = 4
SUITES = ("tau-bench", "terminal-bench", "mature")
CHANGES = ("none", "6 thin", "6 few", "15 worse", "5 better", "group 20")
COSTED = CHANGES[:5]

# Beta distributions with the data's first two moments: the published pass^1 and pass^2 of gpt-4o on tau-bench airline,
# and the same two figures over 10 agents x 88 Terminal-Bench tasks x 5 trials (agent-psychometrics @62851ff).
_MOMENTS = {"tau-bench": (0.420, 0.273), "terminal-bench": (0.5666, 0.4789)}


def draw_rates(rng, suite, cases):
    if suite == "mature":
        return np.where(rng.permutation(cases) < cases * 0.75, 1, rng.uniform(0.5, 1, cases))
    mean, square = _MOMENTS[suite]
    size = (mean - square) / (square - mean**2)
    return rng.beta(mean * size, (1 - mean) * size, cases)


def apply_change(rng, rates, change):
    """The candidate's rates. Case `i` is in group `i % GROUPS`."""

    def thinned(own, drop):
        return own * max(0, 1 - drop / own.mean())

    if change == "6 few":  # random cases stop passing until 6 points are gone
        order, after = rng.permutation(len(rates)), rates.copy()
        still_due = np.clip(0.06 * len(rates) - (rates[order].cumsum() - rates[order]), 0, None)
        after[order] = np.clip(rates[order] - still_due, 0, 1)
        return after
    if change == "group 20":
        after = rates.copy()
        after[::GROUPS] = thinned(rates[::GROUPS], 0.2)
        return after
    if change == "5 better":
        return rates + (1 - rates) * min(1, 0.05 / max(1 - rates.mean(), 1e-9))
    return thinned(rates, {"none": 0, "6 thin": 0.06, "15 worse": 0.15}[change])


def _drops(rng, suite, cases, change, trials, decisions):
    """The observed drop of each case, a row a decision."""
    before = [draw_rates(rng, suite, cases) for _ in range(decisions)]
    after = [apply_change(rng, rates, change) for rates in before]
    return (rng.binomial(trials, before) - rng.binomial(trials, after)) / trials


def usual_rule(suite, cases, decisions=4000):
    """The share blocked, by change: 5 trials a side, blocking at 3 points overall or 5 in any group."""
    rng, blocked = np.random.default_rng(0), {}
    for change in CHANGES:
        drops = _drops(rng, suite, cases, change, 5, decisions)
        worst_group = np.max([drops[:, group::GROUPS].mean(1) for group in range(GROUPS)], axis=0)
        blocked[change] = float(np.mean((drops.mean(1) >= 0.03 - 1e-9) | (worst_group >= 0.05 - 1e-9)))
    return blocked


def fixed_design(suite, cases, decisions=4000):
    """The fewest trials a case at which some threshold on the overall drop holds both 5% limits; the share blocked."""
    rng = np.random.default_rng(0)
    trials = 0
    while True:
        trials += 1
        drops = {change: _drops(rng, suite, cases, change, trials, decisions).mean(1) for change in CHANGES[:3]}
        threshold = np.quantile(drops["none"], 0.95, method="higher") + 1e-9
        if all(np.mean(drops[change] <= threshold) <= 0.05 for change in ("6 thin", "6 few")):
            drops |= {change: _drops(rng, suite, cases, change, trials, decisions).mean(1) for change in CHANGES[3:]}
            return trials, {change: float(np.mean(drop > threshold)) for change, drop in drops.items()}
