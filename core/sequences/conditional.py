"""The objective that a CRF and logistic regression share, with its gradient and its curvature.

With n steps in all, it is -(1/n) Σ log P(labels | features) + (penalty / 2) × Σ weight². The log probability of a
labelling is weights · counts - log Z, so the gradient is (expected counts - observed counts) / n + penalty × weights.
"""

import itertools
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from inferlab.core import parallel
from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.errors import require_memory
from inferlab.core.lbfgs import Solver
from inferlab.core.sequences import curvature
from inferlab.core.sequences.batch import pair_counts
from inferlab.core.trellis import Expectations, Trellis

R = TypeVar("R")

EDGE_SPREAD = 600.0  # edge weights further apart than this would underflow when exponentiated
_BLOCK = 2048  # steps worked on at once, so that their scores stay in the processor's cache


def trellis(scores: Floats, edge: Floats, first: Bools) -> tuple[Trellis, float]:
    """The trellis of (T, K) node scores, and what its log weights lack: it takes the edges less their largest."""
    top, moves = float(edge.max()), len(first) - np.count_nonzero(first)
    return Trellis(np.ones(len(edge)), np.exp(edge - top), scores, first=first), float(top * moves)


class Objective:
    """A point is the (K, D) node weights and then, if `chained`, the (K, K) edge weights, flattened.

    A node weight whose feature sums to less than `prune` in size, over the steps with its label, is held at zero.
    """

    def __init__(
        self,
        features: Floats,
        path: Ints,
        first: Bools,
        states: int,
        penalty: float,
        chained: bool,
        prune: float = 0.0,
        jobs: int | None = None,
    ) -> None:
        self.features, self.first, self.states, self.penalty = features, first, states, penalty
        self.chained, self.jobs = chained, parallel.threads(jobs)
        self.steps, self.dimensions = features.shape
        cells = states * (4 * self.steps + 50 * (self.dimensions + states) + 3 * curvature.FULL**2)
        require_memory(8 * cells, f"training on {states:,} labels", "check the labels, or use fewer rows")
        starts = np.flatnonzero(first) if chained else np.arange(self.steps + 1)
        cuts = np.unique(starts[np.searchsorted(starts, [*range(0, self.steps, _BLOCK), self.steps])])
        self._blocks = [slice(begin, end) for begin, end in itertools.pairwise(cuts.tolist())]
        groups = [features[path == label] for label in range(states)]
        self.kept: Bools = np.ones((states, self.dimensions), dtype=np.bool_)
        if prune:
            self.kept = np.array([np.abs(group).sum(axis=0) >= prune for group in groups])
        node = np.array([group.sum(axis=0) for group in groups])
        self._centre = node.sum(axis=0) / self.steps
        self.observed = self.pack(node, pair_counts(path, first, states))

    def pack(self, node: Floats, edge: Floats) -> Floats:
        return np.concatenate([(node * self.kept).ravel(), edge.ravel() if self.chained else []])

    def unpack(self, point: Floats) -> tuple[Floats, Floats]:
        node, edge = np.split(point, [self.kept.size])
        square = self.states, self.states
        return node.reshape(self.kept.shape), edge.reshape(square) if self.chained else np.zeros(square)

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        node, edge = self.unpack(point)
        if np.ptp(edge) > EDGE_SPREAD:
            return math.inf, point

        def counts(block: slice) -> tuple[float, Floats, Floats]:
            expected = self._expect(block, node, edge)
            return expected.log_total, expected.weights.T @ self.features[block], expected.pairs

        totals, nodes, pairs = zip(*self._each_block(counts), strict=True)
        loss = (math.fsum(totals) - point @ self.observed) / self.steps
        gradient = (self.pack(np.sum(nodes, axis=0), np.sum(pairs, axis=0)) - self.observed) / self.steps
        return float(loss + self.penalty / 2 * (point @ point)), gradient + self.penalty * point

    @parallel.single_blas()
    def preconditioner(self, point: Floats) -> Solver:
        """Each label's own block of the Hessian, and a diagonal for the edges."""
        node, edge = self.unpack(point)
        variance = np.empty((self.states, self.steps))

        def measure(block: slice) -> tuple[Floats, Floats]:
            expected = self._expect(block, node, edge)
            variance[:, block] = (expected.weights * np.abs(1 - expected.weights)).T / self.steps
            return variance[:, block] @ np.square(self.features[block] - self._centre), expected.pairs

        spreads, pairs = (np.sum(parts, axis=0) for parts in zip(*self._each_block(measure), strict=True))
        edges = pairs / self.steps * min(2 * variance.sum(), 1.0) + max(self.penalty, 1e-12)
        inverse = curvature.inverse(self.features, self._centre, variance, spreads, self.kept, self.penalty)

        def solve(vector: Floats) -> Floats:
            nodes, moves = self.unpack(self._centred(vector))
            return self._centred(self.pack(inverse(nodes), moves / edges))

        return solve

    def _centred(self, vector: Floats) -> Floats:
        """Adding one number to a feature's weight for every label, or to every edge, changes no probability. So the
        optimum has none of that, and steps that stay clear of those flat directions converge much sooner.
        """
        node, edge = self.unpack(vector)
        return self.pack(node - node.mean(axis=0) * self.kept.all(axis=0), edge - edge.mean())

    def _expect(self, block: slice, node: Floats, edge: Floats) -> Expectations:
        if self.chained:
            lattice, shift = trellis(self.features[block] @ node.T, edge, self.first[block.start : block.stop + 1])
            found = lattice.expectations()
            return Expectations(found.log_total + shift, found.starts, found.pairs, found.weights)
        scores = node @ self.features[block].T  # with no edges, each step is a softmax of its own
        top = scores.max(axis=0)
        totals = np.exp(np.subtract(scores, top, out=scores), out=scores).sum(axis=0)
        scores *= 1 / totals
        return Expectations(float((np.log(totals) + top).sum()), np.zeros(self.states), edge, scores.T)

    def _each_block(self, work: Callable[[slice], R]) -> list[R]:
        if self.jobs > 1 and len(self._blocks) > 1:
            return parallel.run_all(work, self._blocks, jobs=self.jobs)
        with parallel.single_blas():
            return [work(block) for block in self._blocks]
