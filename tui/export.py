"""Reports as Markdown, and their tables and pictures as files."""

import csv
import importlib.util
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.cells import cell_len

from inferlab.core.io import files
from inferlab.tui import labs, spreadsheet
from inferlab.tui.figures import Bars, Chart, Drawing, Figure, Grid, HeatMap, Ribbon, Section, panes
from inferlab.tui.glyphs import safe, to_ascii
from inferlab.tui.session import Session
from inferlab.tui.widgets import painting
from inferlab.tui.widgets.canvas import spans

_PRINTED_ROWS, _PRINTED_COLUMNS = 60, 13


def table_of(figure: Figure) -> Iterator[Sequence[Any]]:
    """The numbers behind a figure: a header, then rows. Nothing if it has none."""
    match figure:
        case Grid():
            yield list(figure.columns)
            for row in range(len(figure.rows)):
                yield [figure.cell(row, column).value for column in range(len(figure.columns))]
        case Drawing(numbers=Grid() as numbers):
            yield from table_of(numbers)
        case Bars():
            yield "label", "value"
            yield from ((label, figure.cell(row).value) for row, label in enumerate(figure.labels))
        case HeatMap():
            values = np.atleast_2d(figure.values)
            yield figure.row_label, *(figure.columns or range(1, values.shape[1] + 1))
            for label, numbers in zip(figure.rows or range(1, len(values) + 1), values.tolist(), strict=True):
                yield label, *numbers
        case Chart():
            yield "series", figure.x_label or "x", figure.y_label or "y"
            for count, series in enumerate(figure.series, start=1):
                points = zip(np.ravel(series.x).tolist(), np.ravel(series.y).tolist(), strict=True)
                yield from ((series.label or series.tag or count, x, y) for x, y in points)


def prose_of(figure: Figure) -> str:
    """The text of a figure that is text."""
    if isinstance(figure, Ribbon):
        return "".join(figure.cell(index).text for index in range(figure.length))
    return "\n".join("".join(span.text for span in spans(line)) for line in getattr(figure, "lines", ()))


def _inert(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*|]|<(?=[A-Za-z/!?])|&(?=#?\w+;)|(?<=\])\(|(?<!\w)_(?=\w)", lambda m: f"\\{m[0]}", safe(text))


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def _markdown_table(grid: Grid) -> str:
    rows, columns = range(min(len(grid.rows), _PRINTED_ROWS)), range(min(len(grid.columns), _PRINTED_COLUMNS))
    cells = [
        [_inert(grid.columns[c]) for c in columns],
        *([_inert(grid.cell(r, c).shown) for c in columns] for r in rows),
    ]
    widths = [max(3, *(cell_len(row[c]) for row in cells)) for c in columns]
    numeric = [any(isinstance(grid.cell(r, c).value, int | float | np.number) for r in rows) for c in columns]
    cells.insert(1, [(":" if numeric[c] else "-").rjust(widths[c], "-") for c in columns])

    def padded(text: str, column: int) -> str:
        space = " " * (widths[column] - cell_len(text))
        return space + text if numeric[column] else text + space

    lines = [f"| {' | '.join(padded(text, c) for c, text in enumerate(row))} |" for row in cells]
    if (len(rows), len(columns)) != (len(grid.rows), len(grid.columns)):
        lines.append(f"\nThe first part of {len(grid.rows):,} rows and {len(grid.columns):,} columns; the CSV has all.")
    return "\n".join(lines)


def markdown(title: str, command: str, sections: Iterable[Section], glyphs: str) -> str:
    blocks = [f"# {title}", _fenced(safe(command))]
    for section in sections:
        blocks += [f"## {_inert(section.title)}", *map(_inert, filter(None, section.text.split("\n\n")))]
        for pane in section.panes:
            blocks.append(f"### {_inert(pane.title)}")
            if isinstance(pane.figure, Grid):
                blocks.append(_markdown_table(pane.figure))
            else:
                blocks.append(_fenced(painting.as_text(pane.figure, glyphs)))
    text = "\n\n".join(blocks) + "\n"
    return to_ascii(text, everything=False) if glyphs == "ascii" else text


def can_draw_pictures() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


def attachments(sections: Iterable[Section], picture_format: str | None) -> dict[str, str | bytes]:
    """A CSV for each figure that has numbers and, if a format is given, a picture of each that is not text."""
    found: dict[str, str | bytes] = {}
    for count, section in enumerate(sections, start=1):
        for pane in section.panes:
            name, text = f"{count}-{re.sub(r'[^A-Za-z0-9]+', '-', pane.name)}", io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(map(spreadsheet.cell, row) for row in table_of(pane.figure))
            if text.tell():
                found[f"{name}.csv"] = text.getvalue()
            if picture_format:
                from inferlab.tui import pictures

                if picture := pictures.draw(pane, picture_format):
                    found[f"{name}.{picture_format}"] = picture
    return found


def export_view(session: Session, parent: Path, glyphs: str) -> Path:
    """Write the view as it is now into a new folder, and return that."""
    sections = [Section(session.view.title, session.caption(), list(panes(session.layout())))]
    if session.track.steered:
        sections.append(Section("Note", "This run was steered as it played. The command above replays it unsteered."))
    contents = attachments(sections, "png" if can_draw_pictures() else None)
    contents["README.md"] = markdown(labs.entry(session.lab.name).title, session.command(), sections, glyphs)
    contents.update(session.view.timeline.exports(session.scene()))
    names = (f"inferlab-{session.lab.name}-{session.view.name}-{count}" for count in itertools.count(1))
    folder = next(parent / name for name in names if not (parent / name).exists())
    files.write_folder(folder, contents)
    return folder
