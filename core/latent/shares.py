"""Bayes's rule over a mixture's components, in one compiled pass."""

import math

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.compiled import (
    LANES,
    add,
    aligned,
    exp,
    if_greater,
    kernel,
    load,
    multiply,
    reciprocal,
    splat,
    store,
)

_NEGLIGIBLE = -300.0  # a share with a log below this is 0, which keeps later products out of the subnormal range


def share_out(table: Floats, log_weights: Floats) -> Floats:
    """Turn the components' (K, N) log-densities into responsibilities in place, and return the mixture's (N,)."""
    size = table.shape[1]
    shares, summaries = aligned(*table.shape), aligned(2, size)
    shares[:, size:] = 0.0
    np.add(table, log_weights[:, None], out=shares[:, :size])
    _normalise(shares, summaries)
    table[:] = shares[:, :size]
    return np.asarray(summaries[0, :size] + np.log(summaries[1, :size]))


@kernel
def _normalise(shares: Floats, summaries: Floats) -> None:
    """Each column x becomes e^(x - m) / s, where m is its largest and s the sum. Those are the rows of `summaries`."""
    for t in range(0, shares.shape[1], LANES):
        largest, sums = splat(-math.inf), splat(0.0)
        for k in range(len(shares)):
            largest = if_greater(load(shares, k, t), largest, load(shares, k, t), largest)
        for k in range(len(shares)):
            share = exp(add(load(shares, k, t), multiply(largest, splat(-1.0))), _NEGLIGIBLE)
            store(shares, k, t, share)
            sums = add(sums, share)
        inverse = reciprocal(sums)
        for k in range(len(shares)):
            store(shares, k, t, multiply(load(shares, k, t), inverse))
        store(summaries, 0, t, largest)
        store(summaries, 1, t, sums)
