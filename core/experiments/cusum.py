"""CUSUM on a stream, over many trials of a known change, and on noise that is not Gaussian and independent."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.detection import cusum, monitor
from inferlab.core.detection.cusum import Cusum
from inferlab.core.detection.monitor import Monitor
from inferlab.core.detection.simulated import NOISES
from inferlab.core.errors import InputError
from inferlab.core.experiments import columns
from inferlab.core.experiments.run import Recording, Run
from inferlab.core.experiments.settings import setting
from inferlab.core.io import bundled, ordering, series, tables

LENGTH, EARLIEST, LATEST = 2000, 501, 1500  # of a simulated series, and of its first changed row
REAL = {"nile": ("changes/nile.csv", "volume"), "running": ("changes/run_log.csv", "Pace")}
SHOWN = 400  # rows of the stream that are kept to draw
KEPT_ALARMS = 500
LEAD_IN = 20  # rows before its estimated start that an alarm keeps, to draw
VALUE, SCORE, UP, DOWN = range(4)  # the columns of a moment's trace


@dataclass(frozen=True)
class Settings:
    series: str = setting("gaussian", "Simulated noise with a shift, or a real series", choices=(*NOISES, *REAL))
    method: str = setting(
        "auto",
        "The textbook test, or the robust one of watch cusum; auto is robust on real data",
        choices=("auto", "textbook", "robust"),
    )
    threshold: float = setting(8.0, "Textbook: the sum that raises an alarm", live=True, low=0.1, high=100)
    reference: float = setting(0.5, "Textbook: taken from each sample; half the shift to look for", low=0, high=3)
    false_alarm_every: float = setting(10_000.0, "Robust: mean rows between false alarms", live=True, low=20, high=1e12)
    baseline: int = setting(
        0, "Rows to learn from; 0 is 500, or a quarter of a short series", low=0, high=monitor.LONGEST_BASELINE
    )
    period: int = setting(0, "Robust: rows in a cycle to remove; 0 is none", low=0, high=monitor.LONGEST_PERIOD)
    column: str = setting("", "The column of your file, if it has several")
    shift: float = setting(1.0, "Size of a simulated or injected shift, in standard deviations", low=0, high=100)
    thresholds: tuple[float, ...] = setting(
        (2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0), "Trials: the thresholds", low=0.1, high=100
    )
    trials: int = setting(1000, "Trials: how many series", low=1, high=20_000)
    asked: int = setting(1000, "Noise: ask for a false alarm every so many rows", low=100, high=100_000)
    seed: int = setting(0, "Seed for the simulated series", low=0)


def simulated(noise: str, shift: float, random: np.random.Generator) -> tuple[Floats, int]:
    """A series, and its first changed row, counted from 1."""
    change = int(random.integers(EARLIEST, LATEST + 1))
    return NOISES[noise](random, LENGTH) + shift * (np.arange(1, LENGTH + 1) >= change), change


@dataclass(frozen=True, eq=False)
class Event:
    """An alarm of either method."""

    row: int
    start: int
    kind: str
    direction: str
    trace: Floats  # of the rows that led up to it, ending with its own
    threshold: float  # the textbook test's at the time; infinite for the robust one, which has several


@dataclass(frozen=True)
class Moment:
    row: int  # rows taken
    detector: Cusum | Monitor
    trace: Floats  # the last rows: value, score and the two sums
    alarms: tuple[Event, ...] = ()  # the last of them
    count: int = 0  # of all alarms
    injections: tuple[int, ...] = ()  # the rows at which an injected shift starts, and stops, in turn


class Stream(Run[Settings, Moment]):
    values: Floats
    change: int | None = None  # the true first changed row, if the series is simulated
    labels: list[str] | None = None
    origin = 0  # rows of a live stream that were gone before this run began

    def start(self) -> Moment:
        settings, live = self.settings, self.inputs.live
        self.is_simulated = not (live or self.inputs.file or settings.series in REAL)
        if live:
            self.values, self.name, self.origin = np.empty(0), series.title(live.stream.head, live.names[0]), live.first
        elif self.is_simulated:
            self.values, self.change = simulated(settings.series, settings.shift, np.random.default_rng(settings.seed))
            self.name = f"simulated {settings.series.replace('gaussian', 'Gaussian')} noise"
        else:
            self._read()
        self.robust = settings.method == "robust" or (settings.method == "auto" and not self.is_simulated)
        self.baseline = settings.baseline or monitor.baseline_for(None if live else len(self.values), settings.period)
        self.mean, self.deviation = self._usual()
        detector: Cusum | Monitor
        if self.robust:
            detector = Monitor(settings.false_alarm_every, self.baseline, settings.period or None)
        else:
            detector = Cusum(settings.reference, settings.threshold, sides=2 if self.two_sided else 1)
        return Moment(0, detector, np.empty((0, 4)))

    @property
    def two_sided(self) -> bool:
        """The syllabus's test, on simulated series, looks only for a rise."""
        return self.robust or not self.is_simulated

    def _read(self) -> None:
        if self.inputs.file:
            table, notes = ordering.oldest_first(tables.read(self.inputs.file[0], self.inputs.reading))
            self.notes += notes
            self.name = columns.shown(table, self.settings.column, self.notes.append)
            self.notes.append(f"{table.describe([self.name])}.")
        else:
            path, self.name = REAL[self.settings.series]
            table = tables.read(bundled.path(path))
        self.values, self.labels = table.numbers([self.name])[:, 0], table.labels
        self.name = series.title(table, self.name)

    def _usual(self) -> tuple[float, float]:
        """The mean and standard deviation that the textbook test is given."""
        if self.inputs.live and not self.robust:
            raise InputError("the textbook test needs a known mean and variance; a live stream takes the robust one")
        if self.is_simulated or self.inputs.live:
            return 0.0, 1.0
        known = self.values[~np.isnan(self.values)]
        if len(known) <= self.baseline:
            raise InputError(
                f"{self.name} has {len(known):,} values and the baseline takes {self.baseline:,}; give more rows, or "
                "set a shorter baseline"
            )
        return float(known[: self.baseline].mean()), float(known[: self.baseline].std()) or 1.0

    def advance(self, state: Moment, steps: int) -> Moment:
        live, first = self.inputs.live, self.origin + state.row
        values = live.values(first, first + steps)[:, 0] if live else self.values[first : first + steps]
        rows = state.row + 1 + np.arange(len(values))
        values = values + self.settings.shift * self.deviation * (np.searchsorted(state.injections, rows, "right") % 2)
        detector: Cusum | Monitor
        if isinstance(state.detector, Monitor):
            detector, sums = state.detector.copy(), np.empty((len(values), 4))
            found = [(a.row, a.start, a.kind, a.direction) for a in detector.scan(values, trace=sums)]
            trace, threshold = np.column_stack([values, sums[:, :3]]), math.inf
        else:
            scores = (values - self.mean) / self.deviation
            scan = state.detector.scan(scores)
            detector, trace = scan.detector, np.column_stack([values, scores, scan.up, scan.down])
            threshold = detector.threshold
            found = [
                (int(row) + 1, int(start) + 1, "shift", "up" if direction > 0 else "down")
                for row, start, direction in zip(scan.alarms, scan.starts, scan.directions, strict=True)
            ]
        trace, last = np.concatenate([state.trace, trace]), state.row + len(values)

        def event(row: int, start: int, kind: str, direction: str) -> Event:
            lead_up = trace[: len(trace) - (last - row)][-min(row - start + 1 + LEAD_IN, SHOWN) :]
            return Event(row, start, kind, direction, lead_up.copy(), threshold)

        return replace(
            state,
            row=last,
            detector=detector,
            trace=trace[-SHOWN:].copy(),
            alarms=(*state.alarms, *(event(*one) for one in found[-KEPT_ALARMS:]))[-KEPT_ALARMS:],
            count=state.count + len(found),
        )

    def position(self, state: Moment) -> int:
        return state.row

    def finished(self, state: Moment) -> bool:
        live = self.inputs.live
        return live.finished(self.origin + state.row) if live else state.row >= len(self.values)

    def waiting(self, state: Moment) -> bool:
        return bool(self.inputs.live and self.inputs.live.waiting(self.origin + state.row))

    def retuned(self, settings: Settings, state: Moment) -> tuple[Self, Moment]:
        run, detector = super().retuned(settings, state)[0], state.detector
        if isinstance(detector, Cusum):
            return run, replace(state, detector=replace(detector, threshold=settings.threshold))
        detector = detector.copy()
        detector.ask(settings.false_alarm_every)
        return run, replace(state, detector=detector)

    def numbered(self, row: int) -> int:
        """A row's number in its file, which in a live stream also counts the malformed rows."""
        return self.inputs.live.place(self.origin + row - 1)[0] if self.inputs.live else row

    def label(self, row: int) -> str:
        """A row's time stamp, if it has one."""
        if self.inputs.live:
            return self.inputs.live.place(self.origin + row - 1)[1] or ""
        return self.labels[row - 1] if self.labels else ""

    def changes(self, state: Moment) -> list[int]:
        """The rows at which the series is known to change."""
        return sorted({*state.injections, *([self.change] if self.change and self.settings.shift else [])})

    def verdicts(self, state: Moment) -> list[tuple[str, int | None]]:
        """For each alarm, "false", "found" with its delay, or "again"; or nothing, where the truth is unknown."""
        verdicts: list[tuple[str, int | None]] = []
        changes, previous = self.changes(state), 0
        for alarm in state.alarms:
            change = max((row for row in changes if row <= alarm.row), default=0)
            shifted = sum(row <= alarm.row for row in state.injections) % 2 or (
                self.change in changes and alarm.row >= (self.change or 0)
            )
            if change > previous and (shifted or self.robust):
                verdicts.append(("found", alarm.row - change + 1))
            else:
                verdicts.append(("" if not self.is_simulated else "again" if shifted else "false", None))
            previous = alarm.row
        return verdicts


