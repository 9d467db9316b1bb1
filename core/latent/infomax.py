"""The likelihood that ICA climbs, and quasi-Newton steps up it (extended Infomax).

With outputs y = W x, the log-likelihood of a sample is log|det W| + Σ_i log p(y[i]). There are two choices of p:

    peaked   the logistic, p(y) = g'(y) for the sigmoid g     ψ(y) = -d log p / dy = tanh(y/2) = 2 g(y) - 1
    flat     equal parts of N(-1, 1) and N(1, 1)              ψ(y) = y - tanh(y)

Signals here are channels by samples.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from inferlab.core import lbfgs
from inferlab.core.arrays import Bools, Floats

_BLOCK = 2**15  # numbers worked on at once, so that they stay in the cache
_MEMORY = 7  # earlier steps that correct the curvature
_LEAST_CURVATURE = 0.01
_HALVINGS = 12
_APPRECIABLE = 0.05  # a relative change of W
_PART, _WARM, _WARMING_STEPS = 4096, 3e-3, 50  # a warm start's samples, its final gradient, and its most steps
_SKEW_STEPS = 10
_SWITCHES = 10  # after this many, an output is too near a Gaussian for its density to matter, and keeps the one it has
GAUSSIAN_SPREAD = 0.35  # √samples × the standard deviation of `peakedness` for Gaussian noise


@dataclass(frozen=True)
class Point:
    """The likelihood at one W, with its slope and curvature for a relative change W → (I + D) W."""

    unmixing: Floats
    flat: Bools
    log_densities: Floats  # the mean of log p(y[i])
    gradient: Floats  # I - mean(ψ(y) yᵀ)
    curvature: Floats  # mean(ψ'(y[i]) y[j]²)

    @cached_property
    def log_likelihood(self) -> float:
        return float(np.linalg.slogdet(self.unmixing).logabsdet + self.log_densities.sum())


def density(y: Floats, flat: bool) -> Floats:
    """p(y) for one of the two densities."""
    if flat:
        return np.asarray((np.exp(-((y - 1) ** 2) / 2) + np.exp(-((y + 1) ** 2) / 2)) / math.sqrt(8 * math.pi))
    return np.asarray((1 - np.tanh(y / 2) ** 2) / 4)


def _outputs(unmixing: Floats, signals: Floats) -> Iterator[Floats]:
    width = max(_BLOCK // len(unmixing) // 512, 1) * 512
    for begin in range(0, signals.shape[1], width):
        yield unmixing @ signals[:, begin : begin + width]


def _sum_of_logs(factors: Floats) -> Floats:
    """Along each row, for factors from 1 to 2. Multiplying sixteen at a time first saves most of the logarithms."""
    if factors.shape[1] % 16 == 0:
        factors = factors.reshape(len(factors), 16, -1).prod(axis=1)
    return np.asarray(np.log(factors).sum(axis=1))


def evaluate(unmixing: Floats, flat: Bools, signals: Floats, covariance: Floats) -> Point:
    """One pass over the signals. Both densities need only tanh(u), where u is y if flat and y/2 if peaked."""
    size, samples = len(unmixing), signals.shape[1]
    scale = np.where(flat, 1.0, 0.5)
    log_cosh, tanh_u, tanh2_u2 = np.zeros(size), *np.zeros((2, size, size))
    to_u = scale[:, None] * unmixing
    for u in _outputs(to_u, signals):
        tanh = np.tanh(u)
        tanh_u += tanh @ u.T
        u, tanh = np.abs(u, out=u), np.abs(tanh, out=tanh)
        log_cosh += u.sum(axis=1) - _sum_of_logs(1 + tanh)  # cosh u = e^|u| / (1 + |tanh u|)
        tanh2_u2 += np.square(tanh, out=tanh) @ np.square(u, out=u).T
    log_cosh, tanh_u, tanh2_u2, u_u = (
        log_cosh / samples,
        tanh_u / samples,
        tanh2_u2 / samples,
        to_u @ covariance @ to_u.T,
    )
    squares = np.diag(u_u)
    log_densities = np.where(flat, log_cosh - (squares + 1 + math.log(2 * math.pi)) / 2, -2 * log_cosh - math.log(4))
    gradient = np.eye(size) - np.where(flat[:, None], u_u - tanh_u, tanh_u) / scale
    curvature = np.where(flat[:, None], tanh2_u2, (squares - tanh2_u2) / 2) / scale**2
    return Point(unmixing, flat, log_densities, gradient, curvature)


def peakedness(unmixing: Floats, signals: Floats) -> Floats:
    """mean(1 - tanh² y - y tanh y) for outputs of unit variance: positive if peaked, negative if flat, 0 if Gaussian.

    It is given in standard errors of a Gaussian's value. Separation is a maximum of the likelihood only if each
    output's density matches this sign.
    """
    total, samples = np.zeros(len(unmixing)), signals.shape[1]
    for y in _outputs(unmixing, signals):
        tanh = np.tanh(y)
        total += np.vecdot(tanh, np.add(y, tanh, out=y))
    return np.asarray((1 - total / samples) * math.sqrt(samples) / GAUSSIAN_SPREAD)


def _newton(curvature: Floats, gradient: Floats) -> Floats:
    """Divide by the Hessian of independent outputs, which links D[i,j] to D[j,i] alone: [[c[i,j], 1], [1, c[j,i]]]."""
    least = (curvature + curvature.T - np.hypot(curvature - curvature.T, 2)) / 2
    raised = curvature + np.maximum(_LEAST_CURVATURE - least, 0)
    change: Floats = (raised.T * gradient - gradient.T) / (raised * raised.T - 1)
    np.fill_diagonal(change, np.diag(gradient) / (np.diag(curvature) + 1))
    return change


def _direction(point: Point, memory: deque[tuple[Floats, Floats]]) -> Floats:
    """L-BFGS: Newton's step, corrected by how far the gradient fell over each remembered step."""
    return lbfgs.corrected(point.gradient, memory, partial(_newton, point.curvature))


