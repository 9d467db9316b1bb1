"""inferlab learn"""

from pathlib import Path

import click

from inferlab.tui import labs
from inferlab.tui.cli import launch, options, output
from inferlab.tui.lessons import progress


@click.command("learn")
@click.argument("lesson", required=False)
@options.appearance
@options.as_json
def command(lesson: str | None, glyphs: str | None, theme: str | None, as_json: bool) -> None:
    """Take a guided lesson: LESSON is a lab's name, or a lesson file. Without it, list the lessons."""
    if lesson is None:
        found = [(lab, state) for lab in labs.REGISTRY if (state := progress.status(lab.name)[0]) != "none"]
        if as_json:
            output.print_json([{"name": lab.name, "title": lab.title, "progress": state} for lab, state in found])
        else:
            output.print_table(
                ["lesson", "title", "progress"], [(a.name, a.title, state) for a, state in found], [0, 1, 2]
            )
            output.note("Start one with: inferlab learn LESSON")
        return
    from inferlab.tui.lessons import content
    from inferlab.tui.screens.lab import Opening

    named = lesson in [lab.name for lab in labs.REGISTRY] or not (Path(lesson).exists() or {".", "/"} & set(lesson))
    chosen = content.for_lab(lesson) if named else content.load(Path(lesson))
    launch.run(Opening(chosen.lab, lesson=chosen, must_open=True), glyphs, theme)
