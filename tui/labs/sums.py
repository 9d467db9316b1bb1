"""Long sums and means in explanations."""

from collections.abc import Callable, Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.tui.figures import Explanation, Term, joined


class _Rest(Term):
    """The small terms of a sum, as one."""


def long_sum(values: Floats, parts: Callable[[int], list[str | Term]], most: int = 4) -> list[str | Term]:
    """The sum of `values`, with the `most` largest written out by `parts(place)` and the others as one term."""
    order = np.argsort(-np.abs(values), kind="stable").tolist()
    written, rest = order[:most], order[most:]
    lumped = [_Rest(f"the other {len(rest):,}", values[rest].sum())] if rest else []
    return joined(" + ", [*map(parts, written), *lumped])


def noting_rest(formula: str, parts: Sequence[str | Term]) -> str:
    """The formula, saying what the extra term is if `parts` holds a shortened sum."""
    rest = next((part for part in parts if isinstance(part, _Rest)), None)
    return f"{formula}; the sum ends with {rest.name} as one term" if rest else formula


def mean_of_seeds(name: str, meaning: str, results: Sequence[float], first_seed: int) -> Explanation:
    terms = [Term(f"seed {seed}", result) for seed, result in enumerate(results, first_seed)]
    parts = ["(", *joined(" + ", terms), ") / ", Term("seeds", len(terms))]
    return Explanation(name, float(np.mean(results)), meaning, "the mean of the seeds", parts)
