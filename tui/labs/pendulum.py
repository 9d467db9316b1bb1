"""The `pendulum` lab: a table against tile coding, and a sparse reward against a shaped one."""

import cmath
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.control.learners import ALGORITHMS, Learner
from inferlab.core.control.worlds import pendulum
from inferlab.core.experiments.pendulum import (
    COMPETENT,
    EPISODE,
    Codings,
    Grains,
    Methods,
    Race,
    Racer,
    Rewards,
    Settings,
    Show,
    Training,
    Trainings,
    episodes_to_learn,
)
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Drawing,
    Explanation,
    Grid,
    HeatMap,
    Key,
    Layout,
    Pane,
    Row,
    Section,
    Series,
    Term,
    joined,
    series_role,
)
from inferlab.tui.lab import FLAT_OUT, Lab, Scene, Timeline, View
from inferlab.tui.labs.sums import mean_of_seeds
from inferlab.tui.session import Session
from inferlab.tui.widgets import sketch
from inferlab.tui.widgets.canvas import Canvas

At = Scene[Race, Show]
Study = Scene[Trainings, tuple[Training, ...]]
_TITLES = {"table": "Table", "tiles": "Tile coding", "sparse": "Sparse reward", "shaped": "Shaped reward"}
_MEASURES = {
    "training": "Steps upright in an episode, averaged over the whole of training: it is high if learning is quick.",
    "greedy": "Steps upright in an episode after training, with no exploring: the mean of 10 episodes.",
}
_REAL_TIME = round(1 / pendulum.SECONDS)


