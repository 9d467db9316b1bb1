"""The home screen: what there is, and where to begin. It loads nothing numerical."""

import math
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from inferlab.tui import keys, labs, menu
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.surface import Surface
from inferlab.tui.widgets.tiles import Tiles

if TYPE_CHECKING:
    from inferlab.tui.app import InferlabApp

_KEYS = (
    ("↑ k  ↓ j", "Choose a lab"),
    ("Enter", "Open it"),
    ("g", "Start or resume its guided lesson"),
    ("t", "Take the two-minute tour"),
    (":", "Search all commands, themes and glyph sets"),
    ("q", "Quit; so does Ctrl+C"),
)
_MOVES = {"up": -1, "down": 1, "page_up": -10, "page_down": 10, "home": -100, "end": 100}
_ABOUT = (
    "Each lab runs a real algorithm. Pause it, step back, and press Enter on a number to see the formula that made "
    "it. Press o in a lab to use your own file.\n\nIf charts look like empty boxes, your font has no Braille: press : "
    "and choose Glyphs: block. For the shell commands, run inferlab --help."
)


class HomeScreen(Screen[None], inherit_bindings=False):
    """Painted on a canvas, as a lab is, so that a key sends only the cells that it changed."""

    app: "InferlabApp"

    def __init__(self) -> None:
        super().__init__()
        self._chosen = labs.REGISTRY[0]
        self._surface, self._tiles, self._canvas = Surface(self.app.style_of), Tiles(), Canvas(0, 0)

    def compose(self) -> ComposeResult:
        self._paint()
        yield self._surface

    def on_resize(self) -> None:
        self._surface.fit(self.size.width)
        self._paint()

    def on_screen_resume(self) -> None:
        self._paint()

    def restyle(self) -> None:
        self._paint()
        self._surface.restyle()

    def _paint(self) -> None:
        self._canvas = menu.compose(self._chosen, *self.app.size, self.app.glyphs)
        self._surface.show(self._tiles.changes(self._canvas, math.inf)[0])

    def on_key(self, event: events.Key) -> None:
        event.stop()
        self.press(event.character if event.is_printable and event.character else event.key)

    def press(self, key: str) -> None:
        command = keys.COMMANDS.get(key, "")
        if command in _MOVES:
            place = labs.REGISTRY.index(self._chosen) + _MOVES[command]
            self._chosen = labs.REGISTRY[min(max(place, 0), len(labs.REGISTRY) - 1)]
            self._paint()
        elif key in ("enter", "g"):
            self.app.open_named(self._chosen.name, guided=key == "g")
        elif key == "t":
            self.app.take_tour()
        elif command == "palette":
            self.app.palette()
        elif command == "help":
            from inferlab.tui.screens.dialogs import HelpDialog

            self.app.push_screen(HelpDialog("inferlab", _ABOUT, {"Keys": _KEYS}))
        elif command == "quit":
            self.app.exit()

    def on_click(self, event: events.Click) -> None:
        match self._canvas.target_at(event.screen_x, event.screen_y):
            case ("key", str(key)):
                self.press(key)
            case ("lab", str(name)):
                self._chosen = labs.entry(name)
                self.press("enter")

    def on_mouse_scroll_down(self) -> None:
        self.press("down")

    def on_mouse_scroll_up(self) -> None:
        self.press("up")
