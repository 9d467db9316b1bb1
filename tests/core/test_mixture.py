import tracemalloc

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from inferlab.core.emissions import Gaussian
from inferlab.core.errors import InputError
from inferlab.core.latent import mixture
from inferlab.core.latent.mixture import Mixture

FORMS = ("full", "diagonal", "tied", "spherical")
TRUTH = Mixture(
    [0.5, 0.3, 0.2], Gaussian([[0, 0], [5, 1], [1, 6]], [[[1, 0.6], [0.6, 1]], np.eye(2), [[2, -1], [-1, 1]]])
)
X = TRUTH.sample(600).observations


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", FORMS)
def test_agrees_with_scikit_learn(form):
    start = mixture.fit(X, 4, covariance=form, restarts=1, max_iterations=0).model
    precisions = np.linalg.inv(start.covariances)
    given = precisions, 1 / start.emission.variances, precisions[0], precisions[:, 0, 0]
    peer = GaussianMixture(4, covariance_type=form.replace("diagonal", "diag"), tol=0, reg_covar=0, max_iter=20)
    peer.set_params(weights_init=start.weights, means_init=start.means, precisions_init=given[FORMS.index(form)]).fit(X)
    fit = mixture.fit(X, initial=start, max_iterations=20, tolerance=None)
    assert (len(fit.history), fit.stop_reason) == (20, "max_iterations")
    np.testing.assert_allclose(fit.model.means, peer.means_, atol=1e-9)
    np.testing.assert_allclose(fit.model.responsibilities(X), peer.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(fit.model.log_density(X), peer.score_samples(X), atol=1e-9)
    assert -2 * fit.bic == pytest.approx(peer.bic(X))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [{}, {"prior": 3.0}, {"min_variance": 1.5}])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_no_step_lowers_the_objective(form, options, gaps):
    x = np.where(np.random.default_rng(0).random((80, 2)) < gaps, np.nan, X[:80])
    steps = mixture.fit_steps(x, 5, covariance=form, restarts=1, max_iterations=20, tolerance=None, **options)
    assert np.diff([step.objective for step in steps]).min() > -1e-9


@pytest.mark.parametrize("form", FORMS)
def test_map_em_ends_where_the_posterior_is_flat(form):
    model = mixture.fit(X[:40], 3, covariance=form, prior=4, tolerance=1e-13).model
    problem = mixture.prepare(X[:40], covariance=form, prior=4)

    def objective(shift, stretch, tilt):
        emission = Gaussian(model.means + shift, model.covariances * (1 + stretch), form).bounded(X[:40], prior=4)
        nudged = Mixture(model.weights + tilt * np.array([1, -1, 0]), emission)
        return nudged.log_likelihood(X[:40]) + problem.log_prior(nudged)

    for nudge in np.eye(3) * 1e-5:
        assert abs(objective(*nudge) - objective(*-nudge)) / 2e-5 < 1e-3


def test_bic_finds_the_size_and_components_go_by_weight():
    fits = mixture.sweep(X, [1, 2, 3, 4], restarts=2, max_iterations=60)
    best = max(fits, key=lambda fit: fit.bic).model
    np.testing.assert_allclose(best.means, TRUTH.means, atol=0.25)
    np.testing.assert_array_equal(best.means, mixture.fit(X, 3, restarts=2, max_iterations=60, jobs=1).model.means)
    np.testing.assert_allclose(best.merged().covariances, fits[0].model.covariances)


def test_a_collapse_is_flagged_and_a_prior_prevents_it():
    x = np.vstack([X[:50], [[12, 12]]])
    start = Mixture([0.9, 0.1], Gaussian([[1, 1], [12, 12]], [9, 1], "full"))
    assert "component 1 has collapsed" in mixture.fit(x, initial=start).notes[0]
    saved = mixture.fit(x, initial=start, prior=1)
    assert not saved.notes and saved.model.emission.variances.min() > 0.5


