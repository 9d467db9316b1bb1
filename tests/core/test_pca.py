import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from inferlab.core.errors import InputError
from inferlab.core.io import digits
from inferlab.core.latent import pca


def correlated(rows=400, columns=6, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns)) + 100


@pytest.mark.parametrize("x", [digits.load().pixels, correlated(), correlated(12, 30)], ids=["digits", "tall", "wide"])
def test_agrees_with_scikit_learn(x):
    ours, theirs = pca.fit(x, 5), PCA(5, svd_solver="full").fit(x)
    assert ours.variances[:5] == pytest.approx(theirs.explained_variance_, rel=1e-10)
    assert ours.shares[:5] == pytest.approx(theirs.explained_variance_ratio_, rel=1e-10)
    np.testing.assert_allclose(ours.components, theirs.components_, atol=1e-10)
    np.testing.assert_allclose(ours.project(x), theirs.transform(x), atol=1e-9)
    np.testing.assert_allclose(ours.reconstruct(x), theirs.inverse_transform(theirs.transform(x)), atol=1e-9)


def test_standardising_removes_units_and_survives_a_constant_column():
    x = np.column_stack([correlated(), np.full(400, 0.1)])
    plain, rescaled = pca.fit(x, 3, standardise=True), pca.fit(x * np.logspace(-9, 9, 7), 3, standardise=True)
    np.testing.assert_allclose(plain.components, PCA(3).fit(StandardScaler().fit_transform(x)).components_, atol=1e-9)
    np.testing.assert_allclose(plain.components, rescaled.components, atol=1e-9)
    assert plain.rank == rescaled.rank == 6


def test_the_error_is_the_unused_variance_and_no_other_subspace_does_better():
    x, random = correlated(), np.random.default_rng(1)
    model = pca.fit(x, 2)
    error = ((x - model.reconstruct(x)) ** 2).sum() / 399
    assert error == pytest.approx(model.variances[2:].sum())
    z = x - x.mean(axis=0)
    for _ in range(50):
        other, _ = np.linalg.qr(model.components.T + random.normal(0, 0.05, (6, 2)))
        assert ((z - z @ other @ other.T) ** 2).sum() / 399 > error


def test_size_for_a_share_and_rank():
    model = pca.fit(digits.load().pixels)
    assert (model.size_for(0.9), model.size_for(1), model.rank) == (21, 61, 61)


def test_a_gap_takes_its_conditional_mean():
    x = correlated()
    model, covariance, row = pca.fit(x), np.cov(x.T), x[0].copy()
    gaps = np.isin(np.arange(6), (1, 4))
    known = (row - model.mean)[~gaps]
    expected = covariance[gaps][:, ~gaps] @ np.linalg.solve(covariance[~gaps][:, ~gaps], known)
    row[gaps] = np.nan
    assert model.centred(row)[gaps] == pytest.approx(expected, rel=1e-5)
    assert np.isnan(row[gaps]).all()


def test_gaps_in_training_do_not_thin_the_data():
    random = np.random.default_rng(2)
    x = random.normal(size=(4000, 1)) + random.normal(size=(4000, 5))
    holed = np.where(random.random(x.shape) < 0.2, np.nan, x)
    assert pca.fit(holed).variances == pytest.approx(pca.fit(x).variances, rel=0.07)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([1, 2, 3], "shape"),
        ([[1, 2], [3]], "one length"),
        ([[1, 2], [3, np.inf]], "row 2, column 2"),
        ([[1, np.nan], [3, np.nan]], "column 2 has no values"),
        ([[1, 2], [1, 2]], "constant"),
    ],
)
def test_bad_input(x, cause):
    with pytest.raises(InputError, match=cause):
        pca.fit(x)
