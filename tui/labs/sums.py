"""Long sums in explanations."""

from collections.abc import Callable

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.tui.figures import Term, joined

_WRITTEN = 4


def long_sum(values: Floats, parts: Callable[[int], list[str | Term]]) -> list[str | Term]:
    """The sum of `values`, with the largest few written out by `parts(place)` and the others as one term."""
    order = np.argsort(-np.abs(values), kind="stable").tolist()
    written, rest = order[:_WRITTEN], order[_WRITTEN:]
    lumped = [Term(f"the other {len(rest):,}", values[rest].sum())] * bool(rest)
    return joined(" + ", [*map(parts, written), *lumped])