class Climber:
    """Steps up the likelihood of centred signals.

    Each output takes the density that suits it, at the start and whenever W has moved appreciably. Only such a switch
    can lower the likelihood.
    """

    def __init__(self, signals: Floats, unmixing: Floats) -> None:
        self._memory: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        self.begin(signals, unmixing)

    def begin(self, signals: Floats, unmixing: Floats) -> None:
        """Move to other signals from the same sources, keeping what earlier steps showed about the curvature."""
        self._signals, self._covariance = signals, signals @ signals.T / signals.shape[1]
        self._switches, self._moved = np.zeros(len(unmixing)), 0.0
        self.point = self._at(unmixing, self._suited(unmixing))

    def step(self) -> bool:
        """Returns False, having changed nothing, if no step gains."""
        found = self._search(_direction(self.point, self._memory))
        if found is None:
            self._memory.clear()
            found = self._search(_direction(self.point, self._memory)) or self._search(self.point.gradient)
        if found is None:
            return False
        fall, (self.point, change) = self.point.gradient - found[0].gradient, found
        if np.vdot(change, fall) > 0:
            self._memory.append((change, fall))
        self._moved += float(np.abs(change).max())
        if self._moved > _APPRECIABLE:
            self._switch()
        return True

    def _at(self, unmixing: Floats, flat: Bools) -> Point:
        return evaluate(unmixing, flat, self._signals, self._covariance)

    def _suited(self, unmixing: Floats) -> Bools:
        spreads = np.sqrt(np.vecdot(unmixing @ self._covariance, unmixing))
        return peakedness(unmixing / spreads[:, None], self._signals) < 0

    def _switch(self) -> None:
        point, self._moved = self.point, 0.0
        wrong = (self._suited(point.unmixing) != point.flat) & (self._switches < _SWITCHES)
        if wrong.any():
            self.point = self._at(point.unmixing, point.flat ^ wrong)
            self._switches += wrong
            self._memory.clear()

    def _search(self, direction: Floats) -> tuple[Point, Floats] | None:
        """Halve the step until it gains. The first try adds no more than the whole of one output to another."""
        point, change = self.point, direction / max(np.abs(direction).max(), 1)
        for _ in range(_HALVINGS):
            trial = self._at(point.unmixing + change @ point.unmixing, point.flat)
            if trial.log_likelihood > point.log_likelihood:
                return trial, change
            change = change / 2
        return None


def _towards_skew(white: Floats, rotation: Floats) -> Floats:
    """Turn outputs on to any lopsided sources, by iterating w = mean((w·x)² x) with the rows kept at right angles.

    Both densities are symmetric, so a difference of two such sources, like pulses, is a false maximum to keep out of.
    """
    for _ in range(_SKEW_STEPS):
        left, _, right = np.linalg.svd(np.square(rotation @ white) @ white.T)
        rotation = left @ right
    return rotation


def warmed(white: Floats, unmixing: Floats, random: np.random.Generator) -> Climber:
    """A climber with a good start. On a long signal it has taken its first steps on a random part, at far less cost."""
    size = max(_PART, 256 * len(white))
    if white.shape[1] < 4 * size:
        return Climber(white, _towards_skew(white, unmixing))
    part = white.take(random.choice(white.shape[1], size, replace=False), axis=1)
    if np.linalg.eigvalsh(part @ part.T / size)[0] < 0.25:  # it has missed a source that is seldom heard
        return Climber(white, _towards_skew(white, unmixing))
    climber = Climber(part, _towards_skew(part, unmixing))
    for _ in range(_WARMING_STEPS):
        if np.abs(climber.point.gradient).max() < _WARM or not climber.step():
            break
    climber.begin(white, climber.point.unmixing)
    return climber
