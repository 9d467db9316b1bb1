"""A rod on a weak motor, with the constants of Gymnasium's Pendulum-v1. Angles are radians from upright."""

import math
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.compiled import borrowing, kernel
from inferlab.core.control import tiles
from inferlab.core.control.worlds.base import World

GRAVITY, MASS, LENGTH, SECONDS = 10.0, 1.0, 1.0, 0.05
INERTIA = MASS * LENGTH**2 / 3
WEIGHT_TORQUE = MASS * GRAVITY * LENGTH / 2  # N m that it takes to hold the rod level
TOP_SPEED = 8.0
UPRIGHT = 0.3  # a step that ends within this angle of the top earns 1


@kernel  # Python calls it too, and a generator passed to a `borrowing` function is never released
def hang(state: Floats, rng: np.random.Generator) -> None:
    """Start at rest, near the bottom."""
    state[0], state[1] = wrapped(math.pi + 0.2 * rng.random() - 0.1), 0.0


@borrowing
def wrapped(angle: float) -> float:
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@borrowing
def swing(state: Floats, action: int, torque: float) -> float:
    """Move (angle, speed) on by one step, in place, and return the reward."""
    acceleration = (WEIGHT_TORQUE * math.sin(state[0]) + (action - 1) * torque) / INERTIA
    state[1] = min(max(state[1] + acceleration * SECONDS, -TOP_SPEED), TOP_SPEED)
    state[0] = wrapped(state[0] + state[1] * SECONDS)
    return 1.0 if abs(state[0]) < UPRIGHT else 0.0


@borrowing
def energy(state: Floats) -> float:
    """Kinetic plus potential: 0 at rest at the bottom, and 1 at rest at the top."""
    return float(INERTIA * state[1] ** 2 / (4 * WEIGHT_TORQUE) + (1 + math.cos(state[0])) / 2)


@borrowing
def potential(state: Floats, shaping: float) -> float:
    """Φ = shaping × (1 - |energy - 1|): highest with just enough energy to reach the top."""
    return shaping * (1 - abs(energy(state) - 1)) if shaping else 0.0


def coding(bins: int, tilings: int) -> tiles.Tiles:
    return tiles.covering([-math.pi, -TOP_SPEED], [math.pi, TOP_SPEED], bins, tilings, wrap=[0])


class Pendulum(World):
    """Observations are (angle, speed). `info["potential"]` is Φ, which a learner turns into a shaping bonus."""

    actions = ("anticlockwise", "coast", "clockwise")

    def __init__(self, torque: float = 2.0, shaping: float = 0.0, cap: int = 200) -> None:
        self.torque, self.shaping, self.cap = float(torque), float(shaping), cap

    def _begin(self, rng: np.random.Generator) -> Floats:
        hang(state := np.empty(2), rng)
        return state

    def _move(self, action: int, rng: np.random.Generator) -> tuple[Floats, float, bool]:
        state = np.array(self.state, dtype=float)
        return state, swing(state, action, self.torque), False

    def _info(self) -> dict[str, Any]:
        return {"potential": potential(self.state, self.shaping)}
