"""EM on a mixture, half a step at a time, and a component that collapses unless a prior saves it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Floats, log
from inferlab.core.emissions import Gaussian
from inferlab.core.emissions.gaussian import COVARIANCES
from inferlab.core.emissions.scale import LOWEST_FLOOR
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Recording
from inferlab.core.experiments.settings import setting
from inferlab.core.io import observations, tables
from inferlab.core.latent import mixture
from inferlab.core.latent.mixture import Clustering, Mixture

TRUTH = Mixture(
    [0.45, 0.3, 0.25],
    Gaussian(
        [[-2.5, -1.0], [1.0, 2.0], [3.0, -1.5]],
        [[[1.6, 0.9], [0.9, 1.0]], [[1.8, -0.3], [-0.3, 0.5]], [[0.6, 0.1], [0.1, 1.2]]],
    ),
)
STRAY = (-5.0, 5.5)


@dataclass(frozen=True)
class Settings:
    components: int = setting(3, "How many Gaussians to fit to the points", low=1, high=16)
    covariance: str = setting("full", "The form of their covariances", choices=COVARIANCES)
    start: str = setting("random", "Where they start; alike is a fixed point", choices=("random", "k-means", "alike"))
    attempt: int = setting(1, "Each attempt starts somewhere else, on the same points", low=1, high=2**32)
    points: int = setting(300, "How many points to simulate", low=20, high=20_000)
    columns: tuple[str, ...] = setting((), "Your table's columns to use; the first two are drawn")
    point: int = setting(0, "The point to follow; 0 is the one most in doubt at first", live=True, low=0, high=10**9)
    prior: float = setting(1.0, "Imaginary points that the prior gives each component", low=1e-6, high=1000)
    min_variance: float = setting(
        0.0, "c: the least variance of a pixel; 0 is a fifth of their average", live=True, low=0, high=1e12
    )
    classes: tuple[str, ...] = setting((), "The classes to tell apart; by default 3 and 5, or all of yours")
    label: str = setting("", "The column of your tables that holds the class; by default the last")
    restarts: int = setting(mixture.RESTARTS, "Random starts for each class's mixture", low=1, high=20)
    seed: int = setting(0, "Seeds the points and the starts", low=0, high=2**32)


def lower_bound(model: Mixture, data: Floats, shares: Floats) -> float:
    """Σ_i Σ_k q log(p(x, k) / q), for any (N, K) distribution q over each row's component."""
    held = shares > 0
    return float(shares[held] @ (model.log_joint(data)[held] - log(shares[held])))


def divergence(model: Mixture, data: Floats, shares: Floats) -> float:
    """Σ_i KL(q ‖ p(k | x)), worked out directly. It is what the bound lacks of the log-likelihood."""
    held, posterior = shares > 0, model.log_joint(data) - model.log_density(data)[:, None]
    return float(shares[held] @ (log(shares[held]) - posterior[held]))


def between(old: Mixture, new: Mixture, share: float) -> Mixture:
    """A model on the line from `old` (0) through `new` (1), straight in log-weights, means and covariance factors."""
    weights = np.maximum(old.weights, 1e-60) ** (1 - share) * np.maximum(new.weights, 1e-60) ** share
    first, second = np.linalg.cholesky(old.covariances), np.linalg.cholesky(new.covariances)
    factors, columns = first + share * (second - first), np.arange(first.shape[1])
    factors[:, columns, columns] = first[:, columns, columns] ** (1 - share) * second[:, columns, columns] ** share
    return Mixture(weights / weights.sum(), Gaussian(old.means + share * (new.means - old.means), factors @ factors.mT))


@dataclass(frozen=True)
class HalfStep:
    """After an E step, q is the posterior under `model`. After an M step it is still that under `source`."""

    phase: str
    iteration: int
    model: Mixture
    source: Mixture
    target: Mixture  # where this iteration's M step leads
    likelihood: float
    bound: float


