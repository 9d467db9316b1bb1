"""Straight rods for drawing mechanisms. Points are column + row × i, in cells, with rows counted downwards."""

from inferlab.tui.figures import Series
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.plot import plot

ASPECT = 2  # a cell is about twice as tall as it is wide


def offset(vector: complex) -> complex:
    """The cells across and down that make up x + iy, with y upwards and both in rows."""
    return complex(vector.real * ASPECT, -vector.imag)


def rod(canvas: Canvas, start: complex, end: complex, role: str) -> None:
    """In fine dots or, in ASCII, in the character that slopes most like it."""
    if canvas.glyphs != "ascii":
        line = Series([start.real, end.real], [-start.imag, -end.imag], role=role)
        plot(canvas, [line], (0, canvas.width), (-canvas.height, 0))
        return
    across, down = abs(end.real - start.real), abs(end.imag - start.imag)
    slanted = "\\" if (end.real > start.real) == (end.imag > start.imag) else "/"
    character = "|" if across <= 0.4 * down else "-" if across > 5 * down else slanted
    count = max(round(across if across > 2.5 * down else down), 1)
    for step in range(count):
        mark(canvas, start + (end - start) * (step + 0.5) / count, character, role)


def mark(canvas: Canvas, point: complex, text: str, role: str = "") -> None:
    """Text centred on the cell that holds a point."""
    canvas.put(int(point.real // 1) - len(text) // 2, int(point.imag // 1), text, role)
