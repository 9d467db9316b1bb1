"""Rows in the order in which they happened, whatever their order in the file."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from inferlab.core.arrays import Array, Ints
from inferlab.core.errors import InputError, require_memory
from inferlab.core.io.clock import SAMPLE, Clock
from inferlab.core.io.observations import Rows
from inferlab.core.io.streams import PIECE, Block, Stream
from inferlab.core.io.tables import Table

_SURELY_BACKWARDS, _SURELY_SHUFFLED = 12, 100  # rows of a stream


@dataclass(frozen=True)
class Disorder:
    """A table that runs from newest to oldest, or whose rows are shuffled."""

    clock: Clock
    backwards: bool

    @classmethod
    def of(cls, table: Table, groups: Sequence[Ints] = ()) -> Self | None:
        """Judged on the first rows of these sequences, or of the table.

        A few steps back are no disorder: clocks are put back, and recordings are joined end to end.
        """
        if len(table) < 3 or (clock := Clock.of(table)) is None:
            return None
        groups = groups[:20] or [np.arange(min(len(table), SAMPLE))]
        times = [clock.at(table, rows[:SAMPLE].tolist()) for rows in groups]
        times = [part[~np.isnan(part)] for part in times]
        steps = np.concatenate(list(map(np.diff, times)))
        falls, rises = (steps < 0).sum(), (steps > 0).sum()
        if falls >= max(9 * rises, 8 if clock.counted else 2):
            return cls(clock, True)
        distinct = sum(len(np.unique(part)) for part in times) > 0.9 * sum(map(len, times))
        trusted = clock.absolute and (clock.plainly_named or clock.name == table.names[0])
        return cls(clock, False) if trusted and distinct and falls >= max(rises / 3, 2) else None

    def __str__(self) -> str:
        return f"{self.clock.name} {'runs from newest to oldest' if self.backwards else 'is out of order'}"

    @property
    def note(self) -> str:
        return f"{self}, so the rows are taken oldest first"

    def mended(self, table: Table, rows: Ints) -> Ints:
        """These rows, oldest first."""
        if self.backwards:
            return rows[::-1]
        times = self.clock.at(table, rows.tolist())
        for row in rows[np.isnan(times)].tolist():
            if not table.spelling.is_gap(stamp := table.cell(self.clock.name, row)):
                raise InputError(f"{table.where(row)}: {self}, and {stamp[:40]!r} cannot be placed; correct it")
        stamped = np.maximum.accumulate(np.where(np.isnan(times), 0, np.arange(len(rows))))
        return rows[np.argsort(times[stamped], kind="stable")]  # a row with no stamp stays after the one before it


class Steps(Rows):
    """`Rows` whose sequences are split oldest first. `merged` gives results back in the file's order."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows.table, rows.names, rows.values, rows.sequence)

    @cached_property
    def groups(self) -> dict[str, Ints]:
        found = self._disorder
        return {name: found.mended(self.table, rows) if found else rows for name, rows in self._as_filed.items()}

    @property
    def sequences(self) -> list[Array]:
        return self.split(self.values)

    @property
    def notes(self) -> list[str]:
        return [f"{self._disorder.note}."] if self._disorder else []

    @cached_property
    def _as_filed(self) -> dict[str, Ints]:
        return Rows(self.table, self.names, self.values, self.sequence).groups

    @cached_property
    def _disorder(self) -> Disorder | None:
        return Disorder.of(self.table, list(self._as_filed.values()))


def _taken(table: Table, rows: Ints) -> Table:
    columns = [
        cells[rows] if isinstance(cells, np.ndarray) else np.array(list(cells), object)[rows].tolist()
        for cells in table.columns
    ]
    return replace(table, columns=columns, lines=table.lines[rows])


def oldest_first(table: Table) -> tuple[Table, list[str]]:
    """A table of one series in time order, with a note if that moved its rows."""
    if (found := Disorder.of(table)) is None:
        return table, []
    return _taken(table, found.mended(table, np.arange(len(table)))), [f"{found.note}."]


class Chronological(Stream):
    """A stream that, if its first rows are in disorder, is read whole and given oldest first.

    Such a stream is not one that grows as things happen, so it will end. Rows keep the numbers they have in the file.
    """

    patience = 1  # rows to wait for before judging their order
    _found: Disorder | None = None

    def blocks(self, names: Sequence[str] | str | None = None) -> Iterator[Block]:
        """Labelled by their time, even if they also have an id."""
        self._used = used = self.head.select(names)
        clock = Clock.of(self.head)
        other = clock and clock.name not in (*used, self.head.label)
        labels = (clock.name,) if clock and other else self.head.label_columns
        for table, rows in self.parts(used):
            yield Block(table.numbers(used), rows, table.joined(labels) if labels else None)

    def parts(self, numbers: Sequence[str]) -> Iterator[tuple[Table, Ints]]:
        self._found = found = self._disorder()
        if found and self._follow:
            raise InputError(f"in {self.name}, {found}, so it cannot be followed; leave out --follow")
        return self._mended(found, numbers) if found else super().parts(numbers)

    def counts(self, block: Block) -> Ints:
        """Each row's place in time, from 1. A skipped row keeps its step, unless the rows were shuffled."""
        if self._found is None:
            return block.rows
        return self.rows + 1 - block.rows if self._found.backwards else 1 + np.arange(len(block))

    def _disorder(self) -> Disorder | None:
        if Disorder.of(self.first(self.patience)) is None:
            return None
        found = Disorder.of(table := self.first(_SURELY_BACKWARDS))
        if found is None or found.backwards:
            return found
        # A live log is often a little out of order, as when a request is stamped as it starts and logged as it ends.
        times = found.clock.at(table, range(min(len(table), SAMPLE)))
        advancing = np.corrcoef(np.argsort(times), np.arange(len(times)))[0, 1] > 0.5
        return None if advancing or len(times) < _SURELY_SHUFFLED else found

    def _mended(self, found: Disorder, numbers: Sequence[str]) -> Iterator[tuple[Table, Ints]]:
        self.report(found.note)
        parts, counts = [], []
        for part, rows in super().parts(numbers):
            parts.append(part)
            counts.append(rows)
            if not len(parts) % 16:
                require_memory(8 * PIECE * len(parts), f"putting {self.name} in order", "sort it, oldest first")
        if found.backwards:
            for part, rows in zip(parts[::-1], counts[::-1], strict=True):
                yield part.only(slice(None, None, -1)), rows[::-1]
            return
        table = parts[0]
        if len(parts) > 1:
            columns = [list(itertools.chain(*cells)) for cells in zip(*(part.columns for part in parts), strict=True)]
            table = replace(parts[-1], columns=columns, lines=np.concatenate([part.lines for part in parts]))
        order = found.mended(table, np.arange(len(table)))
        yield _taken(table, order), np.concatenate(counts)[order]
