"""The home screen, the lab screen and its dialogs, in the real app."""

import csv
import json
import math
import shlex
import threading
from itertools import takewhile
from pathlib import Path

import pytest
from support import Bench, running

from inferlab.core.errors import InputError
from inferlab.core.experiments import messages
from inferlab.core.experiments.run import Inputs
from inferlab.tui import keys, labs, store
from inferlab.tui.cli import launch
from inferlab.tui.lessons import content, progress
from inferlab.tui.screens.home import HomeScreen
from inferlab.tui.widgets import preview
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.tiles import Tiles


async def test_home_opens_a_lab_and_leaving_stops_it():
    async with running() as app:
        assert "Train HMMs on English text" in app.text and "New here?" in app.text
        assert "Fill a trellis" in await app.press("j")
        await app.press("enter")
        await app.until("Forward messages")
        thread = app.app.screen.player.thread
        await app.press(" ", "escape")
        await app.until(lambda: isinstance(app.app.screen, HomeScreen) and not thread.is_alive())


async def test_home_shows_each_lab_with_a_picture_its_lesson_and_a_command(cli):
    async with running(size=(120, 36)) as app:
        assert "Can a model discover vowels?" in app.text and "inferlab fit hmm FILE" in app.text
        for entry in labs.REGISTRY:
            rows = ["".join(text for text, _ in row) for row in preview.pictures("braille")[entry.name][1]]
            assert all(row in app.text for row in rows), entry.name
            await app.press("j")
    for words in (entry.command.split() for entry in labs.REGISTRY if entry.command):
        usage = cli(*takewhile(str.islower, words[:2]), "--help").out
        assert usage and all(word in usage for word in words if word.startswith("--")), words


async def test_home_takes_the_mouse_and_scrolls_to_the_last_lab():
    async with running() as app:
        assert "pendulum" not in app.text and "The motor is too weak" in await app.press("end")
        await app.press("home")
        await app.pilot.click(offset=(6, app.text[: app.text.index("sprt")].count("\n")))
        await app.until("? help")
        await app.settle()
        assert app.control.session.lab.name == "sprt"


async def test_a_new_user_is_offered_the_tour_once():
    async with running() as app:
        assert "two-minute tour" in app.text
        await app.press("t")
        await app.until("1/6 Welcome")
        await app.press("escape", "escape")
        assert "two-minute" not in await app.until("Labs")


async def test_playing_pausing_and_keys_that_cannot_act():
    async with running("messages") as app:
        assert "y does nothing in this view" in await app.press("y")
        assert "This is the first step" in await app.press("b")
        assert "paused 10/s" in await app.press("+")
        await app.press(" ")
        await app.until("cell 10 done")
        assert "This is the last step" in await app.press("n")
        assert "cell 1 paused" in await app.press("r")


async def test_settings_form_checks_then_applies():
    async with running("messages") as app:
        await app.press("s")
        assert "acts live" in await app.until("observations") and "restarts" in app.text
        await app.press("down", "down", "down", "down", "end", "9", "enter")
        await app.until("start sums to 1.09")
        await app.press("up", "up", "up", "up", "left", "enter")
        await app.until("loaded")
        assert app.control.session.settings.states == ("fair", "loaded")


async def test_a_setting_that_fails_leaves_the_lab_as_it_was():
    async with running("messages") as app:
        await app.press("w")
        await app.type(" maybe")
        assert "No symbol 'maybe'" in await app.press("enter")
        assert "0.3105" in await app.press("n", "n")


async def test_help_lists_every_key():
    async with running("messages", size=(100, 70)) as app:
        await app.press("?")
        shown = await app.until("Fill the rest of this column")
        assert all(binding.help in shown for binding in keys.TABLE)


