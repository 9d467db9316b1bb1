"""Simulated series that never change, of the kinds that break the textbook CUSUM."""

import math
from collections.abc import Callable

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.compiled import kernel


@kernel
def _recur(values: Floats, coefficient: float) -> None:
    for t in range(1, len(values)):
        values[t] = coefficient * values[t - 1] + math.sqrt(1 - coefficient * coefficient) * values[t]


def autoregressive(random: np.random.Generator, length: int, coefficient: float) -> Floats:
    values = random.normal(size=length)
    _recur(values, coefficient)
    return values


def _drift(random: np.random.Generator, length: int) -> Floats:
    return (autoregressive(random, length, 0.995) + random.normal(size=length)) / math.sqrt(2)


def _counts(rate: float) -> Callable[[np.random.Generator, int], Floats]:
    return lambda random, length: (random.poisson(rate, length) - rate) / math.sqrt(rate)


# All have mean 0 and variance 1, so the textbook test is given the true values of both.
NOISES: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "gaussian": lambda random, length: random.normal(size=length),
    "correlated": lambda random, length: autoregressive(random, length, 0.9),
    "heavy-tailed": lambda random, length: random.standard_t(3, length) / math.sqrt(3),
    "drifting": _drift,
    "log-normal": lambda random, length: (
        (random.lognormal(size=length) - math.exp(0.5)) / math.sqrt(math.e**2 - math.e)
    ),
    "counts": _counts(3.0),
    "rare-counts": _counts(0.05),
}
