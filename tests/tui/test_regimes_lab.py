import re
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from support import Bench, check_explanation, running

from inferlab.core.errors import InputError
from inferlab.core.experiments.regimes import generators
from inferlab.core.experiments.run import Inputs

QUICK = {"sizes": "1,2,4", "restarts": 1}


def finished(*keys, **opening):
    bench = Bench("regimes", **opening)
    bench.press(*keys)
    bench.session.finish()
    return bench


@pytest.fixture
def table():
    x = generators()[0].sample(240).observations
    lines = [f"r{t},{'ab'[t // 120]},{a:.3f},{'' if t == 7 else f'{b:.3f}'}" for t, (a, b) in enumerate(x)]
    Path("mine.csv").write_text("\n".join(["name,site,load,heat", *lines]))
    return Inputs(file=(Path("mine.csv"),))


def cells(items):
    array = np.empty(len(items), dtype=object)
    for place, item in enumerate(items):
        array[place] = item
    return array


def test_a_large_screen_draws_each_gaussian_and_the_true_moves():
    bench = finished("2", values=QUICK, size=(120, 36))
    assert "Gaussian for high °C" in bench.press("c")
    found, bells = bench.session.values(), bench.figure("bells").series
    assert [bell.x[bell.y.argmax()] for bell in bells] == pytest.approx(found["means"][:, 1])
    assert "True transitions" in bench.press("4")


def test_the_weather_has_seasons_and_snow():
    bench = finished(values=QUICK)
    assert "4 regimes" in bench.text and "1990-07-02" in bench.text and "regime 4" in bench.text
    assert "1992-07-01" in bench.press(".") and "high °C, by regime" in bench.press("c")
    assert "1992-12-29" in bench.press("w")
    assert "Jan" in bench.press("2") and "on the floor" in bench.text
    found = bench.session.values()
    assert found["means"][0, 3] > 20 and found["calendar"][0, 6] < 0.001 and found["calendar"][-1, 0] < 0.01
    assert "Σ γ / rows" in bench.press("enter")
    assert "likeliest under 4 states" in bench.press("escape", "3")
    assert "2 regimes" in bench.press("<", "1")
    with pytest.raises(InputError, match="no smaller model"):
        bench.press("<", "<")


def test_known_models_are_recovered_and_told_apart():
    bench = Bench("regimes", view="recovery")
    assert "Simulated data 1" in bench.text and np.max(bench.session.values()["offsets"]) > 2
    bench.session.finish()
    found = bench.session.values()
    assert np.max(found["offsets"]) < 0.3 and "Simulated data 2" in bench.press("d")
    for scores in (found["true_scores"], found["learned_scores"]):
        assert (scores.argmax(axis=2) == [0, 1, 2]).all()
    assert f"★{found['true_scores'][1, 2, 2]:,.0f}" in bench.press("5") and "3 of 3" in bench.text


def test_a_users_table(table):
    bench = finished(inputs=table, values={"sizes": "2,4", "restarts": 2, "sequence": "site"})
    assert "4 regimes" in bench.text and "BIC chose" in bench.text and "r0" in bench.text
    assert re.search(r"share +stay +load +heat", bench.press("2"))
    for key in (("mean", 0, 0), ("deviation", 1, 0), ("mean", 0, 1), ("stay", 3)):
        check_explanation(bench.session, key)
    titles = [section.title for section in bench.session.lab.report(bench.session)]
    assert "What each regime is" in titles and "Recovering known models" not in titles
    with pytest.raises(InputError, match="did you mean heat"):
        bench.session.set({"columns": "heet"})


def test_matlab_data_sets_and_true_models():
    truths = generators()[1:]
    train, test = ([model.sample(150, seed).observations for model in truths] for seed in (1, 2))
    savemat("seen.mat", {"trainData": cells([x.T for x in train]), "testData": cells([x.T for x in test])})
    structs = [
        {
            "prior": m.start,
            "transitions": m.transition,
            "means": m.emission.means.T,
            "sigma": cells(m.emission.covariances),
        }
        for m in truths
    ]
    savemat("true.mat", {"models": cells(structs)})
    inputs = Inputs(file=(Path("seen.mat"),), model=(Path("true.mat"),))
    bench = finished(inputs=inputs, values={"restarts": 1}, view="likelihoods")
    assert bench.session.values()["true_scores"][1, 0, 1] == pytest.approx(truths[1].log_likelihood(test[0]))
    assert "Simulated" not in bench.text and "true 2" in bench.text
    assert "--model" in Bench("regimes", inputs=Inputs(file=inputs.file), view="recovery").text
    with pytest.raises(InputError, match="must hold structs"):
        Bench("regimes", inputs=Inputs(model=inputs.file), view="recovery").text  # noqa: B018


def test_a_matlab_matrix_with_a_step_in_each_column():
    savemat("days.mat", {"data": generators()[0].sample(60).observations.T, "variables": cells(["low", "high"])})
    assert "low, by regime" in Bench("regimes", inputs=Inputs(file=(Path("days.mat"),)), values=QUICK).text


async def test_choosing_columns_in_the_app(table):
    async with running("regimes", inputs=table, values=QUICK) as app:
        await app.press("v")
        await app.type("heat")
        await app.press("enter")
        await app.until("heat, by regime")


def test_a_stay_that_rests_on_one_exit_is_marked_beside_the_stays_seen():
    x = np.repeat([10, 20, 10, 20], 50) + np.random.default_rng(0).normal(size=200)
    Path("blocks.csv").write_text("\n".join(["heat", *(f"{value:.2f}" for value in x)]))
    bench = finished("2", inputs=Inputs(file=(Path("blocks.csv"),)), values={"sizes": "2", "restarts": 1})
    caption = bench.session.caption()
    assert "stays here average 50 rows" in caption and "only 1 exit " in caption
    assert re.search(r"share +stay .*\n. 1 +50% +9\d(\.\d)?\?", bench.text)


def test_a_small_screen_shows_every_regime():
    shown = finished("2", values=QUICK).text
    assert "regime 4 in" in shown and "more ↓" not in shown and "?" not in shown.split("? help")[0]
