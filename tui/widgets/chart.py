"""Charts: axes with round ticks, a legend, rules and notes around what `plot` draws."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len

from inferlab.core.arrays import Floats
from inferlab.tui.figures import Chart, Range, Span, number
from inferlab.tui.widgets import plot, upright_bars
from inferlab.tui.widgets.canvas import Canvas, clipped, wrap


def round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20, ...: an axis that grows by these jumps is seldom redrawn."""
    power = 10.0 ** math.floor(math.log10(value)) if value > 0 else 1.0
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= value * (1 - 1e-9))


@dataclass(frozen=True)
class _Axis:
    """`low` and `high` are in logs on a log axis."""

    low: float
    high: float
    log: bool

    @classmethod
    def around(cls, values: Sequence[ArrayLike], limits: Range | None, log: bool) -> "_Axis":
        scale = cls(0, 1, log).scale
        known = np.concatenate([np.empty(0), *(scale(part).ravel() for part in ([limits] if limits else values))])
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        if high - low <= 1e-12 * max(abs(low), 1e-280):
            low, high = low - (abs(low) / 10 or 0.5), high + (abs(high) / 10 or 0.5)
        elif not limits:
            step = round_up(high / 10 - low / 10)
            low, high = math.floor(low / step) * step, math.ceil(high / step) * step
        return cls(max(low, -307), min(high, 307), log) if log and high > -307 and low < 307 else cls(low, high, log)

    def scale(self, values: ArrayLike) -> Floats:
        array = np.atleast_1d(np.asarray(values, dtype=float))
        return np.log10(np.where(array > 0, array, np.nan)) if self.log else array

    def cell(self, value: float, cells: int) -> int | None:
        share = (self.scale(value)[0] - self.low) / (self.high - self.low)
        return min(max(int(share * cells), 0), cells - 1) if -1e-9 <= share <= 1 + 1e-9 else None

    def ticks(self, most: int) -> list[tuple[float, str]]:
        span = self.high - self.low
        if self.log and span < 2.5:
            decades = range(math.floor(self.low), min(math.ceil(self.high), 307) + 1)
            factors = (1, 2, 5) if 3 * span <= most else (1, 3)
            return [(f * 10.0**decade, number(f * 10.0**decade)) for decade in decades for f in factors]
        step = max(round_up(span / max(most, 2)), 1.0 if self.log else 0.0)
        marks = [k * step for k in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)]
        if self.log:
            return [(10.0**mark, number(10.0**mark) if -4 < mark < 5 else f"1e{mark:.0f}") for mark in marks]
        digits = max(math.ceil(math.log10(max(abs(self.low), abs(self.high)) / step)) + 1, 4)
        return [(mark, f"{mark:,.0f}" if step >= 1 and abs(mark) < 1e9 else number(mark, digits)) for mark in marks]


def _legend(chart: Chart, canvas: Canvas) -> list[list[Span]]:
    entries = [Span(f"{chart.y_label}   ", "dim")] if chart.y_label else []
    for index, series in enumerate(chart.series):
        if series.label:
            marker = plot.marker_of(series, index, canvas.glyphs)
            swatch = marker if len(marker) == 1 else "•" if series.kind == "points" else "─"
            entries.append(Span(f"{swatch} {series.label}  ", plot.role_of(series, index), key=("whole",)))
    return wrap(entries, canvas.width + 2)[: 2 if canvas.height > 8 else 1] if entries else []


