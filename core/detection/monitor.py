"""A CUSUM for series as they really are, which keeps to the false-alarm rate that it is asked for.

    monitor = Monitor(false_alarm_every=10_000)
    for alarm in monitor.scan(values): ...        # or monitor.update(value), with the same alarms

It learns a `Baseline` from the first rows, and again as rows accumulate. Four sums watch the scores: for a shift up
and down, and for a doubled and a halved spread. A row far from its forecast is a spike, and three in a row on one
side are a shift, as is a clean step in a slow series. After a shift or a change of spread, the new level is learned
and the watch resumes.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Floats, Ints, numbers
from inferlab.core.detection import cusum, plateaus, sums
from inferlab.core.detection.baseline import (
    CYCLES,
    MEMORY,
    SIDES,
    Baseline,
    Steadier,
    cycle_of,
    far_limit,
    resolution_of,
    without_outliers,
)
from inferlab.core.detection.sums import DOWN, JUMP, NARROWER, NOTHING, SPIKE, STEP, UP, WIDER
from inferlab.core.errors import InputError, require_whole

BASELINE, SHORTEST_BASELINE = 500, 20
LONGEST_BASELINE, LONGEST_PERIOD = 10**7, 10**6
FALSE_ALARM_EVERY = 10_000
REST = 40  # rows spent learning the new level after an alarm
SHARES = {"shift": 0.6, "spike": 0.3, "spread": 0.1}  # of the false-alarm budget
LARGEST = 1e100  # values are held within this, so that their squares can be summed
WINDOW, SLOW_WINDOW = 3_000, 10_000  # rows to learn from, once there are so many
PROVISIONAL_WINDOW = 1_000  # for the frequent fits just after an alarm


@dataclass(frozen=True)
class Alarm:
    row: int  # counted from 1
    kind: str  # "shift", "spike" or "spread"
    direction: str  # "up" or "down"
    start: int  # the estimated first changed row
    before: float  # the level, or for a change of spread the standard deviation about the forecast
    after: float
    sigmas: float  # after - before, in standard deviations of the baseline; NaN if that was constant

    @property
    def size(self) -> float:
        return self.after - self.before


def baseline_for(rows: int | None, period: int | None) -> int:
    """The default baseline. A short series with no cycle, whose `rows` are known, gives a quarter of them to it."""
    if rows is None or period:
        return max(BASELINE, CYCLES * (period or 0))
    return min(BASELINE, max(SHORTEST_BASELINE, rows // 4))


class Monitor:
    """Memory is constant. NaN is a gap: it takes a row number, and is otherwise passed over."""

    def __init__(
        self, false_alarm_every: float = FALSE_ALARM_EVERY, baseline: int | None = None, period: int | None = None
    ) -> None:
        if period is not None:
            require_whole("the period", period, 2, LONGEST_PERIOD)
        least = max(SHORTEST_BASELINE, 2 * (period or 0))
        self.baseline = baseline_for(None, period) if baseline is None else baseline
        if self.baseline < least:
            raise InputError(f"a baseline of {self.baseline:,} rows is too short; give at least {least:,}")
        require_whole("the baseline", self.baseline, least, LONGEST_BASELINE)
        self.period, self.row, self.watched, self.watching = period, 0, 0, False
        self.model: Baseline | None = None
        self.steadier = Steadier()
        self.limits = np.full(5, np.inf)  # of the four sums, and of a deviation
        self._step_limit, self._usual_step = math.inf, 0.0  # the second is the highest in the first baseline
        self._rounding = math.inf  # the finest step between values that has been seen
        self._values: Floats = np.empty(0)  # of recent rows, steadied and less the cycle
        self._learned = self._values  # those that the model was fitted to
        self._rows: Ints = np.empty(0, dtype=np.int64)
        self._cycle = np.zeros(period or 1)
        self._change: int | None = None  # the row of the last change, until a whole baseline has come since
        self._due, self._quiet = self.baseline, 0  # rows until the next fit, and since the last alarm
        self._state, self._memory = np.zeros(sums.STATE_SIZE), np.zeros((2, MEMORY))
        self.ask(false_alarm_every)

    def ask(self, false_alarm_every: float) -> None:
        """Change the mean number of rows between false alarms."""
        if not 20 <= false_alarm_every <= 1e12:
            raise InputError(f"ask for a false alarm every 20 to 1e12 rows, not every {false_alarm_every:g}")
        self.false_alarm_every = false_alarm_every
        self._threshold = cusum.threshold_for(false_alarm_every / SHARES["shift"], sums.REFERENCE, sides=2)
        if self.model:
            self._set_limits(self.model)

    def copy(self) -> "Monitor":
        twin = copy.copy(self)  # the other arrays are replaced, never written to
        twin._state, twin._memory = self._state.copy(), self._memory.copy()
        return twin

    @property
    def learning(self) -> int:
        """How many more rows are needed before the watch begins or resumes."""
        return 0 if self.watching else self._due

    @property
    def window(self) -> int:
        """The most rows that are remembered."""
        return max(SLOW_WINDOW if self.model and self.model.slow else WINDOW, 3 * self.baseline)

    def update(self, value: float) -> Alarm | None:
        return next(iter(self.scan([value])), None)

    def scan(self, values: ArrayLike, rows: Ints | None = None, trace: Floats | None = None) -> list[Alarm]:
        """The alarms that these values raise. `rows` numbers them, if some rows were skipped.

        A `trace` of shape (values, 4) is given each watched row's score, upper and lower sums, and deviation.
        """
        x = numbers(values, "a monitor takes one series of numbers, with NaN for a gap")
        if x.ndim != 1:
            raise InputError(f"a monitor takes one series, but the data has shape {x.shape}; choose a column")
        rows = self.row + 1 + np.arange(len(x)) if rows is None else rows
        self.row = int(rows[-1]) if len(x) else self.row
        present = ~np.isnan(x)
        x, rows = np.clip(x[present], -LARGEST, LARGEST), rows[present]
        steps, alarms, done = np.full((len(x), 4), np.nan), [], 0
        while done < len(x):
            part = slice(done, done + self._due)
            adjusted = self.steadier.apply(x[part]) - self._cycle_at(rows[part])
            taken, event = self._take(adjusted, steps[part]) if self.watching else (len(adjusted), NOTHING)
            self._values = np.concatenate([self._values, adjusted[:taken]])[-self.window :]
            self._rows = np.concatenate([self._rows, rows[done : done + taken]])[-self.window :]
            done, self._due, self._quiet = done + taken, self._due - taken, self._quiet + taken
            if event != NOTHING:
                alarms.append(self._alarm(event, float(steps[done - 1, 3])))
            if not self._due:
                self._learn()
        if trace is not None:
            trace[~present], trace[present] = np.nan, steps
        return alarms

    @property
    def _fitted(self) -> Baseline:
        assert self.model is not None
        return self.model

    def _cycle_at(self, rows: Ints) -> Floats:
        return self._cycle[rows % self.period] if self.period else self._cycle

    def _take(self, values: Floats, trace: Floats) -> tuple[int, int]:
        model = self._fitted
        means = np.array([model.level.mean, model.whitener.mean])
        weights = np.array([model.level.weights, model.whitener.weights])
        scoring = model.knots, model.scores, model.scale
        step = self._first_step(values)
        taken, event = sums.watch(
            values[:step], means, weights, *scoring, self.limits, self._memory, self._state, trace
        )
        self.watched += taken
        return taken, STEP if event == NOTHING and taken == step else event

    def _first_step(self, values: Floats) -> int | None:
        """How many of these values it takes to show a clean step, if they do."""
        if math.isinf(self._step_limit):
            return None
        earlier = self._values[-min(self._quiet, plateaus.SPAN - 1) :]
        found = np.flatnonzero(plateaus.heights(np.concatenate([earlier, values]))[1] > self._step_limit)
        return int(found[0]) + plateaus.SPAN - len(earlier) if len(found) else None

    # Alarms

    def _alarm(self, event: int, deviation: float) -> Alarm:
        state, latest = self._state, float(self._values[-1])
        if event == SPIKE:
            return self._described("spike", deviation > 0, 1, latest - deviation, latest)
        if event == STEP:
            length = plateaus.length(self._values)
            before, after = self._values[-plateaus.SPAN :][: plateaus.LEVEL].mean(), self._values[-length:].mean()
            alarm = self._described("shift", bool(after > before), length, float(before), float(after))
            self._rest(alarm.start, keep=False)
            return alarm
        leading = UP if state[UP] > state[DOWN] else DOWN
        if event == WIDER and state[leading] > 0.7 * state[WIDER]:  # the large scores are all on one side
            event = leading
        length = sums.HELD if event == JUMP else min(int(state[sums.AGES + event]), len(self._values) - 5)
        if event in (WIDER, NARROWER):
            alarm = self._spread(event == WIDER, length)
        else:
            alarm = self._shift(deviation > 0 if event == JUMP else event == UP, length, exact=event == JUMP)
        self._rest(alarm.start, keep=self._fitted.slow and event != JUMP)
        return alarm

    def _shift(self, rose: bool, length: int, exact: bool) -> Alarm:
        """`length` rows ago the sum left 0. The shift is put at the likeliest row since then."""
        usual = 3 if self._fitted.slow else min(200, max(self._quiet - length, 5))
        before = float(np.mean(without_outliers(self._values[:-length][-200:])[-usual:]))
        if not exact:
            gains = np.cumsum(self._values[: -length - 1 : -1] - before) / np.sqrt(np.arange(1, length + 1))
            length = min(length, sums.HELD + int(np.argmax((gains if rose else -gains)[min(sums.HELD, length) - 1 :])))
        return self._described("shift", rose, length, before, float(self._values[-length:].mean()))

    def _spread(self, rose: bool, length: int) -> Alarm:
        level = self._fitted.level
        errors = level.filtered(self._values - level.mean, self._values[0] - level.mean)[-length:]
        before, after = float(level.errors.std()), float(errors.std()) if length > 1 else abs(float(errors[0]))
        middle = float(np.median(self._values[-length:]) + self._cycle_at(self._rows[-1:])[0])
        low, high = (
            (self.steadier.undo(middle + size) - self.steadier.undo(middle - size)) / 2 for size in (before, after)
        )
        sigmas = after / before - 1 if self._varies and before else math.nan
        return Alarm(
            int(self._rows[-1]), "spread", "up" if rose else "down", int(self._rows[-length]), low, high, sigmas
        )

    def _described(self, kind: str, rose: bool, length: int, before: float, after: float) -> Alarm:
        cycle = float(self._cycle_at(self._rows[-1:])[0])
        sigmas = (after - before) / self._fitted.spread if self._varies else math.nan
        levels = self.steadier.undo(before + cycle), self.steadier.undo(after + cycle)
        return Alarm(int(self._rows[-1]), kind, "up" if rose else "down", int(self._rows[-length]), *levels, sigmas)

    @property
    def _varies(self) -> bool:
        return self._fitted.spread > 1e-12 * abs(self._fitted.level.mean)

    def _rest(self, start: int, keep: bool) -> None:
        """Stop watching, to learn the level that began at row `start`.

        The rows that raised the alarm were picked for being extreme, and would bias that level, so they go. A slow
        series keeps them: if it often moves so, it should learn that.
        """
        cut = int(np.searchsorted(self._rows, start))
        values, _ = self._joined(self._values[:cut], self._rows[:cut], widen=False)
        kept = slice(cut, None if keep else cut)
        self._rows = np.append(self._rows[cut - len(values) : cut], self._rows[kept])
        self._values, self._change = np.append(values, self._values[kept]), start
        self.watching, self._due, self._quiet = False, min(REST, self.baseline // 2), 0

    # Learning

    def _joined(self, values: Floats, rows: Ints, widen: bool = True) -> tuple[Floats, int]:
        """The rows to learn from, and how many of them come after the last change.

        A few new rows cannot show a series' tails and memory. So the old rows are moved to the new level and kept,
        unless the new ones have another shape.
        """
        cut = int(np.searchsorted(rows, self._change or 0))
        old, new = values[:cut], values[cut:]
        if len(old) < 10 or len(new) < 10:
            return values, len(values)
        if not self._fitted.slow:
            old = old + (_middle(new) - _middle(old))
            return (np.concatenate([old, new]) if _alike(old, new) else new), len(new)
        level = self._fitted.level
        errors = level.filtered(values - old.mean(), values[0] - old.mean())
        response = level.filtered(np.ones(len(new)), 0.0)  # of the errors, to a step of 1
        step = float(errors[cut:] @ response / (response @ response))
        if np.abs(errors[cut:] - step * response).sum() > np.abs(errors[cut:]).sum():
            step = 0.0
        was, now = _middle(np.abs(errors[:cut])), _middle(np.abs(errors[cut:] - step * response))
        if not (was and now) or (not new.std() and old.std()):
            return new, len(new)
        # A lull may soon end, so it is believed only once it has lasted a whole baseline.
        change, noise = math.log(now / was), 0.2 + 3 / math.sqrt(len(new))
        if widen and (change > noise or (change < -noise and self._quiet >= self.baseline)):
            old = old[-1] + (old - old[-1]) * now / was
        return np.concatenate([old + step, new]), len(new)

    def _learn(self) -> None:
        if self.model is None:
            self.steadier = Steadier.fit(without_outliers(self._values))
            self._values = self.steadier.apply(self._values)
        values, fresh = self._joined(self._values, self._rows)
        rows = self._rows[-len(values) :]
        if self._quiet >= self.baseline:
            self._values, self._rows, self._change = values, rows, None
        elif self._change is not None and not self._fitted.slow:
            values = values[-max(PROVISIONAL_WINDOW, fresh) :]
        values = without_outliers(values)
        if self.period and self._change is None:
            earlier = self._cycle_at(rows)
            self._cycle, values = cycle_of(values + earlier, rows, self.period)
            self._values = self._values + earlier - self._cycle_at(rows)
        if self.model is None:
            self._usual_step = float(plateaus.heights(values)[1].max(initial=0))
        self._rounding = min(self._rounding, resolution_of(np.sort(self._values[-self._quiet :])))
        self.model = model = Baseline.fit(values, self._rounding)
        self._learned = values
        if math.isinf(self.limits[NARROWER]):
            self._state[NARROWER] = 0
        self._set_limits(model)
        self._memory = np.array([model.level.memory, model.whitener.memory])
        if not self.watching:
            self._state, self.watching = np.zeros(sums.STATE_SIZE), True
            self._state[sums.CALM] = sums.ECHO
        recent = model.innovations[-min(fresh, self._quiet) :]
        self._state[[sums.MEAN, sums.CENTRE]] = recent.mean()
        self._state[[sums.WEIGHT, sums.LONGEST]] = len(recent), 80 if model.slow else 150
        settled = WINDOW * (1 if model.slow else 8)
        self._due = len(self._values) // 2 if len(self._values) < self.window else settled
        if self._change is not None or model.slow:
            self._due = min(self._due, 3 * self._quiet)

    def _set_limits(self, model: Baseline) -> None:
        rows, every = len(model.innovations), self.false_alarm_every
        doubt = 1 + 40 / rows  # a baseline is itself an estimate
        shift = self._threshold * doubt + 1.5 * max(model.whitener.hint - 0.5, 0.0)  # in case a faint drift is real
        spread = math.log(every / SHARES["spread"]) * doubt  # a CUSUM of log ratios reaches log(n) once in n at most
        unsure = model.tied or (model.slow and self._change is not None)
        # What the series has done twice already is one of its habits, whatever the model says. Beyond that height,
        # each further unit makes an excursion e times rarer.
        habits = np.empty(4)
        sums.second_peaks(model.innovations, habits)
        habits[[UP, DOWN]] = habits[[UP, DOWN]].max()
        habits = 1.1 * habits + max(0.5, math.log(every / rows / 2))
        stepping = model.slow and not model.tied
        self._step_limit = max(plateaus.limit(self._learned, every), 1.5 * self._usual_step) if stepping else math.inf
        far = far_limit(model.level.errors, model.resolution, SHARES["spike"] / every)
        self.limits = np.append(np.maximum([shift, shift, spread, math.inf if unsure else spread], habits), far)


def _middle(values: Floats) -> float:
    """A median that is one of the values, so that counts stay whole."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _alike(old: Floats, new: Floats) -> bool:
    """Whether two samples pass for one distribution, by Kolmogorov and Smirnov's test and by their typical sizes."""
    old, new = np.sort(old), np.sort(new)
    noise = math.sqrt(1 / len(old) + 1 / len(new))
    gaps = [np.searchsorted(old, new, side) / len(old) - np.searchsorted(new, new, side) / len(new) for side in SIDES]
    was, now = (np.sqrt(np.abs(part - part[len(part) // 2])) for part in (old, new))
    return bool(
        np.abs(gaps).max() < 1.6 * noise and abs(was.mean() - now.mean()) <= 3 * noise * max(was.std(), now.std())
    )
