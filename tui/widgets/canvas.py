"""A rectangle of character cells to paint on. It knows roles, not colours."""

import copy
import re
from collections.abc import Collection, Hashable, Iterable
from typing import Self

from rich.cells import cell_len, chop_cells, set_cell_size

from inferlab.tui.glyphs import safe
from inferlab.tui.spans import Cursor, Key, Line, Span


def spans(line: Line) -> list[Span]:
    items = [line] if isinstance(line, str | Span) else line
    return [Span(item) if isinstance(item, str) else item for item in items]


def clipped(text: str, width: int) -> str:
    text = safe(text)
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def _unfinished(row: list[Span], room: int) -> list[Span]:
    """Take from a row the start of a word that goes on in another span, if it will fit in `room`."""
    cut = max((place + 1 for place, span in enumerate(row) if span.text.endswith(" ")), default=0)
    word = row[cut:]
    if not cut or sum(cell_len(span.text) for span in word) > room:
        return []
    del row[cut:]
    return word


def wrap(line: Line, width: int) -> list[list[Span]]:
    """Break at spaces and newlines. A span with a key stays whole."""
    rows: list[list[Span]] = [[]]
    used, width = 0, max(width, 2)
    for span in spans(line):
        for word in [span.text] if span.key else re.findall(r"\n| +|[^ \n]+", span.text):
            if word == "\n":
                rows.append([])
                used = 0
                continue
            for part in chop_cells(safe(word), width):
                if used + cell_len(part) > width:
                    rows.append([] if part.startswith(" ") else _unfinished(rows[-1], width - cell_len(part)))
                    used = sum(cell_len(moved.text) for moved in rows[-1])
                    if part.isspace():
                        continue
                rows[-1].append(Span(part, span.role, span.key))
                used += cell_len(part)
    return rows


