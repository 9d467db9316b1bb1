"""inferlab watch cusum"""

import math
from collections import deque
from collections.abc import Iterator

import click
import numpy as np

from inferlab.core.detection import monitor
from inferlab.core.detection.monitor import Monitor
from inferlab.core.errors import InputError
from inferlab.core.io import series
from inferlab.core.io.streams import Block
from inferlab.tui.cli import watching
from inferlab.tui.figures import number


class _Detector:
    """Feeds blocks to a monitor, and keeps enough of them to name the time at which a change began."""

    def __init__(self, watcher: Monitor, column: str) -> None:
        self.watcher, self.column = watcher, column
        self._recent: deque[Block] = deque()
        self._last: monitor.Alarm | None = None

    def __call__(self, block: Block) -> Iterator[watching.Alarm]:
        if block.labels is not None:
            self._recent.append(block)
            while self._recent[0].rows[-1] < block.rows[0] - self.watcher.window:
                self._recent.popleft()
        for alarm in self.watcher.scan(block.values[:, 0], block.rows):
            began = self._label(alarm.start)
            last, self._last = self._last, alarm
            spike = last.row if last and last.kind == "spike" != alarm.kind and last.row >= alarm.start else None
            fields = {
                "column": self.column,
                "kind": alarm.kind,
                "direction": alarm.direction,
                "size": alarm.size,
                "sigmas": alarm.sigmas,
                "before": alarm.before,
                "after": alarm.after,
                "start": alarm.start,
                "start_time": began,
                "replaces": spike,
            }
            text = self._text(alarm, began) + (f"; the spike at row {spike} was part of this" if spike else "")
            yield watching.Alarm(int(np.searchsorted(block.rows, alarm.row)), text, fields)

    def _label(self, row: int) -> str | None:
        block = next((block for block in reversed(self._recent) if block.rows[0] <= row), None)
        return None if block is None else block.label(int(np.searchsorted(block.rows, row))) or None

    def _text(self, alarm: monitor.Alarm, began: str | None) -> str:
        digits = (
            3 + min(max(math.ceil(math.log10(min(abs(alarm.before / alarm.size), 1e12) or 1)), 0), 12)
            if alarm.size
            else 4
        )
        before, after = number(alarm.before, digits), number(alarm.after, digits)
        since = f"since row {alarm.start}{f' ({began})' if began else ''}"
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


@click.command("cusum")
@click.option("--column", metavar="NAME", help="The column to watch, by name or number, if there are several.")
@click.option(
    "--baseline",
    type=click.IntRange(monitor.SHORTEST_BASELINE, monitor.LONGEST_BASELINE),
    metavar="ROWS",
    help=f"Rows to learn from before watching.  [default: {monitor.BASELINE}, or three periods if that is more]",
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

    The baseline is learned from the first rows, and the level is learned again after each change.
    """
    stream = watch.stream
    name = series.column(stream.head, column, watch.note)
    rows = None if period is None else series.period(period, lambda: stream.first(series.STAMPS))
    title = column if column and not (column.isdecimal() or stream.head.named) else series.title(stream.head, name)
    detector = _Detector(Monitor(false_alarm_every, baseline, rows), title)
    if detector.watcher.baseline < 200:
        watch.note("a baseline under 200 rows says little, so the thresholds start high and small shifts may be missed")
    if watch.follow or watch.file == "-":
        watch.note(f"watching {detector.column}, after learning from {detector.watcher.baseline:,} rows")
    values = {"false_alarm_every": false_alarm_every, "baseline": detector.watcher.baseline, "period": rows or 0}
    watch.run([name], detector, "cusum", values, closing=detector.closing)
