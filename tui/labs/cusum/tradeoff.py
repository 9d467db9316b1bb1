"""The `tradeoff` view: what a threshold costs and buys, over many series."""

import math
from typing import Any

from inferlab.core.detection import cusum
from inferlab.core.experiments.cusum import EARLIEST, LATEST, Trials
from inferlab.core.io.wording import counted
from inferlab.tui.figures import Cell, Chart, Column, Explanation, Grid, Key, Layout, Pane, Row, Series, Term, number
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline
from inferlab.tui.labs.formulas import quotient

At = Scene[Trials, int]
MEASURES = {"delay": "Delay in rows", "false_alarm": "P(false alarm)", "lead": "False alarm to change, rows"}
_COLUMNS = {"delay": ("delay", 1), "false_alarm": ("P(false)", 3), "lead": ("to change", 0)}  # heading and decimals


def _run_lengths(at: At) -> list[float]:
    return [cusum.run_length(at.run.settings.reference, threshold) for threshold in at.run.thresholds]


def _chart(at: At, name: str) -> Pane:
    thresholds, theory = at.run.thresholds, [getattr(outlook, name) for outlook in at.run.theory]
    measured = [getattr(one, name) for one in at.run.measured(at.state)]
    top = {"false_alarm": 1, "lead": 1200}.get(name) or 10 * math.ceil(min(max(theory), LATEST) * 1.1 / 10)
    series = [
        Series(thresholds, theory, role="s0"),
        Series(thresholds, measured, kind="points", role="s1 bold", marker="o"),
    ]
    return Pane(name, MEASURES[name], Chart(series, "threshold", x_range=(0, thresholds[-1]), y_range=(0, top)))


def _table(at: At, with_theory: bool) -> Grid:
    def cell(value: float, decimals: int, role: str, key: Key) -> Cell:
        return Cell(value, f"{value:.{decimals}f}" if value < 1e5 else number(value, 2), role, key)

    rows, lengths = [], _run_lengths(at)
    for place, (measured, theory) in enumerate(zip(at.run.measured(at.state), at.run.theory, strict=True)):
        row = [("h", Cell(at.run.thresholds[place]))]
        for name, (heading, decimals) in _COLUMNS.items():
            row.append((heading, cell(getattr(measured, name), decimals, "s1", (name, place))))
            if with_theory:
                row.append(("theory", cell(getattr(theory, name), decimals, "s0", ("theory", name, place))))
        row.append(("cases", Cell(measured.false)))
        row.append(("run length", Cell(lengths[place], number(lengths[place], 3), "s0", ("length", place))))
        rows.append(row)
    return Grid([heading for heading, _ in rows[0]], [[entry for _, entry in row] for row in rows])


def draw(at: At) -> Layout:
    thresholds, (delay, false_alarm, lead) = at.run.thresholds, (_chart(at, name) for name in MEASURES)
    if at.width < 110:
        table = Pane("table", "Measured at each threshold h", _table(at, with_theory=False), size=45)
        return Column(Row(delay, false_alarm), Row(lead, table, size=min(len(thresholds), 8) + 1))
    growth = Chart([Series(thresholds, _run_lengths(at))], "threshold", x_range=(0, thresholds[-1]), log_y=True)
    table = Pane("table", "Each threshold h, beside theory", _table(at, with_theory=True), size=76)
    below = Row(table, Pane("length", "Run length, on a log scale", growth), size=max(min(len(thresholds), 12) + 1, 9))
    return Column(Row(delay, false_alarm, lead), below)


def caption(at: At) -> str:
    return (
        f"{counted(at.state + 1, 'simulated trial')} (o) beside theory (line). Delay grows in step "
        "with the threshold, and the run length between false alarms grows exponentially."
    )


def _explain(at: At, key: Key) -> Explanation:
    what, place = key[0], key[-1]
    assert isinstance(place, int)
    one = at.run.measured(at.state)[place]
    false = Term("trials with a false alarm", one.false)
    if what == "delay":
        meaning = (
            "Changed rows up to and including the alarm. A false alarm restarts the sum. "
            f"{one.trials - one.detected} trials ended with no alarm after the change, and are left out."
        )
        return quotient("delay", meaning, Term("sum of delays", one.delays), Term("trials that found it", one.detected))
    if what == "false_alarm":
        meaning = (
            f"The share of trials with an alarm before the change, which comes between rows {EARLIEST} and {LATEST}."
        )
        return quotient("P(false alarm)", meaning, false, Term("trials", one.trials))
    if what == "lead":
        meaning = "Rows from the first false alarm to the change. Only trials with a false alarm have one."
        return quotient("lead", meaning, Term("sum of those rows", one.leads), false)
    if what == "length":
        return Explanation(
            "run length", _run_lengths(at)[place], "Mean rows to a false alarm, by Page's integral equation."
        )
    meaning = "Computed without simulation, by carrying the distribution of the sum forward row by row."
    return Explanation("theory", getattr(at.run.theory[place], str(key[1])), meaning)


def _values(at: At) -> dict[str, Any]:
    measured = at.run.measured(at.state)
    return {
        "levels": at.run.thresholds,
        **{name: [getattr(one, name) for one in measured] for name in MEASURES},
        **{f"{name}_theory": [getattr(one, name) for one in at.run.theory] for name in MEASURES},
        "cases": [one.false for one in measured],
        "undetected": [one.trials - one.detected for one in measured],
        "run_lengths": _run_lengths(at),
    }


TIMELINE = Timeline(Trials, "trial", speeds=(1, 10, 30, 200, FLAT_OUT), speed=200, values=_values, explain=_explain)
