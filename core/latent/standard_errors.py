"""How unsure each calibrated score is, from the joint Gaussian posterior of all the scores and biases of a panel."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.errors import require_memory
from inferlab.core.latent.panel import Panel, Side

_BLOCK = 2**19  # cells worked on at once
_BATCH = 128  # small groups are solved together, up to about this many unknowns


def score_variances(panel: Panel, weights: Floats, item_precision: float, bias_precision: float) -> Floats:
    """The exact posterior variance of each item's score plus the mean bias of its group.

    `weights` is 1 / variance for each review, and the precisions are those of the priors.
    """
    from scipy.sparse import csr_array

    whole = csr_array((weights, (panel.items.index, panel.reviewers.index)))
    variances = np.empty(len(panel.items))
    for items, reviewers in _batches(panel):
        table = whole[items][:, reviewers]
        of_items = _Axis(Side.of(panel.groups[0].index[items].tolist()), item_precision)
        of_reviewers = _Axis(Side.of(panel.groups[1].index[reviewers].tolist()), bias_precision)
        if len(items) >= len(reviewers):
            variances[items] = _level_variances(table, of_items, of_reviewers)[0]
        else:
            variances[items] = _level_variances(table.T.tocsr(), of_reviewers, of_items)[1]
    return variances


def _batches(panel: Panel) -> Iterator[tuple[Ints, Ints]]:
    """The items and the reviewers of one large group, or of several small ones, in the order of their groups."""
    items, reviewers = panel.groups
    lasts = np.flatnonzero(np.diff(np.cumsum(items.counts + reviewers.counts) // _BATCH, prepend=0))
    cuts = np.union1d(lasts - 1, lasts)
    cuts = cuts[(cuts >= 0) & (cuts < len(items) - 1)]
    members = (np.split(np.argsort(side.index), np.cumsum(side.counts)[cuts]) for side in panel.groups)
    return zip(*members, strict=True)


class _Axis(NamedTuple):
    """The rows of a table, or its columns: the group of each, and the precision of the prior on their effects."""

    groups: Side
    precision: float


def _averaging(groups: Side) -> Any:
    """The sparse matrix that takes each group's mean."""
    from scipy.sparse import csr_array

    return csr_array((1 / groups.counts[groups.index], (groups.index, np.arange(len(groups.index)))))


def _blocks(rows: int, columns: int) -> list[slice]:
    step = max(_BLOCK // columns, 1)
    return [slice(begin, begin + step) for begin in range(0, rows, step)]


def _level_variances(table: Any, rows: _Axis, columns: _Axis) -> tuple[Floats, Floats]:
    """For x = row effect + column effect + noise: the variance of each row's effect plus its group's mean column
    effect, and of each column's plus its group's mean row effect.

    Given the columns, rows are independent, so only the columns' covariance R Rᵀ is needed, and a sum a of their
    effects has variance |a R|².
    """
    from scipy.sparse import eye_array

    own = 1 / (table.sum(axis=1) + rows.precision)
    shares = table.multiply(own[:, None]).tocsr()  # how far each row's effect falls when a column's rises
    root, row_means = _covariance_root(table, shares, rows, columns), _averaging(rows.groups)

    def variances(sums: Any, less: Any, groups: Side) -> Floats:
        centres, found = less @ root, np.empty(sums.shape[0])
        for block in _blocks(len(found), len(root)):
            part = sums[block] @ root
            part -= centres[groups.index[block]]
            found[block] = np.vecdot(part, part)
        return found

    of_rows = variances(shares, _averaging(columns.groups), rows.groups)
    of_columns = variances(eye_array(len(root), format="csr"), row_means @ shares, columns.groups)
    return own + of_rows, of_columns + (row_means @ own / rows.groups.counts)[columns.groups.index]


def _covariance_root(table: Any, shares: Any, rows: _Axis, columns: _Axis) -> Floats:
    """A triangular R, found in the memory of one matrix. Each group's level has a flat prior, and is counted with the
    columns.
    """
    from scipy.linalg import cholesky, lapack

    size, groups, weights = table.shape[1], columns.groups, table.sum(axis=0)
    require_memory(8.0 * size**2, f"linking {size:,} items or reviewers", "calibrate the table in parts")
    level = -columns.precision / groups.counts
    if not rows.precision:  # no prior settles the level; any choice leaves the sums as they are
        level += groups.mean(weights) / groups.counts
    precision, by_column = np.empty((size, size)), table.T.tocsr()
    for block in _blocks(size, size):
        own = groups.index[block, None]
        precision[block] = level[own] * (own == groups.index) - (by_column[block] @ shares).toarray()
    precision[np.diag_indices(size)] += weights + columns.precision
    factor = cholesky(precision.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T)
