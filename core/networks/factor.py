"""A table of non-negative numbers over named variables, kept as logarithms so that no product underflows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, require_memory

Scope = tuple[str, ...]

BEYOND_ANY_MEMORY = 2**50  # entries
MOST_AXES = 50  # NumPy has a limit, which variables with one state can reach in a table of any size


@dataclass(frozen=True, eq=False)
class Factor:
    """`logs` has one axis for each of `variables`, in that order."""

    variables: Scope
    logs: Floats

    @property
    def values(self) -> Floats:
        return np.asarray(np.exp(self.logs))

    @property
    def log_total(self) -> float:
        return float(np.logaddexp.reduce(self.logs, axis=None))

    def normalised(self) -> "Factor":
        return Factor(self.variables, self.logs - self.log_total)

    def spread(self, scope: Sequence[str]) -> Floats:
        """The logs with the axes of a scope that holds all of this one's; the new axes have length 1."""
        lengths = dict(zip(self.variables, self.logs.shape, strict=True))
        axes = [self.variables.index(name) for name in scope if name in lengths]
        return self.logs.transpose(axes).reshape([lengths.get(name, 1) for name in scope])

    def given(self, observed: Mapping[str, int]) -> "Factor":
        """The slice at the observed states, without their axes."""
        place = tuple(observed.get(name, slice(None)) for name in self.variables)
        return Factor(tuple(name for name in self.variables if name not in observed), np.asarray(self.logs[place]))

    def marginal(self, keep: Sequence[str]) -> "Factor":
        """Sum out all but `keep`, and put the axes in that order."""
        axes = tuple(axis for axis, name in enumerate(self.variables) if name not in keep)
        left = tuple(name for name in self.variables if name in keep)
        summed = Factor(left, np.asarray(np.logaddexp.reduce(self.logs, axis=axes)))
        return Factor(tuple(keep), summed.spread(keep))


def product(factors: Iterable[Factor], scope: Scope) -> Factor:
    """The product of factors whose variables together make up `scope`."""
    logs = np.zeros([1] * len(scope))
    for factor in factors:
        logs = logs + factor.spread(scope)
    return Factor(scope, np.asarray(logs))


def require_room(entries: int, axes: int, bytes_an_entry: int, purpose: str, remedy: str) -> None:
    """Refuse tables that cannot be built: they have `entries` in all, and the widest has `axes` variables."""
    if entries >= BEYOND_ANY_MEMORY:
        raise InputError(f"{purpose} needs over a million GB of memory; {remedy}")
    if axes > MOST_AXES:
        raise InputError(f"{purpose} joins {axes} variables, and the limit is {MOST_AXES}; {remedy}")
    require_memory(bytes_an_entry * entries, purpose, remedy)
