"""The exercise on the gradient of a CRF."""

from typing import Any

import numpy as np

from inferlab.core.exercises.counting import tally
from inferlab.core.exercises.judge import Case, Exercise, Index, Mistake, Solutions, shown, summed
from inferlab.core.trellis import Trellis


def _crf_cases() -> dict[str, Case]:
    cases = {}
    for labels, width, steps in ((2, 3, 3), (4, 5, 12), (5, 8, 1500)):
        random = np.random.default_rng(steps)
        node, edge = (np.round(random.normal(size=(labels, size)), 1) for size in (width, labels))
        x, y = (
            (random.random((steps, width)) < 0.6).astype(float),
            np.append([0, 1], random.integers(labels, size=steps - 2)),
        )
        cases[f"{labels} labels, {steps:,} steps"] = Case(node=node, edge=edge, x=x, labels=y)
    return cases


def _crf_counts(c: Case) -> tuple[Any, ...]:
    """Marginals; expected and observed node features; expected and observed edge features."""
    size = len(c.edge)
    expected = Trellis(np.ones(size), np.exp(c.edge - c.edge.max()), c.x @ c.node.T).expectations()
    seen = tally(c.labels[:-1], c.labels[1:], (size, size))
    return expected.weights, expected.weights.T @ c.x, np.eye(size)[c.labels].T @ c.x, expected.pairs, seen


def _crf(c: Case, sign: int = 1, independent: bool = False, turned: bool = False) -> Solutions:
    marginals, node, seen_node, edge, seen_edge = _crf_counts(c)
    edge = (marginals[:-1].T @ marginals[1:] if independent else edge) - seen_edge
    return {"": [sign * (node - seen_node), sign * (edge.T if turned else edge)]}


def _crf_working(c: Case, convention: str, output: str, index: Index) -> str:
    marginals, _, seen_node, edge, seen_edge = _crf_counts(c)
    i, j = index
    if output == "edge_gradient":
        return (
            f"Σ_t P(label {i} at t, label {j} at t+1) - the times that {j} follows {i}\n= {shown(edge[index])} - "
            f"{seen_edge[index]:g}"
        )
    expected = summed(f"{shown(p)} × {shown(x)}" for p, x in zip(marginals[:, i], c.x[:, j], strict=True))
    return (
        f"Σ_t P(label {i} at t) × x[t, {j}] - Σ x[t, {j}] over the steps labelled {i}\n= {expected} - "
        f"{seen_node[index]:g}"
    )


EXERCISES = (
    Exercise(
        "crf-gradient",
        "The gradient of a linear-chain CRF",
        ["node_gradient", "edge_gradient"],
        _crf_cases,
        _crf,
        _crf_working,
        [
            Mistake(
                "a sign", "For the negative log-likelihood it is expected minus observed.", lambda c: _crf(c, sign=-1)
            ),
            Mistake(
                "independent neighbours",
                "A pair's marginal is not the product of two single marginals.",
                lambda c: _crf(c, independent=True),
            ),
            Mistake(
                "a transposed matrix", "edge[i, j] scores label i followed by label j.", lambda c: _crf(c, turned=True)
            ),
        ],
        indices=["labels"],
        underflow="The messages have left the range of a float. Rescale them at each step, or work in logs.",
    ),
)
