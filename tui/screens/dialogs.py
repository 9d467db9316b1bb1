"""Small dialogs: help, and a choice from a list."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.table import Column, Table
from rich.text import Text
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
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = self._heading, "↑↓ scroll · Esc close"
            yield Static(Content(self._about))
            for heading, rows in self._sections.items():
                if rows:
                    yield Static(Content(heading), classes="heading")
                    yield Static(self._table(rows))

    def _table(self, rows: Sequence[tuple[str, str]]) -> Table:
        table = Table.grid(Column(justify="right", width=10), Column(), padding=(0, 2))
        for key, text in rows:
            table.add_row(Text(key, f"bold {self.app.current_theme.accent}"), Text(text))
        return table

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
