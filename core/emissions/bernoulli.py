"""Emissions over rows of independent yes-or-no features, such as the pixels of a letter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Array, Floats, Ints, frozen, numbers, unchecked
from inferlab.core.emissions.base import Emission
from inferlab.core.errors import InputError
from inferlab.core.estimates import log_dirichlet, reestimate


def _bits(observations: Any) -> Floats:
    """(T, D) zeros and ones, with NaN for a missing one. A flat list is one feature."""
    data = numbers(observations, "Bernoulli observations must be rows of 0 and 1, all of one length")
    if data.ndim not in (1, 2):
        raise InputError(f"a sequence of Bernoulli observations has shape (T, D), not {data.shape}")
    if (strange := (data != 0) & (data != 1) & ~np.isnan(data)).any():
        raise InputError(f"Bernoulli observations are 0, 1 or missing, not {data[strange][0]:g}; threshold them first")
    return data[:, None] if data.ndim == 1 else data


def _outcomes(data: Array) -> tuple[Floats, Floats]:
    """(T, D) indicators of a 0 and of a 1. A missing value is neither."""
    return (data == 0).astype(np.float64), (data == 1).astype(np.float64)


@dataclass(frozen=True, eq=False, init=False)
class Bernoulli(Emission):
    """table[k, d] = P(feature d is 1 | state k). Exact zeros and ones are kept, and rule observations out."""

    kind = "bernoulli"
    vectors = True

    table: Floats

    def __init__(self, table: ArrayLike) -> None:
        checked = frozen(numbers(table, "the Bernoulli table must be rows of probabilities, all of one length"))
        if checked.ndim != 2 or not checked.size:
            raise InputError(f"the Bernoulli table needs a row for each state, but has shape {checked.shape}")
        if (outside := ~((checked >= 0) & (checked <= 1))).any():
            raise InputError(f"the Bernoulli table holds {checked[outside][0]}; probabilities lie between 0 and 1")
        object.__setattr__(self, "table", checked)

    @classmethod
    def pooled(cls, observations: Any, **options: Any) -> Self:
        if options:
            raise InputError(f"{', '.join(options)} does not apply to Bernoulli emissions; leave it out")
        data = _bits(observations)
        off, on = np.count_nonzero(data == 0, axis=0), np.count_nonzero(data == 1, axis=0)
        return cls([(on + 1) / (off + on + 2)])

    def scattered(self, data: Array, states: int, generator: np.random.Generator) -> Self:
        odds = self._both[0] * generator.gamma(2.0, size=(states, self.width, 2))
        return type(self)(odds[..., 1] / odds.sum(axis=2))

    @property
    def states(self) -> int:
        return len(self.table)

    @property
    def width(self) -> int:
        return int(self.table.shape[1])

    @property
    def parameter_count(self) -> int:
        return self.table.size

    def encode(self, observations: Any) -> Array:
        data = _bits(observations)
        if len(data) and data.shape[1] != self.width:
            raise InputError(f"the model has {self.width} features, but the observations have {data.shape[1]}")
        return data.reshape(-1, self.width)

    def observed(self, data: Array) -> int:
        return int(np.count_nonzero(~np.isnan(data).all(axis=1)))

    def evidence(self, data: Array) -> tuple[Floats, None]:
        """Σ_d log table[k, d] where feature d is 1, and log (1 - table[k, d]) where it is 0."""
        total = np.zeros((len(data), self.states))
        for seen, chance in zip(_outcomes(data), (1 - self.table.T, self.table.T), strict=True):
            never = chance == 0  # set apart, since 0 × log 0 in the product would be NaN
            total += seen @ np.log(np.where(never, 1.0, chance))
            if never.any():
                total[seen @ never > 0] = -np.inf
        return total, None

    def refit(self, data: Array, weights: Floats, pseudocount: float) -> Self:
        """(ones + pseudocount) / (ones + zeros + 2 × pseudocount)."""
        counts = np.stack([weights.T @ seen for seen in _outcomes(data)], axis=2)
        return unchecked(type(self), table=frozen(reestimate(counts, self._both, pseudocount)[..., 1]))

    def log_prior(self, pseudocount: float) -> float:
        return log_dirichlet(self._both, pseudocount)

    def sample(self, states: Ints, generator: np.random.Generator) -> Array:
        return (generator.random((len(states), self.width)) < self.table[states]).astype(np.int64)

    def select(self, states: Ints) -> Self:
        return type(self)(self.table[states])

    def to_json(self) -> dict[str, Any]:
        return {"table": self.table.tolist()}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["table"])

    @property
    def _both(self) -> Floats:
        """(K, D, 2) the chances of a 0 and of a 1."""
        return np.stack([1 - self.table, self.table], axis=2)
