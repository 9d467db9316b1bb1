"""The direction lab."""

import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import Bench, running

from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError
from inferlab.core.experiments import direction
from inferlab.core.experiments.run import Inputs
from inferlab.core.sequences import hmm
from inferlab.tui import labs
from inferlab.tui.session import Session


def test_a_reversed_model_gives_reversed_text_the_same_probability():
    generator = np.random.default_rng(0)
    model = hmm.HMM([1, 0, 0], generator.dirichlet([1] * 3, 3), Categorical(generator.dirichlet([1] * 4, 3)))
    x = model.sample(30).observations
    steady = model.with_start(model.stationary())
    assert direction.reverse(model).log_likelihood(x[::-1]) == pytest.approx(steady.log_likelihood(x))
    assert steady.log_likelihood(x[::-1]) != pytest.approx(steady.log_likelihood(x))


def test_ties_and_impossible_words_are_kept_apart():
    written = np.array([[-1, -2, -np.inf, -3], [-2, -2 + 1e-13, -np.inf, -np.inf]])
    verdicts = direction.Verdicts(written, written[::-1])
    assert verdicts.impossible == 2 and verdicts.calls(0) == (4, 4)
    assert verdicts.curve.auc == pytest.approx(8.5 / 9)


def test_curves_and_mistakes():
    bench = Bench("direction")
    at = bench.session.finish()
    values, ratios = bench.session.values(), at.run.verdicts("AIC", at.state).ratios
    assert values["auc"]["one-state"] == 0.5 and 0.9 < values["auc"]["BIC"] < values["auc"]["AIC"]
    expected = roc_auc_score(np.repeat([1, 0], ratios.shape[1]), ratios.round(8).ravel())
    assert values["auc"]["AIC"] == pytest.approx(expected)
    assert at.run.words[-1] in bench.text and f"{expected:.3f}" in bench.press("2")
    assert "at 0.5" in bench.press(">") and bench.session.values()["called_forward"][1] < values["called_forward"][1]
    worst = at.run.words[ratios[0].argmin()]
    assert worst in bench.press("3") and worst[::-1] in bench.text
    assert "None so far" in bench.press("<", "m", "m")


async def test_typing_a_word():
    async with running("direction") as app:
        await app.until("newest first")
        await app.press("4", "t", "ctrl+u")
        assert "type a word in the letters" in app.text
        assert "a tie" in await app.type("Level")
        await app.press("ctrl+u")
        await app.type("gnikniht")
        assert ": backward." in await app.press("enter")


def test_a_file_of_words(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("The café's noon rush.")
    session = Session(labs.load("direction"), inputs=Inputs(file=(path,)))
    at = session.finish()
    assert at.run.words == ["the", "cafes", "noon", "rush"]
    assert at.run.verdicts("AIC", at.state).ratios[0, 2] == 0
    path.write_text("Привет, мир")
    with pytest.raises(InputError, match="letters a to z"):
        session.restart()


def test_a_large_screen_counts_the_calls_and_follows_the_misjudged_word():
    bench = Bench("direction", size=(120, 36), view="roc", step=401)
    run = bench.session.track.run
    forward, backward = run.judges["AIC"].scores(run.words[:401])
    called, ties = np.count_nonzero(forward > backward + 1e-6), sum(word == word[::-1] for word in run.words[:401])
    assert re.search(rf"forward +{called} +{401 - called - ties}\b", bench.text)
    assert re.search(rf"neither +{ties} +{ties}\b", bench.text)
    first, second = bench.session.values()["misjudged"][:2]
    assert f"along “{first}”" in bench.press("3") and f"along “{second}”" in bench.press("down")
    assert "The same word, reversed" in bench.press("4")
    assert bench.figure("reversal").cell(-1, 4).value == pytest.approx(-bench.session.values()["ratio"])