async def test_the_palette_changes_theme_and_glyphs_and_they_are_remembered():
    async with running("messages") as app:
        for command in ("Glyphs: ascii", "Theme: light"):
            await app.press(":")
            await app.until("Type to search")
            await app.type(command)
            await app.until(lambda: app.text.count(command) == 2 and "Play or pause" not in app.text)  # noqa: B023
            await app.press("enter")
            await app.until(lambda: command not in app.text)  # noqa: B023
        await app.until(lambda: app.app.theme == "light" and app.text.isascii())
    async with running() as app:
        assert (app.app.theme, app.text.isascii()) == ("light", True)


async def test_a_locale_without_utf8_gets_ascii(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    async with running("messages", values={"states": "pluie,séché"}) as app:
        assert app.text.isascii() and "seche" in app.text


async def test_open_a_file_with_the_picker():
    Path("days.txt").write_text("no no no yes\n")
    async with running("messages") as app:
        await app.press("o")
        await app.until("A sequence of its symbols")
        await app.press("down", "enter")
        await app.until(lambda: type(app.app.focused).__name__ == "Input" and "days.txt" in app.text)
        await app.type("days.txt")
        await app.press("enter")
        assert "t=5" not in await app.until("4 symbols in 1 sequence")


async def test_the_picker_shows_strange_names_as_text(monkeypatch):
    Path("[b]in").mkdir()
    Path("[b]in/[red]a\x1b]0;title\x07.txt").touch()
    monkeypatch.chdir("[b]in")
    async with running("sprt", paused=True) as app:
        await app.press("o")
        assert "\x1b" not in await app.until("[red]a") and "[b]in" in await app.until("[b]in", seconds=5)


async def test_the_mouse():
    async with running("messages", step=4) as app:
        await app.pilot.click(offset=(14, 7), times=2)
        await app.until("α[1,dry] = 0.1")
        await app.pilot.click(offset=(24, 0))
        await app.until("Backward messages")


async def test_a_small_window_says_what_it_needs_and_recovers():
    async with running("messages", size=(40, 12)) as app:
        await app.until("60x18")
        await app.pilot.resize_terminal(120, 36)
        await app.until("Belief so far")


async def test_a_failure_in_a_computation_is_a_message(monkeypatch):
    async with running("messages") as app:
        monkeypatch.setattr(messages.Messages, "advance", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in await app.press("n")
        assert "Backward messages" in await app.press("2")


async def test_progress_shows_over_the_lab_and_then_goes():
    release = threading.Event()

    def slow(control):
        while not release.wait(0.02):
            control.session.progress("Halfway there")

    async with running("messages") as app:
        app.app.screen.player.submit(slow)
        try:
            assert "Forward messages" in await app.until("Halfway there")
        finally:
            release.set()
        assert "Halfway there" not in await app.settle()


def test_one_quick_step_does_not_bring_a_flood_of_slow_ones():
    track = Bench("sprt", view="many").session.track
    track.run.advance = lambda state, steps: state
    assert [track.advance(math.inf) for _ in range(4)] == [1, 2, 4, 8]


def test_a_banded_frame_starts_where_it_is_told_and_goes_round():
    tiles = Tiles()
    tiles.begin_at(9)
    assert list(tiles.changes(Canvas(12, 10), budget=100)[0]) == [(0, 9), (0, 0)]


def test_export_writes_a_new_folder_with_a_command_that_comes_back(cli, monkeypatch):
    bench = Bench("messages", (120, 36), values={"states": "=wet,[b]\x1b[31m"})
    before = bench.press("x", "2", "n", "n", "n")
    assert "[b]\ufffd[31m" in before and "inferlab-messages-backward-1" in bench.press("e").replace("\n ", "")
    bench.press("e")
    assert "'=wet" in Path("inferlab-messages-backward-2/1-trellis.csv").read_text()
    assert "\x1b" not in Path("inferlab-messages-backward-1/README.md").read_text()
    assert Path("inferlab-messages-backward-1/1-chart.png").stat().st_size > 5000

    opened = []
    monkeypatch.setattr(launch, "run", lambda opening, *_: opened.append(opening))
    cli(*shlex.split(bench.session.command())[1:])
    fields = {name: getattr(opened[0], name) for name in ("values", "view", "step", "paused")}
    assert Bench("messages", (120, 36), **fields).text == before


async def test_a_lesson_resumes_and_shows_on_the_home_screen():
    async with running("messages") as app:
        assert "2/14 Predict a cell" in await app.press("g", "g")
        assert "Press a to answer" in await app.press("g")
        assert "4/14" in await app.press("]", "]", "]", "[")
    async with running() as app:
        assert "step 4 of" in await app.press("j")
        await app.press("g")
        assert "0.3105" in await app.until("4/14")


def test_a_lesson_goes_back_to_the_data_that_it_describes():
    Path("days.txt").write_text("no no no yes\n")
    shown = Bench("messages", inputs=Inputs(file=(Path("days.txt"),)), guided=True).text
    assert "Over 5 days" in shown and "your file has been closed" in shown


def test_progress_that_cannot_be_read_is_never_overwritten():
    progress.save("one", "a", 1, 2, complete=True)
    progress.save("two", "b", 2, 2, complete=False)
    assert progress.place("one")["complete"] and progress.place("two")["step"] == "b"
    path, newer = Path(".state/inferlab/progress.json"), json.dumps({"version": store.VERSION + 1})
    path.write_text(newer)
    assert "newer" in Bench("messages", guided=True).text
    assert path.read_text() == newer


@pytest.mark.parametrize(
    "step, message",
    [
        ('text = "x', "line 6"),
        ("", "step 1 has no text"),
        ('text = "x"\nhint = ["y"]', "step 1: no field 'hint'; did you mean hints"),
        ('text = "{1 +}"', "step 1, text: cannot read '1 \\+'"),
        ('text = "x"\nwait = "pi.__class__"', "step 1, wait"),
        ('text = "x"\nseek = "end"', "seek must be a number"),
        ('text = "x"\nview = "foward"', "step 1: no view 'foward'; did you mean forward"),
        ('text = "x"\nset = { scale = "big" }', "step 1: no scale 'big'"),
    ],
)
def test_an_error_in_a_lesson_names_its_place(step, message):
    Path("mine.toml").write_text(f'lab = "messages"\ntitle = "Mine"\n[[step]]\nid = "a"\ntitle = "A"\n{step}\n')
    with pytest.raises(InputError, match=message):
        content.load(Path("mine.toml"))


@pytest.mark.parametrize("lab", ["cusum", "sprt"])
def test_a_lab_on_one_series_opens_a_table_of_several_on_its_first(lab):
    Path("two.csv").write_text("temp,load\n" + "".join(f"{row % 7}.5,{row % 5}.25\n" for row in range(100)))
    bench = Bench(lab, inputs=Inputs(file=(Path("two.csv"),)))
    assert "Showing temp; the setting column chooses load." in bench.text
    bench.control.set({"column": "load"})
    assert "load" in " ".join(bench.session.track.run.notes) and "Showing" not in bench.press("1")


def test_a_drawn_world_exports_its_values():
    bench = Bench("bellman")
    bench.press("n", "n", "e")
    rows = list(csv.DictReader(Path("inferlab-bellman-values-1/1-V.csv").read_text().splitlines()))
    prize = next(row for row in rows if float(row["value"]) == 1)
    beside = next(row for row in rows if (row["row"], int(row["column"]) + 1) == (prize["row"], int(prize["column"])))
    assert (
        float(beside["value"]) == pytest.approx(-0.04 + 0.9 * (0.8 * 1 + 0.2 * -0.04)) and beside["best moves"] == "→"
    )


def test_a_percentage_without_its_sign_is_queried_and_not_marked():
    Path("one.toml").write_text(
        'lab = "messages"\ntitle = "t"\n[[step]]\nid = "a"\ntitle = "a"\ntext = "?"\nanswer = "0.45"\n'
    )
    guide = Bench("messages", lesson=content.load(Path("one.toml"))).control.guide
    with pytest.raises(InputError, match="did you mean 45%"):
        guide.answer("45")
    with pytest.raises(InputError, match=r"answer; \] skips"):
        guide.go_on()
    guide.answer("45%")
    assert guide.satisfied