@dataclass(frozen=True)
class Measured:
    """What the trials so far say about one threshold."""

    trials: int
    detected: int  # the rest reached the end of the series first, and are left out of the delay
    delays: float  # their sum
    false: int  # trials with an alarm before the change
    leads: float  # the sum, over those, of the rows from the first false alarm to the change

    @property
    def delay(self) -> float:
        return self.delays / self.detected if self.detected else math.nan

    @property
    def false_alarm(self) -> float:
        return self.false / self.trials

    @property
    def lead(self) -> float:
        return self.leads / self.false if self.false else math.nan


class Trials(Recording[Settings, Floats]):
    """A record is one series: for each threshold, its delay and its lead, or NaN."""

    first = 1

    @cached_property
    def thresholds(self) -> list[float]:
        if not 1 <= len(set(self.settings.thresholds)) <= 30:
            raise InputError("give from 1 to 30 thresholds")
        return sorted(set(self.settings.thresholds))

    @cached_property
    def theory(self) -> list[cusum.Outlook]:
        settings = self.settings
        return [cusum.outlook(settings.reference, h, settings.shift, EARLIEST, LATEST) for h in self.thresholds]

    def generate(self) -> Iterator[Floats]:
        random = np.random.default_rng(self.settings.seed)
        tests = [Cusum(self.settings.reference, threshold) for threshold in self.thresholds]
        for _ in range(self.settings.trials):
            values, change = simulated("gaussian", self.settings.shift, random)
            record = np.full((len(tests), 2), np.nan)
            for place, test in enumerate(tests):
                rows = test.scan(values).alarms + 1
                early = int(np.searchsorted(rows, change))
                record[place] = (
                    rows[early] - change + 1 if early < len(rows) else np.nan,
                    change - rows[0] if early else np.nan,
                )
            yield record

    def measured(self, state: int) -> list[Measured]:
        records = np.array(self.records[: state + 1])
        counts, sums = (~np.isnan(records)).sum(axis=0).tolist(), np.nansum(records, axis=0).tolist()
        return [Measured(state + 1, n[0], total[0], n[1], total[1]) for n, total in zip(counts, sums, strict=True)]


