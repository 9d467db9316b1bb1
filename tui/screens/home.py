"""The home screen: what there is, and where to begin. It loads nothing numerical."""

from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from inferlab.tui import labs
from inferlab.tui.lessons import progress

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
_ABOUT = (
    "Each lab runs a real algorithm. Pause it, step back, and press Enter on a number to see the formula that made "
    "it. Press o in a lab to use your own file.\n\nIf charts look like empty boxes, your font has no Braille: press : "
    "and choose Glyphs: block. For the shell commands, run inferlab --help."
)


class HomeScreen(Screen[None]):
    app: "InferlabApp"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "move(1)"),
        Binding("k", "move(-1)"),
        Binding("g", "guide"),
        Binding("t", "tour"),
        Binding("question_mark", "help"),
        Binding("colon", "palette"),
        Binding("q", "app.quit"),
    ]

    def compose(self) -> ComposeResult:
        yield Static("[b $accent]inferlab[/]  a laboratory for probabilistic machine learning", classes="bar")
        with Horizontal():
            yield OptionList(id="labs")
            yield Static(id="detail")
        hints = (
            ("Enter", "open"),
            ("g", "guided lesson"),
            ("t", "tour"),
            (":", "commands"),
            ("?", "help"),
            ("q", "quit"),
        )
        yield Static("  ".join(f"[b $accent]{key}[/] {label}" for key, label in hints), classes="bar")

    def on_mount(self) -> None:
        self.query_one(OptionList).border_title = "Labs"
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        menu, group = self.query_one(OptionList), ""
        options, highlighted = [], menu.highlighted
        for lab in labs.REGISTRY:
            if lab.group != group:
                group = lab.group
                options.append(Option(Content.styled(group, "bold $accent"), disabled=True))
            mark = {"done": "✓", "begun": "›"}.get(progress.status(lab.name)[0], " ")
            options.append(Option(Content.assemble(f"{mark} ", (f"{lab.name:<12}", "bold"), lab.title), id=lab.name))
        menu.set_options(options)
        menu.highlighted = highlighted or 1

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        lab, detail = labs.entry(event.option.id or ""), self.query_one("#detail", Static)
        detail.border_title = lab.name
        _, lesson = progress.status(lab.name)
        parts: list[str | tuple[str, str]] = [(lab.title, "bold"), f"\n\n{lab.summary}\n\n"]
        parts += [(f"{lesson}\n\n", "$success")]
        if not progress.begun():
            parts += [
                ("New here?\n", "bold $warning"),
                "Press t for a\ntwo-minute tour.",
            ]
        detail.update(Content.assemble(*parts))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.app.open_named(event.option.id or "")

    def action_move(self, direction: int) -> None:
        menu = self.query_one(OptionList)
        (menu.action_cursor_down if direction > 0 else menu.action_cursor_up)()

    def action_guide(self) -> None:
        if option := self.query_one(OptionList).highlighted_option:
            self.app.open_named(option.id or "", guided=True)

    def action_tour(self) -> None:
        self.app.take_tour()

    def action_palette(self) -> None:
        self.app.palette()

    def action_help(self) -> None:
        from inferlab.tui.screens.dialogs import HelpDialog

        self.app.push_screen(HelpDialog("inferlab", _ABOUT, {"Keys": _KEYS}))
