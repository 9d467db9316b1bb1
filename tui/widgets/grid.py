"""Number grids, tables and bar lists."""

import math

from rich.cells import cell_len

from inferlab.tui.figures import Bars, Grid
from inferlab.tui.widgets.canvas import Canvas, clipped, window

_EIGHTHS = " ▏▎▍▌▋▊▉"


def _visible(canvas: Canvas, grid: Grid, rows: range) -> dict[int, int]:
    """The columns that fit, with their widths: the first, and a stretch that includes the cursor's."""

    def width(column: int) -> int:
        if column and grid.cell_width:
            return grid.cell_width
        shown = [grid.columns[column], *(grid.cell(row, column).shown for row in rows)]
        return min(max(map(cell_len, shown)), canvas.width * 2 // 3 if len(grid.columns) > 1 else canvas.width)

    widths, count = {0: width(0)}, len(grid.columns)
    room, wanted = canvas.width - widths[0], max(canvas.cursor[1], 1)
    if grid.cell_width:
        return widths | {1 + c: grid.cell_width for c in window(wanted - 1, count - 1, room // (grid.cell_width + 1))}
    page: dict[int, int] = {}
    for column in range(1, count):
        if page and sum(page.values()) + len(page) + 1 + width(column) > room:
            if column > wanted:
                break
            page = {}
        page[column] = width(column)
    return widths | page


def paint(canvas: Canvas, grid: Grid) -> None:
    if not len(grid.columns):
        return
    top = int(any(grid.columns[:50]))
    rows = window(canvas.cursor[0], len(grid.rows), canvas.height - top)
    widths = _visible(canvas, grid, rows)
    spare = (canvas.width - sum(widths.values())) // max(len(widths) - 1, 1)
    gap, x = 1 if grid.cell_width else max(min(spare, 3), 1), 0
    for column, width in widths.items():
        cells = [grid.cell(row, column) for row in rows]
        words = not (column and grid.cell_width) and all(c.value is None or isinstance(c.value, str) for c in cells)
        if top:
            name = clipped(grid.columns[column], width)
            canvas.put(x if words else x + width - cell_len(name), 0, name, "dim")
        for y, (row, cell) in enumerate(zip(rows, cells, strict=True), start=top):
            text = clipped(cell.shown, width)
            padding = " " * (width - cell_len(text))
            role = canvas.mark(x, y, width, (row, column), cell.key, cell.role)
            canvas.put(x, y, text + padding if words else padding + text, role)
        x += width + gap
    moving = [column - 1 for column in widths if column] or [0]
    canvas.point_to_rest(rows, len(grid.rows), range(moving[0], moving[-1] + 1), len(grid.columns) - 1)
    if len(rows) < len(grid.rows):
        canvas.more += f" · {len(grid.rows):,} rows"


def bar(share: float, width: int, glyphs: str) -> str:
    """A bar that fills `share` of `width` cells."""
    eighths = round(min(max(share, 0.0), 1.0) * width * 8) if math.isfinite(share) else 0
    return "#" * ((eighths + 4) // 8) if glyphs == "ascii" else "█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()


def paint_bars(canvas: Canvas, bars: Bars) -> None:
    rows = window(canvas.cursor[0], len(bars.labels), canvas.height)
    if not rows:
        return
    sizes = (abs(bars.cell(row).value) for row in range(len(bars.labels)))
    high = bars.high or max(filter(math.isfinite, sizes), default=0) or 1.0
    left = min(max(cell_len(bars.labels[row]) for row in rows), canvas.width // 2)
    figures = max(cell_len(bars.cell(row).shown) for row in rows)
    for y, row in enumerate(rows):
        cell = bars.cell(row)
        canvas.put(0, y, clipped(bars.labels[row], left))
        role = canvas.mark(0, y, canvas.width, (row, 0), cell.key)
        x = canvas.put(left + 1, y, cell.shown.rjust(figures), role) + 1
        canvas.put(x, y, bar(abs(cell.value) / high, canvas.width - x, canvas.glyphs), cell.role or "s0")
    canvas.point_to_rest(rows, len(bars.labels))
