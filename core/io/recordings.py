"""Measured series for the regimes lab: the bundled weather, a user's table, or MATLAB files of data sets and models."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.emissions import Gaussian
from inferlab.core.errors import InputError
from inferlab.core.io import bundled, files, matrices, observations, tables
from inferlab.core.io.ordering import Steps
from inferlab.core.io.reading import Reading
from inferlab.core.sequences import hmm
from inferlab.core.sequences.hmm import HMM

WEATHER = ("low °C", "high °C", "precip mm", "snow mm")
_WHOLE_SEQUENCES = 5  # with this many, whole sequences are held out and not the end of each


@dataclass(frozen=True)
class Measured:
    """Sequences of (T, D) rows to train on and to test on. `labels` has the date or id of each row, in that order."""

    names: tuple[str, ...]
    train: Sequence[Floats]
    test: Sequence[Floats]
    labels: Sequence[str] | None = None
    continued: bool = False  # whether each test sequence goes on from the training one in its place

    @cached_property
    def values(self) -> Floats:
        return np.concatenate([*self.train, *self.test])

    @cached_property
    def sequences(self) -> list[Floats]:
        """The rows of `values`, in order, as they were recorded."""
        return [self.values] if self.continued and len(self.train) == 1 else [*self.train, *self.test]

    @property
    def first_test(self) -> int:
        return sum(map(len, self.train))

    def label(self, row: int) -> str:
        return self.labels[row] if self.labels else f"row {row + 1:,}"


def _held_out(names: Sequence[str], values: Floats, groups: list[Any], labels: Any, share: float) -> Measured:
    """The last `share` is the test. It is one block, since neighbouring rows would give each other away."""
    if len(groups) >= _WHOLE_SEQUENCES:
        cut = len(groups) - max(round(share * len(groups)), 1)
        train, test = groups[: max(cut, 1)], groups[max(cut, 1) :]
    else:
        cuts = [max(round(len(rows) * (1 - share)), 1) for rows in groups]
        train = [rows[:cut] for rows, cut in zip(groups, cuts, strict=True)]
        test = [rows[cut:] for rows, cut in zip(groups, cuts, strict=True) if cut < len(rows)]
    order = np.concatenate(train + test)
    if not labels and len(groups) > 1:  # the rows are about to change places
        labels = [f"row {row + 1:,}" for row in range(len(values))]
    train_rows, test_rows = ([values[rows] for rows in part] for part in (train, test))
    continued = len(groups) < _WHOLE_SEQUENCES
    return Measured(tuple(names), train_rows, test_rows, labels and [labels[row] for row in order], continued)


def weather(columns: Sequence[str], share: float) -> Measured:
    table = tables.read(bundled.path("weather/fort-collins-1968-1997.csv.gz"))
    table = dataclasses.replace(table, names=("date", *WEATHER))
    names = table.select(columns)
    return _held_out(names, table.numbers(names), [np.arange(len(table))], table.labels, share)


def _by_step(array: Any, name: str) -> Floats:
    """MATLAB users often keep a step in each column. The longer side is taken as time."""
    if not (isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and array.ndim in (1, 2) and array.size):
        raise InputError(f"each data set in {name} must be a matrix of numbers; check its cells")
    rows = array.reshape(len(array), -1).astype(np.float64)
    return rows.T if rows.shape[1] > len(rows) else rows


def _is_cell(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object)


def _data_sets(content: bytes, name: str, variable: str | None, share: float) -> list[Measured]:
    """From cell arrays with a matrix for each data set, such as trainData and testData. Empty if there are none."""
    found = matrices.variables(content, name)
    cells = {key: list(value) for key, value in found.items() if _is_cell(value) and np.ndim(next(iter(value), 0))}
    tests = [key for key in cells if "test" in key.lower() and key != variable]
    trains = [key for key in cells if key not in tests and variable in (None, key)]
    if not trains:
        return []
    if len(trains) > 1:
        raise InputError(f"{name} holds several cell arrays ({', '.join(trains)}); choose one with --variable")
    train = [_by_step(cell, name) for cell in cells[trains[0]]]
    test = [_by_step(cell, name) for cell in cells[tests[0]]] if tests else []
    if len({rows.shape[1] for rows in train + test}) > 1 or len(test) not in (0, len(train)):
        raise InputError(f"the data sets in {name} differ in their columns, or in number; make them alike")
    names = tuple(f"y{column + 1}" for column in range(train[0].shape[1]))
    if test:
        return [Measured(names, [first], [second]) for first, second in zip(train, test, strict=True)]
    return [_held_out(names, rows, [np.arange(len(rows))], None, share) for rows in train]


def _table(content: bytes, name: str, reading: Reading, note: Callable[[str], None]) -> tables.Table:
    table = tables.from_bytes(content, name, reading)
    if matrices.is_binary(content) and not reading.transpose and len(table.names) > len(table):
        note(f"{name} has more columns than rows, so each column is taken as one step.")
        table = tables.from_bytes(content, name, dataclasses.replace(reading, transpose=True))
    if matrices.is_binary(content) and not table.named:
        for value in filter(_is_cell, matrices.variables(content, name).values()):
            if all(isinstance(item, str) for item in value) and len(set(value)) == len(value) == len(table.names):
                return dataclasses.replace(table, names=tuple(value), named=True)
    return table


def _in_order(rows: observations.Rows, note: Callable[[str], None]) -> Steps:
    steps = Steps.of(rows)
    for message in (f"{steps.describe()}.", *steps.notes):
        note(message)
    return steps


def read(
    file: Path,
    test: Path | None,
    reading: Reading,
    columns: Sequence[str],
    sequence: str,
    share: float,
    note: Callable[[str], None],
) -> list[Measured]:
    """The data sets in a file; a table is one. With no test data, the last `share` of each is held out."""
    content = files.read_bytes(file)
    if matrices.is_binary(content) and (sets := _data_sets(content, file.name, reading.variable, share)):
        if test or columns or sequence:
            raise InputError(
                f"{file.name} holds whole data sets; leave out --test and the columns and sequence settings"
            )
        note(f"{file.name}: {len(sets)} data sets of {len(sets[0].names)} columns.")
        return sets
    table = _table(content, file.name, reading, note)
    parted = sequence or observations.usual_sequence(table, columns)
    selection = observations.choose(table, columns, parted, emission="gaussian", note=note)
    rows = _in_order(selection.rows(table), note)
    names = rows.titles
    if test is None:
        return [_held_out(names, rows.values, list(rows.groups.values()), table.labels, share)]
    other = _table(files.read_bytes(test), test.name, reading, note)
    held = _in_order(selection.within(other).rows(other), note)
    labels = None
    if table.labels and other.labels:
        labels = np.concatenate([*rows.split(np.array(table.labels)), *held.split(np.array(other.labels))]).tolist()
    return [Measured(names, rows.split(rows.values), held.split(held.values), labels)]


def _from_struct(fields: dict[str, Any]) -> HMM:
    """prior (K), transitions (K x K, by rows or by columns), means (D x K) and sigma (K cells of D x D)."""
    start = np.ravel(fields["prior"])
    transition = np.reshape(fields["transitions"], (len(start), len(start)))
    means = np.reshape(fields["means"], (-1, len(start))).T
    sigma = fields["sigma"]
    covariances = np.array(list(sigma), dtype=np.float64) if _is_cell(sigma) else np.atleast_3d(sigma).T
    by_rows = np.allclose(transition.sum(axis=1), 1, atol=1e-5)
    emission = Gaussian(means, covariances.reshape(len(start), means.shape[1], -1))
    return HMM(start, transition if by_rows else transition.T, emission)


def true_models(path: Path) -> list[HMM]:
    """A saved Gaussian HMM, or every struct in a .mat file."""
    if not matrices.is_binary(content := files.read_bytes(path)):
        if not isinstance((model := hmm.load(path)).emission, Gaussian):
            raise InputError(f"{path.name} does not have Gaussian emissions; fit one to a table of numbers")
        return [model]
    values = matrices.variables(content, path.name).values()
    structs = [item for value in values for item in (value if _is_cell(value) else [value]) if isinstance(item, dict)]
    try:
        if structs:
            return list(map(_from_struct, structs))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{path.name} must hold structs with prior (K), transitions, means (D x K) and sigma (K cells)")
