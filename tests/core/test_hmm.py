import json
import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError
from inferlab.core.experiments.corpus import chapter
from inferlab.core.io.text import LETTERS
from inferlab.core.sequences import hmm

UMBRELLA = hmm.HMM([0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], Categorical([[0.9, 0.1], [0.2, 0.8]], "TF"), ["rain", "dry"])
THREE = hmm.HMM([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], Categorical([[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]]))


def test_umbrella():
    np.testing.assert_allclose(
        UMBRELLA.smooth("TTFTT")[:, 0], [0.867339, 0.820419, 0.307484, 0.820419, 0.867339], atol=1e-6
    )
    assert UMBRELLA.log_likelihood("TTFTT") == pytest.approx(-3.372502, abs=1e-6)
    assert UMBRELLA.smooth("TFTFT")[2, 0] == pytest.approx(0.607195, abs=1e-6)
    assert UMBRELLA.viterbi("TFTFT")[0][2] == 1


def test_textbook_viterbi():
    path, log_probability = THREE.viterbi([0, 1, 2])
    assert path.tolist() == [1, 0, 0] and np.exp(log_probability) == pytest.approx(0.01344)
    assert np.exp(THREE.log_likelihood(np.array([0, 1, 2]))) == pytest.approx(0.033612)


def test_ice_creams():
    model = hmm.HMM([0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]], Categorical([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], [1, 2, 3]))
    assert model.log_likelihood([*map(int, "233232322313311121113121112332322")]) == pytest.approx(-36.29744, abs=1e-5)


@pytest.mark.parametrize("states", [2, 11, 35])
def test_training_and_inference_agree_with_hmmlearn(states):
    x, lengths = LETTERS.encode(chapter(1))[:3000], [1200, 1, 1799]
    parts = np.split(x, np.cumsum(lengths)[:-1])
    initial = hmm.fit(parts, states, alphabet=range(27), restarts=1, max_iterations=1).model
    peer = CategoricalHMM(states, n_iter=20, tol=-np.inf, init_params="", implementation="scaling")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = map(
        np.array, (initial.start, initial.transition, initial.emission.table)
    )
    peer.fit(x[:, None], lengths)
    fit = hmm.fit(parts, initial=initial, max_iterations=20, tolerance=None, pseudocount=0)
    assert (len(fit.history), fit.stop_reason) == (20, "max_iterations")
    np.testing.assert_allclose(fit.history[:-1], list(peer.monitor_.history)[1:])
    np.testing.assert_allclose(fit.model.transition, peer.transmat_, atol=1e-9)
    np.testing.assert_allclose(fit.model.emission.table, peer.emissionprob_, atol=1e-9)
    np.testing.assert_allclose(
        np.concatenate(fit.model.smooth(parts)), peer.predict_proba(x[:, None], lengths), atol=1e-8
    )
    assert fit.model.viterbi(parts)[1] == pytest.approx(peer.decode(x[:, None], lengths)[0])
    assert fit.bic == pytest.approx(-peer.bic(x[:, None], lengths) / 2)
    assert fit.aic == pytest.approx(-peer.aic(x[:, None], lengths) / 2)


@pytest.mark.parametrize("pseudocount", [0, 0.01, 5])
def test_no_step_lowers_the_objective(pseudocount):
    steps = list(
        hmm.fit_steps(chapter(1)[:800], 6, restarts=1, pseudocount=pseudocount, tolerance=None, max_iterations=400)
    )
    assert len(steps) == 400 and np.diff([step.objective for step in steps]).min() > -1e-9


def test_two_states_part_vowels_from_consonants():
    table = hmm.fit(chapter(1), 2, alphabet=LETTERS).model.emission.table
    side = dict(zip(LETTERS, table.argmax(axis=0), strict=True))
    assert len({side[letter] for letter in "aeiou_"}) == 1
    assert all(side[letter] != side["a"] for letter in "bcdfglmnprstvw")


