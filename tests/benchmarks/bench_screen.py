"""The app in a pseudo-terminal: launch, bytes sent, and key latency. LABS=a,b limits it to some labs."""

import compileall
import os
import shutil
import sys
import time
from pathlib import Path

from harness import Row
from terminal import Terminal

from inferlab import core, tui
from inferlab.tui import labs

INFERLAB = str(Path(sys.executable).with_name("inferlab"))
SECONDS = 4


def first_frame(command, text):
    with Terminal(command) as terminal:
        terminal.read(60, until=text)
        return time.perf_counter() - terminal.began


def launch():
    """Posting needs other versions of our libraries, so it is installed apart and found on the PATH."""
    for package in (core, tui):
        compileall.compile_dir(package.__path__[0], quiet=1)
    ours = min(first_frame([INFERLAB], "Sequences") for _ in range(7))
    if posting := shutil.which("posting"):
        return Row(
            "Launch to first frame", "Posting", ours, min(first_frame([posting], "Collection") for _ in range(7)), 2
        )
    return Row("Launch to first frame (Posting is not installed)", "", ours, None, None)


def busiest(name):
    """The most bytes a second of any view while it plays fast, the bytes when paused, and the key latencies."""
    rates, paused, latencies = {}, 0, []
    for view in labs.load(name).views:
        with Terminal([INFERLAB, "open", name, "--view", view.name, "--paused"], rate=32_000) as terminal:
            footer = terminal.read(120, until="? help")
            while terminal.read(0.5):  # the first picture may still be on its way
                assert len(terminal.output) < 200_000, f"{name} never goes quiet"
            paused += len(terminal.read(0.5))
            if b"paused" not in terminal.plain(footer):
                continue  # nothing plays in this view
            terminal.send("+" * sum(speed > view.timeline.speed for speed in view.timeline.speeds[:-1]) + " ")
            terminal.read(0.5)
            rates[view.name] = len(terminal.read(SECONDS)) / SECONDS / 1000
            began = time.perf_counter()
            terminal.send("~")
            terminal.read(30, until="~")  # in the message that this key does nothing
            latencies.append(time.perf_counter() - began)
    return rates, paused, latencies


def rows():
    yield launch()
    paused, latencies = 0, {}
    for name in os.environ["LABS"].split(",") if "LABS" in os.environ else [lab.name for lab in labs.REGISTRY]:
        rates, idle, waits = busiest(name)
        paused, latencies[name] = paused + idle, max(waits, default=0)
        if rates:
            view = max(rates, key=rates.get)
            yield Row(f"Bytes while `{name}` plays, busiest view ({view})", "", rates[view], None, 12, "kB/s")
    yield Row("Bytes while paused, all views", "", paused, None, 0, "B")
    worst = max(latencies, key=latencies.get)
    yield Row(f"Key to response at 32 kB/s while playing, slowest lab (`{worst}`)", "", latencies[worst], None, 0.3)
