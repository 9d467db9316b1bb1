"""What each kind of figure needs and does: its painter, its cursor's range, and the number under the cursor."""

import numpy as np

from inferlab.tui.figures import Bars, Chart, Cursor, Drawing, Figure, Grid, HeatMap, Key, Ribbon, Text
from inferlab.tui.widgets import chart, grid, heat_map, prose
from inferlab.tui.widgets.canvas import Canvas


def paint(canvas: Canvas, figure: Figure) -> None:
    match figure:
        case Chart():
            chart.paint(canvas, figure)
        case HeatMap():
            heat_map.paint(canvas, figure)
        case Grid():
            grid.paint(canvas, figure)
        case Bars():
            grid.paint_bars(canvas, figure)
        case Text():
            prose.paint_text(canvas, figure)
        case Ribbon():
            prose.paint_ribbon(canvas, figure)
        case Drawing():
            figure.paint(canvas)


def least_size(figure: Figure) -> tuple[int, int]:
    """The width and height below which the figure is not worth showing."""
    match figure:
        case Chart():
            return 24, 6
        case HeatMap():
            return 14, 4
        case Drawing():
            return figure.size
        case Grid():
            return 16, min(len(figure.rows) + 1, 3)
    return 14, 2


def shape(figure: Figure, width: int = 80, height: int = 1) -> tuple[int, int]:
    """How many rows and columns the cursor ranges over."""
    match figure:
        case HeatMap():
            rows, columns = np.atleast_2d(figure.values).shape
            return rows, columns
        case Grid():
            return len(figure.rows), len(figure.columns)
        case Bars():
            return len(figure.labels), 1
        case Ribbon():
            return 1, figure.length
        case Text():
            named = prose.keys(figure)
            return (1, len(named)) if named else (max(len(prose.rows(figure, width)) - height + 1, 1), 1)
        case Drawing():
            return figure.shape
    return 0, 0


def clamped(figure: Figure, cursor: Cursor, width: int = 80, height: int = 1) -> Cursor:
    rows, columns = shape(figure, width, height)
    return max(min(cursor[0], rows - 1), 0), max(min(cursor[1], columns - 1), 0)


def moved(figure: Figure, cursor: Cursor, down: int, right: int, width: int, height: int) -> Cursor:
    if isinstance(figure, Ribbon):
        down, right = 0, right + down * width
    elif isinstance(figure, Text) and prose.keys(figure):
        down, right = 0, right + down
    return clamped(figure, (cursor[0] + down, cursor[1] + right), width, height)


def key_at(figure: Figure, cursor: Cursor) -> Key | None:
    if 0 in shape(figure):
        return None
    row, column = cursor
    match figure:
        case HeatMap() | Drawing():
            return figure.key(row, column) if figure.key else None
        case Grid():
            return figure.cell(row, column).key
        case Bars():
            return figure.cell(row).key
        case Ribbon():
            return figure.cell(column).key
        case Text():
            return next(iter(prose.keys(figure)[column:]), None)
    return None


def first_cursor(figure: Figure) -> Cursor:
    """A grid's cursor starts on its first number that explains itself."""
    if isinstance(figure, Grid):
        places = ((r, c) for r in range(min(len(figure.rows), 12)) for c in range(min(len(figure.columns), 12)))
        return next((place for place in places if figure.cell(*place).key), (0, 0))
    return 0, 0


def as_text(figure: Figure, glyphs: str, width: int = 78) -> str:
    """The whole figure as plain lines, for a report."""
    match figure:
        case Text():
            height = len(prose.rows(figure, width))
        case Ribbon():
            height = min(-(-figure.length // width), 12)
        case HeatMap():
            height = min(shape(figure)[0], 60) + 3
        case Grid() | Bars():
            height = min(shape(figure)[0], 60) + 1
        case Drawing():
            width, height = max(width, figure.size[0]), max(figure.size[1], 14)
        case _:
            height = 16
    canvas = Canvas(width, height, glyphs)
    paint(canvas, figure)
    return canvas.text().strip("\n")
