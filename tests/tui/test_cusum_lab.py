import os
from pathlib import Path

import numpy as np
import pytest
from support import Bench, check_explanation, running

from inferlab.core.detection.monitor import Monitor
from inferlab.core.experiments.run import Inputs
from inferlab.core.io.feed import Feed
from inferlab.core.io.streams import Stream


def test_the_stream_shows_the_change_its_alarm_and_the_estimate():
    bench = Bench("cusum")
    change = bench.session.values()["change"]
    bench.session.seek(change + 40)
    found = bench.session.values()
    assert 501 <= change <= 1500 and abs(found["start"] - change) < 15
    assert f"came {found['delays'][0]} rows into the change" in bench.text
    assert all(mark in bench.text for mark in ("true change", "estimated start", "!"))
    assert "found" in bench.press("2") and "again" in bench.text
    assert f"Up to row {found['alarms'][1]:,}" in bench.press("down")
    assert f"delay = {found['delays'][0]}" in bench.press("right", "right", "enter")


@pytest.mark.parametrize("method", ["textbook", "robust"])
def test_an_alarm_keeps_the_rows_that_led_up_to_it(method):
    at = Bench("cusum", values={"method": method}).session.finish()
    for alarm in at.state.alarms:
        assert alarm.trace[:, 0].tolist() == at.run.values[alarm.start - 21 : alarm.row].tolist()
    assert at.state.alarms


def test_an_injected_shift_is_found_and_the_threshold_moves_without_a_restart():
    bench = Bench("cusum", step=100)
    assert "from row 101, adding 1 sd" in bench.press("x")
    bench.press(",", ",", ",")
    assert (bench.session.settings.threshold, bench.session.track.position) == (5, 100) and "931" in bench.text
    bench.session.seek(140)
    assert bench.session.values()["delays"][0] < 30 and "injected" in bench.text


@pytest.mark.parametrize("preset", ["default", "nile", "running"])
def test_the_sum_explains_itself_at_every_row(preset):
    session = Bench("cusum", values={"preset": preset, "threshold": 2}).session
    for row in range(100):
        session.seek(row)
        check_explanation(session, ("up",))
    assert session.values()["alarms"]


def test_the_nile_falls_in_1899():
    bench = Bench("cusum", values={"preset": "nile"}, step=100)
    assert "shift down" in bench.text and bench.session.values()["start_time"] == "1899"


def test_trials_agree_with_theory():
    bench = Bench("cusum", view="tradeoff", values={"thresholds": "3,5,50"})
    bench.session.finish()
    found = bench.session.values()
    assert found["delay"] == pytest.approx(found["delay_theory"], rel=0.05)
    assert found["false_alarm"] == pytest.approx([0.9985, 0.6417, 0], abs=0.04)
    assert found["lead"][:2] == pytest.approx(found["lead_theory"][:2], rel=0.06) and found["cases"][2] == 0
    assert all(text in bench.text for text in ("1,000 simulated trials", "Delay", "P(false alarm)", "alarm to change"))


def test_other_noise_breaks_only_the_textbook_test():
    bench = Bench("cusum", view="noise", step=10)
    found = bench.session.values()
    assert found["textbook"][1] > 10 and max(found["robust"]) < 2 and "on correlated noise" in bench.text
    assert "Some correlated noise" in bench.press("down") and bench.text.count("▼") > 5


def test_a_file_gets_the_alarms_of_the_command():
    x = np.random.default_rng(0).normal(np.repeat([0, 3], [2200, 200]))
    Path("mine.csv").write_text("a,b\n" + "".join(f"{value!r},0\n" for value in x.tolist()))
    bench = Bench("cusum", values={"column": "a"}, inputs=Inputs(file=(Path("mine.csv"),)), step=2400)
    assert bench.session.values()["alarms"] == [alarm.row for alarm in Monitor().scan(x)] != []
    assert "Robust CUSUM" in bench.text and "Textbook CUSUM" in bench.press("m")


async def test_a_live_stream_plays_as_it_arrives_while_keys_work():
    x = np.random.default_rng(0).normal(np.repeat([0, 4], [600, 20]))
    lines = [f"{value:.3f}\n".encode() for value in x]
    reader, writer = os.pipe()
    os.write(writer, b"load\n" + b"".join(lines[:300]))
    with os.fdopen(reader, "rb") as pipe:
        try:
            async with running("cusum", inputs=Inputs(live=Feed(Stream("-", opened=pipe), ["load"]))) as app:
                await app.until("200 more rows before the watch begins")
                assert "None in 300 rows" in await app.press("2")
                os.write(writer, b"".join(lines[300:]))
                await app.until("shift up")
        finally:
            os.close(writer)


def test_a_newest_first_file_is_played_oldest_first(tmp_path):
    values = np.random.default_rng(0).normal(np.repeat([0, 4], 200))
    rows = [f"{np.datetime64('2024-01-01') + day},{value:.3f}" for day, value in enumerate(values)]
    (tmp_path / "new.csv").write_text("\n".join(["date,load", *reversed(rows)]))
    bench = Bench("cusum", inputs=Inputs(file=(tmp_path / "new.csv",)))
    bench.session.finish()
    assert "shift up" in bench.press("2") and bench.session.values()["start_time"] == "2024-07-19"
