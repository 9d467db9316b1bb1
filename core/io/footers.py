"""Rows at the end of a table that are not data: totals, other summaries and footnotes."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from inferlab.core.io import records
from inferlab.core.io.wording import counted, listed

if TYPE_CHECKING:
    from inferlab.core.io.tables import Table

_SUMMARY = re.compile(
    r"((grand |sub-?)?totals?|sum|average|avg|mean|median|count|min(imum)?|max(imum)?|variance"
    r"|sd|std|st(d|andard)?[. _]*dev(iation)?)\.?\s*(\(.*\))?:?",
    re.IGNORECASE,
)
_NAMES = {"max": np.fmax, "min": np.fmin}  # people are called so too
_LONGEST = 30  # rows of summaries
_UNDER_SUMS = 5  # rows of any name that may follow the sums


def is_note(line: str, delimiter: str | None) -> bool:
    """Whether a line below the last row is words, such as "Source: ..." or "(12 rows)", and not a row cut short."""
    if delimiter is None or (delimiter != records.SPACES and re.search(rf"{re.escape(delimiter)}(?! [^\W\d])", line)):
        return False
    return bool(re.match(r"\W*[^\W\d]+:? +\S|\(\d+ rows?", line))


class Footer:
    """Cuts the footer from a table, or from each part of a stream, in which only the `summed` columns are added up."""

    def __init__(self, head: "Table", summed: Sequence[str] = ()) -> None:
        self.lines: list[int] = []  # those of the last footer
        self.remarks = 0  # rows with no numbers
        self._worded = head.kind(head.names[0]) == "text"
        self._rows = self._count = 0
        self._names: list[str] = []
        self._sums, self._largest = dict.fromkeys(summed, 0.0), dict.fromkeys(summed, 0.0)

    @property
    def notes(self) -> tuple[str, ...]:
        return (f"{counted(self._count, 'summary row')} passed over ({listed(self._names, 6)})",) if self._count else ()

    def cut(self, table: "Table") -> "Table":
        top = self._top(table)
        self.lines = table.lines[top:].tolist()
        for row, line in enumerate(self.lines, top):
            first, *others = _cells(table, row)
            worded = table.spelling.kind(first) == "text"
            if worded and not any(others):
                self.remarks += 1
            else:
                self._count += 1
                self._names = [*self._names, first if worded else f"line {line}"][:7]
        table = table.only(slice(top)) if self.lines else table
        for name in self._sums:
            self._sums[name], self._largest[name] = self._above(table, name, top)
        self._rows += top
        return table

    def _top(self, table: "Table") -> int:
        top = end = len(table)
        while top and len(table.names) > 1 and self._may_close(table, top - 1):
            top -= 1
        for row in range(max(0, top - 1 - _UNDER_SUMS), top):
            first = table.cell(table.names[0], row)
            if (row == top - 1 or not first or _SUMMARY.fullmatch(first)) and self._is_sum(table, row):
                top = row
                break
        return next((row for row in range(top, end) if self._opens(table, row)), end)

    def _may_close(self, table: "Table", row: int) -> bool:
        first, *others = _cells(table, row)
        if not self._worded:
            return table.spelling.kind(first) == "text" and (len(table) - row <= _LONGEST or not any(others))
        if self._rows + row < 2:
            return False
        if _SUMMARY.fullmatch(first):
            return table.text(table.names[0]).count(first) == 1
        return not any(others) and ":" in first and is_note(first, records.SPACES)

    def _opens(self, table: "Table", row: int) -> bool:
        """Whether a row that may close the table surely does, and so takes those below with it."""
        first, *others = _cells(table, row)
        if self._worded and (extreme := _NAMES.get(first.lower())):
            below = {table.cell(table.names[0], at).lower() for at in range(row, len(table))}
            columns = (table.parse(name)[0] for name in table.numeric)
            return below >= set(_NAMES) or (
                len(below) > 1 and row > 0 and all(values[row] == extreme.reduce(values[:row]) for values in columns)
            )
        if self._worded and first == "SD":  # South Dakota, unless it follows a summary
            return False
        return bool(_SUMMARY.fullmatch(first)) or not any(others) or self._is_sum(table, row)

    def _is_sum(self, table: "Table", row: int) -> bool:
        """Whether each number of a row is the sum of those above it, and too large to be so by chance."""
        first = table.cell(table.names[0], row)
        marked = _SUMMARY.fullmatch(first) or (not first and all(table.columns[0][:row][-_LONGEST:]))
        if self._rows + row < (2 if marked else 10) or (self._rows and not self._sums):
            return False
        large = False
        for name in self._sums or table.names:
            if table.spelling.kind(table.cell(name, row)) == "number":
                (total, largest), value = self._above(table, name, row), float(table.parse(name)[0][row])
                if not abs(total - value) <= 0.001 * abs(value) + 0.01 * largest:  # the cells may be rounded
                    return False
                large = large or abs(value) > (1.1 if marked else 5) * largest
        return large

    def _above(self, table: "Table", name: str, row: int) -> tuple[float, float]:
        """The sum of a column down to a row, and its largest size."""
        values = table.parse(name)[0][:row]
        with np.errstate(over="ignore", invalid="ignore"):
            total = self._sums.get(name, 0.0) + float(np.nansum(values))
        return total, float(np.fmax.reduce(np.abs(values), initial=self._largest.get(name, 0.0)))


def _cells(table: "Table", row: int) -> list[str]:
    return [table.cell(name, row) for name in table.names]
