"""The views of one stream: the sums as they climb, and the alarms that they raised."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.detection import cusum, sums
from inferlab.core.detection.cusum import Cusum
from inferlab.core.detection.monitor import Monitor
from inferlab.core.errors import InputError
from inferlab.core.experiments.cusum import DOWN, SCORE, SHOWN, UP, VALUE, Event, Moment, Stream
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Pane,
    Range,
    Row,
    Rule,
    Series,
    Span,
    Term,
    Text,
    number,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Scene, Timeline
from inferlab.tui.widgets.chart import round_up

At = Scene[Stream, Moment]
SUMS = {"up": UP, "down": DOWN}


def _threshold(at: At) -> float:
    detector = at.state.detector
    return detector.threshold if isinstance(detector, Cusum) else float(detector.limits[sums.UP])


def _reference(at: At) -> float:
    return sums.REFERENCE if at.run.robust else at.run.settings.reference


def _sides(at: At) -> list[str]:
    return ["up"] if at.run.is_simulated and not at.run.robust else ["up", "down"]


def _latest(at: At, column: int) -> float:
    return float(at.state.trace[-1, column]) if at.state.row else 0.0 if column in (UP, DOWN) else math.nan


def _earlier(at: At, column: int) -> float:
    """The sum that the latest row was added to."""
    trace = at.state.trace[:-1, column]
    known = np.flatnonzero(~np.isnan(trace))
    if not len(known):
        return 0.0
    row = at.state.row - len(trace) + known[-1]
    restarted = any(alarm.row == row and alarm.kind != "spike" for alarm in at.state.alarms[-2:])
    return 0.0 if restarted else float(trace[known[-1]])


def _run_length(at: At) -> float:
    detector = at.state.detector
    if isinstance(detector, Monitor):
        return detector.false_alarm_every
    return cusum.run_length(detector.reference, detector.threshold, 0, detector.sides)


def _window(at: At) -> tuple[int, int]:
    """The rows on show. It jumps by most of its width, since scrolling would redraw everything."""
    total = math.inf if at.run.inputs.live else len(at.run.values)
    if total <= SHOWN:
        return 0, int(total)
    jump = SHOWN * 3 // 4
    first = int(min(max(-(-(at.state.row - SHOWN) // jump), 0) * jump, total - SHOWN))
    return first, first + SHOWN


def _value_range(at: At, shown: Floats, window: tuple[int, int]) -> Range | None:
    """Wide enough for the rows to come, where they are known, so that the axis holds still."""
    known = np.concatenate([shown, at.run.values[slice(*window)]])
    if not len(known := known[~np.isnan(known)]) or not np.ptp(known):
        return None
    step = round_up(float(np.ptp(known)) / 6)
    return math.floor(known.min() / step) * step, math.ceil(known.max() / step) * step


def _chosen(at: At) -> Event | None:
    """The alarm whose estimated start is marked: the last, leaving aside repeats."""
    pairs = zip(at.state.alarms, at.run.verdicts(at.state), strict=True)
    alarms = [alarm for alarm, (verdict, _) in pairs if verdict != "again" and alarm.kind != "spike"]
    return alarms[-1] if alarms else None


def stream(at: At) -> Layout:
    run, state, window, threshold = at.run, at.state, _window(at), _threshold(at)
    trace = state.trace[max(len(state.trace) - (state.row - window[0]), 0) :]
    rows = np.arange(state.row - len(trace), state.row) + 1
    alarms = np.array([alarm.row for alarm in state.alarms if alarm.row > state.row - len(trace)], dtype=int)
    truths = [row for row in run.changes(state) if row <= state.row + 1]
    rules = [Rule("x", row, f"true change {row:,}" if row == run.change else "injected", "good") for row in truths]
    if chosen := _chosen(at):
        rules.append(Rule("x", chosen.start, "estimated start", "warn"))
    legend = [Span(f"╎ {label}", role) for label, role in {rule.label: rule.role for rule in rules}.items()]
    legend += [Span("╌ threshold", "bad"), Span("! alarm", "bad bold")]
    rules = [replace(rule, label="") for rule in rules]  # in so low a chart, labels would cover the data
    limits = _value_range(at, trace[:, VALUE], window)
    top = math.ceil(1.4 * (threshold if math.isfinite(threshold) else 9))
    both = len(_sides(at)) == 2
    level = round(threshold, 1) if math.isfinite(threshold) else top
    heights = [-level * both, 0, level]
    width = max(len(number(tick)) for tick in (*(limits or ()), *heights))

    def ticks(places: Sequence[float]) -> list[tuple[float, str]]:
        """Of one width in both charts, so that their rows line up."""
        return [(place, number(place).rjust(width)) for place in dict.fromkeys(places)]

    values = Chart(
        [Series(rows, trace[:, VALUE], kind="points" if run.is_simulated else "line", role="s0")],
        x_range=window,
        y_range=limits,
        y_ticks=ticks(limits or ()),
        rules=rules,
    )
    lines = [Series(rows, trace[:, UP], role="s1"), *[Series(rows, -trace[:, DOWN], role="s2")] * both]
    directions = [1 if alarm.direction == "up" else -1 for alarm in state.alarms[len(state.alarms) - len(alarms) :]]
    marks = Series(alarms, np.array(directions) * top * 0.97, kind="points", role="bad bold", marker="!")
    levels = [Rule("y", sign * threshold, "", "bad") for sign in (1, -1)[: 1 + both] if math.isfinite(threshold)]
    chart = Chart(
        [*lines, marks],
        "row",
        x_range=window,
        y_range=(-top * both, top),
        y_ticks=ticks(heights),
        rules=[*rules, *levels],
    )
    title = "Sums up and down, between thresholds" if both else "The sum S and its threshold"
    source = run.name.replace("simulated", "Simulated") if run.is_simulated else run.name
    return Row(
        Column(Pane("series", source, values), Pane("sums", title, chart, weight=1.15)),
        Column(
            Pane("numbers", "Robust CUSUM" if run.robust else "Textbook CUSUM", _numbers(at), cursor=(2, 1)),
            Pane("marks", "Marks", Text(legend), size=len(legend)),
            size=23,
        ),
    )


def _numbers(at: At) -> Grid:
    def entry(name: str, value: float, key: str) -> list[Any]:
        return [name, Cell(value, number(value, 3) if math.isfinite(value) else "-", key=(key,))]

    names = {"up": "sum S"} if len(_sides(at)) == 1 else {"up": "sum up", "down": "sum down"}
    rows = [
        entry("value", _latest(at, VALUE), "value"),
        entry("score z", _latest(at, SCORE), "score"),
        *(entry(name, _latest(at, SUMS[side]), side) for side, name in names.items()),
        entry("threshold", _threshold(at), "threshold"),
        entry("false: 1 in", _run_length(at), "length"),
        ["alarms", at.state.count],
    ]
    return Grid(["row", f"{at.state.row:,}"], rows, cell_width=7)


def stream_caption(at: At) -> str:
    run, state, detector = at.run, at.state, at.state.detector
    chosen = _chosen(at)
    if chosen is None:
        if isinstance(detector, Monitor) and detector.learning:
            return (
                f"Learning what is usual: {detector.learning:,} more rows before the watch begins. No alarm can come "
                "yet."
            )
        spikes = f"{state.count} spike{'s' * (state.count != 1)} so far, but no shift. " * bool(state.count)
        return (
            f"{spikes}Each score less {_reference(at):g} is added to the sum, which may not fall below 0. Noise drains "
            "away; a shift piles up."
        ) + " Press x to inject one." * (not (spikes or run.inputs.live or run.finished(state)))
    verdict, delay = run.verdicts(state)[state.alarms.index(chosen)]
    began = f"row {run.numbered(chosen.start):,}" + (
        f" ({run.label(chosen.start)[:19]})" if run.label(chosen.start) else ""
    )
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


def alarms(at: At) -> Layout:
    run, state = at.run, at.state
    if not state.alarms:
        return Pane("alarms", "Alarms", Text([f"None in {state.row:,} rows."]))
    stamped, judged = bool(run.label(state.alarms[-1].row)), bool(run.changes(state)) or run.is_simulated
    rows = [
        [
            run.numbered(alarm.row),
            *[run.label(alarm.row)] * stamped,
            f"{alarm.kind} {alarm.direction}",
            run.numbered(alarm.start),
            *[run.label(alarm.start)] * stamped,
            *[Cell(verdict, role={"false": "bad", "found": "good bold"}.get(verdict, "dim")), delay] * judged,
        ]
        for alarm, (verdict, delay) in zip(state.alarms, run.verdicts(state), strict=True)
    ]
    columns = [
        "row",
        *["time"] * stamped,
        "kind",
        "estimated start",
        *["start time"] * stamped,
        *["verdict", "delay"] * judged,
    ]
    return Pane("alarms", f"Alarms on {run.name}", Grid(columns, rows))


def alarms_caption(at: At) -> str:
    count, verdicts = at.state.count, [verdict for verdict, _ in at.run.verdicts(at.state)]
    tally = f"{count:,} alarm{'s' * (count != 1)} in {at.state.row:,} rows"
    if at.run.is_simulated:
        tally += (
            f": {verdicts.count('false')} false, {verdicts.count('found')} for a change, {verdicts.count('again')} "
            "after that"
        )
    if at.run.robust:
        return f"{tally}. The robust test learns the new level after each change."
    return f"{tally}. The textbook test never learns the new level; m tries one that does."


def _explain(at: At, key: Key) -> Explanation:
    run, what = at.run, str(key[0])
    value, score = Term("value x", _latest(at, VALUE), ("value",)), Term("score z", _latest(at, SCORE), ("score",))
    if what == "value":
        return Explanation("x", value.value, f"Row {at.state.row:,} of {run.name}.")
    if what == "score" and run.robust:
        meaning = (
            "The value's rank among the usual ones, as a normal score, less what the rows before it foretold. It is "
            "held within ±3, so that no one row can raise a shift alarm."
        )
        return Explanation("z", score.value, meaning)
    if what == "score":
        origin = "known" if run.is_simulated else f"those of the first {run.baseline} rows"
        parts: list[str | Term] = ["(", value, " - ", Term("mean", run.mean), ") / ", Term("sd", run.deviation)]
        meaning = f"The value in standard deviations from the mean, which are {origin}."
        return Explanation("z", score.value, meaning, "z = (x - mean) / sd", parts)
    if what in SUMS:
        sign, total = "+" if what == "up" else "-", _latest(at, SUMS[what])
        parts = [
            "max(0, ",
            Term("S before", _earlier(at, SUMS[what])),
            f" {sign} ",
            score,
            " - ",
            Term("reference k", _reference(at)),
            ")",
        ]
        meaning = f"The evidence that the mean has gone {what}, from the start that makes it strongest."
        return Explanation(
            "S", total, meaning, f"S = max(0, S before {sign} z - k)", [] if math.isnan(score.value) else parts
        )
    if what == "threshold":
        meaning = (
            "Solved for the false-alarm rate asked for, then raised while the baseline is short, or if the series has "
            "twice climbed higher. The keys , and . change the rate."
            if run.robust
            else "The sum that raises an alarm. The keys , and . move it."
        )
        return Explanation("h", _threshold(at), meaning)
    if run.robust:
        return Explanation("run length", _run_length(at), "The mean rows between false alarms that you asked for.")
    meaning = (
        "The mean rows from a sum of 0 to a false alarm on independent Gaussian noise. L(s) is that from a sum of s: "
        "one row, and then L of wherever the sum lands."
    )
    return Explanation(
        "L(0)", _run_length(at), meaning, "L(s) = 1 + L(0) P(s + z - k <= 0) + Σ_y L(y) P(s + z - k = y)"
    )


def _values(at: At) -> dict[str, Any]:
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
        "run_length": _run_length(at),
    }


def _inject(at: At) -> Change:
    if at.run.inputs.live:
        raise InputError("a live stream is shown as it is")
    if at.run.finished(at.state):
        raise InputError("the series has ended; r restarts it")
    row, before = at.state.row + 1, at.state.injections
    injections = before[:-1] if before[-1:] == (row,) else (*before, row)
    what = f"adding {at.run.settings.shift:g} sd; x stops it" if len(injections) % 2 else "adding nothing"
    return Change(replace(at.state, injections=injections), message=f"from row {row:,}, {what}")


def _move(at: At, direction: int) -> Change:
    settings = at.run.settings
    if at.run.robust:
        return Change(settings={"false_alarm_every": settings.false_alarm_every * 10.0**direction})
    return Change(settings={"threshold": settings.threshold + direction})


TIMELINE = Timeline(
    Stream,
    "row",
    speeds=(1, 3, 10, 30, 100, 300, 1000, FLAT_OUT),
    speed=100,
    values=_values,
    explain=_explain,
    actions=(
        Action("inject", "x", "shift", "Inject a shift, or take it away", _inject),
        Action("lower", ",", "lower", "Lower the threshold", lambda at: _move(at, -1)),
        Action("raise", ".", "raise", "Raise the threshold", lambda at: _move(at, 1)),
        Action(
            "method",
            "m",
            "",
            "Switch between the textbook and the robust test",
            lambda at: Change(settings={"method": "textbook" if at.run.robust else "robust"}),
        ),
    ),
)
