"""Who scored what: the sparse table of reviews, its connected groups, and how much each source of variation adds."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import em
from inferlab.core.arrays import Floats, Ints
from inferlab.core.errors import InputError, require_memory

FLOOR = 1e-6  # of the variance of all the scores: the least that any variance may be
_BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class Side:
    """The items, or the reviewers. `index` says which of them each review belongs to."""

    names: tuple[Hashable, ...]
    index: Ints

    @classmethod
    def of(cls, labels: Sequence[Hashable]) -> "Side":
        places: dict[Hashable, int] = {}
        index = np.array([places.setdefault(label, len(places)) for label in labels], dtype=np.intp)
        return cls(tuple(places), index)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.index)

    def sum(self, values: Floats) -> Floats:
        """Add up a number of each review, for each member."""
        return np.asarray(np.bincount(self.index, values), dtype=float)

    def mean(self, values: Floats) -> Floats:
        return np.asarray(self.sum(values) / self.counts)


class Panel:
    """One entry for each review. Items and reviewers are numbered as they first appear; a NaN score is left out."""

    def __init__(self, items: Sequence[Hashable], reviewers: Sequence[Hashable], scores: ArrayLike) -> None:
        try:
            values = np.asarray(scores, dtype=float)
        except (TypeError, ValueError):
            raise InputError("scores must be numbers, one for each review") from None
        if not (len(items),) == (len(reviewers),) == values.shape:
            raise InputError(
                f"there are {len(items)} items, {len(reviewers)} reviewers and scores of shape {values.shape}; give "
                "one of each for every review"
            )
        if (huge := np.abs(values) > 1e50).any():
            raise InputError(f"{items[int(huge.argmax())]} has a score of {values[huge][0]:g}; correct or remove it")
        given = np.flatnonzero(~np.isnan(values)).tolist()
        self.items, self.reviewers = (Side.of([labels[at] for at in given]) for labels in (items, reviewers))
        self.scores: Floats = values[given]
        pairs = self.items.index * len(self.reviewers) + self.reviewers.index
        self.repeats = len(pairs) - len(np.unique(pairs))
        if len(pairs) - self.repeats == len(self.items):
            raise InputError("no item has scores from two reviewers, so reviewers cannot be compared; add some overlap")
        self.variance = float(self.scores.var())
        if self.variance <= (1e-14 * self.scores[0]) ** 2:
            raise InputError(f"every score is {self.scores[0]:g}, so there is nothing to calibrate; check the column")

    @classmethod
    def of_grid(cls, grid: ArrayLike) -> "Panel":
        """From an items-by-reviewers array with NaN for gaps. The names are the row and column numbers, from 0."""
        values = np.asarray(grid, dtype=float)
        if values.ndim != 2:
            raise InputError(f"the grid has shape {values.shape}; give one row an item and one column a reviewer")
        rows, columns = np.nonzero(~np.isnan(values))
        return cls(rows.tolist(), columns.tolist(), values[rows, columns])

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def raw_means(self) -> Floats:
        return self.items.mean(self.scores)

    @cached_property
    def groups(self) -> tuple[Side, Side]:
        """The group of each item, then of each reviewer, largest group first. No reviewer links two groups."""
        from scipy.sparse import coo_array, csgraph

        first, size = len(self.items), len(self.items) + len(self.reviewers)
        links = coo_array((np.ones(len(self)), (self.items.index, first + self.reviewers.index)), shape=(size, size))
        count, found = csgraph.connected_components(links, directed=False)
        labels = np.argsort(np.argsort(-np.bincount(found[:first]), kind="stable"))[found]
        return Side(tuple(range(count)), labels[:first]), Side(tuple(range(count)), labels[first:])

    @property
    def spare(self) -> int:
        """The scores left to measure noise with, once every item and reviewer has used one."""
        return len(self) - len(self.items) - len(self.reviewers) + len(self.groups[0])

    def residuals(self, scores: Floats, biases: Floats) -> Floats:
        return np.asarray(self.scores - scores[self.items.index] - biases[self.reviewers.index])

    @cached_property
    def spreads(self) -> "Spreads":
        """Estimate the three variances, by variational EM."""
        problem, stopping = Spreading(self), em.Stopping(2000, 1e-7)
        start = em.begin(problem, problem.start(), stopping)
        return em.advance(problem, start, stopping, stopping.max_iterations).model.spreads

    def score_variances(self, weights: Floats, item_precision: float, bias_precision: float) -> Floats:
        """The exact posterior variance of each item's score plus the mean bias of its group.

        `weights` is 1 / variance for each review, and the precisions are those of the priors.
        """
        variances = np.empty(len(self.items))
        for members, table in self._tables(weights):
            if table.shape[0] >= table.shape[1]:
                variances[members] = _level_variances(table, item_precision, bias_precision)[0]
            else:
                variances[members] = _level_variances(table.T.tocsr(), bias_precision, item_precision)[1]
        return variances

    def _tables(self, weights: Floats) -> Iterator[tuple[Ints, Any]]:
        """Each group's items, and its sparse items-by-reviewers table of weights."""
        from scipy.sparse import csr_array

        whole = csr_array((weights, (self.items.index, self.reviewers.index)))
        members = (np.split(np.argsort(side.index), np.cumsum(side.counts)[:-1]) for side in self.groups)
        for items, reviewers in zip(*members, strict=True):
            yield items, whole[items][:, reviewers]


