import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_labs(cli):
    assert {"hmm", "messages", "denoise"} <= {lab["name"] for lab in cli("labs", "--json").json if lab["title"]}
    assert "pseudocount" in cli("labs", "hmm").out
    assert {"name": "messages", "title": "Step through forward-backward", "progress": "new"} in cli(
        "learn", "--json"
    ).json


def test_report_prints_markdown_and_json(cli):
    assert "## The forward pass" in cli("report", "messages").out
    values = cli("report", "messages", "--set", "preset=ice-creams", "--json").json["values"]
    assert values["log_likelihood"] == pytest.approx(-36.29744, abs=1e-5)
    assert cli("report", "messages", "--glyphs", "ascii").out.isascii()


@pytest.mark.parametrize("picture, magic", [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_report_writes_tables_and_pictures_without_overwriting(cli, picture, magic):
    arguments = "report", "hmm", "--set", "orders=1,2", "--set", "max_iterations=5", "--out", "out", "--format", picture
    result = cli(*arguments)
    assert Path("out/report.md").read_text() == result.out
    assert Path(f"out/2-emission.{picture}").read_bytes().startswith(magic)
    rows = list(csv.DictReader(Path("out/3-scores.csv").read_text().splitlines()))
    assert float(rows[0]["training"]) - float(rows[0]["AIC"]) == 26
    assert "--overwrite" in cli(*arguments).error


def test_report_on_piped_text(cli):
    result = cli("report", "hmm", "-", "--set", "orders=1,2", "--json", stdin="The cat sat on the mat. " * 20)
    assert result.json["values"]["observations"] == 367 and "last fifth" in result.err


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "inferlab report hmm"),
        ("open messages", "needs a terminal"),
        ("opne", "did you mean open"),
        ("open mesages", "did you mean messages"),
        ("open hmm --view sise", "did you mean size"),
        ("report hmm --set order=3", "did you mean orders"),
        ("report hmm --set restarts=0", "whole number from 1 up to 20"),
        ("report hmm --set restarts", "NAME=VALUE"),
        ("report hmm --model m.json", "has no use for --model"),
        ("report hmm absent.txt", "cannot read"),
        ("report messages --set start=1,1", "start sums to 2"),
        ("report hmm --nonsense", "--help"),
    ],
)
def test_mistakes_get_one_line(cli, arguments, message):
    result = cli(*arguments.split())
    assert message in result.error and result.err.count("\n") == 1


def test_help_and_the_home_screen_load_nothing_numerical():
    script = """
import sys, inferlab.tui.app
from inferlab.tui.cli import main
main.run(["--help"])
print([name for name in ("numpy", "numba", "scipy", "plotext") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.endswith("[]\n")


def test_cached_kernels_load_without_the_compiler(cli):
    expected = cli("query", "asia", "--given", "xray=yes").out
    script = "import sys; from inferlab.tui.cli import main; main.run(); print('numba.np.arraymath' in sys.modules)"
    command = [sys.executable, "-c", script, "query", "asia", "--given", "xray=yes"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == f"{expected}False\n"


@pytest.mark.parametrize(
    "line, offered",
    [
        ("de", "decode denoise"),
        ("open c", "cusum cartpole"),
        ("open messages --view p", "posterior pairs"),
        ("learn t", "tour"),
        ("report --course s", "stanford-cs229"),
        ("exercise new vit", "viterbi"),
        ("query a", "asia alarm"),
        ("query my.b", "file,my.b"),
    ],
)
def test_shell_completion(line, offered):
    variables = {"COMP_WORDS": f"inferlab {line}", "COMP_CWORD": str(len(line.split()))}
    environment = os.environ | variables | {"_INFERLAB_COMPLETE": "bash_complete"}
    printed = subprocess.check_output([Path(sys.executable).with_name("inferlab")], env=environment, text=True)
    assert printed.replace("plain,", "").split() == offered.split()
