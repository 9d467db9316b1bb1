"""The CRF and logistic regression, against enumeration, finite differences and their peers."""

import itertools

import numpy as np
import pycrfsuite
import pytest
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from inferlab.core.errors import InputError
from inferlab.core.sequences import conditional, crf, logistic
from inferlab.core.trellis import boundaries


def words(count=40, labels=3, features=4, seed=0):
    generator = np.random.default_rng(seed)
    centres = generator.normal(size=(labels, features))
    y = [np.cumsum(generator.random(generator.integers(1, 7)) < 0.7) % labels for _ in range(count)]
    return [centres[one] + 1.5 * generator.normal(size=(len(one), features)) for one in y], y


def test_inference_equals_enumeration():
    generator = np.random.default_rng(1)
    model = crf.CRF(generator.normal(size=(3, 2)), 3 * generator.normal(size=(3, 3)), [1, 0, -1], "abc")
    x, paths = generator.normal(size=(4, 2)), np.array(list(itertools.product(range(3), repeat=4)))
    scores = np.array(
        [(model.node[p] * x).sum() + model.bias[p].sum() + model.edge[p[:-1], p[1:]].sum() for p in paths]
    )
    chances = np.exp(scores - logsumexp(scores))
    assert model.log_partition([x, x]) == pytest.approx(2 * logsumexp(scores))
    assert model.marginals(x) == pytest.approx(np.array([np.bincount(paths[:, t], chances) for t in range(4)]))
    best, log_probability = model.viterbi(x)
    assert list(best) == ["abc"[k] for k in paths[scores.argmax()]]
    assert log_probability == pytest.approx(np.log(chances.max()))
    spelled = ["".join("abc"[k] for k in path) for path in paths]
    assert model.sequence_log_likelihoods([x] * len(paths), spelled) == pytest.approx(np.log(chances))


@pytest.mark.parametrize("chained", [True, False])
def test_gradient_equals_finite_differences(chained, monkeypatch):
    monkeypatch.setattr(conditional, "_BLOCK", 16)
    x, y = words(12)
    first = boundaries(np.array([len(one) for one in y]))
    objective = conditional.Objective(np.concatenate(x), np.concatenate(y), first, 3, 0.1, chained)
    point = np.random.default_rng(2).normal(size=len(objective.observed))
    slopes = [
        (objective.evaluate(point + step)[0] - objective.evaluate(point - step)[0]) / 2e-6
        for step in 1e-6 * np.eye(len(point))
    ]
    assert objective.evaluate(point)[1] == pytest.approx(slopes, abs=1e-7)


def test_objective_and_weights_agree_with_crfsuite(tmp_path):
    (x, y), penalty = words(), 0.01
    steps = sum(map(len, y))
    trainer = pycrfsuite.Trainer(verbose=False)
    for features, labels in zip(x, y, strict=True):
        trainer.append([{str(d): value for d, value in enumerate(row)} for row in features], list(map(str, labels)))
    trainer.set_params({"c1": 0, "c2": steps * penalty / 2, "epsilon": 1e-9, "delta": 1e-12, "feature.minfreq": -1e9})
    trainer.set_params({"feature.possible_states": True, "feature.possible_transitions": True})
    trainer.train(str(tmp_path / "peer"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "peer"))
    fit = crf.fit(x, y, penalty, tolerance=1e-12)
    assert fit.stop_reason == "converged" and (np.diff(fit.history) < 0).all()
    assert fit.objective == pytest.approx(trainer.logparser.last_iteration["loss"] / steps, abs=1e-7)
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(x, y))
    for (source, target), weight in tagger.info().transitions.items():
        assert fit.model.edge[int(source), int(target)] == pytest.approx(weight, abs=1e-4)


