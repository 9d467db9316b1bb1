import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from inferlab.core import trellis as module
from inferlab.core.arrays import log
from inferlab.core.trellis import Impossible, Trellis, boundaries


def enumerated(start, transition, evidence):
    """Log total, posterior, pair marginals and best log weight, from every path."""
    steps, states = evidence.shape
    paths = np.array(list(itertools.product(range(states), repeat=steps)))
    logs = log(start)[paths[:, 0]] + log(transition)[paths[:, :-1], paths[:, 1:]].sum(1)
    logs += evidence[np.arange(steps), paths].sum(1)
    total = logsumexp(logs)
    posterior, pairs = np.zeros((steps, states)), np.zeros((steps - 1, states, states))
    for t in range(steps):
        np.add.at(posterior[t], paths[:, t], np.exp(logs - total))
        if t:
            np.add.at(pairs[t - 1], (paths[:, t - 1], paths[:, t]), np.exp(logs - total))
    return total, posterior, pairs, logs.max(), paths[logs.argmax()]


@pytest.mark.parametrize("states, steps", [(1, 4), (2, 7), (3, 6), (8, 4), (9, 4), (17, 3), (25, 3), (33, 3), (41, 2)])
@pytest.mark.parametrize("spread", [1, 150, 2000])
@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("block", [None, 2])
def test_agrees_with_enumeration(states, steps, spread, zeros, block, monkeypatch):
    if block:
        monkeypatch.setattr(module, "BLOCK_CELLS", block * max(states, 8))
    random = np.random.default_rng([states, spread])
    start, transition = random.random(states), random.random((states, states))  # weights, not distributions
    if zeros:
        start[1:], transition = 0, np.triu(transition)
    lengths = np.array([steps, 1, steps])
    evidence = random.normal(size=(lengths.sum(), states)) * spread
    parts = [enumerated(start, transition, part) for part in np.split(evidence, np.cumsum(lengths)[:-1])]
    totals, posteriors, pairs, bests, paths = zip(*parts, strict=True)
    trellis = Trellis(start, transition, evidence, first=boundaries(lengths))

    counts, best = trellis.expectations(), trellis.viterbi()
    assert trellis.log_total() == pytest.approx(sum(totals)) == counts.log_total
    assert trellis.scores()[:steps].sum() == pytest.approx(totals[0])
    np.testing.assert_allclose(trellis.smooth(), np.concatenate(posteriors), atol=1e-9)
    np.testing.assert_allclose(counts.weights, np.concatenate(posteriors), atol=1e-9)
    np.testing.assert_allclose(counts.starts, sum(p[0] for p in posteriors), atol=1e-9)
    np.testing.assert_allclose(counts.pairs, np.concatenate(pairs).sum(0), atol=1e-9)
    np.testing.assert_allclose(trellis.pair_marginals(np.arange(steps - 1)), pairs[0], atol=1e-9)
    np.testing.assert_allclose(trellis.filter()[0][1], enumerated(start, transition, evidence[:2])[1][1], atol=1e-9)
    np.testing.assert_allclose(best.totals, bests)
    np.testing.assert_array_equal(best.path, np.concatenate(paths))


@pytest.mark.parametrize("cells", [2**21, 800])
def test_a_state_that_underflows_can_still_win(cells, monkeypatch):
    """Scaling alone loses state 1 during the first half, and with no transitions never gets it back."""
    monkeypatch.setattr(module, "BLOCK_CELLS", cells)
    rows = np.repeat([0, 1], [1000, 1001])
    trellis = Trellis(np.array([0.5, 0.5]), np.eye(2), log([[0.9, 0.1], [0.1, 0.9]]), rows)
    assert trellis.log_total() == pytest.approx(np.log(0.5) + 1000 * np.log(0.09))
    np.testing.assert_allclose(trellis.smooth(), np.tile([0.1, 0.9], (2001, 1)), atol=1e-9)
    np.testing.assert_allclose(trellis.expectations().pairs, np.diag([200, 1800]), atol=1e-6)


def test_an_unreachable_state_that_fits_better_does_not_overflow():
    trellis = Trellis(np.array([1.0, 0.0]), np.eye(2), log([[0.001, 0.999]]), np.zeros(5000, dtype=int))
    np.testing.assert_allclose(trellis.smooth(), np.tile([1, 0], (5000, 1)), atol=1e-9)


def test_impossible_steps_are_named_and_spare_other_sequences():
    rows, lengths = np.array([0, 0, 1, 0, 0]), np.array([1, 3, 1])
    trellis = Trellis(np.array([1.0, 0.0]), np.eye(2), log(np.eye(2)), rows, boundaries(lengths))
    assert trellis.scores().tolist() == [0, 0, -np.inf, -np.inf, 0]
    for method in (trellis.smooth, trellis.filter, trellis.viterbi, trellis.expectations):
        with pytest.raises(Impossible, match="observation 3"):
            method()


def test_ties_go_to_the_lowest_state():
    assert Trellis(np.ones(3), np.ones((3, 3)), np.zeros((4, 3))).viterbi().path.tolist() == [0] * 4
