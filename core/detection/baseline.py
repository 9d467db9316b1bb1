"""What a series usually does, learned from its quiet rows, as steps that turn it into independent N(0, 1) scores.

    value → steadied → less its cycle → less its forecast → normal score → less that score's forecast → scaled

Only a slow series has a forecast of its values; ranks alone would hide a jump inside its wide range.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import inlined, kernel

LAGS = 10
RATES = (1 / 4, 1 / 16, 1 / 64)  # of the moving averages that follow a drift beneath noise
MEMORY = LAGS + len(RATES)
CLIP = 3.0  # no one row counts for more than this many standard deviations
CYCLES = 3  # needed to learn a cycle's shape

SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")

_SURCHARGE = np.repeat([0, 4], [LAGS, len(RATES)])  # a drift imagined in noise would hide a small shift
_EXACT = 1e-5
_NORMAL = NormalDist()
_KNOTS = np.array([_NORMAL.cdf(score) for score in np.linspace(-3.6, 3.6, 37)])


@inlined
def remember(memory: Floats, value: float) -> None:
    for lag in range(LAGS - 1, 0, -1):
        memory[lag] = memory[lag - 1]
    memory[0] = value
    for place, rate in enumerate(RATES):
        memory[LAGS + place] += rate * (value - memory[LAGS + place])


@kernel
def _memories(values: Floats, start: float, table: Floats) -> None:
    """Row t becomes the memory before values[t], and then that value. The last row is the memory after them all."""
    for place in range(MEMORY):
        table[0, place] = start
    for t in range(len(values)):
        for place in range(MEMORY):
            table[t + 1, place] = table[t, place]
        table[t, MEMORY] = values[t]
        remember(table[t + 1], values[t])


def memories(values: Floats, start: float) -> Floats:
    table = np.empty((len(values) + 1, MEMORY + 1))
    _memories(values, start, table)
    return table


@dataclass(frozen=True)
class Forecast:
    """next value = mean + weights · memory, where the memory holds lags and moving averages of value - mean."""

    mean: float
    weights: Floats
    memory: Floats  # after the last value
    errors: Floats  # on the values that it was fitted to
    unexplained: float  # their share of the variance
    hint: float = 0.0  # of a drift that did not pay its way: its t statistic

    @classmethod
    def constant(cls, values: Floats, mean: float) -> "Forecast":
        return cls(mean, np.zeros(MEMORY), np.zeros(MEMORY), values - mean, 1.0)

    @classmethod
    def fit(cls, values: Floats) -> "Forecast":
        """Least squares, adding terms while they pay their way under BIC.

        A negative weight must pay more: chosen by chance, it would magnify slow swings and so raise false alarms.
        """
        mean, count = float(values.mean()), len(values)
        table = memories(values - mean, float(values[:5].mean()) - mean)
        warm = min(LAGS, count // 5)  # the first rows have no past to speak of
        gram = table[warm:-1].T @ table[warm:-1]
        left = gram.copy()
        chosen: list[int] = []
        hint = 0.0
        while len(chosen) < min(count // 15, 8) and left[-1, -1] > 1e-14 * gram[-1, -1]:
            sizes = np.diag(left)[:-1]
            gains = (
                left[-1, :-1] / np.where(sizes > 1e-12 * gram[-1, -1], sizes, np.inf) * (left[-1, :-1] / left[-1, -1])
            )
            worth = -count * np.log1p(-np.minimum(gains, 1 - 1e-15)) - math.log(count)
            worth -= _SURCHARGE + 6 * (left[-1, :-1] < 0)
            best = int(worth.argmax())
            if worth[best] <= 0:
                hint = math.sqrt(count * max(0.0, float((gains * np.sign(left[-1, :-1]))[LAGS:].max())))
                break
            chosen.append(best)
            left -= np.outer(left[best], left[best] / left[best, best])
        if not chosen:
            return replace(cls.constant(values, mean), hint=hint)
        weights = np.zeros(MEMORY)
        weights[chosen] = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, -1])
        errors = table[:-1] @ np.append(-weights, 1.0)
        errors[:warm] = errors[warm : 2 * warm]
        return cls(mean, weights, table[-1, :-1].copy(), errors, max(left[-1, -1] / gram[-1, -1], 1e-14), hint)

    @property
    def drifts(self) -> bool:
        return bool(self.weights[LAGS:].any())

    def filtered(self, centred: Floats, start: float) -> Floats:
        """The errors that these weights make on other values."""
        return np.asarray(memories(centred, start)[:-1] @ np.append(-self.weights, 1.0))


def normal_scores(ordered: Floats, resolution: float) -> tuple[Floats, Floats]:
    """Knots of a map that makes sorted values normal. It runs on in straight lines beyond them.

    Tied values get the mean of the scores that they span. Their variance is then below 1, and is left so: by Jensen's
    inequality they alarm less often than ties broken at random would, and a constant series never does.
    """
    count = len(ordered)
    knots = np.unique(ordered[(_KNOTS * count).astype(int)])
    lows, highs = (np.searchsorted(ordered, knots, side) / count for side in SIDES)

    def density(share: float) -> float:
        return _NORMAL.pdf(_NORMAL.inv_cdf(share)) if 0 < share < 1 else 0.0

    scores = [
        (density(low) - density(high)) / (high - low) if high - low > 1.5 / count else _NORMAL.inv_cdf((low + high) / 2)
        for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]
    reach = 10 * (float(ordered.std()) or resolution / CLIP)
    return np.array([knots[0] - reach, *knots, knots[-1] + reach]), np.array([scores[0] - 10, *scores, scores[-1] + 10])


def far_limit(deviations: Floats, resolution: float, chance: float) -> float:
    """The size that a new deviation exceeds with at most about this chance, even if the tail is a power law.

    With m sizes above u, whose logs exceed log u by g in all, a Pareto tail gives P(size > s) = (m / n) ×
    (1 + log(s / u) / g)^-m, which allows for the error in g. Lighter tails make that an overestimate, so
    where many rows show a kurtosis below 4, the tail is taken to be no heavier than Student's with 10 degrees.
    """
    # A rounded series' deviations from a forecast bunch near whole steps, and would pass for a tail that ends there.
    count, sizes = len(deviations), np.sort(np.abs(deviations / resolution).round()) * resolution
    tail = min(max(count // 16, 8), 80)
    # A few past faults must not hide the next.
    sizes = np.minimum(sizes, 1.5 * sizes[-1 - count // 500] + 2 * resolution)
    # Counts are spread evenly over their step and moved away from 0, where ratios would mean nothing.
    offset = 4 * resolution
    top = sizes[-tail - 1 :]
    below, upto = np.searchsorted(sizes, top, "left"), np.searchsorted(sizes, top, "right")
    top = top + offset + resolution * ((np.arange(count - tail - 1, count) - below + 0.5) / (upto - below) - 0.5)
    excess = float(np.log(top[1:] / top[0]).sum())
    growth = excess * (max(tail / count / chance, 1.0) ** (1 / tail) - 1)
    limit = float(top[0]) * math.exp(min(growth, 50.0)) - offset
    squares = (sizes / (sizes[-1] or 1.0)) ** 2
    if count >= 200 and np.mean(squares**2) < 4 * np.mean(squares) ** 2:
        limit = min(limit, float(sizes[-1]) * math.sqrt(np.mean(squares)) * 2.3 * chance**-0.1)
    return max(limit, 2.5 * resolution)


def cycle_of(values: Floats, rows: Ints, period: int) -> tuple[Floats, Floats]:
    """The mean shape of a cycle, and the values less the shape as the other cycles give it.

    Harmonics that do not stand out from the noise are dropped. Leaving each value's own cycle out makes what remains
    as large as it will be on new rows.
    """
    phases, turns = rows % period, (rows - rows[0]) // period
    centred = values - values.mean()
    counts = np.bincount(phases, minlength=period)
    known = np.flatnonzero(counts)
    means = np.bincount(phases, centred, period)[known] / counts[known]
    shape = np.interp(np.arange(period), known, means, period=period)
    own = np.zeros((int(turns[-1]) + 1, period))
    own[turns, phases] = (centred - shape[phases]) / np.maximum(counts[phases] - 1, 1)
    pulls, harmonics = np.fft.rfft(own), np.fft.rfft(shape)  # how far each cycle pulls the mean
    noise = float(np.median((np.abs(pulls) ** 2).sum(axis=0)))
    kept = np.abs(harmonics) ** 2 > math.log(period + 1) * noise
    smooth, pull = np.fft.irfft(harmonics * kept, period), np.fft.irfft(pulls * kept, period)
    edges = np.abs(shape - smooth) > 5 * np.median(np.abs(shape - smooth))  # which smoothing would blunt
    smooth, pull = np.where(edges, shape, smooth), np.where(edges, own, pull)
    return smooth, values - smooth[phases] + pull[turns, phases]


def without_outliers(values: Floats) -> Floats:
    """Lone wild values pulled in, so that one of them cannot ruin a least-squares fit."""
    padded = np.concatenate([values[2:3], values, values[-3:-2]])
    before, after = padded[:-2], padded[2:]
    median = np.clip(values, np.minimum(before, after), np.maximum(before, after))
    gaps = values - median
    place = -3 - len(values) // 100
    usual = 2.5 * float(np.partition(np.abs(np.diff(values)), place)[place])
    return np.where(np.abs(gaps) > usual, median + np.sign(gaps) * usual, values) if usual else values


def resolution_of(ordered: Floats) -> float:
    """The step between the values that a series can take: 1 for counts, and next to nothing for measurements."""
    steps = np.diff(ordered)
    floor = 1e-12 * max(abs(float(ordered[0])), abs(float(ordered[-1]))) or 1.0
    if (steps := steps[steps > floor]).size:
        return float(steps.min())
    return 1.0 if float(ordered[0]).is_integer() and abs(ordered[0]) < 1e9 else floor


@dataclass(frozen=True)
class Steadier:
    """A root or a logarithm, for a series such as traffic or latency whose noise grows with its level.

    Both are defined for any value: the logarithm is asinh(value / unit), which is straight near 0.
    """

    kind: str = "none"
    unit: float = 1.0

    @classmethod
    def fit(cls, values: Floats) -> "Steadier":
        def growth(steadier: Steadier) -> float:
            """The correlation of a forecast with the size of its error."""
            steadied = steadier.apply(values)
            forecast = Forecast.fit(steadied)
            if forecast.unexplained > 0.8:
                return 0.0
            sizes, levels = np.abs(forecast.errors), steadied - forecast.errors
            return float(np.corrcoef(sizes, levels)[0, 1]) if sizes.std() else 0.0

        if values.min() < 0 or growth(cls()) < max(0.15, 3 / math.sqrt(len(values))):
            return cls()
        unit = float(np.min(values, where=values > 0, initial=np.inf)) / 2
        return min((cls("root"), cls("log", unit)), key=lambda steadier: abs(growth(steadier)))

    def apply(self, values: Floats) -> Floats:
        if self.kind == "root":
            return np.copysign(np.sqrt(np.abs(values)), values)
        return np.arcsinh(values / self.unit) if self.kind == "log" else values

    def undo(self, value: float) -> float:
        if self.kind == "root":
            return value * abs(value)
        return math.sinh(min(max(value, -700), 700)) * self.unit if self.kind == "log" else value


@dataclass(frozen=True)
class Baseline:
    level: Forecast  # of the values; its errors are the deviations
    slow: bool  # whether it drifts, or its past explains half of its variance
    resolution: float
    knots: Floats
    scores: Floats
    whitener: Forecast  # of the scores
    scale: float
    innovations: Floats  # the scaled, clipped result on the rows that it was learned from
    tied: bool  # whether so many values are equal that a fall in spread cannot be told
    spread: float  # the standard deviation of the values

    @classmethod
    def fit(cls, values: Floats, rounding: float = 0.0) -> "Baseline":
        """`rounding` is the resolution that the values had before any were moved to a new level."""
        ordered = np.sort(values)
        resolution, median = resolution_of(ordered), float(ordered[len(values) // 2])
        level = Forecast.constant(values, median)
        knots, scores = normal_scores(ordered - median, resolution)
        normal = np.interp(level.errors, knots, scores)
        whitener, tied = Forecast.fit(normal), float(normal.var()) < 0.85
        slow = whitener.unexplained < 0.5 or (whitener.drifts and not tied)
        if slow:
            level, resolution = Forecast.fit(values), max(resolution, rounding)
            tied |= float(level.errors.std()) < 0.8 * resolution  # it rests on one value for rows on end
            if level.unexplained < _EXACT**2:  # a counter, say: all that is left is rounding
                level, tied = replace(level, errors=np.zeros(len(values))), True
                resolution = max(resolution, 30 * _EXACT * float(values.std()))
            knots, scores = normal_scores(np.sort(level.errors), resolution)
            whitener = Forecast.fit(np.interp(level.errors, knots, scores))
        # Fitted weights understate how slow a series is, the more so the fewer rows there are.
        terms = int(np.count_nonzero([level.weights, whitener.weights]))
        scale = math.sqrt(whitener.unexplained) * (1 + 1.5 * math.sqrt(min(terms, 2) / len(values)))
        innovations = np.clip(whitener.errors / scale, -CLIP, CLIP)
        return cls(level, slow, resolution, knots, scores, whitener, scale, innovations, tied, float(values.std()))
