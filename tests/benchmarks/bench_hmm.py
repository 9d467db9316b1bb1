"""Discrete HMMs against hmmlearn and dynamax."""

import logging
import os
import time
from contextlib import contextmanager

import numpy as np
from harness import Row, race
from hmmlearn.hmm import CategoricalHMM

from inferlab.core.io import bundled, text
from inferlab.core.sequences import hmm

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
BOOK = text.LETTERS.encode(text.letters(" ".join(bundled.alice_chapters())))
X = BOOK[:12_000].astype(np.int64)
ORDERS = (1, 3, 5, 10, 15, 20, 30)


def start(x, states):
    return hmm.fit(x, states, alphabet=range(27), restarts=1, max_iterations=1).model


def peer(model, iterations=1):
    twin = CategoricalHMM(model.states, n_iter=iterations, tol=-np.inf, init_params="", implementation="scaling")
    twin.startprob_, twin.transmat_ = model.start.copy(), model.transition.copy()
    twin.emissionprob_ = model.emission.table.copy()
    return twin


def train(x, model, iterations):
    return hmm.fit(x, initial=model, max_iterations=iterations, tolerance=None, pseudocount=0, jobs=1).model


def iteration(work, x, joined, lengths, states, target, iterations):
    model = start(x, states)

    def theirs():
        return peer(model, iterations).fit(joined[:, None], lengths)

    np.testing.assert_allclose(train(x, model, iterations).transition, theirs().transmat_, atol=1e-8)
    times = race(lambda: train(x, model, iterations), theirs, repeats=9, seconds=2)
    return Row(work, "hmmlearn", *(t / iterations for t in times), target)


@contextmanager
def one_core():
    """XLA has no setting for its number of threads, so both sides are held to one core."""
    threads, allowed = lambda: map(int, os.listdir("/proc/self/task")), os.sched_getaffinity(0)  # noqa: PTH208
    for thread in threads():
        os.sched_setaffinity(thread, {min(allowed)})
    yield
    for thread in threads():
        os.sched_setaffinity(thread, allowed)


def against_dynamax(states):
    import jax
    from dynamax.hidden_markov_model import hmm_smoother

    jax.config.update("jax_enable_x64", True)
    model, smoother, iterations = start(X, states), jax.jit(hmm_smoother), 20 if states < 30 else 8
    arguments = [jax.numpy.asarray(a) for a in (model.start, model.transition, model.emission.log_density(X))]
    np.testing.assert_allclose(smoother(*arguments).smoothed_probs, model.smooth(X), atol=1e-8)
    with one_core():
        ours, theirs = race(lambda: train(X, model, iterations), lambda: jax.block_until_ready(smoother(*arguments)))
    return Row(f"Baum-Welch iteration, {states} states", "dynamax's smoother", ours / iterations, theirs, 3)


def sweep():
    """hmmlearn makes one start for each order. Our default of four is timed too."""
    x = text.LETTERS.encode(text.letters(bundled.alice_chapters()[0]))
    began, scores = time.perf_counter(), []
    for states in ORDERS:
        fitted = CategoricalHMM(states, n_iter=1000, tol=1e-6 * len(x), random_state=0, implementation="scaling")
        scores.append(fitted.fit(x[:, None]).score(x[:, None]))
    theirs = time.perf_counter() - began
    for restarts, target in ((1, 25), (4, None)):
        ours, _ = race(lambda: hmm.sweep(x, ORDERS, restarts=restarts), lambda: None, repeats=3)  # noqa: B023
        gain = np.mean([fit.log_likelihood for fit in hmm.sweep(x, ORDERS, restarts=restarts)]) - np.mean(scores)
        work = (
            f"Seven orders to convergence, {restarts} start{'s' * (restarts > 1)} each ({gain / len(x):+.3f} nats a "
            "letter)"
        )
        yield Row(work, "hmmlearn, 1 start", ours, theirs, target)


def rows():
    for states in (2, 3, 5, 10, 20, 30, 64, 128):
        work = f"Baum-Welch iteration, 12,000 symbols, {states} states"
        yield iteration(
            work, X, X, None, states, 10 if states >= 20 else 4, 50 if states < 10 else 10 if states < 64 else 4
        )
    words = BOOK[:50_000].astype(np.int64).reshape(-1, 5)
    yield iteration(
        "Baum-Welch iteration, 10,000 five-letter sequences, 10 states",
        list(words),
        words.ravel(),
        [5] * len(words),
        10,
        15,
        5,
    )
    for states in (2, 30):
        model = start(X, states)
        twin = peer(model)
        assert np.isclose(model.log_likelihood(X), twin.score(X[:, None]))
        assert np.isclose(model.viterbi(X)[1], twin.decode(X[:, None])[0])
        for name, ours, theirs in (
            ("Smoothing", model.smooth, twin.predict_proba),
            ("Scoring", model.log_likelihood, twin.score),
            ("Viterbi", model.viterbi, twin.decode),
        ):
            times = race(lambda: ours(X), lambda: theirs(X[:, None]), repeats=20)  # noqa: B023
            yield Row(f"{name}, {states} states", "hmmlearn", *times, 2)
    for states in (2, 10, 30, 128):
        yield against_dynamax(states)
    yield from sweep()
