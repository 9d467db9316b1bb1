"""The hmm lab: keys in, screens out."""

import re
from pathlib import Path

import pytest
from support import Bench, check_explanation, running

from inferlab.core import em
from inferlab.core.experiments.run import Inputs
from inferlab.core.sequences import hmm

SMALL = {"orders": "1,2,6", "restarts": 2, "tolerance": 1e-5}


def finished(bench):
    bench.session.finish()
    return bench.text


async def test_hmm_trains_by_itself_and_each_view_shows_the_result():
    async with running("hmm", values=SMALL) as app:
        await app.press("+", "+")
        await app.until("Training is over")
        assert "-2.801" in await app.until(lambda: app.text.count("converged") == 3 + 2)  # each size, then each start
        assert "The 6-state model" in await app.press("2")
        assert re.search(r"The 2-state model.*\n?.*vowels", await app.press(","))
        assert "AIC picks 6 states and BIC 6" in await app.press("3")
        assert "26 = (1 - 1) + 1 × (1 - 1) + 1 × (27 - 1)" in await app.press("enter")
        assert "Best BIC: 6 states" in await app.press("4")


def test_the_hmm_lab_gives_what_the_library_gives_and_denoise_reuses_it():
    bench = Bench("hmm", values=SMALL)
    bench.session.finish()
    fits = hmm.sweep(
        bench.session.track.run.corpus.train,
        [1, 2, 6],
        restarts=2,
        tolerance=1e-5,
        alphabet="abcdefghijklmnopqrstuvwxyz_",
    )
    assert bench.session.values()["training"] == [fit.log_likelihood for fit in fits]
    assert "AIC, 6 states" in Bench("denoise").text


def test_a_symmetric_start_never_moves_and_the_last_run_stays_dimmed():
    bench = Bench("hmm", values=SMALL, step=20)
    bench.control.set({"start": "symmetric"})
    assert finished(bench).count("-2.801") == 3 + 1
    assert [series.role for series in bench.figure("curves").series].count("dim") == 3


def test_hmm_on_a_file_of_sequences():
    Path("X.dat").write_text("1 1 1 2 2 2 1 1\n" * 10)
    bench = Bench("hmm", values={"orders": "1,2"}, inputs=Inputs(file=(Path("X.dat"),)))
    assert "80 symbols in 10 sequences" in bench.text and "2 models to 64 symbols" in bench.text


def test_a_long_file_is_cut_and_too_much_work_is_refused(monkeypatch):
    monkeypatch.setattr("inferlab.core.experiments.hmm.MOST_SYMBOLS", 50)
    Path("sky.csv").write_text("sky\n" + "sun\nrain\nrain\n" * 40)
    run = Bench("hmm", inputs=Inputs(file=(Path("sky.csv"),))).session.track.run
    assert run.problem.observations == 50 and "cut to 50 symbols" in run.notes[-1]
    monkeypatch.setattr("inferlab.core.experiments.hmm.MOST_SYMBOLS", 10**6)
    with pytest.raises(ValueError, match="too much to train live"):
        Bench("hmm").session.set({"orders": "90,100", "restarts": 20})


def test_enter_on_a_heat_map_opens_the_probability_on_show():
    bench = Bench("hmm", values=SMALL, view="states", paused=True)
    assert "It is a starting value" in bench.press("enter")
    bench.press("escape", "n", "n", "n")
    run = bench.session.track.run
    leader = em.best(bench.session.track.state[run.shown])
    start = run.problem.starts(6, 2, 0)[leader.restart]
    third = hmm.fit(run.corpus.train, initial=start, max_iterations=3, tolerance=None).model
    assert f"B[1,a] = {third.emission.table[0, 0]:.6g}" in bench.press("enter")
    assert check_explanation(bench.session, ("transition", 1, 2)).value == pytest.approx(third.transition[1, 2])
    bench.session.finish()  # restarts that stop in the middle of a long advance keep their counts too
    assert check_explanation(bench.session, ("emission", 1, 2)).parts


def test_a_large_screen_shows_each_start_and_the_letters_of_a_state():
    bench = Bench("hmm", size=(120, 36), values={"preset": "vowels", "restarts": 4, "tolerance": 1e-5})
    shown = finished(bench)
    assert "Each 2-state start" in shown and shown.count("converged") == 2 + 4 and "The 2-state model writes" in shown
    assert "alice was beginning to get very tired" in bench.press("2").replace("_", " ")
    lit = []
    for state in range(2):
        bench.session.focus("emission", (state, 0))
        [line] = bench.figure("text").lines
        lit.append("".join(span.text for span in line[::2] if "bold" in span.role).replace("_", ""))
    shares = sorted(sum(letter in "aeiou" for letter in letters) / len(letters) for letters in lit)
    values = bench.session.values()
    emits = values["emits"]
    assert shares[0] < 0.15 and shares[1] == pytest.approx(emits["vowels"] / (1 - emits["spaces"]), abs=0.05)
    bench.session.focus("emission", (values["vowel_state"] - 1, 0))
    bars = bench.figure("state")
    barred = sum(bars.cell(row).value for row, symbol in enumerate(bars.labels) if symbol in "aeiou")
    assert f"emits {barred:.0%} vowels" in bench.session.caption()
    assert re.search(r"1 state +16\.\d", bench.press("3"))  # exp(2.8)
    assert "The training text itself" in bench.press("4")
