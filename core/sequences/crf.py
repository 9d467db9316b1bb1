"""Linear-chain conditional random fields: label every step of a sequence from its features and its neighbours."""

import math
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core import lbfgs
from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Floats, Ints, frozen, numbers
from inferlab.core.em import Stopping
from inferlab.core.errors import InputError
from inferlab.core.sequences import conditional
from inferlab.core.sequences.batch import Batch, gather
from inferlab.core.stored import Stored
from inferlab.core.trellis import Trellis, boundaries

PENALTY = 1e-3
TOLERANCE = 1e-7
MAX_ITERATIONS = 500
MAX_LABELS = 1024


def _numbers(name: str, values: Any, dimensions: int) -> Floats:
    array = numbers(values, f"{name} must be numbers, in rows of one length")
    if array.ndim != dimensions:
        raise InputError(f"{name} must have {dimensions} dimensions, not the shape {array.shape}")
    if not -1e150 < array.min(initial=0) <= array.max(initial=0) < 1e150:
        raise InputError(f"{name} hold a missing or huge value; a CRF needs a finite number in every place")
    return np.ascontiguousarray(array)


def _path(labels: Any, names: Alphabet, batch: Batch) -> Ints:
    known = gather(labels, vectors=False, alphabet=names)
    path = names.encode(known.joined)
    if not np.array_equal(known.lengths, batch.lengths) or (path == names.missing).any():
        raise InputError("the labels must give one label for each step of each sequence")
    return path


@dataclass(frozen=True, eq=False, init=False)
class CRF(Stored):
    """P(y | x) ∝ exp(Σ_t node[y[t]] · x[t] + bias[y[t]] + Σ_t edge[y[t], y[t+1]]). Immutable.

    node is (K, D), edge is (K, K) with a row for the label you leave, and bias is (K,). Methods take one (T, D)
    sequence or a list of them, and give per-step results in the same form. With edges of zero, the steps are
    independent and this is multinomial logistic regression.
    """

    kind = "crf"

    node: Floats
    edge: Floats
    bias: Floats
    labels: Alphabet

    def __init__(
        self,
        node: ArrayLike,
        edge: ArrayLike | None = None,
        bias: ArrayLike | None = None,
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        object.__setattr__(self, "node", frozen(_numbers("the node weights", node, 2)))
        count = len(self.node)
        edge, bias = np.zeros((count, count)) if edge is None else edge, np.zeros(count) if bias is None else bias
        object.__setattr__(self, "edge", frozen(_numbers("the edge weights", edge, 2)))
        object.__setattr__(self, "bias", frozen(_numbers("the biases", bias, 1)))
        object.__setattr__(self, "labels", Alphabet(range(count) if labels is None else labels))
        if not count or self.edge.shape != (count, count) or not len(self.bias) == len(self.labels) == count:
            raise InputError(f"node has {count} rows, so give {count} labels, {count} biases and {count}² edges")
        if np.ptp(self.edge) > conditional.EDGE_SPREAD:
            raise InputError(f"the edge weights must lie within {conditional.EDGE_SPREAD:g} of one another")

    def scores(self, x: Any) -> Floats:
        """(T, K) node[k] · x[t] + bias[k] for one sequence."""
        features = _numbers("the features", x, 2)
        if features.shape[1] != self.node.shape[1]:
            raise InputError(f"the model has {self.node.shape[1]} features, but the data has {features.shape[1]}")
        return features @ self.node.T + self.bias

    def marginals(self, x: Any) -> Any:
        """(T, K) P(label at t | the whole sequence), with columns in the order of `labels`."""
        batch = gather(x, vectors=True)
        return batch.split(self._trellis(batch)[0].smooth())

    def viterbi(self, x: Any) -> tuple[Any, float]:
        """The most probable labels, and log P(those labels | x)."""
        batch = gather(x, vectors=True)
        trellis = self._trellis(batch)[0]
        best = trellis.viterbi()
        return batch.split(self.labels.decode(best.path)), float(best.totals.sum() - trellis.log_total())

    def log_partition(self, x: Any) -> float:
        """log Z, the log of the total weight of all labellings, summed over sequences."""
        trellis, shift = self._trellis(gather(x, vectors=True))
        return trellis.log_total() + shift

    def log_likelihood(self, x: Any, labels: Any) -> float:
        """log P(labels | x), summed over sequences."""
        return float(self.sequence_log_likelihoods(x, labels).sum())

    def sequence_log_likelihoods(self, x: Any, labels: Any) -> Floats:
        """(N,) log P(labels | x) of each sequence."""
        batch = gather(x, vectors=True)
        trellis, path = self._trellis(batch)[0], _path(labels, self.labels, batch)
        gains = trellis.evidence[np.arange(len(path)), path] - trellis.scores()
        gains[1:] += np.log(trellis.transition)[path[:-1], path[1:]] * ~trellis.first[1:-1]
        return batch.totals(gains)

    def trellis(self, x: Any) -> Trellis:
        """The trellis of x, for its messages and pair marginals. Its edges are `edge` less the largest."""
        return self._trellis(gather(x, vectors=True))[0]

    def unstandardised(self, centre: Floats, scale: Floats) -> "CRF":
        """The model that gives for x what this one gives for (x - centre) / scale."""
        node = self.node / scale
        return CRF(node, self.edge, self.bias - node @ centre, self.labels)

    def to_json(self) -> dict[str, Any]:
        weights = {name: getattr(self, name).tolist() for name in ("node", "edge", "bias")}
        return {"labels": list(self.labels), **weights}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["node"], fields.get("edge"), fields.get("bias"), fields.get("labels"))

    def _trellis(self, batch: Batch) -> tuple[Trellis, float]:
        return conditional.trellis(self.scores(batch.joined), self.edge, boundaries(batch.lengths))


