"""Clean steps in a slow series: a level stretch, a few rows of passage, and another level stretch far from the first.

A forecast follows such a step within a few rows, too soon for any sum of its errors to climb. A ramp or a burst is
not one, because its rows are spread about as widely as the step is high.
"""

import math

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.compiled import kernel

LEVEL, PASSAGE = 16, 4  # rows
SPAN = 2 * LEVEL + PASSAGE
_CLEAN = 4.0  # a step's least height, in standard deviations within its two stretches
_FEWEST = 200  # rows that can show how far a series usually moves


@kernel
def _measure(values: Floats, means: Floats, variances: Floats) -> None:
    for first in range(len(means)):
        total = squares = 0.0
        for t in range(first, first + LEVEL):
            gap = values[t] - values[first]
            total, squares = total + gap, squares + gap * gap
        means[first], variances[first] = values[first] + total / LEVEL, (squares - total * total / LEVEL) / LEVEL


def heights(values: Floats) -> tuple[Floats, Floats]:
    """For each SPAN values in a row, how far apart the two stretches are; and the same with 0 unless it is clean."""
    means, variances = np.empty((2, max(len(values) - LEVEL + 1, 0)))
    _measure(values, means, variances)
    apart = LEVEL + PASSAGE
    moves = np.abs(means[apart:] - means[:-apart])
    return moves, moves * (moves**2 > _CLEAN**2 * (variances[apart:] + variances[:-apart]) / 2)


def limit(values: Floats, false_alarm_every: float) -> float:
    """The height of a step that is news, growing with the rarity asked for as in a tail with three degrees."""
    if len(values) < _FEWEST:
        return math.inf
    usual = float(np.quantile(heights(values)[0], 0.68))  # a standard deviation that past steps do not inflate
    return usual * max(7 * (false_alarm_every / 10_000) ** (1 / 3), 6) or math.inf


def length(values: Floats) -> int:
    """How many of the last rows come after the step with which these values end."""
    span = values[-SPAN:]
    before, after = span[:LEVEL].mean(), span[-LEVEL:].mean()
    return int(np.argmax(np.cumsum((span[::-1] - (before + after) / 2) * np.sign(after - before)))) + 1
