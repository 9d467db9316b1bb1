"""Small dialogs: help, and a choice from a list."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option


class HelpDialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,question_mark,q", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, title: str, about: str, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        super().__init__()
        self._heading, self._about, self._sections = title, about, sections

    def compose(self) -> ComposeResult:
        parts: list[str | tuple[str, str]] = [self._about]
        for heading, rows in self._sections.items():
            parts += [(f"\n\n{heading}", "bold")] * bool(rows)
            for key, text in rows:
                parts += [(f"\n{key:>10}  ", "bold $accent"), text]
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = self._heading, "↑↓ scroll · Esc close"
            yield Static(Content.assemble(*parts))

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)


class ChoiceDialog(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss")]

    def __init__(self, title: str, choices: Mapping[str, str]) -> None:
        super().__init__()
        self._heading, self._choices = title, choices

    def compose(self) -> ComposeResult:
        menu = OptionList(*(Option(Content(text), id=name) for name, text in self._choices.items()), classes="dialog")
        menu.border_title, menu.border_subtitle = self._heading, "Enter choose · Esc close"
        yield menu

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)
