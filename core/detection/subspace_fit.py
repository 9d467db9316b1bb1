"""Learning a subspace detector from rows that are mostly normal."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import parallel
from inferlab.core.arrays import Bools, Floats, Ints, frozen
from inferlab.core.detection import limits
from inferlab.core.detection.subspace import FALSE_ALARM_RATE, Detector, Reference, statistics
from inferlab.core.errors import InputError, unknown
from inferlab.core.latent import pca
from inferlab.core.latent.pca import PCA

SCALINGS = ("noise", "standard", "none")
BLOCKS = 5
FEWEST_ROWS = 20
SIGNAL = 3.0  # under noise scaling, a component is kept if it has this many times the variance of the noise
VARIANCE_KEPT = 0.95  # under the other scalings, this share is kept
_FAR = 3.5  # deviations of the log score beyond which a training row is a suspect
_SPIKE = 6.0  # deviations of its noise; a column that often goes further has its scale widened


def _noise(x: Floats, deviations: Floats) -> Floats:
    """Each column's standard deviation given all the others, 1 / sqrt(diagonal of the inverse covariance).

    The correlations are shrunk, so that a copied column has some noise, and so do all columns when rows are few.
    A column that often spikes gets more, or its spikes would set the limit and hide faults in all the others.
    """
    (rows, columns), z = x.shape, (x - x.mean(axis=0)) / deviations
    ridge = max(0.01, (columns / rows) ** 3)
    if rows > columns:
        pulls = z @ np.linalg.inv(z.T @ z / (rows - 1) + ridge * np.eye(columns))
    else:  # the same, through the smaller matrix
        pulls = np.linalg.inv(z @ z.T / (rows - 1) + ridge * np.eye(rows)) @ z
    precisions = (1 - np.einsum("nd,nd->d", z, pulls) / (rows - 1)) / ridge  # the diagonal of that inverse
    variances, rank = 1 / (precisions * (1 + ridge)), max(rows // 1000, 2)  # a lone spike is no habit
    spikes = np.partition(np.abs(pulls), -rank, axis=0)[-rank] / precisions
    noise = np.sqrt(variances)
    return np.asarray(deviations * (noise + np.maximum(spikes - _SPIKE * noise, 0) / 2))


@dataclass(frozen=True)
class _Learner:
    x: Floats
    scaling: str
    components: int | None = None
    centre: bool = True
    progress: Callable[[str], None] = lambda message: None

    @cached_property
    def _deviations(self) -> Floats:
        return pca.deviations(self.x)

    @cached_property
    def _rare_steps(self) -> Floats:
        """For a column that nearly always holds one value, the usual distance to its others; otherwise 0."""
        steps = np.abs(self.x - np.median(self.x, axis=0)).T
        return np.array([np.median(one[one > 0]) if 0 < (one > 0).mean() < 0.05 else 0.0 for one in steps])

    def decompose(self, rows: Bools) -> PCA:
        x, scale = self.x[rows], np.ones(self.x.shape[1])
        if self.scaling != "none":
            scale = np.where(pca.constant(x), self._deviations, x.std(axis=0, ddof=1))
            if self.scaling == "noise":
                scale = np.maximum(_noise(x, scale), self._rare_steps / 3)
        model = pca.decompose(x, scale)
        return model if self.centre else dataclasses.replace(model, mean=np.zeros_like(model.mean))

    def model(self, rows: Bools) -> PCA:
        model, count = self.decompose(rows), int(rows.sum())
        if self.components is not None:
            size = self.components
        elif self.scaling == "noise":
            by_chance = (1 + np.sqrt(len(model.mean) / count)) ** 2  # the largest variance of pure noise
            size = min(int((model.variances > max(SIGNAL, by_chance)).sum()), count // 2)
        else:
            size = min(model.size_for(VARIANCE_KEPT), count // 2)
        return _below_rank(model, size)

    def held_out(self, rows: Bools) -> Floats:
        """(2, n): Q and T² of each block of neighbouring rows, under a model of those of `rows` in the other blocks.

        Neighbours resemble each other, so holding out scattered rows would flatter the model.
        """
        scores = np.empty((2, len(self.x)))
        size = self.model(rows).size if self.components is None else self.components
        for count, block in enumerate(np.array_split(np.arange(len(self.x)), BLOCKS), start=1):
            self.progress(f"Holding out block {count} of {BLOCKS}")
            others = rows.copy()
            others[block] = False
            model = _below_rank(self.decompose(others), size)
            scores[:, block] = statistics(model, model.centred(self.x[block]))
        return scores

    def typical(self) -> Bools:
        """The rows that are not far out. The furthest tenth is left out first, so that outliers cannot hide others."""
        rows = np.ones(len(self.x), dtype=bool)
        for attempt in range(3):
            scores = self.held_out(rows)
            logs = np.log(np.maximum(scores, 1e-300))
            middle, upper = np.quantile(logs, [0.5, 0.84], axis=1, keepdims=True)
            far = ((logs - middle) / np.maximum(upper - middle, 0.05)).max(axis=0)
            rows = far <= max(np.quantile(far, 0.9), _FAR if attempt else 0)
            # A column that is nearly always the same, such as a count of errors, is allowed its rare other values.
            still = pca.constant(self.x[rows])
            rows |= (self.x[:, still] != self.x[rows][0, still]).any(axis=1)
        return rows

    def anomalous(self) -> Bools:
        """The far rows that are cut off from the tail of either statistic. A heavy tail alone is normal."""
        typical = self.typical()
        found = np.zeros_like(typical)
        for scores in self.held_out(typical):
            found[np.argsort(-scores)[: limits.detached(scores, most=int((~typical).sum()))]] = True
        return found & ~typical


def _below_rank(model: PCA, size: int) -> PCA:
    return model.truncated(max(min(size, model.rank - 1), 0))


def _reference(unseen: Floats, seen: Floats) -> Reference:
    mean = float(seen.mean())
    deviation = mean and mean * float((seen / mean).std(ddof=1))  # squaring the scores themselves could overflow
    return Reference(limits.Tail.of(unseen), mean, deviation)


def _recorded(x: ArrayLike, scaling: str) -> tuple[Floats, Ints]:
    """The checked rows that hold any value, and their places."""
    if scaling not in SCALINGS:
        raise unknown("scaling", scaling, SCALINGS)
    given = pca.checked(x)
    present = np.flatnonzero(~np.isnan(given).all(axis=1))
    return given[present], present


def ordinary(x: ArrayLike, components: int | None = None, scaling: str = "standard", seed: int = 0) -> PCA:
    """PCA of all the rows under one of the `SCALINGS`, keeping `VARIANCE_KEPT` unless told."""
    table = pca.completed(_recorded(x, scaling)[0], seed)
    model = _Learner(table, scaling).decompose(np.ones(len(table), dtype=bool))
    return model.truncated(model.size_for(VARIANCE_KEPT) if components is None else components)


@parallel.single_blas()  # many small decompositions, which threads only slow down
def fit(
    x: ArrayLike,
    components: int | None = None,
    *,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    limit: str = "held-out",
    scaling: str = "noise",
    inside: bool = True,
    robust: bool = True,
    trim: float = 0.0,
    centre: bool = True,
    seed: int = 0,
    progress: Callable[[str], None] = lambda message: None,
) -> Detector:
    """Learn what is normal from (n, D) rows in time order, with NaN for gaps.

    `scaling` divides each column by its "noise" (what the other columns cannot predict), by its "standard"
    deviation, or by "none". If `robust`, rows whose scores are cut off from all the others are set aside as
    anomalies. `trim` is a further share of rows, those that score highest, known to be anomalies.
    Without `centre`, distances are taken from a subspace through the origin, which is a mistake kept for teaching.
    """
    limits.check_rate(false_alarm_rate)
    if not 0 <= trim <= 0.25:
        raise InputError(f"trim is a share of the rows from 0 to 0.25, not {trim:g}")
    given, present = _recorded(x, scaling)
    if len(present) < FEWEST_ROWS:
        raise InputError(f"{len(present)} rows are too few to learn what is normal; give at least {FEWEST_ROWS}")
    table = pca.completed(given, seed)
    learner, everything = _Learner(table, scaling, components, centre, progress), np.ones(len(table), dtype=bool)
    if components is not None and components not in range(rank := learner.decompose(everything).rank):
        raise InputError(f"the data varies in {rank} directions, and one must be left over; keep 0 to {rank - 1}")

    aside = learner.anomalous() if robust else ~everything
    if count := round(trim * len(table)):
        surprises = [limits.Tail.of(one).surprise(one) for one in learner.held_out(learner.typical()) if one.any()]
        aside[np.argsort(-np.max(surprises, axis=0))[:count]] = True
    model, held_out = learner.model(~aside), learner.held_out(~aside)
    if not model.rank:
        raise InputError("the rows that are left are all the same; trim fewer")
    fitted = statistics(model, model.centred(table[~aside]))
    residual, within = map(_reference, held_out[:, ~aside], fitted)
    constants = frozen(np.where(pca.constant(table), table[0], np.nan))
    set_aside = tuple(present[aside].tolist())
    return Detector(model, (residual, within), constants, false_alarm_rate, limit, inside, len(table), set_aside)
