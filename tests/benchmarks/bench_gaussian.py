"""Gaussian HMMs against hmmlearn, and mixtures against scikit-learn: the same start, to the same parameters."""

import logging
import warnings

import numpy as np
from harness import Row, race
from hmmlearn.hmm import GaussianHMM
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from inferlab.core.emissions import Gaussian
from inferlab.core.latent import mixture
from inferlab.core.sequences import hmm

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
warnings.simplefilter("ignore", ConvergenceWarning)


def gaussians(states, columns):
    generator = np.random.default_rng(0)
    factors = generator.normal(size=(states, columns, 2 * columns))
    return Gaussian(generator.normal(size=(states, columns)) * 2, factors @ factors.mT / (2 * columns))


def chain(states, iterations=10):
    transition = 0.9 * np.eye(states) + 0.1 / states
    x = hmm.HMM(np.full(states, 1 / states), transition, gaussians(states, 4)).sample(11_000).observations
    start = hmm.fit(x, states, restarts=1, max_iterations=0).model

    def ours():
        return hmm.fit(x, initial=start, max_iterations=iterations, tolerance=None, pseudocount=0, jobs=1).model

    def theirs():
        options = {"n_iter": iterations, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
        peer = GaussianHMM(states, "full", covars_prior=0, **options)
        peer.startprob_, peer.transmat_ = start.start.copy(), start.transition.copy()
        peer.means_, peer.covars_ = start.emission.means.copy(), start.emission.covariances.copy()
        return peer.fit(x)

    np.testing.assert_allclose(ours().emission.covariances, theirs().covars_, atol=1e-7)
    times = (time / iterations for time in race(ours, theirs, repeats=9))
    return Row(f"Gaussian HMM iteration, 11,000 x 4, {states} states", "hmmlearn", *times, 4)


def mix(columns, components=8, iterations=20):
    x = mixture.Mixture(np.full(components, 1 / components), gaussians(components, columns)).sample(100_000)[0]
    start = mixture.fit(x, components, restarts=1, max_iterations=0).model

    def ours():
        return mixture.fit(x, components, restarts=1, max_iterations=iterations, tolerance=None, jobs=1)

    def theirs():
        given = {"weights_init": start.weights, "means_init": start.means}
        given |= {"precisions_init": np.linalg.inv(start.covariances), "init_params": "random_from_data"}
        return GaussianMixture(components, tol=0, reg_covar=0, max_iter=iterations, **given).fit(x)

    np.testing.assert_allclose(ours().log_likelihood / len(x), theirs().score(x), rtol=1e-9)
    times = (time / iterations for time in race(ours, theirs, repeats=3, seconds=8))
    return Row(f"Mixture iteration, 100,000 x {columns}, {components} components", "scikit-learn", *times, 6)


def rows():
    yield from map(chain, (4, 16))
    yield from map(mix, (4, 16))
