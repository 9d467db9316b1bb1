"""The `compare` view: both algorithms on every kind of source."""

from typing import Any

import numpy as np

from inferlab.core.experiments.ica import KINDS, SEPARATED, Comparison, Result
from inferlab.core.latent.ica import METHODS
from inferlab.tui.figures import Cell, Column, Explanation, Grid, HeatMap, Key, Layout, Pane, Row, Series
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline, View
from inferlab.tui.labs.ica.explain import amari
from inferlab.tui.labs.ica.views import distance_chart

At = Scene[Comparison, int]

ABOUT = {
    "recordings": "real voices and drums",
    "peaked": "simulated Laplace noise",
    "flat": "simulated uniform noise",
    "tones": "simulated sine, square, saw",
    "assorted": "simulated, of every shape",
    "gaussian": "simulated Gaussian noise",
}


def _draw(at: At) -> Layout:
    results = at.run.results(at.state)

    def cell(kind: str, method: str) -> Cell:
        if (kind, method) not in results:
            return Cell(None)
        value = results[kind, method].distances[-1]
        mark, role = ("✓", "good") if value < SEPARATED else ("✗", "bad bold")
        return Cell(value, f"{value:.3f} {mark}", role, (kind, method))

    table = Grid(["sources", *METHODS, ""], [[k, *(cell(k, method) for method in METHODS), ABOUT[k]] for k in KINDS])
    kind = KINDS[min(at.cursor("table")[0], len(KINDS) - 1)]
    paths = {method: results[kind, method].distances for method in METHODS if (kind, method) in results}
    series = [Series(np.arange(len(path)), path, method) for method, path in paths.items()]
    left = Column(
        Pane("table", f"Amari distance at the end; ✓ is under {SEPARATED:g}", table, size=len(KINDS) + 1),
        Pane("curves", f"Amari distance on {kind}", distance_chart(series)),
    )
    if at.width < 116 or not paths:
        return left
    return Row(left, Column(*(_product(results[kind, method]) for method in paths), size=33))


def _product(result: Result) -> Pane:
    """Each row is scaled to its largest entry, since loudness is arbitrary."""
    sizes, numbers = np.abs(result.product), [str(n + 1) for n in range(len(result.product))]
    shades = HeatMap(
        sizes / sizes.max(axis=1, keepdims=True), numbers, numbers, row_label="output", column_label="source"
    )
    return Pane(result.method, f"|W A|, {result.method}", shades)


def _caption(at: At) -> str:
    if not at.run.finished(at.state):
        return "Both algorithms meet each kind of source, with the same mixing. Move down the table to see each race."
    results = at.run.results(at.state)
    extended, plain = (
        ", ".join(kind for kind in KINDS if results[kind, method].distances[-1] >= SEPARATED) or "none"
        for method in METHODS
    )
    return f"Bell-Sejnowski fails on: {plain}. Extended Infomax fails on: {extended}."


def _explain(at: At, key: Key) -> Explanation:
    return amari(at.run.results(at.state)[str(key[0]), str(key[1])].product)


def _values(at: At) -> dict[str, Any]:
    results = at.run.results(at.state).values()
    return {"distances": {m: {one.kind: one.distances[-1] for one in results if one.method == m} for m in METHODS}}


TIMELINE = Timeline(Comparison, "run", speeds=(1, 3, 10, FLAT_OUT), values=_values, explain=_explain)
VIEW = View("compare", "Where each algorithm fails", TIMELINE, _draw, _caption)
