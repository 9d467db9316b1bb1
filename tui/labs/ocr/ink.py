"""Handwriting: a word with its readings under it, and letters on their own."""

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.io.handwriting import SIDE
from inferlab.tui.figures import Drawing, Span
from inferlab.tui.widgets.canvas import Canvas, window

_MARGIN = 12  # for the names of the readings
_HALVES = {"braille": " ▀▄█", "block": " ▀▄█", "ascii": ' "o#'}


def _rows(pixels: Floats, glyphs: str, tall: bool) -> list[str]:
    """A letter in 8 rows, which is the shape that it was written in, or else in 4 rows of half blocks."""
    image = pixels.reshape(SIDE, SIDE).astype(np.intp)
    codes = 3 * image if tall else image[::2] + 2 * image[1::2]
    return ["".join(_HALVES[glyphs][code] for code in row) for row in codes]


def word(pixels: Floats, readings: dict[str, list[Span]]) -> Drawing:
    """A word's letters, with a row under them for each reading. The cursor moves over the readings."""
    lines = list(readings.values())

    def paint(canvas: Canvas) -> None:
        tall = canvas.height >= SIDE + len(lines)
        pitch = SIDE + 1 + (canvas.width - _MARGIN >= (SIDE + 2) * len(pixels))
        top = SIDE if tall else SIDE // 2
        shown = window(canvas.cursor[1], len(pixels), (canvas.width - _MARGIN + 1) // pitch)
        for row, name in enumerate(readings):
            canvas.put(0, top + row, name, "dim")
        for place, t in enumerate(shown):
            x = _MARGIN + place * pitch
            canvas.region(x, 0, SIDE, top).write_rows(_rows(pixels[t], canvas.glyphs, tall))
            for row, line in enumerate(lines):
                role = canvas.mark(x, top + row, SIDE, (row, t), line[t].key, line[t].role)
                canvas.put(x, top + row, line[t].text.center(SIDE), role)
        canvas.more = "←" * (shown.start > 0) + "→" * (shown.stop < len(pixels))

    size = _MARGIN + SIDE, SIDE // 2 + len(lines)
    return Drawing(paint, (len(lines), len(pixels)), lambda row, t: lines[row][t].key, size)


def gallery(images: Floats) -> Drawing:
    """As many letters as fit, in rows."""

    def paint(canvas: Canvas) -> None:
        across, down = max((canvas.width + 2) // (SIDE + 2), 1), max((canvas.height + 1) // (SIDE + 1), 1)
        for place, pixels in enumerate(images[: across * down]):
            row, column = divmod(place, across)
            cell = canvas.region(column * (SIDE + 2), row * (SIDE + 1), SIDE, SIDE)
            cell.write_rows(_rows(pixels, canvas.glyphs, tall=True))

    return Drawing(paint, size=(SIDE, SIDE))
