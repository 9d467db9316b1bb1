"""inferlab report"""

import dataclasses
from pathlib import Path
from typing import Any

import click

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import files
from inferlab.tui import export, labs, store
from inferlab.tui.cli import completion, launch, options, output
from inferlab.tui.figures import Section
from inferlab.tui.glyphs import utf8_terminal
from inferlab.tui.session import Session

_REMEDY = "pictures need matplotlib: install inferlab with its figures extra"


@dataclasses.dataclass(frozen=True)
class _Report:
    title: str
    command: str
    sections: list[Section]
    summary: dict[str, Any]  # for --json


def _of_lab(lab: str, inputs: Inputs, values: dict[str, Any], jobs: int | None) -> _Report:
    with launch.spooled(inputs) as ready, output.progress() as update:
        line = Session(labs.load(lab), values, inputs).command("report")
        session = Session(labs.load(lab), values, ready, update, jobs)
        named: dict[str, Any] = {}
        sections = list(session.lab.report(session))
        for view in session.lab.views:
            if view.timeline in session.tracks:
                named |= session.values(view.name)
    for text in dict.fromkeys(note for track in session.tracks.values() for note in track.run.notes):
        output.note(text)
    summary = {"lab": lab, "settings": dataclasses.asdict(session.settings), "values": named}
    return _Report(labs.entry(lab).title, line, sections, summary)


def _of_course(course: str, jobs: int | None) -> _Report:
    from inferlab.tui.lessons import courses

    with output.progress() as update:
        sections = list(courses.answers(course, update, jobs))
    return _Report(courses.COURSES[course], f"inferlab report --course {course}", sections, {"course": course})


@click.command("report")
@options.lab_inputs
@click.option(
    "--course",
    metavar="NAME",
    help="In place of a LAB: a whole problem set, question by question.",
    shell_complete=completion.offer(completion.courses),
)
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Also write the report, CSVs and pictures.")
@click.option("--format", "picture", type=click.Choice(["png", "svg", "pdf"]), help="Of the pictures; by default png.")
@options.overwrite
@options.glyph_set
@options.as_json
def command(
    lab: str | None,
    inputs: Inputs,
    values: dict[str, Any],
    jobs: int | None,
    course: str | None,
    out: Path | None,
    picture: str | None,
    overwrite: bool,
    glyphs: str | None,
    as_json: bool,
) -> None:
    """Run a lab's whole experiment, on its bundled data or on your FILE, and print it as Markdown.

    The courses are berkeley-cs294, mit-6891, ml-fall-2015, stanford-cs229 and uw-cse515.
    """
    if bool(lab) == bool(course):
        raise InputError("name either a lab (inferlab labs lists them) or a --course")
    if course and (values or inputs != Inputs()):
        raise InputError("a course is reported with each lab's own data and settings; to change them, report one lab")
    if picture and not (out and export.can_draw_pictures()):
        raise InputError(_REMEDY if out else "--format is for the pictures that --out writes; add --out DIR")
    if out:
        files.check_folder(out, ["report.md"], overwrite)
    report = _of_lab(lab, inputs, values, jobs) if lab else _of_course(course or "", jobs)
    glyphs = glyphs or (store.glyphs() if utf8_terminal() else "ascii")
    text = export.markdown(report.title, report.command, report.sections, glyphs)
    if out:
        picture = picture or ("png" if export.can_draw_pictures() else None)
        contents = {"report.md": text} | export.attachments(report.sections, picture)
        files.write_folder(out, contents, overwrite)
        output.note(f"Wrote {len(contents)} files in {out}" + ("" if picture else f"; {_REMEDY}"))
    if as_json:
        output.print_json(report.summary | {"sections": [_as_data(section) for section in report.sections]})
    else:
        click.echo(text, nl=False)


def _as_data(section: Section) -> dict[str, Any]:
    tables = {pane.name: rows for pane in section.panes if (rows := list(export.table_of(pane.figure)))}
    texts = {pane.name: export.prose_of(pane.figure) for pane in section.panes if export.prose_of(pane.figure)}
    return {"title": section.title, "text": section.text, "tables": tables, "texts": texts}
