"""Emissions over rows of numbers."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Array, Bools, Floats, Ints, frozen, numbers, unchecked
from inferlab.core.emissions import gaps, moments
from inferlab.core.emissions.base import Emission
from inferlab.core.emissions.moments import Moments, Normals, diagonals, matrices, outer
from inferlab.core.emissions.scale import STRONGEST_PRIOR, Prior, Scale, clusters, raised
from inferlab.core.errors import InputError, require_memory, unknown
from inferlab.core.io.wording import listed

COVARIANCES = ("full", "diagonal", "tied", "spherical")
LARGEST = 1e100
_DIAGONAL = ("diagonal", "spherical")
_EMPTY = 1e-10  # a state with less weight than this keeps its parameters


def rows_of(observations: Any) -> Floats:
    """(T, D) floats, stored column by column. None, NaN and masked entries are missing; (T,) is one column."""
    data = numbers(
        observations, "Gaussian observations must be equally long rows of real numbers, with NaN for a gap", "F"
    )
    data = data[:, None] if data.ndim == 1 else data
    if data.ndim != 2 or not data.shape[1]:
        raise InputError(f"Gaussian observations have shape (T, D), with a row for each, not {data.shape}")
    if data.size and (np.fmax.reduce(data, axis=None) > LARGEST or np.fmin.reduce(data, axis=None) < -LARGEST):
        row, column = np.argwhere(np.abs(data) > LARGEST)[0]
        raise InputError(f"row {row + 1} holds {data[row, column]:g}, too large to square; mark it missing, or rescale")
    return data


def numbered(noun: str, states: Ints) -> str:
    """As in "states 0, 2", with a long list cut short."""
    return f"{noun} {states[0]}" if len(states) == 1 else f"{noun}s {listed([str(state) for state in states], 8)}"


def _shape(covariance: str) -> str:
    covariance = "diagonal" if covariance == "diag" else covariance
    if covariance not in COVARIANCES:
        raise unknown("covariance", covariance, COVARIANCES)
    return covariance


def _require_room(states: int, width: int, diagonal: bool) -> None:
    size = 64.0 * states * width * (1 if diagonal else width)
    require_memory(size, f"a covariance matrix over {width:,} columns", "use a diagonal one, or transpose the data")


@dataclass(frozen=True, eq=False, init=False)
class Gaussian(Emission):
    """State k emits N(means[k], covariances[k]). Missing coordinates (NaN) are marginalised.

    `means` is (K, D), or (K,) for one column. `covariances` is given as (K, D, D), as (K, D) variances, or as (K,)
    variances that all columns share, and reads back as (K, D, D). `covariance` is the form that training keeps to:
    one of COVARIANCES, by default the form given.
    """

    kind = "gaussian"
    vectors = True

    means: Floats
    spreads: Floats  # the covariances as a stack, which is (K, D, 1) if their form is diagonal or spherical
    covariance: str
    columns: tuple[str, ...] | None
    scale: Scale | None = None  # these three come from the training data; see `bounded`
    floor: Floats | None = None
    prior: Prior | None = None

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike,
        covariance: str | None = None,
        columns: Iterable[str] | None = None,
    ) -> None:
        complaint = "means and covariances must be arrays of numbers, with an entry for each state"
        centres, spreads = frozen(numbers(means, complaint)), frozen(numbers(covariances, complaint))
        centres = centres[:, None] if centres.ndim == 1 else centres
        if centres.ndim != 2 or not centres.size:
            raise InputError(f"means must have a row for each state, not shape {centres.shape}")
        states, width = centres.shape
        forms = {(states,): "spherical", (states, width): "diagonal", (states, width, width): "full"}
        if spreads.shape not in forms:
            expected = " or ".join(map(str, reversed(forms)))
            raise InputError(f"means has shape {centres.shape}, so covariances needs {expected}, not {spreads.shape}")
        if not (np.abs(centres).max() <= LARGEST and np.isfinite(spreads).all()):
            raise InputError("means and covariances must be finite")
        covariance = _shape(covariance or forms[spreads.shape])
        diagonal = covariance in _DIAGONAL
        _require_room(states, width, diagonal)
        if spreads.ndim < 3:
            spreads = matrices(np.broadcast_to(spreads.reshape(states, -1), centres.shape), diagonal)
        elif diagonal:
            if np.count_nonzero(spreads) > np.count_nonzero(diagonals(spreads)):
                raise InputError(f"the covariances are not {covariance}; say that they are full")
            spreads = matrices(diagonals(spreads), diagonal)
        names = None if columns is None else tuple(map(str, columns))
        if names is not None and len(names) != width:
            raise InputError(f"the means have {width} columns, but {len(names)} are named")
        self.__dict__.update(means=centres, spreads=frozen(spreads), covariance=covariance, columns=names)
        self._check()

    def _check(self) -> None:
        for state, matrix in enumerate(self.spreads):
            if (variances := diagonals(matrix)).min() < 1e-290:
                raise InputError(f"state {state} has a variance of {variances.min():g}; variances must be above 0")
            if self._diagonal:
                continue
            correlation = matrix / outer(np.sqrt(variances))
            if np.abs(correlation - correlation.T).max() > 1e-6 or np.linalg.eigvalsh(correlation)[0] < 1e-15:
                raise InputError(f"the covariance of state {state} must be symmetric and positive definite")
        if not np.allclose(self._shaped(self.spreads, np.ones(self.states)), self.spreads, rtol=1e-6, atol=0):
            raise InputError(f"the covariances are not {self.covariance}; say that they are full")

    @classmethod
    def pooled(
        cls, observations: Any, covariance: str = "full", columns: Iterable[str] | None = None, **options: Any
    ) -> Self:
        """`options` are those of `bounded`."""
        data = rows_of(observations)
        if not len(data):
            raise InputError("there is nothing to fit: give at least one row")
        width = data.shape[1]
        blank = cls(np.zeros((1, width)), np.ones(1), covariance, columns).bounded(data, **options)
        assert blank.scale is not None
        missing = np.isnan(data)
        filled = np.where(missing, blank.scale.centre, data) if missing.any() else data
        return blank._with(means=blank.scale.centre[None])._step(filled, np.ones((1, len(data))))

    def bounded(
        self,
        data: Floats,
        floor: float | None = None,
        min_variance: float | None = None,
        prior: float = 0.0,
        **others: Any,
    ) -> Self:
        """Ready to be trained on `data`, and widened where it is below the floor.

        floor         the least variance as a share of each column's own; see `Scale.floor` for the default
        min_variance  the least variance in the data's units, instead
        prior         how many imaginary rows a conjugate prior gives each state; 0 is maximum likelihood
        """
        if others:
            raise InputError(f"{', '.join(others)} does not apply to Gaussian emissions; leave it out")
        if not 0 <= prior <= STRONGEST_PRIOR:
            raise InputError(
                f"the prior must be a number of imaginary rows, from 0 to {STRONGEST_PRIOR:g}, not {prior}"
            )
        scale = Scale.of(data, self.names)
        least = scale.floor(floor, min_variance)
        least = np.full_like(least, least.min()) if self.covariance == "spherical" else least
        ready = self._with(scale=scale, floor=frozen(least), prior=Prior(prior, scale) if prior else None)
        return ready._with(spreads=ready._floored(self.spreads))

    def adapted(self, data: Floats) -> Self:
        """With the default floor for `data` if it has none, lowered until these covariances are within it."""
        if self.floor is not None:
            return self
        ready = self.bounded(data)
        assert ready.floor is not None
        relative = self.spreads / outer(np.sqrt(ready.floor), self._diagonal)
        room = (diagonals(relative) if self._diagonal else np.linalg.eigvalsh(relative)).min()
        return self._with(scale=ready.scale, floor=frozen(ready.floor * np.clip(room, 1e-12, 1)))

    def scattered(self, data: Array, states: int, generator: np.random.Generator) -> Self:
        """Means from k-means, each with the covariance that the clusters have on average."""
        require_memory(96 * states * self.cells, f"{states} Gaussians", "use fewer states or columns")
        seen = data[~np.isnan(data).all(axis=1)] if np.isnan(data).any() else data
        rows, labels = clusters(seen, self.scale or Scale.of(seen, self.names), states, generator)
        members = (labels == np.arange(states)[:, None]).astype(np.float64)
        start = self.select(np.zeros(states, dtype=np.intp)).adapted(data)._step(rows, members)
        shared = np.average(start.spreads, axis=0, weights=members.sum(axis=1))
        return start._with(spreads=frozen(np.broadcast_to(shared, start.spreads.shape)))

    def merged(self, weights: Floats) -> Self:
        """The one Gaussian with the mean and covariance of this mix of the states. It is diagonal if they are."""
        mean = weights @ self.means
        spread = np.average(self.spreads + outer(self.means - mean, self._diagonal), axis=0, weights=weights)[None]
        least = self.variances.min(axis=0) * 1e-9
        return type(self)([mean], diagonals(spread) if self._diagonal else raised(spread, least))

    def with_spread(self, states: Ints, spread: Floats) -> Self:
        """With these states' covariance replaced by one of the same form, laid out as in `spreads`."""
        spreads = self.spreads.copy()
        spreads[states] = spread
        return self._with(spreads=frozen(spreads))

    def loosened(self, generator: np.random.Generator) -> Self:
        """With each mean moved to a random point well inside its own Gaussian: a start that knows nothing."""
        drawn = self.sample(np.arange(self.states), generator)
        return self._with(means=frozen(self.means + 0.6 * (drawn - self.means)))

    @property
    def states(self) -> int:
        return len(self.means)

    @property
    def width(self) -> int:
        return int(self.means.shape[1])

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns or tuple(f"column {column + 1}" for column in range(self.width))

    @cached_property
    def covariances(self) -> Floats:
        """(K, D, D), whatever their form."""
        if not self._diagonal:
            return self.spreads
        _require_room(self.states, self.width, diagonal=False)
        return frozen(matrices(self.variances))

    @property
    def variances(self) -> Floats:
        """(K, D) the diagonals of the covariances."""
        return diagonals(self.spreads)

    @property
    def rounded_means(self) -> Floats:
        """For people to read: to about a hundredth of a standard deviation, so that 1e-21 shows as 0."""
        steps = 10 ** np.floor(np.log10(self.variances) / 2 - 1.5)
        return np.asarray(np.round(self.means / steps) * steps)

    @property
    def parameter_count(self) -> int:
        states, width, triangle = self.states, self.width, self.width * (self.width + 1) // 2
        spreads = {"full": states * triangle, "diagonal": states * width, "tied": triangle, "spherical": states}
        return states * width + spreads[self.covariance]

    @property
    def cells(self) -> int:
        return self.width + self.spreads.size // self.states

    @cached_property
    def normals(self) -> Normals:
        return Normals.of(self.means, self.spreads)

    def encode(self, observations: Any) -> Array:
        data = rows_of(observations)
        if len(data) and data.shape[1] != self.width:
            raise InputError(f"the model takes rows of {self.width} numbers, but the data has shape {data.shape}")
        return data if len(data) else np.empty((0, self.width))

    def observed(self, data: Array) -> int:
        return int(np.count_nonzero(~np.isnan(data).all(axis=1)))

    def evidence(self, data: Array) -> tuple[Floats, None]:
        if not _has_gaps(data):
            return moments.log_densities(self.normals, data).T, None
        whole, partial = _by_gaps(data)
        table = np.zeros((self.states, len(data)))
        table[:, whole] = moments.log_densities(self.normals, data[whole])
        table[:, partial] = gaps.log_densities(self.normals, data[partial])
        return table.T, None

    def refit(self, data: Array, weights: Floats, pseudocount: float = 0.0) -> Self:
        """Weighted means and covariances, with the prior added and the floor applied. `pseudocount` plays no part.

        Gaps are filled with what these parameters expect of them. If the states are certain, no E step is to come
        that would improve on that, so the step is repeated until it settles.
        """
        before = self.adapted(data)
        after = before._step(data, weights.T)
        if _has_gaps(data) and np.isin(weights, (0, 1)).all():
            for _ in range(200):
                before, after = after, after._step(data, weights.T)
                moved = (after.means - before.means) ** 2 + (after.variances - before.variances) ** 2 / after.variances
                if (moved < 1e-12 * after.variances).all():
                    break
        return after

    def reweighed(self, data: Floats, weigh: Callable[[Floats], None]) -> Self:
        """`evidence` and `refit` together, for independent rows: `weigh` turns (K, rows) log-densities into weights."""
        if self.floor is None or _has_gaps(data):
            table = self.evidence(data)[0]
            weigh(table.T)
            return self.refit(data, table)
        return self._from(moments.weighed_moments(self.normals, data, weigh, self.floor))

    def log_prior(self, pseudocount: float = 0.0) -> float:
        return self.prior.log_density(self.normals) if self.prior else 0.0

    def on_floor(self) -> Bools:
        """(K, D) the columns that take part in a direction where a state is as narrow as the floor allows."""
        if self.floor is None:
            return np.zeros(self.means.shape, dtype=np.bool_)
        if self._diagonal:
            return self.variances <= self.floor * (1 + 1e-6)
        values, vectors = np.linalg.eigh(self.spreads / outer(np.sqrt(self.floor)))
        return np.asarray((vectors**2 * (values <= 1.001)[:, None, :]).sum(axis=2) > 0.2 / self.width)

    def notes(self, noun: str = "state") -> list[str]:
        resting = self.on_floor()
        if self.floor is None or not resting.any():
            return []
        parts = []
        for column in np.flatnonzero(resting.any(axis=0)):
            states = np.flatnonzero(resting[:, column])
            which = f"every {noun}" if len(states) == self.states else numbered(noun, states)
            parts.append(f"{self.names[column]} (sd {math.sqrt(self.floor[column]):.3g}) in {which}")
        named = "; ".join(parts if len(parts) <= 5 else [*parts[:4], f"and {len(parts) - 4} more columns"])
        return [f"the likelihood depends on the variance floor, which holds up {named}"]

    def sample(self, states: Ints, generator: np.random.Generator) -> Array:
        require_memory(32 * len(states) * self.width, f"a sample of {len(states):,} rows", "ask for fewer")
        rows = generator.standard_normal((len(states), self.width))
        if self._diagonal:
            return np.asarray(self.means[states] + rows * np.sqrt(self.variances)[states])
        for state, factor in enumerate(np.linalg.cholesky(self.spreads)):
            here = states == state
            rows[here] = self.means[state] + rows[here] @ factor.T
        return rows

    def select(self, states: Ints) -> Self:
        return self._with(means=frozen(self.means[states]), spreads=frozen(self.spreads[states]))

    def to_json(self) -> dict[str, Any]:
        return {
            **({"columns": list(self.columns)} if self.columns else {}),
            "covariance": self.covariance,
            "means": self.means.tolist(),
            "covariances": (self.variances if self._diagonal else self.spreads).tolist(),
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["means"], fields["covariances"], fields.get("covariance"), fields.get("columns"))

    @property
    def _diagonal(self) -> bool:
        return self.covariance in _DIAGONAL

    def _with(self, **changes: Any) -> Self:
        return unchecked(type(self), **{name: getattr(self, name) for name in self.__dataclass_fields__} | changes)

    def _step(self, data: Floats, weights: Floats) -> Self:
        """One M step under (K, T) weights."""
        assert self.floor is not None
        if _has_gaps(data):
            whole, partial = _by_gaps(data)
            found = moments.moments(data[whole], weights[:, whole], self.means, self.floor, self._diagonal)
            found = found.joined(gaps.moments(self.normals, data[partial], weights[:, partial]))
        else:
            found = moments.moments(data, weights, self.means, self.floor, self._diagonal)
        return self._from(found)

    def _from(self, found: Moments) -> Self:
        found = self.prior.added(found) if self.prior else found
        used = found.counts > _EMPTY
        means, covariances = self.means.copy(), self.spreads.copy()
        means[used], covariances[used] = found.means[used], found.scatter[used] / found.counts[used, None, None]
        return self._with(means=frozen(means), spreads=self._floored(self._shaped(covariances, found.counts)))

    def _shaped(self, covariances: Floats, counts: Floats) -> Floats:
        """The likeliest covariances of this emission's form."""
        match self.covariance:
            case "spherical":
                return np.broadcast_to(covariances.mean(axis=1, keepdims=True), covariances.shape)
            case "tied":
                return np.broadcast_to(np.average(covariances, axis=0, weights=counts), covariances.shape)
        return covariances

    def _floored(self, covariances: Floats) -> Floats:
        assert self.floor is not None
        if self._diagonal:
            return frozen(np.maximum(covariances, self.floor[:, None]))
        return frozen(raised(covariances, self.floor))


def _has_gaps(data: Floats) -> bool:
    return math.isnan(data.min(initial=0.0))


def _by_gaps(data: Floats) -> tuple[Ints, Ints]:
    """The rows with nothing missing, and those with some but not all."""
    missing = np.isnan(data).sum(axis=1)
    return np.flatnonzero(missing == 0), np.flatnonzero((missing > 0) & (missing < data.shape[1]))
