"""What the views of the `messages` lab share: numbers along the sequence, and the tables of a model."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.messages import Messages, Worked
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Cursor,
    Grid,
    Layout,
    Lazy,
    Pane,
    Row,
    Series,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.widgets.painting import least_size

At = Scene[Messages, int]
Line = tuple[str, Callable[[int], Any]]  # a row's label, and its entry at each step

BLANK = Cell(None, "·", "dim")
_CELL = 9
_SHORT = 12  # steps


def timeline(worked: Worked, lines: list[Line], steps: int | None = None, bare: bool = False) -> Grid:
    """Steps along the top, with what was seen at each; if `bare`, only the lines, to go under another grid."""

    def row(label: str, entry: Callable[[int], Any]) -> Lazy:
        return Lazy(count + 1, lambda column: entry(column - 1) if column else label)

    count = worked.length if steps is None else steps
    seen = ("seen", lambda t: Cell("?" if worked.seen[t] is None else str(worked.seen[t]), role="bold"))
    header = Lazy(count + 1, lambda column: f"t={column}" if column else "")
    if bare:
        return Grid(Lazy(count + 1, lambda column: ""), [row(*line) for line in lines], cell_width=_CELL)
    return Grid(header, [row(*line) for line in [seen, *lines]], cell_width=_CELL)


def lines_of(worked: Worked, table: Floats, kind: str, shown: Callable[[int, int], bool], *rest: str) -> list[Line]:
    def line(i: int) -> Callable[[int], Cell]:
        return lambda t: Cell(table[t, i], key=(kind, t, i, *rest)) if shown(t, i) else BLANK

    return [(name, line(i)) for i, name in enumerate(worked.model.names)]


def parameters(model: HMM, tables: tuple[Floats, ...], *prefix: str, filled: float = math.inf) -> Grid:
    """A row for each state: its start, its transitions and its emissions."""
    states, symbols = range(model.states), model.emission.alphabet
    places = [("start",), *(("transition", j) for j in states), *(("emission", m) for m in range(len(symbols)))]
    values = np.column_stack(tables)

    def row(i: int) -> Lazy:
        def cell(c: int) -> Cell:
            key = (*prefix, places[c][0], i, *places[c][1:])
            return Cell(values[i, c], number(values[i, c], 3), key=key) if i * len(places) + c < filled else BLANK

        return Lazy(len(places) + 1, lambda column: cell(column - 1) if column else model.names[i])

    header = ["", "π start", *(f"A →{name}" for name in model.names), *(f"B {symbol}" for symbol in symbols)]
    return Grid(header, [row(i) for i in states])


def tables_of(model: HMM) -> tuple[Floats, ...]:
    return model.start, model.transition, model.emission.table


def model_pane(at: At) -> Pane:
    model = at.run.model
    return snug("model", "Model: start π, transitions A, emissions B", parameters(model, tables_of(model)))


def snug(name: str, title: str, grid: Grid, cursor: Cursor | None = None) -> Pane:
    """A pane that is just as tall as its grid."""
    return Pane(name, title, grid, size=len(grid.rows) + bool(grid.columns[-1]), cursor=cursor)


def model_width(model: HMM) -> int:
    """The room that the model's grid likes."""
    heads = parameters(model, tables_of(model)).columns
    return max(map(len, model.names)) + sum(max(len(head), 5) + 2 for head in heads[1:]) + 5


def with_model(at: At, pane: Pane) -> list[Layout]:
    """A grid along the sequence, with the model beside it if both fit whole, and otherwise under it."""
    model, width = model_pane(at), model_width(at.run.model)
    if (_CELL + 1) * (at.run.worked.length + 1) + width + 10 > at.width:
        return [pane, model]
    return [Row(dataclasses.replace(pane, size=None), dataclasses.replace(model, size=width), size=pane.size)]


def stacked(at: At, grids: list[Layout], pictures: list[Pane]) -> Column:
    """The grids whole, and under them the pictures that there is room for. A long sequence favours the last."""
    room = at.height - sum((grid.size or 0) + 2 for grid in grids)
    kept = []
    for picture in pictures if at.run.worked.length <= _SHORT else pictures[::-1]:
        if (height := least_size(picture.figure)[1] + 2) <= room:
            kept.append(picture.name)
            room -= height
    return Column(*grids, *(picture for picture in pictures if picture.name in kept))


def latest(at: At) -> tuple[int, int]:
    """The step and state of the newest cell, counting forwards."""
    return divmod(min(at.state, at.run.worked.length * at.run.stride) - 1, at.run.stride)


def over_steps(worked: Worked, series: list[Series]) -> Chart:
    """Shares along the sequence."""
    ticks = [(t, str(t)) for t in range(1, worked.length + 1)] if worked.length <= _SHORT else []
    levels = [(0.0, "0"), (0.5, "0.5"), (1.0, "1")]
    return Chart(series, "step t", x_range=(1, max(worked.length, 2)), y_range=(0, 1), x_ticks=ticks, y_ticks=levels)
