"""The settings form, generated from a lab's settings dataclass."""

from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from inferlab.core.errors import InputError
from inferlab.core.experiments import settings as options
from inferlab.tui.glyphs import safe
from inferlab.tui.lab import Lab
from inferlab.tui.session import configured


class _Choice(Static, can_focus=True):
    """One of a few values, changed with the arrows, Space or a click."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("right,l,space", "turn(1)"), Binding("left,h", "turn(-1)")]

    def __init__(self, choices: tuple[str, ...], value: str, name: str) -> None:
        super().__init__(name=name, classes="value")
        self._choices, self.value = choices, value

    def render(self) -> Content:
        return Content(f"‹ {self.value} ›")

    def action_turn(self, direction: int) -> None:
        place = self._choices.index(self.value) if self.value in self._choices else min(-direction, 0)
        self.value = self._choices[(place + direction) % len(self._choices)]
        self.refresh()
        if self.name == "preset":
            self.query_ancestor(SettingsDialog).use_preset(self.value)

    def on_click(self) -> None:
        self.action_turn(1)


class SettingsDialog(ModalScreen[dict[str, Any]]):
    """Dismissed with the values that changed."""

    AUTO_FOCUS = ".value"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("enter", "apply", priority=True),
        Binding("down", "app.focus_next", priority=True),
        Binding("up", "app.focus_previous", priority=True),
    ]

    def __init__(self, lab: Lab, settings: Any) -> None:
        super().__init__()
        self._lab, self._settings, self._fields = lab, settings, options.fields(settings)
        self._editors: dict[str, Input | _Choice] = {}

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Settings", "↑↓ move · ←→ choose · Enter apply · Esc cancel"
            with VerticalScroll(can_focus=False, id="fields"):
                if self._lab.presets:
                    yield self._row("preset", self._preset(), "")
                for name, field in self._fields.items():
                    text = options.spelled(getattr(self._settings, name))
                    if not field.many and (field.choices or field.kind is bool):
                        self._editors[name] = _Choice(field.choices or ("yes", "no"), text, name)
                    else:
                        self._editors[name] = editor = Input(safe(text), name=name, compact=True, classes="value")
                        editor.cursor_blink = False
                    yield self._row(name, self._editors[name], "acts live" if field.live else "restarts")
            yield Static(id="explanation", markup=False)

    def _preset(self) -> _Choice:
        names = tuple(self._lab.presets)
        names = names if {} in self._lab.presets.values() else ("default", *names)
        same = (name for name in names if configured(self._lab, None, {"preset": name}) == self._settings)
        return _Choice(names, next(same, "custom"), "preset")

    def _row(self, name: str, editor: Input | _Choice, effect: str) -> Horizontal:
        return Horizontal(Label(name, classes="name"), editor, Label(effect, classes="effect"), classes="field")

    def use_preset(self, preset: str) -> None:
        settings = configured(self._lab, None, {"preset": preset})
        for name, editor in self._editors.items():
            editor.value = options.spelled(getattr(settings, name))
            editor.refresh()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        field = self._fields.get(event.widget.name or "")
        if field is None:
            self._explain("Fills in all the fields below.")
        else:
            self._explain(field.help if field.kind is str and not field.choices else f"{field.help} ({field.expected})")

    def action_apply(self) -> None:
        changes = {}
        for name, editor in self._editors.items():
            try:
                if editor.value != safe(options.spelled(getattr(self._settings, name))):
                    changes[name] = self._fields[name].parse(editor.value)
            except InputError as error:
                editor.focus()
                self.call_after_refresh(self._explain, str(error), True)
                return
        try:
            options.changed(self._settings, changes)
        except InputError as error:
            self._explain(str(error), wrong=True)
        else:
            self.dismiss(changes)

    def _explain(self, text: str, wrong: bool = False) -> None:
        explanation = self.query_one("#explanation", Static)
        explanation.update(safe(text))
        explanation.set_class(wrong, "wrong")
