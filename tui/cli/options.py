"""Options that several commands share."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from inferlab.core.errors import InputError
from inferlab.core.io.reading import LAYOUTS, Reading
from inferlab.tui import glyphs
from inferlab.tui.cli import completion

Command = Callable[..., Any]


def together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda built, decorate: decorate(built), reversed(decorators), command)


as_json = click.option("--json", "as_json", is_flag=True, help="Print strict JSON.")
seed = click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed for all that is random.")
jobs = click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Threads to use; by default up to 4.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace files that exist.")
source = click.argument("file", default="-", type=click.Path(allow_dash=True))
test = click.option("--test", type=click.Path(), metavar="FILE", help="Also score on this held-out file.")
columns = click.option("--columns", metavar="A,B", help="The columns of a table to use; by default, its measurements.")
sequence = click.option("--sequence", metavar="COLUMN", help="Rows with the same value here make one sequence.")
encoding = click.option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
glyph_set = click.option("--glyphs", type=click.Choice(glyphs.SETS), help="The characters to draw with.")
appearance = together(glyph_set, click.option("--theme", type=click.Choice(["dark", "light"]), help="Colours."))


def whole_numbers(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    """A callback for lists such as 2,3,5 or 2-6."""
    try:
        ranges = [part.split("-") if "-" in part else [part, part] for part in (text or "").split(",")]
        numbers = [n for low, high in ranges for n in range(int(low), min(int(high), int(low) + 100) + 1)]
    except ValueError:
        numbers = []
    if text is not None and not (numbers and min(numbers) >= 1 and len(numbers) <= 100):
        raise click.BadParameter(f"expected up to 100 whole numbers from 1, such as 2,3,5 or 2-6, not {text!r}")
    return list(dict.fromkeys(numbers)) or None


def max_iterations(default: int, least: int = 0) -> Callable[[Command], Command]:
    text = "Stop here, even if still improving."
    return click.option("--max-iterations", type=click.IntRange(least), default=default, metavar="N", help=text)


def saving(command: Command) -> Command:
    """--save and --overwrite. A file that could not be written is refused before any work."""

    @functools.wraps(command)
    def checked(**given: Any) -> Any:
        from inferlab.core.io import files

        if given["save"]:
            files.check_writable(given["save"], given["overwrite"])
        return command(**given)

    save = click.option("--save", type=click.Path(), metavar="MODEL", help="Save the model; of several, the best.")
    return together(save, overwrite)(checked)


def _reading(layouts: Sequence[str], command: Command) -> Command:
    """The options that say how to read a file, passed on as one `Reading` named `reading`."""

    @functools.wraps(command)
    def collected(**given: Any) -> Any:
        how = Reading(**{field.name: given.pop(field.name) for field in dataclasses.fields(Reading)})
        return command(reading=how, **given)

    holds = "What the file holds; by default, guessed."
    return together(
        click.option("--as", "layout", type=click.Choice(layouts), hidden=len(layouts) == 1, help=holds),
        click.option("--transpose", is_flag=True, help="Swap a table's rows and columns."),
        click.option("--delimiter", metavar="C", help="What separates cells: a character, tab or space."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        encoding,
        click.option("--missing", multiple=True, metavar="TEXT", help="Another spelling of a missing value."),
        click.option("--variable", metavar="NAME", help="Which array of a .mat or .npz file."),
    )(collected)


reading = functools.partial(_reading, LAYOUTS)
table_reading = functools.partial(_reading, ["table"])


def lab_inputs(command: Command) -> Command:
    """LAB, its files and its settings, passed on as `lab`, `inputs` and `values`."""

    @functools.wraps(command)
    def collected(lab: str | None, pairs: tuple[str, ...], seed: int | None, reading: Reading, **given: Any) -> Any:
        from inferlab.core.experiments.run import ROLES, Inputs
        from inferlab.tui import labs

        for pair in pairs:
            if "=" not in pair:
                raise InputError(f"--set takes NAME=VALUE, not {pair!r}")
        values: dict[str, Any] = dict(pair.split("=", 1) for pair in pairs)
        if lab and seed is not None and hasattr(labs.load(lab).settings, "seed"):
            values["seed"] = seed
        paths: dict[str, Any] = {role: tuple(map(Path, given.pop(role))) for role in ROLES}
        return command(
            lab=lab and labs.entry(lab).name, inputs=Inputs(**paths, reading=reading), values=values, **given
        )

    named = {
        "train": ("FILE", "Training data. inferlab labs LAB says which files a lab takes."),
        "test": ("FILE", "Test data."),
        "labels": ("FILE", "The labels of the rows."),
        "model": ("MODEL", "A saved model."),
    }
    return together(
        click.argument("lab", required=False, shell_complete=completion.offer(completion.labs)),
        click.argument("file", nargs=-1, type=click.Path(allow_dash=True)),
        click.option("--set", "pairs", multiple=True, metavar="NAME=VALUE", help="A setting, or preset=NAME."),
        *(
            click.option(f"--{role}", multiple=True, type=click.Path(), metavar=kind, help=text)
            for role, (kind, text) in named.items()
        ),
        click.option("--seed", type=click.IntRange(0), metavar="N", help="Seed for all that is random.  [default: 0]"),
        jobs,
        reading,
    )(collected)
