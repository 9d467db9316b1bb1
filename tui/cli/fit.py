"""inferlab fit"""

import click

from inferlab.tui.cli.main import LazyGroup

KINDS = {
    "hmm": ("kinds.hmm", "Hidden Markov models of one or more sizes."),
    "markov": ("kinds.markov", "A Markov chain over words or symbols."),
    "crf": ("kinds.crf", "A conditional random field that labels sequences."),
    "mixture": ("kinds.mixture", "Gaussian mixtures of one or more sizes."),
    "pca": ("kinds.pca", "Principal components, with an alarm limit."),
}


@click.group("fit", cls=LazyGroup, modules=KINDS)
def command() -> None:
    """Fit a model to your file."""
