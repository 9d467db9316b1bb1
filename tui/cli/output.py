"""Results to stdout; notes and progress to stderr."""

import csv
import io
import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import click

from inferlab.tui.glyphs import safe
from inferlab.tui.spreadsheet import cell

_PATIENCE = 0.5  # seconds before a progress bar appears
_CELLS = 2**16
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def strict(value: Any) -> Any:
    """Plain JSON data: arrays become lists, and what is not finite becomes None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(name): strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def digits(value: float, difference: float) -> int:
    """Enough significant figures of a value to show three of a difference from it."""
    ratio = abs(value / difference) if difference else math.nan
    return 3 + max(math.ceil(math.log10(min(ratio, 1e12) or 1)), 0) if math.isfinite(ratio) else 4


def exact(value: float) -> str:
    """The shortest text that reads back as this very number."""
    return repr(value).removesuffix(".0") if value == value else ""


@dataclass(frozen=True)
class Exact:
    """A column of numbers that is not rounded. The `cells` that they were read from keep digits that a float cannot."""

    values: Any  # an array
    cells: Sequence[str]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> "Exact":
        return Exact(self.values[rows], self.cells[rows])

    def texts(self) -> list[str]:
        return [
            text if len(text) > 15 and _PLAIN.fullmatch(text) and float(text) == value else exact(value)
            for value, text in zip(_listed(self.values), self.cells, strict=True)
        ]

    def numbers(self) -> list[float | None]:
        return [
            int(text) if abs(value) >= 2**53 and text.lstrip("-").isdecimal() else strict(value)
            for value, text in zip(_listed(self.values), self.cells, strict=True)
        ]


def print_json(value: Any) -> None:
    click.echo(json.dumps(strict(value), allow_nan=False))


def note(text: str) -> None:
    click.echo(safe(text), err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = ()) -> None:
    """Aligned columns for people to read; those in `left` go to the left."""
    lines = [[safe(text) for text in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    form = "  ".join(f"{{:{'<' if column in left else '>'}{width}}}" for column, width in enumerate(widths))
    click.echo("\n".join(form.format(*line).rstrip() for line in lines))


def as_csv(columns: Mapping[str, Any], header: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(cell, columns))
    writer.writerows(zip(*(_csv_column(column) for column in columns.values()), strict=True))
    return text.getvalue()


def print_rows(blocks: Iterable[Mapping[str, Any]], as_json: bool, **summary: Any) -> None:
    """Blocks of named columns, each sent as soon as it comes: as CSV, or as JSON {**summary, "rows": [...]}."""
    opening = json.dumps(strict(summary) | {"rows": []})[:-2]
    started = False
    for block in _short(blocks):
        if as_json:
            rows = zip(*(_json_column(column) for column in block.values()), strict=True)
            text = json.dumps([dict(zip(block, row, strict=True)) for row in rows], allow_nan=False)[1:-1]
            click.echo(f"{', ' if started else opening}{text}", nl=False)
        else:
            click.echo(as_csv(block, header=not started), nl=False)
        started = True
    if as_json:
        click.echo("]}" if started else f"{opening}]}}")


def _short(blocks: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """As text, a cell takes ten times the memory of its number, so only so many become text at once."""
    for block in blocks:
        rows, step = max(map(len, block.values()), default=0), _CELLS // (len(block) or 1) + 1
        for start in range(0, rows, step):
            yield {name: column[start : start + step] for name, column in block.items()}


def _listed(column: Any) -> Sequence[Any]:
    return column.tolist() if hasattr(column, "tolist") else column  # type: ignore[no-any-return]


def _json_column(given: Any) -> Sequence[Any]:
    if isinstance(given, Exact):
        return given.numbers()
    column = _listed(given)
    if isinstance(column[0], float):
        return [value if value is not None and math.isfinite(value) else None for value in column]
    return column


def _csv_column(given: Any) -> Iterable[Any]:
    if isinstance(given, Exact):
        return given.texts()
    column = _listed(given)
    if isinstance(column[0], float):
        return [f"{value:.10g}" if value is not None and value == value else "" for value in column]
    return map({value: cell(value) for value in set(column)}.__getitem__, column)


@contextmanager
def progress() -> Iterator[Callable[..., None]]:
    """Yields update(text, done=0, total=None). The bar shows on a terminal, once the work has lasted a moment."""
    began = time.monotonic()
    shown: list[tuple[Any, Any]] = []

    with ExitStack() as stack:

        def update(text: str, done: float = 0, total: float | None = None) -> None:
            if not shown and sys.stderr.isatty() and time.monotonic() - began > _PATIENCE:
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

                columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
                bar = Progress(
                    *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
                )
                shown.append((stack.enter_context(bar), bar.add_task("", total=None)))
            for bar, task in shown:
                bar.update(task, description=safe(text), completed=done, total=total)

        yield update


@contextmanager
def em_progress() -> Iterator[Callable[[Sequence[Any]], None]]:
    """A progress bar in the form that `em.climb` reports to."""
    with progress() as update:

        def report(runs: Sequence[Any]) -> None:
            done, iterations = (
                sum(bool(run and run.stop_reason) for run in runs),
                sum(run.iteration for run in runs if run),
            )
            update(f"{done} of {len(runs)} runs done, {iterations:,} iterations", done, len(runs))

        yield report
