"""inferlab decode"""

from typing import Any

import click

from inferlab.tui.cli import kinds, options


@click.command("decode")
@click.argument("model", type=click.Path())
@options.source
@click.option("--method", type=click.Choice(["viterbi", "smooth", "filter"]), default="viterbi", help="See above.")
@options.reading
@options.as_json
def command(model: str, **given: Any) -> None:
    """Find the hidden states behind FILE under a saved MODEL, as CSV.

    viterbi gives the best whole path. smooth gives each step's probabilities given all the data. filter gives them
    given the data so far, so it never looks ahead, and prints as its input arrives.
    """
    saved, decode = kinds.load("decode", model)
    decode(saved, **given)