class Canvas:
    """`region` gives a window onto the same cells, with its own origin and clipping.

    While a figure is painted, `cursor` is its pane's cursor, `focused` says whether to show it, and `lit` holds the
    keys of the inputs of the number being explained.
    """

    def __init__(self, width: int, height: int, glyphs: str = "braille") -> None:
        self.width, self.height, self.glyphs = width, height, glyphs
        self.characters = [[" "] * width for _ in range(height)]
        self.roles = [[""] * width for _ in range(height)]
        self.targets: list[tuple[int, int, int, int, Hashable]] = []
        self.cursor: Cursor = (0, 0)
        self.focused = False
        self.lit: Collection[Key] = ()
        self.pane = ""
        self.more = ""  # set by a painter: arrows towards what did not fit
        self._left = self._top = 0

    def region(self, x: int, y: int, width: int, height: int) -> Self:
        window = copy.copy(self)
        x, y = max(x, 0), max(y, 0)
        window._left, window._top = self._left + x, self._top + y
        window.width, window.height = max(min(width, self.width - x), 0), max(min(height, self.height - y), 0)
        return window

    def copied(self) -> Self:
        """One with cells of its own."""
        twin = copy.copy(self)
        twin.characters, twin.roles = [row.copy() for row in self.characters], [row.copy() for row in self.roles]
        return twin

    def put(self, x: int, y: int, text: str, role: str = "") -> int:
        """Write text, clipped and made safe. Returns the column after it."""
        text = safe(text)
        if not 0 <= y < self.height:
            return x + cell_len(text)
        cells = list(text) if text.isascii() else _cells(text)
        begin, end = max(x, 0), min(x + len(cells), self.width)
        if begin < end:
            row, left = self.characters[self._top + y], self._left
            visible = cells[begin - x : end - x]
            # A wide character takes two cells, the second empty. Half of one becomes a space.
            if not visible[0]:
                visible[0] = " "
            if end - x < len(cells) and not cells[end - x]:
                visible[-1] = " "
            if not row[left + begin]:
                row[left + begin - 1] = " "
            if left + end < len(row) and not row[left + end]:
                row[left + end] = " "
            row[left + begin : left + end] = visible
            self.roles[self._top + y][left + begin : left + end] = [role] * (end - begin)
        return x + len(cells)

    def put_right(self, end: int, y: int, text: str, role: str = "") -> None:
        self.put(end - cell_len(safe(text)), y, text, role)

    def put_centred(self, middle: int, y: int, text: str, role: str = "") -> None:
        """Centred on a column, but moved inwards rather than clipped."""
        length = cell_len(safe(text))
        self.put(max(min(middle - length // 2, self.width - length), 0), y, text, role)

    def write(self, x: int, y: int, line: Line) -> int:
        for span in spans(line):
            x = self.put(x, y, span.text, span.role)
        return x

    def write_rows(self, rows: Iterable[Line]) -> None:
        for y, row in enumerate(rows):
            self.write(0, y, row)

    def box(self, title: str = "", role: str = "frame", heavy: bool = False, footnote: str = "") -> Self:
        """Draw a border, and return its inside."""
        a, b, c, d, across, down = "┏┓┗┛━┃" if heavy else "╭╮╰╯─│"
        across = "=" if heavy and self.glyphs == "ascii" else across
        self.put(0, 0, a + across * (self.width - 2) + b, role)
        self.put(0, self.height - 1, c + across * (self.width - 2) + d, role)
        for y in range(1, self.height - 1):
            self.put(0, y, down, role)
            self.put(self.width - 1, y, down, role)
        if title:
            self.put(1, 0, f" {clipped(title, self.width - 4)} ", "bold" if role == "frame" else f"{role} bold")
        if footnote:
            self.put_right(self.width - 1, self.height - 1, f" {clipped(footnote, self.width - 4)} ", "dim")
        return self.region(1, 1, self.width - 2, self.height - 2)

    def point_to_rest(self, rows: range = range(0), height: int = 0, columns: range = range(0), width: int = 0) -> None:
        """Set `more`, given which of a figure's `height` rows and `width` columns are shown."""
        hidden = {"←": columns.start > 0, "↑": rows.start > 0, "↓": rows.stop < height, "→": columns.stop < width}
        self.more = "".join(arrow for arrow, there in hidden.items() if there)

    def clear(self) -> None:
        for y in range(self.height):
            self.put(0, y, " " * self.width)

    def target(self, x: int, y: int, width: int, height: int, what: Hashable) -> None:
        """Say what a click here means."""
        self.targets.append((self._left + x, self._top + y, width, height, what))

    def key_hint(self, x: int, y: int, key: str, shown: str, label: str) -> int:
        """A key and what it does, on a bar, where a click presses it. Returns the column after it."""
        self.target(x, y, len(shown) + len(label) + 1, 1, ("key", key))
        return self.put(self.put(x, y, shown, "bar accent bold"), y, f" {label} ", "bar")

    def mark(self, x: int, y: int, width: int, place: Cursor, key: Key | None, role: str = "", height: int = 1) -> str:
        """Make these cells a place for the cursor. Returns `role` with the cursor or the highlight added."""
        self.target(x, y, width, height, ("cell", self.pane, place))
        if self.focused and place == self.cursor:
            return f"{role} cursor"
        return f"{role} lit" if key is not None and key in self.lit else role

    def target_at(self, x: int, y: int) -> Hashable:
        hits = (what for left, top, w, h, what in reversed(self.targets) if 0 <= x - left < w and 0 <= y - top < h)
        return next(hits, None)

    def text(self) -> str:
        return "\n".join("".join(row).rstrip() for row in self.characters)


def _cells(text: str) -> list[str]:
    cells: list[str] = []
    for character in text:
        width = cell_len(character)
        if width:
            cells += [character, ""][:width]
        elif cells and character not in "\u200d\ufe0f":  # those two would change the width of their neighbours
            cells[-1 if cells[-1] else -2] += character
    return cells


def window(cursor: int, total: int, room: int) -> range:
    """Which of `total` items to show in `room` places. It jumps rather than scrolls, which sends far fewer bytes."""
    room = max(room, 1)
    if total <= room:
        return range(total)
    margin = 1 if room > 3 else 0
    stride = room - 2 * margin
    first = min(max(cursor - margin, 0) // stride * stride, total - room)
    return range(first, first + room)