class Noises(Recording[Settings, Floats]):
    """A record counts the textbook and the robust test's false alarms on one series of each kind of noise."""

    first = 1
    RUNS = 25

    @property
    def rows(self) -> int:
        """Watched in each series, after the baseline."""
        return 2 * self.settings.asked

    @cached_property
    def _textbook(self) -> Cusum:
        return Cusum(0.5, cusum.threshold_for(self.settings.asked, 0.5, sides=2), sides=2)

    def _watched(self, x: Floats) -> tuple[Ints, Ints]:
        """The rows after the baseline, from 1, at which each test alarms."""
        robust = np.array([alarm.row for alarm in Monitor(self.settings.asked).scan(x)], dtype=int)
        return self._textbook.scan(x[monitor.BASELINE :]).alarms + 1, robust - monitor.BASELINE

    def generate(self) -> Iterator[Floats]:
        random = np.random.default_rng(self.settings.seed)
        self.examples: list[tuple[Floats, tuple[Ints, Ints]]] = []  # the first series of each kind, and its alarms
        for _ in range(self.RUNS):
            streams = [noise(random, monitor.BASELINE + self.rows) for noise in NOISES.values()]
            watched = [(x[monitor.BASELINE :], self._watched(x)) for x in streams]
            self.examples = self.examples or watched
            yield np.array([list(map(len, alarms)) for _, alarms in watched], dtype=float)

    def alarms(self, state: int) -> Floats:
        return np.asarray(np.sum(self.records[: state + 1], axis=0))

    def ratios(self, state: int) -> Floats:
        """False alarms, as a multiple of the number asked for."""
        return self.alarms(state) / ((state + 1) * self.rows / self.settings.asked)
