"""Rows of only delimiters, which may be missing steps or a spreadsheet's spacers."""

import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from inferlab.core.io.wording import counted

if TYPE_CHECKING:
    from inferlab.core.io.clock import Clock
    from inferlab.core.io.tables import Table

_NEAR = 5  # rows on each side, whose stamps give the usual step


class EmptyRows:
    """Puts the missing steps back into a table, or into each part of a stream that begins with `head`."""

    def __init__(self, head: "Table") -> None:
        self._head = head
        self._steps = self._seen = 0
        self._waiting: list[int] = []  # lines that no row has followed yet
        self._before: deque[Table] = deque(maxlen=_NEAR)

    @property
    def notes(self) -> tuple[str, ...]:
        counts = {"read as missing": self._steps, "passed over as spacing": self._seen - self._steps}
        return tuple(f"{counted(count, 'empty row')} {fate}" for fate, count in counts.items() if count)

    def restored(self, table: "Table", empty: Sequence[int]) -> "Table":
        """The table with a row of gaps for each missing step among the `empty` lines."""
        self._seen += len(empty)
        self._waiting += empty
        if not len(table):
            return table
        steps = self._missing(table) if self._waiting else []
        self._before.append(table)
        if not steps:
            return table
        self._steps += len(steps)
        places = np.searchsorted(table.lines, steps)
        columns = [np.insert(np.array(list(column), object), places, "").tolist() for column in table.columns]
        return replace(table, columns=columns, lines=np.insert(table.lines, places, steps))

    def _missing(self, table: "Table") -> list[int]:
        """The waiting lines that are missing steps. Those below the last row go on waiting."""
        runs: dict[int, list[int]] = {}
        for row, line in zip(np.searchsorted(table.lines, self._waiting).tolist(), self._waiting, strict=True):
            runs.setdefault(row, []).append(line)
        self._waiting = runs.pop(len(table), [])
        between = (row for row in runs if row or self._before)
        return [line for row in between if self._fit(table, row, len(runs[row])) for line in runs[row]]

    @cached_property
    def _clock(self) -> "Clock | None":
        from inferlab.core.io.clock import Clock  # it needs tables, which need this

        head = self._head
        if head.label is None or head.kinds[head.label] == "text":
            return None
        return Clock.of(head) or Clock(head.label, float, absolute=False, counted=True)

    def _fit(self, table: "Table", row: int, count: int) -> bool:
        """Whether so many steps can be missing before a row: its stamp leaves room, or it is one of a bare series."""
        if (clock := self._clock) is None:
            return len(table.names) == 1 or "text" not in self._head.kinds.values()
        parts = [*((part, len(part)) for part in self._before), (table, row)]
        above = [(part, at) for part, end in parts for at in range(max(0, end - _NEAR), end)][-_NEAR:]
        below = [(table, at) for at in range(row, min(len(table), row + _NEAR))]
        names = self._head.label_columns if clock.name == self._head.label else [clock.name]
        steps = np.diff(clock.seconds(part.joined(names)[at] for part, at in above + below))
        jump, others = steps[len(above) - 1], np.delete(steps, len(above) - 1)
        if min((others > 0).sum(), (others < 0).sum()) > 1:  # the rows are in no order
            return False
        usual = statistics.median_low(others[np.abs(others) > 0].tolist() or [np.inf])
        return bool(np.isnan(jump) or jump / usual > 0.9 * count + 0.5)  # months vary in length