def test_sweep_reaches_the_known_likelihoods_and_counts_parameters():
    fits = hmm.sweep(chapter(1), [1, 10, 30], alphabet=LETTERS, restarts=1)
    assert [fit.parameters for fit in fits] == [26, 359, 1679]
    np.testing.assert_allclose(
        [fit.log_likelihood / fit.observations for fit in fits], [-2.80, -2.25, -1.95], atol=0.04
    )
    assert {fit.stop_reason for fit in fits} == {"converged"}


@pytest.mark.parametrize("cap", [5, 150])
def test_a_contest_finishes_the_leading_runs_of_a_sweep(cap):
    x, sizes = THREE.sample(1500, seed=1).observations, [1, 2, 3, 8]
    whole, quick = (search(x, sizes, max_iterations=cap) for search in (hmm.sweep, hmm.contest))
    objectives = {fit.model.states: set(fit.restart_objectives) for fit in whole}
    assert all(set(fit.restart_objectives) <= objectives[fit.model.states] for fit in quick)
    assert quick[0].model.states == 1 and (len(quick) == 4) == (cap == 5)
    for criterion in ("aic", "bic"):
        best, found = (max(getattr(fit, criterion) for fit in fits) for fits in (whole, quick))
        assert found == pytest.approx(best, abs=1)


def test_results_do_not_depend_on_the_executor_or_on_symbol_names():
    x = THREE.sample(300, seed=1).observations
    alone = hmm.fit(x, 3, jobs=1, max_iterations=40)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        elsewhere = hmm.sweep(x, [2, 3], executor=executor, max_iterations=40)[1]
    renamed = hmm.fit(np.array(["ant", "bee", "cat"])[x], 3, jobs=3, max_iterations=40)
    assert alone.history == elsewhere.history == renamed.history
    assert alone.history[-1] == max(alone.restart_objectives) != hmm.fit(x, 3, seed=1, max_iterations=40).history[-1]
    assert (np.diff(alone.model.smooth(x).sum(axis=0)) <= 0).all()


def test_missing_steps_are_marginalised():
    summed = np.logaddexp(UMBRELLA.log_likelihood("TTF"), UMBRELLA.log_likelihood("TFF"))
    assert UMBRELLA.log_likelihood(["T", None, "F"]) == pytest.approx(summed)
    expected = THREE.log_likelihood([0, None, 2])
    assert THREE.log_likelihood(np.array([0, np.nan, 2])) == expected
    assert THREE.log_likelihood(np.ma.array([0, 7, 2], mask=[0, 1, 0])) == expected
    assert hmm.fit([0, None, 1, float("nan"), 0], 2).observations == 3


def test_ragged_sequences_are_scored_apart():
    sequences = ["TTF", "", "F", "TFTT"]
    each = UMBRELLA.sequence_log_likelihoods(sequences)
    np.testing.assert_allclose(each, [UMBRELLA.log_likelihood(one) for one in sequences])
    np.testing.assert_allclose(each, [steps.sum() for steps in UMBRELLA.step_log_likelihoods(sequences)])
    assert [len(part) for part in UMBRELLA.filter(sequences)] == [3, 0, 1, 4]


def test_streaming_equals_batch_and_never_looks_ahead():
    x = THREE.sample(200).observations
    stream = hmm.Stream(THREE)
    np.testing.assert_allclose(np.concatenate([stream.filter(p) for p in np.split(x, [1, 1, 70])]), THREE.filter(x))
    assert stream.log_likelihood == pytest.approx(THREE.log_likelihood(x))
    np.testing.assert_array_equal(THREE.filter(x[:50]), THREE.filter(x)[:50])


def test_forecast_and_pairs():
    np.testing.assert_allclose(UMBRELLA.forecast("TF", 2), UMBRELLA.smooth(["T", "F", None, None])[2:])
    pairs = UMBRELLA.pair_marginals("TTFT")
    np.testing.assert_allclose(pairs.sum(axis=2), UMBRELLA.smooth("TTFT")[:-1])
    np.testing.assert_allclose(pairs.sum(axis=0), UMBRELLA.expected_transitions("TTFT"))


def test_counting_a_long_sample_recovers_the_model():
    x, states = THREE.sample(200_000, seed=3)
    model = hmm.fit_labelled(x, states)
    np.testing.assert_allclose(model.transition, THREE.transition, atol=0.006)
    np.testing.assert_allclose(model.emission.table, THREE.emission.table, atol=0.006)
    np.testing.assert_allclose(THREE.stationary(), [4 / 7, 3 / 7])


