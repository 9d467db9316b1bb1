import json
import subprocess
import sys

import numpy as np
import pytest
from support import validation

from inferlab.core.io import bundled, plant

TRAIN = bundled.path("plant/d00.dat.gz")
NAMES = ["cpu", "memory", "requests", "bytes"]


def metrics(count, seed):
    random = np.random.default_rng(seed)
    return (random.normal(size=(count, 1)) + 0.1 * random.normal(size=(count, 4)) + 10) * [1, 1e3, 1e-3, 1e9]


def write(path, x, names=NAMES):
    lines = (",".join("" if np.isnan(value) else f"{value:.10g}" for value in row) for row in x)
    path.write_text("\n".join([",".join(names), *lines]) + "\n")
    return path


@pytest.fixture
def train(tmp_path):
    return write(tmp_path / "train.csv", metrics(400, 0))


@pytest.fixture
def faulty():
    x = metrics(30, 1)
    x[9, 1] += 3000
    return x


def alarms(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize(("name", "low", "high"), [("d00", 0, 0.03), ("d01", 0.95, 1), ("d04", 0.95, 1)])
def test_tennessee_eastman_as_it_is_stored(cli, name, low, high):
    result = cli("watch", "pca", bundled.path(f"plant/{name}_te.dat.gz"), "--train", TRAIN, "--json")
    first = 0 if name == "d00" else plant.NORMAL_ROWS
    assert low <= sum(alarm["row"] > first for alarm in alarms(result)) / (960 - first) <= high
    assert "transposed" in result.err


def test_the_real_abilene_week(cli, tmp_path):
    links = validation("abilene/link-names.txt").read_text().split()
    week = write(tmp_path / "week.csv", np.loadtxt(validation("abilene/links.dat")), links)
    found = {
        one["row"]: one["columns"][0]["column"] for one in alarms(cli("watch", "pca", week, "--train", week, "--json"))
    }
    assert {row: found[row] for row in (2, 380, *range(470, 476))} == {2: "IPLS-CHIN"} | dict.fromkeys(
        (380, *range(470, 476)), "LOSA-SNVA"
    )
    assert len(found) <= 20


def test_reordered_extra_and_gappy_columns(cli, tmp_path, train, faulty):
    faulty[9, 0] = faulty[3, 2] = np.nan
    plain = alarms(cli("watch", "pca", write(tmp_path / "a.csv", faulty), "--train", train, "--json"))
    shuffled = write(tmp_path / "b.csv", np.column_stack([faulty[:, ::-1], np.ones(30)]), [*NAMES[::-1], "other"])
    assert alarms(cli("watch", "pca", shuffled, "--train", train, "--json")) == plain
    (alarm,) = [one for one in plain if one["row"] == 10]
    assert alarm["columns"][0]["column"] == "memory"
    assert alarm["columns"][0]["expected"] == pytest.approx(faulty[9, 1] - 3000, abs=400)


def test_json_lines_with_times_and_a_malformed_row(cli, train, faulty):
    lines = [
        json.dumps({"time": f"2026-01-01T00:{at:02}", **dict(zip(NAMES, row, strict=True))})
        for at, row in enumerate(faulty)
    ]
    lines[4] = lines[4][:30]
    result = cli("watch", "pca", "--train", train, "--fail-on-alarm", stdin="\n".join(lines))
    assert result.status == 1 and "line 5 skipped" in result.err
    assert "row 10 (2026-01-01T00:09): Q " in result.out and "; memory " in result.out


def test_constant_and_rising_columns(cli, tmp_path):
    x = np.column_stack([metrics(430, 0), np.full(430, 2.5), np.arange(430) * 60])
    x[420, 4] = 3
    train, later = (
        write(tmp_path / name, part, [*NAMES, "version", "uptime"]) for name, part in (("a", x[:400]), ("b", x[400:]))
    )
    result = cli("watch", "pca", later, "--train", train, "--json")
    assert "any other value is an alarm: version" in result.err and "--columns: uptime" in result.err
    assert len(alarms(result)) <= 3
    assert [(one["row"], one["columns"][0]["column"]) for one in alarms(result) if one["kind"] == "constant"] == [
        (21, "version")
    ]


def test_a_column_that_was_hardly_recorded_is_left_out(cli, tmp_path):
    x = np.column_stack([metrics(430, 0), np.random.default_rng(1).normal(size=430)])
    x[1:400, 4] = np.nan
    train, later = (write(tmp_path / name, part, [*NAMES, "new"]) for name, part in (("a", x[:400]), ("b", x[400:])))
    result = cli("watch", "pca", later, "--train", train, "--json")
    assert "too few values to learn from, unless named in --columns: new" in result.err and len(alarms(result)) <= 2


def test_a_saved_model_watches_scores_and_decodes(cli, tmp_path, train, faulty):
    test = write(tmp_path / "test.csv", faulty)
    (fit,) = cli("fit", "pca", train, "--save", "m.json", "--test", test, "--json").json["fits"]
    found = alarms(cli("watch", "pca", test, "--model", "m.json", "--json"))
    assert found == alarms(cli("watch", "pca", test, "--train", train, "--json"))
    assert (
        fit["components"] == 1
        and fit["test_alarms"] == len(found) == cli("score", "m.json", test, "--json").json["alarms"]
    )
    each = cli("score", "m.json", test, "--per", "step", "--json").json["rows"]
    assert [row["row"] for row in each if row["alarm"]] == [one["row"] for one in found]
    coordinates = [row["pc1"] for row in cli("decode", "m.json", test, "--json").json["rows"]]
    assert coordinates == pytest.approx((faulty - fit["mean"]) / fit["scale"] @ fit["loadings"][0], abs=1e-6)
    assert len(alarms(cli("watch", "pca", test, "--model", "m.json", "--false-alarm-rate", 0.5, "--json"))) > len(found)
    assert "settled" in cli("watch", "pca", test, "--model", "m.json", "-k", 2).error
    assert "does not apply" in cli("sample", "m.json").error
    assert "exists" in cli("fit", "pca", train, "--save", "m.json").error


@pytest.mark.parametrize("saving", [(), ("--save", "m.json")])
def test_fit_gives_the_textbook_components_even_with_an_outlier(cli, tmp_path, saving):
    x = metrics(400, 0) / [1, 1e3, 1e-3, 1e8]
    x[7, 2] += 20
    file = write(tmp_path / "x.csv", x)
    result = cli("fit", "pca", file, *saving, "--json")
    assert result.json["fits"][0]["variances"] == pytest.approx(np.linalg.eigvalsh(np.corrcoef(x.T))[::-1])
    assert "standard deviation" in result.err and ("set aside as anomalies: 8 " in result.err) == bool(saving)
    raw = cli("fit", "pca", file, *saving, "--overwrite", "--scaling", "none", "-k", 4, "--json").json["fits"][0]
    assert raw["variances"] == pytest.approx(np.linalg.eigvalsh(np.cov(x.T))[::-1]) and raw["components"] == 4


def test_fit_takes_a_table_too_short_for_alarms(cli):
    result = cli("fit", "pca", stdin="a,b\n1,1\n3,2\n2,3\n")
    assert "75.0%" in result.out and "rest" not in result.out


def test_bad_input(cli, tmp_path, train, faulty):
    test = write(tmp_path / "test.csv", faulty[:, :3], NAMES[:3])
    assert "--train" in cli("watch", "pca", test).error
    assert "no column 'bytes'" in cli("watch", "pca", test, "--train", train).error
    assert "has 2 columns" in cli("watch", "pca", "--train", train, stdin="1,2\n3,5\n4,4\n").error
    assert "write 1% as 0.01" in cli("watch", "pca", train, "--train", train, "--false-alarm-rate", 1).error
    assert "too few" in cli("watch", "pca", train, "--train", write(tmp_path / "short.csv", faulty[:5])).error


def test_an_alarm_is_printed_while_the_pipe_is_still_open(train, faulty):
    command = [sys.executable, "-c", "from inferlab.tui.cli.main import main; main()", "watch", "pca", "--train", train]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(",".join(NAMES), ",".join(map(str, faulty[9])), sep="\n", file=process.stdin, flush=True)
        assert process.stdout.readline().startswith("row 1: Q")
    assert process.returncode == 0
