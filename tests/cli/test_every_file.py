"""What every command and lab that takes a file must do with an odd one."""

import csv
import io
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from support import Bench

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import files
from inferlab.tui import export, labs
from inferlab.tui.cli import main

QUICK = "--restarts 1 --max-iterations 3"
FITS = {
    "hmm": f"hmm table.csv --columns a,b --states 2 {QUICK}",
    "symbols": f"hmm symbols.txt --states 2 {QUICK}",
    "markov": "markov symbols.txt",
    "crf": "crf table.csv --columns a,b",
    "mixture": f"mixture table.csv --columns a,b --components 2 {QUICK}",
    "pca": "pca table.csv --columns a,b",
}
USES = [
    *(f"score {name}.json FILE" for name in FITS),
    *(f"decode {name}.json FILE" for name in FITS if name != "markov"),
    *(f"decode {name}.json FILE --method filter" for name in ("hmm", "symbols", "mixture")),
    "watch pca FILE --model pca.json",
]
COMMANDS = [
    f"fit hmm FILE --states 2 {QUICK}",
    "fit markov FILE",
    "fit crf FILE --labels 2",
    f"fit mixture FILE --components 2 {QUICK}",
    "fit pca FILE",
    *(f"fit {line} --test FILE" for line in FITS.values()),
    *USES,
    "watch cusum FILE --column a --baseline 50",
    "watch pca table.csv --train FILE",
    "calibrate FILE",
    "unmix FILE",
    "query FILE",
]
TEXT_COMMANDS = ["denoise FILE --train symbols.txt", "denoise symbols.txt --train FILE"]
ROLES = [(entry.name, role) for entry in labs.REGISTRY for role in labs.load(entry.name).inputs]
NUMBERS = np.random.default_rng(0).laplace(size=(120, 2)).round(3)
ROWS = [f"{a},{b}\n" for a, b in NUMBERS]

