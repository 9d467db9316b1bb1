import itertools

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from inferlab.core.emissions import Gaussian
from inferlab.core.errors import InputError
from inferlab.core.sequences import hmm
from inferlab.core.sequences.regimes import durations, matched

FORMS = ("full", "diagonal", "tied", "spherical")


def gaussian(states=3, columns=3, seed=0, diagonal=False):
    generator = np.random.default_rng(seed)
    factors = generator.normal(size=(states, columns, 2 * columns))
    covariances = factors @ factors.mT / columns
    return Gaussian(
        3 * generator.normal(size=(states, columns)), covariances[:, 0] ** 2 + 0.1 if diagonal else covariances
    )


def chain(**options):
    return hmm.HMM([0.5, 0.3, 0.2], 0.85 * np.eye(3) + 0.05, gaussian(**options))


def with_gaps(x, share=0.25):
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x)


def rises(history):
    return np.diff(history).min() >= -1e-9 * abs(history[-1])


@pytest.mark.parametrize("diagonal", [False, True])
def test_densities_are_those_of_the_coordinates_seen(diagonal):
    emission = gaussian(columns=4, diagonal=diagonal)
    masks = np.array(list(itertools.product([False, True], repeat=4)) * 2)
    x = np.where(masks, np.nan, np.random.default_rng(0).normal(size=masks.shape))
    for row, seen, found in zip(x, ~masks, emission.log_density(x), strict=True):
        expected = [
            multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).logpdf(row[seen]) if seen.any() else 0
            for mean, covariance in zip(emission.means, emission.covariances, strict=True)
        ]
        np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_tight_states_far_apart_keep_their_digits():
    emission = Gaussian([[0, 0], [1e6, -1e6], [3e6, 1]], [1e-4, 1e-4, 1e-4])
    path = np.arange(300) % 3
    x = emission.sample(path, np.random.default_rng(0))
    expected = -np.log(2e-4 * np.pi) - ((x - emission.means[path]) ** 2).sum(axis=1) / 2e-4
    np.testing.assert_allclose(emission.log_density(x)[np.arange(300), path], expected, atol=1e-9)
    refitted = hmm.fit(x, 3, covariance="spherical").model.emission
    refitted = refitted.select(np.argsort(refitted.means[:, 0]))
    np.testing.assert_allclose(refitted.variances[:, 0], [x[path == k].var(axis=0).mean() for k in range(3)], rtol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_inference_and_training_agree_with_hmmlearn(form):
    x = [chain().sample(length, seed).observations for seed, length in enumerate((300, 200))]
    start = hmm.fit(x, 3, covariance=form, restarts=1, max_iterations=0).model
    peer = GaussianHMM(3, form.replace("diagonal", "diag"), covars_prior=0, n_iter=10, tol=-np.inf, init_params="")
    emission = start.emission
    peer.startprob_, peer.transmat_, peer.means_ = start.start.copy(), start.transition.copy(), emission.means.copy()
    forms = emission.covariances, emission.variances, emission.covariances[0], emission.variances[:, 0]
    peer.covars_ = forms[FORMS.index(form)].copy()
    peer.fit(np.concatenate(x), [300, 200])
    fit = hmm.fit(x, initial=start, max_iterations=10, tolerance=None, pseudocount=0)
    np.testing.assert_allclose(fit.model.emission.means, peer.means_, atol=1e-9)
    np.testing.assert_allclose(fit.model.emission.covariances[0], peer.covars_[0], atol=1e-9)
    np.testing.assert_allclose(fit.model.smooth(x[0]), peer.predict_proba(x[0]), atol=1e-9)
    assert fit.log_likelihood == pytest.approx(peer.score(np.concatenate(x), [300, 200]), rel=1e-11)
    assert fit.model.viterbi(x[0])[0].tolist() == peer.predict(x[0]).tolist()
    assert -2 * fit.bic == pytest.approx(peer.bic(np.concatenate(x), [300, 200]))


def test_floats_are_fitted_as_gaussians_and_the_truth_is_found():
    truth = chain()
    model = hmm.fit(with_gaps(truth.sample(3000).observations, 0.1), states=3).model
    _, found, distances = matched(truth.emission, model.emission)
    assert distances.max() < 0.2
    np.testing.assert_allclose(durations(model)[found], 10, rtol=0.25)
    assert hmm.fit([0.5, 0.1, 7.2, 7.5, 0.3], states=2).model.emission.means.shape == (2, 1)
    assert hmm.fit(np.array([[1, 2], [3, 5], [9, 1]]), states=1, emission="gaussian").model.emission.width == 2


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [{}, {"prior": 2.0}, {"floor": 0.3}])
def test_no_step_lowers_the_objective(form, options):
    x = with_gaps(chain().sample(150).observations)
    assert rises(hmm.fit(x, 4, covariance=form, restarts=1, max_iterations=15, tolerance=None, **options).history)


