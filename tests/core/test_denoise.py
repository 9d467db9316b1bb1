import itertools

import numpy as np
import pytest
from support import ROOT

from inferlab.core.alphabet import Alphabet
from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError
from inferlab.core.experiments.corpus import chapter
from inferlab.core.io.text import LETTERS
from inferlab.core.sequences import context, denoise, hmm
from inferlab.core.sequences.restore import restore

RECEIVED = np.array([0, 3, 3, 1, 3, 2])


def by_enumeration(probability, channel):
    posterior = np.zeros((len(RECEIVED), 3))
    for text in itertools.product(range(3), repeat=len(RECEIVED)):
        posterior[np.arange(len(text)), text] += probability(text) * channel[RECEIVED, text].prod()
    return posterior / posterior.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("substituted", [0, 0.3])
def test_hmm_posterior_matches_enumeration(substituted):
    model = hmm.HMM([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], Categorical([[0, 0.5, 0.5], [0.6, 0.4, 0]]))
    channel = denoise.channel(3, 0.2, substituted)
    expected = by_enumeration(lambda text: np.exp(model.log_likelihood(text)), channel)
    np.testing.assert_allclose(denoise.infer(model, channel, RECEIVED)[1], expected, atol=1e-12)


@pytest.mark.parametrize("substituted", [0, 0.3])
def test_context_posterior_matches_enumeration(substituted):
    model = context.fit(np.random.default_rng(0).choice(4, 60, p=[0.5, 0.3, 0.15, 0.05]), Alphabet("abc"), order=4)
    np.testing.assert_allclose(model.probability.sum(axis=1), 1, atol=1e-6)

    def probability(text):
        state, product = 0, 1.0
        for symbol in text:
            product, state = product * float(model.probability[state, symbol]), model.following[state, symbol]
        return product

    channel = denoise.channel(3, 0.2, substituted)
    np.testing.assert_allclose(
        model.infer(channel, RECEIVED, beam=0)[1], by_enumeration(probability, channel), atol=1e-9
    )


def test_kneser_ney_by_hand():
    """In abab·ac, a is followed by b twice and c once. The lower order counts distinct left neighbours."""
    model = context.fit(Alphabet("abc").encode("ababac"), Alphabet("abc"), order=2)
    lower = (np.array([2, 1, 1]) - 0.75) / 4 + 0.75 * 3 / 4 / 3
    np.testing.assert_allclose(model.probability[0], lower, rtol=1e-6)
    np.testing.assert_allclose(
        model.probability[model.following[0, 0]], np.array([0, 1.25, 0.25]) / 3 + lower / 2, rtol=1e-6
    )


def test_the_channel_spoils_its_share():
    codes = np.arange(100_000) % 5
    received = denoise.transmit(codes, denoise.channel(5, 0.2, 0.1))
    assert np.mean(received == 5) == pytest.approx(0.2, abs=0.005)
    assert np.mean(received == codes) == pytest.approx(0.7, abs=0.005)


def test_the_context_model_restores_86_percent_of_chapter_two():
    training = LETTERS.encode("_".join(chapter(number) for number in range(1, 13) if number != 2))
    model, truth, channel = context.fit(training, LETTERS), LETTERS.encode(chapter(2)), denoise.channel(27, 0.2)
    shares = []
    for seed in range(5):
        received = denoise.transmit(truth, channel, seed)
        shares.append((model.infer(channel, received)[1].argmax(axis=1) == truth)[received == 27].mean())
    assert np.mean(shares) >= 0.86


@pytest.mark.parametrize("letters_only", [False, True])
def test_unrelated_prose_is_70_percent_restored_and_otherwise_untouched(letters_only):
    text = (ROOT / "data/licences/bibmon.txt").read_text()
    draws = np.random.default_rng(0).random(len(text))
    erased = np.array(
        [draw < 0.2 and (c.isalpha() or (c == " " and not letters_only)) for c, draw in zip(text, draws, strict=True)]
    )
    restored = restore("".join("*" if gap else c for c, gap in zip(text, erased, strict=True))).text
    same = np.array([a == b for a, b in zip(text, restored, strict=True)])
    assert same[~erased].all() and same[erased].mean() >= 0.70


@pytest.mark.parametrize(
    "noisy, clean",
    [
        (
            "*he Qu*en said,\r\n  'OFF WI*H HER HEAD!' Café 日本 42",
            "The Queen said,\r\n  'OFF WITH HER HEAD!' Café 日本 42",
        ),
        ("the_qu*en*of_hearts", "the_queen_of_hearts"),
        ("So * don*t know, it's late", "So I don't know, it's late"),
        ("no gaps", "no gaps"),
        ("", ""),
    ],
)
def test_restore(noisy, clean):
    assert restore(noisy).text == clean


def test_another_marker_leaves_asterisks_alone():
    assert restore("*the* qu#en", marker="#").text == "*the* queen"


def test_another_script_needs_its_own_training_text():
    assert restore("Мама м*ла раму", training="мама мыла раму " * 3).text == "Мама мыла раму"
    with pytest.raises(InputError, match="--train"):
        restore("Мама м*ла раму")
