"""One series out of a table: which column it is, and how many rows its cycle takes."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inferlab.core.arrays import Ints
from inferlab.core.errors import InputError
from inferlab.core.io import files
from inferlab.core.io.clock import SAMPLE, Clock
from inferlab.core.io.tables import Column, Table
from inferlab.core.io.wording import listed

STAMPS = 12  # rows whose time stamps give the sampling interval
_SECONDS = {
    "s": 1,
    "min": 60,
    "m": 60,
    "h": 3600,
    "hour": 3600,
    "d": 86_400,
    "day": 86_400,
    "w": 604_800,
    "week": 604_800,
}
_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week"}


def column(table: Table, name: str | None, note: Callable[[str], None], option: str = "--column") -> str:
    """The column asked for, or else the only one of measurements."""
    if name and not table.named and not name.isdecimal():
        return _unnamed(table, name, note, option)
    if name:
        found = table.find(name)
        if table.kinds[found] in ("text", "date") and len(table) > 3:
            raise InputError(f"column {found} holds {table.kinds[found]}, not numbers; choose another with {option}")
        return found
    choices = table.select()
    if len(choices) > 1:
        names = listed(choices, 12)
        raise InputError(f"{table.source} has several columns of numbers ({names}); choose one with {option}")
    return choices[0]


def title(table: Table, name: str) -> str:
    """What to call a column, which may have only a number."""
    return name if table.named else f"column {name}"


def _unnamed(table: Table, name: str, note: Callable[[str], None], option: str) -> str:
    """The column that a name must mean where there is no header, as after `tail -f`, which starts near the end."""
    choices, problem = table.select(), f"{table.source} has no header row"
    first = table.parse(choices[0])[0]
    counts = len(first) >= 5 and (np.diff(first) == 1).all()
    if len(choices) > 1 and choices[0] == "1" and (counts or (first[0] > 1e9 and (np.diff(first) >= 0).all())):
        choices = choices[1:]  # the first holds row numbers or Unix times
    whole = "; tail -n +1 -f, or a FILE with --follow, keeps the header and learns from the rows already there"
    advice = whole if table.source == files.name_of("-") else ""
    if len(choices) > 1:
        examples = listed([f"{at} ({table.cell(at, 0)}, ...)" for at in choices], 6)
        raise InputError(f"{problem}, so no column {name!r}; give {option} one of {examples}{advice}")
    note(f"{problem}; taking column {choices[0]}, its one column of measurements, for {name}{advice}")
    return choices[0]


@dataclass
class Cycle:
    """A cycle of `rows` rows. With a `clock`, a row's place in it comes from its stamp, and rows are `step` s apart."""

    rows: int
    clock: Clock | None = None
    step: float = 1.0

    def __post_init__(self) -> None:
        self._origin: float | None = None  # the time of count 0
        self._lead = 0  # steps by which the stamps are ahead of the count
        self._added = 0  # the same, less or plus whole cycles, so that it never falls

    def ticks(self, counts: Ints, stamps: Column | None) -> Ints:
        """Numbers for the next rows, which rise like their `counts` and whose remainder by `rows` is their phase."""
        if self.clock is None or stamps is None:
            return counts
        slack = max(0.75, self.rows / 2000)  # stamps may be early or late by so many steps
        ends = self.clock.seconds([stamps[0], stamps[-1]]) - self.step * counts[[0, -1]]
        if self._origin is not None and (np.abs((ends - self._origin) / self.step - self._lead) <= slack).all():
            return counts + self._added
        origins = self.clock.seconds(stamps) - self.step * counts
        if self._origin is None:
            if not len(known := origins[np.isfinite(origins)]):
                return counts
            self._origin = float(known[0])
        added = []
        for lead in ((origins - self._origin) / self.step).tolist():
            if slack < abs(lead - self._lead) < math.inf:
                self._added += (round(lead) - self._lead) % self.rows
                self._lead = round(lead)
            added.append(self._added)
        return np.asarray(counts + np.array(added))


def cycle(text: str, first_rows: Callable[[], Table]) -> Cycle:
    """A cycle given in rows, as "288", or as "day" or "12h" for a table with time stamps."""
    text = text.strip().lower()
    if text.isdecimal():
        return Cycle(int(text))
    match = re.fullmatch(r"(\d+(?:\.\d+)?)? ?([a-z]+?)s?", _ADVERBS.get(text, text))
    if not match or match[2] not in _SECONDS:
        raise InputError(f"--period takes a number of rows, or a time such as day, week or 12h, not {text!r}")
    clock, step = _interval(first_rows())
    seconds = float(match[1] or 1) * _SECONDS[match[2]]
    rows = seconds / step
    if abs(rows - round(rows)) > max(0.01, 0.003 * rows) or rows < 2:
        raise InputError(
            f"rows come every {step:g} s, so {text} is {rows:.4g} rows; give --period as a whole number of rows"
        )
    # A time of day starts again at midnight, which only a cycle that divides the day can ignore.
    return Cycle(round(rows), clock if clock.absolute or not _SECONDS["day"] % seconds else None, seconds / round(rows))


def _interval(table: Table) -> tuple[Clock, float]:
    """The stamps, and the usual seconds between rows."""
    if (clock := Clock.of(table)) and not clock.counted:
        times = clock.at(table, range(min(len(table), SAMPLE)))
        steps = np.diff(np.sort(times[np.isfinite(times)]))
        if len(steps) and (step := float(np.median(steps))) > 0:
            usual = steps[np.abs(steps - step) <= step / 2]  # their mean is free of the stamps' jitter
            step = float(usual.mean()) if len(usual) else step
            return clock, round(step) if step > 5 else round(step, 6) or step
    raise InputError(f"{table.source} has no time stamp for each row, like 2024-01-31 09:30; give --period in rows")
