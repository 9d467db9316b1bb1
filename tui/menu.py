"""Painting the home screen: the list of labs, and what the chosen one offers."""

import itertools

from inferlab.tui import labs
from inferlab.tui.lessons import progress
from inferlab.tui.spans import Line, Span
from inferlab.tui.widgets import preview
from inferlab.tui.widgets.canvas import Canvas, clipped, window, wrap

_LIST_WIDTH = 52
_HINTS = (
    ("enter", "Enter", "open"),
    ("g", "g", "lesson"),
    ("t", "t", "tour"),
    (":", ":", "commands"),
    ("?", "?", "help"),
    ("q", "q", "quit"),
)


def compose(chosen: labs.Entry, width: int, height: int, glyphs: str) -> Canvas:
    canvas = Canvas(width, height, glyphs)
    for y in (0, height - 1):
        canvas.put(0, y, " " * width, "bar")
    title = Span("inferlab", "bar accent bold"), Span("  a laboratory for probabilistic machine learning", "bar")
    canvas.write(1, 0, title)
    x = 0
    for hint in _HINTS:
        x = canvas.key_hint(x + 1, height - 1, *hint)
    body, begun = canvas.region(0, 1, width, height - 2), progress.begun()
    if width >= _LIST_WIDTH + 20:
        _about(body.region(_LIST_WIDTH, 0, width, height), chosen, begun)
        body = body.region(0, 0, _LIST_WIDTH, height)
    _list(body, chosen, begun)
    return canvas


def _list(canvas: Canvas, chosen: labs.Entry, begun: dict[str, progress.Place]) -> None:
    groups = [[name, *members] for name, members in itertools.groupby(labs.REGISTRY, lambda lab: lab.group)]
    inside = canvas.region(2, 1, canvas.width - 4, canvas.height - 2)
    spaced = [row for group in groups for row in ("", *group)][1:]
    rows = spaced if len(spaced) <= inside.height else [row for row in spaced if row]
    shown = window(rows.index(chosen), len(rows), inside.height)
    for y, row in enumerate(rows[shown.start : shown.stop]):
        if not isinstance(row, labs.Entry):
            inside.put(0, y, str(row), "accent bold")
            continue
        mark = {"done": "✓", "begun": "›"}.get(progress.status(begun.get(row.name, {})), " ")
        role = "accent reverse bold" if row == chosen else ""
        x = inside.put(0, y, f"{mark} {row.name:<12}", role or "bold")
        inside.put(x, y, clipped(row.title, inside.width - x).ljust(inside.width - x), role)
        inside.target(0, y, inside.width, 1, ("lab", row.name))
    inside.point_to_rest(shown, len(rows))
    canvas.box("Labs", "accent", heavy=True, footnote=inside.more and f"more {inside.more}")


def _about(canvas: Canvas, lab: labs.Entry, begun: dict[str, progress.Place]) -> None:
    canvas.box(lab.name)
    inside = canvas.region(2, 1, canvas.width - 4, canvas.height - 2)
    question, lesson = progress.invitation(lab.name, begun.get(lab.name, {}))
    ways: list[Line] = [Span(question, "bold"), Span(lesson, "good"), ""]
    if not begun:
        ways += [[Span("New here? ", "warn bold"), "Press t for a two-minute tour."], ""]
    ways += [Span("From the shell", "bold"), Span(f"inferlab {lab.command or f'report {lab.name}'}", "accent")]
    above = wrap([Span(lab.title, "bold"), f"\n{lab.summary}\n"], inside.width)
    below = [row for line in ways for row in wrap(line, inside.width)]
    inside.write_rows(above)
    room = inside.region(0, len(above), inside.width, inside.height - len(above) - len(below) - 1)
    used = preview.paint(room, lab.name)
    inside.region(0, len(above) + used + min(used, 1), inside.width, inside.height).write_rows(below)
