"""Gaussian HMMs find regimes in measurements, and recover the models behind simulated ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Floats, Ints
from inferlab.core.emissions import Gaussian
from inferlab.core.emissions.gaussian import COVARIANCES
from inferlab.core.errors import InputError
from inferlab.core.experiments.race import Race, Racing
from inferlab.core.experiments.settings import setting
from inferlab.core.io import recordings
from inferlab.core.io.recordings import Measured
from inferlab.core.sequences import baum_welch
from inferlab.core.sequences.baum_welch import BaumWelch
from inferlab.core.sequences.hmm import HMM
from inferlab.core.sequences.regimes import matched

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Settings:
    columns: tuple[str, ...] = setting((), "The columns to use; by default, all the measurements")
    sequence: str = setting("", "A column whose values part the rows into sequences")
    sizes: tuple[int, ...] = setting((1, 2, 3, 4, 6, 8), "The numbers of states to train", low=1, high=32)
    states: int = setting(0, "The size on show; 0 is 4 for the weather, else BIC's choice", live=True, low=0, high=32)
    covariance: str = setting("full", "The form of each state's covariance", choices=COVARIANCES)
    floor: float = setting(0.0, "Least variance, as a share of each column's; 0 goes by its rounding", low=0, high=1)
    held_out: float = setting(0.25, "The share at the end that is kept for testing", low=0.05, high=0.9)
    restarts: int = setting(3, "Random starts for each model; the best is kept", low=1, high=20)
    pseudocount: float = setting(baum_welch.PSEUDOCOUNT, "Added to every expected transition", low=0, high=1000)
    tolerance: float = setting(1e-5, "Stop when an iteration gains less than this a row", low=0, high=1)
    length: int = setting(1000, "Steps in each simulated sequence", low=10, high=100_000)
    seed: int = setting(0, "Seeds the starts and the simulations", low=0, high=2**32)
    column: int = setting(1, "The column that the series shows", live=True, low=1, high=10_000)
    span: int = setting(0, "Rows on show; 0 goes by how long regimes last", live=True, low=0, high=10**9)
    first: int = setting(0, "The first row on show; 0 starts at the held-out rows", live=True, low=0, high=10**9)
    data_set: int = setting(1, "The data set whose ellipses are shown", live=True, low=1, high=100)

    def __post_init__(self) -> None:
        if not 1 <= len(self.sizes) <= 12:
            raise InputError("sizes must list from 1 to 12 numbers of states")


@dataclass(frozen=True)
class Learned:
    """The model that a step's statistics lead to, so that each of its numbers opens into them.

    Its state k is state order[k] of the step. It starts from its long-run shares, as suits data it has not seen.
    """

    problem: BaumWelch
    step: em.Step[HMM]
    order: Ints
    model: HMM
    data: Measured

    @cached_property
    def weights(self) -> Floats:
        """(T, K) the posterior over the training rows that the model was estimated from."""
        return np.asarray(self.step.expectation.statistics.weights[:, self.order])

    @cached_property
    def pairs(self) -> Floats:
        return np.asarray(self.step.expectation.statistics.pairs[np.ix_(self.order, self.order)])

    @cached_property
    def smoothed(self) -> Floats:
        """(T, K) over all the rows."""
        return np.concatenate(self.model.smooth(self.data.sequences))

    @cached_property
    def test(self) -> float:
        return self.model.log_likelihood(list(self.data.test))


def observed(sequences: Sequence[Floats]) -> int:
    return sum(int((~np.isnan(rows).all(axis=1)).sum()) for rows in sequences)


class _Training(Racing[Settings]):
    """Each group of restarts has its own data set, which `starts` puts in `sets`."""

    sets: list[Measured]

    @property
    def stopping(self) -> em.Stopping:
        return em.Stopping(tolerance=self.settings.tolerance)

    def arranged(self, place: int, model: HMM) -> Ints:
        """The order to show a group's states in: by the mean of the first column."""
        return np.argsort(model.emission.means[:, 0], kind="stable")

    def start(self) -> Race:
        self._learned: dict[int, Learned] = {}
        return super().start()

    def learned(self, state: Race, place: int) -> Learned:
        """From the leading restart of a group."""
        step, problem = em.best(state[place]), self.problems[place]
        if place not in self._learned or self._learned[place].step is not step:
            model = problem.maximise(step.model, step.expectation.statistics)
            order = self.arranged(place, model)
            model = model.reordered(order)
            self._learned[place] = Learned(problem, step, order, model.with_start(model.stationary()), self.sets[place])
        return self._learned[place]

    def _read(self) -> list[Measured]:
        settings, inputs = self.settings, self.inputs
        choice = settings.columns, settings.sequence, settings.held_out
        return recordings.read(
            inputs.file[0], next(iter(inputs.test), None), inputs.reading, *choice, self.notes.append
        )

    def _prepare(self, data: Measured) -> BaumWelch:
        if not (observed(data.train) and observed(data.test)):
            raise InputError("there are too few rows with values to train and test on; give a longer file")
        settings = self.settings
        options: dict[str, Any] = {"covariance": settings.covariance, "floor": settings.floor or None}
        return baum_welch.prepare(
            list(data.train), emission="gaussian", columns=data.names, pseudocount=settings.pseudocount, **options
        )


