from pathlib import Path

import numpy as np
import pytest
from support import Bench, check_explanation, running

from inferlab.core.experiments.run import Inputs


async def test_one_walk_ends_in_a_decision_and_another_can_be_drawn():
    async with running("sprt", step=10_000) as app:
        assert "H1 is accepted after" in app.text and "b: accept H1" in app.text
        assert "L[n] = L[n-1] + step[n]" in await app.press("enter")
        assert "simulated under H0" in await app.press("escape", "t")


def test_thousands_of_walks_beat_the_fixed_size():
    bench = Bench("sprt", view="many", step=5000)
    found = bench.session.values()
    assert "Lengths of 10,000 walks" in bench.text and "fixed size 44" in bench.text
    assert max(found["mean_samples"]) < 0.6 * 44
    assert 0.02 < found["alpha"] < found["bounds"][0] and found["alpha_reweighted"] == pytest.approx(
        found["alpha"], rel=0.2
    )
    assert "fixed, errors as measured" in bench.text and "samples / walks" in bench.press("enter")
    assert "Walks overshoot" in bench.press("escape", "3") and "Where walks end" in bench.text


def test_the_exact_preset_has_no_overshoot():
    bench = Bench("sprt", values={"preset": "exact"}, view="errors", step=5000)
    assert "Every walk lands exactly" in bench.text and "19.18" in bench.text and "0.1164" in bench.text


@pytest.mark.parametrize("preset", ["default", "bernoulli", "strict"])
def test_every_number_explains_itself(preset):
    session = Bench("sprt", values={"preset": preset, "miss_rate": 0.1}, step=6).session
    for n in range(7):
        check_explanation(session, ("total", n))
    session.show("errors")
    session.seek(500)
    for what in ("rate", "exact", "bound", "overshoot", "samples", "wald"):
        check_explanation(session, (what, 0))
        check_explanation(session, (what, 1))


def test_samples_that_run_out_leave_it_undecided():
    Path("tosses.csv").write_text("toss\n1\n0\n1\n")
    bench = Bench("sprt", values={"preset": "bernoulli"}, inputs=Inputs(file=(Path("tosses.csv"),)), step=9)
    assert "Undecided: the 3 samples ran out with L at 0.41" in bench.text
    assert "reached the cap undecided" in Bench("sprt", values={"cap": 5}, view="errors", step=100).text


def test_a_step_is_the_log_of_the_ratio_of_the_two_densities_on_show():
    bench = Bench("sprt", size=(120, 36), step=3)
    chart, totals = bench.figure("weighing"), bench.session.values()["L"]
    null, alternative = (np.interp(chart.rules[0].at, one.x, one.y) for one in chart.series)
    assert "x[3]" in bench.text and np.log(alternative / null) == pytest.approx(totals[3] - totals[2], abs=1e-3)
    bench.press("3", "n")
    assert "The measured error rates settle" in bench.text
    bench.session.finish()
    assert bench.figure("settling").series[0].y[-1] == pytest.approx(100 * bench.session.values()["alpha"])
