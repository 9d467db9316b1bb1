"""Wald's sequential probability ratio test between two simple hypotheses.

    L[n] = Σ log f1(x[i]) / f0(x[i]);   stop for H1 when L[n] ≥ upper, and for H0 when L[n] ≤ lower

The false-alarm rate α is P0(accept H1), and the miss rate β is P1(accept H0).
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Bools, Floats, Ints, log, numbers
from inferlab.core.errors import InputError

_NUMBERS_NEEDED = "the test takes numbers; leave out any other samples"
_ROUNDING = 1e-12  # a walk on a lattice must be able to land exactly on a threshold


@dataclass(frozen=True)
class Gaussian:
    """H0: N(null, deviation²) against H1: N(alternative, deviation²)."""

    null: float = 0.0
    alternative: float = 1.0
    deviation: float = 1.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.null - self.alternative) and 0 < self.deviation < math.inf):
            raise InputError("the means must be finite, and the standard deviation above 0")
        _check_apart(self, "mean")

    def log_ratio(self, x: ArrayLike) -> Floats:
        middle = (self.null + self.alternative) / 2
        return (numbers(x, _NUMBERS_NEEDED) - middle) * (self.alternative - self.null) / self.deviation**2

    def sample(self, truth: int, shape: int | tuple[int, int], random: np.random.Generator) -> Floats:
        return random.normal((self.null, self.alternative)[truth], self.deviation, shape)

    def drift(self, truth: int) -> float:
        """The mean log ratio of one sample: a Kullback-Leibler divergence, with a sign."""
        return float(self.log_ratio((self.null, self.alternative)[truth]))

    def fixed_size(self, false_alarm_rate: float, miss_rate: float) -> int:
        """The fewest samples with which a test of fixed size has these error rates."""
        distance = max(-sum(map(NormalDist().inv_cdf, (false_alarm_rate, miss_rate))), 0.0)
        return max(1, math.ceil((distance * self.deviation / (self.alternative - self.null)) ** 2))


@dataclass(frozen=True)
class Bernoulli:
    """H0: P(1) = null against H1: P(1) = alternative."""

    null: float = 0.4
    alternative: float = 0.6

    def __post_init__(self) -> None:
        if not (0 <= self.null <= 1 and 0 <= self.alternative <= 1):
            raise InputError(f"chances lie between 0 and 1, unlike {self.null:g} and {self.alternative:g}")
        _check_apart(self, "chance")

    def log_ratio(self, x: ArrayLike) -> Floats:
        x = numbers(x, _NUMBERS_NEEDED)
        if ((x != 0) & (x != 1)).any():
            raise InputError(f"a Bernoulli sample is 0 or 1, not {x[(x != 0) & (x != 1)].flat[0]:g}")
        one, zero = log([self.alternative, 1 - self.alternative]) - log([self.null, 1 - self.null])
        return np.asarray(np.where(x == 1, one, zero))

    def sample(self, truth: int, shape: int | tuple[int, int], random: np.random.Generator) -> Floats:
        return (random.random(shape) < (self.null, self.alternative)[truth]).astype(np.float64)

    def drift(self, truth: int) -> float:
        chance = (self.null, self.alternative)[truth]
        return sum(weight * float(self.log_ratio(x)) for x, weight in ((1, chance), (0, 1 - chance)) if weight)

    def fixed_size(self, false_alarm_rate: float, miss_rate: float) -> int:
        """The fewest samples with which some cut-off on the count of ones has these error rates."""
        from scipy.special import bdtr

        null, alternative = self.null, self.alternative
        if alternative < null:
            null, alternative = 1 - null, 1 - alternative
        count = cutoff = 0  # H1 is accepted above the cut-off, which rises by at most 1 with each sample
        while count < 1_000_000:
            count += 1
            cutoff += int(1 - bdtr(cutoff, count, null) > false_alarm_rate)
            if bdtr(cutoff, count, alternative) <= miss_rate:
                return count
        raise InputError("a test of fixed size would need over a million samples; move the hypotheses apart")


Hypotheses = Gaussian | Bernoulli


def _check_apart(hypotheses: Hypotheses, parameter: str) -> None:
    if hypotheses.null == hypotheses.alternative or not min(-hypotheses.drift(0), hypotheses.drift(1)) > 1e-30:
        raise InputError(f"the two hypotheses are the same, or too near for any test to tell; change one {parameter}")


def _check_rates(false_alarm_rate: float, miss_rate: float) -> None:
    if not (false_alarm_rate > 0 and miss_rate > 0 and false_alarm_rate + miss_rate < 1):
        raise InputError(
            f"error rates must be above 0 and sum to less than 1, unlike {false_alarm_rate:g} and {miss_rate:g}"
        )


@dataclass(frozen=True)
class Test:
    """The test and its state. It never changes: `update` and `scan` return its successor."""

    lower: float
    upper: float
    total: float = 0.0
    samples: int = 0
    decision: int | None = None  # the hypothesis accepted; None while it is undecided

    def __post_init__(self) -> None:
        if not -math.inf < self.lower < 0 < self.upper < math.inf:
            raise InputError(f"the thresholds must lie either side of 0, unlike {self.lower:g} and {self.upper:g}")

    @classmethod
    def wald(cls, false_alarm_rate: float, miss_rate: float) -> Self:
        """Exact without overshoot. With it, the true rates are at most α / (1 - β) and β / (1 - α)."""
        _check_rates(false_alarm_rate, miss_rate)
        return cls(math.log(miss_rate / (1 - false_alarm_rate)), math.log((1 - miss_rate) / false_alarm_rate))

    @classmethod
    def strict(cls, false_alarm_rate: float, miss_rate: float) -> Self:
        """Slightly wider thresholds, under which neither rate can be exceeded."""
        _check_rates(false_alarm_rate, miss_rate)
        return cls(math.log(miss_rate), -math.log(false_alarm_rate))

    @property
    def bounds(self) -> tuple[float, float]:
        """α ≤ exp(-upper) and β ≤ exp(lower), whatever the overshoot."""
        return math.exp(-self.upper), math.exp(self.lower)

    @property
    def error_rates(self) -> tuple[float, float]:
        """α and β if the walk always stopped exactly on a threshold."""
        alpha, beta = self.bounds
        return alpha * (1 - beta) / (1 - alpha * beta), beta * (1 - alpha) / (1 - alpha * beta)

    def mean_samples(self, hypotheses: Hypotheses, truth: int) -> float:
        """Wald's approximation: the mean final total without overshoot, over the mean step."""
        alpha, beta = self.error_rates
        high = (alpha, 1 - beta)[truth]
        return (high * self.upper + (1 - high) * self.lower) / hypotheses.drift(truth)

    def walk(self, log_ratios: Floats, totals: Floats) -> tuple[Floats, Ints, Bools]:
        """Many walks at once, one a row, from `totals`: their paths, the samples each took, and whether it stopped."""
        with np.errstate(invalid="ignore"):  # opposite infinities can only meet after a decision
            paths = np.cumsum(np.column_stack([totals, log_ratios]), axis=1)[:, 1:]
        over = ~((paths < self.upper * (1 - _ROUNDING)) & (paths > self.lower * (1 - _ROUNDING)))
        stopped = np.asarray(over.any(axis=1))
        taken = np.where(stopped, over.argmax(axis=1) + 1, paths.shape[1])
        if np.isnan(paths[np.arange(len(paths)), taken - 1]).any():
            raise InputError("a log-likelihood ratio is NaN; leave out samples that are missing or impossible")
        return paths, taken, stopped

    def scan(self, log_ratios: ArrayLike) -> Self:
        """Take log-likelihood ratios until there is a decision. If they run out first, there is none."""
        steps = numbers(log_ratios, _NUMBERS_NEEDED).reshape(1, -1)
        if self.decision is not None or not steps.size:
            return self
        paths, taken, stopped = self.walk(steps, np.array([self.total]))
        total = float(paths[0, taken[0] - 1])
        return replace(
            self, total=total, samples=self.samples + int(taken[0]), decision=int(total > 0) if stopped[0] else None
        )

    def update(self, log_ratio: float) -> Self:
        return self.scan([log_ratio])


@dataclass(frozen=True)
class Trials:
    samples: Ints
    totals: Floats  # where each walk ended
    decisions: Ints  # -1 where the cap came first


def simulate(
    test: Test, hypotheses: Hypotheses, truth: int, count: int, cap: int, random: np.random.Generator
) -> Trials:
    """`count` tests on data drawn under hypothesis `truth`, each of at most `cap` samples."""
    samples, totals = np.zeros(count, dtype=np.int64), np.zeros(count)
    going, done = np.arange(count), 0
    while len(going) and done < cap:
        stretch = min(cap - done, max(32, min(done, 2**20 // len(going))))
        steps = hypotheses.log_ratio(hypotheses.sample(truth, (len(going), stretch), random))
        paths, taken, stopped = test.walk(steps, totals[going])
        samples[going], totals[going] = done + taken, paths[np.arange(len(going)), taken - 1]
        going, done = going[~stopped], done + stretch
    decisions = (totals > 0).astype(np.int64)
    decisions[going] = -1
    return Trials(samples, totals, decisions)
