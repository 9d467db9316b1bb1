"""The mixture model and its inference. `mixture` is the public face of this module and of `clustering`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import seeds
from inferlab.core.arrays import Floats, Ints, distributions, log
from inferlab.core.emissions.gaussian import Gaussian
from inferlab.core.errors import InputError, require_memory, require_whole
from inferlab.core.latent.shares import share_out
from inferlab.core.stored import Stored


class Sample(NamedTuple):
    observations: Floats
    components: Ints


@dataclass(frozen=True, eq=False, init=False)
class Mixture(Stored):
    """p(x) = Σ_k weights[k] N(x; means[k], covariances[k]). Immutable.

    Methods take (N, D) rows, or (N,) for one column. NaN marks a missing value, which is marginalised.
    """

    kind = "mixture"

    weights: Floats
    emission: Gaussian

    def __init__(self, weights: ArrayLike, emission: Gaussian) -> None:
        self.__dict__.update(weights=distributions("weights", weights, 1), emission=emission)
        if not isinstance(emission, Gaussian):
            raise InputError("emission must be Gaussian(means, covariances)")
        if emission.states != self.components:
            raise InputError(f"there are {self.components} weights for {emission.states} Gaussians")

    @property
    def components(self) -> int:
        return len(self.weights)

    @property
    def means(self) -> Floats:
        return self.emission.means

    @property
    def covariances(self) -> Floats:
        return self.emission.covariances

    @property
    def parameter_count(self) -> int:
        return self.components - 1 + self.emission.parameter_count

    @cached_property
    def log_weights(self) -> Floats:
        return log(self.weights)

    def log_likelihood(self, x: Any) -> float:
        """Σ log p(row)."""
        return float(self.log_density(x).sum())

    def log_density(self, x: Any) -> Floats:
        """(N,) log p(row)."""
        return self.posterior(self.emission.encode(x))[1]

    def responsibilities(self, x: Any) -> Floats:
        """(N, K) P(component | row)."""
        return self.posterior(self.emission.encode(x))[0]

    def predict(self, x: Any) -> Ints:
        """(N,) the likeliest component of each row."""
        return np.asarray(self.responsibilities(x).argmax(axis=1))

    def log_joint(self, x: Any) -> Floats:
        """(N, K) log p(row, component)."""
        return self.emission.log_density(x) + self.log_weights

    def posterior(self, data: Floats) -> tuple[Floats, Floats]:
        """The E step for encoded rows: (N, K) responsibilities and (N,) log-densities."""
        require_memory(16 * len(data) * self.components, "the table of responsibilities", "use fewer rows")
        table = self.emission.evidence(data)[0]
        return table, share_out(table.T, self.log_weights)

    def sample(self, count: int, seed: seeds.Seed = 0) -> Sample:
        """`count` rows, and the components behind them."""
        require_whole("count", count, 0)
        require_memory(48.0 * count, f"a sample of {count:,} rows", "ask for fewer")
        generator = seeds.generator(seed)
        components = generator.choice(self.components, count, p=self.weights)
        return Sample(self.emission.sample(components, generator), components)

    def merged(self) -> Self:
        """The one Gaussian with this mixture's mean and covariance."""
        return type(self)([1.0], self.emission.merged(self.weights))

    def reordered(self, order: Ints) -> Self:
        """The same model, with component order[k] renumbered k."""
        return type(self)(self.weights[order], self.emission.select(order))

    def to_json(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), "emission": {"kind": self.emission.kind, **self.emission.to_json()}}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["weights"], Gaussian.from_json(fields["emission"]))
