"""A box with a two-jointed arm. A hand that stays on the ground grips it, and so drags the box. Lengths are in cm."""

import cmath
import math

from inferlab.core.control.worlds.finite import FiniteWorld, Outcome, Square, neighbour, squares

SHOULDER = (60, 45, 30, 15, 0)  # degrees above level
ELBOW = (-120, -100, -80, -60, -40)  # degrees from straight
POSES = frozenset(squares(["." * len(ELBOW)] * len(SHOULDER), "."))
HEIGHT, UPPER_ARM, FOREARM = 4.0, 6.0, 8.0


def joints(pose: Square) -> tuple[complex, complex, complex]:
    """Shoulder, elbow and hand as x + iy, from the ground below the shoulder. A hand at y <= 0 is pressing down."""
    raised, bent = math.radians(SHOULDER[pose[0]]), math.radians(ELBOW[pose[1]])
    elbow = HEIGHT * 1j + cmath.rect(UPPER_ARM, raised)
    return HEIGHT * 1j, elbow, elbow + cmath.rect(FOREARM, raised + bent)


class Robot(FiniteWorld):
    """A state is a place in SHOULDER and one in ELBOW, and the reward is the distance moved forwards."""

    actions = ("raise", "reach", "lower", "pull")
    cap = 50

    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, (0, 2))]

    def outcomes(self, state: Square, action: int) -> list[Outcome]:
        pose = neighbour(state, action, POSES)
        before, after = joints(state)[2], joints(pose)[2]
        return [Outcome(1.0, pose, before.real - after.real if max(before.imag, after.imag) <= 0 else 0.0)]
