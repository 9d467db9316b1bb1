"""A table as the observations of an HMM or a mixture: which columns they are, and which rows make each sequence."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Array, Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.io import spellings, unfit
from inferlab.core.io.monitored import Columns
from inferlab.core.io.tables import Table
from inferlab.core.io.wording import counted, listed

SEQUENCE = "sequence"  # the column that parts sequences, unless a model names another
LABELS = ("date", "time", "timestamp", "year", "day", "step", "t", "id")
_FEW_VALUES = 10


def symbols_in(table: Table, name: str, known: Collection[str] = ()) -> Array:
    """A column as text, with None for a gap. 1 and 1.0 are the same symbol, and a `known` one is never a gap."""
    cells, spelling = table.text(name), table.spelling
    different = set(cells)
    gaps = set(filter(spelling.is_gap, different)) if table.kinds[name] == "number" else spelling.word_gaps(different)
    gaps = gaps.difference(known) | gaps.intersection(spelling.missing)
    spelled = {cell: None if cell in gaps else spellings.plain(cell) for cell in different}
    return np.array([spelled[cell] for cell in cells], dtype=object)


def complete(table: Table, name: str, meaning: str) -> Array:
    """`symbols_in` for a column that may have no gaps."""
    values = symbols_in(table, name)
    if None in (cells := values.tolist()):
        raise InputError(f"{table.where(cells.index(None))}: column {name} gives no {meaning}; fill it in")
    return values


def one_spelling(symbols: Array, note: Callable[[str], None]) -> Array:
    """Symbols to train on, with rain, Rain and RAIN as the commonest of the three."""
    if not (slips := spellings.symbol_slips(symbols.tolist())):
        return symbols
    note(f"Read {spellings.describe(slips)}.")
    return np.array([slips.get(symbol, symbol) for symbol in symbols.tolist()], dtype=object)


@dataclass(frozen=True)
class Rows:
    """Observations in the order of the file: (T, D) numbers, or (T,) symbols."""

    table: Table
    names: tuple[str, ...]
    values: Array
    sequence: str | None

    @cached_property
    def groups(self) -> dict[str, Ints]:
        """The rows of each sequence, by its name. They need not be next to each other."""
        if self.sequence is None:
            return {"1": np.arange(len(self.table))}
        members: dict[str, list[int]] = {}
        for row, name in enumerate(complete(self.table, self.sequence, "sequence")):
            members.setdefault(name, []).append(row)
        return {name: np.array(rows) for name, rows in members.items()}

    def split(self, values: Array) -> list[Array]:
        """Something with an entry for each row, as one array for each sequence."""
        return [values[rows] for rows in self.groups.values()]

    def merged(self, parts: Sequence[Array]) -> Array:
        """The reverse of `split`."""
        return np.concatenate(parts)[np.argsort(np.concatenate(list(self.groups.values())), kind="stable")]

    @property
    def titles(self) -> tuple[str, ...]:
        """The columns' names, as they read in a sentence."""
        return self.names if self.table.named else tuple(f"column {name}" for name in self.names)

    @property
    def unobserved(self) -> bool:
        if self.values.dtype == object:
            return all(symbol is None for symbol in self.values)
        return all(self.table.kinds[name] == "gap" for name in self.names)

    def describe(self) -> str:
        if not self.sequence:
            return self.table.describe(self.names)
        used = self.names if self.sequence in self.names else (self.sequence, *self.names)
        return f"{self.table.describe(used)}; {counted(len(self.groups), 'sequence')}, by {self.sequence}"


@dataclass(frozen=True)
class Selection:
    """How a model's training table was read, so that other tables are read alike."""

    columns: Columns
    symbols: bool
    sequence: str | None = None
    known: frozenset[str] = frozenset()  # the model's symbols

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], emission: Any) -> Self:
        """From the "input" of a model file. A model that was written by hand may have none."""
        names = getattr(emission, "columns", None)
        fields = {**({"columns": list(names)} if names else {}), **fields}
        width = emission.sample(np.zeros(1, dtype=np.intp), np.random.default_rng(0)).size
        return cls.saved(fields, width, None if emission.vectors else emission.alphabet)

    @classmethod
    def saved(cls, fields: Mapping[str, Any], width: int, alphabet: Alphabet | None = None) -> Self:
        """For a model of so many columns of numbers, or of one column of these symbols."""
        sequence, known = str(fields.get("sequence", "")) or None, frozenset(map(str, alphabet or ()))
        return cls(Columns.from_json(fields, width), alphabet is not None, sequence, known)

    def to_json(self) -> dict[str, Any]:
        return self.columns.to_json() | ({"sequence": self.sequence} if self.sequence else {})

    def within(self, table: Table) -> Self:
        """The same choice among the columns of another table."""
        trained, sequence = self.columns, self.sequence or SEQUENCE
        alike = len(table.names) == len(trained.header)
        if not self.sequence and SEQUENCE in map(str.casefold, trained.header):  # it meant a packet's number, say
            return replace(self, columns=Columns(trained.find(table), table.names, table.named))
        if alike and sequence in trained.header and not (trained.named and table.named):
            sequence = table.names[trained.header.index(sequence)]
        parted = table.match(sequence)
        if not trained.named and ((parted and sequence == SEQUENCE) or (self.symbols and not alike)):
            used = choose(table, None, parted, emission="categorical" if self.symbols else "gaussian").columns.used
        else:
            used = trained.find(table)
        return replace(
            self, columns=Columns(used, table.names, table.named), sequence=None if parted in used else parted
        )

    def rows(self, table: Table) -> Rows:
        """Of the table that this selection was made in, or a later part of it."""
        used = self.columns.used
        values = symbols_in(table, used[0], self.known) if self.symbols else table.numbers(used)
        return Rows(table, used, values, self.sequence)


