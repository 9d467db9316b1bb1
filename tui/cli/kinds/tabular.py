"""What the commands for HMMs and mixtures share when their file is a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import click
import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Array, Floats, Ints
from inferlab.core.emissions.gaussian import COVARIANCES, Gaussian
from inferlab.core.errors import InputError
from inferlab.core.io import observations, tables
from inferlab.core.io.models import Saved
from inferlab.core.io.observations import Rows, Selection
from inferlab.core.io.ordering import Chronological, Steps
from inferlab.core.io.reading import Reading
from inferlab.core.io.streams import Stream
from inferlab.core.io.wording import listed
from inferlab.tui.cli import options, output
from inferlab.tui.figures import number

GAUSSIAN = ("covariance", "floor", "min_variance", "prior")

gaussian_options = options.together(
    options.columns,
    click.option("--covariance", type=click.Choice(COVARIANCES), help="Of Gaussians.  [default: full]"),
    click.option("--floor", type=float, metavar="SHARE", help="The least variance, as a share of each column's."),
    click.option("--min-variance", type=float, metavar="V", help="The least variance, in the data's own units."),
    click.option("--prior", type=float, metavar="ROWS", help="Give each Gaussian this many imaginary rows (MAP-EM)."),
)


def em_options(restarts: int) -> Callable[[options.Command], options.Command]:
    return options.together(
        click.option("--restarts", type=click.IntRange(1, 1000), default=restarts, metavar="N", help="Random starts."),
        options.max_iterations(em.Stopping.max_iterations),
        click.option(
            "--tolerance", default=em.Stopping.tolerance, metavar="X", help="Stop below this gain an observation."
        ),
        options.seed,
        options.jobs,
    )


def take_gaussian(how: dict[str, Any]) -> dict[str, Any]:
    """Remove the Gaussian options from a command's, and return those that were given."""
    return {name: value for name in GAUSSIAN if (value := how.pop(name)) is not None}


def selection_of(saved: Saved) -> Selection:
    return Selection.from_json(saved.input, saved.model.emission)


def note_unparted(selection: Selection, table: tables.Table, sequence: str | None) -> None:
    if selection.sequence and not sequence:
        output.note(f"{table.source} has no column {selection.sequence}, so it is taken as one sequence.")


def within(selection: Selection, table: tables.Table) -> Selection:
    found = selection.within(table)
    note_unparted(selection, table, found.sequence)
    return found


def read(file: str, reading: Reading, selection: Selection, ordered: bool = True) -> Rows:
    """The columns of a whole table that match `selection`; if `ordered`, as steps in time."""
    table = tables.read(file, reading)
    rows = within(selection, table).rows(table)
    return announced(Steps.of(rows) if ordered else rows)


def announced(rows: Rows) -> Rows:
    output.note(f"Read {rows.describe()}.")
    if rows.unobserved:
        raise InputError(f"{rows.table.source} has only missing values in {listed(rows.titles, 6)}; check the file")
    for note in rows.notes if isinstance(rows, Steps) else ():
        output.note(note)
    return rows


def to_learn_from(table: tables.Table, selection: Selection) -> Rows:
    """A training table's steps, in which each symbol has one spelling."""
    rows = announced(Steps.of(selection.rows(table)))
    return replace(rows, values=observations.one_spelling(rows.values, output.note)) if selection.symbols else rows


def parts(
    file: str, reading: Reading, selection: Selection, streaming: bool, ordered: bool = True
) -> Iterator[tuple[Rows, dict[str, Any]]]:
    """What `read` gives, in parts as they come if `streaming`. With each are the columns that identify its rows."""
    if not streaming:
        rows = read(file, reading, selection, ordered)
        yield rows, identified(rows, rows.table.label)
        return
    reader = Chronological if ordered else Stream
    stream = reader(file, reading, report=output.note, expected=selection.columns.used[0])
    found = within(selection, stream.head)
    for table, numbers in stream.parts(() if found.symbols else found.columns.used):
        rows = found.rows(table)
        yield rows, identified(rows, stream.head.label, numbers)


def identified(rows: Rows, label: str | None, numbers: Ints | None = None) -> dict[str, Any]:
    """The input's date or id (or else the row's number), its sequence, and its observations."""
    table = rows.table
    if label is None:  # a repeating date or id, as in a table of several sequences, still says which row this is
        label = next(
            (name for name in table.names if name.lower() in observations.LABELS and name not in rows.names), None
        )
    kept = [name for name in (label, rows.sequence) if name and name not in rows.names]
    numbers = 1 + np.arange(len(table)) if numbers is None else numbers
    numbered = {} if label in kept or "row" in (*kept, *rows.names) else {"row": numbers}
    seen = {
        name: values if values.dtype == object else output.Exact(values, table.text(name))
        for name, values in zip(rows.names, rows.values.reshape(len(table), -1).T, strict=True)
    }
    return numbered | {name: table.text(name) for name in kept} | seen


def beside(given: Mapping[str, Any], found: Mapping[str, Any]) -> dict[str, Any]:
    """The input's columns, then ours. One of the input's that has the name of one of ours becomes input_NAME."""
    return {f"input_{name}" if name in found else name: column for name, column in given.items()} | dict(found)


def decoded(noun: str, names: Sequence[Any], path: Array, probabilities: Floats | None) -> dict[str, Any]:
    columns: dict[str, Any] = {noun: np.array(names)[path]}
    if probabilities is not None:
        columns |= {f"p_{name}": column for name, column in zip(names, probabilities.T, strict=True)}
    return columns


def _drawn(values: Array) -> Any:
    """Ten figures are too few for values that differ only in their later ones."""
    crowded = values.dtype.kind == "f" and np.ptp(values) < 1e-4 * np.abs(values).max()
    return output.Exact(values, [""] * len(values)) if crowded else values


def print_samples(selection: Selection, samples: Iterator[Array], parted: bool) -> None:
    """As CSV that the model reads back."""
    used = selection.columns.used
    names = used if selection.columns.named else [f"x{place + 1}" for place in range(len(used))]
    sequence = selection.sequence if selection.sequence and selection.columns.named else observations.SEQUENCE
    blocks = (
        ({sequence: [count] * len(rows)} if parted else {})
        | dict(zip(names, map(_drawn, rows.reshape(len(rows), -1).T), strict=True))
        for count, rows in enumerate(samples, start=1)
    )
    output.print_rows(blocks, as_json=False)


def _mean(mean: float, deviation: float) -> str:
    return f"{number(mean, max(output.digits(mean, deviation) - 2, 4))} ({number(deviation, 2)})"


def print_gaussians(emission: Gaussian, leading: Mapping[str, Sequence[str]]) -> None:
    """A line for each state: the `leading` columns, then its mean and standard deviation in the first few others."""
    shown = range(min(emission.width, 6))
    lines = [
        [*first, *(_mean(float(means[c]), float(deviations[c])) for c in shown)]
        for *first, means, deviations in zip(
            *leading.values(), emission.rounded_means, np.sqrt(emission.variances), strict=True
        )
    ]
    click.echo()
    output.print_table([*leading, *(f"{emission.names[c]} (sd)" for c in shown)], lines)
