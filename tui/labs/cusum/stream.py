"""The `stream` view: the sums as they climb, and the keys that meddle with them."""

import math
from dataclasses import replace
from typing import Any

from inferlab.core.detection.monitor import Monitor
from inferlab.core.errors import InputError
from inferlab.core.experiments.cusum import SCORE, SHOWN, UP, VALUE, Event
from inferlab.core.io.wording import counted
from inferlab.tui.figures import Cell, Column, Grid, Layout, Pane, Row, Rule, Span, Text, number
from inferlab.tui.lab import Change
from inferlab.tui.labs.cusum import alarms, charts
from inferlab.tui.labs.cusum.explain import SUMS, At, latest, reference, run_length, threshold


def _window(at: At) -> tuple[int, int]:
    """The rows on show. It jumps by most of its width, since scrolling would redraw everything."""
    total = math.inf if at.run.inputs.live else len(at.run.values)
    if total <= SHOWN:
        return 0, int(total)
    jump = SHOWN * 3 // 4
    first = int(min(max(-(-(at.state.row - SHOWN) // jump), 0) * jump, total - SHOWN))
    return first, first + SHOWN


def _chosen(at: At) -> Event | None:
    """The alarm whose estimated start is marked: the last, leaving aside repeats."""
    pairs = zip(at.state.alarms, at.run.verdicts(at.state), strict=True)
    changes = [alarm for alarm, (verdict, _) in pairs if verdict != "again" and alarm.kind != "spike"]
    return changes[-1] if changes else None


def draw(at: At) -> Layout:
    run, state, window = at.run, at.state, _window(at)
    trace = state.trace[max(len(state.trace) - (state.row - window[0]), 0) :]
    marks = [
        (row, f"true change {row:,}" if row == run.change else "injected", "good")
        for row in run.changes(state)
        if row <= state.row + 1
    ]
    if chosen := _chosen(at):
        marks.append((chosen.start, "estimated start", "warn"))
    rules = [Rule("x", row, role=role) for row, _, role in marks]  # in so low a chart, labels would cover the data
    legend = list(dict.fromkeys(Span(f"╎ {label}", role) for _, label, role in marks))
    legend += [Span("╌ threshold", "bad"), Span("! alarm", "bad bold")]
    shown = [alarm for alarm in state.alarms if alarm.row > window[0]]
    series, sums = charts.pair(run, trace, state.row, window, threshold(at), shown, rules)
    title = "Sums up and down, between thresholds" if run.two_sided else "The sum S and its threshold"
    source = run.name.replace("simulated", "Simulated") if run.is_simulated else run.name
    numbers = _numbers(at)
    side = [
        Pane(
            "numbers",
            "Robust CUSUM" if run.robust else "Textbook CUSUM",
            numbers,
            size=len(numbers.rows) + 1,
            cursor=(2, 1),
        ),
        Pane("marks", "Marks", Text(legend), size=len(legend)),
    ]
    if at.height >= 24:
        latest_alarms = alarms.table(at, "row", "kind", "verdict") if state.alarms else Text(["None so far."])
        side.append(Pane("alarms", "Alarms", latest_alarms, cursor=(max(len(state.alarms) - 1, 0), 0)))
    return Row(
        Column(Pane("series", source, series), Pane("sums", title, sums, weight=1.15)),
        Column(*side, size=26 if at.width >= 110 else 23),
    )


def _numbers(at: At) -> Grid:
    def entry(name: str, value: float, key: str) -> list[Any]:
        return [name, Cell(value, number(value, 3) if math.isfinite(value) else "-", key=(key,))]

    names = {"up": "sum up", "down": "sum down"} if at.run.two_sided else {"up": "sum S"}
    rows = [
        entry("value", latest(at, VALUE), "value"),
        entry("score z", latest(at, SCORE), "score"),
        *(entry(name, latest(at, SUMS[side]), side) for side, name in names.items()),
        entry("threshold", threshold(at), "threshold"),
        entry("false: 1 in", run_length(at), "length"),
        ["alarms", at.state.count],
    ]
    return Grid(["row", f"{at.state.row:,}"], rows, cell_width=7)


def _quiet_caption(at: At) -> str:
    run, state, detector = at.run, at.state, at.state.detector
    if isinstance(detector, Monitor) and detector.learning:
        return (
            f"Learning what is usual: {detector.learning:,} more rows before the watch begins. No alarm can come yet."
        )
    rule = (
        f"Each score less {reference(at):g} is added to the sum, which may not fall below 0. Noise drains away; a "
        "shift piles up."
    )
    if state.count:
        return f"{counted(state.count, 'spike')} so far, but no shift. {rule}"
    return rule if run.inputs.live or run.finished(state) else f"{rule} Press x to inject one."


def caption(at: At) -> str:
    run, state, detector, chosen = at.run, at.state, at.state.detector, _chosen(at)
    if chosen is None:
        return _quiet_caption(at)
    verdict, delay = run.verdicts(state)[state.alarms.index(chosen)]
    began = f"row {run.numbered(chosen.start):,}"
    if stamp := run.label(chosen.start):
        began += f" ({stamp[:19]})"
    if verdict == "false":
        return (
            f"False alarm at row {chosen.row:,}: noise alone reached the threshold. Press . to raise it, which makes "
            "that rarer and every true alarm later."
        )
    if verdict == "found":
        after = (
            "It then learns the new level."
            if run.robust
            else "The sum restarts, and alarms again while the shift lasts."
        )
        return (
            f"The alarm at row {chosen.row:,} came {delay:,} rows into the change, and puts its start at {began}. "
            f"{after}"
        )
    after = (
        f"Learning the new level: {detector.learning} more rows."
        if isinstance(detector, Monitor) and detector.learning
        else "Press 2 for all the alarms."
    )
    return (
        f"Last alarm: {chosen.kind} {chosen.direction} at row {run.numbered(chosen.row):,}, estimated to start at "
        f"{began}. {after}"
    )


def values(at: At) -> dict[str, Any]:
    verdicts, chosen = at.run.verdicts(at.state), _chosen(at)
    return {
        "rows": at.state.row,
        "scores": at.state.trace[-20:, SCORE].tolist(),
        "sums": at.state.trace[-20:, UP].tolist(),
        "next_value": float(at.run.values[at.state.row]) if at.state.row < len(at.run.values) else None,
        "change": at.run.change,
        "injected": len(at.state.injections),
        "alarms": [alarm.row for alarm in at.state.alarms],
        "false_alarms": sum(verdict == "false" for verdict, _ in verdicts),
        "delays": [delay for _, delay in verdicts if delay],
        "start": chosen and chosen.start,
        "start_time": chosen and at.run.label(chosen.start),
        "run_length": run_length(at),
    }


def inject(at: At) -> Change:
    if at.run.inputs.live:
        raise InputError("a live stream is shown as it is")
    if at.run.finished(at.state):
        raise InputError("the series has ended; r restarts it")
    row, before = at.state.row + 1, at.state.injections
    injections = before[:-1] if before[-1:] == (row,) else (*before, row)
    what = f"adding {at.run.settings.shift:g} sd; x stops it" if len(injections) % 2 else "adding nothing"
    return Change(replace(at.state, injections=injections), message=f"from row {row:,}, {what}")


def move_threshold(at: At, direction: int) -> Change:
    settings = at.run.settings
    if at.run.robust:
        return Change(settings={"false_alarm_every": settings.false_alarm_every * 10.0**direction})
    return Change(settings={"threshold": settings.threshold + direction})
