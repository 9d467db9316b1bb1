"""Many trainings at once: three methods compared, and each parameter swept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.control.learners import ALGORITHMS, TITLES
from inferlab.core.experiments.arcade import SWEPT, Comparison, Sweep, Training, episodes_of, matching, world_named
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Note,
    Pane,
    Row,
    Rule,
    Series,
    number,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.arcade.games import GAMES
from inferlab.tui.labs.arcade.play import return_range
from inferlab.tui.labs.sums import mean_of_seeds

Compared = Scene[Comparison, tuple[Training, ...]]
Swept = Scene[Sweep, tuple[Training, ...]]
SYMBOLS = {"step_size": "α", "discount": "γ", "exploration": "ε"}
_MEASURES = {
    "training": "The mean return over the last tenth of training, exploring included.",
    "greedy": "The exact expected return of the final policy with no exploring, by dynamic programming.",
}


def finals(at: Compared | Swept, measure: str, **changes: Any) -> list[float]:
    """How each seed's training ended."""
    return [float(getattr(one, measure)[-1]) for one in matching(at.state, at.run.settings, **changes)]


def _mean(at: Compared | Swept, measure: str, **changes: Any) -> Cell:
    if not (results := finals(at, measure, **changes)):
        return Cell(None)
    mean = float(np.mean(results))
    return Cell(mean, number(round(mean, 3), 3), key=(measure, *changes.items()))


def explain(at: Compared | Swept, key: Key) -> Explanation:
    measure, *changes = key
    results = finals(at, str(measure), **dict(changes))  # type: ignore[arg-type]
    return mean_of_seeds(f"{measure} return", _MEASURES[str(measure)], results, at.run.settings.seed)


def _chart(at: Compared | Swept, series: Sequence[Series], x_label: str, **axes: Any) -> Chart:
    """Returns too low for the axis are drawn along its floor."""
    world = world_named(at.run.settings.world)
    low, high = return_range(world)
    held = [Series(one.x, np.clip(one.y, low, high), one.label, role=one.role) for one in series]
    return Chart(held, x_label, y_range=(low, high), rules=[Rule("y", world.optimum, "best")], **axes)


def table(at: Compared) -> Pane:
    world, rows = world_named(at.run.settings.world), []
    for place, name in enumerate(ALGORITHMS):
        greedy = finals(at, "greedy", algorithm=name)
        means = [_mean(at, measure, algorithm=name) for measure in _MEASURES]
        extremes = [Cell(pick(greedy), number(pick(greedy), 3)) if greedy else None for pick in (min, max)]
        rows.append([Cell(TITLES[name], role=series_role(place)), *means, *extremes])
    for label, value in (("Dynamic programming", world.optimum), ("Random play", world.aimless)):
        rows.append([Cell(label), None, Cell(value, number(value, 3)), None, None])
    grid = Grid(["method", "training", "greedy", "worst seed", "best seed"], rows)
    return Pane(
        f"{at.run.settings.world}-methods", f"{GAMES[at.run.settings.world].title}: final returns", grid, size=6
    )


def compared(at: Compared) -> Layout:
    def curves(measure: str) -> Chart:
        groups = [matching(at.state, at.run.settings, algorithm=name) for name in ALGORITHMS]
        series = [
            Series(group[0].episodes, np.mean([getattr(one, measure) for one in group], axis=0), TITLES[name])
            for name, group in zip(ALGORITHMS, groups, strict=True)
            if group
        ]
        return _chart(at, series, "episode", x_range=(0, episodes_of(at.run.settings)))

    charts = Row(
        Pane("training", "Return while training", curves("training")),
        Pane("greedy", "Return with no exploring", curves("greedy")),
    )
    return Column(charts, table(at))


def leader(at: Compared, measure: str, among: Sequence[str] = ALGORITHMS) -> str:
    """The best method, and whether its lead is more than two standard errors."""
    results = {name: finals(at, measure, algorithm=name) for name in among}
    first, second = sorted(among, key=lambda name: -float(np.mean(results[name])))[:2]
    lead = np.mean(results[first]) - np.mean(results[second])
    if len(results[first]) < 2:
        return f"{TITLES[first]} leads on one seed"
    error = np.sqrt(sum(np.var(results[name], ddof=1) / len(results[name]) for name in (first, second)))
    return f"{TITLES[first]} leads" if lead > 2 * error + 1e-9 else f"{TITLES[first]} and {TITLES[second]} are level"


