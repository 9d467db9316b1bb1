"""A stretch of a stream as two charts, one above the other: its values, and the sums."""

import math
from collections.abc import Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.cusum import DOWN, UP, VALUE, Event, Stream
from inferlab.tui.figures import Chart, Range, Rule, Series, number
from inferlab.tui.widgets.chart import round_up


def _round_range(values: Floats) -> Range | None:
    known = values[~np.isnan(values)]
    if not len(known) or not np.ptp(known):
        return None
    step = round_up(float(np.ptp(known)) / 6)
    return math.floor(known.min() / step) * step, math.ceil(known.max() / step) * step


def pair(
    run: Stream,
    trace: Floats,
    last: int,
    window: tuple[int, int],
    threshold: float,
    alarms: Sequence[Event],
    rules: Sequence[Rule],
) -> tuple[Chart, Chart]:
    """`trace` ends at row `last`. The value axis has room for the rest of the window, so that it holds still."""
    rows = np.arange(last - len(trace), last) + 1
    limits = _round_range(np.concatenate([trace[:, VALUE], run.values[slice(*window)]]))
    marked = [*limits, sum(limits) / 2] if limits else []
    signs = (1, -1) if run.two_sided else (1,)
    if math.isfinite(threshold):
        top, level = math.ceil(1.4 * threshold), round(threshold, 1)
        thresholds = [Rule("y", sign * threshold, role="bad") for sign in signs]
    else:
        top = level = 5 * math.ceil(np.nanmax(trace[:, [UP, DOWN]], initial=10) / 4)
        thresholds = []
    heights = [0, *(sign * level for sign in signs)]
    width = max(len(number(tick)) for tick in (*marked, *heights))

    def ticks(places: Sequence[float]) -> list[tuple[float, str]]:
        """Of one width in both charts, so that their rows line up."""
        return [(place, number(place).rjust(width)) for place in places]

    crowded = run.is_simulated and window[1] - window[0] > 100
    values = Series(rows, trace[:, VALUE], kind="points" if crowded else "line", role="s0")
    sums = [Series(rows, trace[:, UP], role="s1"), Series(rows, -trace[:, DOWN], role="s2")][: len(signs)]
    edges = [0.97 * (top if alarm.direction == "up" else -top) for alarm in alarms]
    marks = Series([alarm.row for alarm in alarms], edges, kind="points", role="bad bold", marker="!")
    return (
        Chart([values], x_range=window, y_range=limits, y_ticks=ticks(marked), rules=rules),
        Chart(
            [*sums, marks],
            "row",
            x_range=window,
            y_range=(-top if run.two_sided else 0, top),
            y_ticks=ticks(heights),
            rules=[*rules, *thresholds],
        ),
    )
