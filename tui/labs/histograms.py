"""Histograms, as the x and y of a `Series`."""

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Floats


def percents(values: ArrayLike, edges: Floats) -> tuple[Floats, Floats]:
    """The middle of each bin, and the percentage of all the values that fall in it."""
    return (edges[:-1] + edges[1:]) / 2, 100 * np.histogram(values, edges)[0] / np.size(values)