def compared_caption(at: Compared) -> str:
    if not at.run.finished(at.state):
        return (
            f"Each method trains on {at.run.settings.seeds} seeds. Left: what it earns as it explores. Right: what "
            "it has learned."
        )
    return (
        f"While exploring, {leader(at, 'training')}. With exploring off, {leader(at, 'greedy')}. Press w for the next "
        "world."
    )


def _schedules(name: str) -> dict[str, bool]:
    return {"fixed": False} if name == "discount" else {"fixed": False, "decaying": True}


def _row(at: Swept, name: str, decays: bool, measure: str = "greedy") -> list[Cell]:
    return [_mean(at, measure, **at.run.case(name, value, decays)) for value in SWEPT[name]]


def swept(at: Swept) -> Layout:
    """The three sweeps share one chart, side by side."""
    tables, ticks, notes = [], [], []
    span = sum(len(values) + 1 for values in SWEPT.values())
    heights = {label: np.full(span, np.nan) for label in ("fixed", "decaying")}
    low = return_range(world_named(at.run.settings.world))[0]
    for group, (name, values) in enumerate(SWEPT.items()):
        rows = {label: _row(at, name, decays) for label, decays in _schedules(name).items()}
        places = group * (len(values) + 1) + np.arange(len(values))
        for label, row in rows.items():
            heights[label][places] = [np.nan if cell.value is None else cell.value for cell in row]
        ticks += [(place, f"{value:g}".replace("0.", ".")) for place, value in zip(places, values, strict=True)]
        notes.append(Note(places.mean(), low, SYMBOLS[name]))
        lines = [[value, *cells] for value, *cells in zip(values, *rows.values(), strict=True)]
        tables.append(
            Pane(name, f"{name.replace('_', ' ').capitalize()} {SYMBOLS[name]}", Grid([SYMBOLS[name], *rows], lines))
        )
    series = [Series(np.arange(span), row, label) for label, row in heights.items()]
    chart = _chart(at, series, "", x_ticks=ticks, x_range=(-1, span - 1), notes=notes)
    return Column(Pane("chart", "Return after training, with no exploring", chart), Row(*tables, size=6))


def sweep_table(at: Swept) -> Pane:
    rows = [
        [SYMBOLS[name], label, value, training, greedy]
        for name in SWEPT
        for label, decays in _schedules(name).items()
        for value, training, greedy in zip(SWEPT[name], *(_row(at, name, decays, m) for m in _MEASURES), strict=True)
        if value or not decays
    ]
    grid = Grid(["parameter", "schedule", "value", "training", "greedy"], rows)
    return Pane(f"{at.run.settings.world}-sweep", f"{GAMES[at.run.settings.world].title}: final returns", grid)


def best(at: Swept, name: str, decays: bool) -> tuple[float, float, float]:
    """The highest greedy return along a sweep, the training return that breaks ties, and the value that gave them."""
    rows = zip(_row(at, name, decays), _row(at, name, decays, "training"), SWEPT[name], strict=True)
    return max((round(greedy.value, 9), training.value, value) for greedy, training, value in rows)


def favourites(at: Swept) -> str:
    choices = []
    for name, symbol in SYMBOLS.items():
        label, decays = max(_schedules(name).items(), key=lambda schedule: best(at, name, schedule[1])[:2])
        choice = f"{symbol} {best(at, name, decays)[2]:g}"
        choices.append(choice if name == "discount" else f"{choice} {label}")
    return ", ".join(choices)


def swept_caption(at: Swept) -> str:
    settings = at.run.settings
    opening = f"{TITLES[settings.algorithm]}, {GAMES[settings.world].title.lower()}: one parameter varies at a time. "
    if not at.run.finished(at.state):
        return f"{opening}Watch the extremes, and whether letting it decay helps."
    return f"{opening}Best: {favourites(at)}."


def compared_values(at: Compared) -> dict[str, Any]:
    return {f"final_{m}": {name: _mean(at, m, algorithm=name).value for name in ALGORITHMS} for m in _MEASURES}


def swept_values(at: Swept) -> dict[str, Any]:
    return {
        f"{name}_{label}": [cell.value for cell in _row(at, name, decays)]
        for name in SWEPT
        for label, decays in _schedules(name).items()
    }
