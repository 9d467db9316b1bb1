"""Random keys, clicks, resizes and extreme settings in every lab and its lesson, through the real app.

MONKEY_EVENTS sets how many events each lab gets, and MONKEY_SEED which ones.
"""

import math
import os
import random
import traceback

import pytest
from support import running
from textual.events import Resize
from textual.geometry import Size

from inferlab.core.errors import InputError
from inferlab.core.experiments import settings as options
from inferlab.tui import export, frame, keys, labs, player
from inferlab.tui.screens.lab import LabScreen

EVENTS, SEED = int(os.environ.get("MONKEY_EVENTS", "60")), os.environ.get("MONKEY_SEED", "0")
BURST = 20
SIZES = [(80, 24), (120, 36), (60, 18), (30, 8), (200, 60), (81, 19)]
TEXTS = ["", " ", "[bold red]x[/]", "\x1b[2J", "=1+1", "日本語", "*" * 200, "0", "-1", "1e308", "nan", "a,b;c=d"]
RARE = ("quit", "palette", "help", "open", "settings", "export", "restart", "escape")


def extreme(generator, field, default):
    if field.choices or field.kind is bool:
        return generator.choice(field.choices or ("yes", "no"))
    if field.kind is str:
        text = options.spelled(default)
        return generator.choice([*TEXTS, text[:-1], text[1:], text * 2])
    low, high = max(field.low, -1e12), min(field.high, 1e12)
    value = generator.choice([low, low, high, low + 1, math.nextafter(low, high), "x"])
    return generator.choice(["", f"{value}", f"{value},{value}"]) if field.many else value


async def misbehave(app, generator, lab):
    """One event."""
    screen, draw = app.app.screen, generator.random()
    if not isinstance(screen, LabScreen):
        if len(app.app.screen_stack) == 1:
            app.app.open_named(lab.name, guided=draw < 0.5)
        else:  # Enter is left out, since in the palette it could quit or open another lab
            app.send(generator.choice(["escape", "escape", "down", "right", "tab", "9"]))
        await app.pilot.pause(0)
    elif draw < 0.02:
        size = Size(*generator.choice(SIZES))
        app.app._driver._size = tuple(size)
        app.app.post_message(Resize(size, size))
    elif draw < 0.05:
        name, field = generator.choice(list(options.fields(lab.settings).items()))
        change = {name: extreme(generator, field, getattr(lab.settings, name))}
        change = change if draw < 0.04 else {"preset": generator.choice(["default", *lab.presets])}
        screen.player.submit(lambda control: control.set(change))
    elif draw < 0.1:
        target = screen.player.canvas.target_at(generator.randrange(120), generator.randrange(1, 30))
        screen.player.submit(lambda control: control.click(target, twice=draw < 0.07))
    elif draw < 0.13:
        app.send(generator.choice([binding.keys[0] for binding in keys.TABLE if binding.command in RARE[1:]]))
        await app.settle()
    else:
        common = [binding.keys[0] for binding in keys.TABLE if binding.command not in RARE]
        own = [action.key for view in lab.views for action in view.timeline.actions]
        digits = [str(digit + 1) for digit in range(len(lab.views))]
        app.send(generator.choice(generator.choice([common, common, ["n", "enter", "right"], own or digits, digits])))


@pytest.mark.parametrize("name", [lab.name for lab in labs.REGISTRY])
async def test_nothing_crashes_sticks_or_goes_stale(name, monkeypatch):
    failures, describe = {}, player._described

    def record(error):
        if not isinstance(error, InputError):
            failures[repr(error)[:60]] = "".join(traceback.format_exception(error, limit=-4))
        return describe(error)

    monkeypatch.setattr(player, "_described", record)
    monkeypatch.setattr(export, "can_draw_pictures", lambda: False)
    lab, generator = labs.load(name), random.Random(f"{name} {SEED}")
    async with running(name) as app:
        for count in range(1, EVENTS + 1):
            await misbehave(app, generator, lab)
            if count % BURST == 0:
                await app.settle()
        await app.settle()
        while not isinstance(app.app.screen, LabScreen) or app.app.screen.focused:
            app.app.open_named(name) if len(app.app.screen_stack) == 1 else app.send("escape")
            await app.settle()
        await app.pilot.resize_terminal(100, 30)
        fresh = []

        def pause_and_paint(control):
            control.session.track.playing = False
            fresh.append(frame.compose(control, 100, 30).text())

        app.app.screen.player.submit(pause_and_paint)
        shown = await app.settle()
    assert not failures, "\n".join(failures.values())
    assert shown.replace(" ", "") == fresh[0].replace(" ", "")  # a wide character may be moved along by a cell
