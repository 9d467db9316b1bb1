"""inferlab sample"""

import click

from inferlab.tui.cli import kinds, options


@click.command("sample")
@click.argument("model", type=click.Path())
@click.option("--length", "-n", type=click.IntRange(1), default=500, metavar="N", help="Steps in each sequence.")
@click.option("--count", type=click.IntRange(1), default=1, metavar="N", help="How many sequences.")
@options.seed
@options.as_json
def command(model: str, length: int, count: int, seed: int, as_json: bool) -> None:
    """Generate data from a saved MODEL, in the form that it reads."""
    import numpy as np

    saved, show = kinds.load("sample", model)
    generator = np.random.default_rng(seed)
    show(saved, (saved.model.sample(length, generator) for _ in range(count)), count, as_json)
