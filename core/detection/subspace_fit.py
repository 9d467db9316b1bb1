"""Learning a subspace detector from rows that are mostly normal."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import parallel
from inferlab.core.arrays import Bools, Floats, frozen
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


def _noise(x: Floats, deviations: Floats) -> Floats:
    """Each column's standard deviation given all the others, 1 / sqrt(diagonal of the inverse covariance).

    The correlations are shrunk, so that a copied column has some noise, and so do all columns when rows are few.
    """
    z = (x - x.mean(axis=0)) / deviations
    ridge = max(0.01, (x.shape[1] / len(x)) ** 3)
    shrunk = (z.T @ z / (len(x) - 1) + ridge * np.eye(x.shape[1])) / (1 + ridge)
    return np.asarray(deviations / np.sqrt(np.diag(np.linalg.inv(shrunk))))


@dataclass(frozen=True)
class _Learner:
    x: Floats
    scaling: str
    components: int | None
    centre: bool
    progress: Callable[[str], None]

    def decompose(self, rows: Bools) -> PCA:
        x, scale = self.x[rows], np.ones(self.x.shape[1])
        if self.scaling != "none":
            still = pca.constant(x)
            scale = pca.deviations(x)
            if self.scaling == "noise":
                scale = _noise(x, scale)
            scale[still] = pca.deviations(self.x[:, still])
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
        scores, size = np.empty((2, len(self.x))), self.model(rows).size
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
    if scaling not in SCALINGS:
        raise unknown("scaling", scaling, SCALINGS)
    if not 0 <= trim <= 0.25:
        raise InputError(f"trim is a share of the rows from 0 to 0.25, not {trim:g}")
    given = pca.checked(x)
    present = np.flatnonzero(~np.isnan(given).all(axis=1))
    if len(present) < FEWEST_ROWS:
        raise InputError(f"{len(present)} rows are too few to learn what is normal; give at least {FEWEST_ROWS}")
    table = pca.completed(given[present], seed)
    learner, everything = _Learner(table, scaling, components, centre, progress), np.ones(len(table), dtype=bool)
    if components is not None and not 0 <= components < (rank := learner.decompose(everything).rank):
        raise InputError(f"the data varies in {rank} directions, and one must be left over; keep 0 to {rank - 1}")

    aside = learner.anomalous() if robust else ~everything
    if count := round(trim * len(table)):
        surprises = [limits.Tail.of(one).surprise(one) for one in learner.held_out(learner.typical()) if one.any()]
        aside[np.argsort(-np.max(surprises, axis=0))[:count]] = True
    model, held_out = learner.model(~aside), learner.held_out(~aside)
    if not model.rank:
        raise InputError("the rows that are left are all the same; trim fewer")
    fitted = statistics(model, model.centred(table[~aside]))
    residual, within = (
        Reference(limits.Tail.of(unseen[~aside]), float(seen.mean()), float(seen.std(ddof=1)))
        for unseen, seen in zip(held_out, fitted, strict=True)
    )
    constants = frozen(np.where(pca.constant(table), table[0], np.nan))
    set_aside = tuple(present[aside].tolist())
    return Detector(model, (residual, within), constants, false_alarm_rate, limit, inside, len(table), set_aside)