class Survey(_Training):
    """Models of several sizes learn the weather, or the user's table."""

    def starts(self) -> list[list[HMM]]:
        settings = self.settings
        if self.inputs.test and not self.inputs.file:
            raise InputError("--test needs a file to train on too; give one")
        self.data = self._read()[0] if self.inputs.file else recordings.weather(settings.columns, settings.held_out)
        self.sizes, problem = sorted(set(settings.sizes)), self._prepare(self.data)
        self.sets, self.problems = [self.data] * len(self.sizes), [problem] * len(self.sizes)
        return [problem.starts(size, settings.restarts, settings.seed) for size in self.sizes]

    @property
    def unit(self) -> str:
        return "row" if self.inputs.file else "day"

    def shown(self, state: Race) -> int:
        """The place in `sizes` of the model on show."""
        if self.inputs.file and not self.settings.states:
            return int(np.argmax([fit.bic for fit in self.fits(state)]))
        return int(np.abs(np.array(self.sizes) - (self.settings.states or 4)).argmin())

    @property
    def column(self) -> int:
        return (self.settings.column - 1) % len(self.data.names)

    def window(self, state: Race) -> range:
        """The rows on show: by default two years of days, or more until it holds some sixty changes of regime."""
        model, length = self.learned(state, self.shown(state)).model, len(self.data.values)
        changes, span = 1 - model.start @ np.diag(model.transition), 730
        while span < length and span * changes < 60:
            span *= 4
        span = min(max(self.settings.span or span, 2), length)
        first = min(self.settings.first - 1 if self.settings.first else self.data.first_test, length - span)
        return range(first, first + span)

    @cached_property
    def calendar(self) -> tuple[Sequence[str], Ints]:
        """Twelve periods, and each row's: months if the rows have dates that cover them all, else equal parts."""
        dates = [re.match(r"\d{4}[-/](\d\d?)\b", label) for label in self.data.labels or ()]
        months, length = [int(date[1]) - 1 if date else -1 for date in dates], len(self.data.values)
        if set(months) == set(range(12)):
            return MONTHS, np.array(months)
        parts = min(12, length)
        return [str(part + 1) for part in range(parts)], np.arange(length) * parts // length


def generators() -> list[HMM]:
    """Three models in the plane. The last two have the same Gaussians, and differ only in how they move."""
    tilted = [[[1.0, 0.6], [0.6, 0.8]], [[0.5, 0.0], [0.0, 1.4]], [[1.3, -0.7], [-0.7, 0.8]], [[1.2, 0.0], [0.0, 0.4]]]
    corners = Gaussian([[-3.5, -2.0], [-1.5, 2.0], [2.0, 2.5], [3.0, -2.0]], tilted)
    diamond = Gaussian([[-3.5, 0.0], [-0.5, 2.5], [0.5, -2.5], [3.5, 0.0]], tilted[::-1])
    sticky, circling = 0.88 * np.eye(4) + 0.03, 0.8 * np.eye(4)[[1, 3, 0, 2]] + 0.05
    start = np.full(4, 0.25)
    return [HMM(start, sticky, corners), HMM(start, sticky, diamond), HMM(start, circling, diamond)]


class Recovery(_Training):
    """A model learns each of several data sets whose true models are known, or were not given.

    The user's file is used if it holds several data sets or comes with models. Otherwise the data is simulated.
    """

    def starts(self) -> list[list[HMM]]:
        settings, inputs = self.settings, self.inputs
        self.truths = [model for path in inputs.model for model in recordings.true_models(path)]
        self.sets = self._read() if inputs.file else []
        self.simulated = len(self.sets) <= (not self.truths)
        if self.simulated:
            self.truths = self.truths or generators()
            self.sets = [self._simulate(model, place) for place, model in enumerate(self.truths)]
        if self.truths and len(self.truths) != len(self.sets):
            raise InputError(f"there are {len(self.truths)} true models for {len(self.sets)} data sets; give one each")
        if len({len(data.names) for data in self.sets} | {model.emission.width for model in self.truths}) > 1:
            raise InputError("the models and the data sets differ in their numbers of columns; make them alike")
        self.problems = list(map(self._prepare, self.sets))
        sizes = [model.states for model in self.truths] or [settings.states or 4] * len(self.sets)
        return [
            [_loose_start(problem, size, generator) for generator in em.generators(settings.seed, settings.restarts, n)]
            for n, (problem, size) in enumerate(zip(self.problems, sizes, strict=True))
        ]

    def arranged(self, place: int, model: HMM) -> Ints:
        if not self.truths:
            return super().arranged(place, model)
        return matched(self.truths[place].emission, model.emission)[1]

    @property
    def shown(self) -> int:
        return (self.settings.data_set - 1) % len(self.sets)

    def scores(self, models: Sequence[HMM]) -> Floats:
        """(2, data sets, models) the log-likelihoods of the training data, then of the test data."""
        parts = [data.train for data in self.sets], [data.test for data in self.sets]
        return np.array([[[model.log_likelihood(list(x)) for model in models] for x in part] for part in parts])

    @cached_property
    def true_scores(self) -> Floats:
        return self.scores(self.truths)

    def _simulate(self, model: HMM, place: int) -> Measured:
        generator = np.random.default_rng([self.settings.seed, place, 1])
        train, test = (model.sample(self.settings.length, generator).observations for _ in range(2))
        return Measured(model.emission.columns or tuple(f"y{c + 1}" for c in range(train.shape[1])), [train], [test])


def _loose_start(problem: BaumWelch, states: int, generator: np.random.Generator) -> HMM:
    """Wide Gaussians near the middle of the data. k-means would leave EM little to be seen doing."""
    model = problem.symmetric(states)
    return HMM(model.start, model.transition, model.emission.loosened(generator))
