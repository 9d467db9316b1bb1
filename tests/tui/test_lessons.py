"""Every bundled lesson, played to its end through the real screen at 80x24, with wrong answers and right ones."""

import pytest
from support import Bench, running

from inferlab.tui.lessons import content, expressions, progress

LESSONS = sorted(path.stem for path in progress.bundled("messages").parent.glob("*.toml"))


async def answer(app, text):
    await app.press("a")
    await app.type(str(text))
    return await app.press("enter")


async def solve(app, guide):
    step, values, asked = guide.step, guide.values(), guide.lines()[: 1 + len(guide.step.choice)]
    if not step.wait:  # a learner who steps the run first is still asked the same thing
        await app.press("n")
        if step.asks and not step.play:
            assert ("moved on" in str(guide.lines())) == (app.control.session.track.position != values["step"])
    for _ in step.hints:
        assert "Hint:" in await app.press("i")
    if step.choice:
        right = [bool(expressions.evaluate(choice.right, values)) for choice in step.choice]
        assert right.count(True) == 1
        for count in sorted(range(len(right)), key=right.__getitem__):
            assert ("Right." if right[count] else "Not quite.") in await answer(app, count + 1)
    elif step.answer:
        value = expressions.evaluate(step.answer, values)
        for mistake in step.mistake:
            shown = await answer(app, expressions.evaluate(mistake.value, values))
            assert (
                "Not quite. " + expressions.fill(" ".join(mistake.reason.split()), values).replace("`", "")[:20]
                in shown
            )
        assert "Not quite." in await answer(app, 1000 * abs(value) + 123)
        assert "Right." in await answer(app, f"{value:.4g}")
    elif step.line:
        for line in step.line:
            left, right = (expressions.evaluate(side, values) for side in (line.left, line.right))
            assert line.holds(left, right), (line.claim, left, right)
            await app.press("g")
    else:
        for key in step.solution:
            await app.press_named(key)
        if app.control.session.track.playing:
            app.control.session.track.speed = max(app.control.session.view.timeline.speeds)
        await app.until(lambda: guide.satisfied)
    assert guide.lines()[: len(asked)] == asked


@pytest.mark.parametrize("name", LESSONS)
async def test_lesson(name):
    lesson = content.load(progress.bundled(name), name)
    async with running(lesson.lab, lesson=lesson) as app:
        guide = app.control.guide
        for count, step in enumerate(lesson.step, start=1):
            shown = await app.settle()
            assert f"{count}/{len(lesson.step)} {step.title}" in shown, shown
            assert "PgDn" not in shown and "changed too much" not in shown, shown
            if step.wait or step.asks or step.line:
                assert not guide.satisfied, f"{step.id} is done before the learner acts"
                await solve(app, guide)
            assert guide.satisfied and "changed too much" not in await app.settle(), app.text
            await app.press("g")
        assert "Lesson complete" in app.text
    assert progress.place(name)["complete"]


def test_a_question_keeps_its_numbers_when_the_run_moves():
    bench = Bench("bellman", lesson=content.named("bellman"))
    assert "floor worth -0.04" in bench.press("g", "n") and "moved on" in bench.text
    bench.control.guide.answer("-0.04 + 0.9 * (0.8 * 1 + 0.2 * -0.04)")
    assert "Right." in bench.text and "moved on" not in bench.text
