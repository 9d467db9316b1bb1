"""Whole processes: each command on a small and a large input, each report, and each lab's first picture.

"Cold" is with nothing compiled or cached. COLD=0 leaves those runs out.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Row
from terminal import Terminal

from inferlab.core.io import bundled
from inferlab.tui import labs

INFERLAB = str(Path(sys.executable).with_name("inferlab"))
COMMANDS = [
    "fit hmm text.txt --states 5 --restarts 1 --max-iterations 50 --save letters.json --overwrite",
    "score letters.json text.txt",
    "decode letters.json text.txt",
    "sample letters.json -n {characters}",
    "denoise noisy.txt",
    "fit markov text.txt",
    "fit hmm table.csv --columns a,b,c,d --states 4 --restarts 1 --max-iterations 50",
    "fit mixture table.csv --columns a,b,c,d --components 4 --restarts 1 --max-iterations 50",
    "fit crf table.csv --labels label",
    "fit pca table.csv",
    "watch pca table.csv --train table.csv",
    "watch cusum table.csv --column a",
    "unmix table.csv --columns a,b,c,d",
    "calibrate scores.csv",
]


def write_inputs(folder, rows):
    random = np.random.default_rng(rows)
    text = (bundled.path("text/state-of-the-union-2016.txt").read_text() * 40)[: 10 * rows]
    (folder / "text.txt").write_text(text)
    (folder / "noisy.txt").write_text(
        "".join("*" if draw < 0.1 else c for c, draw in zip(text, random.random(len(text)), strict=True))
    )
    values = random.laplace(size=(rows, 4)) @ random.normal(size=(4, 4))
    lines = (
        f"{a:.4f},{b:.4f},{c:.4f},{d:.4f},{'up' if a + e > 0 else 'down'}\n"
        for (a, b, c, d), e in zip(values, random.normal(size=rows), strict=True)
    )
    (folder / "table.csv").write_text("a,b,c,d,label\n" + "".join(lines))
    items, reviewers = (
        np.arange(rows) // 4,
        (random.integers(rows // 20, size=rows // 4)[:, None] + [0, 1, 3, 7]).ravel() % (rows // 20),
    )
    scores = random.normal(size=rows)[items] + random.normal(size=rows)[reviewers] + random.normal(size=rows)
    (folder / "scores.csv").write_text(
        "item,reviewer,score\n"
        + "".join(f"i{i},r{r},{s:.2f}\n" for i, r, s in zip(items, reviewers, scores, strict=True))
    )


def empty_caches(folder):
    place = tempfile.mkdtemp(dir=folder)
    return {"NUMBA_CACHE_DIR": place, "XDG_CACHE_HOME": place}


def timed(line, folder, **variables):
    """Seconds, and the peak memory in MB."""
    began, silent = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [INFERLAB, *shlex.split(line)], cwd=folder, env=os.environ | variables, stdout=silent, stderr=silent
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, line
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def first_picture(name, **variables):
    with Terminal([INFERLAB, "open", name], **variables) as terminal:
        terminal.read(120, until="1 " + labs.load(name).views[0].name)
        return time.perf_counter() - terminal.began


def rows():
    cold, total = os.environ.get("COLD") != "0", 0
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        for folder, size in ((small, 1_000), (large, 100_000)):
            folder.mkdir()
            write_inputs(folder, size)
        for line in [*COMMANDS, "query alarm --given HRBP=HIGH"]:
            title = " ".join(line.split()[: 2 if line.startswith(("fit", "watch")) else 1]) + " (table)" * (
                "hmm table" in line
            )
            first = timed(line.format(characters=10_000), small, **(empty_caches(name) if cold else {}))[0]
            seconds = min(timed(line.format(characters=10_000), small)[0] for _ in range(2))
            notes = [f"cold {first:.1f} s"] * cold
            if not line.startswith("query"):
                notes.append("large {:.1f} s and {:.0f} MB".format(*timed(line.format(characters=10**6), large)))
            yield Row(f"`{title}` ({'; '.join(notes)})", "", seconds, None, None)
        for lab in labs.REGISTRY:
            labs.load(lab.name)
            note = f" (cold {first_picture(lab.name, **empty_caches(name)):.1f} s)" if cold else ""
            yield Row(
                f"First picture of `{lab.name}`{note}", "", min(first_picture(lab.name) for _ in range(2)), None, None
            )
        for lab in labs.REGISTRY:
            total += (seconds := timed(f"report {lab.name}", small)[0])
            yield Row(f"`report {lab.name}`", "", seconds, None, 30)
        yield Row("All twenty reports", "", total, None, 180)
