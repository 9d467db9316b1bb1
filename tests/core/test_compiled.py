import numba
import numpy as np
import pytest

from inferlab.core.compiled import LANES, exp, load, store
from inferlab.core.emissions import moments


def test_exp_agrees_with_numpy_to_the_last_digits():
    @numba.njit
    def apply(rows):
        for row in range(len(rows)):
            store(rows, row, 0, exp(load(rows, row, 0), -708.0))

    generator = np.random.default_rng(0)
    edges = [0.0, -1e-300, -708.0, -708.1, -1e300, -np.inf, np.nan, -np.log(2) / 2]
    x = np.concatenate([edges, generator.uniform(-708, 0, 80_000), -(10 ** generator.uniform(-18, 1, 80_000))])
    found = x.reshape(-1, LANES).copy()
    apply(found)
    np.testing.assert_allclose(found.ravel(), np.where(x < -708, 0, np.exp(x)), rtol=4.5e-16)
    assert found[0, 0] == 1


@pytest.mark.parametrize("rows, columns, states", [(1, 1, 1), (7, 3, 5), (8, 2, 4), (263, 9, 2), (20_001, 4, 11)])
def test_moments_whatever_the_shape(rows, columns, states):
    generator = np.random.default_rng(rows)
    data, weights = generator.normal(size=(rows, columns)), generator.random((states, rows))
    found = moments.moments(data, weights, np.zeros((states, columns)), np.full(columns, 1e-9), False)
    for state, weight in enumerate(weights):
        gaps = data - np.average(data, axis=0, weights=weight)
        np.testing.assert_allclose(found.means[state], data[0] - gaps[0], atol=1e-12)
        np.testing.assert_allclose(found.scatter[state], gaps.T * weight @ gaps, atol=1e-9)