UNUSABLE = {
    "empty": b"",
    "header": b"a,b\n",
    "missing": b"a,b\n" + b"NA,NA\n" * 120,
    "gaps": b"NA,NA\n" * 120,
    "binary": np.random.default_rng(0).bytes(3000),
    "zeros": bytes(3000),
}
AWKWARD = {
    "one-row": "a,b\n1.5,2.5\n",
    "constant": "a,b\n" + "1.5,2.5\n" * 120,
    "infinite": "".join(["a,b\n", *ROWS[:60], "inf,-inf\n", *ROWS[60:]]),
    "huge": "".join(["a,b\n", *ROWS[:60], "1e308,-1e308\n", *ROWS[60:]]),
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    (folder / "table.csv").write_text("a,b,label\n" + "".join(f"{a},{b},{'xy'[int(a > 0)]}\n" for a, b in NUMBERS))
    (folder / "symbols.txt").write_text("sun rain rain sun fog sun rain\n" * 3)
    for name, content in (UNUSABLE | {name: text.encode() for name, text in AWKWARD.items()}).items():
        (folder / f"{name}.csv").write_bytes(content)
    (folder / "folder.csv").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, line in FITS.items():
            assert main.run(["fit", *line.split(), "--save", f"{name}.json"]) == 0
    return folder


@pytest.fixture(autouse=True)
def beside_them(prepared, private_home):
    for path in prepared.iterdir():
        Path(path.name).symlink_to(path)


def words(line, file):
    return [file if word == "FILE" else word for word in line.split()]


def opened(lab, role, file):
    return Bench(lab, inputs=Inputs(**{role: (Path(file),)}))


@pytest.mark.parametrize("line", COMMANDS)
def test_a_file_with_no_data_gets_one_line(cli, line):
    for name in (*UNUSABLE, "folder", "absent"):
        result = cli(*words(line, f"{name}.csv"))
        assert result.status == 2, name
        assert re.search("[;:] [a-z]", result.error.removeprefix("inferlab: "))


@pytest.mark.parametrize("line", TEXT_COMMANDS)
def test_what_is_not_text_is_not_restored(cli, line):
    for name in ("binary", "zeros", "folder", "absent"):
        assert f"{name}.csv" in cli(*words(line, f"{name}.csv")).error


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("line", COMMANDS)
def test_awkward_numbers_give_a_finite_result_or_one_line(cli, line):
    for name in AWKWARD:
        result = cli(*words(line, f"{name}.csv"))
        assert result.status == 0 or result.error
        assert not re.search(r"\bnan\b", result.out, re.IGNORECASE), name
        if name == "infinite" and result.status == 0:
            assert "line 62 skipped" in result.err


@pytest.mark.parametrize("lab, role", ROLES)
def test_a_lab_refuses_a_file_with_no_data(lab, role):
    takes_any_text = lab in ("denoise", "direction") or (lab, role) in (("hmm", "test"), ("markov", "test"))
    for name in ("empty", "binary", "zeros", "folder", "absent", *(() if takes_any_text else ("header", "missing"))):
        with pytest.raises(InputError) as refusal:
            shown = opened(lab, role, f"{name}.csv")
            for view in shown.session.lab.views:  # the file may be for a later view
                shown.session.show(view.name)
            pytest.fail(f"{name} was taken")
        assert "\n" not in str(refusal.value)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lab", [lab for lab, role in ROLES if role == "file" and lab not in ("denoise", "direction")])
def test_a_lab_plays_awkward_numbers_or_refuses_them(lab):
    for name in AWKWARD:
        try:
            shown = opened(lab, "file", f"{name}.csv")
        except InputError as error:
            assert "\n" not in str(error)
        else:
            for _ in range(2):
                text = shown.text if shown.session.track.finished else shown.press("n")
                assert not re.search(r"\bnan\b", text, re.IGNORECASE), name


def test_a_truncated_or_newer_model(cli):
    text = Path("hmm.json").read_text()
    Path("cut.json").write_text(text[: len(text) // 2])
    Path("newer.json").write_text(json.dumps(json.loads(text) | {"version": 2}))
    for file, message in (("cut.json", "cut.json is not a model file"), ("newer.json", "upgrade inferlab")):
        for line in (
            "score FILE table.csv",
            "decode FILE table.csv",
            "sample FILE",
            "fit hmm table.csv --initial FILE",
            "denoise symbols.txt --model FILE",
            "watch pca table.csv --model FILE",
            *(f"report {lab} table.csv --model FILE" for lab, role in ROLES if role == "model"),
        ):
            assert message in cli(*words(line, file)).error, line


@pytest.mark.parametrize("line", USES)
def test_a_model_on_the_wrong_columns(cli, line):
    Path("other.csv").write_text("".join(["p,q\n", *ROWS]))
    assert re.search("no column 'a'|looks like a table|symbols come from one", cli(*words(line, "other.csv")).error)


@pytest.mark.parametrize("line", [line for line in USES if not re.search("symbols|markov", line)])
def test_a_total_row_changes_nothing(cli, line):
    rows = Path("table.csv").read_text().splitlines(keepends=True)
    Path("dated.csv").write_text("".join(f"{f'{1900 + at}-01-01' if at else 'date'},{r}" for at, r in enumerate(rows)))
    Path("total.csv").write_text(Path("dated.csv").read_text() + "Total,99,99,\n")
    result = cli(*words(line, "total.csv"))
    assert (result.status, result.out) == (0, cli(*words(line, "dated.csv")).out)


@pytest.mark.parametrize(
    "line, kept",
    [
        *((f"fit {line} --save kept.json", "kept.json") for line in FITS.values()),
        ("unmix table.csv --out out", "out/sources.csv"),
        ("report elimination --out out", "out/report.md"),
    ],
)
def test_a_full_disk_leaves_the_old_file(cli, monkeypatch, line, kept):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("out").mkdir()
    Path(kept).write_text("old")
    before = sorted(Path().rglob("*"))
    monkeypatch.setattr(export, "can_draw_pictures", lambda: False)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in cli(*line.split(), "--overwrite").error
    assert Path(kept).read_text() == "old" and sorted(Path().rglob("*")) == before


def test_a_folder_is_replaced_whole_or_not_at_all(monkeypatch):
    room = iter([None])
    files.write_folder(Path("out"), {"a": "old", "b": "old"})

    def filling(descriptor):
        if next(room, True):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", filling)
    with pytest.raises(InputError, match="No space left"):
        files.write_folder(Path("out"), {"a": "new", "b": "new"}, overwrite=True)
    assert [path.read_text() for path in Path("out").iterdir()] == ["old", "old"]


def test_only_a_file_is_replaced(cli):
    os.mkfifo("pipe")
    assert "name a file" in cli("fit", "markov", "symbols.txt", "--save", "pipe", "--overwrite").error
    assert "cannot write in table.csv" in cli("report", "messages", "--out", "table.csv").error


# Text that a terminal, Rich, Markdown or a spreadsheet would act on.
NASTY = ["=1+cmd|x", "[bold]u[/i]", "\x1b]0;t\x07<b>"]


@pytest.fixture
def nasty():
    """Files with such text in their names, headers and cells, by what they hold."""
    days, reviews = range(len(NUMBERS)), [(item, by) for item in range(8) for by in range(3)]
    tables = {
        "table": [["who", *NASTY[:2]], *([f"{NASTY[day % 3]}{day}", *NUMBERS[day] + 9 * (day > 110)] for day in days)],
        "series": [
            ["who", NASTY[2]],
            *([f"{NASTY[t % 3]}{t}", NUMBERS[t % 120, 0] + 30 * (t > 600)] for t in range(640)),
        ],
        "labelled": [[NASTY[2], "label"], *([a, NASTY[int(a > 0) + int(a > 1)]] for a, _ in NUMBERS)],
        "symbols": [[NASTY[0] + "s"], *([NASTY[int(a > 0) + int(b > 0)]] for a, b in NUMBERS)],
        "scores": [["item", "reviewer", "score"], *([f"{NASTY[i % 3]}{i}", NASTY[r], (i * r) % 7] for i, r in reviews)],
    }
    paths = {kind: Path(f"=[red]\x1b[2J<i>{kind}.csv") for kind in (*tables, "network")}
    for kind, rows in tables.items():
        with paths[kind].open("w") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    variable = (
        'variable "{0}" {{ type discrete [2] {{ "{1}", "{2}" }}; }} probability ("{0}") {{ table 0.25, 0.75; }}\n'
    )
    paths["network"].write_text(variable.format(*NASTY) + variable.format(*reversed(NASTY)))
    return paths


def check_inert(*texts, spreadsheets=()):
    for text in (*texts, *spreadsheets):
        assert not re.search("[\x00-\x09\x0b-\x1f]", text)
    for text in spreadsheets:
        assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith("=")]


@pytest.mark.parametrize(
    "kind, model",
    [
        ("table", f"hmm --states 2 {QUICK}"),
        ("symbols", f"hmm --states 2 {QUICK}"),
        ("symbols", "markov"),
        ("labelled", "crf"),
        ("table", f"mixture --components 2 {QUICK}"),
        ("table", "pca"),
    ],
)
def test_a_model_keeps_text_as_text(cli, nasty, kind, model):
    fitted = cli("fit", *model.split(), nasty[kind], "--save", "new.json")
    used = [cli("score", "new.json", nasty[kind], "--per", "step"), cli("decode", "new.json", nasty[kind])]
    used.append(cli("sample", "new.json"))
    assert fitted.status == used[0].status == 0 and "=[red]\ufffd[2J<i>" in fitted.err
    assert "[bold]u[/i]" in used[0].out
    check_inert(fitted.out, *(result.err for result in (fitted, *used)), spreadsheets=[result.out for result in used])


@pytest.mark.parametrize(
    "kind, line",
    [
        ("series", "watch cusum FILE"),
        ("table", "watch pca FILE --train FILE --false-alarm-rate 0.2"),
        ("scores", "calibrate FILE"),
        ("scores", "calibrate FILE --csv"),
        ("table", "unmix FILE --out out"),
        ("network", "query FILE"),
    ],
)
def test_a_command_keeps_text_as_text(cli, nasty, kind, line):
    result = cli(*words(line, nasty[kind]))
    assert result.status == 0 and any(text[-3:] in result.out for text in NASTY)
    written = [path.read_text() for path in Path().glob("out/*.csv")]
    check_inert(result.out, result.err, spreadsheets=[result.out] if "--csv" in line else written)


def test_typed_text_stays_text_in_an_error(cli):
    for line in ("fit pca table.csv --columns FILE", "query asia --show FILE", "report hmm --set FILE", "score FILE"):
        error = cli(*words(line, "".join(reversed(NASTY)))).error
        assert "[bold]u[/i]" in error
        check_inert(error)


@pytest.mark.parametrize(
    "lab, kind",
    {
        "markov": "symbols",
        "hmm": "symbols",
        "regimes": "table",
        "cusum": "series",
        "sprt": "series",
        "anomaly": "table",
        "mixture": "table",
        "reviewers": "scores",
        "pca": "table",
        "ica": "table",
        "diagnosis": "network",
        "elimination": "network",
    }.items(),
)
def test_a_lab_keeps_text_as_text(nasty, monkeypatch, lab, kind):
    monkeypatch.setattr(export, "can_draw_pictures", lambda: False)
    shown = opened(lab, "file", nasty[kind])
    shown.session.seek(3)
    folder = export.export_view(shown.session, Path(), "braille")
    check_inert(shown.text, spreadsheets=[path.read_text() for path in folder.glob("*.csv")])
    page = (folder / "README.md").read_text()
    check_inert(page)
    assert not re.search(r"(?<!\\)<[bi]>", re.sub(r"(?s)```text.*?\n```", "", page))
