"""Naive Bayes: the emissions of an HMM, with each step judged alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, frozen, log
from inferlab.core.sequences import hmm
from inferlab.core.sequences.hmm import HMM
from inferlab.core.trellis import Trellis


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    """P(class k | x) ∝ prior[k] × emission(x | k)."""

    prior: Floats
    emission: Any
    names: tuple[str, ...]

    def marginals(self, x: Any) -> Floats:
        """(N, K) P(class | row). A row that every class rules out, as can happen with no pseudocount, is all zeros."""
        joint = self.emission.log_density(x) + log(self.prior)
        top = joint.max(axis=1, keepdims=True)
        weights = np.exp(joint - np.where(np.isfinite(top), top, 0.0))
        return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1.0))

    def trellis(self, x: Any) -> Trellis:
        """The rows as a chain that forgets: every row of its transitions is the prior."""
        return HMM(self.prior, np.tile(self.prior, (len(self.prior), 1)), self.emission).trellis(x)


def from_hmm(model: HMM, counts: Floats, pseudocount: float) -> NaiveBayes:
    """The emissions of a model trained on labels, with a prior from the (K,) number of steps that had each label.

    That prior is not the model's start, which describes first steps alone.
    """
    return NaiveBayes(frozen((counts + pseudocount) / (counts + pseudocount).sum()), model.emission, model.names)


def fit(x: Any, labels: Any, pseudocount: float = 1.0, emission: str = "bernoulli", **options: Any) -> NaiveBayes:
    """Count over (N, D) rows and their (N,) labels. `options` are those of `hmm.fit_labelled`."""
    model = hmm.fit_labelled(x, labels, emission=emission, pseudocount=pseudocount, **options)
    seen = dict(zip(*np.unique(np.asarray(labels).astype(str), return_counts=True), strict=True))
    return from_hmm(model, np.array([seen.get(name, 0) for name in model.names], dtype=np.float64), pseudocount)
