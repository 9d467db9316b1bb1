"""What each key does to a session, and the state that only a screen has: explanations, zoom, messages, the lesson."""

import math
import time
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.tui import export, keys
from inferlab.tui.figures import Explanation, Key, Span, panes
from inferlab.tui.lessons import content
from inferlab.tui.lessons.guide import Guide
from inferlab.tui.session import Session
from inferlab.tui.widgets import painting
from inferlab.tui.widgets.layout import BORDER, Box


class Controller:
    """A command that cannot act raises InputError, whose message the screen shows."""

    def __init__(self, session: Session, glyphs: str = "braille") -> None:
        self.session, self.glyphs = session, glyphs
        self.trail: list[Key] = []  # the numbers opened, each an input of the one before
        self.term = 0
        self.zoomed = False
        self.message: Span | None = None
        self._expiry = math.inf
        self.guide: Guide | None = None
        self.boxes: dict[str, Box] = {}  # where the last frame put each pane

    def say(self, text: str, role: str = "accent") -> None:
        """Show a message until the next key or, unless it is "good" or "bad" news, until it has been read."""
        self.message = Span(text, role) if text else None
        self._expiry = math.inf if role in ("good", "bad") else time.monotonic() + 3 + len(text) / 15

    def expire_message(self) -> bool:
        if expired := self.message is not None and time.monotonic() > self._expiry:
            self.message = None
        return expired

    def press(self, key: str) -> None:
        actions = {action.key: action for action in self.session.actions()}
        if key in keys.COMMANDS:
            getattr(self, keys.COMMANDS[key])()
        elif key in actions:
            self.say(self.session.act(actions[key].name))
            self._reopen()
        elif key in list("123456789")[: len(self.session.lab.views)]:
            self.show(key)
        elif len(key) == 1:
            raise InputError(f"{key} does nothing in this view; ? lists the keys")

    def click(self, target: Hashable, twice: bool) -> None:
        match target:
            case ("view", str(name)):
                self.show(name)
            case ("pane", str(name)):
                self.session.focus(name)
            case ("cell", str(name), (int(row), int(column))):
                self.trail.clear()
                self.session.focus(name, (row, column))
                if twice:
                    self.explain()

    def show(self, view: str) -> None:
        self.session.show(view)
        self.trail.clear()
        self.zoomed = False

    def set(self, values: dict[str, Any]) -> None:
        self.session.set(values)
        self.trail.clear()

    def open(self, inputs: Inputs) -> None:
        self.session.open(inputs)
        self.trail.clear()
        self.say("\n".join(self.session.track.run.notes))

    # Time

    def play(self) -> None:
        track = self.session.track
        if track.finished:
            raise InputError("this run has finished; r restarts it, and b steps back")
        track.playing = not track.playing
        if track.playing:
            self.trail.clear()
            self.session.follow()

    def step(self) -> None:
        track = self.session.track
        if track.finished:
            raise InputError("this is the last step; r restarts, and digits change the view")
        if track.waiting:
            raise InputError("waiting for the next row")
        track.playing = False
        track.advance(1)
        self._stepped()

    def back(self) -> None:
        self.session.track.playing = False
        self.session.track.back()
        self._stepped()

    def restart(self) -> None:
        self.session.restart()
        self.trail.clear()

    def faster(self) -> None:
        self._shift([speed for speed in self.session.view.timeline.speeds if speed > self.session.track.speed], "top")

    def slower(self) -> None:
        speeds = [speed for speed in self.session.view.timeline.speeds if speed < self.session.track.speed]
        self._shift(speeds[::-1], "lowest")

    def _shift(self, speeds: list[float], limit: str) -> None:
        if not speeds:
            raise InputError(f"this is the {limit} speed")
        self.session.track.speed = speeds[0]

    def _stepped(self) -> None:
        self.session.follow()
        self._reopen()

    def _reopen(self) -> None:
        """An open explanation moves with the cursor."""
        if self.trail:
            key = self.session.selected(self.session.focused(self.session.layout()))
            self.trail, self.term = [key] if key else [], 0

    # The cursor

    def left(self) -> None:
        self._move(0, -1)

    def right(self) -> None:
        self._move(0, 1)

    def up(self) -> None:
        self._move(-1, 0)

    def down(self) -> None:
        self._move(1, 0)

    def page_up(self) -> None:
        self._page(-1)

    def page_down(self) -> None:
        self._page(1)

    def home(self) -> None:
        self._move(-(10**9), -(10**9))

    def end(self) -> None:
        self._move(10**9, 10**9)

    def _page(self, direction: int) -> None:
        if self.guide:
            self.guide.scroll += 3 * direction
        else:
            self._move(10 * direction, 0)

    def _move(self, down: int, right: int) -> None:
        if explanation := self.explanation():
            self.term = max(min(self.term + down + right, len(explanation.terms) - 1), 0)
            return
        pane = self.session.focused(self.session.layout())
        if 0 in painting.shape(pane.figure):
            raise InputError("this pane has no cursor; Tab goes to the next")
        *_, width, height = self.boxes.get(pane.name, (0, 0, 80, 20))
        inner = width - BORDER[0], height - BORDER[1]
        cursor = painting.clamped(pane.figure, self.session.cursor(pane), *inner)
        self.session.focus(pane.name, painting.moved(pane.figure, cursor, down, right, *inner))

    def next_pane(self, direction: int = 1) -> None:
        layout = self.session.layout()
        names = [pane.name for pane in panes(layout)]
        if len(names) == 1:
            raise InputError("this view has one pane; digits change the view")
        self.trail.clear()
        self.session.focus(names[(names.index(self.session.focused(layout).name) + direction) % len(names)])

    def previous_pane(self) -> None:
        self.next_pane(-1)

    def zoom(self) -> None:
        self.zoomed = not self.zoomed

    # Explanations

    def explanation(self) -> Explanation | None:
        return self.session.explain(self.trail[-1]) if self.trail else None

    def explain(self) -> None:
        if explanation := self.explanation():
            key = explanation.terms[self.term].key if explanation.terms else None
            problem = "that input is a plain number, with no formula behind it; Esc goes back"
        else:
            key = self.session.selected(self.session.focused(self.session.layout()))
            problem = "there is no number to explain here; the arrows and Tab move to one"
        if key is None:
            raise InputError(problem)
        self.session.explain(key)
        self.session.track.playing = False
        self.trail.append(key)
        self.term = 0

    def escape(self) -> bool:
        """Close the innermost thing that is open. False if there is none."""
        if self.trail:
            self.trail.pop()
            self.term = 0
        elif self.zoomed:
            self.zoomed = False
        elif self.guide:
            self.guide = None
            self.say("Your place in the lesson is saved; g resumes it.")
        else:
            return False
        return True

    def export(self) -> None:
        folder = export.export_view(self.session, Path.cwd(), self.glyphs)
        reopen = "Replay it, without what you changed on the way," if self.session.track.steered else "Reopen"
        self.say(f"Saved in {folder}\n{reopen} with: {self.session.command()}", "good")

    # The lesson

    def teach(self, lesson: content.Lesson) -> None:
        self.guide = Guide(lesson, self.session)
        self.trail.clear()

    def go_on(self) -> None:
        if self.guide is None:
            self.teach(content.named(self.session.lab.name))
        else:
            self._lesson("go_on")

    def hint(self) -> None:
        self._lesson("hint")

    def skip(self) -> None:
        self._lesson("skip")

    def revisit(self) -> None:
        self._lesson("revisit")

    def submit(self, answer: str) -> None:
        self._lesson("answer", answer)

    def _lesson(self, command: str, *arguments: str) -> None:
        if self.guide is None:
            raise InputError("that key belongs to lessons; g starts this lab's")
        before = self.guide.index
        getattr(self.guide, command)(*arguments)
        if self.guide.index != before:
            self.trail.clear()
            self.zoomed = False
        if self.guide.complete:
            self.guide = None
            self.say("Lesson complete. The lab is yours; Esc goes to the home screen.", "good")
