"""Whole tables: CSV, TSV, space-aligned text, JSON Lines, .npy, .npz and .mat, gzipped or not.

    table = tables.read("weather.csv", reading)
    names = table.select(["low", "high"])    # or select(None): every column of measurements
    values = table.numbers(names)            # (rows, 2), NaN for gaps
    table.describe(names), table.labels, table.text("station")

For rows as they arrive, see `streams`.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.errors import InputError, require_memory, unknown
from inferlab.core.io import counters, files, footers, marks, matrices, records, sniffing
from inferlab.core.io.cells import Slices, Spelling
from inferlab.core.io.empties import EmptyRows
from inferlab.core.io.files import Source
from inferlab.core.io.reading import Reading
from inferlab.core.io.wording import counted

Column = Sequence[str] | Floats

_CLOCK = re.compile(r"\d\d?:\d\d")


def written(cell: str | float) -> str:
    return cell.strip() if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")


class _Joined(Sequence[str]):
    """Columns side by side, put together only for the rows that are read."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Joined([column[index] for column in self._columns])
        return " ".join(written(column[index]) for column in self._columns).strip()


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # the file's name, for messages
    names: tuple[str, ...]  # a column without a name is called by its number, from 1
    columns: Sequence[Column]
    lines: Ints  # the line of the file on which each row starts
    named: bool = True  # whether the file names its columns
    spelling: Spelling = field(default_factory=Spelling)
    ignored: int = 0  # lines of titles, units and footnotes
    notes: tuple[str, ...] = ()  # what became of summary rows and empty rows

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """For each column, "number", "date", "text", or "gap" if it is empty."""
        return {name: self.kind(name) for name in self.names}

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        """The columns of measurements: those of numbers, less row counters such as a year or an id."""
        counting = set(self._counters)
        return tuple(name for name, kind in self.kinds.items() if kind == "number" and name not in counting)

    @cached_property
    def label(self) -> str | None:
        """The column that says which row is which: a date, else a counter, else text that never repeats."""
        dates = (name for name, kind in self.kinds.items() if kind == "date")
        texts = (name for name, kind in self.kinds.items() if kind == "text")
        distinct = (name for name in texts if len(set(self.text(name))) == len(self) > 1)
        counting = (name for name in self._counters if self._orders(name) or len(set(self.text(name))) == len(self))
        return next(itertools.chain(dates, counting, distinct, self._counters), None)

    @cached_property
    def label_columns(self) -> tuple[str, ...]:
        """The `label`, and the time of day if that follows a date in a column of its own."""
        if self.label is None:
            return ()
        pair = self.names[self._positions[self.label] :][:2]
        dates = [self.cell(name, 0) for name in pair if self.kinds[name] == "date"]
        return pair if len(dates) == 2 and ":" not in dates[0] and _CLOCK.match(dates[1]) else pair[:1]

    @property
    def labels(self) -> list[str] | None:
        if len(self.label_columns) > 1:
            return list(map(written, self.joined(self.label_columns)))
        return None if self.label is None else self.text(self.label)

    def kind(self, name: str) -> str:
        """One of the `kinds`, without working out the others."""
        if isinstance(column := self._column(name), np.ndarray):
            return "gap" if np.isnan(column).all() else "number"
        return self.spelling.column_kind(column)

    def joined(self, names: Sequence[str]) -> Column:
        """The `label_columns`, of this table or of an earlier part of its stream, as one."""
        return self._column(names[0]) if len(names) == 1 else _Joined([self._column(name) for name in names])

    def match(self, name: str) -> str | None:
        """The column of this name, in any case."""
        if name in self._positions:
            return name
        alike = self._folded.get(" ".join(name.split()).casefold(), [])
        return alike[0] if len(alike) == 1 else None

    def only(self, kept: Bools | slice) -> "Table":
        """These rows."""
        return replace(self, columns=[_rows_of(cells, kept) for cells in self.columns], lines=self.lines[kept])

    def find(self, name: str) -> str:
        """The column that a user means by a name, in any case, or by a number from 1."""
        if found := self.match(name):
            return found
        if name.strip().isdecimal() and 1 <= int(name) <= len(self.names):
            return self.names[int(name) - 1]
        if not self.named:
            remedy = f"give a number from 1 to {len(self.names)}"
            if self.source == files.name_of("-"):
                remedy = f"keep it with tail -n +1 -f, or {remedy}"
            raise InputError(f"{self.source} has no header row, so no column {name!r}; {remedy}")
        raise unknown("column", name, self.names)

    def select(self, names: Sequence[str] | str | None = None) -> tuple[str, ...]:
        """The columns asked for, as a list or as "a,b"; if none are, all the measurements."""
        if isinstance(names, str):
            names = [names] if names in self._positions else [name for name in names.split(",") if name.strip()]
        if names:
            return tuple(map(self.find, names))
        self.require_values()
        if not self.numeric:
            raise InputError(f"{self.source} has no column of numbers; check the file, or see --delimiter")
        return self.numeric

    def require_values(self) -> None:
        if set(self.kinds.values()) == {"gap"}:
            raise InputError(f"every cell of {self.source} is a missing value; check the file")

    def numbers(self, names: Sequence[str] | str | None = None) -> Floats:
        """(rows, columns) for `select(names)`, with NaN for gaps. Any other cell is an error that names its line."""
        chosen = self.select(names)
        values = np.empty((len(self), len(chosen)))
        for position, name in enumerate(chosen):
            values[:, position], unreadable = self.parse(name)
            if unreadable:
                raise InputError(f"{self.where(unreadable[0])}, {self.complaint(name, unreadable[0])}")
        return values

    def text(self, name: str) -> list[str]:
        """Any column as text, without padding. The list is shared, so do not change it."""
        if (name := self.find(name)) not in self._texts:
            column = self._column(name)
            if isinstance(column, np.ndarray):
                self._texts[name] = ["" if value != value else written(value) for value in column.tolist()]
            else:
                self._texts[name] = list(map(str.strip, column))
        return self._texts[name]

    def cell(self, name: str, row: int) -> str:
        return written(self._column(name)[row])

    def stamp(self, name: str, row: int) -> str:
        """A cell, with its time of day if it is a date and that has a column of its own."""
        return written(self.joined(self.label_columns if name == self.label else [name])[row])

    def where(self, row: int) -> str:
        """The place of a row, counted from 0, for the start of a message."""
        return f"{self.source}, {'row' if isinstance(self.columns[0], np.ndarray) else 'line'} {self.lines[row]}"

    def parse(self, name: str) -> tuple[Floats, list[int]]:
        """A column's values, and the rows whose cells are neither numbers nor gaps."""
        if name not in self._parsed:
            self._parsed[name] = self.spelling.numbers(self._column(name))
        return self._parsed[name]

    def complaint(self, name: str, row: int) -> str:
        return f"column {name}: {self.spelling.complaint(self.cell(name, row))}"

    def describe(self, names: Sequence[str] | str | None = None) -> str:
        """One line on what was read, given the columns that are used."""
        used = self.select(names)
        gaps = sum(self._gaps(name) for name in used)
        return self.summary(used, len(self), gaps)

    def summary(self, used: Sequence[str], rows: int, gaps: int) -> str:
        """Like `describe`, with counts from a longer stream that began with this table."""
        taken = {*used, *self.label_columns}
        skipped = [name for name in self.names if name not in taken]
        parts = [f"{self.source}: {counted(rows, 'row')}", f"{counted(len(used), 'column')} used ({_some(used)})"]
        if self.label is not None and self.label not in used:
            parts.append(f"rows labelled by {' and '.join(self.label_columns)}")
        if skipped:
            parts.append(f"{len(skipped)} skipped ({_some(skipped)})")
        parts.append(counted(gaps, "missing cell"))
        if self.spelling.decimal == ",":
            parts.append("decimal commas")
        if self.ignored:
            parts.append(f"{counted(self.ignored, 'line')} of titles or notes ignored")
        return ", ".join([*parts, *self.notes])

    @cached_property
    def _parsed(self) -> dict[str, tuple[Floats, list[int]]]:
        return {}

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.names:
            folded.setdefault(name.casefold(), []).append(name)
        return folded

    @cached_property
    def _counters(self) -> list[str]:
        """Times and steps, then ids. If that would leave no column of numbers, the last is not counted."""
        numbers = [name for name, kind in self.kinds.items() if kind == "number"]
        likely = list(filter(counters.may_count, numbers))
        found = list(filter(self._orders, likely))
        found += [name for name in likely if name not in found and counters.identifies(name, self.parse(name)[0])]
        return found if len(found) < len(numbers) else found[:-1]

    def _orders(self, name: str) -> bool:
        return counters.may_count(name) and counters.orders(name, self.parse(name)[0])

    def _column(self, name: str) -> Column:
        return self.columns[self._positions[name]]

    def _gaps(self, name: str) -> int:
        if self.kinds[name] == "number":
            return int(np.isnan(self.parse(name)[0]).sum())
        counts = Counter(self.text(name))
        return sum(counts[cell] for cell in self.spelling.word_gaps(counts))


