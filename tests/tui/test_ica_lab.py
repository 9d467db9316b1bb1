from pathlib import Path

import numpy as np
from support import Bench, check_explanation, running

from inferlab.core.experiments.ica import mixed
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import audio


async def test_the_recordings_come_apart():
    async with running("ica", paused=True) as app:
        assert "5 real recordings" in app.text
        assert "Whitening" in await app.press("n")
        await app.press("+", "+", "+", "space")
        await app.until("The sources are separated")
        assert all(name in app.text for name in ("novel", "numbers", "tabla", "safari", "compus"))


def test_export_writes_the_separated_sounds(monkeypatch):
    monkeypatch.setattr("inferlab.tui.export.can_draw_pictures", lambda: False)
    bench = Bench("ica", values={"count": 3})
    truth = bench.session.finish().run.truth
    bench.press("e")
    folder = Path("inferlab-ica-sounds-1")
    outputs = audio.together([audio.read(path) for path in sorted(folder.glob("output-*.wav"))])
    assert np.abs(np.corrcoef(truth.sources.T, outputs.samples.T)[:3, 3:]).max(axis=1).min() > 0.995
    assert len(list(folder.glob("mixed-*.wav"))) == 3 and outputs.rate == 11_025


def test_the_plain_rule_fails_on_flat_sources_and_the_default_does_not():
    bench = Bench("ica", values={"preset": "failure"})
    bench.session.finish()
    assert "Failed: the logistic rule" in bench.text and "peaked ✗" in bench.press("4")
    assert "α × ((1 - 2 g(y[i]))" in bench.press("3", "enter")
    check_explanation(bench.session, ("WA", 0, 1))
    bench.press("escape", "m")
    bench.session.finish()
    assert bench.session.values()["amari"] < 0.02 and "✗" not in bench.press("4")


def test_keys_choose_the_sources_the_output_and_the_span():
    bench = Bench("ica", paused=True)
    assert "seconds" in bench.text and " ms " in bench.press("w")
    assert "simulated sources" in bench.press("c")
    assert "output 3" not in bench.press("2") and "output 3" in bench.press(".")


def test_the_comparison_names_each_failure():
    bench = Bench("ica", view="compare", values={"count": 3})
    bench.session.finish()
    caption = bench.session.caption()
    assert "Bell-Sejnowski fails on: flat, tones" in caption and "Extended Infomax fails on: gaussian." in caption
    assert "Amari distance on flat" in bench.press("down", "down")
    bench.size = (120, 36)
    assert "|W A|, bell-sejnowski" in bench.text and "run 12 done" in bench.text


def test_a_table_with_a_spare_channel_has_every_view():
    heard = mixed("assorted", 3, 0).heard[:2000]
    np.savetxt("mix.dat", np.column_stack([heard, heard.sum(axis=1)]))
    bench = Bench("ica", inputs=Inputs(file=(Path("mix.dat"),)))
    assert "Your channels" in bench.text
    at = bench.session.finish()
    assert "W has converged" in bench.text and "Two outputs" in bench.press("2")
    assert "Gradient" in bench.press("3") and "Amari" not in bench.text and "assumed" in bench.press("4")
    for key in [("W", 2, 3), ("gradient", 0, 1), ("likelihood", 0, 0), ("peakedness", 1, 0)]:
        check_explanation(bench.session, key)
    assert len(at.run.wavs(at.state)) == 7
    assert "4 hold 3 sources" in next(iter(bench.session.lab.report(bench.session))).text
