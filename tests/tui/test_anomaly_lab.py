import os

import numpy as np
import pytest
from support import Bench, check_explanation, running

from inferlab.core.detection import subspace_fit, traffic
from inferlab.core.detection.subspace import LIMITS
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import models
from inferlab.core.io.feed import Feed
from inferlab.core.io.streams import Stream


@pytest.fixture
def weeks(tmp_path):
    """Three short weeks in the course's layout, with their label files."""
    made = traffic.simulate()
    for week in range(3):
        rows = slice(300 * week, 300 * week + 300)
        np.savetxt(tmp_path / f"Week{week + 1}.dat", made.values[rows, :8])
        np.savetxt(tmp_path / f"Week{week + 1}label.dat", np.where(made.abnormal[rows], -1, 1), "%d")
    return tuple(sorted(tmp_path.glob("Week?.dat"))), tuple(sorted(tmp_path.glob("Week?label.dat")))


async def test_the_next_alarm_names_its_links_and_opens():
    async with running("anomaly", paused=True, step=1008) as app:
        shown = await app.press("v")
        values = app.control.session.values()
        assert values["alarm"] and "Simulated traffic, week 2" in shown and values["blamed"][0] in shown
        assert "Q = Σ_j r[j]²" in await app.press("enter")
        assert "on the subspace" in await app.press("enter")


def test_the_studies_and_their_keys():
    bench = Bench("anomaly", view="scree")
    size = bench.session.values()["k"]
    assert f"k = {size + 1} keeps" in bench.press(".") and f"▶{size}" in bench.press(",")
    values = bench.session.values()
    assert values["by_limit"]["held-out"] < 0.02 < values["by_limit"]["mean-sigma"]
    assert f"{values['by_limit']['held-out']:.1%}" in bench.press("3") and "▶gaussian" in bench.press("m")
    bench.press("4", *"m" * (len(LIMITS) - 1))
    assert f"{values['area']:.3f}" in bench.text and values["area"] > 0.85
    bench.press(">", ">")
    looser = bench.session.values()
    assert looser["area"] == values["area"] and looser["false_alarms"] > values["false_alarms"]
    assert values["by_update"]["frozen"][-1] > 5 * values["by_update"]["replace"][-1]
    assert "▶accumulate" in bench.press("5", "u")
    for limit in LIMITS:
        check_explanation(bench.session, ("Q limit", 1, limit, True))
        check_explanation(bench.session, ("T² limit", 1, limit, True))


def test_the_scree_plot_shows_at_once_and_each_step_tries_another_k():
    bench = Bench("anomaly", view="scree", size=(120, 36), paused=True)
    run = bench.session.track.run
    found = [f"{run.outcome(components=size).detected:.1%}" for size in (1, 2)]
    assert "scree plot" in bench.text and found[0] not in bench.text
    assert found[0] in bench.press("n") and found[1] not in bench.text and found[1] in bench.press("n")
    assert found[1] in bench.press("m", *"m" * (len(LIMITS) - 1))
    bench.session.set({"scaling": "standard"})
    assert bench.session.track.position == 0


def test_new_rows_score_higher_than_those_that_taught_the_model():
    bench = Bench("anomaly", view="limits", values={"limit": "gaussian"}, size=(120, 36))
    taught, judged = bench.session.track.run.over_limit()
    assert np.mean(judged > 1) == bench.session.values()["by_limit"]["gaussian"] > 2 * np.mean(taught > 1)
    assert "training rows" in bench.text and "At other limits" in bench.press("4")


def test_the_printed_limit_alarms_on_nearly_everything():
    values = {"preset": "syllabus", "components": 2, "centre": True, "update": "frozen"}
    found = Bench("anomaly", values=values, view="roc").session.values()
    assert found["h0"] < 0 and found["by_limit"]["printed"] > 0.95 > 0.2 > found["by_limit"]["jackson-mudholkar"]


def test_the_plant():
    bench = Bench("anomaly", values={"preset": "plant"}, step=500 + 2 * 960 + 170)
    assert "Simulated plant, fault 4" in bench.text and "XMV10" in bench.text


def test_weekly_files_with_labels(weeks):
    files, labels = weeks
    bench = Bench("anomaly", inputs=Inputs(file=files, labels=labels), view="roc")
    outcome = bench.session.track.run.outcome()
    assert (outcome.normal == ~traffic.simulate().abnormal[300:900]).all() and "Your data: ROC" in bench.text
    x, normal = np.loadtxt(files[1]), np.loadtxt(labels[1]) == 1
    assert (outcome.alarm[300:] == subspace_fit.fit(x[normal]).score(np.loadtxt(files[2])).alarm).all()
    with pytest.raises(InputError, match="1 label files for 3"):
        Bench("anomaly", inputs=Inputs(file=files, labels=labels[:1]))
    labels[0].write_text("0\n1\n" * 150)
    with pytest.raises(InputError, match="label 0"):
        Bench("anomaly", inputs=Inputs(file=files, labels=labels))


def test_a_lone_file_without_labels(weeks):
    bench = Bench("anomaly", inputs=Inputs(file=weeks[0][:1]))
    assert "part 1 (training)" in bench.text and "--labels" in bench.press("4")
    assert "Alarms in each period" in bench.press("5")
    assert len(list(bench.session.lab.report(bench.session))) == 4


@pytest.mark.parametrize(("silent", "part"), [(slice(100), 1), (slice(200, 400), 3)])
def test_a_sensor_that_starts_late_or_stops_is_left_out(tmp_path, silent, part):
    x = traffic.simulate().values[:400, :4].copy()
    x[silent, 2] = np.nan
    np.savetxt(path := tmp_path / "sensors.csv", x, delimiter=",", header="a,b,wind,d", comments="")
    run = Bench("anomaly", inputs=Inputs(file=(path,))).session.track.run
    assert run.data.names == ("a", "b", "d") and f"part {part} to learn from: wind" in run.notes[-1]
    with pytest.raises(InputError, match=f"part {part} has too few values of wind"):
        Bench("anomaly", inputs=Inputs(file=(path,)), values={"columns": "a,b,wind"})


def test_a_live_stream(weeks, tmp_path):
    x = np.loadtxt(weeks[0][0])
    models.save(subspace_fit.fit(x), tmp_path / "model.json")
    ends = os.pipe()
    with os.fdopen(ends[0], "rb") as source, os.fdopen(ends[1], "w", buffering=1) as sink:
        np.savetxt(sink, x[:3])
        stream = Stream("-", opened=source)
        feed = Feed(stream, stream.head.select())
        bench = Bench("anomaly", inputs=Inputs(model=(tmp_path / "model.json",), live=feed), step=99)
        assert "Live: standard input" in bench.text and bench.session.track.waiting
        np.savetxt(sink, x[3:4] + 500 * (np.arange(8) == 5))
        assert feed.wait(4, 60)
        assert "Columns to blame, row 4" in bench.press("v") and bench.session.values()["blamed"][0] == "column 6"
        assert "scree plot" in bench.press("2") and "no labels and no end" in bench.press("3")
        with pytest.raises(InputError, match="settled"):
            bench.press(".")
        sink.close()
        assert feed.wait(5, 60)


def test_labels_are_explained_where_they_show():
    assert "the sum ends with the other 37 as one term" in Bench("anomaly", step=17).press("enter")
    assert "h0" not in Bench("anomaly", view="scree").text
    assert Bench("anomaly", view="scree", values={"limit": "printed"}).text.count("h0") == 2