def paint(canvas: Canvas, chart: Chart) -> None:
    legend = _legend(chart, canvas)
    canvas.write_rows(legend)
    top, height = len(legend), canvas.height - len(legend) - 2
    if height < 1:
        return
    marks = {axis: [rule.at for rule in chart.rules if rule.axis == axis] for axis in "xy"}
    half = 0.0 if chart.log_x else upright_bars.spacing(chart.series) / 2
    for series in chart.series:
        if series.kind == "bars":
            marks["x"] += [*np.ravel(series.x) - half, *np.ravel(series.x) + half]
            marks["y"].append(0.0)
    x_axis = _Axis.around([marks["x"], *(series.x for series in chart.series)], chart.x_range, chart.log_x)
    y_axis = _Axis.around([marks["y"], *(series.y for series in chart.series)], chart.y_range, chart.log_y)

    y_ticks = {y_axis.cell(at, height): label for at, label in chart.y_ticks or y_axis.ticks(min(height * 2 // 3, 7))}
    y_ticks.pop(None, None)
    left = min(max(map(cell_len, y_ticks.values()), default=0), canvas.width // 3) + 1
    tags = max((cell_len(series.tag) for series in chart.series), default=0)
    width = canvas.width - left - tags
    if width < 2:
        return
    for row in range(height):
        label = y_ticks.get(height - 1 - row)
        canvas.put_right(left - 1, top + row, label or "", "dim")
        canvas.put(left - 1, top + row, "│" if label is None else "┤", "frame")
    _x_axis(canvas.region(0, top + height, canvas.width, 2), chart, x_axis, left, width)

    area = canvas.region(left, top, width, height)
    rules = [
        (rule, (x_axis.cell(rule.at, width) if rule.axis == "x" else y_axis.cell(rule.at, height)))
        for rule in chart.rules
    ]
    for rule, at in rules:
        if at is not None and rule.axis == "y":
            area.put(0, height - 1 - at, "╌" * width, rule.role)
        for row in range(height if at is not None and rule.axis == "x" else 0):
            area.put(at or 0, row, "╎", rule.role)
    scaled = [
        dataclasses.replace(series, x=x_axis.scale(series.x), y=y_axis.scale(series.y)) for series in chart.series
    ]
    plot.plot(area, scaled, (x_axis.low, x_axis.high), (y_axis.low, y_axis.high))
    upright = 0
    for rule, at in rules:
        if at is not None and rule.label and rule.axis == "y":
            area.put_right(width, height - 1 - at, f" {rule.label}", rule.role)
        elif at is not None and rule.label:
            fits = at + 1 + cell_len(rule.label) <= width
            area.put(at + 1 if fits else at - cell_len(rule.label), upright % height, rule.label, rule.role)
            upright += 1
    for note in chart.notes:
        column, level = x_axis.cell(note.x, width), y_axis.cell(note.y, height)
        if column is not None and level is not None:
            area.put_centred(column, height - 1 - level, note.text, note.role)
    _tags(canvas.region(left, top, width + tags, height), chart, x_axis, y_axis, width)


def _x_axis(canvas: Canvas, chart: Chart, axis: _Axis, left: int, width: int) -> None:
    """The line carries the axis's name, to save a row."""
    canvas.put(left - 1, 0, "└" + "─" * width, "frame")
    free = 0
    for at, label in chart.x_ticks or axis.ticks(min(width // 7, 10)):
        if (column := axis.cell(at, width)) is not None:
            begin = max(min(left + column - cell_len(label) // 2, canvas.width - cell_len(label)), 0)
            if begin >= free:
                canvas.put(left + column, 0, "┬", "frame")
                free = canvas.put(begin, 1, label, "dim") + 1
    if chart.x_label:
        canvas.put_centred(left + width // 2, 0, f" {clipped(chart.x_label, width - 2)} ", "dim")


def _tags(canvas: Canvas, chart: Chart, x_axis: _Axis, y_axis: _Axis, width: int) -> None:
    """Name each line at its end. Names that would cover each other move apart, in the order of their lines."""
    ends = []
    for index, series in enumerate(chart.series):
        x, y = np.atleast_1d(series.x), np.atleast_1d(series.y)
        if series.tag and len(x):
            column, level = x_axis.cell(x[-1], width), y_axis.cell(y[-1], canvas.height)
            if column is not None and level is not None:
                span = range(column, column + cell_len(series.tag) + 2)
                ends.append((-y[-1], index, canvas.height - 1 - level, span))
    ends.sort()
    rows = [row for _, _, row, _ in ends]
    overlapping = [
        (above, below)
        for below in range(len(ends))
        for above in range(below)
        if not set(ends[above][3]).isdisjoint(ends[below][3])
    ]
    for above, below in overlapping:
        rows[below] = max(rows[below], rows[above] + 1)
    rows = [min(row, canvas.height - 1) for row in rows]
    for above, below in reversed(overlapping):
        rows[above] = min(rows[above], rows[below] - 1)
    for (_, index, wanted, span), row in zip(ends, rows, strict=True):
        if abs(row - wanted) <= 4:
            series = chart.series[index]
            canvas.put(span.start + 1, row, series.tag, f"{plot.role_of(series, index)} bold")
