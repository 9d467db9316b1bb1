"""A damaged model or lesson is either still usable, or gets one line."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from inferlab.core.errors import InputError
from inferlab.tui.lessons import content, progress

STRANGE = [None, True, -1, 0, 0.5, 1e308, 10**400, float("nan"), "", "x", [], [[]], [None], [[1, 2], [3]], {}, {"a": 1}]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 2)):
            yield from places(value[key], (*path, key))


def damaged(text, generator):
    fields = parent = json.loads(text)
    *path, last = generator.choice(list(places(fields))[1:])
    for key in path:
        parent = parent[key]
    if generator.random() < 0.25:
        del parent[last]
    else:
        parent[last] = generator.choice(STRANGE)
    return json.dumps(fields)


@pytest.mark.parametrize(
    "fit",
    [
        "hmm symbols.txt --states 2",
        "hmm table.csv --columns a,b --states 2",
        "markov symbols.txt",
        "crf table.csv --labels label",
        "mixture table.csv --columns a,b --components 2",
        "pca table.csv --columns a,b,c",
    ],
)
def test_damaged_models(cli, fit):
    rows = np.random.default_rng(0).normal(size=(60, 3)).round(2)
    Path("table.csv").write_text("a,b,c,label\n" + "".join(f"{a},{b},{c},{'xy'[int(a > 0)]}\n" for a, b, c in rows))
    Path("symbols.txt").write_text("1 2 2 1 3 1 2\n" * 3)
    assert cli("fit", *fit.split(), "--save", "model.json").status == 0
    text, generator, statuses = Path("model.json").read_text(), random.Random(fit), set()
    for attempt in range(120):
        Path("model.json").write_text(damaged(text, generator) if attempt else text[: len(text) // 2])
        verb = generator.choice(["score", "decode", "sample"])
        result = cli(verb, "model.json", *(["-n", 5] if verb == "sample" else [fit.split()[1]]))
        assert result.status == 0 or result.error
        assert "nan" not in result.out.lower(), Path("model.json").read_text()
        statuses.add(result.status)
    assert 2 in statuses


def test_damaged_lessons():
    lines, generator, refused = progress.bundled("messages").read_text().split("\n"), random.Random(0), 0
    for _ in range(80):
        edited, at = list(lines), generator.choice([place for place, line in enumerate(lines) if " = " in line])
        value = generator.choice(
            ["1", "-1.5", '"{"', '"x"', "[]", "[1, [2]]", "{ a = 1 }", "true", "nan", "", '"\\u0000"']
        )
        edited[at] = f"{lines[at].split(' = ')[0]} = {value}"
        Path("lesson.toml").write_text("\n".join(edited))
        try:
            content.load(Path("lesson.toml"))
        except InputError as error:
            refused += 1
            assert "lesson.toml" in str(error) and "\n" not in str(error)
    assert refused > 40
