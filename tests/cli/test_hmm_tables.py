import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import validation

from inferlab.core.emissions import Gaussian
from inferlab.core.sequences import hmm

TRUTH = hmm.HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], Gaussian([[0, 10], [6, 4]], [1, 1]))
X, PATH = TRUTH.sample(200, seed=1)
DATES = (np.datetime64("2020-01-01") + np.arange(200)).astype(str).tolist()


def write(name, **columns):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def rows(result):
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def column(result, name):
    return [row[name] for row in rows(result)]


@pytest.fixture(autouse=True)
def files(private_home):
    write("plain.csv", date=DATES, a=X[:, 0], b=X[:, 1])
    write("sites.csv", date=DATES, site=["n", "s"] * 100, a=X[:, 0], b=X[:, 1], state=np.array(["off", "on"])[PATH])
    write("sky.csv", date=DATES, weather=np.array(["none", "heavy rain"])[PATH])


def test_fit_score_and_decode_agree_with_the_library(cli):
    fitted = cli("fit", "hmm", "plain.csv", "--states", "1,2", "--test", "plain.csv", "--save", "m.json", "--json").json
    model = hmm.load("m.json")
    assert fitted["best_bic"] == 2 and fitted["fits"][1]["parameters"] == 13
    assert fitted["fits"][1]["test_log_likelihood"] == pytest.approx(hmm.fit(X, 2).log_likelihood)
    write("other.csv", B=X[:, 1], extra=X[:, 0] * 2, a=X[:, 0], date=DATES)
    scored = cli("score", "m.json", "other.csv", "--json").json
    assert scored["log_likelihood"] == pytest.approx(model.log_likelihood(X))
    assert scored["per_observation"] > scored["baseline_per_observation"]
    best = cli("decode", "m.json", "other.csv")
    assert column(best, "date") == DATES and column(best, "state") == list(map(str, model.viterbi(X)[0]))
    for method in ("smooth", "filter"):
        found = column(cli("decode", "m.json", "-", "--method", method, stdin=Path("plain.csv").read_text()), "p_1")
        np.testing.assert_allclose(np.array(found, dtype=float), getattr(model, method)(X)[:, 1], atol=1e-9)


def test_the_best_model_is_described_in_the_files_units(cli):
    result = cli("fit", "hmm", "--states", "2", stdin=Path("plain.csv").read_text())
    assert "rows a stay" in result.out and "a (sd)" in result.out and "200 rows" in result.err


def test_sequences_may_be_interleaved(cli):
    fit = cli("fit", "hmm", "sites.csv", "--states", "2", "--sequence", "site", "--save", "m.json", "--json").json
    model, parts = hmm.load("m.json"), [X[::2], X[1::2]]
    assert fit["fits"][0]["log_likelihood"] == pytest.approx(model.log_likelihood(parts))
    each = cli("score", "m.json", "sites.csv", "--per", "sequence")
    assert column(each, "sequence") == ["n", "s"]
    assert float(column(each, "log_likelihood")[1]) == pytest.approx(model.log_likelihood(parts[1]))
    steps = np.array(column(cli("score", "m.json", "sites.csv", "--per", "step"), "log_likelihood"), dtype=float)
    np.testing.assert_allclose(steps[1::2], model.step_log_likelihoods(parts[1]))
    found = np.array(column(cli("decode", "m.json", "sites.csv", "--method", "filter"), "p_0"), dtype=float)
    np.testing.assert_allclose(found[1::2], model.filter(parts[1])[:, 0], atol=1e-9)
    assert "one sequence" in cli("score", "m.json", "plain.csv").err


def test_known_states_are_counted(cli):
    assert cli("fit", "hmm", "sites.csv", "--labels", "state", "--save", "m.json").status == 0
    np.testing.assert_allclose(hmm.load("m.json").emission.means[1], X[PATH == 1].mean(axis=0))
    assert column(cli("decode", "m.json", "plain.csv"), "state") == np.array(["off", "on"])[PATH].tolist()


def test_one_column_of_symbols(cli):
    assert (
        cli("fit", "hmm", "sky.csv", "--states", "2", "--save", "m.json", "--json").json["fits"][0]["observations"]
        == 200
    )
    assert list(hmm.load("m.json").emission.alphabet) == ["heavy rain", "none"]
    write("new.csv", date=DATES[:3], weather=["none", "hail", ""])
    for method in ("viterbi", "filter"):
        result = cli("decode", "m.json", "new.csv", "--method", method)
        assert column(result, "weather") == ["none", "hail", ""] and "1 symbols" in result.err
    write("die.csv", t=range(200), roll=PATH + 1)
    assert "read as symbols" in cli("fit", "hmm", "die.csv", "--states", "1").err
    assert "roll (sd)" in cli("fit", "hmm", "die.csv", "--states", "1", "--emission", "gaussian").out


