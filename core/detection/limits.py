"""How large a score must be for normal data to exceed it at a given rate.

`variances` are always the eigenvalues λ that the score adds over: for Gaussian data it is Σ λ[j] χ²₁.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Array, Floats, frozen
from inferlab.core.errors import InputError

_KNOTS = 200
_TINY = 1e-30  # of the largest score: stands in for zero on a log scale


def check_rate(rate: float) -> None:
    if not 1e-12 <= rate <= 0.5:
        raise InputError(f"the false-alarm rate must be from 1e-12 to 0.5, not {rate:g}; write 1% as 0.01")


def normal_quantile(rate: float) -> float:
    """c, which a standard normal exceeds at this rate."""
    check_rate(rate)
    return -NormalDist().inv_cdf(rate)


def mean_plus_sigma(mean: float, deviation: float, rate: float) -> float:
    """μ + c σ. It treats the score as normal, but a sum of squares is skewed, so this alarms too often."""
    return mean + normal_quantile(rate) * deviation


def _weights(variances: ArrayLike) -> tuple[Floats, float]:
    """The positive variances over the largest, and the largest. Their cubes then neither overflow nor vanish."""
    values = np.asarray(variances, dtype=float)
    if not (values > 0).any():
        raise InputError("no variance is left outside the subspace; keep fewer components")
    return values[values > 0] / values.max(), float(values.max())


def exponent(variances: ArrayLike) -> float:
    """h0 = 1 - 2 φ1 φ3 / (3 φ2²), where φp = Σ λ^p: the power that makes the score nearly normal."""
    weights, _ = _weights(variances)
    return float(1 - 2 * weights.sum() * (weights**3).sum() / (3 * (weights**2).sum() ** 2))


def jackson_mudholkar(variances: ArrayLike, rate: float, signed: bool = True) -> float:
    """φ1 [c h0 sqrt(2 φ2) / φ1 + 1 + φ2 h0 (h0 - 1) / φ1²]^(1 / h0).

    The formula is usually printed with sqrt(h0²) for the first h0, which `signed=False` gives. When h0 < 0 that is
    the lower tail, and nearly every row alarms. Where the bracket is not positive, no finite limit exists.
    """
    (weights, unit), h0 = _weights(variances), exponent(variances)
    first, second = float(weights.sum()), float((weights**2).sum())
    reach = normal_quantile(rate) * math.sqrt(2 * second) / first
    slope = (reach if signed or h0 >= 0 else -reach) + second * (h0 - 1) / first**2  # the bracket is 1 + h0 × slope
    if h0 * slope <= -1:
        return math.inf
    power = math.log1p(h0 * slope) / h0 if h0 else slope
    return unit * first * math.exp(power) if power < 700 else math.inf


def _gaussian_tail(weights: Floats, score: float) -> float:
    """P(Σ w χ²₁ > score) = ∫ M(s) exp(-s score) / s ds / 2πi, for weights whose largest is 1.

    The path crosses the real axis near the saddle point and bends right, where the integrand dies away fast.
    """

    def log_integrand(s: Array) -> Array:
        return np.asarray(-np.log(1 - 2 * s[:, None] * weights).sum(axis=1) / 2 - s * score - np.log(s))

    places = 0.5 / (1 + np.exp(np.linspace(-7, 7, 57)))
    saddle = places[log_integrand(places.astype(complex)).real.argmin()]
    width = 1 / math.sqrt((2 * (weights / (1 - 2 * saddle * weights)) ** 2).sum() + 1 / saddle**2)
    u, step = np.linspace(0, 9, 91, retstep=True)
    path = saddle + width * (1j * np.sinh(u) + (np.cosh(u) - 1) / 2)
    heights = np.exp(log_integrand(path)) * width * (1j * np.cosh(u) + np.sinh(u) / 2)
    return float(np.trapezoid(heights.imag, dx=float(step)) / math.pi)


def gaussian(variances: ArrayLike, rate: float) -> float:
    """The exact limit for Gaussian data whose variances are known."""
    from scipy.optimize import brentq

    check_rate(rate)
    (weights, unit), surprise = _weights(variances), -math.log(rate)
    mean, deviation = weights.sum(), math.sqrt(2 * (weights**2).sum())
    least = max(0.4 * mean, mean - deviation)  # below the median
    most = mean + deviation * math.sqrt(2 * surprise) + 2 * surprise  # Laurent and Massart's bound
    return unit * float(
        brentq(lambda score: math.log(_gaussian_tail(weights, score)) + surprise, least, most, rtol=1e-10)
    )


def _tail_power(largest_first: Floats, start: int = 0) -> float:
    """Hill's γ, for a tail in which the limit grows as rate^-γ, from the scores that follow the first `start`."""
    logs = np.log(largest_first[: start + max(min(len(largest_first) // 4, 30), 1) + 1])
    return max(float((np.arange(1, len(logs)) * -np.diff(logs))[start:].mean()), 0.01)


def _ranked(scores: ArrayLike) -> Floats:
    ranked = np.sort(np.asarray(scores, dtype=float))[::-1]
    return np.asarray(np.maximum(ranked, _TINY * (ranked[0] or 1.0)))


def detached(scores: ArrayLike, most: int) -> int:
    """How many of the largest scores, up to `most`, lie beyond a gap too wide for even a heavy tail.

    In a power-law tail, j × log(score[j] / score[j + 1]) is exponential with mean γ for every rank j.
    """
    ranked = _ranked(scores)
    for count in range(min(most, len(ranked) // 4), 0, -1):
        ratio = ranked[count - 1] / ranked[count]
        if ratio > 1.25 and count * math.log(ratio) > 10 * _tail_power(ranked, count):
            return count
    return 0


@dataclass(frozen=True, eq=False)
class Tail:
    """How often normal rows reached each score, with a power law beyond the largest. It assumes no distribution."""

    scores: Floats  # rising
    rates: Floats  # falling: a new row beats the j-th largest of n with chance j / (n + 1)
    power: float

    @classmethod
    def of(cls, scores: ArrayLike) -> "Tail":
        ranked = _ranked(scores)
        ranks = np.unique(np.geomspace(1, len(ranked), _KNOTS).round().astype(int))[::-1]
        return cls(frozen(ranked[ranks - 1]), frozen(ranks / (len(ranked) + 1)), _tail_power(ranked))

    def limit(self, rate: float) -> float:
        within = np.interp(-math.log(rate), -np.log(self.rates), np.log(self.scores))
        return math.exp(min(within + self.power * max(math.log(self.rates[-1] / rate), 0), 700))

    def surprise(self, scores: ArrayLike) -> Floats:
        """-log of the rate at which normal rows score this much: the inverse of `limit`."""
        logs, knots = np.log(np.maximum(scores, self.scores[0])), np.log(self.scores)
        return np.asarray(np.interp(logs, knots, -np.log(self.rates)) + np.maximum(logs - knots[-1], 0) / self.power)
