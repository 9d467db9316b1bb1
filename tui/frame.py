"""Painting one whole frame of a lab: tabs, caption, panes, explanation, lesson and footer."""

import dataclasses

from rich.cells import cell_len

from inferlab.tui import labs
from inferlab.tui.controller import Controller
from inferlab.tui.figures import Explanation, Key, Span, number, panes
from inferlab.tui.lab import FLAT_OUT
from inferlab.tui.widgets import painting, prose
from inferlab.tui.widgets.canvas import Canvas, wrap
from inferlab.tui.widgets.layout import arrange

SMALLEST = (60, 18)
_SIDE_LESSON = 116  # from this width, the lesson goes beside the lab and not below it


def notice(width: int, height: int, glyphs: str, *lines: Span) -> Canvas:
    """A frame with nothing but a few centred lines."""
    canvas = Canvas(width, height, glyphs)
    rows = [row for line in lines for row in wrap(line, min(width - 2, 76))]
    for y, row in enumerate(rows, start=max((height - len(rows)) // 2, 0)):
        canvas.write((width - sum(cell_len(span.text) for span in row)) // 2, y, row)
    return canvas


def compose(control: Controller, width: int, height: int) -> Canvas:
    if width < SMALLEST[0] or height < SMALLEST[1]:
        text = (
            f"This window is {width}x{height}. A lab needs {SMALLEST[0]}x{SMALLEST[1]}, and is best at 80x24 or more."
        )
        return notice(width, height, control.glyphs, Span(text, "warn"))
    canvas, session = Canvas(width, height, control.glyphs), control.session
    explanation = control.explanation()
    _tabs(canvas, control)
    body = canvas.region(0, 1, width, height - 2)
    if control.guide:
        body = _lesson(body, control, explaining=explanation is not None)
    if not control.guide or body.height > 24:
        body.region(1, 0, body.width - 2, 2).write_rows(wrap(session.view.caption(session.scene()), body.width - 2))
        body = body.region(0, 2, body.width, body.height)
    if explanation:
        body = _explanation(body, control, explanation)
    hidden = _panes(body, control, {term.key for term in explanation.terms if term.key} if explanation else set())
    _footer(canvas.region(0, height - 1, width, 1), control, hidden)
    if control.message:
        banner(canvas, control.message)
    return canvas


def banner(canvas: Canvas, message: Span) -> None:
    """A message over the bottom of the frame."""
    text = message.text
    if message.role not in ("good", "accent") and text[1:2] != " ":  # errors start in lower case, but so do keys
        text = text[:1].upper() + text[1:]
    rows = wrap(dataclasses.replace(message, text=text, role=f"{message.role} bold"), canvas.width - 2)[:6]
    strip = canvas.region(0, canvas.height - len(rows), canvas.width, len(rows))
    strip.clear()
    strip.region(1, 0, canvas.width, len(rows)).write_rows(rows)


def _tabs(canvas: Canvas, control: Controller) -> None:
    session = control.session
    canvas.put(0, 0, " " * canvas.width, "bar")
    x = canvas.put(1, 0, session.lab.name, "bar accent bold") + 1
    views = session.lab.views
    spare = canvas.width - x - sum(len(view.name) + 3 for view in views)
    room = (canvas.width - x - len(session.view.name) - 3) // max(len(views) - 1, 1) - 3
    for digit, view in enumerate(views, start=1):
        current = view is session.view
        name = view.name if spare >= 0 or current else view.name[: max(room, 0)]
        label = f" {digit} {name} " if spare >= len(views) else f"{digit} {name} "
        canvas.target(x, 0, len(label), 1, ("view", view.name))
        x = canvas.put(x, 0, label, "accent reverse bold" if current else "bar")
    title = labs.entry(session.lab.name).title
    if canvas.width - x > len(title) + 3:
        canvas.put_right(canvas.width - 1, 0, title, "bar dim")


def _panes(canvas: Canvas, control: Controller, lit: set[Key]) -> int:
    """Returns how many panes found no room."""
    session = control.session
    session.size = canvas.width, canvas.height
    layout = session.layout()
    focus = session.focused(layout)
    control.boxes = arrange(focus if control.zoomed else layout, canvas.width, canvas.height, focus.name)
    for pane in panes(layout):
        if pane.name in control.boxes:
            outer, focused = canvas.region(*control.boxes[pane.name]), pane is focus
            outer.target(0, 0, outer.width, outer.height, ("pane", pane.name))
            inner = outer.region(2, 1, outer.width - 4, outer.height - 2)
            inner.pane, inner.focused, inner.lit, inner.cursor = pane.name, focused, lit, session.cursor(pane)
            painting.paint(inner, pane.figure)
            outer.box(pane.title, "accent" if focused else "frame", focused, inner.more and f"more {inner.more}")
    return len(list(panes(layout))) - len(control.boxes)


def _explanation(canvas: Canvas, control: Controller, explanation: Explanation) -> Canvas:
    """Paint it along the bottom, and return what is left."""
    control.term = min(control.term, max(len(explanation.terms) - 1, 0))
    rows = prose.formula(explanation, control.term, canvas.width - 4, max(min(canvas.height - 7, 9), 3))
    panel = canvas.region(0, canvas.height - len(rows) - 2, canvas.width, len(rows) + 2)
    path = [control.session.explain(key).name for key in control.trail[-3:-1]]
    title = " › ".join([*path, f"{explanation.name} = {number(explanation.value, 6)}"])
    inside = panel.box(title, "warn", footnote="←→ choose an input · Esc back" if explanation.terms else "Esc back")
    inside.region(1, 0, inside.width - 2, inside.height).write_rows(rows)
    return canvas.region(0, 0, canvas.width, canvas.height - panel.height)


def _lesson(canvas: Canvas, control: Controller, explaining: bool) -> Canvas:
    """Paint it beside or below the lab, and return what is left."""
    guide = control.guide
    assert guide is not None
    guide.observe(control.trail)
    side = canvas.width >= _SIDE_LESSON
    width = min(canvas.width - 80, 50) if side else canvas.width
    rows = [row for line in guide.lines() for row in wrap(line, width - 4)]
    room = canvas.height - 2 if side else max(min(len(rows), canvas.height - (17 if explaining else 12)), 2)
    hidden = max(len(rows) - room, 0)
    guide.scroll = max(min(guide.scroll, hidden), 0)
    x, y = (canvas.width - width, 0) if side else (0, canvas.height - room - 2)
    keys = [key for key, of_use in (("PgUp", guide.scroll > 0), ("PgDn", guide.scroll < hidden)) if of_use]
    inside = canvas.region(x, y, width, room + 2).box(guide.title, "good", footnote=" · ".join([*keys, guide.prompt]))
    inside.region(1, 0, inside.width - 2, room).write_rows(rows[guide.scroll :])
    return canvas.region(0, 0, x, canvas.height) if side else canvas.region(0, 0, canvas.width, y)


def _footer(canvas: Canvas, control: Controller, hidden: int) -> None:
    session, track = control.session, control.session.track
    unit = session.view.timeline.unit
    speed = "flat out" if track.speed == FLAT_OUT else f"{number(track.speed)}/s"
    state = (
        "done" if track.finished else f"▶ {'live' if track.waiting else speed}" if track.playing else f"paused {speed}"
    )
    x = canvas.put(0, 0, f" {unit} {track.position:,} {state} " if unit else "", "reverse")
    canvas.target(0, 0, x, 1, ("key", " "))
    canvas.put(x, 0, " " * canvas.width, "bar")
    hints = (  # the most needed first: key, as shown, label, whether it is of use now
        ("r", "r", "restart", unit and track.finished),
        (" ", "Space", "pause" if track.playing else "play", not track.finished),
        ("n", "n", "step", not track.finished and not track.playing),
        ("tab", "Tab", f"{hidden} more", hidden),
        ("enter", "Enter", "explain", session.view.timeline.explain),
        *((action.key, action.key, action.label, action.label) for action in session.actions()),
        ("s", "s", "settings", True),
        ("g", "g", "guide", True),
        ("b", "b", "back", unit),
        ("+", "+-", "speed", unit),
        ("o", "o", "open", session.lab.inputs),
        ("e", "e", "export", True),
        ("q", "q", "quit", True),
    )
    widths = {key: len(shown) + len(label) + 3 for key, shown, label, of_use in hints if of_use}
    for key, shown, label, of_use in hints:
        partner = widths.get(".", 0) if key == "," else 0  # a pair shows whole
        if of_use and x + widths[key] + partner <= canvas.width - 8:
            x = canvas.key_hint(x + 1, 0, key, shown, label)
    canvas.key_hint(canvas.width - 7, 0, "?", "?", "help")
