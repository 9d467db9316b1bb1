"""inferlab report"""

from pathlib import Path
from typing import Any

import click

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.tui.cli import launch, options, output
from inferlab.tui.glyphs import utf8_terminal


@click.command("report")
@options.lab_inputs
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Also write the report, CSVs and pictures.")
@click.option("--format", "picture", type=click.Choice(["png", "svg", "pdf"]), help="Of the pictures; by default png.")
@options.overwrite
@options.glyph_set
@options.as_json
def command(
    lab: str,
    inputs: Inputs,
    values: dict[str, Any],
    jobs: int | None,
    out: Path | None,
    picture: str | None,
    overwrite: bool,
    glyphs: str | None,
    as_json: bool,
) -> None:
    """Run a lab's whole experiment, on its bundled data or on your FILE, and print it as Markdown."""
    import dataclasses

    from inferlab.tui import export, labs, store
    from inferlab.tui.session import Session

    remedy = "pictures need matplotlib: install inferlab with its figures extra"
    if picture and not (out and export.can_draw_pictures()):
        raise InputError(remedy if out else "--format is for the pictures that --out writes; add --out DIR")
    if out:
        export.check_folder(out, ["report.md"], overwrite)
    with launch.spooled(inputs) as ready, output.progress() as update:
        line = Session(labs.load(lab), values, inputs).command("report")
        session = Session(labs.load(lab), values, ready, update, jobs)
        sections = list(session.lab.report(session))
        named = {
            name: value
            for view in session.lab.views
            if view.timeline in session.tracks
            for name, value in session.values(view.name).items()
        }
    for text in dict.fromkeys(note for track in session.tracks.values() for note in track.run.notes):
        output.note(text)
    glyphs = glyphs or (store.read("preferences").get("glyphs", "braille") if utf8_terminal() else "ascii")
    text = export.markdown(labs.entry(lab).title, line, sections, glyphs)
    if out:
        picture = picture or ("png" if export.can_draw_pictures() else None)
        contents = {"report.md": text} | export.attachments(sections, picture)
        export.write_folder(out, contents, overwrite)
        output.note(f"Wrote {len(contents)} files in {out}" + f"; {remedy}" * (picture is None))
    if as_json:
        parts = [
            {
                "title": part.title,
                "text": part.text,
                "tables": {pane.name: list(export.table_of(pane.figure)) for pane in part.panes},
            }
            for part in sections
        ]
        output.print_json(
            {"lab": lab, "settings": dataclasses.asdict(session.settings), "values": named, "sections": parts}
        )
    else:
        click.echo(text, nl=False)
