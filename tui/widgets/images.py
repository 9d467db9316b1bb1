"""Small square images in shades, such as a model's picture of a letter or a digit."""

from collections.abc import Callable, Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.tui.figures import Drawing, Grid, Key, Lazy
from inferlab.tui.widgets import heat_map
from inferlab.tui.widgets.canvas import Canvas, window

SIDE = 8


def strip(images: Sequence[Floats], labels: Sequence[str], high: float, key: Callable[[int, int], Key]) -> Drawing:
    """8x8 tables of numbers side by side on one scale, each with its label on its left. `key` takes (image, pixel)."""

    def key_at(row: int, column: int) -> Key:
        return key(column // SIDE, row * SIDE + column % SIDE)

    def paint(canvas: Canvas) -> None:
        margin = max(map(len, labels)) + 1
        across = 2 if canvas.width >= len(images) * (margin + 2 * SIDE + 1) else 1
        pitch = margin + across * SIDE + 1
        shown = window(canvas.cursor[1] // SIDE, len(images), (canvas.width + 1) // pitch)
        for place, index in enumerate(shown):
            canvas.put(place * pitch, 0, labels[index].rjust(margin - 1), "accent")
            for (row, column), value in np.ndenumerate(images[index].reshape(SIDE, SIDE)):
                character, role = heat_map.shade(round(value / high * heat_map.LEVELS), canvas.glyphs)
                x, at = place * pitch + margin + column * across, (row, index * SIDE + column)
                marked = canvas.mark(x, row, across, at, key_at(*at))
                canvas.put(x, row, ("+" if marked else character) * across, marked or role)
        canvas.point_to_rest(columns=shown, width=len(images))

    rows = Lazy(len(images), lambda index: [labels[index], *np.ravel(images[index])])
    numbers = Grid(["image", *(f"pixel {pixel + 1}" for pixel in range(SIDE**2))], rows)
    return Drawing(paint, (SIDE, SIDE * len(images)), key_at, (20, SIDE), numbers)
