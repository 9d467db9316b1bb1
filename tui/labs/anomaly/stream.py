"""Rows go by with their scores, alarms, and the columns to blame."""

from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.anomaly import Page, Watching
from inferlab.core.io.wording import counted
from inferlab.tui.figures import Bars, Cell, Chart, Column, Grid, Layout, Pane, Row, Rule, Series, Text, number
from inferlab.tui.lab import Change, Scene

At = Scene[Watching, int]
_RANGE = (0.05, 20.0)  # of a score over its limit


def ratios(page: Page) -> tuple[Floats, Floats]:
    """Q and T² over their limits."""
    return page.scores.residual / page.detector.residual_limit, page.scores.inside / page.detector.inside_limit


def _rows(at: At, page: Page) -> tuple[Floats, tuple[float, float]]:
    """The numbers of the page's rows, and the range that they will fill."""
    first = at.run.place(page.start)
    return np.arange(len(page.values), dtype=float) + first, (first - 1, first - 1 + page.room)


def _where(at: At, page: Page) -> str:
    if at.run.inputs.live:
        return f"Live: {at.run.inputs.live.stream.name}"
    training = "" if page.period in at.run.watched else " (training)"
    return f"{at.run.data.title}, {at.run.data.periods[page.period].name}{training}"


def _scores(at: At, page: Page) -> Pane:
    x, span = _rows(at, page)
    residual, inside = (np.clip(ratio, *_RANGE) for ratio in ratios(page))
    series = [Series(x, residual, "Q", role="s0")]
    if page.detector.watches_inside:
        series.insert(0, Series(x, inside, "T²", role="dim"))
    if page.abnormal is not None:
        truth = x[page.abnormal]
        series.append(Series(truth, truth * 0 + _RANGE[0], "true anomaly", kind="points", role="warn", marker="x"))
    alarm = page.scores.alarm
    height = np.where(page.scores.moved, _RANGE[1], np.maximum(residual, inside))
    series.append(Series(x[alarm], height[alarm], "alarm", kind="points", role="bad bold", marker="▲"))
    chart = Chart(
        series,
        "row",
        "score / limit",
        x_range=span,
        y_range=_RANGE,
        log_y=True,
        y_ticks=[(0.1, "0.1"), (1, "1"), (10, "10")],
        rules=[Rule("y", 1, role="warn")],
    )
    return Pane("scores", _where(at, page), chart, weight=1.5)


def _alarms(page: Page) -> list[int]:
    """Places on the page, newest first."""
    return [int(place) for place in np.flatnonzero(page.scores.alarm)[::-1]]


def chosen(at: At, page: Page) -> int:
    """The place on the page of the alarm under the cursor or, with no alarm, of the newest row."""
    alarms = _alarms(page)
    return alarms[min(at.cursor("alarms")[0], len(alarms) - 1)] if alarms else len(page.values) - 1


def _list(at: At, page: Page) -> Pane:
    worst = np.maximum(*ratios(page))

    def row(place: int) -> list[Any]:
        score = Cell(worst[place], number(worst[place], 3), key=("ratio", page.start + place))
        real = page.abnormal is not None and page.abnormal[place]
        truth = [] if page.abnormal is None else [Cell("real", role="good") if real else Cell("false", role="bad")]
        return [at.run.place(page.start + place), score, *truth]

    rows = [row(place) for place in _alarms(page)]
    header = ["row", "×limit"] if page.abnormal is None else ["row", "×limit", "truth"]
    return Pane("alarms", "Alarms", Grid(header, rows) if rows else Text(["None on this page so far."]), size=18)


def _now(at: At, page: Page) -> Pane:
    detector, index = page.detector, at.state - 1

    def row(name: str, score: float, limit: float) -> list[Any]:
        role = "bad bold" if score > limit else ""
        return [
            name,
            Cell(score, number(score, 3), role, (name, index)),
            Cell(limit, number(limit, 3), key=(f"{name} limit", page.period, detector.limit, detector.inside)),
        ]

    rows = [row("Q", page.scores.residual[-1], detector.residual_limit)]
    if detector.watches_inside:
        rows.append(row("T²", page.scores.inside[-1], detector.inside_limit))
    rows += [["k", detector.pca.size, None], ["rate", f"{100 * detector.false_alarm_rate:g}%", None]]
    width = max(sum(max(len(row[column].shown) for row in rows[:-2]) for column in (1, 2)) + 6, 17)
    return Pane("now", f"Row {at.run.place(index):,}", Grid(["", "score", "limit"], rows), size=width, cursor=(0, 1))


