import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from inferlab.core.io import bundled, text
from inferlab.core.sequences import hmm

INFERLAB = str(Path(sys.executable).with_name("inferlab"))
PROSE = bundled.alice_chapters()[0][:3000]


@pytest.fixture(autouse=True)
def files(private_home):
    emission = {"alphabet": ["yes", "no"], "table": [[0.9, 0.1], [0.2, 0.8]]}
    model = {
        "states": ["rain", "dry"],
        "start": [0.5, 0.5],
        "transition": [[0.7, 0.3], [0.3, 0.7]],
        "emission": emission,
    }
    Path("umbrella.json").write_text(json.dumps(model))
    Path("days.txt").write_text("yes yes no yes yes\nyes no yes no yes\n")
    Path("prose.txt").write_text(PROSE)


def table(result):
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def test_fit_saves_the_best_bic_and_score_reads_alike(cli):
    fits = cli(
        "fit", "hmm", "prose.txt", "--states", "1-2,4", "--test", "prose.txt", "--save", "m.json", "--json"
    ).json["fits"]
    assert [fit["parameters"] for fit in fits] == [26, 55, 119]
    best = max(fits, key=lambda fit: fit["bic"])
    assert hmm.load("m.json").states == best["states"] and best["observations"] == len(text.letters(PROSE))
    assert best["test_log_likelihood"] == pytest.approx(best["log_likelihood"])
    for source in (PROSE, text.letters(PROSE)):
        score = cli("score", "m.json", "--json", stdin=source).json
        assert score["log_likelihood"] == pytest.approx(best["log_likelihood"])
        assert score["per_observation"] > score["baseline_per_observation"]
    assert set(cli("sample", "m.json", "-n", 80).out.strip()) <= set(text.LETTERS)
    assert len(cli("denoise", "--model", "m.json", stdin="Th* end").out) == 7


def test_fit_prints_a_table_and_says_why_it_stopped(cli):
    result = cli("fit", "hmm", "days.txt", "--states", "1,2", "--max-iterations", 2)
    assert result.out.split()[:2] == ["states", "log-likelihood"] and len(result.out.splitlines()) == 3
    assert "10 symbols in 2 sequences" in result.err and "2 states: stopped at the cap" in result.err


def test_fit_from_a_model_keeps_fixed_parts(cli):
    cli("fit", "hmm", "days.txt", "--initial", "umbrella.json", "--fixed", "emission", "--save", "new.json")
    model = hmm.load("new.json")
    assert model.emission.table.tolist() == [[0.9, 0.1], [0.2, 0.8]] and model.transition[0, 0] != 0.7


def test_score_a_hand_written_model(cli):
    rows = table(cli("score", "umbrella.json", "days.txt", "--per", "sequence"))
    assert float(rows[0]["log_likelihood"]) == pytest.approx(-3.372502, abs=1e-6)
    steps = cli("score", "umbrella.json", "days.txt", "--per", "step", "--json").json["rows"]
    assert [(row["sequence"], row["step"]) for row in steps[4:6]] == [(1, 5), (2, 1)]
    assert steps[5]["log_likelihood"] == pytest.approx(np.log(0.55))


def test_decode(cli):
    viterbi, smooth, filtered = (
        table(cli("decode", "umbrella.json", "days.txt", "--method", m)) for m in ("viterbi", "smooth", "filter")
    )
    assert (viterbi[7]["state"], smooth[7]["state"]) == ("dry", "rain")
    assert float(smooth[2]["p_rain"]) == pytest.approx(0.307484, abs=1e-6)
    assert float(filtered[5]["p_rain"]) == pytest.approx(0.45 / 0.55)


def test_new_symbols_count_as_missing_and_stay_text(cli):
    result = cli("decode", "umbrella.json", "--as", "sequences", stdin="yes =cmd() \x1b[2J no")
    assert [row["observation"] for row in table(result)] == ["yes", "'=cmd()", "\ufffd[2J", "no"]
    assert "2 symbols of standard input are new" in result.err


def test_samples_are_seeded_and_read_back(cli):
    first, again, other = (cli("sample", "umbrella.json", "-n", 30, "--count", 2, "--seed", s).out for s in (0, 0, 1))
    assert first == again != other
    score = cli("score", "umbrella.json", "--json", stdin=first).json
    assert (score["observations"], score["sequences"]) == (60, 2)


def test_an_impossible_file_scores_null(cli):
    model = {"start": [1], "transition": [[1]], "emission": {"table": [[1, 0]]}}
    Path("sure.json").write_text(json.dumps(model))
    assert cli("score", "sure.json", "--json", stdin="0 1 0").json["log_likelihood"] is None
    assert "observation 2" in cli("decode", "sure.json", stdin="0 1 0").error


def test_filter_prints_as_input_arrives_and_a_closed_pipe_is_quiet():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([INFERLAB, "decode", "umbrella.json", "--method", "filter"], text=True, **pipes) as process:
        for line, expected in (("yes\n", "sequence,"), ("", "1,1,yes,rain"), ("no\n", "1,2,no,dry")):
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline().startswith(expected)
        process.stdout.close()
        process.stdin.write("yes\n")
        process.stdin.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_denoise(cli):
    noisy = "Th* Qu*en’s café,\r\n\tsaid Al*ce."
    assert cli("denoise", stdin=noisy.encode("utf-16")).out == "The Queen’s café,\r\n\tsaid Alice."
    Path("own.txt").write_text("zyxw vuts " * 5)
    result = cli("denoise", "--train", "own.txt", "--marker", "?", "--json", stdin="zy?w *").json
    assert result["text"] == "zyxw *" and result["fills"][0]["index"] == 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("fit hmm absent.txt --states 2", "cannot read absent.txt"),
        ("fit hmm . --states 2", "Is a directory"),
        ("fit hmm prose.txt", "--states"),
        ("fit hmm prose.txt --states two", "whole numbers"),
        ("fit hmm prose.txt --states 1000000", "from 1 to 4,096"),
        ("fit hmm prose.txt --states 2 --pseudocount -1", "pseudocount"),
        ("fit hmm prose.txt --states 2 --save days.txt", "--overwrite"),
        ("fit hmm prose.txt --states 2 --save no/m.json", "cannot write in no"),
        ("fit hmm --states 2", "standard input"),
        ("score days.txt days.txt", "not a model file"),
        ("score umbrella.json", "no symbol"),
        ("score umbrella.json prose.txt", "no symbol that the model knows"),
        ("denoise prose.txt --marker ab", "one character"),
        ("denoise prose.txt --model umbrella.json", "not over letters"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli(*arguments.split())
    assert message in result.error and not result.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_table_with_only_a_header_is_not_read_as_symbols(cli):
    Path("empty.csv").write_text("date,weather\n")
    assert "header and no rows" in cli("fit", "hmm", "empty.csv", "--states", 2).error
