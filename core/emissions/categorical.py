"""Emissions over a finite alphabet."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Array, Floats, Ints, cumulative, distributions, log, unchecked
from inferlab.core.emissions.base import Emission
from inferlab.core.errors import InputError, require_memory
from inferlab.core.estimates import log_dirichlet, reestimate


@dataclass(frozen=True, eq=False, init=False)
class Categorical(Emission):
    """table[k, m] = P(symbol m | state k). Without an alphabet the symbols are 0 to M - 1."""

    kind = "categorical"
    vectors = False

    table: Floats
    alphabet: Alphabet

    def __init__(self, table: ArrayLike, alphabet: Iterable[Hashable] | None = None) -> None:
        checked = distributions("the emission table", table, 2)
        if not isinstance(alphabet, Alphabet):
            alphabet = Alphabet(range(checked.shape[1]) if alphabet is None else alphabet)
        if len(alphabet) != checked.shape[1]:
            raise InputError(f"the emission table has {checked.shape[1]} columns for {len(alphabet)} symbols")
        object.__setattr__(self, "table", checked)
        object.__setattr__(self, "alphabet", alphabet)

    @classmethod
    def pooled(cls, observations: Any, alphabet: Iterable[Hashable] | None = None, **options: Any) -> Self:
        if options:
            raise InputError(f"{', '.join(options)} does not apply to symbols; leave it out")
        symbols = Alphabet.of(observations) if alphabet is None else Alphabet(alphabet)
        counts = np.bincount(symbols.encode(observations), minlength=len(symbols) + 1)[:-1] + 1.0
        return cls([counts / counts.sum()], symbols)

    def scattered(self, data: Array, states: int, generator: np.random.Generator) -> Self:
        require_memory(64 * states * len(self.alphabet), "that emission table", "use fewer states or symbols")
        table = np.empty((states, len(self.alphabet)))
        table[:, self._ranked(data)] = generator.gamma(2.0, size=table.shape)
        table *= self.table[0]
        return type(self)(table / table.sum(axis=1, keepdims=True), self.alphabet)

    @property
    def states(self) -> int:
        return len(self.table)

    @property
    def parameter_count(self) -> int:
        return self.table.size - self.states

    def encode(self, observations: Any) -> Array:
        return self.alphabet.encode(observations)

    def observed(self, data: Array) -> int:
        return int(np.count_nonzero(data != self.alphabet.missing))

    def evidence(self, data: Array) -> tuple[Floats, Ints]:
        table = np.zeros((len(self.alphabet) + 1, self.states))
        table[:-1] = log(self.table).T
        return table, data

    def refit(self, data: Array, weights: Floats, pseudocount: float) -> Self:
        return unchecked(type(self), table=reestimate(weights[:-1].T, self.table, pseudocount), alphabet=self.alphabet)

    def log_prior(self, pseudocount: float) -> float:
        return log_dirichlet(self.table, pseudocount)

    def sample(self, states: Ints, generator: np.random.Generator) -> Array:
        draws, codes = generator.random(len(states)), np.empty(len(states), dtype=np.intp)
        for state, row in enumerate(cumulative(self.table)):
            here = states == state
            codes[here] = row.searchsorted(draws[here], side="right")
        return self.alphabet.decode(codes)

    def select(self, states: Ints) -> Self:
        return type(self)(self.table[states], self.alphabet)

    def to_json(self) -> dict[str, Any]:
        return {"alphabet": list(self.alphabet), "table": self.table.tolist()}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["table"], fields.get("alphabet"))

    def _ranked(self, data: Array) -> Ints:
        """The codes from commonest to rarest, then by first appearance: an order that owes nothing to their names."""
        first = np.full(len(self.alphabet) + 1, len(data), dtype=np.uint32)
        np.minimum.at(first, data, np.arange(len(data), dtype=np.uint32))
        return np.lexsort((first[:-1], -self.table[0]))