def _rows_of(column: Column, kept: Bools | slice) -> Column:
    if isinstance(kept, slice) or isinstance(column, np.ndarray | Slices):
        return column[kept]  # type: ignore[index]
    return list(itertools.compress(column, kept))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", names[-1]])


def read(source: Source, reading: Reading | None = None) -> Table:
    """A whole file, or standard input if `source` is "-"."""
    return from_bytes(files.read_bytes(source), files.name_of(source), reading or Reading())


def from_bytes(content: bytes, name: str, reading: Reading) -> Table:
    if not matrices.is_binary(content):
        start = content[: sniffing.LONGEST_LINE + 1]
        if len(start) > sniffing.LONGEST_LINE and not (reading.transpose or b"\n" in start or b"\r" in start):
            raise sniffing.too_long(name)
        _require_room(len(content), content.count(b"\n"), name)
        return from_text(files.decode(content, name, reading.encoding), name, reading)
    values, fields = matrices.matrix(content, name, reading.variable)
    if reading.transpose:
        values, fields = values.T, ()
    sniffing.check_width(values.shape[1], name)
    names = sniffing.column_names(fields or [""] * values.shape[1])
    return Table(
        name, names, list(values.T), np.arange(1, len(values) + 1), bool(fields), Spelling(".", reading.missing)
    )


