"""A subspace detector learns from one period, such as a week, and watches those that follow."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from inferlab.core import parallel
from inferlab.core.arrays import Bools, Floats
from inferlab.core.detection import roc, subspace, subspace_fit, traffic
from inferlab.core.detection.subspace import Detector, Scores
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs, Run
from inferlab.core.experiments.settings import setting
from inferlab.core.io import models, monitored, plant, tables
from inferlab.core.io.wording import listed

UPDATES = ("frozen", "replace", "accumulate")
PAGE = 336  # rows on show at once: a third of a week
SIZES = (1, 2, 3, 4, 6, 8, 12, 20)  # the values of k that are compared
_FEWEST_VALUES = 10  # of a column, in a period that teaches
_PARTS = 4  # a lone file is cut into this many periods
_FITTING = ("components", "scaling", "robust", "centre", "clean", "seed")  # the settings that a fit depends on


@dataclass(frozen=True)
class Settings:
    data: str = setting("traffic", "The simulated data used when you give no file", choices=("traffic", "plant"))
    components: int = setting(0, "k, the size of the normal subspace; 0 chooses it", live=True, low=0, high=500)
    false_alarm_rate: float = setting(0.01, "The share of normal rows that may alarm", live=True, low=1e-9, high=0.5)
    limit: str = setting("held-out", "How the rate is turned into a limit", live=True, choices=subspace.LIMITS)
    inside: bool = setting(True, "Also watch T², the distance within the subspace", live=True)
    update: str = setting("replace", "Learn from the first period, the last, or all so far", live=True, choices=UPDATES)
    scaling: str = setting("noise", "What each column is divided by", live=True, choices=subspace_fit.SCALINGS)
    clean: bool = setting(True, "Leave rows that are labelled abnormal out of training", live=True)
    robust: bool = setting(True, "Set aside training rows that are far from all others", live=True)
    centre: bool = setting(True, "Subtract the training mean before scoring", live=True)
    columns: tuple[str, ...] = setting((), "The columns of your files to use; by default all measurements")
    seed: int = setting(0, "Seeds the traffic, and the filling of gaps", low=0, high=2**32)


@dataclass(frozen=True)
class Period:
    name: str
    values: Floats
    abnormal: Bools | None  # None if nobody has said

    @property
    def normal(self) -> Bools:
        return np.ones(len(self.values), dtype=bool) if self.abnormal is None else ~self.abnormal


@dataclass(frozen=True)
class Data:
    """Without a saved `model`, the first period is only for training."""

    title: str
    noun: str  # what a column is
    names: tuple[str, ...]
    periods: Sequence[Period]
    model: Detector | None = None


def _traffic(seed: int) -> Data:
    made = traffic.simulate(4, seed)
    weeks = zip(np.split(made.values, 4), np.split(made.abnormal, 4), strict=True)
    periods = [Period(f"week {count}", *week) for count, week in enumerate(weeks, start=1)]
    return Data("Simulated traffic", "link", traffic.LINKS, periods)


def _plant() -> Data:
    def period(title: str, name: str, faulty: bool = False) -> Period:
        values = plant.load(name)
        return Period(title, values, faulty & (np.arange(len(values)) >= plant.NORMAL_ROWS))

    faults = [period(f"fault {number}", f"d{number:02}_te", faulty=True) for number in plant.FAULTS]
    periods = [period("training run", "d00"), period("normal run", "d00_te"), *faults]
    return Data("Simulated plant", "sensor", plant.SENSORS, periods)


def _users(inputs: Inputs, wanted: Sequence[str], notes: list[str]) -> Data:
    paths = [*inputs.train, *inputs.file]
    if inputs.model and inputs.train:
        raise InputError("give either --train or --model, not both")
    if not (inputs.file or inputs.live or inputs.train):
        raise InputError("give a FILE of rows to go with --model or --labels")
    read = [tables.read(path, inputs.reading) for path in paths]
    saved = models.load(inputs.model[0], kind="pca") if inputs.model else None
    if saved:
        columns, values = monitored.Columns.of(saved), []
    else:
        first, columns = monitored.training(read[0], wanted, notes.append, (lambda: read[1]) if read[1:] else None)
        values = [first]
    values += [table.numbers(columns.find(table)) for table in read[len(values) :]]

    if inputs.labels and len(inputs.labels) not in (len(paths), len(paths) - (saved is None)):
        raise InputError(f"there are {len(inputs.labels)} label files for {len(paths)} files; give --labels for each")
    unlabelled = len(paths) - len(inputs.labels)
    marks = [
        monitored.labels(path, len(rows), inputs.reading)
        for path, rows in zip(inputs.labels, values[unlabelled:], strict=True)
    ]
    periods = [
        Period(path.name, rows, abnormal)
        for path, rows, abnormal in zip(paths, values, [*[None] * unlabelled, *marks], strict=True)
    ]
    if len(periods) == 1 and not saved:
        periods = _cut(periods[0])
        notes.append(f"The file is cut into {_PARTS} parts, and the first is for training.")
    data = Data("Your data", "column", columns.shown, periods, saved.model if saved else None)
    return data if saved else _learnable(data, bool(wanted), notes)


def _learnable(data: Data, chosen: bool, notes: list[str]) -> Data:
    """Any period but the last may teach a model, so a column needs values in each of those."""
    kept = np.ones(len(data.names), dtype=bool)
    for period in data.periods[:-1]:
        lacking = kept & ((~np.isnan(period.values)).sum(axis=0) < min(_FEWEST_VALUES, len(period.values)))
        if lacking.any():
            names, kept = listed(list(compress(data.names, lacking)), 6), kept & ~lacking
            if chosen or not kept.any():
                raise InputError(f"{period.name} has too few values of {names} to learn from; choose other columns")
            notes.append(f"Left out, with too few values in {period.name} to learn from: {names}.")
    periods = [dataclasses.replace(period, values=period.values[:, kept]) for period in data.periods]
    return dataclasses.replace(data, names=tuple(compress(data.names, kept)), periods=periods)


def _cut(whole: Period) -> list[Period]:
    if len(whole.values) < (needed := _PARTS * subspace_fit.FEWEST_ROWS):
        raise InputError(f"{whole.name} has {len(whole.values)} rows; give at least {needed}, or a file for --train")
    return [
        Period(f"part {count}", whole.values[rows], None if whole.abnormal is None else whole.abnormal[rows])
        for count, rows in enumerate(np.array_split(np.arange(len(whole.values)), _PARTS), start=1)
    ]


def share(chosen: Bools, among: Bools) -> float:
    """The share of the rows `among` that are `chosen`, or NaN if there are none."""
    return float(chosen[among].mean()) if among.any() else np.nan


class Outcome(NamedTuple):
    """What happened to the rows of every watched period, in order."""

    alarm: Bools
    surprise: Floats  # on one scale, whichever model judged the row
    normal: Bools
    period: Floats

    @property
    def false_alarms(self) -> float:
        return share(self.alarm, self.normal)

    @property
    def detected(self) -> float:
        return share(self.alarm, ~self.normal)

    @property
    def curve(self) -> roc.Curve | None:
        return roc.curve(self.surprise, ~self.normal) if self.normal.any() and not self.normal.all() else None


class Page(NamedTuple):
    """The stretch of the stream that is on show, up to the newest row."""

    period: int
    start: int  # the place of its first row in the stream, from 0
    room: int  # how many rows it will hold when full
    values: Floats
    abnormal: Bools | None
    detector: Detector
    scores: Scores


class Watching(Run[Settings, int]):
    """The state is the number of rows that have gone by. Each period is judged before anything is learned from it."""

    def start(self) -> int:
        inputs = self.inputs
        if inputs.file or inputs.train or inputs.model or inputs.labels:
            self.data = _users(inputs, self.settings.columns, self.notes)
        else:
            self.data = _plant() if self.settings.data == "plant" else _traffic(self.settings.seed)
        self.starts = np.cumsum([0, *(len(period.values) for period in self.data.periods)])
        self._fits: dict[Any, Detector] = {}
        self._prepare()
        if not inputs.live:
            return 1
        while not inputs.live.wait(inputs.live.first + 1, 0.2):
            self.progress("Waiting for the first row")
        if not inputs.live.arrived:
            raise InputError("the stream ended with no row that could be read; check it")
        return inputs.live.first + 1

    def _prepare(self) -> None:
        self._tuned: dict[Any, Detector] = {}
        self._outcomes: dict[Settings, Outcome] = {}
        for period in range(max(len(self.data.periods), 1)):
            self.detector(period)

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        if self.data.model and any(getattr(settings, name) != getattr(self.settings, name) for name in _FITTING):
            raise InputError("that was settled when the model was fitted; only its rate and its limit can change")
        run, state = super().retuned(settings, state)
        run._prepare()
        return run, state

    def advance(self, state: int, steps: int) -> int:
        return min(state + steps, self.inputs.live.arrived if self.inputs.live else int(self.starts[-1]))

    def position(self, state: int) -> int:
        return state

    def finished(self, state: int) -> bool:
        return self.inputs.live.finished(state) if self.inputs.live else bool(state >= self.starts[-1])

    def waiting(self, state: int) -> bool:
        return bool(self.inputs.live and self.inputs.live.waiting(state))

    @cached_property
    def watched(self) -> range:
        """The periods whose alarms count."""
        return range(self.data.model is None, len(self.data.periods))

    def sources(self, period: int, update: str) -> range:
        """The periods that teach the model which judges this one."""
        last = max(period - 1, 0)
        return {"frozen": range(1), "replace": range(last, last + 1), "accumulate": range(last + 1)}[update]

    def detector(self, period: int, **changes: Any) -> Detector:
        """The one that judges a period, under the settings with these changes."""
        settings = dataclasses.replace(self.settings, **changes)
        if (period, settings) not in self._tuned:
            fitted = self.data.model or self._fit(self.sources(period, settings.update), settings)
            self._tuned[period, settings] = fitted.retuned(
                false_alarm_rate=settings.false_alarm_rate, limit=settings.limit, inside=settings.inside
            )
        return self._tuned[period, settings]

    def _training_rows(self, sources: range, settings: Settings) -> Floats:
        periods = [self.data.periods[place] for place in sources]
        return np.concatenate([one.values[one.normal] if settings.clean else one.values for one in periods])

    def _fit(self, sources: range, settings: Settings) -> Detector:
        key = sources, *(getattr(settings, name) for name in _FITTING)
        if key not in self._fits:
            x, name = self._training_rows(sources, settings), self.data.periods[sources[-1]].name
            try:
                self._fits[key] = subspace_fit.fit(
                    x,
                    settings.components or None,
                    scaling=settings.scaling,
                    robust=settings.robust,
                    centre=settings.centre,
                    seed=settings.seed,
                    progress=lambda message: self.progress(f"Learning from {name}"),
                )
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return self._fits[key]

    def outcome(self, **changes: Any) -> Outcome:
        """Every watched period judged, under the settings with these changes."""
        settings = dataclasses.replace(self.settings, **changes)
        if settings not in self._outcomes:
            parts = [self._judged(place, self.detector(place, **changes)) for place in self.watched]
            self._outcomes[settings] = Outcome(*map(np.concatenate, zip(*parts, strict=True)))
        return self._outcomes[settings]

    @parallel.single_blas()
    def _judged(self, place: int, detector: Detector) -> Outcome:
        period = self.data.periods[place]
        scores = detector.score(period.values)
        return Outcome(scores.alarm, detector.surprise(scores), period.normal, np.full(len(period.values), place))

    def page(self, rows: int) -> Page:
        """The page that ends with the last of the first `rows` rows."""
        if feed := self.inputs.live:
            place, start, room, abnormal = 0, max((rows - 1) // PAGE * PAGE, min(feed.first, rows - 1)), PAGE, None
            values = feed.values(start, rows)
        else:
            place = int(np.searchsorted(self.starts, rows)) - 1
            period, done = self.data.periods[place], rows - int(self.starts[place])
            room = -(-len(period.values) // -(-len(period.values) // PAGE))  # pages of equal length
            shown = slice((done - 1) // room * room, done)
            start, values = int(self.starts[place]) + shown.start, period.values[shown]
            abnormal = None if period.abnormal is None else period.abnormal[shown]
        detector = self.detector(place)
        return Page(place, start, room, values, abnormal, detector, detector.score(values))

    def place(self, index: int) -> int:
        """The number, from 1, that a row of the stream has in its own file."""
        if self.inputs.live:
            return self.inputs.live.place(index)[0]
        alone = len(self.inputs.file) + len(self.inputs.train) == 1
        return index + 1 - int(self.starts[np.searchsorted(self.starts, index, "right") - 1]) * (not alone)


class Study(Watching):
    """All the periods at once."""

    def start(self) -> int:
        super().start()
        return 0

    def advance(self, state: int, steps: int) -> int:
        return state

    def finished(self, state: int) -> bool:
        return True

    def waiting(self, state: int) -> bool:
        return False

    def over_limit(self) -> tuple[Floats, Floats]:
        """Q over its limit when watched alone: for the rows that taught each model, and the normal ones it judged."""
        taught, judged = [np.empty(0)], []
        for place in self.watched:
            detector, period = self.detector(place, inside=False), self.data.periods[place]
            judged.append(detector.score(period.values[period.normal]).residual / detector.residual_limit)
            if not self.data.model:
                rows = self._training_rows(self.sources(place, self.settings.update), self.settings)
                taught.append(detector.score(rows).residual / detector.residual_limit)
        return np.concatenate(taught), np.concatenate(judged)


class Sweep(Study):
    """Each step judges the periods with one more of the `sizes`, which takes a fit for every period."""

    def sizes(self) -> list[int]:
        size = self.detector(0).pca.size
        if self.data.model:
            return [size]
        most = min(self.detector(period).pca.rank for period in self.watched)
        return sorted({one for one in (*SIZES, size) if 0 < one < most})

    def changes(self, size: int) -> dict[str, Any]:
        """To the settings, for this k."""
        return {} if self.data.model else {"components": size}

    def advance(self, state: int, steps: int) -> int:
        sizes = [] if self.inputs.live else self.sizes()
        for size in sizes[state : state + steps]:
            self.outcome(**self.changes(size))
        return min(state + steps, len(sizes))

    def finished(self, state: int) -> bool:
        return bool(self.inputs.live) or state >= len(self.sizes())

    def retuned(self, settings: Settings, state: int) -> tuple[Self, int]:
        """Starts again if the fits so far no longer apply."""
        refitted = [name for name in (*_FITTING, "update") if getattr(settings, name) != getattr(self.settings, name)]
        run, was_finished = super().retuned(settings, state)[0], self.finished(state)
        if set(refitted) - {"components"}:
            return run, 0
        return run, run.advance(0, len(run.sizes())) if was_finished else state
