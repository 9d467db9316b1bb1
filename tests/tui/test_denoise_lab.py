"""The denoise lab: keys in, screens out."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import Bench, check_explanation, running

from inferlab.core.experiments.run import Inputs
from inferlab.core.sequences import context


def finished(bench):
    bench.session.finish()
    return bench.text


def test_denoise_streams_scores_and_retunes():
    bench = Bench("denoise", step=200)
    assert "cried alice she was so much surprised" in bench.text and "received as *" in bench.text
    assert "P(y | z) = Σ_x B[x,y] × γ[t,x]" in bench.press("m", "enter")
    assert bench.session.values()["overall"]["context"] == pytest.approx(0.861, abs=1e-3)  # known before the end
    bench.press("escape", "2")
    assert re.search(r"context +86\.\d%", finished(bench)) and re.search(r"always _ +21\.6%", bench.text)
    before = bench.session.values()
    assert "35% of the letters are erased" in bench.press(">", ">", ">", "1")
    after = bench.session.values()
    assert after["scored"] > 1.6 * before["scored"] and after["accuracy"]["context"] < before["accuracy"]["context"]
    assert "Restored by: one state" in bench.press("3")
    bench.control.set({"rate": 0.1, "channel": "substitute"})
    assert re.search(r"unchanged +(89|90)\.\d%", bench.press("2")) and re.search(r"context +9[5-9]\.\d%", bench.text)
    check_explanation(bench.session, ("letter", "AIC", 5, 3))


def test_denoise_on_a_file_that_has_its_own_gaps():
    Path("gaps.txt").write_text("The Qu*en of He*rts.")
    shown = finished(Bench("denoise", inputs=Inputs(file=(Path("gaps.txt"),))))
    assert "the queen of hearts" in shown and "no truth" in shown


async def test_typing_is_restored_at_each_key():
    async with running("denoise", view="type") as app:
        await app.press("t", "ctrl+u")
        await app.type("[b]The qu*en")
        await app.until("[b]The queen")
        await app.type(" of h*arts")
        assert "Gap 2 of 2" in await app.until("[b]The queen of hearts")


def test_new_noise_is_restored_only_as_far_as_it_has_been_read(monkeypatch):
    bench, read, infer = Bench("denoise", step=200), [], context.ContextModel.infer

    def counting(self, table, received):
        read.append(len(received))
        return infer(self, table, received)

    monkeypatch.setattr(context.ContextModel, "infer", counting)
    bench.press(">")
    run = bench.session.track.run
    assert 200 < sum(read) < run.last / 5
    whole = infer(run.context, run.trial.channel, run.trial.received[:3000])[1]
    assert np.array([run.trial.beliefs["context"].posterior(t) for t in range(2900)]) == pytest.approx(
        whole[:2900], abs=1e-6
    )


def test_the_accuracy_view_says_how_honest_the_odds_are():
    bench = Bench("denoise", size=(120, 36), view="accuracy", step=3000)
    run = bench.session.track.run
    rows = [(run.trial.beliefs["context"].posterior(t), run.truth[t]) for t in np.flatnonzero(run.trial.scored[:3000])]
    sure = [row.argmax() == truth for row, truth in rows if row.max() >= 0.95]
    assert re.search(rf"95-100% sure +{np.mean(sure):.1%}", bench.text)
    assert "Commonest mistakes: one-state" in bench.press("m", "m", "m") and re.search(r"e +_ +\d+", bench.text)


def test_every_typed_gap_has_a_row_that_opens():
    bench = Bench("denoise", size=(120, 36), view="type", values={"typed": "the qu*en of h*arts"})
    assert re.search(r"he qu\*en o .* e +\d+%", bench.text) and "Gap 2 of 2" in bench.text
    assert "Gap 1 of 2" in bench.press("tab") and "P(a | text)" in bench.press("enter")
    bench.control.set({"typed": "whole"})
    assert "There is no gap yet" in bench.press("escape")


def test_the_accuracy_view_shows_the_rate():
    assert "Running accuracy, 35% erased" in Bench("denoise", view="accuracy", values={"rate": 0.35}).text
