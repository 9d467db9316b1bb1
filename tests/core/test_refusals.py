"""Absurd sizes and arguments are refused before any work."""

import sys
import tracemalloc

import numpy as np
import pytest

from inferlab.core.alphabet import Alphabet
from inferlab.core.detection import cusum, subspace_fit
from inferlab.core.detection.monitor import Monitor
from inferlab.core.emissions import Categorical, Gaussian
from inferlab.core.errors import InputError
from inferlab.core.latent import ica, mixture, pca
from inferlab.core.sequences import context, denoise, hmm, markov

ROWS = np.random.default_rng(0).normal(size=(50, 2))
CHAIN = hmm.HMM([1.0], [[1.0]], Categorical([[1.0]]))
BLOB = mixture.Mixture([1.0], Gaussian([0.0], [1.0]))
SIZED = {
    "states": lambda n: hmm.fit("abab", n),
    "Gaussian states": lambda n: hmm.fit_steps(ROWS, n),
    "states in a sweep": lambda n: hmm.sweep("abab", [1000, n]),
    "labelled states": lambda n: hmm.fit_labelled("ab", [0, 1], states=n),
    "restarts": lambda n: hmm.fit("abab", 2, restarts=n),
    "components": lambda n: mixture.fit(ROWS, n),
    "mixture restarts": lambda n: mixture.fit(ROWS, 2, restarts=n),
    "principal components": lambda n: pca.fit(ROWS, n),
    "normal components": lambda n: subspace_fit.fit(ROWS, n),
    "sources": lambda n: ica.fit(ROWS, n),
    "order": lambda n: context.fit(np.array([0, 1]), Alphabet("ab"), n),
}
LENGTHS = {
    "period": lambda n: Monitor(period=n),
    "baseline": lambda n: Monitor(baseline=n),
    "outlook": lambda n: cusum.outlook(0.5, 5, 1, 1, n),
    "forecast": lambda n: CHAIN.forecast([0], n),
    "HMM sample": CHAIN.sample,
    "mixture sample": BLOB.sample,
    "chain sample": markov.fit("abab").sample,
}


def assert_refused_with_no_work(call):
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as refusal:
            call()
        assert tracemalloc.get_traced_memory()[1] < 10**7 and "\n" not in str(refusal.value)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [*SIZED, *LENGTHS])
def test_absurd_sizes_are_refused(name):
    for size in (-1, 1.5, float("nan"), 10**30, np.int64(2**62), 10**6 if name in SIZED else 10**13):
        assert_refused_with_no_work(lambda size=size: (SIZED | LENGTHS)[name](size))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces that limit")
def test_a_limit_on_address_space_counts_as_the_free_memory(monkeypatch):
    monkeypatch.setattr("psutil.Process.rlimit", lambda *_: (2**20, 2**20))
    assert_refused_with_no_work(lambda: CHAIN.sample(10**7))


@pytest.mark.parametrize(
    "call",
    [
        lambda: hmm.sweep("abab", range(1, 10**12)),
        lambda: hmm.sweep("abab", range(1, 4097)),
        lambda: mixture.sweep(ROWS, range(1, 10**12)),
        lambda: hmm.fit("abab", 2, seed=-1),
        lambda: hmm.fit("abab", 2, max_iterations=2.5),
        lambda: hmm.fit("abab", 2, jobs=0),
        lambda: CHAIN.sample(3, seed=-1),
        lambda: pca.fit(ROWS * 1j),
        lambda: context.fit(np.array([0, 1]), Alphabet("ab")).infer(denoise.channel(2), np.array([0, 7])),
        lambda: context.fit(np.array([0, 7]), Alphabet("ab")),
    ],
)
def test_other_absurd_arguments_are_refused(call):
    assert_refused_with_no_work(call)
