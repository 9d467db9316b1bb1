"""Plain descriptions of figures. The screen, the printed report and exported pictures all draw these.

A `role` says how something looks, as words with spaces between:

    colours    dim accent good bad warn, s0 to s7 for series, heat1 to heat6 and cold1 to cold6 for fills
    emphasis   bold underline reverse

Colour may be absent, so it never carries meaning alone. A `key` is a tuple that names a number, such as
("alpha", t, i); the lab's `explain` turns it into an `Explanation`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from inferlab.tui.spans import Cursor as Cursor
from inferlab.tui.spans import Key as Key
from inferlab.tui.spans import Line as Line
from inferlab.tui.spans import Span as Span

if TYPE_CHECKING:
    from inferlab.tui.widgets.canvas import Canvas

Range = tuple[float, float]


def number(value: Any, digits: int = 4) -> str:
    """A number to about `digits` significant figures, without an exponent where that is short."""
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "inf" if value > 0 else "-inf"
    if 10**digits - 1 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def series_role(index: int) -> str:
    return f"s{index % 8}"


@dataclass(frozen=True)
class Text:
    """Paragraphs, wrapped at spaces. The cursor moves over spans that have a key; with none, it scrolls."""

    lines: Sequence[Line]
    tail: bool = False  # show the end when it does not all fit


@dataclass(frozen=True)
class Ribbon:
    """A long run of characters, wrapped at the edge, with a cursor on one of them: (0, index)."""

    length: int
    cell: Callable[[int], Span]  # one character, asked for only when it is visible


@dataclass(frozen=True)
class Series:
    """NaN breaks a line. `label` goes in the legend; `tag` is written at the line's end."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    _: KW_ONLY
    kind: Literal["line", "points", "bars"] = "line"
    role: str | None = None  # by default, the next series colour
    marker: str | None = None  # one character to draw with, in place of fine dots
    tag: str = ""


@dataclass(frozen=True)
class Rule:
    """A reference line across a chart, at x = `at` or y = `at`."""

    axis: Literal["x", "y"]
    at: float
    label: str = ""
    role: str = "dim"


@dataclass(frozen=True)
class Note:
    """Text centred on a point of a chart."""

    x: float
    y: float
    text: str
    role: str = "bold"


@dataclass(frozen=True)
class Chart:
    """Ranges default to round numbers around the data. Fix them where you can: moving axes redraw everything."""

    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    _: KW_ONLY
    x_range: Range | None = None
    y_range: Range | None = None
    log_x: bool = False
    log_y: bool = False
    x_ticks: Sequence[tuple[float, str]] = ()
    y_ticks: Sequence[tuple[float, str]] = ()
    rules: Sequence[Rule] = ()
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class HeatMap:
    """A matrix as shades. Values below zero are drawn in a second colour and pattern."""

    values: ArrayLike
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    _: KW_ONLY
    row_label: str = ""
    column_label: str = ""
    high: float | None = None  # the size that gets the strongest shade; by default the largest
    root: bool = False  # shade by the square root, to show small probabilities
    row_notes: Sequence[str] = ()
    key: Callable[[int, int], Key | None] | None = None


@dataclass(frozen=True)
class Cell:
    """`value` is what a CSV gets; `text` is what is shown, by default the value to four figures."""

    value: Any
    text: str | None = None
    role: str = ""
    key: Key | None = None

    @property
    def shown(self) -> str:
        if self.text is not None:
            return self.text
        if self.value is None or isinstance(self.value, str | bool | np.bool_):
            return "" if self.value is None else str(self.value)
        return number(self.value)


@dataclass(frozen=True)
class Grid:
    """A table or number grid that scrolls to its cursor. The first column labels the rows, and stays in view.

    Entries are `Cell`s or plain values. Only visible ones are read, so a row may be a `Lazy`.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    cell_width: int | None = None  # of every column after the first; by default each fits what it shows

    def cell(self, row: int, column: int) -> Cell:
        entry = self.rows[row][column]
        return entry if isinstance(entry, Cell) else Cell(entry)


class Lazy(Sequence[Any]):
    """A sequence whose items are made when they are read."""

    def __init__(self, length: int, item: Callable[[int], Any]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        places = range(self._length)[index]
        return [self._item(place) for place in places] if isinstance(places, range) else self._item(places)


@dataclass(frozen=True)
class Bars:
    """Labelled horizontal bars. Values are `Cell`s or plain numbers."""

    labels: Sequence[str]
    values: Sequence[Any]
    high: float | None = None  # the value that fills the width; by default the largest

    def cell(self, row: int) -> Cell:
        entry = self.values[row]
        return entry if isinstance(entry, Cell) else Cell(entry)


@dataclass(frozen=True)
class Drawing:
    """Anything else: a world, a graph, an image. With a `shape`, the cursor moves over that many rows and columns."""

    paint: Callable[["Canvas"], None]
    shape: tuple[int, int] = (0, 0)
    key: Callable[[int, int], Key | None] | None = None
    size: tuple[int, int] = (24, 6)  # the least width and height that it needs
    numbers: Grid | None = None  # what a CSV of it holds


Figure = Text | Ribbon | Chart | HeatMap | Grid | Bars | Drawing


@dataclass(frozen=True)
class Pane:
    """A titled figure. Panes share their row or column by `weight`, unless they ask for an inner `size` along it.

    When the screen is too small for all, the last ones give way, and Tab brings each back in turn.
    """

    name: str
    title: str
    figure: Figure
    _: KW_ONLY
    weight: float = 1.0
    size: int | None = None
    cursor: Cursor | None = None  # where the cursor is until the user moves it, and again after each step


@dataclass(frozen=True, init=False)
class Split:
    items: tuple["Layout", ...]
    weight: float
    size: int | None

    def __init__(self, *items: "Layout", weight: float = 1.0, size: int | None = None) -> None:
        self.__dict__.update(items=items, weight=weight, size=size)


class Row(Split):
    """Side by side."""


class Column(Split):
    """One above another."""


Layout = Pane | Split


def panes(layout: Layout) -> Iterator[Pane]:
    if isinstance(layout, Pane):
        yield layout
    else:
        for item in layout.items:
            yield from panes(item)


@dataclass(frozen=True)
class Term:
    """One input of a formula. With a key, it lights up on screen and opens in turn."""

    name: str
    value: float
    key: Key | None = None


@dataclass(frozen=True)
class Explanation:
    """A number opened into its formula.

    `parts` is the right-hand side with the values filled in: `Term`s between plain operators. Joined, it must be
    arithmetic that gives `value`, using + - × / ^ ( ) and log, exp, sqrt, abs, max, min; a test evaluates it.
    With no parts, the number is given rather than computed, and `meaning` says where it came from.
    """

    name: str
    value: float
    meaning: str
    formula: str = ""
    parts: Sequence[str | Term] = ()

    @property
    def terms(self) -> list[Term]:
        return [part for part in self.parts if isinstance(part, Term)]


def joined(operator: str, items: Sequence[Term | Sequence[str | Term]]) -> list[str | Term]:
    """Parts of an `Explanation` with an operator between them."""
    parts: list[str | Term] = []
    for item in items:
        parts += [operator, item] if isinstance(item, Term) else [operator, *item]
    return parts[1:]


@dataclass(frozen=True)
class Section:
    """One part of a report."""

    title: str
    text: str = ""
    panes: Sequence[Pane] = ()
