"""Markov chains, and the checks of whether one fits."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError
from inferlab.core.sequences import chain_checks, hmm, markov
from inferlab.core.trellis import boundaries

RAGGED = [list("aaba"), list("bba"), list("abc")]


def test_counting_never_crosses_sequences_or_gaps():
    chain = markov.fit([*RAGGED, ["a", None, "c"]], 1, back_off=False)
    assert chain.transition == pytest.approx(np.array([[2 / 6, 3 / 6, 1 / 6], [3 / 7, 2 / 7, 2 / 7], [1 / 3] * 3]))
    assert chain.start == pytest.approx(np.array([4, 2, 1]) / 7)
    assert chain.occupancy == pytest.approx(np.array([7, 5, 3]) / 15)


def test_a_dead_end_backs_off_and_one_sequence_starts_anywhere():
    chain = markov.fit("aabac", 0)
    assert chain.following("c") == pytest.approx([0.6, 0.2, 0.2])
    assert chain.start.tolist() == [1, 0, 0] and chain.log_likelihood("ba") == pytest.approx(np.log(0.2))
    assert chain.log_likelihood("bb") == -np.inf


@pytest.mark.parametrize("pseudocount", [0, 0.5])
def test_scores_equal_those_of_an_hmm_that_shows_its_states(pseudocount):
    chain = markov.fit(RAGGED, pseudocount)
    twin = hmm.HMM(chain.start, chain.transition, Categorical(np.eye(3), "abc"))
    x = [
        list("abca"),
        [None, None, "c", None, "b", None, None, None, "a", None],
        ["a", None, "b", "a", None, None, "a"],
    ]
    for ours, theirs in zip(chain.step_log_likelihoods(x), twin.step_log_likelihoods(x), strict=True):
        assert ours == pytest.approx(theirs)
    assert chain.surprise(x) == pytest.approx(-twin.sequence_log_likelihoods(x) / [4, 3, 4])


@pytest.mark.parametrize("pseudocount", [0, 0.7])
def test_samples_follow_the_table(pseudocount):
    chain = markov.fit(RAGGED, pseudocount)
    again = markov.fit(chain.sample(60_000, seed=3), 0)
    assert again.transition == pytest.approx(chain.transition, abs=0.015)
    assert ((again.transition == 0) == (chain.transition == 0)).all()
    firsts = chain.walk(np.random.default_rng(0).random((20_000, 1)))
    assert np.bincount(firsts.ravel(), minlength=3) / 20_000 == pytest.approx(chain.start, abs=0.015)


def test_a_large_vocabulary_stays_sparse(tmp_path):
    x = [f"w{k}" for k in np.random.default_rng(0).permutation(60_000)]
    chain = markov.fit(x)
    chain.save(tmp_path / "chain.json")
    again = markov.load(tmp_path / "chain.json")
    assert len(again.cells) == len(x) - 1 and again.log_likelihood(x[:50]) == chain.log_likelihood(x[:50])
    assert again.following(x[0]).max() == pytest.approx(1 / 1.1, rel=1e-5)


def test_outliers_are_scored_without_themselves():
    x = [*(list(markov.fit("aaaaaaabbbbbbba", 0).sample(20 + k % 3, k)) for k in range(40)), list("ab" * 10)]
    found = chain_checks.outliers(markov.fit(x, 0.1), x)
    refitted = [markov.fit(x[:k] + x[k + 1 :], 0.1).surprise(x[k])[0] for k in range(len(x))]
    assert found.surprise == pytest.approx(refitted)
    assert found.p_values.argmin() == 40 and found.p_values[40] < 0.001


def test_a_true_chain_raises_few_alarms():
    chain = markov.fit(RAGGED, 1)
    paths = chain.walk(np.random.default_rng(5).random((1000, 30)))
    assert 0.025 < (chain_checks.outliers(markov.fit(paths), paths).p_values <= 0.05).mean() < 0.075
    assert chain_checks.memory(paths.ravel(), boundaries(np.full(1000, 30)), 3).p_value > 0.01


def test_the_memory_test_equals_g_tests_of_independence():
    x = hmm.HMM([1, 0], [[0.95, 0.05], [0.05, 0.95]], Categorical([[0.8, 0.2], [0.2, 0.8]])).sample(2000).observations
    triples = np.zeros((2, 2, 2))
    np.add.at(triples, (x[1:-1], x[:-2], x[2:]), 1)
    expected = sum(chi2_contingency(table, correction=False, lambda_=0).statistic for table in triples)
    memory = chain_checks.memory(x, boundaries(np.array([2000])), 2)
    assert memory.statistic == pytest.approx(expected) and memory.degrees == 2 and memory.p_value < 1e-6


def test_persistence_counts_runs_within_sequences():
    codes = np.array([0, 0, 0, 0, 1, 1, 1, 2, 1, 0])
    stays, chances = chain_checks.persistence(codes, boundaries(np.array([5, 5])), 2, longest=3)
    assert stays.tolist() == [2, 1, 1] and chances.tolist() == [3, 1, 2]


def test_bad_input():
    with pytest.raises(InputError, match="pseudocount must be"):
        markov.fit("ab", -1)
    with pytest.raises(InputError, match="not in the alphabet"):
        markov.fit("ab").log_likelihood("abc")
    with pytest.raises(InputError, match="places in the alphabet"):
        markov.MarkovChain.from_json(markov.fit("ab").to_json() | {"pairs": {"from": [0], "to": [2], "count": [1]}})
