"""CUSUM over an array, and `watch cusum` on five million rows, against river's Page-Hinkley test."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from harness import Row, race
from river import drift

from inferlab.core.detection.cusum import Cusum

ROWS, CHANGE = 5_000_000, 4_999_001
WATCH = [sys.executable, "-c", "from inferlab.tui.cli.main import main; main()", "watch", "cusum", "--json"]
LOOP = """
import csv, json, sys
from river import drift
detector, rows = drift.PageHinkley(delta=0.5, threshold=9, alpha=1), csv.reader(open(sys.argv[1], newline=""))
column = next(rows).index("latency")
for number, row in enumerate(rows, 1):
    detector.update(float(row[column]))
    if detector.drift_detected:
        print(json.dumps({"row": number}))
"""


class KnownMean:
    n = 1

    def update(self, x):
        pass

    def get(self):
        return 0.0


class Textbook(drift.PageHinkley):
    """With the mean known to be 0, Page-Hinkley is the textbook CUSUM. This spares it some work."""

    def _reset(self):
        super()._reset()
        self._x_mean = KnownMean()
        self._min_increase = self._max_decrease = 0.0


def over_an_array():
    x = np.random.default_rng(0).normal(size=300_000)
    samples = x.tolist()

    def ours():
        return Cusum(0.5, 6, sides=2).scan(x).alarms.tolist()

    def theirs():
        detector, alarms = Textbook(min_instances=1, delta=0.5, threshold=6, alpha=1), []
        for index, sample in enumerate(samples):
            detector.update(sample)
            if detector.drift_detected:
                alarms.append(index)
        return alarms

    assert ours() == theirs() != []
    return Row("CUSUM over 300,000 samples", "river PageHinkley", *race(ours, theirs), 50)


def write(path, rows):
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("time,latency\n")
        for first in range(1, rows + 1, 100_000):
            numbers = np.arange(first, first + 100_000)
            values = random.normal(50 + 3 * (numbers >= CHANGE)).round(3)
            file.writelines(map("{},{}\n".format, (1_700_000_000 + numbers).tolist(), values.tolist()))


def run(command, stdin=None):
    """Seconds, the most memory in use at an alarm, and the rows of the alarms."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        found, peak = [], 0
        for line in process.stdout:
            found.append(json.loads(line)["row"])
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
    return time.perf_counter() - began, peak, found


def rows():
    yield over_an_array()
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.csv"), Path(folder, "long.csv")
        write(short, ROWS // 10)
        write(long, ROWS)
        run([*WATCH, short])  # compiles
        smaller, on_file = run([*WATCH, short]), run([*WATCH, long])
        with subprocess.Popen(["cat", long], stdout=subprocess.PIPE) as cat:
            on_pipe = run(WATCH, cat.stdout)
        peer = run([sys.executable, "-c", LOOP, long])
    # The two tests differ, so their false alarms do; both must find the real shift at once.
    assert on_file[2] == on_pipe[2]
    assert all(any(CHANGE <= row < CHANGE + 10 for row in result[2]) for result in (on_file, peer))
    yield Row("watch cusum, 5,000,000 rows from a file", "csv and river", on_file[0], peer[0], 2)
    yield Row("watch cusum, 5,000,000 rows from a pipe", "csv and river", on_pipe[0], peer[0], 2)
    yield Row("watch cusum, peak memory on 10 times the rows", "", on_file[1] / smaller[1], None, 1.1, "x")
