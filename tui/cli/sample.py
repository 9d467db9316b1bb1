"""inferlab sample"""

from typing import Any

import click

from inferlab.tui.cli import kinds, options


@click.command("sample")
@click.argument("model", type=click.Path())
@click.option("--length", "-n", type=click.IntRange(1), default=500, metavar="N", help="Steps in each sequence.")
@click.option("--count", type=click.IntRange(1), default=1, metavar="N", help="How many sequences.")
@options.seed
@options.as_json
def command(model: str, **given: Any) -> None:
    """Generate data from a saved MODEL, in the form that it reads."""
    kinds.use("sample", model, **given)
