"""What a model needs from its emissions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from inferlab.core.arrays import Array, Floats, Ints


class Emission(ABC):
    """One distribution over observations for each of K states. Immutable.

    `data` below is always what `encode` returned. Steps with the same observation may share one row of evidence,
    so that symbols need M + 1 rows rather than T; U is the number of rows.
    """

    kind: ClassVar[str]
    vectors: ClassVar[bool]  # whether one observation is a row of numbers, not a symbol

    @classmethod
    @abstractmethod
    def pooled(cls, observations: Any, **options: Any) -> Self:
        """A one-state emission fitted to all the observations, from which `scattered` makes starting points."""

    @abstractmethod
    def scattered(self, data: Array, states: int, generator: np.random.Generator) -> Self:
        """A random starting point for EM, with `states` states that differ."""

    @property
    @abstractmethod
    def states(self) -> int: ...

    @property
    @abstractmethod
    def parameter_count(self) -> int: ...

    @property
    def cells(self) -> int:
        """How many numbers are held for each state."""
        return self.parameter_count // self.states + 1

    @abstractmethod
    def encode(self, observations: Any) -> Array:
        """One sequence as the user gave it, checked and turned into an array with one entry a step."""

    @abstractmethod
    def observed(self, data: Array) -> int:
        """How many steps are not wholly missing."""

    @abstractmethod
    def evidence(self, data: Array) -> tuple[Floats, Ints | None]:
        """(U, K) log-densities, 0 where a step is missing, and each step's row (None if step t has row t)."""

    @abstractmethod
    def refit(self, data: Array, weights: Floats, pseudocount: float) -> Self:
        """The M step, given the (U, K) weight of each row of evidence in each state."""

    def log_prior(self, pseudocount: float) -> float:
        """What `refit` maximises beside the weighted log-density."""
        return 0.0

    def notes(self) -> list[str]:
        """What a user should know about these parameters after a fit."""
        return []

    @abstractmethod
    def sample(self, states: Ints, generator: np.random.Generator) -> Array:
        """One observation for each entry of `states`."""

    @abstractmethod
    def select(self, states: Ints) -> Self:
        """The given states, in that order."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self: ...

    def log_density(self, observations: Any) -> Floats:
        """(T, K) log P(observation t | state k)."""
        table, rows = self.evidence(self.encode(observations))
        return table if rows is None else table[rows]
