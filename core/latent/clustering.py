"""Training mixtures of Gaussians by EM."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Floats, Ints, unchecked
from inferlab.core.emissions.gaussian import Gaussian, numbered, rows_of
from inferlab.core.emissions.scale import STRONGEST_PRIOR
from inferlab.core.errors import InputError, require_memory, require_whole
from inferlab.core.estimates import log_dirichlet, reestimate
from inferlab.core.latent.blend import Mixture
from inferlab.core.latent.shares import share_out

RESTARTS = 4
MAX_COMPONENTS = 4096


@dataclass(frozen=True)
class Fit(em.Fit[Mixture]):
    """A collapsed component has as much likelihood as the floor allows, which says nothing about the data."""

    collapse_gain: float = 0.0  # how much of the log-likelihood would go if such components were as wide as the rest


def best(fits: Iterable[Fit]) -> Fit:
    """The one with the largest BIC, not counting what any gained by collapsing."""
    return max(fits, key=lambda fit: fit.bic - fit.collapse_gain)


@dataclass(frozen=True)
class Update:
    """The statistics of an E step, reduced to the model that they lead to, so that no run holds an (N, K) table."""

    counts: Floats
    emission: Gaussian


@dataclass(frozen=True)
class Clustering:
    """The EM problem for encoded rows. `pooled` is the emission that random starts are made from."""

    data: Floats
    pooled: Gaussian
    pseudocount: float

    @property
    def observations(self) -> int:
        return len(self.data)

    def expect(self, model: Mixture) -> em.Expectation:
        counts, totals = np.zeros(model.components), []

        def weigh(table: Floats) -> None:
            totals.append(share_out(table, model.log_weights).sum())
            counts[:] += table.sum(axis=1)

        emission = model.emission.reweighed(self.data, weigh)
        return em.Expectation(math.fsum(totals), Update(counts, emission), self.log_prior(model))

    def maximise(self, model: Mixture, statistics: Update) -> Mixture:
        weights = reestimate(statistics.counts, model.weights, self.pseudocount)
        return unchecked(Mixture, weights=weights, emission=statistics.emission)

    def log_prior(self, model: Mixture) -> float:
        return log_dirichlet(model.weights, self.pseudocount) + model.emission.log_prior()

    def memory(self, components: int) -> float:
        require_whole("components", components, 1, MAX_COMPONENTS)
        if components > self.observations:
            raise InputError(f"{components} components need as many rows, and there are {self.observations}; use fewer")
        require_memory(32.0 * self.observations * components, f"fitting {components} components", "use fewer")
        return 48.0 * components * self.pooled.cells

    def starts(self, components: int, restarts: int, seed: int) -> list[Mixture]:
        """Random models to start from. One component has one optimum, and needs no restarts."""
        require_memory(restarts * self.memory(components), f"fitting {components} components", "use fewer")
        generators = em.generators(seed, restarts, components)[: 1 if components == 1 else None]
        weights = np.full(components, 1 / components)
        return [Mixture(weights, self.pooled.scattered(self.data, components, generator)) for generator in generators]

    def collapsed(self, model: Mixture) -> Ints:
        """The components that have shrunk to the floor around too few rows to estimate a covariance from."""
        needed = model.emission.width + 1 if model.emission.covariance == "full" else 2
        few = model.weights * self.observations < needed + 0.5
        return np.flatnonzero(few & model.emission.on_floor().any(axis=1) & (model.emission.covariance != "tied"))

    def collapse_gain(self, model: Mixture) -> float:
        """The log-likelihood that is lost by giving collapsed components the average covariance of the others.

        One that holds a distant outlier is still worth a great deal after that. One around ordinary rows is not.
        """
        if not len(collapsed := self.collapsed(model)):
            return 0.0
        others = model.weights.copy()
        others[collapsed] = 0
        usual = np.average(model.emission.spreads, axis=0, weights=others) if others.any() else self.pooled.spreads[0]
        widened = Mixture(model.weights, model.emission.with_spread(collapsed, usual))
        return max(model.log_likelihood(self.data) - widened.log_likelihood(self.data), 0.0)

    def summarise(self, restarts: Sequence[em.Step[Mixture]], sort: bool = True) -> Fit:
        """The best restart that did not collapse, if there is one, with its components from heaviest to lightest."""
        sound = [step for step in restarts if not len(self.collapsed(step.model))] or restarts
        model = em.best(sound).model
        model = model.reordered(np.argsort(-model.weights, kind="stable")) if sort else model
        counts = model.weights * self.observations
        unused, notes = np.flatnonzero(counts < 1e-3), []
        if len(unused):
            notes.append(
                f"{numbered('component', unused)} {'are' if len(unused) > 1 else 'is'} unused; try fewer components"
            )
        if len(spikes := np.setdiff1d(self.collapsed(model), unused)):
            notes.append(
                f"{numbered('component', spikes)} {'have' if len(spikes) > 1 else 'has'} collapsed onto "
                f"{counts[spikes].sum():.0f} of the rows; try fewer components, or a prior"
            )
        if em.best(sound) is not em.best(restarts):
            notes.append("a restart that scored higher by collapsing onto a few rows was set aside")
        fitted = em.summarise(self, sound, model, model.parameter_count, notes + model.emission.notes("component"))
        fitted = dataclasses.replace(fitted, restart_objectives=tuple(step.objective for step in restarts))
        return Fit(**vars(fitted), collapse_gain=self.collapse_gain(model))


def prepare(x: Any, *, initial: Mixture | None = None, pseudocount: float | None = None, **options: Any) -> Clustering:
    """Check the data once, for any number of fits. Rows with nothing in them are left out.

    `options` are covariance, columns, floor, min_variance and prior; see `Gaussian.bounded`. `pseudocount` is added to
    each component's count, and is by default the prior's strength.
    """
    data = rows_of(x) if initial is None else initial.emission.encode(x)
    if (blank := np.isnan(data).all(axis=1)).any():
        data = rows_of(data[~blank])
    if not len(data):
        raise InputError("there is nothing to fit: give at least one row with a value in it")
    if initial is None:
        pooled = Gaussian.pooled(data, **options)
    elif options.pop("covariance", initial.emission.covariance) != initial.emission.covariance:
        raise InputError(f"the initial model has {initial.emission.covariance} covariances; leave covariance out")
    else:
        pooled = initial.emission.bounded(data, **options) if options else initial.emission.adapted(data)
    if pseudocount is None:
        pseudocount = pooled.prior.strength if pooled.prior else 0.0
    if not 0 <= pseudocount <= STRONGEST_PRIOR:
        raise InputError(f"pseudocount must be from 0 to {STRONGEST_PRIOR:g}, not {pseudocount}")
    return Clustering(data, pooled, pseudocount)


def _plan(
    x: Any,
    sizes: Iterable[int | None],
    initial: Mixture | None = None,
    restarts: int = RESTARTS,
    seed: int = 0,
    max_iterations: int = em.Stopping.max_iterations,
    tolerance: float | None = em.Stopping.tolerance,
    **options: Any,
) -> tuple[Clustering, list[list[Mixture]], em.Stopping]:
    problem, stopping = prepare(x, initial=initial, **options), em.Stopping(max_iterations, tolerance)
    if initial is None:
        return problem, em.random_starts(problem, "components", sizes, restarts, seed), stopping
    em.require_size("components", sizes, initial.components)
    return problem, [[Mixture(initial.weights, problem.pooled)]], stopping


def fit(x: Any, components: int | None = None, **options: Any) -> Fit:
    """EM from several k-means starts in parallel, or from the model `initial`.

    covariance                   "full", "diagonal", "tied" or "spherical"
    floor, min_variance          the least variance, as a share of each column's or in the data's units
    prior, pseudocount           imaginary rows for MAP-EM, whose objective is the log-likelihood plus the log prior
    restarts, seed, initial      where it starts
    max_iterations, tolerance    when it stops, as in `em.Stopping`
    jobs, executor, progress     how it runs, as in `em.climb`
    """
    return sweep(x, [components], **options)[0]


def fit_steps(x: Any, components: int | None = None, **options: Any) -> Iterator[em.Step[Mixture]]:
    """Every iteration that `fit` would make, one restart after another."""
    problem, [starts], stopping = _plan(x, [components], **options)
    return em.steps(problem, starts, stopping)


def sweep(
    x: Any,
    components: Iterable[int | None],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    progress: em.Progress | None = None,
    **options: Any,
) -> list[Fit]:
    """What `fit` gives for each number of components, with all sizes and restarts sharing one pool."""
    problem, groups, stopping = _plan(x, components, **options)
    ends = em.climb(problem, groups, stopping, executor, jobs, progress)
    return [problem.summarise(restarts, sort=options.get("initial") is None) for restarts in ends]