def _require_room(characters: int, lines: int, name: str) -> None:
    require_memory(16 * characters + 48 * lines, f"reading {name}", "split it, or save it as .npy")


def from_text(text: str, name: str, reading: Reading) -> Table:
    _require_room(len(text), text.count("\n"), name)
    text = records.unix_lines(text).rstrip("\n\x1a") + "\n"
    if reading.transpose:
        text, reading = sniffing.transposed(text, name, reading)
    found = sniffing.sniff(sniffing.sample(text)[0], name, reading)
    if found is None:
        raise InputError(f"{name} is empty; check the file")
    if isinstance(found.splitter, records.JsonLines):  # any line may bring a new key
        keys = records.json_keys(text.split("\n"))
        require_memory(8 * len(keys) * text.count("\n"), f"reading {name}", "keep only the keys that you need")
        found = replace(found, splitter=records.JsonLines(keys), names=keys)
    problems: dict[int, str] = {}
    rows = found.splitter.split(text.split("\n", found.start)[-1], found.start + 1, problems.__setitem__)
    spelling = marks.spelling(rows.columns, found.splitter.delimiter, reading)
    table = Table(name, found.names, rows.columns, rows.lines, found.named, spelling)
    if not found.names:
        raise InputError(f"{name} has a header and no rows; check the file")
    footer = footers.Footer(table)
    table = footer.cut(table) if len(table) > 2 else table
    lines = text.split("\n") if problems else []
    for line, problem in problems.items():
        below = len(table) and line > table.lines[-1]
        if not (below and footers.is_note(lines[line - 1], found.splitter.delimiter)):
            raise InputError(f"{name}, line {line}: {problem}")
    if not len(table):
        raise InputError(f"{name} has a header and no rows; check the file")
    empties = EmptyRows(table)
    table = empties.restored(table, rows.empty)
    return replace(table, ignored=found.ignored + len(problems) + footer.remarks, notes=footer.notes + empties.notes)
