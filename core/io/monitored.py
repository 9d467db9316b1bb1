"""The columns that a subspace detector watches: choosing them, saving them, and finding them in another file."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core.arrays import Bools, Floats
from inferlab.core.errors import InputError
from inferlab.core.io import tables, unfit
from inferlab.core.io.files import Source
from inferlab.core.io.models import Saved
from inferlab.core.io.reading import Reading
from inferlab.core.io.tables import Table

_FEWEST = 10  # values, for a column to be judged


@dataclass(frozen=True)
class Columns:
    used: tuple[str, ...]
    header: tuple[str, ...]  # every column of the training file
    named: bool

    @classmethod
    def of(cls, saved: Saved) -> "Columns":
        return cls.from_json(saved.input, len(saved.model.pca.mean))

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], count: int) -> "Columns":
        used, header = fields.get("columns"), fields.get("header")
        if used is None:
            numbers = tuple(str(place + 1) for place in range(count))
            return cls(numbers, numbers, False)
        header = header or used
        lists = isinstance(used, list) and isinstance(header, list)
        names = lists and all(isinstance(name, str) for name in (*used, *header))
        if not (names and len(used) == count and set(used) <= set(header)):
            raise InputError(f"the model's input must name its {count} columns; fit it again")
        return cls(tuple(used), tuple(header), bool(fields.get("named", True)))

    @property
    def shown(self) -> tuple[str, ...]:
        """Names for people to read, in which a bare number cannot be taken for a value."""
        return self.used if self.named else tuple(f"column {name}" for name in self.used)

    def to_json(self) -> dict[str, Any]:
        return {"as": "table", "columns": list(self.used), "header": list(self.header), "named": self.named}

    def find(self, table: Table) -> tuple[str, ...]:
        """The same columns in another table: by name if both have names, and otherwise by position."""
        if self.named and table.named:
            found = list(map(table.match, self.used))
            if lacking := [name for name, match in zip(self.used, found, strict=True) if match is None]:
                more = f" or {len(lacking) - 1} more" if len(lacking) > 1 else ""
                raise InputError(
                    f"{table.source} has no column {lacking[0]!r}{more} that the model was trained on; rename it, or "
                    "train on the shared --columns"
                )
            return tuple(filter(None, found))
        if len(table.names) == len(self.header):
            return tuple(map(dict(zip(self.header, table.names, strict=True)).__getitem__, self.used))
        if len(table.numeric) == len(self.used):
            return table.numeric
        raise InputError(
            f"{table.source} has {len(table.names):,} columns and the training data had {len(self.header):,}; give "
            "both a header row, or check --transpose"
        )


def _counts_up(column: Floats) -> bool:
    steps = np.diff(column[~np.isnan(column)])
    return bool(len(steps) >= _FEWEST and steps.min() > 0 and (np.allclose(steps, steps[0]) or not (steps % 1).any()))


_UNFIT: unfit.Rules = {
    "only ever rising, which would make every new row unusual": _counts_up,
    "only ever falling, which would make every new row unusual": lambda column: _counts_up(-column),
    "having too few values to learn from": lambda column: int((~np.isnan(column)).sum()) < _FEWEST,
    **unfit.SPARSE,
}


def training(
    table: Table,
    wanted: Sequence[str] | str | None,
    note: Callable[[str], None],
    watched: Callable[[], Table] | None = None,
) -> tuple[Floats, Columns]:
    """A table's rows of measurements. A wide one with a line for each column of `watched()` is turned round."""
    wide = not table.named and len(table) < len(table.numeric)
    if wide and watched and len(table) == len(watched().numeric):
        note(f"{table.source} has a line for each of the {len(table)} columns that are watched, so it is transposed")
        rows = table.numbers()
        names = tuple(str(place + 1) for place in range(len(rows)))
        table = dataclasses.replace(table, names=names, columns=list(rows), lines=np.arange(1, rows.shape[1] + 1))
    elif wide:
        note(f"{table.source} has more columns than rows; if each line is one variable, use --transpose")
    used = table.select(wanted) if wanted else unfit.without(table, table.select(), _UNFIT, note)
    note(table.describe(used))
    return table.numbers(used), Columns(used, table.names, table.named)


def labels(source: Source, rows: int, reading: Reading) -> Bools:
    """Which rows are abnormal, from a file with 1 for each normal row and -1 for each other."""
    table = tables.read(source, Reading(encoding=reading.encoding))
    values = table.numbers()
    marks = values[0] if len(values) == 1 else values[:, -1]
    if len(marks) != rows:
        raise InputError(
            f"{table.source} has {len(marks):,} labels for {rows:,} rows; give the files in the same order"
        )
    if len(other := marks[np.abs(marks) != 1]):
        raise InputError(f"{table.source} holds the label {other[0]:g}; write 1 for a normal row and -1 for an anomaly")
    return np.asarray(marks == -1)
