"""inferlab open"""

from typing import Any

import click

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.tui import labs
from inferlab.tui.cli import completion, launch, options


@click.command("open")
@options.lab_inputs
@click.option(
    "--view",
    metavar="NAME",
    help="The view to start in, by name or digit.",
    shell_complete=completion.offer(completion.views),
)
@click.option("--step", type=click.IntRange(0), default=0, metavar="N", help="The step to start at.")
@click.option("--paused", is_flag=True, help="Wait for a key before playing.")
@options.appearance
def command(
    lab: str, inputs: Inputs, values: dict[str, Any], glyphs: str | None, theme: str | None, **how: Any
) -> None:
    """Open one lab, on its bundled data or on your FILE."""
    from inferlab.tui.screens.lab import Opening
    from inferlab.tui.session import Session

    if not lab:
        raise InputError("name a lab to open; inferlab labs lists them")
    Session(labs.load(lab), values, inputs).view_named(how["view"])  # report mistakes before taking the screen
    with launch.spooled(inputs) as ready:
        launch.run(Opening(lab, values, ready, must_open=True, **how), glyphs, theme)
