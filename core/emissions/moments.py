"""The arithmetic behind Gaussian emissions.

A log-density is linear in the features 1, z[i] and z[i] z[j] of a centred row z, and the M step needs only their
weighted sums. So each is one matrix product for all states, over blocks of rows that stay in the cache. Expanding the
square loses digits when a state is tight and far from the centre; such a state is redone about its own mean.

Shapes: T rows, D columns, K states. Results have the states along their first axis.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats, Ints

LOG_TWO_PI = math.log(2 * math.pi)
_BLOCK_CELLS = 2**16
_FAR = 1e6  # a squared distance in standard deviations; up to here, ten digits survive


@dataclass(frozen=True)
class Normals:
    """K normal distributions in the form that densities need."""

    means: Floats
    precisions: Floats
    log_determinants: Floats  # of the covariances
    diagonal: bool

    @classmethod
    def of(cls, means: Floats, covariances: Floats, diagonal: bool) -> Self:
        """Raises LinAlgError unless every covariance is positive definite."""
        variances = diagonals(covariances)
        logs = np.log(variances).sum(axis=1)
        if diagonal:
            return cls(means, matrices(1 / variances), logs, diagonal)
        units = outer(np.sqrt(variances))  # factor the correlations, so that the columns' units cannot matter
        factors = np.linalg.cholesky(covariances / units)
        whitening = np.linalg.inv(factors)
        return cls(means, whitening.mT @ whitening / units, logs + 2 * np.log(diagonals(factors)).sum(axis=1), diagonal)

    @property
    def peaks(self) -> Floats:
        """(K,) the log-density of each at its mean."""
        return -(self.means.shape[1] * LOG_TWO_PI + self.log_determinants) / 2


@dataclass(frozen=True)
class Moments:
    """Each state's total weight (K,), weighted mean (K, D), and weighted sum of squares about it (K, D, D)."""

    counts: Floats
    means: Floats
    scatter: Floats

    @classmethod
    def about(cls, centres: Floats, counts: Floats, sums: Floats, squares: Floats) -> Self:
        shifts = sums / np.maximum(counts, 1e-300)[:, None]
        return cls(counts, centres + shifts, squares - counts[:, None, None] * outer(shifts))

    def joined(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        counts, gap = self.counts + other.counts, other.means - self.means
        share = other.counts / np.maximum(counts, 1e-300)
        between = (self.counts * share)[:, None, None] * outer(gap)
        return Moments(counts, self.means + share[:, None] * gap, self.scatter + other.scatter + between)


def diagonals(stack: Floats) -> Floats:
    return np.diagonal(stack, axis1=-2, axis2=-1)


def matrices(entries: Floats) -> Floats:
    """Diagonal matrices, one from each row."""
    return entries[..., None] * np.eye(entries.shape[-1])


def outer(rows: Floats) -> Floats:
    return rows[..., :, None] * rows[..., None, :]


@cache
def _pairs(columns: int, diagonal: bool) -> tuple[Ints, Ints]:
    first, second = (np.arange(columns),) * 2 if diagonal else np.triu_indices(columns)
    return first, second


def _features(data: Floats, centre: Floats, diagonal: bool) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows, each with one feature a row: 1, then z, then the products in the order of `_pairs`."""
    length, columns = data.shape
    count = 1 + columns + len(_pairs(columns, diagonal)[0])
    step = max(_BLOCK_CELLS // count, min(512, 64 * _BLOCK_CELLS // count), 8)
    memory = np.empty(count * min(step, length))
    for begin in range(0, length, step):
        rows = slice(begin, min(begin + step, length))
        block = memory[: count * (rows.stop - begin)].reshape(count, -1)
        block[0], at = 1.0, 1 + columns
        z = np.subtract(data[rows].T, centre[:, None], out=block[1:at])
        if diagonal:
            np.square(z, out=block[at:])
        else:
            for column in range(columns):
                np.multiply(z[column], z[column:], out=block[at : at + columns - column])
                at += columns - column
        yield rows, block


def _middle(means: Floats) -> Floats:
    return np.asarray(np.sort(means, axis=0)[len(means) // 2])


def _log_densities(normals: Normals, states: slice, data: Floats, centre: Floats) -> Floats:
    offsets, precisions = normals.means[states] - centre, normals.precisions[states]
    first, second = _pairs(len(centre), normals.diagonal)
    linear = (precisions @ offsets[:, :, None])[:, :, 0]
    constant = normals.peaks[states] - (linear * offsets).sum(axis=1) / 2
    quadratic = precisions[:, first, second] * np.where(first == second, -0.5, -1.0)
    coefficients, table = np.column_stack([constant, linear, quadratic]), np.empty((len(offsets), len(data)))
    for rows, block in _features(data, centre, normals.diagonal):
        np.matmul(coefficients, block, out=table[:, rows])
    return table


def log_densities(normals: Normals, data: Floats) -> Floats:
    """(K, T) for rows with nothing missing."""
    centre = _middle(normals.means)
    table = _log_densities(normals, slice(None), data, centre)
    distances = ((normals.means - centre) ** 2 * diagonals(normals.precisions)).max(axis=1)
    for state in np.flatnonzero(distances > _FAR):
        table[state] = _log_densities(normals, slice(state, state + 1), data, normals.means[state])
    return table


def _moments(data: Floats, weights: Floats, centre: Floats, diagonal: bool) -> Moments:
    states, columns = len(weights), len(centre)
    first, second = _pairs(columns, diagonal)
    sums, squares = np.zeros((states, 1 + columns + len(first))), np.zeros((states, columns, columns))
    for rows, block in _features(data, centre, diagonal):
        sums += weights[:, rows] @ block.T
    squares[:, first, second] = squares[:, second, first] = sums[:, 1 + columns :]
    return Moments.about(centre, sums[:, 0], sums[:, 1 : 1 + columns], squares)


def moments(data: Floats, weights: Floats, near: Floats, floor: Floats, diagonal: bool) -> Moments:
    """Of rows with nothing missing, under (K, T) weights. If `diagonal`, only the scatter's diagonal is meaningful.

    `near` is a guess at the means, and variances below `floor` need not be exact.
    """
    centre = _middle(near)
    found = _moments(data, weights, centre, diagonal)
    counts = found.counts[:, None]
    far = counts * (found.means - centre) ** 2 > _FAR * np.maximum(diagonals(found.scatter), counts * floor)
    for state in np.flatnonzero(far.any(axis=1)):
        again = _moments(data, weights[state : state + 1], found.means[state], diagonal)
        found.means[state], found.scatter[state] = again.means[0], again.scatter[0]
    return found
