"""The trellis as a picture: a node for each state at each step, and an edge for each move."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len

from inferlab.core.experiments.messages import Worked
from inferlab.tui.figures import Cell, Drawing, Pane, Series, Span, number
from inferlab.tui.widgets.canvas import Canvas, clipped, window
from inferlab.tui.widgets.plot import plot

MOST_STATES = 4
_NODE = 9  # cells for a node's number
_NARROWEST, _USUAL, _WIDEST = 14, 19, 26  # from one step to the next
_TALLEST = 8  # from one state to the next
_QUIET = ("frame", "dim")  # edges in these roles go underneath


@dataclass(frozen=True)
class Diagram:
    """`edge(t, i, j)` is the label and role of the move from i at t to j at t + 1, or None to leave it out.

    The steps around `at` are shown. `emitting` is a step and a state whose emission is written under that step.
    """

    worked: Worked
    node: Callable[[int, int], Cell]
    edge: Callable[[int, int, int], Span | None]
    at: int
    emitting: tuple[int, int] | None = None
    wordy: bool = False  # whether edges have long or many labels

    def panes(self, title: str) -> list[Pane]:
        """One pane, or none if there are too many states to draw."""
        states = self.worked.model.states
        return (
            [Pane("diagram", title, Drawing(self._paint, size=(40, 2 * states + 1)))] if states <= MOST_STATES else []
        )

    def _paint(self, canvas: Canvas) -> None:
        worked, names = self.worked, [clipped(name, 8) for name in self.worked.model.names]
        margin = max(*map(cell_len, names), len("seen")) + 1
        room = canvas.width - margin - _NODE
        pitch = min(room // max(worked.length - 1, 1), _WIDEST)
        if pitch < (_USUAL if self.wordy else _NARROWEST):
            pitch = _USUAL
        steps = window(self.at, worked.length, room // pitch + 1)
        down = min((canvas.height - 2) // max(len(names) - 1, 1), _TALLEST)
        top = max(canvas.height - down * (len(names) - 1) - 3, 0) // 2
        xs = {t: margin + _NODE // 2 + (t - steps.start) * pitch for t in steps}
        ys = [top + i * down for i in range(len(names))]
        self._edges(canvas, xs, ys)
        for i, name in enumerate(names):
            canvas.put(0, ys[i], name, "dim")
            for t in steps:
                cell = self.node(t, i)
                role = f"{cell.role} lit" if cell.key in canvas.lit else cell.role
                canvas.put_centred(xs[t], ys[i], " ○ " if cell.value is None else f" {cell.shown} ", role)
        foot = min(ys[-1] + 2, canvas.height - 1)
        canvas.put(0, foot, "seen", "dim")
        for t in steps:
            seen = clipped("?" if worked.seen[t] is None else str(worked.seen[t]), _NODE)
            canvas.put_centred(xs[t], foot, seen, "bold")
            if self.emitting and self.emitting[0] == t:
                chance = f"×{number(worked.evidence[self.emitting], 2)}"
                last = t == steps[-1] and len(steps) > 1
                x = xs[t] - cell_len(seen) // 2
                canvas.put(x - len(chance) - 1 if last else x + cell_len(seen) + 1, foot, chance, "accent bold")
        canvas.more = ("←" if steps.start else "") + ("→" if steps.stop < worked.length else "")

    def _edges(self, canvas: Canvas, xs: dict[int, int], ys: list[int]) -> None:
        strokes: dict[str, list[tuple[float, float]]] = defaultdict(list)
        labels, level = [], []
        for t, (i, j) in itertools.product(list(xs)[:-1], np.ndindex(len(ys), len(ys))):
            if (edge := self.edge(t, i, j)) is None:
                continue
            left, right = xs[t] + 3, xs[t + 1] - 2
            if i == j:
                level.append((left, ys[i], ("─" if edge.role in _QUIET else "━") * (right - left), edge.role))
            else:
                lean = 0.4 if j > i else -0.4  # so that a slanting edge leaves its node's row at once
                strokes[edge.role] += [(left, ys[i] + 0.5 + lean), (right - 0.5, ys[j] + 0.5 - lean), (np.nan, np.nan)]
            along = 0.5 if i == j else 0.25  # short of where the slanting edges cross
            row = ys[i] + np.sign(j - i) * max(round(along * abs(ys[j] - ys[i])), 1)
            labels.append((round(left + along * (right - left)), int(row), edge))
        series = [
            Series([x for x, _ in points], [-y for _, y in points], role=role, marker=_marker(canvas, role))
            for role, points in sorted(strokes.items(), key=lambda stroke: stroke[0] not in _QUIET)
        ]
        plot(canvas, series, (0, canvas.width), (-canvas.height, 0))
        for stroke in level:
            canvas.put(*stroke)
        for x, y, edge in labels:
            if edge.text:
                canvas.put_centred(x, y, f" {edge.text} ", edge.role)


def _marker(canvas: Canvas, role: str) -> str | None:
    if canvas.glyphs != "ascii":
        return None
    return "." if role in _QUIET else "*"
