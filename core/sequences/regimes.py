"""Reading the states of a fitted HMM as regimes."""

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.emissions import Gaussian
from inferlab.core.sequences.hidden import HMM


def durations(model: HMM) -> Floats:
    """(K,) the expected length of a stay in each state: 1 / (1 - the chance of staying)."""
    leaving = 1 - np.diag(model.transition)
    return np.asarray(np.divide(1, leaving, out=np.full(model.states, np.inf), where=leaving > 0))


def matched(truth: Gaussian, learned: Gaussian) -> tuple[Ints, Ints, Floats]:
    """States of the two paired off so that their means are nearest, and each pair's distance in true deviations."""
    from scipy.optimize import linear_sum_assignment

    gaps = learned.means - truth.means[:, None]
    squares = np.vecdot(truth.normals.pulls(gaps), gaps)
    true, found = linear_sum_assignment(squares)
    return true, found, np.sqrt(squares[true, found])
