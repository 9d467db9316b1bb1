"""Who scored what: the sparse table of reviews, its connected groups, and how much each source of variation adds."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import em
from inferlab.core.arrays import Floats, Ints, numbers
from inferlab.core.errors import InputError

FLOOR = 1e-6  # of the variance of all the scores: the least that any variance may be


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
        values = numbers(scores, "scores must be numbers, one for each review")
        if not (len(items),) == (len(reviewers),) == values.shape:
            raise InputError(
                f"there are {len(items)} items, {len(reviewers)} reviewers and scores of shape {values.shape}; give "
                "one of each for every review"
            )
        items, reviewers = list(items), list(reviewers)  # a data frame's column is not indexed by position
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
        values = numbers(grid, "the grid must be rows of numbers, all of one length")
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