def usual_sequence(table: Table, wanted: Sequence[str] | str | None, known: str | None = None) -> str | None:
    """The column named SEQUENCE, as `sample` writes it, unless it has another use or does not group the rows."""
    column = table.match(SEQUENCE)
    if column is None or column in (known and table.find(known), *(table.select(wanted) if wanted else ())):
        return None
    names = set(symbols_in(table, column))
    return column if None not in names and 2 * len(names) <= len(table) else None


def choose(
    table: Table,
    wanted: Sequence[str] | str | None,
    sequence: str | None = None,
    known: str | None = None,
    emission: str | None = None,
    note: Callable[[str], None] = lambda message: None,
) -> Selection:
    """The `wanted` columns, or by default the measurements, or failing those the one column of text.

    Unless `emission` settles it, one column of text or of a few whole numbers holds symbols.
    """
    sequence, known = (table.find(name) if name else None for name in (sequence, known))
    used = table.select(wanted) if wanted else _default_columns(table, sequence, known, emission, note)
    roles = [*used, *filter(None, (sequence, known))]
    if twice := [name for name, count in Counter(roles).items() if count > 1]:
        raise InputError(f"column {twice[0]} is given twice; name each column once")
    if emission is None and len(used) == 1 and _looks_symbolic(table, used[0]):
        emission = "categorical"
        remedy = "; for measurements, say --emission gaussian" if used[0] in table.numeric else ""
        note(f"{used[0]} is read as symbols{remedy}")
    if emission == "categorical" and len(used) != 1:
        raise InputError(f"{table.source} has {len(used)} columns, and symbols come from one; choose it with --columns")
    return Selection(Columns(used, table.names, table.named), emission == "categorical", sequence)


def symbol_column(
    table: Table,
    wanted: Sequence[str] | str | None,
    sequence: str | None,
    note: Callable[[str], None] = lambda message: None,
) -> Selection:
    """`choose` for a model that takes only symbols. Measurements pass for symbols only if they are named."""
    selection = choose(table, wanted, sequence or usual_sequence(table, wanted), emission="categorical", note=note)
    [name] = selection.columns.used
    if not wanted and table.kinds[name] == "number":
        values = table.parse(name)[0]
        different = len(np.unique(values[~np.isnan(values)]))
        if different > _FEW_VALUES and (2 * different > len(table) or np.nansum(values % 1)):
            raise InputError(f"{table.source} holds measurements, not symbols; if they are codes, say --as sequences")
    return selection


def _default_columns(
    table: Table, sequence: str | None, known: str | None, emission: str | None, note: Callable[[str], None]
) -> tuple[str, ...]:
    taken = sequence, known, table.match(SEQUENCE)
    numeric = [name for name in table.numeric if name not in taken]
    texts = [name for name, kind in table.kinds.items() if kind == "text" and name not in (*taken, table.label)]
    if len(texts) + len(numeric) > 1:
        texts = [name for name in texts if _varies(table, name)] or ([] if len(numeric) > 1 else texts)
    order = np.argsort(np.array(table.text(sequence), object), kind="stable") if sequence else np.arange(len(table))
    # A lone column that numbers the rows, as in day,weather, is no measurement.
    lone = table.parse(numeric[0])[0] if len(numeric) == 1 else None
    counts = lone is not None and (bool((np.diff(lone) == 1).all()) or _counts_steps(lone[order]))
    if emission != "gaussian" and texts and (not numeric or counts or emission == "categorical"):
        if len(texts) > 1:
            raise InputError(f"{table.source} has several columns of text ({listed(texts, 6)}); choose with --columns")
        return tuple(texts)
    table.require_values()
    if not numeric:
        raise InputError(f"{table.source} has no column of measurements; name one with --columns, or see --delimiter")
    rules = {**unfit.SPARSE, "only counting the steps": lambda column: _counts_steps(column[order])}
    return unfit.without(table, numeric, rules, note)


def _varies(table: Table, name: str) -> bool:
    """Not so a column of remarks, which is mostly empty or always the same."""
    present = list(filter(None, symbols_in(table, name).tolist()))
    return 2 * len(present) > len(table) and len(set(present)) > 1


def _counts_steps(values: Floats) -> bool:
    """Whether a column goes up by one at each row, apart from going back to where it began."""
    rising, again = np.diff(values) == 1, values[1:] == values[0]
    return bool(len(values) >= _FEW_VALUES and (rising | again).all() and rising.mean() > 0.75)


def _looks_symbolic(table: Table, name: str) -> bool:
    if table.kinds[name] != "number":
        return table.kinds[name] == "text"
    values = table.parse(name)[0]
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) <= min(_FEW_VALUES, len(values) // 3) and not (distinct % 1).any()
