"""Alarms on rows that leave the subspace where normal rows lie, or go too far within it.

With z a centred and scaled row, V the k kept components and t = V z:

    Q  = |z - Vᵀ t|²      the squared distance from the subspace
    T² = Σ t[j]² / λ[j]   the squared distance within it, in standard deviations

A detector has no state, so one row and an array of rows take the same path. `subspace_fit.fit` learns one.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Bools, Floats, frozen, numbers
from inferlab.core.detection import limits
from inferlab.core.errors import InputError, unknown
from inferlab.core.latent.pca import PCA, TABLE_NEEDED
from inferlab.core.stored import Stored

LIMITS = ("held-out", "gaussian", "jackson-mudholkar", "printed", "mean-sigma")
FALSE_ALARM_RATE = 0.01
_NAMED = 5  # columns an alarm names at most


class Reference(NamedTuple):
    """What one statistic did on normal rows."""

    held_out: limits.Tail
    mean: float  # these two are of the rows that the model was fitted to
    deviation: float


class Scores(NamedTuple):
    """Each is (n,), or a scalar for one row."""

    residual: Floats  # Q
    inside: Floats  # T²
    moved: Bools  # whether a column that was constant in training has another value
    alarm: Bools


class Blame(NamedTuple):
    cause: str  # "constant" if such a column moved, "inside" if T² alone is over its limit, and otherwise "residual"
    shares: Floats  # (D,), adding up to 1
    leaders: Sequence[int]  # the few columns with the largest shares, down to a tenth of the first's
    expected: Floats  # (D,): the row, with the leaders as the other columns would predict them


def statistics(model: PCA, z: Floats) -> tuple[Floats, Floats]:
    """Q and T² of centred rows."""
    coordinates = z @ model.components.T
    residual = z - coordinates @ model.components
    return (residual**2).sum(axis=-1), (coordinates**2 / model.variances[: model.size]).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Detector(Stored):
    """`retuned` changes the rate or the kind of limit without fitting again."""

    kind = "pca"

    pca: PCA
    references: tuple[Reference, Reference]  # of Q and of T²
    constants: Floats  # (D,): the value of each column that was constant in training, and NaN for the others
    false_alarm_rate: float = FALSE_ALARM_RATE
    limit: str = "held-out"
    inside: bool = True  # whether T² is watched too, with half of the false alarms
    rows: int = 0  # how many it was trained on
    set_aside: tuple[int, ...] = ()  # those of them, from 0, that were taken to be anomalies
    ordinary: PCA | None = None  # the textbook components of the same rows, saved for projecting; alarms ignore them

    def __post_init__(self) -> None:
        limits.check_rate(self.false_alarm_rate)
        if self.limit not in LIMITS:
            raise unknown("limit", self.limit, LIMITS)

    def retuned(self, **changes: Any) -> "Detector":
        return dataclasses.replace(self, **changes)

    @property
    def watches_inside(self) -> bool:
        return self.inside and self.pca.size > 0

    @property
    def rate_each(self) -> float:
        """The false-alarm rate allowed to each statistic that is watched."""
        return max(self.false_alarm_rate / (1 + self.watches_inside), 1e-12)

    @cached_property
    def residual_limit(self) -> float:
        variances = self.pca.variances[self.pca.size :]
        if self.limit in ("jackson-mudholkar", "printed"):
            return limits.jackson_mudholkar(variances, self.rate_each, signed=self.limit != "printed")
        return self._limit(self.references[0], variances)

    @cached_property
    def inside_limit(self) -> float:
        return self._limit(self.references[1], np.ones(self.pca.size)) if self.watches_inside else np.inf

    def _limit(self, reference: Reference, variances: Floats) -> float:
        if self.limit == "held-out":
            return reference.held_out.limit(self.rate_each)
        if self.limit == "mean-sigma":
            return limits.mean_plus_sigma(reference.mean, reference.deviation, self.rate_each)
        return limits.gaussian(variances, self.rate_each)

    def _centred(self, x: ArrayLike) -> tuple[Floats, Bools]:
        """z, and which constant columns moved. Those have no scale, so they stay out of z."""
        rows = numbers(x, TABLE_NEEDED)
        if rows.shape[-1:] != self.constants.shape:
            raise InputError(f"the data has shape {rows.shape}; give rows of {len(self.constants)} columns")
        moved = np.abs(rows - self.constants) > 1e-9 * np.abs(self.constants)
        z = self.pca.centred(np.where(np.isnan(self.constants), rows, self.pca.mean))
        return np.clip(z, -1e100, 1e100), moved

    def score(self, x: ArrayLike) -> Scores:
        """Judge one row (D,) or many (n, D). NaN is a gap, and the row is judged on the rest."""
        z, moved = self._centred(x)
        residual, inside = statistics(self.pca, z)
        changed = moved.any(axis=-1)
        alarm = (residual > self.residual_limit) | (inside > self.inside_limit) | changed
        return Scores(residual, inside, np.asarray(changed), alarm)

    def surprise(self, scores: Scores) -> Floats:
        """-log of the lowest false-alarm rate at which held-out limits would alarm. It compares across models."""
        surprise = self.references[0].held_out.surprise(scores.residual)
        if self.watches_inside:
            surprise = np.maximum(surprise, self.references[1].held_out.surprise(scores.inside)) - np.log(2)
        return np.where(scores.moved, np.inf, surprise)

    @property
    def noise(self) -> float:
        """σ: the typical standard deviation of z along a direction outside the subspace."""
        left = self.pca.variances[self.pca.size :]
        return float(np.sqrt(left.sum() / np.count_nonzero(left)))

    def residual(self, x: ArrayLike) -> Floats:
        """z - Vᵀ t, whose squares add up to Q."""
        z, _ = self._centred(x)
        return z - z @ self.pca.components.T @ self.pca.components

    def coordinates(self, x: ArrayLike) -> Floats:
        """t."""
        return self._centred(x)[0] @ self.pca.components.T

    def departures(self, x: ArrayLike) -> Floats:
        """Each column's signed part of a row, in standard deviations. The squares add up to Q / σ², and T² if watched.

        Sharing out T² alone would miss a column whose move lies mostly outside the subspace.
        """
        within = self.coordinates(x) / np.sqrt(self.pca.variances[: self.pca.size]) @ self.pca.components
        return np.asarray(self.residual(x) / self.noise + within * self.watches_inside)

    def blame(self, x: ArrayLike) -> Blame:
        """Share one row's score among its columns. A gap gets none."""
        row = numbers(x, TABLE_NEEDED)
        scores, (z, moved) = self.score(row), self._centred(row)
        if scores.moved:
            cause, squares = "constant", moved.astype(float)
        else:
            only_inside = scores.inside > self.inside_limit and scores.residual <= self.residual_limit
            cause, squares = (
                "inside" if only_inside else "residual",
                np.where(np.isnan(row), 0.0, self.departures(row)) ** 2,
            )
        shares = squares / (squares.sum() or 1.0)
        # Half of the columns at least stay unnamed, to predict the others from.
        most = _NAMED if scores.moved else min(_NAMED, max(int((~np.isnan(row)).sum()) // 2, 1))
        order = np.argsort(-shares, kind="stable")[:most]
        leaders = order[shares[order] > shares[order[0]] / 10]
        others = z * self.pca.scale + self.pca.mean
        others[leaders] = np.nan
        expected = self.pca.centred(others) * self.pca.scale + self.pca.mean
        return Blame(cause, shares, leaders.tolist(), np.where(np.isnan(self.constants), expected, self.constants))

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("false_alarm_rate", "limit", "inside", "rows")},
            **self.pca.to_json(),
            **({"ordinary": self.ordinary.to_json()} if self.ordinary else {}),
            "constants": [None if np.isnan(value) else value for value in self.constants.tolist()],
            "references": [
                {"mean": mean, "deviation": deviation, "power": tail.power}
                | {"scores": tail.scores.tolist(), "rates": tail.rates.tolist()}
                for tail, mean, deviation in self.references
            ],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        model, constants = PCA.from_json(fields), frozen(fields["constants"])
        if constants.shape != model.mean.shape:
            raise InputError("constants must have one entry a column; fit it again")
        if model.rank <= model.size:
            raise InputError("variances must be positive for each component and for one more; fit it again")
        ordinary = PCA.from_json(fields["ordinary"]) if "ordinary" in fields else None
        if ordinary and ordinary.mean.shape != model.mean.shape:
            raise InputError("the ordinary components must have the same columns as the others; fit it again")
        residual, inside = map(_reference_from_json, fields["references"])
        tuning = float(fields["false_alarm_rate"]), str(fields["limit"]), bool(fields["inside"]), int(fields["rows"])
        return cls(model, (residual, inside), constants, *tuning, ordinary=ordinary)


load = Detector.load


def _reference_from_json(fields: Mapping[str, Any]) -> Reference:
    scores, rates = frozen(fields["scores"]), frozen(fields["rates"])
    power, mean, deviation = (float(fields[name]) for name in ("power", "mean", "deviation"))
    ordered = scores.shape == rates.shape and (np.diff(scores) >= 0).all() and (np.diff(rates) < 0).all()
    if not (ordered and len(scores) and np.isfinite([*scores, power, mean, deviation]).all()) or (
        min(scores[0], rates[-1], power) <= 0
    ):
        raise InputError("references must pair rising positive scores with falling positive rates; fit it again")
    return Reference(limits.Tail(scores, rates, power), mean, deviation)
