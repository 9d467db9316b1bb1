"""L-BFGS for smooth convex objectives, as a generator of steps."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.em import Stopping

StopReason = Literal["converged", "max_iterations", "stalled"]
Solver = Callable[[Floats], Floats]

_MEMORY = 50
_REFRESHES = (3, 8)  # the curvature changes most in the first iterations; after these it is measured rarely
_REFRESH_EVERY = 25
_SUFFICIENT = 1e-4  # the share of the promised decrease that a step must deliver
_MOST_CUTS = 40


class Objective(Protocol):
    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """The value, which may be inf, and the gradient."""

    def preconditioner(self, point: Floats) -> Solver:
        """A function that multiplies by roughly the inverse of the Hessian here."""


@dataclass(frozen=True)
class Iterate:
    """`history` has the objective at the start and after each iteration."""

    point: Floats
    gradient: Floats
    history: tuple[float, ...]
    stop_reason: StopReason | None


def corrected(gradient: Floats, pairs: Sequence[tuple[Floats, Floats]], solve: Solver) -> Floats:
    """`solve`(gradient), corrected by (step, change of gradient) pairs: the two-loop recursion, in any shape."""
    shares = []
    for step, change in reversed(pairs):
        shares.append(np.vdot(step, gradient) / np.vdot(step, change))
        gradient = gradient - shares[-1] * change
    direction = solve(gradient)
    for step, change in pairs:
        direction = direction + (shares.pop() - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction


def _direction(gradient: Floats, pairs: Sequence[tuple[Floats, Floats]], solve: Solver) -> Floats:
    """Downhill, with the preconditioner scaled to the curvature along the last step."""
    scale = 1.0
    if pairs:
        step, change = pairs[-1]
        scale = float(step @ change / (change @ solve(change)))
    return corrected(-gradient, pairs, lambda vector: solve(vector) * scale)


def _search(
    objective: Objective, point: Floats, value: float, direction: Floats, slope: float
) -> tuple[Floats, float, Floats] | None:
    """Try the whole step, then shorter ones at the minimum of a parabola. None if nothing lowers the objective."""
    length = 1.0
    for _ in range(_MOST_CUTS):
        trial = point + length * direction
        reached, gradient = objective.evaluate(trial)
        if reached < value + _SUFFICIENT * length * slope:
            return trial, reached, gradient
        excess = reached - value - length * slope
        length *= np.clip(-slope * length / (2 * excess), 0.1, 0.5) if 0 < excess < math.inf else 0.1
    return None


def minimise(objective: Objective, point: Floats, stopping: Stopping) -> Iterator[Iterate]:
    """The start and every iteration. It has converged when a whole step promises to gain less than the tolerance.

    "stalled" means that rounding error stopped it first.
    """
    value, gradient = objective.evaluate(point)
    history: tuple[float, ...] = (value,)
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    while True:
        iteration = len(history) - 1
        if iteration % _REFRESH_EVERY == 0 or iteration in _REFRESHES:
            solve = objective.preconditioner(point)
        direction = _direction(gradient, pairs, solve)
        slope = float(gradient @ direction)
        reason: StopReason | None = None
        found = None
        if stopping.tolerance is not None and abs(slope) <= stopping.tolerance:
            reason = "converged"
        elif iteration >= stopping.max_iterations:
            reason = "max_iterations"
        elif (found := _search(objective, point, value, direction, slope)) is None:
            reason = "stalled"
        yield Iterate(point, gradient, history, reason)
        if found is None:
            return
        step, change = found[0] - point, found[2] - gradient
        if step @ change > 0:
            pairs.append((step, change))
        point, value, gradient = found
        history += (value,)
