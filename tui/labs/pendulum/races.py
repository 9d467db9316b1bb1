"""The `race` and `shaping` views: two learners side by side, each with a rod on show."""

import cmath
import math
from typing import Any

import numpy as np

from inferlab.core.control.learners import Learner
from inferlab.core.control.worlds import pendulum
from inferlab.core.experiments.pendulum import (
    COMPETENT,
    EPISODE,
    Race,
    Racer,
    Show,
    episodes_to_learn,
)
from inferlab.tui.figures import (
    Chart,
    Column,
    Drawing,
    Layout,
    Pane,
    Row,
    Rule,
    Series,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.widgets import sketch
from inferlab.tui.widgets.canvas import Canvas

At = Scene[Race, Show]
NAMES = {"table": "Table", "tiles": "Tile coding", "sparse": "Sparse reward", "shaped": "Shaped reward"}
REAL_TIME = round(1 / pendulum.SECONDS)


def _paint(canvas: Canvas, racer: Racer, role: str) -> None:
    pivot = complex(canvas.width // 2 + 0.5, (canvas.height - 1) // 2 + 0.5)
    reach = min((canvas.height - 1) / 2, canvas.width / 4 - 1, pivot.imag - 0.1)
    for angle in np.linspace(-math.pi, math.pi, 24, endpoint=False):  # the rim, lit where a step is rewarded
        point = pivot + sketch.offset(cmath.rect(reach, math.pi / 2 - angle))
        sketch.mark(canvas, point, *(("=", "good") if abs(angle) < pendulum.UPRIGHT else ("·", "frame")))
    tip = pivot + sketch.offset(cmath.rect(reach, math.pi / 2 - racer.place[0]))
    sketch.rod(canvas, pivot, tip, role)
    sketch.mark(canvas, pivot, "+", "bold")
    sketch.mark(canvas, tip, "●" if canvas.glyphs != "ascii" else "O", "good bold" if racer.held else f"{role} bold")
    canvas.put(0, canvas.height - 1, f"motor {'←·→'[racer.action]}", "dim")
    if racer.learner.tally["diverged"]:
        canvas.put(0, 0, "diverged", "bad bold")
    elif racer.held >= REAL_TIME:
        canvas.put(0, 0, f"up {racer.held // REAL_TIME} s", "good bold")


def _pendulum(at: At, place: int, name: str) -> Pane:
    racer = at.state.racers[name]
    drawing = Drawing(
        lambda canvas: _paint(canvas, racer, series_role(place)),
        (1, 1),
        lambda row, column: ("V", name, *racer.place.tolist()),
        (20, 7),
    )
    return Pane(name, f"{NAMES[name]}, after {racer.learner.tally['episodes']} episodes", drawing)


def curves(at: At) -> Pane:
    earlier = at.previous[1].racers.values() if at.previous else []
    series = [Series(*racer.learner.curve, role="dim") for racer in earlier]
    series += [
        Series(*racer.learner.curve, role=series_role(place), tag=name)
        for place, (name, racer) in enumerate(at.state.racers.items())
    ]
    chart = Chart(series, "episode", x_range=(0, at.run.settings.episodes), y_range=(0, 180))
    return Pane("curves", f"Steps upright of {EPISODE}, in practice (simulated)", chart)


def _energies(at: At) -> Pane:
    series = [
        Series(np.arange(len(racer.energies)) * pendulum.SECONDS, racer.energies, role=series_role(place), tag=name)
        for place, (name, racer) in enumerate(at.state.racers.items())
    ]
    chart = Chart(series, "seconds", x_range=(0, EPISODE * pendulum.SECONDS), y_range=(0, 1.6), rules=[Rule("y", 1)])
    return Pane("energies", "Each rod's energy; 1 reaches the top", chart)


def race(at: At) -> Layout:
    charts = [curves(at), _energies(at)] if at.width >= 100 else [curves(at)]
    return Column(Row(*(_pendulum(at, *entry) for entry in enumerate(at.state.racers))), Row(*charts, weight=0.8))


def result(at: At) -> str:
    def told(name: str, learner: Learner) -> str:
        if learner.tally["diverged"]:
            return f"{NAMES[name]} diverged; lower the step size."
        episodes = episodes_to_learn(learner)
        return f"{NAMES[name]}: {f'{episodes:.0f} episodes' if math.isfinite(episodes) else 'not yet'}."

    results = " ".join(told(name, racer.learner) for name, racer in at.state.racers.items())
    return f"Practice needed to average {COMPETENT} steps upright. {results}"


def caption(at: At) -> str:
    if at.state.frame >= 2 * EPISODE or any(racer.learner.done for racer in at.state.racers.values()):
        return result(at)
    if "table" in at.state.racers:
        return (
            "The motor is too weak to lift the rod, so it must swing. Two learners practise out of sight; you see "
            "the best that each can do so far."
        )
    return (
        "Sparse: 1 for each step upright, and no hint of how to get there. Shaped: also a bonus for getting nearer to "
        "the energy that reaches the top."
    )


def values(at: At) -> dict[str, Any]:
    named: dict[str, Any] = {"lift_torque": pendulum.WEIGHT_TORQUE}
    for name, racer in at.state.racers.items():
        learner, features = racer.learner, racer.learner.memory.features
        named[name] = {
            "episodes": learner.tally["episodes"],
            "held": racer.held * pendulum.SECONDS,
            "learned_by": episodes_to_learn(learner),
            "curve": learner.curve[1],
            "weights": learner.memory.weights.size,
            "active": features.shape[1],
            "diverged": learner.tally["diverged"],
        }
    path = [np.array([math.pi, 0.0])]  # three steps of full torque from the bottom, to try shaping out on
    for _ in range(3):
        pendulum.swing(place := path[-1].copy(), 2, at.run.settings.torque)
        path.append(place)
    return named | {"potentials": [pendulum.potential(place, at.run.settings.shaping) for place in path]}
