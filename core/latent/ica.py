"""Independent component analysis: given mixtures x = A s of independent sources, find W so that W x recovers s."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import em, parallel
from inferlab.core.arrays import Bools, Floats, frozen, numbers
from inferlab.core.errors import InputError, require_memory, unknown
from inferlab.core.latent import infomax, pca

METHODS = ("extended", "bell-sejnowski")
RATES = (0.1, 0.1, 0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.01, 0.01, 0.005, 0.005, 0.002, 0.002, 0.001, 0.001)
TOLERANCE, MAX_ITERATIONS = 1e-5, 500
LOUDNESS = 0.5  # the root mean square that Bell-Sejnowski scales the data to, which suits those rates
CLEARLY = 4.0  # standard errors from a Gaussian at which an output counts as peaked or flat
_SETTLED = 0.1  # the largest gradient at which annealing is taken to have reached a maximum
_ENOUGH = 5000  # with fewer samples, the passes are too short to be trusted

StopReason = Literal["converged", "max_iterations", "stalled", "annealed"]

# A glitch is over ten times the usual size, and alone holds a fiftieth of the variance in its direction.
_FAR, _LEVERAGE, _ALIGNED, _MOST_GLITCHES = 100, 0.02, 0.995, 0.01


@dataclass(frozen=True, eq=False)
class ICA:
    """sources = unmixing (x - mean), in the units of the data as given."""

    mean: Floats  # (channels,)
    unmixing: Floats  # W, (sources, channels)
    mixing: Floats  # A, (channels, sources): its inverse

    def separate(self, x: ArrayLike) -> Floats:
        """(samples, sources) from (samples, channels). A sample with a gap gives NaN."""
        rows = numbers(x, pca.TABLE_NEEDED)
        if rows.shape[-1:] != self.mean.shape:
            raise InputError(f"the data has shape {rows.shape}; give samples of {len(self.mean)} channels")
        return np.asarray((rows - self.mean) @ self.unmixing.T)

    def mix(self, sources: ArrayLike) -> Floats:
        """The way back. Zero a source first to take it out of the channels."""
        return np.asarray(np.asarray(sources) @ self.mixing.T + self.mean)


@dataclass(frozen=True)
class Update:
    """The last one-sample update of a Bell-Sejnowski pass."""

    before: Floats  # W
    sample: Floats  # x, centred
    rate: float


@dataclass(frozen=True)
class Step:
    """W as the algorithm holds it, with its outputs in no particular order or scale."""

    iteration: int
    unmixing: Floats  # for the centred data, in its own units
    flat: Bools  # which outputs have the flat density
    log_densities: Floats  # the mean of log p(y[i])
    log_likelihood: float  # of one sample
    gradient: Floats  # I - mean(ψ(y) yᵀ), which is 0 at a maximum
    stop_reason: StopReason | None
    update: Update | None = None


@dataclass(frozen=True)
class Fit:
    """The model's sources have unit variance and come loudest first, each positive in the channel it most affects."""

    model: ICA
    history: tuple[float, ...]  # the log-likelihood of one sample after each iteration
    stop_reason: StopReason | None
    observations: int
    shapes: tuple[str, ...]  # peaked, flat or Gaussian, for each source
    notes: tuple[str, ...]


