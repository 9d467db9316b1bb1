"""Helpers for driving labs, with the real app (`running`) or without it (`Bench`)."""

import asyncio
import math
import time
from contextlib import asynccontextmanager
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from inferlab.tui import frame
from inferlab.tui.app import InferlabApp
from inferlab.tui.figures import Term, panes
from inferlab.tui.screens.lab import LabScreen, Opening

ROOT = Path(__file__).parent.parent


def validation(name):
    """A real file that may not be committed; the test is skipped where it is absent."""
    path = ROOT.parent / "shared" / "data" / "validation" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside this checkout")
    return path


def evaluated(explanation):
    """Work out an explanation's filled-in formula."""
    terms = {
        f"v{place}": np.float64(part.value) for place, part in enumerate(explanation.parts) if isinstance(part, Term)
    }
    source = "".join(f"v{place}" if isinstance(part, Term) else part for place, part in enumerate(explanation.parts))
    functions = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": abs}
    functions |= {"max": lambda *v: reduce(max, v), "min": lambda *v: reduce(min, v)}
    with np.errstate(all="ignore"):
        return float(eval(source.replace("×", "*").replace("^", "**"), {"__builtins__": {}}, terms | functions))


def check_explanation(session, key, depth=2):
    """The formula gives the number, and so do those of its inputs."""
    explanation = session.explain(key)
    assert explanation.meaning
    if explanation.parts and not math.isnan(explanation.value):
        assert evaluated(explanation) == pytest.approx(explanation.value, rel=1e-6, abs=1e-12), key
    for term in explanation.terms[:12]:
        if term.key and depth:
            opened = check_explanation(session, term.key, depth - 1)
            assert opened.value == pytest.approx(term.value, rel=1e-9, nan_ok=True), (key, term.key)
    return explanation


class Bench:
    """A lab's keys and frames with no Textual and no thread: quick, and exactly repeatable."""

    def __init__(self, lab, size=(80, 24), glyphs="braille", **opening):
        self.control, self.size = Opening(lab, **opening).controller(lambda message: None), size
        self.control.glyphs, self.session = glyphs, self.control.session

    def press(self, *keys):
        for key in keys:
            frame.compose(self.control, *self.size)
            self.control.message = None
            self.control.press(key)
        return self.text

    def figure(self, name):
        frame.compose(self.control, *self.size)  # the layout depends on the size
        return next(pane.figure for pane in panes(self.session.layout()) if pane.name == name)

    @property
    def text(self):
        return frame.compose(self.control, *self.size).text()


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        """What the terminal shows."""
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def control(self):
        return next(screen for screen in self.app.screen_stack if isinstance(screen, LabScreen)).player.control

    async def until(self, condition, seconds=120):
        """Wait for some text to show, or for a function to be true."""
        deadline = time.monotonic() + seconds
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, f"waited in vain for {condition!r}:\n{self.text}"
            await asyncio.sleep(0.01)
        return self.text

    async def settle(self):
        """Wait until the player has drawn all that was asked of it."""
        for _ in range(2):
            await self.pilot.pause(0)
            await self.until(lambda: not isinstance(self.app.screen, LabScreen) or self.app.screen.player.idle)
        await self.pilot.pause(0)
        return self.text

    def send(self, key):
        if len(key) == 1 or key == "space":
            self._character(" " if key == "space" else key)
        else:
            self.app.simulate_key(key)

    async def press(self, *keys):
        """Textual's key names, or single characters. Returns the screen afterwards."""
        for key in keys:
            self.send(key)
            await self.settle()
        return self.text

    async def type(self, text):
        for character in text:
            self._character(character)
        return await self.settle()

    def _character(self, character):
        from textual.events import Key
        from textual.keys import _character_to_key

        self.app.post_message(Key(_character_to_key(character), character))

    async def press_named(self, key):
        """A key's name or one character, or else text to type: the entries of a lesson's `solution`."""
        from textual.keys import Keys

        return await (self.press(key) if key in {known.value for known in Keys} else self.type(key))


@asynccontextmanager
async def running(lab=None, size=(80, 24), glyphs=None, **opening):
    """The real app, on the home screen or in a lab; `opening` has the fields of `Opening`."""
    app = InferlabApp(Opening(lab, **opening) if lab else None, glyphs)
    async with app.run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver
