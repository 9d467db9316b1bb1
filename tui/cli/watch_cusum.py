"""inferlab watch cusum"""

import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from inferlab.core.arrays import Ints
from inferlab.core.detection import monitor
from inferlab.core.detection.monitor import Monitor
from inferlab.core.errors import InputError
from inferlab.core.io import series
from inferlab.core.io.ordering import Chronological
from inferlab.core.io.streams import Block
from inferlab.tui.cli import output, watching
from inferlab.tui.figures import number


class _Detector:
    """Feeds blocks to a monitor, and keeps enough of them to name the row and time at which a change began.

    The monitor knows a row by its tick, which rises with time and keeps the cycle's phase.
    """

    def __init__(self, watcher: Monitor, stream: Chronological, column: str, cycle: series.Cycle | None) -> None:
        self.watcher, self.stream, self.column, self.cycle = watcher, stream, column, cycle
        self._recent: deque[tuple[Ints, Block]] = deque()
        self._kept = 0  # rows in the recent blocks
        self._last: monitor.Alarm | None = None

    def __call__(self, block: Block) -> Iterator[watching.Alarm]:
        counts = self.stream.counts(block)
        ticks = self.cycle.ticks(counts, block.labels) if self.cycle else counts
        self._keep(ticks, block)
        for alarm in self.watcher.scan(block.values[:, 0], ticks):
            start, began = self._place(alarm.start)
            last, self._last = self._last, alarm
            replaces = last and last.kind == "spike" != alarm.kind and last.row >= alarm.start
            spike = self._place(last.row)[0] if last and replaces else None
            fields = {
                "column": self.column,
                "kind": alarm.kind,
                "direction": alarm.direction,
                "size": alarm.size,
                "sigmas": alarm.sigmas,
                "before": alarm.before,
                "after": alarm.after,
                "start": start,
                "start_time": began,
                "replaces": spike,
            }
            text = self._text(alarm, start, began) + (f"; the spike at row {spike} was part of this" if spike else "")
            yield watching.Alarm(int(np.searchsorted(ticks, alarm.row)), text, fields)

    def _keep(self, ticks: Ints, block: Block) -> None:
        """The monitor remembers a number of values, however many gaps lie among them."""
        while self._recent and self._kept - len(self._recent[0][0]) > 2 * self.watcher.window:
            self._kept -= len(self._recent.popleft()[0])
        present = ~np.isnan(block.values[:, 0])
        if 4 * np.count_nonzero(present) < 3 * len(block):
            at = np.flatnonzero(present)
            labels = None if block.labels is None else [block.label(index) or "" for index in at.tolist()]
            ticks, block = ticks[at], Block(block.values[at], block.rows[at], labels)
        if len(block):
            self._recent.append((ticks, block))
            self._kept += len(block)

    def _place(self, tick: int) -> tuple[int, str | None]:
        ticks, block = next((kept for kept in reversed(self._recent) if kept[0][0] <= tick), self._recent[0])
        index = int(np.searchsorted(ticks, tick))
        return int(block.rows[index]), block.label(index) or None

    def _text(self, alarm: monitor.Alarm, start: int, began: str | None) -> str:
        digits = output.digits(alarm.before, alarm.size)
        before, after = number(alarm.before, digits), number(alarm.after, digits)
        since = f"since row {start}{f' ({began})' if began else ''}"
        what = f"{self.column} {alarm.kind} {alarm.direction}"
        if alarm.kind == "spread":
            return f"{what}, standard deviation {before} to {after}, {since}"
        size = number(abs(alarm.size), 3) + ("" if math.isnan(alarm.sigmas) else f" ({abs(alarm.sigmas):.1f} sd)")
        if alarm.kind == "spike":
            return f"{what} by {size}, {after} where {before} was expected"
        return f"{what} by {size}, {before} to {after}, {since}"

    def closing(self) -> str:
        watcher = self.watcher
        if watcher.model is None or not watcher.watched:
            have = watcher.baseline - watcher.learning
            remedy = "give a shorter --baseline" if have > monitor.SHORTEST_BASELINE else "give it more rows"
            raise InputError(
                f"nothing was watched: {self.column} has {have:,} values and the baseline takes "
                f"{watcher.baseline:,}; {remedy}"
            )
        expected = number(watcher.watched / watcher.false_alarm_every, 2)
        return (
            f"{watcher.watched:,} rows watched after a baseline of {watcher.baseline:,}, with {expected} false "
            "alarms allowed"
        )


def _length(watch: watching.Watch, name: str) -> int | None:
    """How many values a finished file has, if it is short enough for that to matter."""
    if watch.follow or watch.file == "-" or not Path(watch.file).is_file():
        return None
    first = watch.stream.first(enough := 4 * monitor.BASELINE)
    return int(np.count_nonzero(~np.isnan(first.parse(name)[0]))) if len(first) < enough else None


@click.command("cusum")
@click.option("--column", metavar="NAME", help="The column to watch, by name or number, if there are several.")
@click.option(
    "--baseline",
    type=click.IntRange(monitor.SHORTEST_BASELINE, monitor.LONGEST_BASELINE),
    metavar="ROWS",
    help=f"Rows to learn from first.  [default: {monitor.BASELINE}, a quarter of a short FILE, or three periods]",
)
@click.option(
    "--false-alarm-every",
    type=click.FloatRange(20, 1e12),
    default=monitor.FALSE_ALARM_EVERY,
    metavar="ROWS",
    help="Mean rows between false alarms, of all kinds together.",
)
@click.option("--period", metavar="ROWS", help="Remove a cycle: its rows, or with time stamps day, week, 12h, 30min.")
@watching.options
def command(
    watch: watching.Watch, column: str | None, baseline: int | None, false_alarm_every: float, period: str | None
) -> None:
    """Alarm when one column of FILE, or of standard input, shifts, spikes or changes its spread.

    The baseline is learned from the oldest rows, and the level is learned again after each change.
    """
    watch.stream = stream = watch.open(Chronological)
    stream.patience = 1 if watch.live else series.STAMPS  # no alarm can come so soon, so waiting costs nothing
    name = series.column(stream.head, column, watch.note)
    cycle = None if period is None else series.cycle(period, lambda: stream.first(series.STAMPS))
    rows = cycle.rows if cycle else None
    title = column if column and not (column.isdecimal() or stream.head.named) else series.title(stream.head, name)
    baseline = baseline or monitor.baseline_for(_length(watch, name), rows)
    detector = _Detector(Monitor(false_alarm_every, baseline, rows), stream, title, cycle)
    if detector.watcher.baseline < 200:
        watch.note(
            "a baseline under 200 rows says little, so the thresholds start high and shifts of a few sd may be missed; "
            "a lower --false-alarm-every finds more"
        )
    if watch.follow or watch.file == "-":
        watch.note(f"watching {detector.column}, after learning from {detector.watcher.baseline:,} rows")
    values = {"false_alarm_every": false_alarm_every, "baseline": detector.watcher.baseline, "period": rows or 0}
    watch.run([name], detector, "cusum", values, closing=detector.closing)