def test_labels_are_counted_within_sequences_only():
    model = hmm.fit_labelled([list("aab"), list("b")], [list("xxy"), list("x")], pseudocount=0)
    assert model.state_names == ("x", "y") and model.start.tolist() == [1, 0]
    assert model.transition.tolist() == [[0.5, 0.5], [0.5, 0.5]]
    np.testing.assert_allclose(model.emission.table, [[2 / 3, 1 / 3], [0, 1]])


def test_fixed_parts_and_zeros_stay():
    initial = hmm.HMM([1, 0], [[0.9, 0.1], [0, 1]], THREE.emission)
    fit = hmm.fit(THREE.sample(200).observations, initial=initial, fixed=["emission"], pseudocount=1)
    assert fit.model.start.tolist() == [1, 0] and fit.model.transition[1].tolist() == [0, 1]
    assert fit.model.emission is THREE.emission and fit.model.transition[0, 0] != 0.9 and fit.parameters == 1


def test_a_state_with_no_mass_keeps_its_row_and_is_reported():
    fit = hmm.fit([0, 1, 2, 1], initial=hmm.HMM([1, 0], np.eye(2), THREE.emission), pseudocount=0)
    assert fit.model.emission.table[1].tolist() == [0.6, 0.3, 0.1] and "state 1 is never visited" in fit.notes[0]


def test_models_are_immutable():
    with pytest.raises(ValueError, match="read-only"):
        hmm.fit("abab", 2).model.transition[0, 0] = 1
    with pytest.raises(AttributeError):
        THREE.start = None


def test_save_and_load():
    model = hmm.fit(["é", '"[', "a  b", "é", "é", "]\n", 7], 2).model
    model.save("model.json")
    loaded = hmm.load("model.json")
    assert loaded.to_json() == model.to_json()
    with pytest.raises(InputError, match="exists"):
        THREE.save("model.json")
    Path("newer.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(InputError, match="upgrade"):
        hmm.load("newer.json")


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: hmm.HMM([0.5, 0.6], np.eye(2), THREE.emission), "start sums to 1.1"),
        (lambda: hmm.HMM([1, 0], [[1, 0], [0.5, 0.4]], THREE.emission), "row 2 of transition sums to 0.9"),
        (lambda: hmm.HMM([1, 0], np.eye(3), THREE.emission), "must be 2 x 2"),
        (lambda: Categorical([[np.nan, 1]]), "holds nan"),
        (lambda: THREE.log_likelihood([0, 3]), "3 is not in the alphabet"),
        (lambda: THREE.smooth(np.array([0, -1])), "-1 is not in the alphabet"),
        (lambda: hmm.fit([], 2), "no observed symbols"),
        (lambda: hmm.fit("ab", 0), "states must be"),
        (lambda: hmm.fit("ab", 10**6), "states must be"),
        (lambda: hmm.fit("ab"), "how many states"),
        (lambda: hmm.fit("ab", 2, fixed="start"), "initial="),
        (lambda: hmm.fit_labelled("abc", "xy"), "one state for each step"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_long_sequences_score_in_constant_memory_and_train_without_a_table():
    x = np.random.default_rng(0).integers(0, 27, 3_000_000, dtype=np.int8)
    model = hmm.fit(x[:500], 10, alphabet=range(27), restarts=1, max_iterations=1).model
    tracemalloc.start()
    total = model.log_likelihood(x)
    scoring = tracemalloc.get_traced_memory()[1]
    fit = hmm.fit(x, initial=model, max_iterations=0)
    training = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.log_likelihood == pytest.approx(total, rel=1e-11)
    assert scoring < 15e6 and training < 120e6  # a T x K table alone is 240 MB


def test_the_core_never_imports_a_terminal_library():
    script = """
import importlib, pkgutil, sys, inferlab.core as core
for module in pkgutil.walk_packages(core.__path__, "inferlab.core."):
    importlib.import_module(module.name)
print([name for name in ("textual", "rich", "plotext", "click", "inferlab.tui") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
