"""A grid world drawn with a value and the best moves on each square."""

import numpy as np

from inferlab.core.arrays import Bools, Floats
from inferlab.core.control.worlds.grid import EXITS, GridWorld
from inferlab.tui.figures import Drawing, Grid, Key, Lazy
from inferlab.tui.widgets.canvas import Canvas, window

ARROWS = "↑→↓←"


def _short(value: float, room: int) -> str:
    """As many decimals as fit, up to three, with no leading zero where room is short."""
    texts = (f"{value:z.{places}f}" for places in (3, 2, 1, 0))
    texts = (text.replace("0.", ".", 1) if room < 6 and abs(value) < 1 else text for text in texts)
    return next((text for text in texts if len(text) <= room), "big" if value > 0 else "low")


def board(world: GridWorld, values: Floats, best: Bools, name: Key, moves_first: bool = True) -> Drawing:
    """Each square's value and best move, or one of them where room is short. Its key is `name` and the state."""
    rows, columns = world.shape

    def paint(canvas: Canvas) -> None:
        across, down = min(max(canvas.width // columns, 4), 11), min(max(canvas.height // rows, 1), 3)
        seen_rows = window(canvas.cursor[0], rows, canvas.height // down)
        seen_columns = window(canvas.cursor[1], columns, canvas.width // across)
        left, top = (canvas.width - across * len(seen_columns)) // 2, (canvas.height - down * len(seen_rows)) // 2
        lit = {key[-1] for key in canvas.lit if key[0] == name[0]}
        for y, row in enumerate(seen_rows):
            for x, column in enumerate(seen_columns):
                state, corner = world.state((row, column)), (left + x * across, top + y * down)
                lines, role = _square(world.marks[state], values[state], best[state], (across, down), moves_first)
                role = f"{role} lit" if state in lit else role
                role = canvas.mark(*corner, across, (row, column), None, role, down)
                for line, text in enumerate(lines):
                    padded = text.center(across) if "cursor" in role else text
                    canvas.put(corner[0] + (across - len(padded)) // 2, corner[1] + line, padded, role)
        canvas.point_to_rest(seen_rows, rows, seen_columns, columns)

    def key(row: int, column: int) -> Key:
        return *name, world.state((row, column))

    def line(state: int) -> list[object]:
        row, column = divmod(state, columns)
        moves = "" if world.marks[state] in ("#", *EXITS) else "".join(np.array(list(ARROWS))[best[state]])
        return [row + 1, column + 1, world.marks[state], values[state], moves]

    numbers = Grid(["row", "column", "square", "value", "best moves"], Lazy(rows * columns, line))
    return Drawing(paint, world.shape, key, (min(4 * columns, 36), min(rows, 5)), numbers)


def _square(mark: str, value: float, best: Bools, room: tuple[int, int], moves_first: bool) -> tuple[list[str], str]:
    across, down = room
    if mark == "#":
        return ["░" * across] * down, "frame"
    role = "dim" if abs(value) < 5e-4 else "good" if value > 0 else "bad"
    if mark in EXITS:
        note, role = "prize" if mark == "+" else "pit", "good bold" if mark == "+" else "bad bold"
        if down == 1 or across < 6:
            return [f"[{EXITS[mark]:+.0f}]"] + [""] * (down - 1), role
    else:
        note = "·" if best.all() else "".join(np.array(list(ARROWS))[best])
    if down == 1 and across < 6:
        return [note[0] if moves_first else _short(value, across - 1)], role
    if down == 1:
        return [_short(value, across - 2) + note[0]], role
    return [_short(value, across - 1), note, ""][:down], role
