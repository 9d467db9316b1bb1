"""Figures as PNG, SVG or PDF. Needs matplotlib, from the `figures` extra."""

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inferlab.tui.figures import Bars, Chart, Drawing, HeatMap, Pane
from inferlab.tui.glyphs import safe
from inferlab.tui.widgets import painting, plot

_COLOURS = {"dim": "0.6", "frame": "0.75", "accent": "C0", "good": "C2", "bad": "C3", "warn": "C1"}
_COLOURS |= {f"s{index}": f"C{place}" for index, place in enumerate((0, 1, 2, 6, 5, 4, 3, 9))}


def _colour(role: str) -> str:
    return next((_COLOURS[word] for word in role.split() if word in _COLOURS), "black")


def _chart(axes: Axes, chart: Chart) -> None:
    for index, series in enumerate(chart.series):
        x, y = np.atleast_1d(np.asarray(series.x, dtype=float)), np.atleast_1d(np.asarray(series.y, dtype=float))
        colour, label = _colour(plot.role_of(series, index)), safe(series.label or series.tag)
        if series.kind == "bars":
            axes.bar(x, y, 0.8 * np.diff(np.sort(x)).min() if len(x) > 1 else 0.8, color=colour, label=label)
        else:
            axes.plot(x, y, "." if series.kind == "points" else "-", color=colour, label=label)
    for rule in chart.rules:
        line = axes.axvline if rule.axis == "x" else axes.axhline
        line(rule.at, color=_colour(rule.role), linestyle="--", linewidth=1, label=safe(rule.label))
    for note in chart.notes:
        axes.annotate(safe(note.text), (note.x, note.y), color=_colour(note.role), ha="center", va="center")
    axes.set(xlabel=safe(chart.x_label), ylabel=safe(chart.y_label))
    axes.set(xscale="log" if chart.log_x else "linear", yscale="log" if chart.log_y else "linear")
    for axis, ticks in ((axes.xaxis, chart.x_ticks), (axes.yaxis, chart.y_ticks)):
        if ticks:
            axis.set_ticks([at for at, _ in ticks], [safe(label) for _, label in ticks])
    axes.set(xlim=chart.x_range, ylim=chart.y_range)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def _heat_map(axes: Axes, figure: HeatMap) -> None:
    values = np.atleast_2d(np.asarray(figure.values, dtype=float))
    high, signed = figure.high or np.abs(values[np.isfinite(values)]).max(initial=1e-300), (values < 0).any()
    image = axes.imshow(values, "RdBu" if signed else "viridis", vmin=-high * signed, vmax=high, aspect="auto")
    axes.figure.colorbar(image)
    for axis, names in ((axes.xaxis, figure.columns), (axes.yaxis, figure.rows)):
        if 0 < len(names) <= 60:
            axis.set_ticks(range(len(names)), [safe(name) for name in names], fontsize="x-small")
    axes.set(xlabel=figure.column_label, ylabel=figure.row_label)


def draw(pane: Pane, picture_format: str) -> bytes | None:
    """None for text and tables, which a report already shows as they are."""
    if not isinstance(pane.figure, Chart | HeatMap | Bars | Drawing):
        return None
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about glyphs that the font lacks, or an empty log axis
        page = Figure(figsize=(8, 4.5), layout="constrained")
        axes = page.add_subplot(title=safe(pane.title))
        match pane.figure:
            case Chart():
                _chart(axes, pane.figure)
            case HeatMap():
                _heat_map(axes, pane.figure)
            case Bars():
                rows = range(min(len(pane.figure.labels), 40))
                labels = [safe(pane.figure.labels[row]) for row in rows]
                axes.barh(rows, [pane.figure.cell(row).value for row in rows], tick_label=labels)
                axes.invert_yaxis()
            case Drawing():
                axes.set_axis_off()
                text = painting.as_text(pane.figure, "block")
                axes.text(0, 1, text, family="monospace", va="top", linespacing=1, fontsize=10)
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":  # the default labels are mathematical markup, which is switched off
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")
        output = io.BytesIO()
        page.savefig(output, format=picture_format, dpi=130)
    return output.getvalue()
