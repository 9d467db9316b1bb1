"""The CRF against python-crfsuite, and logistic regression against scikit-learn, on the handwritten words."""

import tempfile

import numpy as np
import pycrfsuite
from harness import Row, race
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from inferlab.core.io import handwriting
from inferlab.core.sequences import crf, logistic

TRAIN = handwriting.load()[0]
STEPS = len(TRAIN.letters)


def crf_row(penalty):
    """crfsuite stops by its own default rule, and its time leaves out loading the data."""
    x, y = TRAIN.batch.split(TRAIN.pixels), TRAIN.batch.split(TRAIN.letters)
    trainer, fits = pycrfsuite.Trainer(verbose=False), []
    for pixels, letters in zip(x, y, strict=True):
        trainer.append([list(map(str, np.flatnonzero(row))) for row in pixels], list(map(str, letters)))
    trainer.set_params({"c1": 0, "c2": STEPS * penalty / 2})
    trainer.set_params({"feature.possible_states": True, "feature.possible_transitions": True})
    with tempfile.TemporaryDirectory() as folder:
        times = race(lambda: fits.append(crf.fit(x, y, penalty, jobs=1)), lambda: trainer.train(f"{folder}/model"))
    theirs = trainer.logparser.last_iteration["loss"] / STEPS
    assert -1e-5 < fits[-1].objective - theirs < 1e-6, (fits[-1].objective, theirs)
    return Row(f"CRF on the OCR words, penalty {penalty:g}", "python-crfsuite", *times, 6)


def logistic_row(penalty):
    """scikit-learn stops at its default tolerance, a little short of the objective that inferlab reaches."""
    x, y, fits = TRAIN.pixels, TRAIN.letters, []
    peer = LogisticRegression(C=1 / (STEPS * penalty), fit_intercept=False, max_iter=1000)
    times = race(lambda: fits.append(logistic.fit(x, y, penalty, jobs=1)), lambda: peer.fit(x, y))
    theirs = log_loss(y, peer.predict_proba(x)) + penalty / 2 * np.square(peer.coef_).sum()
    assert -1e-3 < fits[-1].objective - theirs < 1e-6, (fits[-1].objective, theirs)
    return Row(f"Logistic regression on the same letters, penalty {penalty:g}", "scikit-learn", *times, 2)


def rows():
    for row in (crf_row, logistic_row):
        yield from map(row, (1e-3, 1e-4))
