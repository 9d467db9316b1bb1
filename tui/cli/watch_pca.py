"""inferlab watch pca"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.detection.subspace import Detector
from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import models, monitored, tables
from inferlab.core.io.monitored import Columns
from inferlab.core.io.streams import Block
from inferlab.tui.cli import output, watching
from inferlab.tui.cli.kinds import pca
from inferlab.tui.cli.watching import Alarm, Watch
from inferlab.tui.figures import number


def _against(value: float, expected: float) -> str:
    """The value as it was read, and enough figures of the other to tell them apart."""
    digits = max(output.digits(expected, value - expected) - 1, 4)
    return f"is {f'{value:,}'.removesuffix('.0')}, expected {number(expected, digits)}"


def _alarm(detector: Detector, index: int, row: Floats, names: list[str], prefix: str) -> Alarm:
    scores, blame = detector.score(row), detector.blame(row)
    columns = [
        {"column": names[j], "share": blame.shares[j], "value": row[j], "expected": blame.expected[j]}
        for j in blame.leaders
    ]
    what = {
        "residual": f"Q {number(float(scores.residual))} > {number(detector.residual_limit)}",
        "inside": f"T² {number(float(scores.inside))} > {number(detector.inside_limit)}",
        "constant": "a constant column changed",
    }[blame.cause]
    named = (
        f"{prefix}{names[j]} {blame.shares[j]:.0%} ({_against(float(row[j]), float(blame.expected[j]))})"
        for j in blame.leaders[:3]
    )
    fields = {
        "kind": blame.cause,
        "residual": scores.residual,
        "residual_limit": detector.residual_limit,
        "inside": scores.inside,
        "inside_limit": detector.inside_limit,
        "columns": columns,
    }
    return Alarm(index, f"{what}; {', '.join(named)}", fields)


def _saved(model: str, how: dict[str, Any]) -> tuple[Detector, Columns]:
    given = {name: value for name, value in how.items() if value is not None and name != "seed"}
    if fixed := [name for name in given if name not in pca.TUNING]:
        raise InputError(f"--{fixed[0]} was settled when the model was fitted; leave it out, or use --train")
    saved = models.load(model, kind="pca")
    return saved.model.retuned(**given), Columns.of(saved)


@click.command("pca")
@click.option("--train", type=click.Path(allow_dash=True), metavar="FILE", help="Rows that are mostly normal.")
@click.option("--model", type=click.Path(), metavar="MODEL", help="A model saved by fit pca.")
@pca.detector_options
@watching.options
def command(watch: Watch, train: str | None, model: str | None, **how: Any) -> None:
    """Alarm on each row of FILE that breaks the usual relations among its columns, and name the columns to blame.

    The limit is measured on blocks of the training rows that the model has not seen, so it assumes no distribution.
    """
    if (train is None) == (model is None):
        raise InputError("give either --train FILE, with normal rows, or --model MODEL, saved by inferlab fit pca")
    if train == watch.file == "-":
        raise InputError("standard input cannot be both the training rows and the stream; name a file for one")
    if model is not None:
        detector, columns = _saved(model, how)
    else:
        table = tables.read(train or "", watch.reading)
        x, columns = monitored.training(table, how.pop("columns"), output.note, lambda: watch.stream.head)
        detector = pca.train(x, columns, how)
    pca.describe(detector)
    names = columns.find(watch.stream.head)
    unnamed = not (columns.named or watch.stream.head.named)
    shown = list(names if watch.stream.head.named or unnamed else columns.used)

    def detect(block: Block) -> Iterator[Alarm]:
        for index in np.flatnonzero(detector.score(block.values).alarm).tolist():
            yield _alarm(detector, index, block.values[index], shown, "column " if unnamed else "")

    def closing() -> str:
        return f"{watch.alarms / (watch.stream.rows - watch.stream.malformed):.2%} of the rows"

    if not watch.live:
        watch.run(names, detect, "anomaly", {}, closing=closing)
        return
    with tempfile.TemporaryDirectory() as folder:  # the lab gets the very model that raises the alarms
        copy = Path(folder) / "model.json"
        models.save(detector, copy, {"columns": shown})
        values = {name: getattr(detector, name) for name in pca.TUNING}
        watch.run(names, detect, "anomaly", values, Inputs(model=(copy,), reading=watch.reading))
