import math

import numpy as np
import pytest
from scipy import stats

from inferlab.core.detection import sprt
from inferlab.core.errors import InputError


def test_a_walk_that_lands_on_its_thresholds_has_walds_figures_exactly():
    coin, test = sprt.Bernoulli(0.4, 0.6), sprt.Test(-5 * math.log(1.5), 5 * math.log(1.5))
    assert test.error_rates == pytest.approx((32 / 275, 32 / 275))
    assert test.mean_samples(coin, 0) == pytest.approx(19.181818)
    trials = sprt.simulate(test, coin, 0, 40_000, 10_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.abs(trials.totals), test.upper)
    assert trials.decisions.mean() == pytest.approx(32 / 275, abs=0.005)
    assert trials.samples.mean() == pytest.approx(19.181818, rel=0.015)


@pytest.mark.parametrize("rule", [sprt.Test.wald, sprt.Test.strict])
def test_error_rates_keep_within_the_bounds(rule):
    test, random = rule(0.05, 0.1), np.random.default_rng(1)
    false_alarms, hits = (sprt.simulate(test, sprt.Gaussian(0, 0.5), t, 20_000, 9999, random).decisions for t in (0, 1))
    assert 0.02 < false_alarms.mean() < test.bounds[0] and 0.05 < 1 - hits.mean() < test.bounds[1]


def test_log_ratios_are_those_of_the_densities():
    x = np.array([0.0, 1.0])
    assert sprt.Gaussian(2, -1, 3).log_ratio(x) == pytest.approx(
        stats.norm.logpdf(x, -1, 3) - stats.norm.logpdf(x, 2, 3)
    )
    assert sprt.Bernoulli(0.2, 0.7).log_ratio(x) == pytest.approx(np.log([0.3 / 0.8, 0.7 / 0.2]))


def test_fixed_sizes_are_the_least_that_suffice():
    assert sprt.Gaussian(0, 0.5).fixed_size(0.05, 0.05) == 44  # (2 × 1.645 / 0.5)² = 43.3

    def suffices(count):
        cutoffs = np.arange(count + 1)
        return ((stats.binom.sf(cutoffs, count, 0.4) <= 0.05) & (stats.binom.cdf(cutoffs, count, 0.6) <= 0.1)).any()

    least = next(filter(suffices, range(1, 200)))
    assert sprt.Bernoulli(0.4, 0.6).fixed_size(0.05, 0.1) == sprt.Bernoulli(0.6, 0.4).fixed_size(0.05, 0.1) == least


def test_one_sample_at_a_time_is_identical():
    steps = np.random.default_rng(2).normal(0.02, 0.2, 2000)
    test = start = sprt.Test.wald(0.01, 0.01)
    for step in steps:
        test = test.update(step)
    assert test == start.scan(steps) and test.decision == 1 and 20 < test.samples < 2000


def test_endings():
    test = sprt.Test.wald(0.05, 0.05)
    assert test.scan([0.1, -0.1]).decision is None
    assert test.scan(sprt.Bernoulli(0, 1).log_ratio([0, 1])).decision == 0
    assert (sprt.simulate(test, sprt.Gaussian(0, 0.01), 0, 5, 10, np.random.default_rng(0)).decisions == -1).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda: sprt.Test(1, 2),
        lambda: sprt.Test.wald(0.6, 0.5),
        lambda: sprt.Gaussian(1, 1),
        lambda: sprt.Bernoulli(0.5, 0.5),
        lambda: sprt.Bernoulli().log_ratio([2]),
        lambda: sprt.Test(-1, 1).scan([0.1, math.nan]),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("kind, null", [(sprt.Gaussian, 0.0), (sprt.Gaussian, -1e6), (sprt.Bernoulli, 0.0)])
def test_hypotheses_that_differ_only_by_rounding_are_refused(kind, null):
    with pytest.raises(InputError, match="too near"):
        kind(null, np.nextafter(null, 1))
