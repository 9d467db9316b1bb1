"""Principal component analysis: the directions of most variance, projection onto them, and the way back."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import seeds
from inferlab.core.arrays import Bools, Floats, frozen, numbers
from inferlab.core.errors import InputError, require_memory

TABLE_NEEDED = "the data must be a table of numbers, with rows all of one length"

_NEGLIGIBLE = 1e-12  # of the first variance: below this, a variance is rounding error
_LARGEST = 1e150  # its square is still finite
_FILLING_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class PCA:
    """A row x is first made z = (x - mean) / scale. Each component's largest entry is positive.

    Variances divide by n - 1. Where two are equal, only the plane of their components is determined.
    """

    mean: Floats  # (D,)
    scale: Floats  # (D,): the standard deviations if standardised, and otherwise 1
    components: Floats  # (k, D), orthonormal rows
    variances: Floats  # along every component, kept or not, largest first

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, frozen(getattr(self, field.name)))

    @property
    def size(self) -> int:
        """k, the number of components kept."""
        return len(self.components)

    @property
    def rank(self) -> int:
        """The number of directions in which the data varied at all."""
        return int(np.count_nonzero(self.variances))

    @property
    def shares(self) -> Floats:
        """Each component's share of the total variance."""
        return np.asarray(self.variances / self.variances.sum())

    def size_for(self, share: float) -> int:
        """The fewest components that hold this share of the variance."""
        return min(int(np.searchsorted(np.cumsum(self.shares), share - 1e-12)) + 1, self.rank)

    def truncated(self, components: int) -> "PCA":
        if components not in range(self.size + 1):
            raise InputError(f"cannot keep {components} components; choose from 0 to {self.size}")
        return dataclasses.replace(self, components=self.components[: int(components)])

    def centred(self, x: ArrayLike) -> Floats:
        """z for one row (D,) or many (n, D). A gap, written NaN, takes its expected value given the rest of its row."""
        rows = numbers(x, TABLE_NEEDED)
        if rows.ndim not in (1, 2) or rows.shape[-1] != len(self.mean):
            raise InputError(f"the data has shape {rows.shape}; give rows of {len(self.mean)} columns, as in training")
        with np.errstate(over="ignore"):
            z: Floats = np.clip((rows - self.mean) / self.scale, -_LARGEST, _LARGEST)
        if (gaps := np.isnan(z)).any():
            _fill(np.atleast_2d(z), np.atleast_2d(gaps), self._precision)
        return z

    def project(self, x: ArrayLike) -> Floats:
        """The coordinates t = V z along the kept components: (k,) or (n, k)."""
        return self.centred(x) @ self.components.T

    def restore(self, coordinates: ArrayLike) -> Floats:
        """The rows, in the data's units, that have these coordinates and nothing else."""
        return np.asarray(np.asarray(coordinates) @ self.components * self.scale + self.mean)

    def reconstruct(self, x: ArrayLike) -> Floats:
        """The nearest rows that the kept components can make."""
        return self.restore(self.project(x))

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).tolist() for field in dataclasses.fields(self)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "PCA":
        mean, scale, variances = (frozen(fields[name]) for name in ("mean", "scale", "variances"))
        components = frozen(fields["components"]) if len(fields["components"]) else np.empty((0, len(mean)))
        if not (mean.ndim == 1 and mean.shape == scale.shape == components.shape[1:]):
            raise InputError("mean, scale and each component must have one entry a column; fit it again")
        if not (np.isfinite([*mean, *scale, *variances]).all() and (scale > 0).all()):
            raise InputError("mean and variances must be finite, and scale positive; fit it again")
        if len(variances) < max(len(components), 1) or variances[0] <= 0 or (np.diff([*variances, 0]) > 0).any():
            raise InputError("variances must have an entry for each component, and fall towards 0; fit it again")
        if not np.allclose(components @ components.T, np.eye(len(components)), atol=1e-5):
            raise InputError("the components must be at right angles and of length 1; fit it again")
        return cls(mean, scale, components, variances)

    @cached_property
    def _precision(self) -> Floats:
        """The inverse covariance of z, with the variance that is not kept spread evenly over the other directions."""
        columns, floor = len(self.mean), 1e-8 * self.variances[0]
        require_memory(24.0 * columns**2, f"filling gaps among {columns:,} columns", "use fewer columns")
        rest = max(self.variances[self.size :].sum() / max(columns - self.size, 1), floor)
        extra = 1 / np.maximum(self.variances[: self.size], floor) - 1 / rest
        return np.asarray(self.components.T * extra @ self.components + np.eye(columns) / rest)


