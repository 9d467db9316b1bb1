"""Multinomial logistic regression, which is a CRF without edges."""

from typing import Any

from inferlab.core.sequences import crf


def fit(features: Any, labels: Any, penalty: float = crf.PENALTY, **options: Any) -> crf.Fit:
    """Fit (N, D) features to (N,) labels, with the objective and options of `crf.fit_steps`.

    `model.marginals(features)` gives each row's probabilities.
    scikit-learn's C is 1 / (N × penalty), or twice that for two classes.
    """
    return crf.fit(features, labels, penalty, edges=False, **options)
