"""Rows are taken in the order in which they happened, and a cycle keeps to their stamps."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from inferlab.core.io import ordering, series, streams, tables

RANDOM = np.random.default_rng(0)
TIMES = [datetime(2024, 1, 1) + timedelta(hours=row) for row in range(800)]
LATENCY = RANDOM.normal(np.repeat([20, 24], [700, 100])).round(3)
PHASE = np.arange(800) // 5 % 3  # goes round one way, so that its reverse has other transitions
LEVEL = RANDOM.normal(4 * PHASE).round(3)
RISING = np.arange(800)
ORDERS = {"newest first": RISING[::-1], "shuffled": RANDOM.permutation(800)}


def table(header, order, *columns):
    return "".join([f"{header}\n", *(",".join(str(column[row]) for column in columns) + "\n" for row in order)])


def alarms(cli, *arguments, stdin=""):
    result = cli("watch", "cusum", "--json", *arguments, stdin=stdin)
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_a_shift_up_is_one_in_any_order(cli, monkeypatch, order):
    monkeypatch.setattr(streams, "PIECE", 5000)
    [right] = alarms(cli, stdin=table("time,latency", RISING, TIMES, LATENCY))
    Path("a.csv").write_text(table("time,latency", order, TIMES, LATENCY))
    [found] = alarms(cli, "a.csv", "--baseline", 500)
    assert (found["direction"], found["start_time"]) == ("up", str(TIMES[700]))
    assert found == right | {name: order.tolist().index(right[name] - 1) + 1 for name in ("row", "start")}
    assert "leave out --follow" in cli("watch", "cusum", "a.csv", "--follow").err


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y",
        '"%b %d, %Y"',
        "%d-%b-%Y",
        "%Y-%m",
        "%s",
        "%s000",
    ],
)
def test_stamps_in_many_forms(form):
    days = 31 if form == "%Y-%m" else 1
    stamps = [(datetime(2023, 12, 20) + timedelta(days * row, hours=row % 20)).strftime(form) for row in range(30)]
    for order in (range(30), range(29, -1, -1)):
        read = tables.from_text(table("timestamp,v", order, stamps, range(30)), "a.csv", tables.Reading())
        assert ordering.oldest_first(read)[0].numbers(["v"])[:, 0].tolist() == list(range(30))


@pytest.mark.parametrize(
    ("header", "stamps"),
    [
        ("time,v", [TIMES[row % 3] for row in range(60)]),  # short recordings, end to end
        ("time,v", [*TIMES[30:60], *TIMES[:30]]),
        ("time,v", ["08:00", "20:00"] * 30),
        ("time,v", RANDOM.random(60)),  # how long something took
        ("id,v", 1_700_000_000 + RANDOM.permutation(60)),
        ("v,born", [TIMES[row].date() - timedelta(30 * row) for row in RANDOM.permutation(60).tolist()]),
    ],
)
def test_other_orders_are_left_alone(header, stamps):
    columns = (stamps, range(60)) if header.endswith(",v") else (range(60), stamps)
    read = tables.from_text(table(header, range(60), *columns), "a.csv", tables.Reading())
    assert ordering.oldest_first(read) == (read, [])


def test_a_log_that_is_a_little_out_of_order_still_streams():
    Path("a.csv").write_text(table("time,latency", RISING ^ 1, TIMES, LATENCY))
    assert next(ordering.Chronological("a.csv").blocks()).rows.tolist() == list(range(1, 801))


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize(
    "how",
    [
        ["hmm", "--columns", "level", "--labels", "phase"],
        ["markov", "--columns", "phase"],
        ["crf", "--columns", "level", "--labels", "phase", "--tolerance", 1e-13],
    ],
    ids=lambda how: how[0],
)
def test_models_of_sequences(cli, how, order):
    columns = TIMES, np.repeat(["a", "b"], 400), LEVEL, PHASE
    for name, rows in ("right", RISING), ("other", order):
        Path(f"{name}.csv").write_text(table("time,unit,level,phase", rows, *columns))
        fitted = cli("fit", how[0], f"{name}.csv", *how[1:], "--sequence", "unit", "--save", f"{name}.json")
        assert ("oldest first" in fitted.err) == (name == "other")
    right, *others = (
        cli("score", f"{model}.json", f"{file}.csv", "--json").json["log_likelihood"]
        for model, file in [("right", "right"), ("other", "right"), ("right", "other")]
    )
    assert others == pytest.approx([right, right], rel=1e-5)
    for method in {"hmm": ["viterbi", "filter"], "crf": ["smooth"], "markov": []}[how[0]]:
        first, second = (
            cli("decode", "right.json", f"{file}.csv", "--method", method).out.splitlines()[1:]
            for file in ("right", "other")
        )
        assert second == (first if method == "filter" else [first[row] for row in order])


def test_watch_pca_leaves_out_a_counter_in_a_file_that_is_newest_first(cli):
    Path("a.csv").write_text(table("time,served,x,y", RISING[::-1], TIMES, 7 * RISING, LEVEL, LATENCY))
    assert "2 columns used (x, y)" in cli("watch", "pca", "a.csv", "--train", "a.csv").err


@pytest.mark.parametrize("stamps", [TIMES, [1_700_000_000 + 3600 * row + 40 * (row % 3) for row in range(800)]])
@pytest.mark.parametrize(
    "kept",
    [np.delete(RISING, range(600, 607)), np.delete(RISING, range(100, 105)), np.insert(RISING, 600, [599] * 2)],
    ids=["hole", "hole in the baseline", "repeats"],
)
def test_a_cycle_keeps_its_phase(cli, monkeypatch, kept, stamps):
    monkeypatch.setattr(streams, "PIECE", 2000)
    values = LATENCY + 20 * (RISING % 24 > 8)
    for order in (kept, kept[::-1]):
        Path("a.csv").write_text(table("id,timestamp,v", order, RISING, stamps, values))
        [found] = alarms(cli, "a.csv", "--period", "day", "--column", "v")
        assert (found["start"], found["start_time"]) == (order.tolist().index(700) + 1, str(stamps[700]))


@pytest.mark.parametrize(
    ("text", "rows"), [("288", 288), ("day", 288), ("weekly", 2016), ("12h", 144), ("2 hours", 24)]
)
def test_periods(text, rows):
    for stamps in (["2024-01-01 00:00", "2024-01-01 00:05"], ["1700000000", "1700000300"]):
        read = tables.from_text(table("time,v", range(2), stamps, [2, 1]), "a.csv", tables.Reading())
        assert series.cycle(text, lambda read=read: read).rows == rows