class Mixtures:
    """Checked and centred data, and its whitening. Samples with a gap, and a few wild ones, are left out."""

    def __init__(self, x: ArrayLike, sources: int | None = None) -> None:
        table = _checked(x)
        complete = ~np.isnan(table).any(axis=0)
        self.signals: Floats = table if complete.all() else table[:, complete]  # channels by samples
        self.mean = np.zeros(len(table))
        rank, whole = self._whiten(sources), int(complete.sum())
        while (wild := self._glitches()).any() and whole - self.samples + wild.sum() <= _MOST_GLITCHES * whole:
            self.signals = self.signals[:, ~wild]
            rank = self._whiten(sources)
        self.notes: list[str] = []
        if skipped := table.shape[1] - whole:
            self.notes.append(f"Samples with a gap were left out: {skipped:,} of {table.shape[1]:,}.")
        if whole > self.samples:
            self.notes.append(f"Wild samples, such as clicks, were left out of the fit: {whole - self.samples:,}.")
        if sources is None and rank < self.channels:
            self.notes.append(
                f"Some channels are constant or follow from the others, so {self.channels} hold {rank} sources."
            )

    def _whiten(self, sources: int | None) -> int:
        """Centre the signals and find their whitening. Returns their rank."""
        self.channels, self.samples = self.signals.shape
        if self.samples <= self.channels:
            raise InputError(
                f"there are {self.samples:,} complete samples of {self.channels:,} channels, and ICA needs many more "
                "samples than channels; if each row is a channel, transpose the table"
            )
        varying = ~pca.constant(self.signals.T)
        centre = self.signals.mean(axis=1)
        self.mean += centre
        self.signals -= centre[:, None]
        self.signals[~varying] = 0
        self.scale = np.where(varying, np.sqrt(np.vecdot(self.signals, self.signals) / self.samples), 1.0)
        axes = pca.decompose(self.signals.T, self.scale)
        if axes.rank < 2:
            raise InputError("the channels are constant or copies of one signal; give at least two different mixtures")
        self.sources = axes.rank if sources is None else sources
        if not 2 <= self.sources <= axes.rank:
            raise InputError(f"cannot find {sources} sources in these channels; choose from 2 to {axes.rank}")
        kept = axes.components[: self.sources]
        spreads = np.sqrt(axes.variances[: self.sources] * (1 - 1 / self.samples))
        self.whitening: Floats = kept / spreads[:, None] / self.scale
        self.colouring: Floats = self.scale[:, None] * kept.T * spreads  # the inverse of the whitening
        self._log_stretch = np.linalg.slogdet(np.linalg.qr(self.colouring).R).logabsdet
        return axes.rank

    def _glitches(self) -> Bools:
        """Samples so far out that each bends the whitening, unless several line up, as a spiky source's do."""
        white = self.whitening @ self.signals
        sizes = np.einsum("ij,ij->j", white, white)
        wild: Bools = sizes > max(_FAR * self.sources, _LEVERAGE * self.samples)
        directions = white[:, wild] / np.sqrt(sizes[wild])
        wild[wild] = (np.abs(directions.T @ directions) > _ALIGNED).sum(axis=1) < 3
        if wild.any() and np.linalg.eigvalsh(np.cov(white[:, ~wild]))[0] < 1e-12:
            wild[:] = False  # a whole direction is heard only in these samples, so they are a source
        return wild

    def log_volume(self, unmixing: Floats) -> float:
        """log|det W|, within the directions kept if there are fewer sources than channels."""
        return float(np.linalg.slogdet(unmixing @ self.colouring).logabsdet - self._log_stretch)

    def standardised(self, unmixing: Floats) -> Floats:
        """W with its rows scaled to give outputs of unit variance."""
        return np.asarray(unmixing / np.linalg.norm(unmixing @ self.colouring, axis=1, keepdims=True))

    def peakedness(self, unmixing: Floats) -> Floats:
        """How far each output is from a Gaussian, in standard errors: above zero if peaked, below if flat."""
        return infomax.peakedness(self.standardised(unmixing), self.signals)

    def measure(self, unmixing: Floats) -> Step:
        """Any W as a step 0, with the logistic density for every output."""
        return self._step(0, unmixing, self._logistic(unmixing), None)

    def steps(
        self,
        method: str = "extended",
        seed: int = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float | None = TOLERANCE,
        rates: Sequence[float] = RATES,
        warm_start: bool = True,
    ) -> Iterator[Step]:
        """The starting point, then each iteration. With `warm_start`, `extended` begins as `infomax.warmed` says."""
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        random, stopping = em.generators(seed, 1)[0], em.Stopping(max_iterations, tolerance)
        source = self._extended(random, stopping, warm_start) if method == "extended" else self._annealed(random, rates)
        while True:
            with parallel.single_blas():
                step = next(source)
            yield step
            if step.stop_reason:
                return

    def summarise(self, step: Step, history: Sequence[float] = ()) -> Fit:
        """A step's W in its conventional order, sign and scale, and what the user should know about it."""
        unmixing = self.standardised(step.unmixing)
        mixing = self.colouring @ np.linalg.inv(unmixing @ self.colouring)
        loadings = mixing / self.scale[:, None]
        signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(self.sources)])
        order = np.argsort(-(loadings**2).sum(axis=0))
        model = ICA(frozen(self.mean), frozen((signs[:, None] * unmixing)[order]), frozen((mixing * signs)[:, order]))
        shapes = tuple(map(shape, self.peakedness(model.unmixing)))
        notes = (*self.notes, *_warnings(step, shapes, self.samples))
        return Fit(model, tuple(history), step.stop_reason, self.samples, shapes, notes)

    def _step(
        self,
        iteration: int,
        unmixing: Floats,
        point: infomax.Point,
        reason: StopReason | None,
        update: Update | None = None,
    ) -> Step:
        likelihood = self.log_volume(unmixing) + float(point.log_densities.sum())
        return Step(iteration, unmixing, point.flat, point.log_densities, likelihood, point.gradient, reason, update)

    def _logistic(self, unmixing: Floats) -> infomax.Point:
        covariance = self.colouring @ self.colouring.T
        return infomax.evaluate(unmixing, np.zeros(len(unmixing), bool), self.signals, covariance)

    def _extended(self, random: np.random.Generator, stopping: em.Stopping, warm_start: bool) -> Iterator[Step]:
        white, rotation = self.whitening @ self.signals, np.linalg.qr(random.standard_normal((self.sources,) * 2)).Q
        climber = infomax.warmed(white, rotation, random) if warm_start else infomax.Climber(white, rotation)
        for iteration in itertools.count():
            point = climber.point
            reason: StopReason | None = None
            if stopping.tolerance is not None and np.abs(point.gradient).max() <= stopping.tolerance:
                reason = "converged"
            elif iteration >= stopping.max_iterations:
                reason = "max_iterations"
            elif not climber.step():
                reason = "stalled"
            yield self._step(iteration, point.unmixing @ self.whitening, point, reason)

    def _annealed(self, random: np.random.Generator, rates: Sequence[float]) -> Iterator[Step]:
        """W starts as the identity on data scaled to `LOUDNESS`."""
        from inferlab.core.latent import bell_sejnowski

        if self.sources < self.channels:
            raise InputError(
                f"bell-sejnowski finds one source a channel, not {self.sources} in {self.channels}; use extended"
            )
        if not (len(rates) and all(0 < rate < math.inf for rate in rates)):
            raise InputError("rates must list at least one learning rate, each above 0")
        unit = math.sqrt(np.mean(self.signals**2)) / LOUDNESS
        samples, unmixing = np.ascontiguousarray(self.signals.T / unit), np.eye(self.channels)
        yield self.measure(unmixing / unit)
        for count, rate in enumerate(map(float, rates), start=1):
            order = random.permutation(self.samples)
            before = bell_sejnowski.visit(unmixing, samples, order[:-1], rate)
            unmixing = bell_sejnowski.visit(before, samples, order[-1:], rate)
            if not np.abs(unmixing).max() < 1e50:
                raise InputError(f"W blew up at a learning rate of {rate:g}; use smaller rates")
            update = Update(before / unit, self.signals[:, order[-1]], rate / unit**2)
            point = self._logistic(unmixing / unit)
            yield self._step(count, point.unmixing, point, "annealed" if count == len(rates) else None, update)


