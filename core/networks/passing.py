"""The loops of junction-tree propagation. Each message needs the one before, and most tables are tiny.

All the cliques' tables lie end to end in one array of logarithms, and so do all the separators'. A link joins a
clique to a small table over some of its variables: a separator, or one variable alone.
"""

import math
from typing import NamedTuple

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import kernel


class Links(NamedTuple):
    """One row for each link."""

    spans: Ints  # where the clique's table starts and ends, then where the small table does
    shapes: Ints  # the clique's axes, padded with ones
    strides: Ints  # how far a step along each of them moves in the small table


@kernel
def _locate(shape: Ints, strides: Ints, places: Ints) -> None:
    """places[i] = the entry of the small table that agrees with entry i of the clique."""
    places[0], done = 0, 1
    for axis in range(len(shape) - 1, -1, -1):
        for state in range(1, shape[axis]):
            for i in range(done):
                places[state * done + i] = places[i] + state * strides[axis]
        done *= shape[axis]


@kernel
def _project(table: Floats, places: Ints, small: Floats, sums: Floats, maximise: bool) -> None:
    """small = the table's marginal, by sum or by max. Each sum is scaled by its own largest term."""
    for j in range(len(small)):
        small[j], sums[j] = -math.inf, 0.0
    for i in range(len(table)):
        if table[i] > small[places[i]]:
            small[places[i]] = table[i]
    if not maximise:
        for i in range(len(table)):
            if table[i] > -math.inf:
                sums[places[i]] += math.exp(table[i] - small[places[i]])
        for j in range(len(small)):
            small[j] += math.log(sums[j])


@kernel
def _send(
    cliques: Floats, separators: Floats, spans: Ints, shapes: Ints, strides: Ints, routes: Ints, maximise: bool,
    places: Ints, work: Floats,
) -> None:  # fmt: skip
    for message in range(len(routes)):
        source, target = routes[message, 0], routes[message, 1]
        separator = separators[spans[source, 2] : spans[source, 3]]
        new, ratio = work[0, : len(separator)], work[1]
        _locate(shapes[source], strides[source], places)
        _project(cliques[spans[source, 0] : spans[source, 1]], places, new, ratio, maximise)
        for j in range(len(separator)):
            ratio[j] = new[j] - separator[j] if new[j] > -math.inf else -math.inf  # 0 / 0 counts as 0
            separator[j] = new[j]
        table = cliques[spans[target, 0] : spans[target, 1]]
        _locate(shapes[target], strides[target], places)
        for i in range(len(table)):
            table[i] += ratio[places[i]]


@kernel
def _marginals(cliques: Floats, spans: Ints, shapes: Ints, strides: Ints, places: Ints, work: Floats) -> None:
    for link in range(len(spans)):
        _locate(shapes[link], strides[link], places)
        small = work[0, spans[link, 2] : spans[link, 3]]
        _project(cliques[spans[link, 0] : spans[link, 1]], places, small, work[1], False)


def _room(links: Links) -> Ints:
    return np.empty((links.spans[:, 1] - links.spans[:, 0]).max(initial=1), dtype=np.int64)


def send(cliques: Floats, separators: Floats, links: Links, routes: Ints, maximise: bool = False) -> None:
    """For each row (source's link, target's link): new = Σ source; target ×= new / separator; separator = new."""
    work = np.empty((2, (links.spans[:, 3] - links.spans[:, 2]).max(initial=1)))
    _send(cliques, separators, *links, routes, maximise, _room(links), work)


def marginals(cliques: Floats, links: Links) -> Floats:
    """The logs of all the links' small tables, end to end, each summed from its clique."""
    work = np.empty((2, links.spans[-1, 3]))
    _marginals(cliques, *links, _room(links), work)
    return np.asarray(work[0])