def _fill(z: Floats, gaps: Bools, precision: Floats, random: np.random.Generator | None = None) -> None:
    """Set the gaps g of each row to their Gaussian mean -P[g,g]^-1 P[g,·] z given the rest, or to a draw about it."""
    z[gaps] = 0
    pull, counts = z @ precision, gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(len(alike) * count**2 // 2**22 + 1, len(alike))):
            columns = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
            blocks = precision[columns[:, :, None], columns[:, None, :]]
            force = -pull[rows[:, None], columns][..., None]
            if random is not None:
                force += np.linalg.cholesky(blocks) @ random.standard_normal(force.shape)
            z[rows[:, None], columns] = np.linalg.solve(blocks, force)[..., 0]


def checked(x: ArrayLike) -> Floats:
    """An (n, D) table in which every column has a value and some column varies."""
    table = numbers(x, TABLE_NEEDED)
    if table.ndim != 2 or len(table) < 2 or not table.shape[1]:
        raise InputError(f"the data has shape {table.shape}; PCA needs a table of at least 2 rows")
    if (huge := np.abs(table) > _LARGEST).any():
        row, column = np.argwhere(huge)[0]
        raise InputError(f"row {row + 1}, column {column + 1} holds {table[row, column]:g}; remove or blank that cell")
    if (empty := np.isnan(table).all(axis=0)).any():
        raise InputError(f"column {empty.argmax() + 1} has no values; leave it out")
    if constant(table).all():
        raise InputError("every column is constant, so there are no directions to find; check the data")
    require_memory(40.0 * table.size, "PCA of this table", "use fewer rows or columns")
    return table


def constant(x: Floats) -> Bools:
    """Which columns hold one value, but for rounding, or vary so little that their variance would underflow."""
    low, high = np.nanmin(x, axis=0), np.nanmax(x, axis=0)
    return np.asarray(high - low <= np.maximum(1e-14 * np.abs(high), 1 / _LARGEST))


def deviations(x: Floats) -> Floats:
    """Each column's standard deviation, or 1 where it is constant."""
    varying, scale = ~constant(x), np.ones(x.shape[1])
    scale[varying] = np.nanstd(x[:, varying], axis=0, ddof=1)
    return scale


def decompose(x: Floats, scale: Floats) -> PCA:
    """Every component of a checked table with no gaps, after dividing its columns by `scale`."""
    mean = x.mean(axis=0)
    z = (x - mean) / scale
    if len(z) > z.shape[1]:
        sums, vectors = np.linalg.eigh(z.T @ z)
        sums, components = sums[::-1], vectors.T[::-1]
    else:
        _, lengths, components = np.linalg.svd(z, full_matrices=False)
        sums = lengths**2
    signs = np.sign(components[np.arange(len(components)), np.abs(components).round(12).argmax(axis=1)])
    variances = np.where(sums > _NEGLIGIBLE * sums[0], sums, 0.0) / (len(z) - 1)
    return PCA(mean, scale, components * signs[:, None], variances)


def completed(x: Floats, seed: int = 0) -> Floats:
    """A checked table with each gap drawn from a Gaussian fitted to the rest, by stochastic EM.

    Filling with expected values would make the data look thinner than it is, and a limit learned from it too tight.
    """
    gaps = np.isnan(x)
    if not gaps.any():
        return x
    varying, random = ~constant(x), seeds.generator(seed)
    filled = np.where(gaps, np.nanmean(x, axis=0), x)
    part, gaps, scale = filled[:, varying], gaps[:, varying], deviations(x)[varying]
    for _ in range(_FILLING_ROUNDS):
        model = decompose(part, scale)
        model = model.truncated(min(model.size, len(x) // 5))
        z = model.centred(part)
        _fill(z, gaps, model._precision, random)
        part = np.where(gaps, z * scale + model.mean, part)
    filled[:, varying] = part
    return filled


def fit(x: ArrayLike, components: int | None = None, *, standardise: bool = False, seed: int = 0) -> PCA:
    """PCA of (n, D) rows, keeping all components unless told. Standardise if the columns have different units.

    `seed` matters only if there are gaps.
    """
    table = completed(checked(x), seed)
    model = decompose(table, deviations(table) if standardise else np.ones(table.shape[1]))
    return model if components is None else model.truncated(components)