def test_a_collapsed_restart_loses_to_a_sound_one():
    fit = mixture.fit(X[:30], 5, restarts=12)
    assert max(fit.restart_objectives) > fit.history[-1] and "set aside" in fit.notes[0]


def test_awkward_data():
    assert np.isfinite(mixture.fit(np.ones((5, 2)), 3).log_likelihood)
    assert np.isfinite(mixture.fit(np.random.default_rng(0).normal(size=(6, 20)), 2).log_likelihood)
    assert mixture.fit(np.vstack([X[:20], [[np.nan, np.nan]]]), 1).observations == 20
    np.testing.assert_allclose(TRUTH.responsibilities([[np.nan, np.nan]]), [TRUTH.weights])
    assert TRUTH.responsibilities([[1e6, -1e6]]).sum() == pytest.approx(1)
    with pytest.raises(InputError, match="there are 2"):
        mixture.fit(X[:2], 3)


def test_a_saved_model_is_the_same_model():
    model = mixture.fit(X, 2, covariance="diagonal", columns=["a", "b"]).model
    model.save("model.json")
    loaded = mixture.load("model.json")
    assert loaded.log_likelihood(X) == model.log_likelihood(X)
    assert (loaded.emission.columns, loaded.parameter_count) == (("a", "b"), 9)


def test_a_size_does_not_win_by_collapsing():
    x = np.random.default_rng(0).normal(size=(30, 2)) + 6 * (np.arange(30) > 15)[:, None]
    sound, spiked = (
        mixture.fit(x, 2),
        mixture.fit(
            x, initial=mixture.Mixture([0.4, 0.4, 0.1, 0.1], Gaussian([[0, 0], [6, 6], *x[:2]], [1, 1, 1e-3, 1e-3]))
        ),
    )
    assert sound.collapse_gain == 0 and spiked.bic > sound.bic
    assert mixture.best([sound, spiked]) is sound


def test_a_component_for_a_distant_outlier_still_wins():
    x = np.random.default_rng(0).normal(size=(100, 2)) + 8 * (np.arange(100) % 2)[:, None]
    x[0] = 1e4, -1e4
    best = mixture.best(mixture.sweep(x, [1, 2, 3]))
    assert best.model.components == 3 and best.collapse_gain > 0


def test_units_offsets_and_threads_do_not_matter():
    x = np.random.default_rng(1).normal(size=(200, 2)) + 5 * (np.arange(200) % 3 == 0)[:, None]
    plain = mixture.fit(x, 2, jobs=1)
    assert mixture.fit(x, 2, jobs=4).history == plain.history
    moved = x * [1e-9, 10] + [0, 1e9]
    np.testing.assert_allclose(
        mixture.fit(moved, 2).model.responsibilities(moved), plain.model.responsibilities(x), atol=1e-6
    )


@pytest.mark.parametrize("form", ["diagonal", "spherical"])
def test_thousands_of_columns_need_no_square_matrix(form):
    x = np.random.default_rng(0).normal(size=(40, 1500)) + np.repeat([0, 1], [25, 15])[:, None]
    x[0, 0] = np.nan
    mixture.fit(x[:, :3], 2, covariance=form, restarts=1)  # loads the compiled loops
    tracemalloc.start()
    try:
        model = mixture.fit(x, 2, covariance=form, restarts=1).model
        model.save("wide.json")
        baseline, rows = mixture.load("wide.json").merged(), model.sample(3).observations
        assert tracemalloc.get_traced_memory()[1] < 8 * 1500**2 / 2
    finally:
        tracemalloc.stop()
    variances = x[25:].var(axis=0)
    np.testing.assert_allclose(model.emission.variances[1], variances if form == "diagonal" else variances.mean())
    np.testing.assert_allclose(baseline.means[0, 1:], x[:, 1:].mean(axis=0))
    assert model.predict(x).tolist() == [0] * 25 + [1] * 15 and rows.shape == (3, 1500)
