import numpy as np
import pytest
from support import Bench, check_explanation, running

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs


async def test_the_line_turns_to_the_first_component():
    async with running("pca", paused=True, step=125) as app:
        assert "Simulated points" in app.text
        await app.press("space")
        await app.until("principal component")
        values = app.control.session.values()
        assert [values["kept"], values["error"]] == pytest.approx(values["variances"])
        assert "kept = Σ" in await app.press("enter")


def test_variance_and_error_trade_exactly():
    bench = Bench("pca")
    before = bench.session.values()
    shown, after = bench.press(",", ",", ">"), bench.session.values()
    assert after["angle"] == before["angle"] + 9 and f"At {after['angle']:.1f} degrees" in shown
    assert after["kept"] - before["kept"] == pytest.approx(before["error"] - after["error"])
    assert after["kept"] != pytest.approx(before["kept"])


def test_standardising_gives_the_diagonal_whatever_the_units():
    assert Bench("pca", values={"preset": "syllabus", "stretch": 50}).session.values()["best_angle"] == pytest.approx(
        45
    )


def test_digits():
    bench = Bench("pca", view="scree", step=21)
    assert "90.3%" in bench.text and "21 of 64" in bench.text
    values = bench.session.values()
    assert values["error"] == pytest.approx(values["variances"][21:].sum())
    assert "28.5%" in bench.press("3") and "component 3" in bench.press(".")
    assert "Rebuilt, k = 22" in bench.press("4", "n") and "Image 5" in bench.press(".")
    assert check_explanation(bench.session, ("missed", 22)).value > 1 and "This row's amount" in bench.text
    bench.session.seek(99)
    rebuilt = check_explanation(bench.session, ("rebuilt", 20))
    assert rebuilt.value == pytest.approx(bench.session.track.run.data.values[4, 20])


def test_a_column_that_is_mostly_empty_is_left_out(tmp_path):
    x = np.random.default_rng(0).normal(size=(30, 3))
    x[5:, 0] = np.nan
    np.savetxt(path := tmp_path / "sparse.csv", x, delimiter=",", header="rare,b,c", comments="")
    assert Bench("pca", inputs=Inputs(file=(path,)), view="scree").session.track.run.data.names == ("b", "c")


def test_a_users_table(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "birds.csv"
    lines = [
        f"{'tit' if a > 0 else 'jay'},1,{a:.3f},{100 * (a + b):.1f},{c:.3f}" for a, b, c in random.normal(size=(60, 3))
    ]
    path.write_text("\n".join(["kind,site,wing,mass,beak", "tit,1,,30.5,0.2", *lines]))
    bench = Bench("pca", inputs=Inputs(file=(path,)))
    assert "wing" in bench.text and "standardise" in " ".join(bench.session.track.run.notes)
    bench.session.set({"standardise": True})
    assert "0 jay" in bench.press("3") and "1 tit" in bench.text
    assert "rebuilt" in bench.press("4") and "beak" in bench.text
    check_explanation(bench.session, ("rebuilt", 2))
    check_explanation(bench.session, ("missed", 1))
    with pytest.raises(InputError, match="two columns"):
        bench.session.set({"columns": "wing"})
