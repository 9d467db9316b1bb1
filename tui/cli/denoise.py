"""inferlab denoise"""

import re
import sys

import click

from inferlab.core.errors import InputError
from inferlab.core.io.wording import counted
from inferlab.tui.cli import options, output
from inferlab.tui.glyphs import safe


@click.command("denoise")
@options.source
@click.option(
    "--train", multiple=True, type=click.Path(), metavar="FILE", help="Text to learn from, not the bundled English."
)
@click.option(
    "--model", type=click.Path(), metavar="MODEL", help="Use a saved HMM over letters, not the context model."
)
@click.option("--marker", default="*", metavar="C", help="The character that stands for a gap.")
@options.encoding
@options.as_json
def command(
    file: str, train: tuple[str, ...], model: str | None, marker: str, encoding: str | None, as_json: bool
) -> None:
    """Print FILE, as UTF-8, with each * filled in and nothing else changed."""
    from inferlab.core.io import files
    from inferlab.core.sequences import hmm, restore

    if train and model:
        raise InputError("a saved --model is already trained; give it or --train, not both")
    noisy = files.read_text(file, encoding)
    training = "\n".join(files.read_text(path, encoding) for path in train) if train else None
    with output.progress() as update:
        result = restore.restore(
            noisy, marker, training, hmm.load(model) if model else None, progress=lambda *at: update("Restoring", *at)
        )
    sure = result.posterior.max(axis=1, initial=0.0)
    if as_json:
        places = zip(result.places.tolist(), sure.tolist(), strict=True)
        fills = [{"index": place, "character": result.text[place], "probability": p} for place, p in places]
        output.print_json({"text": result.text, "fills": fills})
    elif sys.stdout.isatty():
        click.echo(re.sub(r"[^\t\r\n]+", lambda found: safe(found[0]), result.text), nl=not result.text.endswith("\n"))
    else:
        click.echo(result.text.encode("utf-8", "surrogatepass"), nl=False)
    if len(sure):
        output.note(f"Filled {counted(len(sure), 'gap')}, with a mean probability of {sure.mean():.0%}.")
    else:
        output.note(f"There is no {marker} to fill; --marker names another character.")