def _checked(x: ArrayLike) -> Floats:
    """A copy of the data, as channels by samples."""
    table = numbers(x, pca.TABLE_NEEDED)
    if table.ndim != 2 or table.shape[1] < 2:
        raise InputError(f"the data has shape {table.shape}; ICA needs samples by channels, with at least 2 channels")
    if (huge := np.abs(table) > 1e100).any():
        row, column = np.argwhere(huge)[0]
        raise InputError(f"sample {row + 1} of channel {column + 1} is {table[row, column]:g}; remove or blank it")
    require_memory(32.0 * table.size, "ICA of these signals", "use a shorter stretch")
    return np.array(table.T, order="C")


def shape(peakedness: float) -> str:
    return "peaked" if peakedness > CLEARLY else "flat" if peakedness < -CLEARLY else "Gaussian"


def _warnings(step: Step, shapes: Sequence[str], samples: int) -> Iterator[str]:
    def numbered(kind: str) -> str:
        return ", ".join(str(place) for place, found in enumerate(shapes, start=1) if found == kind)

    if shapes.count("Gaussian") > 1:
        yield (
            f"Sources {numbered('Gaussian')} cannot be told from Gaussian noise, so they may still be mixed with each "
            "other."
        )
    if step.stop_reason == "annealed" and "flat" in shapes:
        yield f"The logistic rule cannot separate flat sources (here: {numbered('flat')}); use the extended method."
    if step.stop_reason == "annealed" and (samples < _ENOUGH or np.abs(step.gradient).max() > _SETTLED):
        yield "The rates may have run out before W reached a maximum; use the extended method."
    if step.stop_reason == "max_iterations":
        yield "W was still changing at the last iteration; allow more."


def fit(
    x: ArrayLike,
    sources: int | None = None,
    *,
    method: str = "extended",
    seed: int = 0,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = TOLERANCE,
    rates: Sequence[float] = RATES,
    progress: Callable[[Step], None] = lambda step: None,
) -> Fit:
    """ICA of (samples, channels), finding as many sources as the channels hold unless told.

    `extended` whitens, then takes quasi-Newton steps until no entry of the gradient exceeds `tolerance`.
    `bell-sejnowski` makes one shuffled pass at each of `rates`, and suits peaked sources only.
    """
    with parallel.single_blas():
        mixtures, history = Mixtures(x, sources), []
        for step in mixtures.steps(method, seed, max_iterations, tolerance, rates):
            history.append(step.log_likelihood)
            progress(step)
        return mixtures.summarise(step, history[1:])


def fit_steps(x: ArrayLike, sources: int | None = None, **options: Any) -> Iterator[Step]:
    """Every iteration that `fit` would make."""
    with parallel.single_blas():
        return itertools.islice(Mixtures(x, sources).steps(**options), 1, None)


def amari_sums(product: ArrayLike) -> tuple[Floats, Floats]:
    """For each row of W A, then each column: its entries' total size over its largest, less 1.

    Rows are first scaled to a largest entry of 1, so that the outputs' scales do not matter.
    """
    sizes = np.abs(np.asarray(product, dtype=float))
    sizes = sizes / sizes.max(axis=1, keepdims=True)
    return sizes.sum(axis=1) - 1, sizes.sum(axis=0) / sizes.max(axis=0) - 1


def amari_distance(product: ArrayLike) -> float:
    """How far W A is from a scaled permutation: 0 if every output is one source, and 1 at worst."""
    rows, columns = amari_sums(product)
    return float((rows.sum() + columns.sum()) / (2 * len(rows) * (len(rows) - 1)))
