"""A pole hinged on a cart, by explicit Euler steps. A state is (x m, velocity m/s, angle rad, spin rad/s)."""

import math
from typing import NamedTuple

import numpy as np

from inferlab.core.compiled import kernel
from inferlab.core.control.worlds.base import World

State = tuple[float, float, float, float]

SECONDS = 0.02
TRACK, LEAN = 2.4, math.radians(12)  # beyond either, the trial has failed
EDGES = (  # of the boxes, along each part of the state
    (-1.5, 1.5),
    (-0.5, 0.5),
    tuple(math.radians(degrees) for degrees in (-6, -1, 0, 1, 6)),
    (math.radians(-50), math.radians(50)),
)
BOXES = tuple(len(edges) + 1 for edges in EDGES)
FAILED = math.prod(BOXES)  # the last of the discrete states


class Physics(NamedTuple):
    pole_mass: float = 0.3
    half_length: float = 0.7
    cart_mass: float = 1.0
    gravity: float = 9.8
    force: float = 10.0


PHYSICS = {"cs229": Physics(), "gymnasium": Physics(0.1, 0.5)}


@kernel
def placed(rng: np.random.Generator) -> State:
    """Upright and at rest, somewhere within 1.1 m of the middle."""
    return 2.2 * rng.random() - 1.1, 0.0, 0.0, 0.0


@kernel
def pushed(physics: Physics, state: State, action: int) -> State:
    """One step later. Action 0 pushes left and 1 right."""
    x, velocity, angle, spin = state
    sine, cosine, mass = math.sin(angle), math.cos(angle), physics.cart_mass + physics.pole_mass
    moment = physics.pole_mass * physics.half_length / mass
    drive = (2 * action - 1) * physics.force / mass + moment * spin**2 * sine
    turning = (physics.gravity * sine - cosine * drive) / (4 / 3 * physics.half_length - moment * cosine**2)
    speeding = drive - moment * turning * cosine
    return x + SECONDS * velocity, velocity + SECONDS * speeding, angle + SECONDS * spin, spin + SECONDS * turning


@kernel
def failed(state: State) -> bool:
    return abs(state[0]) > TRACK or abs(state[2]) > LEAN


@kernel
def _bin(value: float, edges: tuple[float, ...]) -> int:
    place = 0
    for edge in edges:
        place += value >= edge
    return place


@kernel
def box(state: State) -> int:
    """The discrete state: a place in an array of shape BOXES, or FAILED."""
    if failed(state):
        return FAILED
    cart = _bin(state[0], EDGES[0]) * BOXES[1] + _bin(state[1], EDGES[1])
    return (cart * BOXES[2] + _bin(state[2], EDGES[2])) * BOXES[3] + _bin(state[3], EDGES[3])


class CartPole(World):
    """The reward is -1 for failing, and otherwise 0."""

    actions = ("left", "right")

    def __init__(self, physics: Physics = PHYSICS["cs229"], cap: int = 100_000) -> None:
        self.physics, self.cap = physics, cap

    def _begin(self, rng: np.random.Generator) -> State:
        return placed(rng)

    def _move(self, action: int, rng: np.random.Generator) -> tuple[State, float, bool]:
        state = pushed(self.physics, tuple(self.state), action)
        return state, -1.0 if failed(state) else 0.0, failed(state)
