"""A rough inverse of each label's own block of a CRF's Hessian, Σ v[t] x[t] x[t]ᵀ + penalty, where v = p (1 - p) / n.

It is worked out in coordinates that take away each feature's mean and spread. Otherwise a feature far from zero, such
as a year, hides the direction in which it varies, and the search stops short of the optimum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from inferlab.core.arrays import Bools, Floats

FULL = 300  # with more features than this, their correlations are ignored
_RIDGE = 0.02  # of the uncorrelated curvature, added to cover what a sample of the steps missed
_FAINTEST = 1e-12  # the least that Σ v may count for
_SLIVER = 1e-11  # of its mean: the least spread that a feature is taken to have


@dataclass(frozen=True)
class _Whitening:
    """For each label, W = diag(1 / scale) (I - shrink × u uᵀ), such that Wᵀ (diag(scale²) + mean meanᵀ) W = I."""

    scale: Floats  # (K, 1, D)
    unit: Floats  # (K, 1, D): u, the direction of mean / scale
    shrink: Floats  # (K, 1, 1)

    @classmethod
    def of(cls, mean: Floats, scale: Floats) -> Self:
        ratio = (mean / scale)[:, None]
        length = np.linalg.norm(ratio, axis=2, keepdims=True)
        return cls(scale[:, None], ratio / np.maximum(length, 1e-300), 1 - 1 / np.hypot(length, 1))

    def into(self, rows: Floats, label: int | slice = slice(None)) -> Floats:
        """rows @ W."""
        return self._shrunk(rows / self.scale[label], label)

    def back(self, rows: Floats) -> Floats:
        """rows @ Wᵀ."""
        return self._shrunk(rows.copy(), slice(None)) / self.scale

    def _shrunk(self, rows: Floats, label: int | slice) -> Floats:
        rows -= rows @ self.unit[label].mT * self.shrink[label] * self.unit[label]
        return rows


def _least(centre: Floats, spreads: Floats) -> Floats:
    """The least spread of each feature. One constant can stand for the mean; more would only magnify rounding error."""
    least = _SLIVER * centre
    spare = np.flatnonzero(spreads.max(axis=0) < least**2)[:-1]
    least[spare] = centre[spare]
    return least


def inverse(
    features: Floats, centre: Floats, variance: Floats, spreads: Floats, kept: Bools, penalty: float
) -> Callable[[Floats], Floats]:
    """A function that applies the inverses to (K, D) node weights.

    `variance` is v, (K, T). `spreads` is Σ v (x - centre)², (K, D). Weights that are not `kept` take no part.
    """
    size, masses = len(centre), variance.sum(axis=1, keepdims=True) + _FAINTEST
    share = _RIDGE if size <= FULL else 1.0
    squares = share * (spreads + _FAINTEST * spreads.max(axis=0) + masses * _least(centre, spreads) ** 2) + penalty
    whitening = _Whitening.of(np.sqrt(share * masses) * centre * kept, np.sqrt(np.where(squares > 0, squares, 1.0)))
    if size > FULL:
        return lambda nodes: whitening.back(whitening.into(nodes[:, None]))[:, 0]
    blocks, count = np.empty((len(variance), size, size)), 16 * size
    for label, running in enumerate(map(np.cumsum, variance)):  # steps are taken at even intervals of this sum
        rows = features[np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])]
        rows *= kept[label]
        rows = whitening.into(rows, label)
        blocks[label] = rows.T @ rows * (running[-1] / count)
    inverses = np.linalg.inv(blocks + np.eye(size))
    return lambda nodes: whitening.back(whitening.into(nodes[:, None]) @ inverses)[:, 0]
