import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from inferlab.core.detection import roc
from inferlab.core.errors import InputError


def test_agrees_with_scikit_learn_on_tied_scores():
    random = np.random.default_rng(0)
    positive = random.random(500) < 0.3
    scores = np.round(random.normal(positive), 1)
    found, (false, true, thresholds) = roc.curve(scores, positive), roc_curve(positive, scores, drop_intermediate=False)
    assert found.false_positive_rate == pytest.approx(false)
    assert found.true_positive_rate == pytest.approx(true)
    assert found.thresholds == pytest.approx(thresholds)
    assert found.auc == pytest.approx(roc_auc_score(positive, scores))


def test_rounding_noise_draws_no_curve():
    scores, positive = [1e-15, 2e-15, -1e-15, 0.0], [True, True, False, False]
    assert roc.curve(scores, positive).auc == 0.5
    assert roc.curve(scores, positive, tolerance=0).auc == 1


@pytest.mark.parametrize("tolerance", [0, 1e-9])
def test_infinite_scores_count_as_pairs_do(tolerance):
    scores = np.array([np.inf, np.inf, 3, 1, -np.inf, -np.inf, 1])
    positive = np.array([1, 0, 1, 0, 1, 0, 1], dtype=bool)
    pairs = [(a > b) + (a == b) / 2 for a in scores[positive] for b in scores[~positive]]
    assert roc.curve(scores, positive, tolerance).auc == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [
        ([1, 2], [1, 1], "needs both"),
        ([1, np.nan], [1, 0], "NaN"),
        ([1, 2], [1, -1], "true or false"),
        ([1], [], "one"),
    ],
)
def test_bad_input(scores, labels, cause):
    with pytest.raises(InputError, match=cause):
        roc.curve(scores, labels)
