"""The M step for tables of probabilities. It is compiled, since NumPy's calls would be a tenth of a small iteration."""

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.compiled import kernel

# Unsmoothed EM shrinks unused probabilities geometrically. Holding them here changes no likelihood by a
# representable amount, and keeps the arithmetic out of the subnormal range. Exact zeros stay zero.
VANISHING = 1e-60


def reestimate(counts: Floats, previous: Floats, pseudocount: float) -> Floats:
    """Rows of (count + pseudocount) / total. Zeros of `previous` stay zero; a row with no count stays as it was."""
    estimate = np.array(counts, np.float64, order="C")
    before = previous.flatten().reshape(estimate.size)  # the reshape raises on a wrong size, which the loop would not
    _normalise(estimate.ravel(), before, estimate.shape[-1], float(pseudocount))
    estimate.flags.writeable = False
    return estimate


@kernel
def _normalise(counts: Floats, previous: Floats, width: int, pseudocount: float) -> None:
    for begin in range(0, len(counts), width):
        total = 0.0
        for cell in range(begin, begin + width):
            counts[cell] = counts[cell] + pseudocount if previous[cell] > 0 else 0.0
            total += counts[cell]
        for cell in range(begin, begin + width):
            share = counts[cell] / total if total > 0 else previous[cell]
            counts[cell] = VANISHING if 0 < share < VANISHING else share


def log_dirichlet(table: Floats, pseudocount: float) -> float:
    """pseudocount × Σ log p over the non-zero entries: the log prior, less a constant, that `reestimate` uses."""
    return pseudocount * float(np.log(table[table > 0]).sum()) if pseudocount else 0.0
