"""What every lab must do. A new lab is covered by being in the registry."""

import re

import pytest
from support import Bench, check_explanation

from inferlab.core.experiments import settings as options
from inferlab.tui import export, keys, labs
from inferlab.tui.figures import Bars, Grid, panes
from inferlab.tui.glyphs import SETS, to_ascii
from inferlab.tui.lessons import courses
from inferlab.tui.session import Session
from inferlab.tui.widgets import painting
from inferlab.tui.widgets.canvas import wrap

each_lab = pytest.mark.parametrize("name", [lab.name for lab in labs.REGISTRY])


@each_lab
def test_declaration(name):
    lab = labs.load(name)
    assert lab.name == name and lab.about and 1 <= len(lab.views) <= 9
    assert len(labs.entry(name).title) <= 36
    spelled = {field: options.spelled(getattr(lab.settings, field)) for field in options.fields(lab.settings)}
    assert options.changed(lab.settings, spelled) == lab.settings
    for preset in lab.presets:
        Session(lab, {"preset": preset})
    for view in lab.views:
        assert view.timeline.speed in view.timeline.speeds
        for action in view.timeline.actions:
            assert len(action.key) == 1 and action.key not in keys.COMMANDS and not action.key.isdigit()
            assert bool(action.act) != bool(action.edits)


def check_view(bench):
    session = bench.session
    assert len(wrap(session.view.caption(session.scene()), 78)) <= 2, session.caption()
    for bench.size, bench.control.glyphs in zip([(120, 36), (60, 18), (80, 24)], SETS, strict=True):
        assert session.view.name in bench.text
    assert "?" not in to_ascii(bench.text.replace("?", "")), "a character has no ASCII form"
    explained = 0
    for pane in panes(session.layout()):
        rows, columns = painting.shape(pane.figure)
        for cursor in {session.cursor(pane), (0, 1), (1, 1), (rows // 2, columns // 2), (rows - 1, columns - 1)}:
            cursor = painting.clamped(pane.figure, cursor)
            if key := painting.key_at(pane.figure, cursor):
                explanation, explained = check_explanation(session, key, depth=1), explained + 1
                if isinstance(pane.figure, Grid | Bars):
                    shown = pane.figure.cell(*cursor[: 2 if isinstance(pane.figure, Grid) else 1]).value
                    assert not isinstance(shown, float) or explanation.value == pytest.approx(shown, nan_ok=True), key
    return explained


@each_lab
def test_every_view_draws_steps_back_and_explains_itself(name):
    bench, explained = Bench(name), 0
    session = bench.session
    for view in session.lab.views:
        bench.control.show(view.name)
        explained += check_view(bench)
        session.seek(session.track.position + 5)
        if not session.track.finished:
            session.track.playing = False
            before = bench.text
            assert bench.press("n") != before
            assert bench.press("b") == before
        explained += check_view(bench)
        assert isinstance(session.values(), dict)
    assert explained


@each_lab
def test_report(name):
    session = Session(labs.load(name))
    sections = list(session.lab.report(session))
    text = export.markdown("Title", session.command("report"), sections, "ascii")
    assert len(sections) >= 2 and all(section.text for section in sections)
    assert not re.search(r"\bnan\b", text)
    assert any(file.endswith(".csv") for file in export.attachments(sections, None))
    for view in session.lab.views:
        if view.timeline in session.tracks:
            assert len(wrap(view.caption(session.scene(view.name)), 78)) <= 2, session.caption(view.name)
    indexed = {q.section for course in courses.COURSES for q in courses.questions(course) if q.lab == name}
    assert indexed - {""} <= {section.title for section in sections}
