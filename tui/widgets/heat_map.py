"""Heat maps. Six shades keep the link quiet: most small changes alter no cell."""

import math
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len

from inferlab.tui.figures import HeatMap, number
from inferlab.tui.widgets.canvas import Canvas, clipped, window

LEVELS = 6
_WARM, _COLD, _ASCII = " ·░▒▒▓█", " ,--~==", " .:+*%#"


def shade(level: int, glyphs: str) -> tuple[str, str]:
    """The character and role for a level from -LEVELS to LEVELS. In full colour the role fills the cell."""
    if level < 0:
        return _COLD[-level], f"cold{-level}"
    return (_ASCII if glyphs == "ascii" else _WARM)[level], f"heat{level}" if level else ""


def _column_names(canvas: Canvas, names: Sequence[str], columns: range, across: int, downwards: bool) -> None:
    """Every name, cut to its column. If columns are too narrow for that to be read, some names, whole."""
    widest = max(map(cell_len, names))
    every = -(-(widest + 1) // across) if across < 3 and widest > 2 else 1
    for place, column in enumerate(columns):
        name, middle = names[column], place * across + across // 2
        role = "dim" if place % 2 or across > widest or every > 1 else ""
        role = "bold" if canvas.focused and column == canvas.cursor[1] else role
        if every == 1:
            for y, part in enumerate(name.rjust(widest) if downwards else [name[:across]]):
                canvas.put(place * across + (across - cell_len(part)) // 2, y, part, role)
        elif (column - len(names) // 2) % every == 0 and (x := middle - cell_len(name) // 2) >= 0:
            canvas.put(x, 0, name if x + cell_len(name) <= canvas.width else "", role)


def paint(canvas: Canvas, figure: HeatMap) -> None:
    values = np.atleast_2d(np.asarray(figure.values, dtype=float))
    if not values.size:
        return
    finite = np.abs(values[np.isfinite(values)])
    high = figure.high or float(finite.max(initial=0.0)) or 1.0
    left = min(max(map(cell_len, figure.rows), default=-1), 12) + 1
    notes = min(max(map(cell_len, figure.row_notes), default=-1) + 1, canvas.width // 3)
    widest = max(map(cell_len, figure.columns), default=0)
    tallest = (canvas.height - 2) // len(values)
    across = max(min((canvas.width - left - notes) // values.shape[1], max(widest + 1, 6, min(2 * tallest, 12))), 1)
    downwards = across == 1 and widest <= 2  # narrow columns get short names downwards
    top = widest if downwards else min(widest, 1)
    down = max(min((canvas.height - top - 1) // len(values), across // 2), 1)
    rows = window(canvas.cursor[0], len(values), (canvas.height - top - 1) // down)
    columns = window(canvas.cursor[1], values.shape[1], (canvas.width - left - notes) // across)

    if figure.columns:
        _column_names(canvas.region(left, 0, canvas.width, top), figure.columns, columns, across, downwards)
    for line, row in enumerate(rows):
        y = top + line * down
        if figure.rows:
            role = "bold" if canvas.focused and row == canvas.cursor[0] else "dim"
            canvas.put_right(left - 1, y, clipped(figure.rows[row], left - 1), role)
        if figure.row_notes:
            canvas.put(left + len(columns) * across + 1, y, figure.row_notes[row], "accent")
        for place, column in enumerate(columns):
            value = values[row, column]
            share = 0.0 if math.isnan(value) else min(abs(value) / high, 1.0) ** (0.5 if figure.root else 1.0)
            character, role = shade(int(math.copysign(round(share * LEVELS), value)), canvas.glyphs)
            x, key = left + place * across, figure.key(row, column) if figure.key and canvas.lit else None
            if (marked := canvas.mark(x, y, across, (row, column), key, height=down)) != "":
                character, role = "+" if "cursor" in marked else character, marked
            for extra in range(down):
                canvas.put(x, y + extra, character * across, role)

    canvas.point_to_rest(rows, len(values), columns, values.shape[1])
    y = top + len(rows) * down
    x = canvas.put(0, y, number(-high, 2) if (values < 0).any() else "0", "dim")
    for level in range(-LEVELS if (values < 0).any() else 1, LEVELS + 1):
        x = canvas.put(x, y, *shade(level, canvas.glyphs))
    x = canvas.put(x, y, f"{number(high, 2)}  ", "dim")
    row, column = canvas.cursor
    if canvas.focused:
        down_name, across_name = (
            f"{label} {names[at] if names else at + 1}".strip()
            for label, names, at in (
                (figure.row_label, figure.rows, row),
                (figure.column_label, figure.columns, column),
            )
        )
        canvas.put(x, y, f"{down_name}, {across_name}: {number(values[row, column], 3)}")
    elif figure.row_label:
        canvas.put(x, y, f"↓ {figure.row_label}  → {figure.column_label}", "dim")