@pytest.mark.parametrize("source", ["plain.csv", "sky.csv", "bare.npy"])
def test_samples_read_back(cli, source):
    np.save("bare.npy", X)
    cli("fit", "hmm", source, "--states", "2", "--save", "m.json")
    drawn = cli("sample", "m.json", "-n", "30", "--count", "3").out
    scored = cli("score", "m.json", "--json", stdin=drawn).json
    assert (scored["observations"], scored["sequences"]) == (90, 3)


def test_a_model_written_by_hand_is_used_and_trained(cli):
    emission = {"kind": "gaussian", "means": [[0, 10], [6, 4]], "covariances": [1, 1]}
    Path("m.json").write_text(
        json.dumps({"start": [0.5, 0.5], "transition": TRUTH.transition.tolist(), "emission": emission})
    )
    before = cli("score", "m.json", "plain.csv", "--json").json["log_likelihood"]
    assert before == pytest.approx(TRUTH.log_likelihood(X))
    assert cli("fit", "hmm", "plain.csv", "--initial", "m.json", "--json").json["fits"][0]["log_likelihood"] > before
    floored = cli("fit", "hmm", "plain.csv", "--initial", "m.json", "--min-variance", "3", "--json").json
    assert floored["model"]["emission"]["covariances"] == [[3, 3], [3, 3]]


def test_filter_answers_each_row_of_a_pipe_as_it_comes():
    TRUTH.save("m.json")
    command = [str(Path(sys.executable).with_name("inferlab")), "decode", "m.json", "--method", "filter"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print("date,state,b\n2020-01-01,0.1,10", file=process.stdin, flush=True)
        assert process.stdout.readline() == "date,input_state,b,state,p_0,p_1\n"
        assert process.stdout.readline().startswith("2020-01-01,0.1,10,0,")
        print("2020-01-02,6,", file=process.stdin, flush=True)
        assert process.stdout.readline().startswith("2020-01-02,6,,1,")


def test_a_noaa_download(cli):
    options = "--columns", "TMIN,TMAX,PRCP,SNOW", "--states", "2,4", "--restarts", "1", "--max-iterations", "8"
    result = cli("fit", "hmm", validation("noaa-jfk.csv"), *options, "--json")
    small, large = result.json["fits"]
    assert large["bic"] > small["bic"] and large["observations"] > 19_000 and "SNOW (sd" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plain.csv --states 2 --columns a,c", "no column 'c'"),
        ("sites.csv --states 2 --columns a,site", "line 2"),
        ("sites.csv --states 2 --columns a --sequence a", "given twice"),
        ("sites.csv --states 2 --labels state", "or else"),
        ("sites.csv --states 2 --emission categorical", "several columns of text"),
        ("sky.csv --states 2 --covariance tied", "no column of measurements"),
        ("plain.csv --states 2 --floor 2", "share"),
        ("plain.csv --states 2 --test sky.csv", "no column 'a'"),
        ("plain.csv --states 2 --as text --columns a", "is for tables"),
    ],
)
def test_bad_input(cli, line, message):
    assert message in cli("fit", "hmm", *line.split(), "--save", "m.json").error
    assert not Path("m.json").exists()


@pytest.mark.parametrize(("per_sequence", "sequences"), [(20, 3), (1, 1)])
def test_fit_and_score_read_a_sequence_column_alike(cli, per_sequence, sequences):
    """One that differs in every row numbers the rows, and parts nothing."""
    values = np.random.default_rng(0).normal(size=60) + 5 * (np.arange(60) // 10 % 2)
    Path("runs.csv").write_text("x,sequence\n" + "".join(f"{x},{i // per_sequence}\n" for i, x in enumerate(values)))
    [fit] = cli("fit", "hmm", "runs.csv", "--states", "2", "--save", "runs.json", "--json").json["fits"]
    scored = cli("score", "runs.json", "runs.csv", "--json").json
    assert scored["sequences"] == sequences and scored["log_likelihood"] == pytest.approx(fit["log_likelihood"])


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_step_counter_is_no_measurement(cli, interleaved):
    places = sorted(((who, t) for who in "ab" for t in range(20)), key=lambda place: place[interleaved])
    lines = [f"{who},{t},{x}" for (who, t), x in zip(places, np.random.default_rng(0).normal(size=40), strict=True)]
    result = cli("fit", "hmm", "--states", "1", "--sequence", "who", "--json", stdin="\n".join(["who,frame,x", *lines]))
    assert result.json["model"]["emission"]["columns"] == ["x"] and "counting the steps" in result.err


def test_a_symbol_that_looks_like_a_gap(cli):
    moves, rain = "+--+-++-" * 3, ["none", "none", "light"] * 8
    Path("days.csv").write_text("move,rain\n" + "".join(f"{a},{b}\n" for a, b in zip(moves, rain, strict=True)))
    for column in ("rain", "move"):
        result = cli("fit", "hmm", "days.csv", "--columns", column, "--states", 1, "--save", f"{column}.json", "--json")
        assert result.json["fits"][0]["observations"] == 24 and "0 missing cells" in result.err
    falls = "day,move\n1,-\n2,-\n3,?\n"
    assert cli("score", "move.json", "--json", stdin=falls).json["log_likelihood"] == pytest.approx(2 * np.log(0.5))
