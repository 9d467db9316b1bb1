"""Graphs of a dozen or so nodes, drawn in rows."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from rich.cells import cell_len

from inferlab.core.networks.graph import Edge
from inferlab.core.networks.network import Network
from inferlab.tui.figures import Cursor, Drawing, Key, Line, Series, Span
from inferlab.tui.widgets.canvas import Canvas, spans
from inferlab.tui.widgets.plot import plot

Slot = str | tuple[str, str, int]  # a node, or the place where an arrow crosses a row

_MOST_NODES, _MOST_ACROSS = 16, 6
_WIDEST_NODE = 22
_TALLEST_GAP = 6


@dataclass(frozen=True)
class Rows:
    slots: Sequence[Sequence[Slot]]
    routes: Mapping[Edge, Sequence[Slot]] = field(default_factory=dict)  # of each arrow, from end to end

    @property
    def nodes(self) -> list[list[str]]:
        return [[slot for slot in row if isinstance(slot, str)] for row in self.slots]

    @property
    def widest(self) -> int:
        return max(map(len, self.slots))

    def at(self, cursor: Cursor) -> str:
        row = self.nodes[min(cursor[0], len(self.slots) - 1)]
        return row[min(cursor[1], len(row) - 1)]

    def place(self, name: str) -> Cursor:
        return next((y, row.index(name)) for y, row in enumerate(self.nodes) if name in row)


@lru_cache(maxsize=4)
def layout(network: Network) -> Rows | None:
    """Every arrow points down, and each row is ordered so that few cross. None if the network is too large to draw."""
    parents, order = network.parents, network.order
    if len(order) > _MOST_NODES:
        return None
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = max((depth[parent] + 1 for parent in parents[name]), default=0)
    for root in (name for name in order if not parents[name]):
        depth[root] = min((depth[child] - 1 for child in order if root in parents[child]), default=0)
    rows: list[list[Slot]] = [[name for name in parents if depth[name] == y] for y in range(max(depth.values()) + 1)]
    routes: dict[Edge, list[Slot]] = {}
    for child in parents:
        for parent in parents[child]:
            routes[parent, child] = [
                parent,
                *((parent, child, y) for y in range(depth[parent] + 1, depth[child])),
                child,
            ]
            for y in range(depth[parent] + 1, depth[child]):
                rows[y].append((parent, child, y))
    hops = [hop for route in routes.values() for hop in itertools.pairwise(route)]
    down, up = list(itertools.pairwise(rows)), list(itertools.pairwise(rows[::-1]))
    for settled, row in (*down, *up, *down):
        across = {slot: (x + 0.5) / len(line) for line in (settled, row) for x, slot in enumerate(line)}
        pulls = {slot: [across[end] for hop in hops if slot in hop for end in hop if end in settled] for slot in row}
        row.sort(key={slot: float(np.mean(pull or [across[slot]])) for slot, pull in pulls.items()}.__getitem__)
    return Rows(rows, routes) if max(map(len, rows)) <= _MOST_ACROSS else None


def forest(parents: Mapping[str, str | None]) -> Rows:
    """Trees from their roots down. With the nodes given depth first, no edges cross."""
    depth: dict[str, int] = {}
    for name, parent in parents.items():
        depth[name] = 0 if parent is None else depth[parent] + 1
    rows = [[name for name in parents if depth[name] == y] for y in range(max(depth.values()) + 1)]
    return Rows(rows, {(parent, name): [parent, name] for name, parent in parents.items() if parent is not None})


@dataclass(frozen=True)
class Picture:
    """`label` gives a node's `height` lines, for a width and a glyph set. With `edges`, nothing has a direction."""

    rows: Rows
    label: Callable[[str, int, str], Sequence[Line]]
    key: Callable[[str], Key | None] = lambda name: None
    height: int = 1
    edges: Sequence[Edge] | None = None
    added: Sequence[Edge] = ()  # drawn in colour, with a dot half way
    margin: int = 0  # the most lines kept free below the last row, for edges that curve

    def drawing(self) -> Drawing:
        nodes, lines = self.rows.nodes, len(self.rows.slots) * (self.height + 1) - 1
        shape = len(nodes), max(map(len, nodes))
        return Drawing(self._paint, shape, lambda *cursor: self.key(self.rows.at(cursor)), (24, min(lines, 5)))

    def _paint(self, canvas: Canvas) -> None:
        count, chosen = len(self.rows.slots), self.rows.at(canvas.cursor)
        margin = min(self.margin, canvas.height // 3)
        spare = canvas.height - count * self.height - margin - bool(margin)
        gap = max(min(spare // max(count - 1, 1), _TALLEST_GAP - bool(self.margin)), 1)
        extra = canvas.height - count * (self.height + gap) + gap
        if extra >= 0:
            top = max(extra - margin + bool(margin), 0) // 2
        else:
            top = -min(
                max(self.rows.place(chosen)[0] * (self.height + gap) - (canvas.height - self.height) // 2, 0), -extra
            )
            canvas.point_to_rest(range(-top, canvas.height - top), canvas.height - extra)
        where = {
            slot: (int((x + 0.5) * canvas.width / len(row)), top + y * (self.height + gap))
            for y, row in enumerate(self.rows.slots)
            for x, slot in enumerate(row)
        }
        width = min(canvas.width // self.rows.widest - 1, _WIDEST_NODE)
        if self.edges is None:
            self._arrows(canvas, where, width)
        else:
            self._lines(canvas, where)
        for name in itertools.chain(*self.rows.nodes):
            x, y = where[name]
            place = canvas.cursor if name == chosen else self.rows.place(name)
            for row, line in enumerate(self.label(name, width, canvas.glyphs), start=y):
                if 0 <= row < canvas.height:
                    length = sum(cell_len(span.text) for span in spans(line))
                    mark = canvas.mark(x - length // 2, row, length, place, self.key(name)).strip()
                    marked = [Span(span.text, mark) for span in spans(line)] if mark and row == y else line
                    canvas.write(x - length // 2, row, marked)

    def _arrows(self, canvas: Canvas, where: Mapping[Slot, tuple[int, int]], width: int) -> None:
        lines, heads, reach = [], [], min(width // 3, 3)
        for (parent, child), route in self.rows.routes.items():
            x, y = where[child]
            # Each arrow lands a little towards where it comes from, so that their heads stay apart.
            x += max(min((where[route[-2]][0] - x) // 3, reach), -reach)
            bends = [(where[slot][0], where[slot][1] + dy) for slot in route[1:-1] for dy in (0, self.height - 1)]
            start = where[parent][0], where[parent][1] + self.height - 0.45
            lines.append(_series([start, *bends, (x, y - 1)]))
            heads.append((x, y - 1))
        _plot(canvas, lines)
        for x, y in heads:
            canvas.put(x, y, "▼", "dim")

    def _lines(self, canvas: Canvas, where: Mapping[Slot, tuple[int, int]]) -> None:
        def points(a: str, b: str) -> list[tuple[float, float]]:
            if route := self.rows.routes.get((a, b)) or self.rows.routes.get((b, a)):
                (x, y), *rest = (where[slot] for slot in route)
                return [(x, y + self.height - 1), *rest]
            (row, column), (other_row, other_column) = self.rows.place(a), self.rows.place(b)
            share = np.linspace(0, 1, 17)[:, None]
            straight, apart = (1 - share) * where[a] + share * where[b], abs(column - other_column)
            # An edge that would run through other nodes bows around them.
            if row == other_row and apart > 1:
                room = canvas.height - 1 - where[a][1] if row else -where[a][1]
                bow = (0.0, max(min(room, 0.6 + 0.6 * apart), -2.0) or 1.0)
            else:
                bow = (6.0 if abs(row - other_row) > 1 else 0.0, 0.0)
            return [(x, y) for x, y in straight + 4 * share * (1 - share) * bow]

        added = [_series(points(*edge), "warn", "+" if canvas.glyphs == "ascii" else None) for edge in self.added]
        _plot(canvas, [_series(points(*edge)) for edge in self.edges or ()] + added)
        for edge in self.added:
            line = points(*edge)
            x, y = np.mean([line[(len(line) - 1) // 2], line[len(line) // 2]], axis=0)
            canvas.put(int(x + 0.5), int(y + 0.5), "•", "warn bold")


def _series(points: Sequence[tuple[float, float]], role: str = "dim", marker: str | None = None) -> Series:
    x, y = np.transpose(points) + 0.5
    return Series(x, -y, role=role, marker=marker)


def _plot(canvas: Canvas, lines: Sequence[Series]) -> None:
    plot(canvas, lines, (0, canvas.width), (-canvas.height, 0))
