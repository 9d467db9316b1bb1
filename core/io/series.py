"""One series out of a table: which column it is, and how many rows its cycle takes."""

import re
from collections.abc import Callable
from datetime import datetime

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.io import files
from inferlab.core.io.tables import Table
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


def period(text: str, first_rows: Callable[[], Table]) -> int:
    """Rows in a cycle given as "288", or as "day" or "12h" for a table with evenly spaced time stamps."""
    text = text.strip().lower()
    if text.isdecimal():
        return int(text)
    match = re.fullmatch(r"(\d+(?:\.\d+)?)? ?([a-z]+?)s?", _ADVERBS.get(text, text))
    if not match or match[2] not in _SECONDS:
        raise InputError(f"--period takes a number of rows, or a time such as day, week or 12h, not {text!r}")
    step = _interval(first_rows())
    rows = float(match[1] or 1) * _SECONDS[match[2]] / step
    if abs(rows - round(rows)) > 0.01 or rows < 2:
        raise InputError(
            f"rows come every {step:g} s, so {text} is {rows:.4g} rows; give --period as a whole number of rows"
        )
    return round(rows)


def _interval(table: Table) -> float:
    """The usual seconds between rows, from ISO 8601 stamps or Unix times."""
    stamps = (table.labels or [])[:200]
    try:
        if table.label and table.kinds[table.label] == "number" and float(stamps[0]) > 1e8:
            seconds = np.array(stamps, dtype=float) / (1000 if float(stamps[0]) > 1e11 else 1)
        else:
            times = [datetime.fromisoformat(stamp.replace("/", "-")) for stamp in stamps]
            seconds = np.array([(time - times[0]).total_seconds() for time in times])
    except (ValueError, TypeError):
        seconds = np.empty(0)
    if len(seconds) < 2 or (step := float(np.median(np.diff(seconds)))) <= 0:
        raise InputError(f"{table.source} has no rising time stamps like 2024-01-31 09:30; give --period in rows")
    return round(step) if step > 5 else step
