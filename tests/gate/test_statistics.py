from collections import Counter

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from goldgate.gate.boundaries import drop_not_ruled_out
from goldgate.gate.intervals import wilson
from goldgate.gate.paired import compare_passes, exact_p


def one_trial(lost, gained, same):
    return {(1, 1, 0, 1): lost, (0, 1, 1, 1): gained, (1, 1, 1, 1): same}


@pytest.mark.parametrize(("passes", "n"), [(0, 5), (5, 5), (84, 200), (1, 10_000)])
@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.999])
def test_wilson_agrees_with_statsmodels(passes, n, confidence):
    expected = proportion_confint(passes, n, 1 - confidence, "wilson")
    assert wilson(passes, n, confidence) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("lost", "gained"), [(12, 0), (7, 2), (60, 41), (560, 500)])
def test_one_trial_a_side_is_mcnemars_exact_test(lost, gained):
    two_sided = mcnemar([[20, lost], [gained, 0]], exact=True).pvalue
    assert exact_p(one_trial(lost, gained, 20)) == pytest.approx(two_sided / 2, rel=1e-3)


def test_one_case_is_fishers_exact_test():
    expected = stats.fisher_exact([[2, 5], [9, 1]], alternative="less").pvalue
    assert exact_p({(9, 10, 2, 7): 1}) == pytest.approx(expected)


def test_several_cases_agree_with_a_convolution_of_scipys_hypergeometrics():
    patterns = {(4, 5, 1, 3): 3, (5, 5, 2, 3): 4, (1, 4, 2, 2): 2}
    total = np.ones(1)
    for (before, m, after, n), cases in patterns.items():
        for _ in range(cases):
            total = np.convolve(total, stats.hypergeom(m + n, before + after, n).pmf(range(n + 1)))
    assert exact_p(patterns) == pytest.approx(total[: 3 * 1 + 4 * 2 + 2 * 2 + 1].sum())


@pytest.mark.parametrize(("lost", "gained"), [(6, 6), (9, 2), (1, 12)])
def test_the_interval_ends_where_scipys_profile_likelihood_does(lost, gained):
    def unlikeliness(change):
        def cost(mean_lost):
            return -stats.poisson.logpmf([lost, gained], [mean_lost, mean_lost + 100 * change]).sum()

        return optimize.minimize_scalar(cost, bounds=(max(0, -100 * change), 100), method="bounded").fun

    for end in compare_passes(one_trial(lost, gained, 100 - lost - gained)).interval():
        deviance = 2 * (unlikeliness(end) - unlikeliness((gained - lost) / 100))
        assert deviance == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.01)


@pytest.mark.parametrize("lost", [0, 1, 5])
def test_one_looks_bound_is_close_to_clopper_and_pearsons(lost):
    exact = stats.beta.ppf(0.95, lost + 1, 200 - lost)
    bound = drop_not_ruled_out(compare_passes(one_trial(lost, 0, 200 - lost)), single_look=True)
    assert exact <= bound <= exact * 1.03


@pytest.mark.parametrize(("m", "n"), [(1, 1), (5, 1), (2, 6)])
def test_the_interval_covers_the_true_change_with_unequal_trials(m, n):
    rng, covered = np.random.default_rng(m), 0
    for _ in range(400):
        before = rng.beta(0.64, 0.88, 100)
        passes = zip(rng.binomial(m, before).tolist(), rng.binomial(n, 0.85 * before).tolist(), strict=True)
        low, high = compare_passes(Counter((old, m, new, n) for old, new in passes)).interval()
        covered += low <= -0.15 * before.mean() <= high
    assert 0.92 <= covered / 400 <= 0.99
