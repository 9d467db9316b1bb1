"""The column that says when each row happened, as seconds."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.io import counters
from inferlab.core.io.tables import Table

SAMPLE = 200  # rows that settle how the stamps are written, and which way they run
_NAME = re.compile(
    r"(t|ts|time|time[_ ]?stamp|unix[_ ]?time|epoch|date|date[_ ]?time|year)(\s*[(\[].*|_(s|ms|us|ns|utc))?|.*_at",
    re.IGNORECASE,
)
_EPOCH = datetime(1970, 1, 1)
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile("|".join(_MONTHS), re.IGNORECASE)


def _iso(stamp: str) -> float:
    time = datetime.fromisoformat(stamp)
    return (time - _EPOCH).total_seconds() if time.tzinfo is None else time.timestamp()


def _spelled(places: str, stamp: str) -> float:
    """A date whose numbers come in the order of `places`, such as "dmy", with a time of day before, in or after it."""
    seconds = 0.0
    if time := _TIME.search(stamp):
        hour = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
        seconds = 3600 * hour + 60 * int(time[2]) + float(time[3] or 0)
        stamp = stamp[: time.start()] + " " + re.sub(r"[-+]\d\d:?\d\d", "", stamp[time.end() :])
    elif not places:
        raise ValueError(stamp)
    fields = dict(zip(places, map(int, re.findall(r"\d+", stamp)), strict=True))
    if month := _MONTH.search(stamp):
        fields["m"] = _MONTHS.index(month[0].lower()) + 1
    elif "q" in fields and "Q" in stamp.upper():
        fields["m"] = 3 * fields["q"] - 2
    elif places and "m" not in fields:
        raise ValueError(stamp)
    year = fields.get("y", 2000)
    year += 0 if year >= 100 else 2000 if year < 69 else 1900
    return datetime(year, fields.get("m", 1), fields.get("d", 1), tzinfo=UTC).timestamp() + seconds


_PLACES = "dmy", "mdy", "ymd", "dy", "ym", "my", "y", "yq"
_DATED: list[Callable[[str], float]] = [_iso, *(partial(_spelled, places) for places in _PLACES)]
_YEARLESS: list[Callable[[str], float]] = [partial(_spelled, "d"), partial(_spelled, "")]


def _each(read: Callable[[str], float], stamps: Iterable[str | float]) -> Floats:
    def seconds(stamp: str | float) -> float:
        try:
            return read(str(stamp).strip())
        except (ValueError, OverflowError):
            return math.nan

    return np.fromiter(map(seconds, stamps), np.float64)


def _misfit(times: Floats) -> tuple[int, int, float]:
    """03/04 is read as whichever leaves fewer stamps unread, then fewer out of order, then the smaller steps."""
    steps = np.diff(times[~np.isnan(times)])
    return int(np.isnan(times).sum()), int(min((steps < 0).sum(), (steps > 0).sum())), float(np.abs(steps).sum())


@dataclass(frozen=True)
class Clock:
    name: str
    read: Callable[[str], float]
    absolute: bool  # not so a time of day, which comes round again, nor a count in unknown units
    counted: bool = False  # whether it is such a count

    @classmethod
    def of(cls, table: Table) -> "Clock | None":
        """The first column of dates, or else one of numbers that is named like a time, Unix times first."""
        for name in (name for name, kind in table.kinds.items() if kind == "date"):
            stamps = [table.stamp(name, row) for row in range(min(len(table), SAMPLE))]
            stamps = [stamp for stamp in stamps if not table.spelling.is_gap(stamp)]
            if stamps and not np.isnan(_each(_iso, stamps)).any():
                return cls(name, _iso, True)
            readable = (read for read in _DATED + _YEARLESS if not np.isnan(_each(read, stamps[:12])).all())
            if read := min(readable, key=lambda read: _misfit(_each(read, stamps)), default=None):
                return cls(name, read, read in _DATED)
        numbers = [name for name, kind in table.kinds.items() if kind == "number"]
        named = filter(counters.may_count, numbers) if table.named else numbers[:-1][:1]
        firsts = {name: table.parse(name)[0][:SAMPLE] for name in named}
        for name, values in firsts.items():
            times = values[~np.isnan(values)]
            if len(times) and times.max() < 1.5 * times.min() and not counters.identifies(name, times):
                for unit in (unit for unit in (1, 1e3, 1e6, 1e9) if 9e8 < times[0] / unit < 1e10):
                    return cls(name, partial(_unix, unit), True)
        counts = (name for name in firsts if _NAME.fullmatch(name) or name.lower() in ("day", "week", "step"))
        return next((cls(name, float, False, counted=True) for name in counts), None)

    @property
    def plainly_named(self) -> bool:
        """Not so due_date or born, which may say nothing of when the row happened."""
        return bool(_NAME.fullmatch(self.name))

    def seconds(self, stamps: Iterable[str | float]) -> Floats:
        """NaN for a stamp that cannot be read."""
        return _each(self.read, stamps)

    def at(self, table: Table, rows: Sequence[int]) -> Floats:
        return self.seconds(table.stamp(self.name, row) for row in rows)


def _unix(unit: float, stamp: str) -> float:
    return float(stamp) / unit
