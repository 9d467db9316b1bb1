import csv
import io
from pathlib import Path

import numpy as np
import pytest

from inferlab.core.emissions import Gaussian
from inferlab.core.latent import mixture

X = mixture.Mixture([0.7, 0.3], Gaussian([[0, 0], [8, 3]], [1, 2])).sample(150).observations.round(4)
X[3, 1] = np.nan


@pytest.fixture(autouse=True)
def points(private_home):
    lines = [f"p{row};{x};{y}".replace(".", ",").replace("nan", "") for row, (x, y) in enumerate(X)]
    Path("points.csv").write_text("\n".join(["name;x;y", *lines]))


def test_bic_picks_the_size_and_the_model_is_saved(cli):
    result = cli(
        "fit", "mixture", "points.csv", "--components", "1-2", "--test", "points.csv", "--save", "m.json", "--json"
    )
    best = result.json["fits"][1]
    assert result.json["best_bic"] == 2 and "1 missing cell" in result.err
    assert best["test_log_likelihood"] == pytest.approx(best["log_likelihood"])
    assert best["log_likelihood"] == pytest.approx(mixture.load("m.json").log_likelihood(X))


def test_score_decode_and_sample(cli):
    assert "weight" in cli("fit", "mixture", "points.csv", "-k", "2", "--covariance", "tied", "--save", "m.json").out
    model = mixture.load("m.json")
    scored = cli("score", "m.json", "points.csv", "--json").json
    assert scored["log_likelihood"] == pytest.approx(model.log_likelihood(X))
    assert scored["per_observation"] > scored["baseline_per_observation"]
    each = cli("score", "m.json", "points.csv", "--per", "step", "--json").json["rows"]
    np.testing.assert_allclose([row["log_likelihood"] for row in each], model.log_density(X))
    for method in ("viterbi", "filter"):
        rows = list(csv.DictReader(io.StringIO(cli("decode", "m.json", "points.csv", "--method", method).out)))
        assert [(row["name"], int(row["component"])) for row in rows] == [
            (f"p{i}", k) for i, k in enumerate(model.predict(X))
        ]
    drawn = cli("sample", "m.json", "-n", "40").out
    assert drawn.startswith("x,y\n") and drawn != cli("sample", "m.json", "-n", "40", "--seed", "1").out
    assert cli("score", "m.json", "--json", stdin=drawn).json["observations"] == 40
    assert "each row alone" in cli("score", "m.json", "points.csv", "--per", "sequence").error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-k 151", "there are 150"),
        ("--columns name", "line 2"),
        ("--prior -1", "prior"),
        ("--prior 1e308", "prior"),
        ("-k 1000000", "from 1 to 4,096"),
        ("--floor .1 --min-variance 1", "not both"),
    ],
)
def test_bad_input(cli, line, message):
    assert message in cli("fit", "mixture", "points.csv", *line.split()).error


def test_a_small_table_is_not_split_into_spikes(cli):
    x = np.random.default_rng(4).normal(size=(30, 2)) + 6 * (np.arange(30) > 15)[:, None]
    np.savetxt("small.csv", x, delimiter=",")
    result = cli("fit", "mixture", "small.csv", "-k", "2,6", "--save", "m.json", "--json")
    two, six = result.json["fits"]
    assert six["bic"] > two["bic"] > six["bic"] - six["collapse_gain"]
    assert result.json["best_bic"] == mixture.load("m.json").components == 2 and "only by collapsing" in result.err


def test_a_wild_value_gives_a_short_score(cli):
    cli("fit", "mixture", "points.csv", "-k", "1", "--save", "m.json")
    assert max(map(len, cli("score", "m.json", stdin="x,y\n1e99,1\n2,3\n").out.splitlines())) < 40
