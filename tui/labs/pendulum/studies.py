"""The `methods` and `grain` views: many trainings, compared."""

import math
import re
from typing import Any

import numpy as np

from inferlab.core.control.learners import TITLES
from inferlab.core.experiments.pendulum import (
    CODINGS,
    COMPETENT,
    GRAINS,
    REWARDS,
    Methods,
    Training,
    Trainings,
)
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Pane,
    Row,
    Series,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.sums import mean_of_seeds

Study = Scene[Trainings, tuple[Training, ...]]
MEASURES = {
    "training": "Steps upright in an episode, averaged over the whole of training: it is high if learning is quick.",
    "greedy": "Steps upright in an episode after training, with no exploring: the mean of 10 episodes.",
}


def _runs(at: Study, case: Any) -> list[Training]:
    return [one for one in at.state if one.case == case]


def mean(at: Study, case: Any, measure: str) -> float:
    return float(np.mean([getattr(one, measure) for one in _runs(at, case)]))


def _table(at: Study, labels: list[str]) -> Pane:
    rows = []
    for case in at.run.cases:
        cells: list[Any] = [None] * 4
        if runs := _runs(at, case):
            needed = float(np.median([one.learned_by for one in runs]))
            never = "diverged" if any(one.diverged for one in runs) else "never"
            means = {measure: mean(at, case, measure) for measure in MEASURES}
            cells = [runs[0].weights, Cell(needed, f"{needed:.0f}" if math.isfinite(needed) else never)]
            cells += [Cell(value, f"{value:.0f}", key=(measure, case)) for measure, value in means.items()]
        rows.append([*(TITLES.get(label, label) for label in case), *cells])
    grid = Grid([*labels, "weights", "episodes", *MEASURES], rows)
    return Pane("results", f"Episodes to reach {COMPETENT}; steps upright", grid)


def _curves(at: Study, title: str, cases: dict[str, tuple[Any, ...]]) -> Pane:
    series = []
    for place, (label, case) in enumerate(cases.items()):
        if curves := [one.curve for one in _runs(at, case) if not one.diverged]:
            episodes, returns = np.mean(curves, axis=0)
            series.append(Series(episodes, returns, label, role=series_role(place)))
    chart = Chart(series, "episode", x_range=(0, at.run.settings.episodes), y_range=(0, 180))
    return Pane(re.sub(r"\W+", "-", title), f"Steps upright: {title}", chart)


def methods(at: Study) -> Layout:
    """Where there is room, the chart of the settings' own choices has beside it those with each choice changed."""

    def curves(reward: str, coding: str) -> Pane:
        return _curves(at, f"{reward}, {coding}", {title: (reward, coding, name) for name, title in TITLES.items()})

    reward, coding = at.run.settings.reward, at.run.settings.coding
    table, own = _table(at, ["reward", "coding", "method"]), curves(reward, coding)
    if at.width < 110:
        return Column(Row(table, size=13), own)
    (other_reward,), (other_coding,) = set(REWARDS) - {reward}, set(CODINGS) - {coding}
    left = Column(Row(table, size=13), own, size=max(62, at.width // 2))
    return Row(left, Column(Row(curves(reward, other_coding), size=13), curves(other_reward, coding)))


def grains(at: Study) -> Layout:
    series = []
    for coding in CODINGS:
        cases = [case for case in at.run.cases if case[0] == coding and _runs(at, case)]
        series.append(Series([case[1] for case in cases], [mean(at, case, "training") for case in cases], coding))
    chart = Chart(series, "bins a side", x_range=(3, 128), y_range=(0, 180), log_x=True)
    top = Row(Pane("chart", "Steps upright in training", chart), Row(_table(at, ["coding", "bins"]), size=47))
    if at.height < 26:
        return top
    curves = (_curves(at, f"{coding}, by bins", {str(n): (coding, n) for n in GRAINS[coding]}) for coding in CODINGS)
    return Column(Row(top, size=12), Row(*curves))


def _best(at: Study, *wanted: str) -> tuple[Any, ...]:
    """The case with these labels that learns quickest."""
    return max((case for case in at.run.cases if set(wanted) <= set(case)), key=lambda case: mean(at, case, "training"))


def methods_caption(at: Study) -> str:
    if not at.run.finished(at.state):
        return (
            f"Every method, coding and reward trains on {at.run.settings.seeds} seeds. See which choice matters most."
        )
    best, sparse = _best(at), _best(at, "sparse")
    reward, coding, algorithm = best
    return (
        f"Quickest: {TITLES[algorithm]} with {coding} and the {reward} reward, averaging "
        f"{mean(at, best, 'training'):.0f} steps upright in training. With a sparse reward, {TITLES[sparse[2]]} leads "
        f"at {mean(at, sparse, 'training'):.0f}."
    )


def grains_caption(at: Study) -> str:
    text = "Coarse cells cannot tell states apart, and fine ones must each be visited."
    if not at.run.finished(at.state):
        return f"{text} Overlapping coarse grids escape both."
    table, tiles = _best(at, "table"), _best(at, "tiles")
    return (
        f"{text} The best table ({table[1]} bins) averages {mean(at, table, 'training'):.0f}, and the best tiles "
        f"({tiles[1]} bins) {mean(at, tiles, 'training'):.0f}."
    )


def explain(at: Study, key: Key) -> Explanation:
    measure, case = str(key[0]), key[1]
    results = [getattr(one, measure) for one in _runs(at, case)]
    return mean_of_seeds(f"{measure} return", MEASURES[measure], results, at.run.settings.seed)


def values(at: Study) -> dict[str, Any]:
    cases = {" ".join(map(str, case)): case for case in at.run.cases if _runs(at, case)}
    kind = "method" if isinstance(at.run, Methods) else "grain"
    return {
        f"{kind}_{measure}": {name: mean(at, case, measure) for name, case in cases.items()} for measure in MEASURES
    }
