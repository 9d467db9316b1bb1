"""Finding what changed between frames, and what it will cost to send.

Textual resends a changed row from the left edge of its widget. The screen is therefore cut into upright tiles, a
widget each, and only the rows of the tiles that changed go down the link.
"""

import itertools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inferlab.tui.widgets.canvas import Canvas

Runs = tuple[tuple[str, str], ...]  # text and role
Cells = dict[tuple[int, int], Runs]  # by tile and row

TILE_WIDTH = 12
_STYLE_BYTES, _MOVE_BYTES = 25, 14  # a 256-colour style and its reset; moving the cursor there and past
_PLAIN_ON_SPACE = frozenset(["", "dim", "frame", "accent", "good", "bad", "warn", "bold", *(f"s{n}" for n in range(8))])


def _runs(characters: list[str], roles: list[str]) -> Runs:
    """Runs of one role. Spaces join their neighbour's run where that looks the same."""
    runs: list[tuple[str, str]] = []
    for role, group in itertools.groupby(zip(characters, roles, strict=True), key=lambda cell: cell[1]):
        text = "".join(character for character, _ in group)
        if runs and (before := runs[-1])[1] in _PLAIN_ON_SPACE and role in _PLAIN_ON_SPACE:
            if text.isspace() or before[1] == role:
                runs[-1] = before[0] + text, before[1]
                continue
            if before[0].isspace():
                runs[-1] = before[0] + text, role
                continue
        runs.append((text, role))
    return tuple(runs)


def _row(characters: list[str], roles: list[str]) -> list[Runs]:
    if "" in characters:
        characters, roles = characters.copy(), roles.copy()
        for edge in range(TILE_WIDTH, len(characters), TILE_WIDTH):
            if not characters[edge]:  # a wide character lies across two tiles: move the text along into the next space
                space = next((x for x in range(edge, len(characters)) if characters[x] == " "), None)
                for cells, blank in ((characters, " "), (roles, roles[edge])):
                    if space is None:
                        cells[edge - 1 : edge + 1] = blank, blank
                    else:
                        cells[edge - 1 : space + 1] = blank, *cells[edge - 1 : space]
    edges = range(0, len(characters), TILE_WIDTH)
    return [_runs(characters[x : x + TILE_WIDTH], roles[x : x + TILE_WIDTH]) for x in edges]


class Tiles:
    """What the screen has been told so far."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[list[str], list[str]]] = {}
        self._cells: Cells = {}
        self._resume = 0

    def begin_at(self, row: int) -> None:
        """Give the next budget to this row first, and then to those after it, going round."""
        self._resume = row

    def changes(self, canvas: "Canvas", budget: float) -> tuple[Cells, int, bool]:
        """The cells to send, their cost in bytes, and whether the budget left some rows for next time."""
        cells: Cells = {}
        cost = 0
        for y in ((self._resume + offset) % canvas.height for offset in range(canvas.height)):
            row = canvas.characters[y], canvas.roles[y]
            if self._rows.get(y) == row:
                continue
            if cost > budget:
                self._resume = y
                return cells, cost, True
            self._rows[y] = row
            for tile, runs in enumerate(_row(*row)):
                if self._cells.get((tile, y)) != runs:
                    cells[tile, y] = self._cells[tile, y] = runs
                    cost += _MOVE_BYTES + sum(len(text.encode()) + _STYLE_BYTES for text, _ in runs)
        self._resume = 0
        return cells, cost, False