def test_known_states_with_gaps_give_the_maximum_likelihood():
    x = with_gaps(gaussian(1, 2).sample(np.zeros(80, dtype=int), np.random.default_rng(0)), 0.3)
    model = hmm.fit_labelled(x, [0] * 80)

    def loss(p):
        factor = np.array([[p[2], 0], [p[3], p[4]]])
        return -Gaussian([p[:2]], [factor @ factor.T]).log_density(x).sum()

    assert -model.log_likelihood(x) == pytest.approx(minimize(loss, [0, 0, 1, 0, 1]).fun, abs=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_zero_heavy_constant_and_collinear_columns_give_a_valid_model(form):
    generator = np.random.default_rng(0)
    a, b = generator.normal(size=(2, 400))
    x = np.column_stack([a, b, a + b, np.full(400, 7.0), np.zeros(400), np.maximum(b - 1, 0).round(1)])
    fit = hmm.fit(x, 3, covariance=form, columns="abcdef", restarts=1, max_iterations=30)
    assert rises(fit.history) and np.isfinite(fit.model.smooth(x)).all()
    assert hmm.HMM.from_json(fit.model.to_json()).log_likelihood(x) == pytest.approx(fit.log_likelihood)
    assert form == "spherical" or "variance floor" in fit.notes[0]


def test_units_and_offsets_do_not_matter():
    x = chain().sample(400).observations
    x[:, 2] = np.maximum(x[:, 2], 0).round(1)
    units = np.array([1e-8, 1e9, 25.4])
    plain, scaled = (hmm.fit(data, 3, restarts=2) for data in (x, x * units + [0, 1e13, 5]))
    np.testing.assert_allclose(plain.model.smooth(x), scaled.model.smooth(x * units + [0, 1e13, 5]), atol=1e-6)
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood - 400 * np.log(units).sum())


@pytest.mark.parametrize("size", [1e2, 1e9])
def test_an_outlier_leaves_the_other_states_sharp(size):
    truth = chain()
    x = truth.sample(600).observations
    x[300] = size
    assert np.isfinite(truth.smooth(x)).all()
    fit = hmm.fit(x, 4, max_iterations=60)
    assert np.isfinite(fit.log_likelihood) and np.sort(fit.model.emission.variances[:, 0])[1] < 10


def test_the_floor_is_a_maximum_and_not_a_sum():
    x = np.array([[0.0, 0.0], [0.2, 4.0]])
    emission = hmm.fit(x, 1, covariance="diagonal", min_variance=0.1).model.emission
    np.testing.assert_allclose(emission.variances, [[0.1, 4.0]])
    assert emission.on_floor().tolist() == [[True, False]]


def test_samples_have_the_stated_moments():
    emission = gaussian()
    x = emission.sample(np.ones(40_000, dtype=int), np.random.default_rng(0))
    np.testing.assert_allclose(x.mean(axis=0), emission.means[1], atol=0.04)
    np.testing.assert_allclose(np.cov(x.T), emission.covariances[1], atol=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian([[0, 0]], [[[1, 2], [2, 1]]]), "positive definite"),
        (lambda: Gaussian([0, 1], [1, 0]), "above 0"),
        (lambda: Gaussian([[0, 0]], [1, 1]), "covariances needs"),
        (lambda: Gaussian([[0, 0]], [[[1, 0.5], [0.5, 1]]], "diagonal"), "not diagonal"),
        (lambda: chain().log_likelihood(np.zeros((5, 2))), "rows of 3"),
        (lambda: hmm.fit([1.0, np.inf], 1), "row 2"),
        (lambda: hmm.fit(np.array([[1.0, np.nan]] * 3), 1), "column 2 has no values"),
        (lambda: hmm.fit([1.0, 2.0], 1, floor=0), "floor"),
        (lambda: hmm.fit([1.0, 2.0], 1, covariance="ful"), "did you mean full"),
        (lambda: hmm.fit("abc", 1, emission="gaussian"), "real numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
