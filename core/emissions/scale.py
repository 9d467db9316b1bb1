"""What Gaussian fits take from the scale of the data: the variance floor, the prior, and starting points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.emissions.moments import Moments, Normals, diagonals, is_diagonal, matrices, outer
from inferlab.core.errors import InputError

FLOOR = 1e-6
LOWEST_FLOOR = 1e-12
STRONGEST_PRIOR = 1e12
_SAMPLE = 4000
_MEAN_WEIGHT = 0.01  # of the prior on a mean, beside that on a covariance


@dataclass(frozen=True)
class Scale:
    """Measures of each column that a few wild values cannot move."""

    centre: Floats  # the median
    variance: Floats  # with the outer 1% at each end pulled in
    step: Floats  # what values are rounded to; 0 if none repeats
    stretch: Floats  # the typical width of a twentieth of the distinct values

    @classmethod
    def of(cls, data: Floats, names: Sequence[str]) -> Self:
        return cls(*np.array([_measure(column, name) for column, name in zip(data.T, names, strict=True)]).T)

    def floor(self, share: float | None = None, absolute: float | None = None) -> Floats:
        """(D,) the least variance: `absolute`, or `share` of each column's own.

        By default it is the variance of the column's rounding, since a narrower state would claim to know values more
        exactly than they were written down. That is kept between a millionth and a hundredth of the column's variance;
        the lower limit falls further where the values lie in tight clumps far apart.
        """
        if share is not None and absolute is not None:
            raise InputError("give the floor as a share of each column's variance or as a least variance, not both")
        if share is not None and not LOWEST_FLOOR <= share <= 1:
            raise InputError(f"the floor is a share of each column's variance, from {LOWEST_FLOOR:g} to 1, not {share}")
        if absolute is not None and not 0 < absolute < 1e200:
            raise InputError(f"the least variance must be a number above 0, not {absolute}")
        if absolute is not None:
            return np.maximum(absolute, LOWEST_FLOOR * self.variance)
        if share is not None:
            return share * self.variance
        least = np.minimum(FLOOR * self.variance, self.stretch**2 / 1000)
        return np.asarray(np.clip(self.step**2 / 12, least, self.variance / 100))


def _measure(column: Floats, name: str) -> tuple[float, float, float, float]:
    values = np.sort(column)
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        raise InputError(f"{name} has no values; leave it out")
    median = values[len(values) // 2]
    if values[-1] - values[0] <= 1e-13 * abs(median):
        return median, (median / 1000) ** 2 if abs(median) > 1e-90 else 1.0, 0.0, math.inf
    if values[-1] - values[0] < 1e-100:
        raise InputError(f"{name} varies by less than 1e-100, too little to square; change its units")
    cut = max(len(values) // 100, int(len(values) >= 10))
    low, high = values[cut], values[-1 - cut]
    variance = (values.clip(low, high) if high - low > max(1e-13 * abs(median), 1e-100) else values).var()
    steps = np.diff(values)
    apart = steps > 1e-13 * max(abs(median), math.sqrt(variance))  # closer values differ only by arithmetic
    distinct, step = (values, 0.0) if apart.all() else (values[1:][apart], steps[apart].min(initial=1e100))
    stretches = np.diff(distinct[:: max(len(distinct) // 20, 1)])
    return median, variance, step, float(np.median(stretches)) if len(stretches) > 4 else math.inf


def raised(covariances: Floats, floor: Floats) -> Floats:
    """The likeliest (K, D, D) covariances that are at least diag(floor) in every direction.

    In units of the floor, that is each eigenvalue or 1, whichever is larger.
    """
    # A matrix much thinner than this beside its own length cannot be factored.
    units = outer(np.sqrt(np.maximum(floor, diagonals(covariances) * len(floor) * 1e-13)))
    values, vectors = np.linalg.eigh(covariances / units)
    lifted = covariances + (vectors * np.maximum(1 - values, 0)[:, None, :]) @ vectors.mT * units
    return np.asarray((lifted + lifted.mT) / 2)


@dataclass(frozen=True)
class Prior:
    """A normal-inverse-Wishart prior that gives each state `strength` imaginary rows, spread as in `variances`."""

    strength: float
    scale: Scale

    def variances(self, states: int) -> Floats:
        """(D,) those of the columns, shrunk so that `states` such boxes fill the data's volume."""
        return np.asarray(self.scale.variance / states ** (2 / len(self.scale.variance)))

    def added(self, found: Moments) -> Moments:
        """Moments whose mean and scatter / count are the posterior mode."""
        states = len(found.counts)
        scatter = self.strength * matrices(self.variances(states), is_diagonal(found.scatter))
        both = found.joined(Moments(np.full(states, self.strength * _MEAN_WEIGHT), self.scale.centre, scatter))
        return Moments(found.counts + self.strength, both.means, both.scatter)

    def squares(self, means: Floats) -> Floats:
        """(K, D) what it adds to the sums of squares of states with these means."""
        return self.strength * (self.variances(len(means)) + _MEAN_WEIGHT * (means - self.scale.centre) ** 2)

    def log_density(self, normals: Normals) -> float:
        """Less its value at the mode, so that it is at most 0 in any units."""
        variances, offsets = self.variances(len(normals.means)), normals.means - self.scale.centre
        width = normals.log_determinants + (diagonals(normals.precisions) * variances - 1 - np.log(variances)).sum(1)
        distances = np.vecdot(normals.pulls(offsets[:, None])[:, 0], offsets)
        return -self.strength / 2 * float((width + _MEAN_WEIGHT * distances).sum())


def clusters(data: Floats, scale: Scale, count: int, generator: np.random.Generator) -> tuple[Floats, Ints]:
    """A sample of the rows, with medians in its gaps, and the cluster of each by k-means from spread-out seeds."""
    size = max(_SAMPLE, 10 * count)
    rows = data[generator.choice(len(data), size, replace=False)] if len(data) > size else data
    rows = np.where(np.isnan(rows), scale.centre, rows)
    # Clipping keeps a wild value from claiming a cluster to itself.
    points = np.clip((rows - scale.centre) / np.sqrt(scale.variance), -6, 6)
    lengths = (points**2).sum(axis=1)

    def distances(centres: Floats) -> Floats:
        """Rounded, so that ties in gridded data fall the same way in any units."""
        return np.asarray(np.abs(lengths - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None]).round(9))

    centres = points[generator.integers(len(points), size=count)]
    nearest = distances(centres[:1])[0]
    for place in range(1, count):
        if not nearest.any():
            break
        candidates = generator.choice(len(points), 2 + int(math.log(count)), p=nearest / nearest.sum())
        trials = np.minimum(nearest, distances(points[candidates]))
        best = trials.sum(axis=1).argmin()
        centres[place], nearest = points[candidates[best]], trials[best]
    for _ in range(5):
        labels = distances(centres).argmin(axis=0)
        members = (labels == np.arange(count)[:, None]).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=centres, where=sizes > 0)
    return rows, labels
