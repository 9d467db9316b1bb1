"""The Textual app: themes, glyphs and the way between screens."""

import asyncio
import signal
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import resources
from typing import TYPE_CHECKING, Any, ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.filter import LineFilter

from inferlab.core.errors import InputError
from inferlab.tui import glyphs as glyph_sets
from inferlab.tui import labs, store, themes
from inferlab.tui.screens.home import HomeScreen

if TYPE_CHECKING:
    from inferlab.tui.screens.lab import Opening

Entry = tuple[str, Any, str]  # a palette command: its name, what it calls, and its help


class _Harmless(LineFilter):
    """No widget, ours or a library's, may pass on an escape sequence, such as one in a file's name."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [segment._replace(text=glyph_sets.without_controls(segment.text)) for segment in segments]


class _Ascii(LineFilter):
    def __init__(self) -> None:
        super().__init__()
        self._everything = not glyph_sets.utf8_terminal()

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [segment._replace(text=glyph_sets.to_ascii(segment.text, self._everything)) for segment in segments]


_HARMLESS = _Harmless()


class InferlabApp(App[None]):
    TITLE = "inferlab"
    CSS = resources.files("inferlab.assets").joinpath("app.tcss").read_text(encoding="utf-8")
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, opening: "Opening | None" = None, glyphs: str | None = None, theme: str | None = None) -> None:
        super().__init__(ansi_color=True)  # so that palette colours go out as their short codes
        self._opening, self._ascii, preferences = opening, _Ascii(), store.read("preferences")
        self.glyphs: str = glyphs or (store.glyphs() if glyph_sets.utf8_terminal() else "ascii")
        for known in themes.THEMES.values():
            self.register_theme(known)
        self.theme = theme or ("light" if preferences.get("theme") == "light" else "dark")
        self.animation_level = "none"
        self.failure = ""
        self._asked = {name: value for name, value in (("glyphs", glyphs), ("theme", theme)) if value}

    def get_default_screen(self) -> HomeScreen:
        return HomeScreen()

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = [*super().get_line_filters(), _HARMLESS]
        return [*filters, self._ascii] if self.glyphs == "ascii" else filters

    def on_mount(self) -> None:
        # SIGTERM leaves in order, to restore the terminal. SIGHUP is left to kill: there is no terminal to restore,
        # Textual's orderly exit can block for ever on writing to it, and progress is saved at every step.
        if not self.is_headless and sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit, None, 128 + signal.SIGTERM)
        if self._asked:
            self._remember(self._asked)
        if self._opening:
            self.open_lab(self._opening)

    def style_of(self, role: str) -> Style:
        many = self.console.color_system in ("256", "truecolor")
        return themes.style(role, self.current_theme.dark, many, self.no_color or self.glyphs == "ascii")

    def open_lab(self, opening: "Opening") -> None:
        from inferlab.tui.screens.lab import LabScreen

        if len(self.screen_stack) > 1:
            self.switch_screen(LabScreen(opening))
        else:
            self.push_screen(LabScreen(opening))

    def fail(self, message: str) -> None:
        """End the program as a command does on bad input."""
        self.failure = message
        self.exit()

    def open_named(self, name: str, guided: bool = False) -> None:
        from inferlab.tui.screens.lab import Opening

        self.open_lab(Opening(name, guided=guided))

    def take_tour(self) -> None:
        from inferlab.tui.lessons import content
        from inferlab.tui.screens.lab import Opening

        tour = content.named("tour")
        self.open_lab(Opening(tour.lab, lesson=tour))

    def palette(self, commands: Iterable[Entry] = ()) -> None:
        """Search the given commands, and those that work anywhere."""
        everywhere: list[Entry] = [
            ("Take the two-minute tour", self.take_tour, "The keys that every lab shares"),
            *((f"Theme: {name}", partial(self.choose, theme=name), "Remembered") for name in themes.THEMES),
            *((f"Glyphs: {name}", partial(self.choose, glyphs=name), "Remembered") for name in glyph_sets.SETS),
            *((f"Lab: {lab.name}", partial(self.open_named, lab.name), lab.title) for lab in labs.REGISTRY),
        ]
        self.search_commands([*commands, *everywhere], "Type to search")

    def choose(self, **preference: str) -> None:
        self.theme = preference.get("theme", self.theme)
        self.glyphs = preference.get("glyphs", self.glyphs)
        self._remember(preference)
        for screen in self.screen_stack:
            for widget in screen.walk_children(with_self=True):
                widget.refresh()
            getattr(screen, "restyle", lambda: None)()

    def _remember(self, preference: dict[str, str]) -> None:
        try:
            store.update("preferences", lambda stored: stored.update(preference))
        except InputError as error:
            self.notify(glyph_sets.safe(str(error)), severity="warning", markup=False)
