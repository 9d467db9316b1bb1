"""The widget that shows painted frames, through Textual's Line API."""

from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from inferlab.tui.widgets.tiles import TILE_WIDTH, Cells


class _Tile(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = f"_Tile {{ width: {TILE_WIDTH}; height: 100%; }}"

    def __init__(self, surface: "Surface", index: int) -> None:
        super().__init__()
        self._surface, self._index = surface, index

    def render_line(self, y: int) -> Strip:
        style, runs = self._surface.style_of, self._surface.cells.get((self._index, y), ())
        return Strip([Segment(text, style(role)) for text, role in runs]).adjust_cell_length(TILE_WIDTH, style(""))


class Surface(Horizontal):
    DEFAULT_CSS = "Surface { width: 100%; height: 1fr; overflow: hidden hidden; }"

    def __init__(self, style_of: Callable[[str], Style]) -> None:
        super().__init__()
        self.style_of = style_of
        self.cells: Cells = {}
        self._tiles: list[_Tile] = []

    def compose(self) -> ComposeResult:
        return self._added(self.app.size.width)

    def fit(self, width: int) -> None:
        if added := self._added(width):
            self.mount_all(added)

    def _added(self, width: int) -> list[_Tile]:
        added = [_Tile(self, index) for index in range(len(self._tiles), -(-width // TILE_WIDTH))]
        self._tiles += added
        return added

    def show(self, cells: Cells) -> None:
        self.cells.update(cells)
        for tile, y in cells:
            if tile < len(self._tiles):
                self._tiles[tile].refresh(Region(0, y, TILE_WIDTH, 1))

    def restyle(self) -> None:
        for tile in self._tiles:
            tile.refresh()
