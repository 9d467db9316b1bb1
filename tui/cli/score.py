"""inferlab score"""

from typing import Any

import click

from inferlab.tui.cli import kinds, options


@click.command("score")
@click.argument("model", type=click.Path())
@options.source
@click.option("--per", type=click.Choice(["sequence", "step"]), help="Print a CSV row for each, not the total.")
@options.reading
@options.as_json
def command(model: str, **given: Any) -> None:
    """Say how probable FILE is under a saved MODEL, in nats."""
    saved, score = kinds.load("score", model)
    score(saved, **given)