def _paint(canvas: Canvas, racer: Racer, role: str) -> None:
    reach = min((canvas.height - 1) / 2, canvas.width / 4 - 1)
    pivot = complex(canvas.width // 2 + 0.5, (canvas.height - 1) // 2 + 0.5)
    reach = min(reach, pivot.imag - 0.1)
    for side in (-1, 1):
        edge = sketch.offset(cmath.rect(reach, math.pi / 2 + side * pendulum.UPRIGHT))
        sketch.mark(canvas, pivot + edge + side, "'", "good")
    tip = pivot + sketch.offset(cmath.rect(reach, math.pi / 2 - racer.place[0]))
    sketch.rod(canvas, pivot, tip, role)
    sketch.mark(canvas, pivot, "+", "bold")
    sketch.mark(canvas, tip, "●" if canvas.glyphs != "ascii" else "O", "good bold" if racer.held else f"{role} bold")
    canvas.put(0, canvas.height - 1, f"motor {'←·→'[racer.action]}", "dim")
    if racer.learner.tally["diverged"]:
        canvas.put(0, 0, "diverged", "bad bold")
    elif racer.held >= _REAL_TIME:
        canvas.put(0, 0, f"up {racer.held // _REAL_TIME} s", "good bold")


def _pendulum(at: At, place: int, name: str) -> Pane:
    racer = at.state.racers[name]
    drawing = Drawing(
        lambda canvas: _paint(canvas, racer, series_role(place)),
        (1, 1),
        lambda row, column: ("V", name, *racer.place.tolist()),
        (20, 7),
    )
    return Pane(name, f"{_TITLES[name]}, after {racer.learner.tally['episodes']} episodes", drawing)


def _curves(at: At, **placing: Any) -> Pane:
    earlier = (
        [Series(*racer.learner.curve, role="dim") for racer in at.previous[1].racers.values()] if at.previous else []
    )
    series = [
        Series(*racer.learner.curve, role=series_role(place), tag=name)
        for place, (name, racer) in enumerate(at.state.racers.items())
    ]
    chart = Chart(series=earlier + series, x_label="episode", x_range=(0, at.run.settings.episodes), y_range=(0, 180))
    return Pane("curves", f"Steps upright in each practice episode of {EPISODE} (simulated)", chart, **placing)


def _race(at: At) -> Layout:
    return Column(Row(*(_pendulum(at, *entry) for entry in enumerate(at.state.racers))), _curves(at, weight=0.8))


def _result(at: At) -> str:
    def told(name: str, learner: Learner) -> str:
        if learner.tally["diverged"]:
            return f"{_TITLES[name]} diverged; lower the step size."
        episodes = episodes_to_learn(learner)
        return f"{_TITLES[name]}: {f'{episodes:.0f} episodes' if math.isfinite(episodes) else 'not yet'}."

    results = " ".join(told(name, racer.learner) for name, racer in at.state.racers.items())
    return f"Practice needed to average {COMPETENT} steps upright. {results}"


def _race_caption(at: At) -> str:
    if at.state.frame >= 2 * EPISODE or any(racer.learner.done for racer in at.state.racers.values()):
        return _result(at)
    if "table" in at.state.racers:
        return (
            "The motor is too weak to lift the rod, so it must swing. Two learners practise out of sight; you see "
            "the best that each can do so far."
        )
    return (
        "Sparse: 1 for each step upright, and no hint of how to get there. Shaped: also a bonus for getting nearer to "
        "the energy that reaches the top."
    )


def _worth(learner: Learner, point: Floats) -> float:
    return float(learner.action_values(point).max() + pendulum.potential(point, learner.world.shaping))


def _map(at: At, name: str) -> Pane:
    learner, columns, rows = (
        at.state.racers[name].learner,
        min(at.width // 2 - (8 if at.height < 24 else 10), 61),
        min(at.height - 5, 25),
    )
    angles = np.linspace(-math.pi, math.pi, max(columns, 9) - 1 | 1)
    speeds = np.linspace(0.97, -0.97, max(rows, 5) - 1 | 1) * pendulum.TOP_SPEED
    discount = at.run.settings.discount
    figure = HeatMap(
        [[max(_worth(learner, np.array([angle, speed])), 0) for angle in angles] for speed in speeds],
        [f"{speed:z.{int(len(speeds) > 17)}f}" for speed in speeds],
        row_label="speed",
        column_label="angle column",
        high=1 / max(1 - discount, 1 / EPISODE),
        key=lambda row, column: ("V", name, float(angles[column]), float(speeds[row])),
    )
    return Pane(f"{name}-values", f"{_TITLES[name]}: angle -180° to 180°", figure)


def _maps(at: At) -> Layout:
    return Row(*(_map(at, name) for name in at.state.racers))


def _explain(at: At, key: Key) -> Explanation:
    what, name, angle, speed, *rest = key
    learner, point = at.state.racers[str(name)].learner, np.array([angle, speed])
    shaping, values = learner.world.shaping, learner.action_values(point)
    potential = Term("Φ", pendulum.potential(point, shaping), ("potential", name, angle, speed))
    if what == "potential":
        parts: list[str | Term] = [
            Term("shaping", shaping),
            " × (1 - abs(",
            Term("energy", pendulum.energy(point)),
            " - 1))",
        ]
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


def _values(at: At) -> dict[str, Any]:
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


def _runs(at: Study, case: Any) -> list[Training]:
    return [one for one in at.state if one.case == case]


def _mean(at: Study, case: Any, measure: str) -> float:
    return float(np.mean([getattr(one, measure) for one in _runs(at, case)]))


def _table(at: Study, labels: list[str]) -> Pane:
    rows = []
    for case in at.run.cases:
        cells: list[Any] = [None] * 4
        if runs := _runs(at, case):
            needed = float(np.median([one.learned_by for one in runs]))
            never = "diverged" if any(one.diverged for one in runs) else "never"
            means = {measure: _mean(at, case, measure) for measure in _MEASURES}
            cells = [runs[0].weights, Cell(needed, f"{needed:.0f}" if math.isfinite(needed) else never)]
            cells += [Cell(mean, f"{mean:.0f}", key=(measure, case)) for measure, mean in means.items()]
        rows.append([*case, *cells])
    grid = Grid([*labels, "weights", "episodes", *_MEASURES], rows)
    return Pane("results", f"Episodes to reach {COMPETENT}; steps upright", grid)


def _methods(at: Study) -> Layout:
    settings, series = at.run.settings, []
    for place, name in enumerate(ALGORITHMS):
        if curves := [one.curve for one in _runs(at, (settings.reward, settings.coding, name)) if not one.diverged]:
            episodes, returns = np.mean(curves, axis=0)
            series.append(Series(episodes, returns, name, role=series_role(place)))
    chart = Chart(series, "episode", x_range=(0, settings.episodes), y_range=(0, 180))
    table = _table(at, ["reward", "coding", "method"])
    return Column(Row(table, size=13), Pane("curves", f"Steps upright: {settings.coding}, {settings.reward}", chart))


def _grains(at: Study) -> Layout:
    series = []
    for coding in ("table", "tiles"):
        cases = [case for case in at.run.cases if case[0] == coding and _runs(at, case)]
        series.append(Series([case[1] for case in cases], [_mean(at, case, "training") for case in cases], coding))
    chart = Chart(series, "bins a side", x_range=(3, 128), y_range=(0, 180), log_x=True)
    return Row(Pane("chart", "Mean in training", chart), Row(_table(at, ["coding", "bins"]), size=47))


def _best(at: Study, *wanted: str) -> tuple[Any, ...]:
    """The case with these labels that learns quickest."""
    return max(
        (case for case in at.run.cases if set(wanted) <= set(case)), key=lambda case: _mean(at, case, "training")
    )


def _methods_caption(at: Study) -> str:
    if not at.run.finished(at.state):
        return (
            f"Every method, coding and reward trains on {at.run.settings.seeds} seeds. See which choice matters most."
        )
    reward, coding, algorithm = best = _best(at)
    return (
        f"Quickest: {algorithm} with {coding} and the {reward} reward, averaging {_mean(at, best, 'training'):.0f} "
        f"steps upright in training. With a sparse reward, {_best(at, 'sparse')[2]} leads at "
        f"{_mean(at, _best(at, 'sparse'), 'training'):.0f}."
    )


def _grains_caption(at: Study) -> str:
    text = "Coarse cells cannot tell states apart, and fine ones must each be visited."
    if not at.run.finished(at.state):
        return f"{text} Overlapping coarse grids escape both."
    table, tiles = _best(at, "table"), _best(at, "tiles")
    return (
        f"{text} The best table ({table[1]} bins) averages {_mean(at, table, 'training'):.0f}, and the best tiles "
        f"({tiles[1]} bins) {_mean(at, tiles, 'training'):.0f}."
    )


def _explain_mean(at: Study, key: Key) -> Explanation:
    measure, case = str(key[0]), key[1]
    results = [getattr(one, measure) for one in _runs(at, case)]
    return mean_of_seeds(f"{measure} return", _MEASURES[measure], results, at.run.settings.seed)


def _study_values(at: Study) -> dict[str, Any]:
    cases = {" ".join(map(str, case)): case for case in at.run.cases if _runs(at, case)}
    kind = "method" if isinstance(at.run, Methods) else "grain"
    return {
        f"{kind}_{measure}": {name: _mean(at, case, measure) for name, case in cases.items()} for measure in _MEASURES
    }


def _report(session: Session) -> Iterator[Section]:
    settings = session.settings
    shaping, race, methods = session.finish("shaping"), session.finish("race"), session.finish("methods")

    grains = session.section("grain").panes

    def score(reward: str, coding: str, algorithm: str) -> str:
        training, greedy = (_mean(methods, (reward, coding, algorithm), measure) for measure in _MEASURES)
        return f"{training:.0f} steps upright in training and {greedy:.0f} after it"

    yield Section(
        "Reward and shaping",
        f"The simulated motor has {settings.torque:g} N m, and lifting the rod takes {pendulum.WEIGHT_TORQUE:g}. The "
        f"reward is 1 for each step within {math.degrees(pendulum.UPRIGHT):.0f}° of the top, which asks for getting up "
        "soon and staying there. Shaping adds γ Φ[next] - Φ, where Φ is highest at the energy of resting on top. Those "
        "terms telescope, so the best policy is the same. A bonus for height would oppose the backswing.\n\n"
        f"Over {settings.seeds} seeds, the sparse reward gives {score('sparse', settings.coding, settings.algorithm)}, "
        f"and the shaped one {score('shaped', settings.coding, settings.algorithm)}. The syllabus preset has no "
        "shaping and no traces.",
        [_curves(shaping)],
    )
    scores = [f"{name} gives {score(settings.reward, settings.coding, name)}" for name in ALGORITHMS]
    yield session.section(
        "methods",
        f"With {settings.coding} and the {settings.reward} reward, {'; '.join(scores)}. {session.caption('methods')}"
        "\n\nThe state is continuous and episodes are long, which favours updating at every step, with traces, over "
        "waiting for the return. SARSA is the safer of those two: with shared weights, Q-learning has no guarantee "
        "against diverging.",
    )
    yield Section(
        "Table against tile coding",
        f"Over {settings.seeds} seeds, the table gives {score(settings.reward, 'table', settings.algorithm)}, and tile "
        f"coding {score(settings.reward, 'tiles', settings.algorithm)}. The figures below are of the first seed. "
        f"{_result(race)}\n\n"
        f"{session.caption('grain')} Here the angle wraps round and each grid is offset unevenly. Further gains could "
        "come from finer tiles near the top only, and from sharing weights between mirror-image states.",
        [_curves(race), *session.section("values").panes, *grains],
    )


CODINGS, REWARDS = (
    Timeline(run, "frame", speeds=(1, 5, _REAL_TIME, 100, FLAT_OUT), speed=_REAL_TIME, values=_values, explain=_explain)
    for run in (Codings, Rewards)
)
METHODS, GRAINS = (
    Timeline(run, "run", speeds=(1, 10, FLAT_OUT), speed=FLAT_OUT, values=_study_values, explain=_explain_mean)
    for run in (Methods, Grains)
)

LAB = Lab(
    "pendulum",
    Settings(),
    (
        View("race", "A table races tile coding", CODINGS, _race, _race_caption),
        View("shaping", "A sparse reward races a shaped one", REWARDS, _race, _race_caption),
        View(
            "values",
            "What each has learned",
            CODINGS,
            _maps,
            lambda at: (
                "The value of each angle (across; upright is the middle) and speed (down). The bright ridge "
                "holds the states that coast to the top."
            ),
        ),
        View(
            "methods",
            "Choice of algorithm",
            METHODS,
            _methods,
            _methods_caption,
        ),
        View("grain", "How fine to make the grid", GRAINS, _grains, _grains_caption),
    ),
    "A simulated rod hangs from a motor that can push either way or coast. Each step within 17° of upright earns 1, "
    "and an episode is 200 steps, or ten seconds. A table keeps one Q for each cell of angle and speed. Tile coding "
    "adds up weights from several coarse, shifted grids, so what is learned in one place carries to its neighbours.",
    presets={"syllabus": {"reward": "sparse", "trace_decay": 0}},
    report=_report,
)