class Alternation(Recording[Settings, HalfStep]):
    """One step is an E step or an M step."""

    def generate(self) -> Iterator[HalfStep]:
        self.problem = problem = self._prepare()
        stopping, data = em.Stopping(max_iterations=300, tolerance=1e-5), problem.data
        step = em.begin(problem, self._first_model(), stopping)
        self.doubtful = int(step.model.responsibilities(data).max(axis=1).argmin())
        while True:
            source, shares = step.model, step.model.responsibilities(data)
            target = problem.maximise(source, step.expectation.statistics)
            iteration, self.stop_reason = step.iteration + 1, step.stop_reason
            yield HalfStep(
                "E", iteration, source, source, target, step.log_likelihood, lower_bound(source, data, shares)
            )
            if step.stop_reason:
                return
            step = em.advance(problem, step, stopping)
            yield HalfStep(
                "M", iteration, target, source, target, step.log_likelihood, lower_bound(target, data, shares)
            )

    @property
    def point(self) -> int:
        return (self.settings.point - 1) % self.problem.observations if self.settings.point else self.doubtful

    def shares(self, state: int) -> Floats:
        """(N, K) the responsibilities in force."""
        return self.records[state].source.responsibilities(self.problem.data)

    def section(self, state: int, along: Floats) -> tuple[Floats, Floats, Floats]:
        """Places along this iteration's M step, with the log-likelihood and the bound at each."""
        now, data, shares, found = self.records[state], self.problem.data, self.shares(state), []
        for share in along:
            try:
                model = between(now.source, now.target, share)
            except InputError:  # beyond its ends, the line can reach a covariance too thin to use
                continue
            found.append((share, model.log_likelihood(data), lower_bound(model, data, shares)))
        places, likelihoods, bounds = np.reshape(found, (-1, 3)).T
        return places, likelihoods, bounds

    def _prepare(self) -> Clustering:
        settings = self.settings
        if not self.inputs.file:
            x = TRUTH.sample(settings.points, settings.seed).observations
            return mixture.prepare(x, covariance=settings.covariance, columns=("x1", "x2"))
        table = tables.read(self.inputs.file[0], self.inputs.reading)
        rows = observations.choose(table, settings.columns, emission="gaussian", note=self.notes.append).rows(table)
        self.notes.append(f"{rows.describe()}.")
        return mixture.prepare(rows.values, covariance=settings.covariance, columns=rows.titles)

    def _first_model(self) -> Mixture:
        settings, seed = self.settings, self.settings.seed + self.settings.attempt - 1
        [model] = self.problem.starts(settings.components, 1, seed)
        if settings.start == "k-means":
            return model
        alike = self.problem.pooled.select(np.zeros(settings.components, dtype=np.intp))
        generator = np.random.default_rng([seed, 1])
        return Mixture(model.weights, alike if settings.start == "alike" else alike.loosened(generator))


Pair = tuple[em.Step[Mixture], em.Step[Mixture]]


class Collapse(Recording[Settings, Pair]):
    """Maximum likelihood and MAP-EM from one start, in which a component lies near a stray point."""

    @cached_property
    def problems(self) -> tuple[Clustering, Clustering]:
        x = np.vstack([TRUTH.sample(40, self.settings.seed).observations, STRAY])
        options: dict[str, Any] = {"covariance": "spherical", "floor": LOWEST_FLOOR, "columns": ("x1", "x2")}
        return mixture.prepare(x, **options), mixture.prepare(x, prior=self.settings.prior, **options)

    def generate(self) -> Iterator[Pair]:
        start, stopping = (
            Gaussian([[-2.0, -1.0], [2.0, 0.5], [-4.5, 5.0]], [2.0, 3.0, 4.0], columns=("x1", "x2")),
            em.Stopping(60, 1e-5),
        )
        plain, guarded = self.problems
        first = em.begin(plain, Mixture([0.4, 0.55, 0.05], start.bounded(plain.data, floor=LOWEST_FLOOR)), stopping)
        start = start.bounded(plain.data, floor=LOWEST_FLOOR, prior=self.settings.prior)
        second = em.begin(guarded, Mixture(first.model.weights, start), stopping)
        yield first, second
        while not (first.stop_reason and second.stop_reason):
            first, second = em.advance(plain, first, stopping), em.advance(guarded, second, stopping)
            yield first, second
