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
COLD = os.environ.get("COLD") != "0"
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
SMALL_ONLY = ["query alarm --given HRBP=HIGH", "labs", "exercise list", "--help"]
LAB_FILES = dict.fromkeys(("hmm", "denoise", "direction", "markov"), "text.txt") | {"reviewers": "scores.csv"}
LAB_FILES |= dict.fromkeys(("regimes", "cusum", "anomaly", "mixture", "pca", "ica"), "table.csv")

# A child's peak memory starts at its parent's, so the parent must be small.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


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
    command = [sys.executable, "-c", MEASURE, INFERLAB, *shlex.split(line)]
    seconds, memory = subprocess.check_output(command, cwd=folder, env=os.environ | variables).split()
    return float(seconds), float(memory)


def first_picture(name, *arguments, **variables):
    with Terminal([INFERLAB, "open", name, *arguments], **variables) as terminal:
        terminal.read(120, until="1 " + labs.load(name).views[0].name)
        return time.perf_counter() - terminal.began


def command_row(line, small, large):
    title = " ".join(line.split()[: 2 if line.startswith(("fit", "watch", "exercise")) else 1])
    title = f"`{title}` on a table" if "hmm table" in line else f"`{title}`"
    brief = line.format(characters=10_000)
    notes = [f"cold {timed(brief, small, **empty_caches(small))[0]:.1f} s"] if COLD else []
    seconds = min(timed(brief, small)[0] for _ in range(3))
    if line in COMMANDS:
        notes.append("large {:.1f} s and {:.0f} MB".format(*timed(line.format(characters=10**6), large)))
    return Row(f"{title} ({'; '.join(notes)})", "", seconds, None, None)


def lab_row(name, small, large):
    labs.load(name)
    notes = [f"cold {first_picture(name, **empty_caches(small)):.1f} s"] if COLD else []
    seconds = min(first_picture(name) for _ in range(2))
    for size, folder in (("small", small), ("large", large)) if name in LAB_FILES else ():
        arguments = [folder / LAB_FILES[name], *(["--set", "column=a"] if name == "cusum" else [])]
        notes.append(f"{size} {min(first_picture(name, *arguments) for _ in range(2)):.1f} s")
    return Row(f"First picture of `{name}` ({'; '.join(notes)})", "", seconds, None, None)


def rows():
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        for folder, size in ((small, 1_000), (large, 100_000)):
            folder.mkdir()
            write_inputs(folder, size)
        yield from (command_row(line, small, large) for line in [*COMMANDS, *SMALL_ONLY])
        yield from (lab_row(lab.name, small, large) for lab in labs.REGISTRY)
        total = 0
        for lab in labs.REGISTRY:
            total += (seconds := min(timed(f"report {lab.name}", small)[0] for _ in range(2)))
            yield Row(f"`report {lab.name}`", "", seconds, None, 30)
        yield Row("All twenty reports", "", total, None, 180)