@dataclass(frozen=True)
class Fit:
    """A model in training or trained. `history` has the objective at the start and after each iteration."""

    model: CRF
    history: tuple[float, ...]
    stop_reason: lbfgs.StopReason | None
    log_likelihood: float
    observations: int
    parameters: int
    node_gradient: Floats  # of the objective
    edge_gradient: Floats

    @property
    def objective(self) -> float:
        return self.history[-1]

    @property
    def iteration(self) -> int:
        return len(self.history) - 1


def fit_steps(
    features: Any,
    labels: Any,
    penalty: float = PENALTY,
    *,
    bias: bool = False,
    prune: float = 0,
    edges: bool = True,
    alphabet: Iterable[Hashable] | None = None,
    initial: CRF | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float | None = TOLERANCE,
    jobs: int | None = None,
) -> Iterator[Fit]:
    """Minimise -(1/n) log P(labels | features) + (penalty / 2) × Σ weight² by L-BFGS, with n counting steps.

    features  a list of (T, D) arrays, or one
    labels    a list of (T,) arrays, or one; `alphabet` fixes the labels and their order, which is otherwise sorted
    bias      adds a constant feature, whose weights are penalised like the others
    prune     holds at zero each node weight whose feature sums to less than this over the steps with its label
    initial   where to start; the objective is convex, so this changes only how long it takes
    """
    for name, value in (("penalty", penalty), ("prune", prune)):
        if not 0 <= value < math.inf:
            raise InputError(f"{name} must be at least 0, not {value}")
    stopping, batch = Stopping(max_iterations, tolerance), gather(features, vectors=True)
    if not batch.lengths.sum():
        raise InputError("there is nothing to fit: give at least one labelled step")
    x = _numbers("the features", batch.joined, 2)
    if alphabet is None:
        strings = batch.many and isinstance(labels, list | tuple) and all(isinstance(one, str) for one in labels)
        alphabet = Alphabet.of("".join(labels) if strings else gather(labels, vectors=False).joined)
    names, width = Alphabet(alphabet), x.shape[1]
    if len(names) > MAX_LABELS:
        raise InputError(f"there are {len(names):,} different labels, and the limit is {MAX_LABELS:,}; check them")
    x = np.column_stack([x, np.ones(len(x))]) if bias else x
    path, first = _path(labels, names, batch), boundaries(batch.lengths)
    objective = conditional.Objective(x, path, first, len(names), penalty, edges, prune, jobs)
    point = np.zeros(len(objective.observed))
    if initial is not None:
        if initial.labels != names or initial.node.shape[1] != width:
            raise InputError("the initial model has other labels or features than the data; leave initial= out")
        point = objective.pack(np.column_stack([initial.node, initial.bias]) if bias else initial.node, initial.edge)
    parameters = int(objective.kept.sum()) + (len(names) ** 2 if edges else 0)

    def described(step: lbfgs.Iterate) -> Fit:
        (node, edge), (node_gradient, edge_gradient) = objective.unpack(step.point), objective.unpack(step.gradient)
        model = CRF(node[:, :width], edge, node[:, width] if bias else None, names)
        total = -len(x) * float(step.history[-1] - penalty / 2 * (step.point @ step.point))
        slopes = node_gradient[:, :width], edge_gradient
        return Fit(model, step.history, step.stop_reason, total, len(x), parameters, *slopes)

    return map(described, lbfgs.minimise(objective, point, stopping))


def fit(features: Any, labels: Any, penalty: float = PENALTY, **options: Any) -> Fit:
    """The last of `fit_steps`."""
    return deque(fit_steps(features, labels, penalty, **options), maxlen=1)[0]


load = CRF.load
