"""A chart's bars. Each fills its share of the x axis, and its top is exact to an eighth of a cell."""

from collections.abc import Sequence

import numpy as np

from inferlab.tui.figures import Range, Series
from inferlab.tui.widgets.canvas import Canvas

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def spacing(series: Sequence[Series]) -> float:
    """The distance between neighbouring bars, over all the series; 0 if there are not two."""
    places = np.concatenate([np.empty(0), *(np.ravel(one.x) for one in series if one.kind == "bars")])
    gaps = np.diff(np.unique(places[np.isfinite(places)]))
    return float(gaps.min()) if len(gaps) else 0.0


def paint(canvas: Canvas, series: Series, role: str, width: float, x_range: Range, y_range: Range) -> None:
    """Bars from y = 0, `width` wide in the units of x. Where several share a column, the longest shows."""
    x, y = np.atleast_1d(series.x), np.atleast_1d(series.y)
    across, up = canvas.width / (x_range[1] - x_range[0]), canvas.height / (y_range[1] - y_range[0])
    floor, cells = min(max(-y_range[0] * up, 0), canvas.height), width * across
    tops: dict[int, float] = {}
    for index in np.argsort(np.abs(y)):
        left, top = (x[index] - x_range[0]) * across - cells / 2, (y[index] - y_range[0]) * up
        if np.isfinite(left + top) and -cells - 1e-6 <= left <= canvas.width + 1e-6:
            begin = min(round(left), canvas.width - 1)
            end = begin + int(cells) - 1 if cells >= 3 else max(round(left + cells), begin + 1)  # wide ones stand apart
            tops |= dict.fromkeys(range(max(begin, 0), min(end, canvas.width)), min(max(top, 0), canvas.height))
    whole = series.marker or ("#" if canvas.glyphs == "ascii" else "█")
    for column, top in tops.items():
        for row in range(int(min(floor, top)), int(np.ceil(max(floor, top))) if top != floor else 0):
            eighths = 8 if top < floor else min(max(round((top - row) * 8), int(row <= floor)), 8)
            if eighths >= 4 and whole != "█":
                canvas.put(column, canvas.height - 1 - row, whole, role)
            elif eighths and (whole == "█" or row <= floor):
                part = "_" if canvas.glyphs == "ascii" else _EIGHTHS[eighths]
                canvas.put(column, canvas.height - 1 - row, part, role)
