"""fit markov, with score and sample."""

import csv
import io
import itertools
import math
from pathlib import Path

import pytest

from inferlab.core.io import bundled, text
from inferlab.core.sequences import markov

SPEECH = bundled.path("text/state-of-the-union-2015.txt")


def rows(result):
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def test_prose_is_read_as_words_and_sampled(cli):
    words = text.words(SPEECH.read_text())
    [fit] = cli("fit", "markov", SPEECH, "--pseudocount", 0, "--save", "m.json", "--json").json["fits"]
    assert (fit["states"], fit["observations"]) == (len(set(words)), len(words))
    drawn = cli("sample", "m.json", "-n", 40, "--seed", 1).out
    assert drawn == cli("sample", "m.json", "-n", 40, "--seed", 1).out != cli("sample", "m.json", "-n", 40).out
    assert len(drawn.split()) == 40 and set(itertools.pairwise(words)).issuperset(itertools.pairwise(drawn.split()))
    assert cli("score", "m.json", SPEECH, "--json").json["log_likelihood"] == pytest.approx(fit["log_likelihood"])
    assert cli("score", "m.json", "--json", stdin="the the").json["log_likelihood"] is None


def test_new_words_count_as_missing(cli):
    result = cli("fit", "markov", SPEECH, "--test", bundled.path("text/state-of-the-union-2016.txt"))
    assert "new to the model" in result.err and "test " in result.out and "inf" not in result.out


def test_sequences_by_line(cli):
    data = "1 1 2\n2 2 2 1\n"
    fitted = cli("fit", "markov", "--pseudocount", 0, "--save", "m.json", "--json", stdin=data).json
    assert fitted["start"] == [0.5, 0.5] and fitted["transition"][1] == pytest.approx([1 / 3, 2 / 3])
    each = rows(cli("score", "m.json", "--per", "sequence", stdin=data))
    assert [float(row["log_likelihood"]) for row in each] == pytest.approx([math.log(1 / 8), math.log(2 / 27)])
    steps = rows(cli("score", "m.json", "--per", "step", stdin=data))
    assert [row["step"] for row in steps] == list("1231234")
    assert "does not apply" in cli("decode", "m.json", stdin=data).error


def test_a_column_of_a_table(cli):
    days = ["a,sun", "b,rain", "a,sun", "b,rain", "a,rain", "b,sun"]
    Path("w.csv").write_text("date,town,sky\n" + "".join(f"2020-01-0{k // 2 + 1},{d}\n" for k, d in enumerate(days)))
    how = "--columns", "sky", "--sequence", "town", "--pseudocount", 0
    assert cli("fit", "markov", "w.csv", *how, "--save", "m.json", "--json").json["transition"] == [[0.5, 0.5]] * 2
    assert rows(cli("score", "m.json", "w.csv", "--per", "step"))[2]["date"] == "2020-01-02"
    drawn = cli("sample", "m.json", "-n", 5, "--count", 2).out
    assert cli("score", "m.json", "--json", stdin=drawn).json["sequences"] == 2


def test_a_chain_saved_from_python(cli):
    markov.fit([[1, 2, 1], [2, 1]], 0).save("m.json")
    assert cli("score", "m.json", "--json", stdin="1 2 1 2\n").json["log_likelihood"] == pytest.approx(math.log(0.5))


def test_bad_input(cli):
    assert "pseudocount must be" in cli("fit", "markov", "--pseudocount", -1, stdin="a b a").error
    assert "no symbols" in cli("fit", "markov", stdin="").error
    Path("m.json").write_text("mine")
    assert "--overwrite" in cli("fit", "markov", "--save", "m.json", stdin="a b a").error
    assert Path("m.json").read_text() == "mine"
