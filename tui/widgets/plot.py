"""Lines and points as characters. The only module that touches plotext, which has one global figure."""

import re
import threading
from collections.abc import Sequence

import numpy as np
import plotext

from inferlab.core.arrays import Floats
from inferlab.tui.figures import Range, Series, series_role
from inferlab.tui.widgets import upright_bars
from inferlab.tui.widgets.canvas import Canvas

_lock = threading.Lock()
_FINE = {"braille": "braille", "block": "hd"}
_ASCII_MARKERS = "*o+x#%@&"
_FIRST_COLOUR = 16  # series n is drawn in palette colour 16 + n, which identifies it in the output


def role_of(series: Series, index: int) -> str:
    return series_role(index) if series.role is None else series.role


def marker_of(series: Series, index: int, glyphs: str) -> str:
    if series.marker or series.kind == "bars":
        return series.marker or "█"
    return _FINE.get(glyphs) or ("." if series.role == "dim" else _ASCII_MARKERS[index % len(_ASCII_MARKERS)])


def _placed(shares: Floats, cells: int) -> Floats:
    """A point on the line between two cells goes to the upper one, as ticks do, and one on the edge stays inside.

    Far points are brought near, since lines are traced dot by dot.
    """
    inside = np.abs(shares - 0.5) < 0.5 + 1e-9
    return np.where(inside, np.clip(shares + 0.01 / cells, 5e-5, 1 - 5e-5), np.clip(shares, -20, 21))


def _thin_line(x: Floats, y: Floats, columns: int) -> tuple[Floats, Floats]:
    """Keep the lowest and highest point of each pixel column of a long, left-to-right line."""
    if len(x) <= 2 * columns or not (np.diff(x) >= 0).all():
        return x, y
    column = np.clip(x * columns, -1, columns).astype(int)
    starts = np.flatnonzero(np.diff(column, prepend=-2))
    low, high = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
    rising = y[starts] <= y[np.append(starts[1:], len(y)) - 1]
    pairs = np.column_stack([np.where(rising, low, high), np.where(rising, high, low)])
    return np.repeat(x[starts], 2), pairs.ravel()


def _thin_points(x: Floats, y: Floats, columns: int, rows: int) -> tuple[Floats, Floats]:
    inside = (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
    x, y = x[inside], y[inside]
    _, keep = np.unique((x * columns).astype(int) * (rows + 1) + (y * rows).astype(int), return_index=True)
    return x[keep], y[keep]


def plot(canvas: Canvas, series: Sequence[Series], x_range: Range, y_range: Range) -> None:
    """Draw series over the whole canvas, without axes, leaving other cells as they are. Bars go underneath."""
    if not (canvas.width and canvas.height and series):
        return
    series = series[-200:]
    width, traced = upright_bars.spacing(series), []
    for index, one in enumerate(series):
        if one.kind == "bars":
            upright_bars.paint(canvas, one, role_of(one, index), width, x_range, y_range)
        else:
            traced.append((index, one))
    if not traced:
        return
    with _lock:
        figure = plotext.figure
        plotext.terminal.limit(False, False)
        figure.clear()
        figure.plot_size(canvas.width, canvas.height)
        figure.theme("colorless")
        figure.axes(False)
        for axis in "xy":
            figure.ruler(axis).frequency(0).lim(0, 1).alignment(lim="edge")
        for index, one in traced:
            with np.errstate(all="ignore"):
                x = (np.asarray(one.x, dtype=float) - x_range[0]) / (x_range[1] - x_range[0])
                y = (np.asarray(one.y, dtype=float) - y_range[0]) / (y_range[1] - y_range[0])
            x, y = _placed(x, canvas.width), _placed(y, canvas.height)
            if one.kind == "points":
                x, y = _thin_points(x, y, 2 * canvas.width, 4 * canvas.height)
            else:
                x, y = _thin_line(x, y, 2 * canvas.width)
            known = np.isfinite(x) & np.isfinite(y)
            if not known.any():
                continue
            colour = plotext.pixel(foreground=_FIRST_COLOUR + index)
            marker = plotext.marker(marker_of(one, index, canvas.glyphs), pixel=colour)
            signal = figure.signal(x[known].tolist(), y[known].tolist(), marker=marker)
            if one.kind != "points":
                signal.lines()
                for gap in np.flatnonzero(np.diff(np.flatnonzero(known)) > 1):
                    signal.line(int(gap) + 1, False)
            figure.draw(signal)
        output = figure.build().string()
    for row, line in enumerate(output.split("\n")):
        column = 0
        for colour, text in re.findall(r"(?:\x1b\[0m)*(?:\x1b\[38;5;(\d+)m)?([^\x1b]*)", line):
            if colour:
                index = int(colour) - _FIRST_COLOUR
                canvas.put(column, row, text, role_of(series[index], index))
            column += len(text)
