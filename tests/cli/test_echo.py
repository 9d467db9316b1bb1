"""An input value that a command prints back is not rounded."""

import json
from pathlib import Path

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
CELLS = {
    "bytes": [str(123456790000 + n) for n in RANDOM.integers(-900, 900, 60).tolist()],
    "offset": [str(1770000000000000001 + 1000 * n) for n in RANDOM.integers(10**9, size=60).tolist()],
    "load": [repr(value) for value in RANDOM.random(60).tolist()],
}


@pytest.fixture(autouse=True)
def data(private_home):
    Path("a.csv").write_text("\n".join(map(",".join, [CELLS, *zip(*CELLS.values(), strict=True)])))


@pytest.mark.parametrize("kind", ["hmm", "mixture"])
def test_decode_and_score(cli, kind):
    cli("fit", kind, "a.csv", "--states", 1, "--save", "m.json")
    for verb, *how in (["decode"], ["decode", "--method=filter"], ["score", "--per=step"]):
        printed = [line.split(",")[1:4] for line in cli(verb, "m.json", "a.csv", *how).out.splitlines()]
        assert printed == [line.split(",") for line in Path("a.csv").read_text().splitlines()]
        rows = cli(verb, "m.json", "a.csv", *how, "--json").json["rows"]
        assert all([row[name] for row in rows] == list(map(json.loads, CELLS[name])) for name in CELLS)


def test_a_large_mean_does_not_swallow_the_spread(cli):
    fitted = cli("fit", "mixture", "a.csv", "-k", 1, "--columns", "bytes", "--save", "m.json")
    assert float(fitted.out.split()[-2]) == pytest.approx(np.mean(list(map(int, CELLS["bytes"]))), abs=100)
    assert len(set(cli("sample", "m.json", "-n", 300).out.split())) == 301


def test_an_alarm_gives_the_value_that_raised_it(cli):
    row = "bytes,offset,load\n123456799999,1770000500000000000,0.5\n"
    assert "(is 123,456,799,999, expected 1.2345679" in cli("watch", "pca", "--train", "a.csv", stdin=row).out