def _blame(at: At, page: Page) -> Pane:
    place, data = chosen(at, page), at.run.data
    if not page.scores.alarm[place]:
        return Pane("blame", f"{data.noun.title()}s to blame", Text(["They are named here at each alarm."]))
    blame, index = page.detector.blame(page.values[place]), page.start + place
    order = np.argsort(-blame.shares, kind="stable")[:12].tolist()

    def cell(column: int) -> Cell:
        way = "↑" if page.values[place, column] > blame.expected[column] else "↓"
        text = f"{way if column in blame.leaders else ''}{blame.shares[column]:.0%}"
        return Cell(blame.shares[column], text, "bad" if column in blame.leaders else "dim", ("share", index, column))

    bars = Bars([data.names[column] for column in order], [cell(column) for column in order], high=blame.shares.max())
    return Pane("blame", f"{data.noun.title()}s to blame, row {at.run.place(index):,}", bars)


def _traffic(at: At, page: Page) -> Pane:
    """The column most to blame for the chosen alarm, beside what the subspace makes of it."""
    model, place = page.detector.pca, chosen(at, page)
    if page.scores.alarm[place]:
        column = int(page.detector.blame(page.values[place]).shares.argmax())
    else:
        column = int(np.abs(model.components[:1]).sum(axis=0).argmax())
    x, span = _rows(at, page)
    series = [
        Series(x, model.restore(page.detector.coordinates(page.values))[:, column], "on the subspace", role="dim"),
        Series(x, page.values[:, column], "seen", role="s2"),
    ]
    unit = "MB in ten minutes" if at.run.data.noun == "link" else "value"
    return Pane("column", at.run.data.names[column], Chart(series, "row", unit, x_range=span))


def draw(at: At) -> Layout:
    page = at.run.page(at.state)
    below = Row(_now(at, page), _list(at, page), _blame(at, page), size=5 if at.height < 28 else 7)
    if at.height < 28:
        return Column(_scores(at, page), below)
    return Column(_scores(at, page), _traffic(at, page), below)


def tally(at: At) -> tuple[int, int, int, int]:
    """So far, in the watched periods: false alarms, normal rows, true alarms, and abnormal rows."""
    if at.run.inputs.live:
        return 0, 0, 0, 0
    outcome = at.run.outcome()
    rows = max(at.state - int(at.run.starts[at.run.watched[0]]), 0)
    alarm, normal = outcome.alarm[:rows], outcome.normal[:rows]
    return int((alarm & normal).sum()), int(normal.sum()), int((alarm & ~normal).sum()), int((~normal).sum())


def caption(at: At) -> str:
    run, page = at.run, at.run.page(at.state)
    size, asked = page.detector.pca.size, f"{100 * run.settings.false_alarm_rate:g}%"
    shape = f"{len(run.data.names)} {run.data.noun}s mostly move in {counted(size, 'pattern')}."
    if run.inputs.live:
        return f"{shape} Q is how far a row strays from them, and above the dashed line is an alarm."
    if page.period not in run.watched:
        return f"{shape} Q is how far a row strays from them. These rows taught the model; v jumps to the next alarm."
    false, normal, true, abnormal = tally(at)
    if run.data.periods[page.period].abnormal is None:
        return f"{shape} So far {false:,} of {normal:,} rows have alarmed, where {asked} may by chance."
    found = f", and {true:,} of {abnormal:,} abnormal rows did" if abnormal else ""
    return (
        f"So far {false / max(normal, 1):.1%} of normal rows alarmed ({asked} was asked for){found}. "
        f"Tab to an alarm to see the {run.data.noun}s to blame."
    )


def next_alarm(at: At) -> Change:
    rows = at.state
    while (further := at.run.advance(rows, 1)) > rows:
        page = at.run.page(further)
        rows = at.run.advance(page.start, page.room)
        page = at.run.page(rows)
        alarms = page.start + np.flatnonzero(page.scores.alarm)
        if len(later := alarms[alarms >= at.state]):
            return Change(state=int(later[0]) + 1, play=False)
    raise InputError("no later row alarms yet" if at.run.waiting(rows) else "no later row alarms")
