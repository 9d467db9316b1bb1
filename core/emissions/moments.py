"""The arithmetic behind Gaussian emissions.

A log-density is linear in the features 1, z[i] and z[i] z[j] of a centred row z, and the M step needs only their
weighted sums. So each is one matrix product for all states, over blocks of rows that stay in the cache. Expanding the
square loses digits when a state is tight and far from the centre; such a state is redone about its own mean.

Shapes: T rows, D columns, K states. Results have the states along their first axis.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import scratch

Blocks = Iterator[tuple[slice, Floats]]

LOG_TWO_PI = math.log(2 * math.pi)
_BLOCK_CELLS = 110_000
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
        factors = np.linalg.cholesky(covariances / units).astype(np.float64, copy=False)
        whitening = np.linalg.inv(factors)
        return cls(means, whitening.mT @ whitening / units, logs + 2 * np.log(diagonals(factors)).sum(axis=1), diagonal)

    @property
    def peaks(self) -> Floats:
        """(K,) the log-density of each at its mean."""
        return np.asarray(-(self.means.shape[1] * LOG_TWO_PI + self.log_determinants) / 2)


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
    """The entries of the upper triangle, one diagonal after another, or those of the main diagonal alone."""
    offsets = range(1 if diagonal else columns)
    return np.concatenate([np.arange(columns - k) for k in offsets]), np.concatenate(
        [np.arange(k, columns) for k in offsets]
    )


def _features(data: Floats, centre: Floats, diagonal: bool) -> Blocks:
    """Blocks of rows, each with one feature a row: 1, then z, then the products in the order of `_pairs`.

    Each block is good until this thread makes another.
    """
    length, columns = data.shape
    count = 1 + columns + len(_pairs(columns, diagonal)[0])
    step = max(_BLOCK_CELLS // count // 8 * 8, 64)
    memory, size = scratch("features", count, min(step, length)).ravel(), 0
    for begin in range(0, length, step):
        rows = slice(begin, min(begin + step, length))
        if size != rows.stop - begin:
            size = rows.stop - begin
            block = memory[: count * size].reshape(count, size)
            block[0], z, at = 1.0, block[1 : 1 + columns], 1 + columns
            products = []
            for offset in range(1 if diagonal else columns):
                products.append((z[: columns - offset], z[offset:], block[at : at + columns - offset]))
                at += columns - offset
        np.subtract(data[rows].T, centre[:, None], out=z)
        for left, right, out in products:
            np.multiply(left, right, out)
        yield rows, block


def _middle(means: Floats) -> Floats:
    return np.asarray(np.sort(means, axis=0)[len(means) // 2])


def _coefficients(normals: Normals, centre: Floats) -> Floats:
    """(K, features) such that coefficients @ features is the log-density."""
    offsets, (first, second) = normals.means - centre, _pairs(len(centre), normals.diagonal)
    linear = (normals.precisions @ offsets[:, :, None])[:, :, 0]
    constant = normals.peaks - (linear * offsets).sum(axis=1) / 2
    return np.column_stack(
        [constant, linear, normals.precisions[:, first, second] * np.where(first == second, -0.5, -1)]
    )


def _scored(normals: Normals, data: Floats, table: Floats, weigh: Callable[[Floats], None] | None = None) -> Blocks:
    """The blocks of features, each once its part of `table` holds the log-densities, as changed by `weigh`."""
    centre = _middle(normals.means)
    coefficients = _coefficients(normals, centre)
    far = np.flatnonzero(((normals.means - centre) ** 2 * diagonals(normals.precisions)).max(axis=1) > _FAR)
    for rows, features in _features(data, centre, normals.diagonal):
        part = coefficients @ features
        for state in far:
            z = data[rows] - normals.means[state]
            part[state] = normals.peaks[state] - np.einsum("nd,nd->n", z @ normals.precisions[state], z) / 2
        if weigh:
            weigh(part)
        table[:, rows] = part
        yield rows, features


def log_densities(normals: Normals, data: Floats) -> Floats:
    """(K, T) for rows with nothing missing."""
    table = np.empty((len(normals.means), len(data)))
    for _ in _scored(normals, data, table):
        pass
    return table


def _summed(blocks: Blocks, weights: Floats, centre: Floats, diagonal: bool) -> Moments:
    states, columns = len(weights), len(centre)
    first, second = _pairs(columns, diagonal)
    sums, squares = np.zeros((1 + columns + len(first), states)), np.zeros((states, columns, columns))
    for rows, features in blocks:
        part = weights[:, rows].T
        sums += features @ (np.ascontiguousarray(part) if len(features) > 64 else part)  # a long product repays a copy
    squares[:, first, second] = squares[:, second, first] = sums[1 + columns :].T
    return Moments.about(centre, sums[0], sums[1 : 1 + columns].T, squares)


def _refined(found: Moments, data: Floats, weights: Floats, centre: Floats, floor: Floats, diagonal: bool) -> Moments:
    counts = found.counts[:, None]
    far = counts * (found.means - centre) ** 2 > _FAR * np.maximum(diagonals(found.scatter), counts * floor)
    for state in np.flatnonzero(far.any(axis=1)):
        mean = found.means[state]
        again = _summed(_features(data, mean, diagonal), weights[state : state + 1], mean, diagonal)
        found.means[state], found.scatter[state] = again.means[0], again.scatter[0]
    return found


def moments(data: Floats, weights: Floats, near: Floats, floor: Floats, diagonal: bool) -> Moments:
    """Of rows with nothing missing, under (K, T) weights. If `diagonal`, only the scatter's diagonal is meaningful.

    `near` is a guess at the means, and variances below `floor` need not be exact.
    """
    centre = _middle(near)
    found = _summed(_features(data, centre, diagonal), weights, centre, diagonal)
    return _refined(found, data, weights, centre, floor, diagonal)


def weighed_moments(normals: Normals, data: Floats, weigh: Callable[[Floats], None], floor: Floats) -> Moments:
    """`log_densities`, then `moments` under the weights that `weigh` makes of them in place, in one pass."""
    centre, weights = _middle(normals.means), np.empty((len(normals.means), len(data)))
    found = _summed(_scored(normals, data, weights, weigh), weights, centre, normals.diagonal)
    return _refined(found, data, weights, centre, floor, normals.diagonal)