def _level_variances(table: Any, row_precision: float, column_precision: float) -> tuple[Floats, Floats]:
    """For x = row effect + column effect + noise: the variance of each row's effect plus the mean column effect, and
    of each column's plus the mean row effect.

    Given the columns, rows are independent, so only a columns-by-columns matrix is inverted. The overall level has a
    flat prior, and is counted with the columns.
    """
    from scipy import linalg

    rows, columns = table.shape
    require_memory(24.0 * columns**2, f"linking {columns:,} items or reviewers", "calibrate the table in parts")
    own = 1 / (table.sum(axis=1) + row_precision)
    shares = table.multiply(own[:, None]).tocsr()  # how far each row's effect falls when a column's rises
    precision = -(table.T @ shares).toarray() - column_precision / columns
    precision[np.diag_indices(columns)] += table.sum(axis=0) + column_precision
    if not row_precision:  # no prior settles the level; any choice leaves these sums as they are
        precision += table.sum() / columns**2
    covariance = linalg.inv(precision, overwrite_a=True, check_finite=False)
    parts = (shares[begin : begin + _BLOCK // columns] for begin in range(0, rows, _BLOCK // columns))
    linked = np.concatenate([part.multiply(part @ covariance).sum(axis=1) for part in parts])
    with_mean, mean_share = covariance.mean(axis=1), shares.mean(axis=0)
    of_rows = own + linked - 2 * (shares @ with_mean) + with_mean.mean()
    with_rows = covariance @ mean_share
    return of_rows, np.diag(covariance) - 2 * with_rows + mean_share @ with_rows + own.sum() / rows**2


@dataclass(frozen=True)
class Spreads:
    """The variances of the items' true scores, of the reviewers' biases, and of the noise in one review."""

    items: float
    biases: float
    noise: float


@dataclass(frozen=True)
class _Effects:
    scores: Floats
    biases: Floats
    spreads: Spreads


@dataclass(frozen=True)
class Spreading:
    """EM on a lower bound of the likelihood of the spreads, in which each score and bias is an independent Gaussian.

    The items' spread has a prior worth one item, so that a small table cannot make them all equal.
    """

    panel: Panel

    @property
    def observations(self) -> int:
        return len(self.panel)

    def start(self) -> _Effects:
        even = Spreads(*[self.panel.variance / 3] * 3)
        return _Effects(self.panel.raw_means, np.zeros(len(self.panel.reviewers)), even)

    def expect(self, model: _Effects) -> em.Expectation:
        panel, spreads, items, reviewers = self.panel, model.spreads, self.panel.items, self.panel.reviewers
        score_doubt = 1 / (items.counts / spreads.noise + (1 - 1 / len(items)) / spreads.items)
        bias_doubt = 1 / (reviewers.counts / spreads.noise + 1 / spreads.biases)
        misfit = (panel.residuals(model.scores, model.biases) ** 2).sum()
        squares = np.array(
            [
                panel.variance + len(items) * model.scores.var() + (1 - 1 / len(items)) * score_doubt.sum(),
                (model.biases**2 + bias_doubt).sum(),
                misfit + items.counts @ score_doubt + reviewers.counts @ bias_doubt,
            ]
        )
        counts = np.array([len(items), len(reviewers), len(panel)])
        variances = np.array([spreads.items, spreads.biases, spreads.noise])
        entropy = np.log(score_doubt).sum() + np.log(bias_doubt).sum()
        bound = (entropy - (squares / variances + counts * np.log(2 * math.pi * variances)).sum()) / 2
        return em.Expectation(float(bound), squares / counts)

    def maximise(self, model: _Effects, statistics: Floats) -> _Effects:
        panel, spreads = self.panel, Spreads(*np.maximum(statistics, FLOOR * self.panel.variance).tolist())
        weights, level = np.full(len(panel), 1 / spreads.noise), np.full(len(panel.items), model.scores.mean())
        scores, biases = refit(panel, model.biases, weights, level, spreads)
        return _Effects(scores + biases.mean(), biases - biases.mean(), spreads)


def refit(panel: Panel, biases: Floats, weights: Floats, level: Floats, spreads: Spreads) -> tuple[Floats, Floats]:
    """The likeliest scores given the biases, then biases given those: weighted means, pulled to `level` and to 0."""
    items, reviewers = panel.items, panel.reviewers
    corrected = items.sum(weights * (panel.scores - biases[reviewers.index]))
    scores = (corrected + level / spreads.items) / (items.sum(weights) + 1 / spreads.items)
    excess = reviewers.sum(weights * (panel.scores - scores[items.index]))
    return scores, excess / (reviewers.sum(weights) + 1 / spreads.biases)
