from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from support import Bench, check_explanation, running

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import digits


async def test_e_and_m_take_turns_in_the_app():
    async with running("mixture", paused=True) as app:
        assert "E step 1" in app.text and "Simulated points" in app.text
        assert "M step 1" in await app.press("n")
        assert "w[k] N[k]" in await app.press("enter")


def test_the_bound_touches_after_each_e_step_and_lags_by_the_kl_after_each_m_step():
    bench, last = Bench("mixture", view="bound"), -np.inf
    for half in range(8):
        found = bench.session.values()
        assert found["bound"] > last and f"{found['bound']:,.3f}" in bench.text
        assert found["likelihood"] - found["bound"] == pytest.approx(found["gap"], abs=1e-8)
        assert found["gap"] > 0.1 if half % 2 else abs(found["gap"]) < 1e-8
        last = found["bound"]
        bench.press("n")


def test_a_new_start_keeps_the_points():
    bench = Bench("mixture")
    before = bench.session.scene().run
    assert "Log-likelihood" in bench.press("d")
    after = bench.session.scene().run
    assert (after.problem.data == before.problem.data).all()
    assert after.records[0].likelihood != before.records[0].likelihood


def test_a_symmetric_start_goes_nowhere():
    bench = Bench("mixture", values={"start": "alike"})
    bench.session.finish()
    assert "stay alike" in bench.text


def test_a_prior_saves_the_component_that_collapses():
    bench = Bench("mixture", view="collapse")
    bench.session.finish()
    found = bench.session.values()
    assert found["widths"][0] < 1e-5 and found["widths"][1] > 0.5 and "shrunk onto one point" in bench.text
    assert np.diff(found["posterior_history"]).min() > -1e-9
    for side in (0, 1):
        check_explanation(bench.session, ("width", side))


def test_one_component_is_floored_naive_bayes():
    bench = Bench("mixture", view="digits", values={"preset": "syllabus"})
    data = bench.session.track.run.data
    peer = GaussianNB(priors=[0.5, 0.5], var_smoothing=0).fit(data.train, data.train_labels)
    peer.var_ = np.maximum(peer.var_, 0.1)
    wrong = np.flatnonzero(peer.predict(data.test) != data.test_labels)
    assert f"One component makes {len(wrong)} errors" in " ".join(bench.text.split())
    assert "c = 0.3" in bench.press(".") and "most damaging column is pixel" in bench.press(",", "5", "enter")
    assert "Errors in 182 test rows, against the floor" in bench.press("escape", "6")
    bench.session.seek(5)
    assert bench.session.values()["floor_errors"][4, 0] == len(wrong)


def test_the_pixels_votes_add_up_to_the_margin():
    bench = Bench("mixture", view="mistakes", size=(120, 36))
    bench.press("down")

    row, margin = (bench.figure("list").cell(1, column).value for column in (0, 3))
    assert f"Votes in row {row}, 1 component" in bench.text and bench.figure("votes").values.sum() == pytest.approx(
        margin
    )
    assert f"Votes in row {row}, 2 components" in bench.press("right")
    assert "standard deviations" in bench.press("4") and "Test rows' margins" in bench.text
    assert check_explanation(bench.session, ("deviation", 0, 0, 0, 0)).value == pytest.approx(np.sqrt(3))


@pytest.mark.parametrize("apart", [False, True])
def test_a_users_labelled_tables(apart):
    pixels, labels = digits.load()
    x, y = pixels[labels < 2][:60, 18:30], labels[labels < 2][:60]
    for name, rows in (("train", slice(40)), ("test", slice(40, 60))):
        np.savetxt(f"{name}.dat", x[rows] if apart else np.column_stack([x, y])[rows])
        np.savetxt(f"{name}_y.dat", y[rows])
    given = (Path("train_y.dat"), Path("test_y.dat")) if apart else ()
    bench = Bench(
        "mixture", view="digits", inputs=Inputs(train=(Path("train.dat"),), test=(Path("test.dat"),), labels=given)
    )
    assert "errors in 20" in bench.text and max(bench.session.values()["errors"]) <= 2
    check_explanation(bench.session, ("mean", 1, 0, 1, 3))
    with pytest.raises(InputError, match="no class '7'"):
        bench.session.set({"classes": "0,7"})


@pytest.mark.parametrize("columns", ["a", "a,b,c"])
def test_a_users_points_with_gaps(columns):
    rows = np.random.default_rng(0).normal(size=(40, 3)).round(3).astype(str)
    rows[::7, 1] = ""
    Path("mine.csv").write_text("\n".join(map(",".join, [["a", "b", "c"], *rows])))
    bench = Bench("mixture", inputs=Inputs(file=(Path("mine.csv"),)), values={"columns": columns, "components": 2})
    assert "Your rows" in bench.press("n", ".") and "M step 1" in bench.press("2")
    for key in (("likelihood",), ("share", 1), ("weight", 0), ("deviation", 1, 0)):
        check_explanation(bench.session, key)
