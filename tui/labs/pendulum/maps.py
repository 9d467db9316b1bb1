"""The `values` view: what each angle and speed is worth, and the formula of that."""

import math
from functools import lru_cache

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.control.learners import Learner
from inferlab.core.control.worlds import pendulum
from inferlab.core.experiments.pendulum import (
    EPISODE,
    Settings,
    learner_of,
)
from inferlab.tui.figures import (
    Explanation,
    HeatMap,
    Key,
    Layout,
    Pane,
    Row,
    Term,
    joined,
)
from inferlab.tui.labs.pendulum.races import NAMES, At


def _worth(learner: Learner, point: Floats) -> float:
    return float(learner.action_values(point).max() + pendulum.potential(point, learner.world.shaping))


@lru_cache(maxsize=4)
def _sampled(settings: Settings, rows: int, columns: int) -> tuple[Floats, Ints, Floats]:
    """A grid of (angle, speed), with the tiles and the potential of each point. Training changes none of these."""
    learner = learner_of(settings)
    assert learner.tiles is not None
    angles, speeds = np.linspace(-math.pi, math.pi, columns), np.linspace(0.97, -0.97, rows) * pendulum.TOP_SPEED
    points = np.stack(np.meshgrid(angles, speeds), axis=-1)
    potentials = [[pendulum.potential(point, learner.world.shaping) for point in row] for row in points]
    return points, np.array([[learner.tiles.active(point) for point in row] for row in points]), np.array(potentials)


def _places(room: int, parts: int, most: int) -> int:
    """How many points fit along an axis, if they must divide it evenly into `parts`."""
    return max((min(room, most) - 1) // parts, 1) * parts + 1


def _map(at: At, name: str) -> Pane:
    rows, columns = _places(at.height - 4, 2, 41), _places(at.width // 2 - 9, 12, 97)
    points, tiles, potentials = _sampled(at.run.entrants[name], rows, columns)
    worths = at.state.racers[name].learner.memory.weights[tiles].sum(axis=2).max(axis=2) + potentials
    roomy = at.width >= 96  # or else these words would crowd out the number under the cursor
    figure = HeatMap(
        np.maximum(worths, 0),
        [f"{speed:z.1f}" for speed in points[:, 0, 1]],
        [f"{angle:z.0f}°" for angle in np.degrees(points[0, :, 0])],
        row_label="speed" if roomy else "",
        column_label="angle" if roomy else "",
        high=1 / max(1 - at.run.settings.discount, 1 / EPISODE),
        key=lambda row, column: ("V", name, *points[row, column].tolist()),
    )
    return Pane(f"{name}-values", f"{NAMES[name]}: steps upright to come", figure)


def maps(at: At) -> Layout:
    return Row(*(_map(at, name) for name in at.state.racers))


def caption(at: At) -> str:
    return (
        "The value of each angle (across; upright is the middle) and speed (down). The bright ridge holds the states "
        "that coast to the top."
    )


def explain(at: At, key: Key) -> Explanation:
    what, name, angle, speed, *rest = key
    learner, point = at.state.racers[str(name)].learner, np.array([angle, speed])
    shaping, values = learner.world.shaping, learner.action_values(point)
    potential = Term("Φ", pendulum.potential(point, shaping), ("potential", name, angle, speed))
    if what == "potential":
        energy = Term("energy", pendulum.energy(point))
        parts: list[str | Term] = [Term("shaping", shaping), " × (1 - abs(", energy, " - 1))"]
        meaning = "Energy is 0 at rest at the bottom and 1 at rest on top. The bonus for a step is γ Φ[next] - Φ."
        return Explanation("Φ", potential.value, meaning, "shaping × (1 - |energy - 1|)", parts)
    if what == "Q":
        action = rest[0]
        assert learner.tiles is not None and isinstance(action, int)
        terms = [Term(f"tile {tile}", learner.memory.weights[tile, action]) for tile in learner.tiles.active(point)]
        meaning = "One weight from each grid: that of the tile which holds this point. A table is a single grid."
        return Explanation(
            f"Q[{learner.world.actions[action]}]", values[action], meaning, "Σ weights", joined(" + ", terms)
        )
    terms = [Term(label, values[n], ("Q", name, angle, speed, n)) for n, label in enumerate(learner.world.actions)]
    meaning = (
        f"The discounted steps upright to come, from {math.degrees(point[0]):.0f}° at {point[1]:.1f} rad/s. Shaping "
        "lowers each Q by Φ, so it is added back."
    )
    return Explanation(
        "V", _worth(learner, point), meaning, "max Q + Φ", ["max(", *joined(", ", terms), ") + ", potential]
    )
