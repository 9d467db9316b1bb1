"""A damaged model, lesson or data file is either still usable, or gets one line.

FUZZ=100 tries a hundred times as many.
"""

import gzip
import io
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

from inferlab.core.errors import InputError
from inferlab.core.io import audio, scores, streams, symbols, tables
from inferlab.core.io.reading import Reading
from inferlab.tui.lessons import content, progress

TIMES = int(os.environ.get("FUZZ", "1"))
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
    for attempt in range(120 * TIMES):
        Path("model.json").write_text(damaged(text, generator) if attempt else text[: len(text) // 2])
        verb = generator.choice(["score", "decode", "sample"])
        result = cli(verb, "model.json", *(["-n", 5] if verb == "sample" else [fit.split()[1]]))
        assert result.status == 0 or result.error
        assert "nan" not in result.out.lower(), Path("model.json").read_text()
        statuses.add(result.status)
    assert 2 in statuses


def test_a_number_too_long_for_a_model(cli):
    Path("model.json").write_text('{"version": ' + "9" * 5000 + "}")
    assert "is not a model file" in cli("sample", "model.json").error


def test_damaged_lessons():
    lines, generator, refused = progress.bundled("messages").read_text().split("\n"), random.Random(0), 0
    for _ in range(80 * TIMES):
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


def stored(save):
    content = io.BytesIO()
    save(content)
    return content.getvalue()


GRID = np.arange(12.0).reshape(6, 2) % 5
TABLE = b'Title\n\nday,x,"sky, noon"\n2024-01-01,1.5,sun\n2024-01-02,NA,rain\n2024-01-03,"1,200",sun\nTotal,3,\n'
FILES = {
    "table": TABLE,
    "gzip": gzip.compress(TABLE, mtime=0),
    "utf-16": TABLE.decode().encode("utf-16"),
    "json lines": b'{"a": 1, "b": {"c": 2}}\n{"a": 3}\n[4, 5]\n',
    "scores": b"item;judge;score\na;x;1,5\na;y;2\nb;x;3\nb;y;5\n",
    "symbols": b"# runs\nr1 a b a\nr2 b b a a\nr3 a b\n",
    "npy": stored(lambda file: np.save(file, GRID)),
    "npz": stored(lambda file: np.savez_compressed(file, a=GRID)),
    "wav": audio.encode(GRID, 8000),
}
READERS = [
    lambda path, reading: tables.read(path, reading).describe() and tables.read(path, reading).numbers(),
    lambda path, reading: list(streams.Stream(path, reading).blocks()),
    lambda path, reading: symbols.read(path, reading).describe(),
    scores.read,
    lambda path, reading: audio.read_signals([path], reading),
]
PIECES = [b"", *(bytes([mark]) for mark in b'\n\r\t ,;|"[]{}#.-0\0\xff'), b"NA", b"\n\n", b"1e999", b"```"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", FILES)
def test_damaged_data(kind):
    generator, outcomes = random.Random(kind), set()
    for _ in range(30 * TIMES):
        edited = bytearray(FILES[kind])
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(edited) + 1)
            edited[at : at + generator.choice([0, 1, 1, 1, 5, 40])] = generator.choice(PIECES)
        Path("file").write_bytes(edited)
        reading = Reading(transpose=generator.random() < 0.2)
        for read in READERS:
            try:
                read("file", reading)
            except InputError as error:
                outcomes.add(str(error))
    assert len(outcomes) > 1 and not any("\n" in message for message in outcomes)
