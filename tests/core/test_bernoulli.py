"""Bernoulli emissions, and naive Bayes on them."""

import itertools

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB

from inferlab.core.emissions import Bernoulli
from inferlab.core.errors import InputError
from inferlab.core.sequences import hmm, naive_bayes

TRUE = hmm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], Bernoulli([[0.9, 0.8, 0.1, 0.5], [0.1, 0.3, 0.9, 0.5]]))


def test_densities_sum_to_one_and_keep_exact_zeros():
    emission, rows = Bernoulli([[0.0, 0.3], [1.0, 0.6]]), list(itertools.product([0, 1], repeat=2))
    density = np.exp(emission.log_density(rows))
    assert density == pytest.approx(np.array([[0.7, 0], [0.3, 0], [0, 0.4], [0, 0.6]]))
    assert np.exp(emission.log_density([[None, 1], [None, None]])) == pytest.approx(np.array([[0.3, 0.6], [1, 1]]))


def test_em_never_falls_and_finds_the_generator(tmp_path):
    x = TRUE.sample(3000).observations.astype(float)
    x[::7, 1] = np.nan
    fit = hmm.fit(x, 2, emission="bernoulli", restarts=1)
    assert np.diff(fit.history).min() > -1e-9
    assert fit.model.emission.table == pytest.approx(TRUE.emission.table, abs=0.05)
    fit.model.save(tmp_path / "model.json")
    assert hmm.load(tmp_path / "model.json").log_likelihood(x) == pytest.approx(fit.log_likelihood)


def test_naive_bayes_agrees_with_scikit_learn():
    x, y = TRUE.sample(200)
    peer = BernoulliNB(alpha=2, class_prior=(np.bincount(y) + 2) / (len(y) + 4)).fit(x, y)
    assert naive_bayes.fit(x, y, pseudocount=2).marginals(x) == pytest.approx(peer.predict_proba(x))


def test_with_no_pseudocount_unseen_classes_and_impossible_rows_are_zero():
    model = naive_bayes.fit([[1, 0], [1, 1], [0, 0]], ["a", "a", "b"], pseudocount=0, states="abc")
    assert model.marginals([[1, 0], [0, 0], [0, 1]]).tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("x", "message"), [([[0, 2, 0, 0]], "not 2"), ([[0, 1]], "4 features"), ([["a"]], "rows of 0")]
)
def test_bad_observations(x, message):
    with pytest.raises(InputError, match=message):
        TRUE.emission.encode(x)