@pytest.mark.parametrize("features", [4, 310])
def test_logistic_regression_agrees_with_scikit_learn(features):
    x, y = map(np.concatenate, words(features=features))
    peer = LogisticRegression(C=1 / (len(y) * 0.01), fit_intercept=False, tol=1e-10, max_iter=1000).fit(x, y)
    model = logistic.fit(x, y, 0.01, tolerance=1e-13).model
    assert model.node == pytest.approx(peer.coef_, abs=1e-4)
    assert model.marginals(x) == pytest.approx(peer.predict_proba(x), abs=1e-4)


def test_a_crf_of_single_steps_is_logistic_regression():
    x, y = map(np.concatenate, words())
    alone = crf.fit(list(x[:, None]), list(y[:, None]), 0.01, tolerance=1e-12).model
    assert alone.node == pytest.approx(logistic.fit(x, y, 0.01, tolerance=1e-12).model.node, abs=1e-4)
    assert alone.edge == pytest.approx(0, abs=1e-6)


def test_a_blank_row_is_uniform_unless_there_is_a_bias():
    x, y = np.zeros((8, 2)), list("aaaaaabb")
    assert logistic.fit(x, y).model.marginals(x[:1])[0] == pytest.approx([0.5, 0.5])
    assert logistic.fit(x, y, 1e-8, bias=True).model.marginals(x[:1])[0] == pytest.approx([0.75, 0.25], abs=1e-3)


def test_pruned_weights_stay_zero_and_the_rest_are_optimal():
    x, y = words()
    x = [(one > 1).astype(float) for one in x]
    counts = np.array([np.concatenate(x)[np.concatenate(y) == k].sum(axis=0) for k in range(3)])
    fit = crf.fit(x, y, prune=10, tolerance=1e-12)
    assert 0 < (counts < 10).sum() < counts.size
    assert ((fit.model.node == 0) == (counts < 10)).all() and fit.parameters == (counts >= 10).sum() + 9
    assert abs(fit.node_gradient).max() < 1e-5 and fit.objective > crf.fit(x, y).objective


def test_awkward_columns_and_threads_reach_the_same_optimum(monkeypatch):
    monkeypatch.setattr(conditional, "_BLOCK", 32)
    x, y = words()
    awkward = [np.column_stack([1e6 * one, one[:, 0], np.zeros(len(one)), np.ones(len(one))]) for one in x]
    fits = [crf.fit(awkward, y, jobs=jobs) for jobs in (1, 2)]
    assert fits[0].stop_reason == "converged" and fits[0].history == fits[1].history
    assert crf.fit(awkward, y, initial=fits[0].model).objective == pytest.approx(fits[0].objective, abs=1e-6)


def test_stop_reasons_are_true():
    x, y = words()
    assert [fit.stop_reason for fit in crf.fit_steps(x, y, max_iterations=2)] == [None, None, "max_iterations"]
    assert crf.fit(x, y, tolerance=None).stop_reason == "stalled"
    separable = crf.fit(np.eye(2)[[0, 1, 0, 1]], list("abab"), penalty=0)
    assert list(separable.model.viterbi(np.eye(2))[0]) == ["a", "b"]
    assert crf.fit(x, [0 * one for one in y]).objective == pytest.approx(0)


def test_saving(tmp_path):
    x, y = words()
    model = crf.fit(x, ["".join("xyz"[k] for k in one) for one in y], bias=True).model
    model.save(tmp_path / "crf.json")
    again = crf.load(tmp_path / "crf.json")
    assert list(again.labels) == ["x", "y", "z"] and (again.marginals(x[0]) == model.marginals(x[0])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: crf.fit(x, y[::-1]), "one label for each step"),
        (lambda x, y: crf.fit(x, y, penalty=-1), "penalty must be"),
        (lambda x, y: crf.fit([], []), "nothing to fit"),
        (lambda x, y: crf.fit([one * np.nan for one in x], y), "missing or huge"),
        (lambda x, y: crf.fit(x, y).model.marginals(np.zeros((2, 9))), "4 features"),
        (lambda x, y: crf.CRF([[1.0], [2.0]], [[0, 0], [0, -1e4]]), "edge weights must lie"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call(*words(5))
