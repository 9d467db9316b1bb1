"""The arithmetic behind Gaussian emissions.

Put a 1 before a centred row, and call that z. A log-density is linear in the products z[i] z[j], and the M step needs
only their weighted sums. So each is one pass for all states, over blocks of rows that stay in the cache. Expanding the
square loses digits when a state is tight and far from the centre; such a state is redone about its own mean.

Shapes: T rows, D columns, K states. Results have the states along their first axis. A stack of matrices is (K, D, D),
or (K, D, 1) if they are diagonal, so that thousands of columns cost no more than their variances.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import LANES, scratch
from inferlab.core.emissions import quadratics

Blocks = Iterator[tuple[slice, Floats]]

LOG_TWO_PI = math.log(2 * math.pi)
_BLOCK_CELLS = 120_000
_FAR = 1e6  # a squared distance in standard deviations; up to here, ten digits survive


@dataclass(frozen=True)
class Normals:
    """K normal distributions in the form that densities need."""

    means: Floats
    precisions: Floats
    log_determinants: Floats  # of the covariances

    @classmethod
    def of(cls, means: Floats, covariances: Floats) -> Self:
        """Raises LinAlgError unless every covariance is positive definite."""
        variances = diagonals(covariances)
        logs = np.log(variances).sum(axis=1)
        if is_diagonal(covariances):
            return cls(means, 1 / covariances, logs)
        units = outer(np.sqrt(variances))  # factor the correlations, so that the columns' units cannot matter
        factors = np.linalg.cholesky(covariances / units).astype(np.float64, copy=False)
        whitening = np.linalg.inv(factors)
        return cls(means, whitening.mT @ whitening / units, logs + 2 * np.log(diagonals(factors)).sum(axis=1))

    @property
    def diagonal(self) -> bool:
        return is_diagonal(self.precisions)

    def pulls(self, gaps: Floats, states: int | slice = slice(None)) -> Floats:
        """gaps @ precision, for (N, D) gaps from one state's mean or (K, N, D) from every state's."""
        precisions = self.precisions[states]
        return gaps * precisions.mT if self.diagonal else gaps @ precisions

    @property
    def peaks(self) -> Floats:
        """(K,) the log-density of each at its mean."""
        return np.asarray(-(self.means.shape[1] * LOG_TWO_PI + self.log_determinants) / 2)


@dataclass(frozen=True)
class Moments:
    """Each state's total weight (K,), weighted mean (K, D), and a stack of weighted sums of squares about it."""

    counts: Floats
    means: Floats
    scatter: Floats

    @classmethod
    def about(cls, centres: Floats, counts: Floats, sums: Floats, squares: Floats) -> Self:
        shifts = sums / np.maximum(counts, 1e-300)[:, None]
        return cls(counts, centres + shifts, squares - counts[:, None, None] * outer(shifts, is_diagonal(squares)))

    def joined(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        counts, gap = self.counts + other.counts, other.means - self.means
        share = other.counts / np.maximum(counts, 1e-300)
        between = (self.counts * share)[:, None, None] * outer(gap, is_diagonal(self.scatter))
        return Moments(counts, self.means + share[:, None] * gap, self.scatter + other.scatter + between)


def is_diagonal(stack: Floats) -> bool:
    return bool(stack.shape[-1] == 1)


def diagonals(stack: Floats) -> Floats:
    return stack[..., 0] if is_diagonal(stack) else np.diagonal(stack, axis1=-2, axis2=-1)


def matrices(entries: Floats, diagonal: bool = False) -> Floats:
    """A stack with each row along a diagonal."""
    return entries[..., None] if diagonal else entries[..., None] * np.eye(entries.shape[-1])


def outer(rows: Floats, diagonal: bool = False) -> Floats:
    return rows[..., None] ** 2 if diagonal else rows[..., :, None] * rows[..., None, :]


@cache
def _pairs(columns: int, diagonal: bool) -> tuple[Ints, Ints]:
    """The i and j of each product: those with the leading 1 first, then the upper triangle or its diagonal alone."""
    own = np.arange(columns)
    first, second = (own, own) if diagonal else np.triu_indices(columns)
    return np.r_[0, own * 0, first + 1], np.r_[0, own + 1, second + 1]


def _blocks(data: Floats, centre: Floats, states: int) -> Blocks:
    """Blocks with each row's z as a column, padded with zeros. Each is good until this thread makes another."""
    length, columns = data.shape
    step = (max(_BLOCK_CELLS // (columns + states) // LANES, 32) | 1) * LANES  # odd, to spread rows over the cache
    for begin in range(0, length, step):
        rows = slice(begin, min(begin + step, length))
        z, size = scratch("centred", 1 + columns, rows.stop - begin), rows.stop - begin
        z[0], z[:, size:] = 1.0, 0.0
        np.subtract(data[rows].T, centre[:, None], out=z[1:, :size])
        yield rows, z


def _middle(means: Floats) -> Floats:
    return np.asarray(np.sort(means, axis=0)[len(means) // 2])


def _coefficients(normals: Normals, centre: Floats) -> Floats:
    """(K, products) such that coefficients @ products is the log-density."""
    offsets, (first, second) = normals.means - centre, _pairs(len(centre), normals.diagonal)
    linear = normals.pulls(offsets[:, None])[:, 0]
    row, column = first[1 + len(centre) :] - 1, second[1 + len(centre) :] - 1
    squares = normals.precisions[:, row, 0 if normals.diagonal else column] * np.where(row == column, -0.5, -1)
    constant = normals.peaks - (linear * offsets).sum(axis=1) / 2
    return np.ascontiguousarray(np.column_stack([constant, linear, squares]))


def _scored(normals: Normals, data: Floats, table: Floats, weigh: Callable[[Floats], None] | None = None) -> Blocks:
    """The blocks, each once its part of `table` holds the log-densities, as changed by `weigh`."""
    centre = _middle(normals.means)
    coefficients, pairs = _coefficients(normals, centre), _pairs(len(centre), normals.diagonal)
    far = np.flatnonzero(((normals.means - centre) ** 2 * diagonals(normals.precisions)).max(axis=1) > _FAR)
    for rows, z in _blocks(data, centre, len(table)):
        part = scratch("by state", len(table), z.shape[1])
        quadratics.evaluate(z, *pairs, coefficients, part)
        part = part[:, : rows.stop - rows.start]
        for state in far.tolist():
            gap = data[rows] - normals.means[state]
            part[state] = normals.peaks[state] - np.einsum("nd,nd->n", normals.pulls(gap, state), gap) / 2
        if weigh:
            weigh(part)
        table[:, rows] = part
        yield rows, z


def log_densities(normals: Normals, data: Floats) -> Floats:
    """(K, T) for rows with nothing missing."""
    table = np.empty((len(normals.means), len(data)))
    for _ in _scored(normals, data, table):
        pass
    return table


def _summed(blocks: Blocks, weights: Floats, centre: Floats, diagonal: bool) -> Moments:
    states, (first, second) = len(weights), _pairs(len(centre), diagonal)
    sums, linear = np.zeros((len(first), states + 3)), 1 + len(centre)
    for rows, z in blocks:
        part, size = scratch("by state", states, z.shape[1]), rows.stop - rows.start
        part[:, :size], part[:, size:] = weights[:, rows], 0.0
        quadratics.accumulate(z, first, second, part, sums)
    found = sums[:, :states].T
    if diagonal:
        squares = found[:, linear:, None]
    else:
        squares, row, column = np.empty((states, len(centre), len(centre))), first[linear:] - 1, second[linear:] - 1
        squares[:, row, column] = squares[:, column, row] = found[:, linear:]
    return Moments.about(centre, found[:, 0], found[:, 1:linear], squares)


def _refined(found: Moments, data: Floats, weights: Floats, centre: Floats, floor: Floats, diagonal: bool) -> Moments:
    counts = found.counts[:, None]
    far = counts * (found.means - centre) ** 2 > _FAR * np.maximum(diagonals(found.scatter), counts * floor)
    for state in np.flatnonzero(far.any(axis=1)):
        mean = found.means[state]
        again = _summed(_blocks(data, mean, 1), weights[state : state + 1], mean, diagonal)
        found.means[state], found.scatter[state] = again.means[0], again.scatter[0]
    return found


def moments(data: Floats, weights: Floats, near: Floats, floor: Floats, diagonal: bool) -> Moments:
    """Of rows with nothing missing, under (K, T) weights.

    `near` is a guess at the means, and variances below `floor` need not be exact.
    """
    centre = _middle(near)
    found = _summed(_blocks(data, centre, len(weights)), weights, centre, diagonal)
    return _refined(found, data, weights, centre, floor, diagonal)


def weighed_moments(normals: Normals, data: Floats, weigh: Callable[[Floats], None], floor: Floats) -> Moments:
    """`log_densities`, then `moments` under the weights that `weigh` makes of them in place, in one pass."""
    centre, weights = _middle(normals.means), np.empty((len(normals.means), len(data)))
    found = _summed(_scored(normals, data, weights, weigh), weights, centre, normals.diagonal)
    return _refined(found, data, weights, centre, floor, normals.diagonal)
