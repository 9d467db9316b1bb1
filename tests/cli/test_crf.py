"""fit crf, with score and decode."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support import validation

from inferlab.core.io import features
from inferlab.core.sequences import crf, logistic

HOW = "--labels", "activity", "--sequence", "person"


def write(name, seed=0, scale=1.0, labelled=True):
    """Two people whose rows are interleaved, and who sit or walk in long spells."""
    generator = np.random.default_rng(seed)
    walking = (np.cumsum(generator.random((150, 2)) < 0.06, axis=0) % 2).ravel()
    pulse = (70 + 12 * walking + 9 * generator.normal(size=300)) * scale
    place = np.where(generator.random(300) < 0.4 + 0.2 * walking, "out", "in")
    lines = [["id", "person", "pulse", "place", "constant", "activity"]]
    lines += [
        [f"r{k}", "ab"[k % 2], "" if k == 7 else f"{pulse[k]:.10g}", place[k], "5", ("sit", "walk")[walking[k]]]
        for k in range(300)
    ]
    Path(name).write_text("".join(",".join(line[: 5 + labelled]) + "\n" for line in lines))
    return np.array(["sit", "walk"])[walking]


def rows(result):
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def test_fit_score_and_decode_agree(cli):
    write("train.csv")
    truth = write("test.csv", seed=1)
    write("bare.csv", seed=1, labelled=False)
    fitted = cli("fit", "crf", "train.csv", *HOW, "--test", "test.csv", "--save", "m.json", "--json").json
    assert fitted["stop_reason"] == "converged" and fitted["features"] == 4 and fitted["test"]["sequences"] == 2
    alone = cli("fit", "crf", "train.csv", *HOW, "--test", "test.csv", "--no-edges", "--json").json
    assert fitted["test"]["accuracy"] > alone["test"]["accuracy"] + 0.1
    assert cli("score", "m.json", "test.csv", "--json").json == fitted["test"]
    each = rows(cli("score", "m.json", "test.csv", "--per", "sequence"))
    assert sum(float(row["log_likelihood"]) for row in each) == pytest.approx(fitted["test"]["log_likelihood"])
    decoded = rows(cli("decode", "m.json", "bare.csv"))
    assert [row["id"] for row in decoded] == [f"r{k}" for k in range(300)]
    assert np.mean([row["label"] for row in decoded] == truth) == fitted["test"]["accuracy"]
    smooth, step = rows(cli("decode", "m.json", "bare.csv", "--method", "smooth")), "--per=step"
    assert smooth[9][f"p_{truth[9]}"] == rows(cli("score", "m.json", "test.csv", step))[9]["probability"]
    assert "labels right" in cli("score", "m.json", "test.csv").out


def test_units_do_not_matter(cli):
    write("a.csv"), write("b.csv", scale=1e-6)
    first, second = (cli("fit", "crf", name, *HOW, "--json").json["objective"] for name in ("a.csv", "b.csv"))
    assert first == pytest.approx(second, abs=1e-6)


def test_a_model_saved_from_python(cli):
    crf.CRF([[1, 0], [0, 1]], labels=[3, 4]).save("m.json")
    assert [row["label"] for row in rows(cli("decode", "m.json", stdin="5,0.5\n0.5,5\n"))] == ["3", "4"]
    assert cli("score", "m.json", "--json", stdin="u,v,label\n5,0.5,3\n0.5,5,3\n").json["accuracy"] == 0.5


def test_a_saved_model_takes_the_columns_as_they_are(cli):
    truth = write("train.csv")
    cli("fit", "crf", "train.csv", *HOW, "--columns", "pulse", "--no-edges", "--penalty", 0.01, "--save", "m.json")
    pulse = np.genfromtxt("train.csv", delimiter=",", skip_header=1, usecols=[2])[:, None]
    standard = np.column_stack([np.nan_to_num((pulse - np.nanmean(pulse)) / np.nanstd(pulse)), np.ones(300)])
    peer = LogisticRegression(C=2 / (300 * 0.01), fit_intercept=False, tol=1e-10).fit(standard, truth)  # two classes
    assert logistic.fit(standard, truth, 0.01).model.marginals(standard) == pytest.approx(
        peer.predict_proba(standard), abs=1e-3
    )
    assert crf.load("m.json").marginals(pulse[8:]) == pytest.approx(peer.predict_proba(standard[8:]), abs=1e-3)


def test_python_makes_the_features_that_the_command_does(cli):
    write("train.csv"), write("today.csv", seed=1, labelled=False)
    cli("fit", "crf", "train.csv", *HOW, "--save", "activity.json")
    steps = features.read("activity.json", "today.csv")
    paths, _ = crf.load("activity.json").viterbi(steps.sequences)
    assert list(steps.merged(paths)) == [row["label"] for row in rows(cli("decode", "activity.json", "today.csv"))]


def test_the_course_file(cli):
    fitted = cli("fit", "crf", validation("ocr_data.mat"), "--no-bias", "--json").json
    assert fitted["objective"] == pytest.approx(0.91651, abs=5e-6) and fitted["test"]["sequences"] == 675


def test_bad_input(cli):
    write("train.csv"), write("bare.csv", labelled=False)
    assert "--labels activity" in cli("fit", "crf", "train.csv").error
    assert "did you mean activity" in cli("fit", "crf", "train.csv", "--labels", "activty").error
    assert "apart from --labels" in cli("fit", "crf", "train.csv", *HOW, "--columns", "pulse,activity").error
    assert "line 3" in cli("fit", "crf", stdin="x,label\n1.5,a\n2.5,\n3.5,b\n").error
    assert "at the cap" in cli("fit", "crf", "train.csv", *HOW, "--max-iterations", 1, "--save", "m.json").err
    assert "activity" in cli("score", "m.json", "bare.csv").error
    assert "no label 'run'" in cli("score", "m.json", stdin=Path("train.csv").read_text().replace("walk", "run")).error
    assert "cannot filter" in cli("decode", "m.json", "bare.csv", "--method", "filter").error
    assert "does not apply" in cli("sample", "m.json").error
