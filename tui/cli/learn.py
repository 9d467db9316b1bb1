"""inferlab learn"""

from pathlib import Path

import click

from inferlab.tui import labs
from inferlab.tui.cli import completion, launch, options, output
from inferlab.tui.lessons import progress


@click.command("learn")
@click.argument("lesson", required=False, shell_complete=completion.offer(completion.lessons, or_file=True))
@options.appearance
@options.as_json
def command(lesson: str | None, glyphs: str | None, theme: str | None, as_json: bool) -> None:
    """Take a guided lesson: LESSON is a lab's name, or a lesson file. Without it, list the lessons."""
    if lesson is None:
        titles = {"tour": "A two-minute tour of the keys"} | {lab.name: lab.title for lab in labs.REGISTRY}
        begun = progress.begun()
        rows = [(name, title, progress.status(begun.get(name, {}))) for name, title in titles.items()]
        if as_json:
            output.print_json([dict(zip(("name", "title", "progress"), row, strict=True)) for row in rows])
        else:
            output.print_table(["lesson", "title", "progress"], rows, left=[0, 1, 2])
            output.note("Start one with: inferlab learn LESSON")
        return
    from inferlab.tui.lessons import content
    from inferlab.tui.screens.lab import Opening

    named = lesson in [lab.name for lab in labs.REGISTRY] or not (Path(lesson).exists() or {".", "/"} & set(lesson))
    chosen = content.named(lesson) if named else content.load(Path(lesson))
    launch.run(Opening(chosen.lab, lesson=chosen, must_open=True), glyphs, theme)
