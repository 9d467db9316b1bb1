"""How a filled-in letter and its odds are drawn."""

from collections.abc import Callable

import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Floats
from inferlab.tui.figures import Bars, Cell, Key

SURE = 0.8


def emphasis(confidence: float) -> str:
    return "underline bold" if confidence >= SURE else "underline"


def odds(posterior: Floats, symbols: Alphabet, key: Callable[[int], Key], most: int, truth: int | None = None) -> Bars:
    """The `most` likeliest symbols, the last of which gives way to the true one."""
    order = [m for m in np.argsort(-posterior, kind="stable")[:most].tolist() if posterior[m] > 0]
    if truth is not None and truth not in order:
        order = [*order[: most - 1], truth]
    cells = [Cell(posterior[m], f"{posterior[m]:.3f}", "good" if m == truth else "", key(m)) for m in order]
    return Bars([f"{symbols[m]} {'✓' if m == truth else ' '}" for m in order], cells, high=1)
