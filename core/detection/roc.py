"""ROC curves and the area under them, with tied scores kept together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Floats, frozen, numbers
from inferlab.core.errors import InputError

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Curve:
    """Point i calls every score at or above `thresholds[i]` positive. Point 0, at (0, 0), calls none."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    thresholds: Floats
    positives: int
    negatives: int

    @property
    def auc(self) -> float:
        """The chance that a positive outscores a negative, with a tie counting a half."""
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))


def curve(scores: ArrayLike, positive: ArrayLike, tolerance: float = TOLERANCE) -> Curve:
    """The ROC curve of (n,) scores, where larger means positive, against (n,) true or false labels.

    Neighbouring scores tie when they differ by at most tolerance × max(1, |score|), so that rounding noise draws no
    curve. Infinite scores are allowed.
    """
    values, labels = numbers(scores, "scores must be numbers"), np.asarray(positive)
    if values.ndim != 1 or values.shape != labels.shape:
        raise InputError(f"scores of shape {values.shape} and labels of shape {labels.shape}; give one label a score")
    if not np.isin(labels, (0, 1)).all():
        raise InputError("labels must be true or false, or 1 and 0; compare them with the positive class first")
    if np.isnan(values).any():
        raise InputError(f"{np.isnan(values).sum():,} scores are NaN; leave those cases out")
    positives, negatives = int(labels.sum()), int((labels == 0).sum())
    if not (positives and negatives):
        raise InputError(f"there are {positives:,} positive and {negatives:,} negative cases; a ROC curve needs both")
    order = np.argsort(-values)
    values, labels = values[order], labels[order].astype(bool)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = values[:-1] - values[1:]  # NaN between equal infinities, which tie
        apart = (gaps == np.inf) | (gaps > tolerance * np.maximum(np.abs(values[1:]), 1.0))
    ends = np.flatnonzero(np.append(apart, True))
    return Curve(
        frozen(np.append(0, np.cumsum(~labels)[ends]) / negatives),
        frozen(np.append(0, np.cumsum(labels)[ends]) / positives),
        frozen(np.append(np.inf, values[ends])),
        positives,
        negatives,
    )
