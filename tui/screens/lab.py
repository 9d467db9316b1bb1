"""The one lab screen. It forwards keys to the player's thread, shows its frames, and opens dialogs."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input, Label

from inferlab.core.errors import InputError
from inferlab.core.experiments import settings as options
from inferlab.core.experiments.run import Inputs
from inferlab.tui import keys, labs
from inferlab.tui.controller import Controller
from inferlab.tui.glyphs import safe
from inferlab.tui.lessons.content import Lesson
from inferlab.tui.player import Command, Player
from inferlab.tui.screens.dialogs import ChoiceDialog, HelpDialog
from inferlab.tui.screens.settings import SettingsDialog
from inferlab.tui.session import Session
from inferlab.tui.widgets.surface import Surface
from inferlab.tui.widgets.tiles import Cells

if TYPE_CHECKING:
    from inferlab.tui.app import InferlabApp


@dataclass(frozen=True)
class Opening:
    """Which lab to open, and how."""

    lab: str
    values: Mapping[str, Any] = field(default_factory=dict)
    inputs: Inputs = field(default_factory=Inputs)
    view: str | None = None
    step: int = 0
    paused: bool = False
    guided: bool = False
    lesson: Lesson | None = None
    jobs: int | None = None
    must_open: bool = False  # from the command line, bad input ends the program with its message

    def controller(self, progress: Callable[[str], None]) -> Controller:
        session = Session(labs.load(self.lab), self.values, self.inputs, progress, self.jobs)
        control = Controller(session)
        session.show(self.view or "1")
        session.seek(self.step)
        session.track.playing &= not self.paused
        control.say("\n".join(session.track.run.notes))
        if self.lesson:
            control.teach(self.lesson)
        elif self.guided:
            try:
                control.go_on()
            except InputError as error:
                control.say(str(error), "warn")
        return control


@dataclass
class _Painted(Message):
    cells: Cells


class LabScreen(Screen[None], inherit_bindings=False):
    app: "InferlabApp"
    AUTO_FOCUS = ""

    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self._opening = opening
        self.player = Player(opening.controller, lambda cells: self.post_message(_Painted(cells)), self.app.glyphs)
        self._surface = Surface(self.app.style_of)
        self._entry, self._prompt = Input(compact=True, select_on_focus=False), Label(id="prompt")
        self._waiting = Label(id="waiting")
        self._on_entry: tuple[Callable[[str], Command], bool] | None = None  # what typed text does; at each key?
        self._held: list[events.Key] | None = None  # keys typed before the player has decided what the last one opens
        self._last_frame = 0.0

    def compose(self) -> ComposeResult:
        self._entry.cursor_blink = self._entry.can_focus = False
        yield self._surface
        yield Horizontal(self._prompt, self._entry, id="entry")
        yield self._waiting

    def on_mount(self) -> None:
        self.player.size = self.app.size.width, self.app.size.height
        self.player.thread.start()
        self.set_interval(0.25, self._watch)

    def on_unmount(self) -> None:
        self.player.stop()

    def on_resize(self) -> None:
        self._surface.fit(self.size.width)
        self.player.size = self.size.width, self.size.height
        self.player.redraw()

    def on_screen_suspend(self) -> None:
        self.player.hidden = True

    def on_screen_resume(self) -> None:
        self.player.hidden = False
        self.player.redraw()

    def restyle(self) -> None:
        self.player.glyphs = self.app.glyphs
        self.player.redraw()
        self._surface.restyle()

    def on__painted(self, message: _Painted) -> None:
        if self.player.failure and self._opening.must_open:
            self.app.fail(self.player.failure.text)
        self._last_frame = time.monotonic()
        self._surface.show(message.cells)
        self._watch()

    def _watch(self) -> None:
        """Say so when the player has been silent for a while."""
        since = self.player.busy_since
        waiting = since is not None and time.monotonic() - max(since, self._last_frame) > 0.7
        if waiting != self._waiting.display:
            self._waiting.update("Working. A first run compiles for a few seconds. Esc leaves.")
            self._waiting.display = waiting

    # Keys and the mouse

    def on_key(self, event: events.Key) -> None:
        if self._on_entry:
            if event.key == "escape":
                self._close_entry()
            elif self.focused is not self._entry:  # typed ahead, before the box had the focus
                self._type(event)
            return
        event.stop()
        if self._held is not None and event.key != "escape" and not self._waiting.display:
            self._held.append(event)
        else:
            self.press(event.character if event.is_printable and event.character else event.key)

    def _type(self, event: events.Key) -> None:
        if event.key == "enter":
            self.on_input_submitted()
        elif event.is_printable and event.character:
            self._entry.insert_text_at_cursor(event.character)

    def press(self, key: str) -> None:
        command, control = keys.COMMANDS.get(key, ""), self.player.control
        if command == "quit":
            self.app.exit()
        elif command == "escape" and (control is None or self._waiting.display):
            self.dismiss()
        elif command in ("escape", "settings", "open", "answer", "help", "palette"):
            self._ask(getattr(self, f"_{command}"))
        elif control and any(
            a.key == key and a.edits for view in control.session.lab.views for a in view.timeline.actions
        ):
            self._ask(partial(self._edit, key))
        else:
            self.player.submit(lambda control: control.press(key))

    def _ask(self, decide: Callable[[Controller], Callable[[], object] | None]) -> None:
        """Let the player, in its turn, decide what the screen should do. Keys wait until it has."""

        def command(control: Controller) -> None:
            then = None
            try:
                then = decide(control)
            finally:
                self.call_later(self._decided, then)

        if self.player.failure is None:
            self._held = self._held or []
            self.player.submit(command)

    def _decided(self, then: Callable[[], object] | None) -> None:
        held, self._held = self._held or [], None
        if then and self.is_current:
            then()
        for event in held:
            if self.app.screen is self:
                self._type(event) if self._on_entry else self.on_key(event)
            else:
                self.app.simulate_key(event.key)

    def on_click(self, event: events.Click) -> None:
        match target := self.player.canvas.target_at(event.screen_x, event.screen_y):
            case ("key", str(key)):
                self.press(key)
            case _ if target and not self._on_entry:
                self.player.submit(lambda control: control.click(target, event.chain > 1))

    def on_mouse_scroll_down(self) -> None:
        self.press("down")

    def on_mouse_scroll_up(self) -> None:
        self.press("up")

    # Each of these runs on the player's thread, and returns what the screen should then do.

    def _escape(self, control: Controller) -> Callable[[], object] | None:
        return None if control.escape() else self.dismiss

    def _settings(self, control: Controller) -> Callable[[], object]:
        lab, settings = control.session.lab, control.session.settings

        def apply(changes: dict[str, Any] | None) -> None:
            if changes:
                self.player.submit(lambda control: control.set(changes))

        return lambda: self.app.push_screen(SettingsDialog(lab, settings), apply)

    def _help(self, control: Controller) -> Callable[[], object]:
        lab = control.session.lab
        sections = {
            "Views": [(str(digit), f"{view.name}: {view.title}") for digit, view in enumerate(lab.views, start=1)],
            "Keys of this view": [(action.key, action.help) for action in control.session.actions()],
            "Keys of every lab": [(binding.shown, binding.help) for binding in keys.TABLE],
            "Your files": [("FILE" if role == "file" else f"--{role}", text) for role, text in lab.inputs.items()],
        }
        return lambda: self.app.push_screen(HelpDialog(labs.entry(lab.name).title, lab.about, sections))

    def _palette(self, control: Controller) -> Callable[[], object]:
        lab = control.session.lab
        named = [(f"View: {view.title}", str(digit), str(digit)) for digit, view in enumerate(lab.views, start=1)]
        named += [(action.help, action.key, action.key) for action in control.session.actions()]
        named += [(binding.help, binding.keys[0], binding.shown) for binding in keys.TABLE]
        commands = [(name, partial(self.press, key), f"Key: {shown}") for name, key, shown in named]
        commands += [
            (f"Preset: {name}", partial(self._use, {"preset": name}), "Replaces the settings") for name in lab.presets
        ]
        return partial(self.app.palette, commands)

    def _use(self, values: dict[str, Any]) -> None:
        self.player.submit(lambda control: control.set(values))

    def _open(self, control: Controller) -> Callable[[], object]:
        roles, current = dict(control.session.lab.inputs), control.session.inputs
        if not roles:
            raise InputError("this lab makes its own data, and takes no file; s changes its settings")
        from inferlab.tui.screens.picker import FilePicker

        def use(role: str, path: Path | None) -> None:
            if path:
                kept = getattr(current, role) if role in control.session.lab.several else ()
                changes: dict[str, Any] = {role: (*kept, path)}
                self.player.submit(lambda control: control.open(dataclasses.replace(current, **changes)))

        def pick(role: str | None) -> None:
            if role == "bundled":
                self.player.submit(lambda control: control.open(Inputs()))
            elif role:
                self.app.push_screen(FilePicker(title=roles[role]), partial(use, role))

        choices = roles | ({"bundled": "Go back to the bundled data"} if current != Inputs() else {})
        if len(choices) == 1:
            return partial(pick, *choices)
        return lambda: self.app.push_screen(ChoiceDialog("Open", choices), pick)

    def _answer(self, control: Controller) -> Callable[[], object]:
        if control.guide is None or not control.guide.step.asks:
            raise InputError("there is no question to answer" + ("" if control.guide else "; g starts the lesson"))
        return partial(self._open_entry, "Your answer", "", lambda text: lambda control: control.submit(text), False)

    def _edit(self, key: str, control: Controller) -> Callable[[], object] | None:
        name = next((action.edits for action in control.session.actions() if action.key == key), "")
        if not name:
            control.press(key)
            return None
        settings = control.session.settings
        field, text = options.fields(settings)[name], options.spelled(getattr(settings, name))
        live = field.live and field.kind is str and not field.many
        return partial(self._open_entry, name, text, lambda text: lambda control: control.set({name: text}), live)

    # The one-line box

    def _open_entry(self, prompt: str, text: str, command: Callable[[str], Command], live: bool) -> None:
        self._prompt.update(f"{prompt} ›")
        with self._entry.prevent(Input.Changed):
            self._entry.value = safe(text)
        self._entry.cursor_position = len(text)
        self._on_entry = command, live
        self.query_one("#entry").display = self._entry.can_focus = True
        self.set_focus(self._entry)

    def _close_entry(self) -> None:
        self._on_entry = None
        self.query_one("#entry").display = self._entry.can_focus = False
        self.set_focus(None)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._on_entry and self._on_entry[1]:
            self.player.submit(self._on_entry[0](event.value))

    def on_input_submitted(self) -> None:
        if self._on_entry:
            self.player.submit(self._on_entry[0](self._entry.value))
            self._close_entry()
