"""fit, score and decode for principal components, and for the alarms that are saved with them."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.detection import subspace, subspace_fit
from inferlab.core.detection.subspace import Detector
from inferlab.core.errors import InputError
from inferlab.core.io import models, monitored, tables
from inferlab.core.io.models import Saved
from inferlab.core.io.monitored import Columns
from inferlab.core.io.reading import Reading
from inferlab.core.io.streams import Block, Stream
from inferlab.core.io.wording import counted, listed
from inferlab.core.latent import pca
from inferlab.tui.cli import options, output
from inferlab.tui.figures import number

TUNING = ("false_alarm_rate", "limit", "inside")  # these can change without fitting again
_FOR_ALARMS = (*TUNING, "robust", "trim")
_SCALED = {
    "standard": "each column divided by its standard deviation (--scaling none keeps the units)",
    "none": "the columns in their own units (--scaling standard gives each variance 1)",
    "noise": "each column divided by its noise, which is the part that the other columns cannot predict",
}


# How to fit and when to alarm. Each is None unless given, so that a saved model's choice stands.
detector_options = options.together(
    options.columns,
    click.option("--components", "-k", type=click.IntRange(0), metavar="N", help="How many; by default, chosen."),
    click.option(
        "--false-alarm-rate",
        type=float,
        metavar="P",
        help=f"The share of normal rows that may alarm.  [default: {subspace.FALSE_ALARM_RATE}]",
    ),
    click.option(
        "--limit", type=click.Choice(subspace.LIMITS), help="How the rate becomes a limit.  [default: held-out]"
    ),
    click.option("--inside/--no-inside", default=None, help="Also watch T², within the subspace.  [default: yes]"),
    click.option(
        "--scaling", type=click.Choice(subspace_fit.SCALINGS), help="What divides each column; for alarms, noise."
    ),
    click.option("--robust/--no-robust", default=None, help="Resist anomalies in training.  [default: yes]"),
    click.option("--trim", type=float, metavar="SHARE", help="Take this share of the training rows as anomalies."),
    options.seed,
)


def train(x: Floats, chosen: Columns, how: dict[str, Any]) -> Detector:
    """Fit a detector, and say what was done."""
    given = {name: value for name, value in how.items() if value is not None}
    with output.progress() as progress:
        detector = subspace_fit.fit(x, progress=progress, **given)
    if still := [name for name, value in zip(chosen.used, detector.constants, strict=True) if not np.isnan(value)]:
        output.note(f"constant in training, so any other value is an alarm: {', '.join(still)}")
    if aside := detector.set_aside:
        rows = listed([str(row + 1) for row in aside], 10)
        output.note(f"training rows set aside as anomalies: {rows} ({len(aside):,} in all)")
        if (share := len(aside) / detector.rows) > detector.false_alarm_rate:
            output.note(f"rows like those, {share:.1%} of all, will alarm; if they are normal, give --no-robust")
    return detector


def describe(detector: Detector, opening: str = "") -> None:
    """Say what the limits are, and when they deserve doubt."""
    size, rate = detector.pca.size, detector.false_alarm_rate
    inside = f" or T² > {number(detector.inside_limit)}" if detector.watches_inside else ""
    output.note(
        f"{opening}{counted(size, 'component')}; alarm when Q > {number(detector.residual_limit)}{inside} "
        f"({detector.limit} limit, for {100 * rate:g}% false alarms)"
    )
    if detector.limit != "held-out":
        output.note("that limit trusts a formula, and can alarm far more often than asked; the default is measured")
    elif detector.rate_each * (detector.rows + 1) < 1:
        needed = round(1 / detector.rate_each)
        output.note(f"a rate so low is extrapolated from {detector.rows:,} rows; {needed:,} would measure it")


def _leading(component: Floats, names: tuple[str, ...]) -> str:
    return ", ".join(f"{component[column]:+.2f} {names[column]}" for column in np.argsort(-np.abs(component))[:3])


@click.command("pca")
@options.source
@detector_options
@options.test
@options.saving
@options.table_reading
@options.as_json
def command(
    file: str,
    columns: str | None,
    test: str | None,
    save: str | None,
    overwrite: bool,
    reading: Reading,
    as_json: bool,
    **how: Any,
) -> None:
    """Find the principal components of FILE: by default, of its standardised columns, keeping 95% of the variance.

    With --save, --test or an option about alarms, also learn the alarms that `watch pca --train` would. Use the saved
    model with `decode` (coordinates on the components), `watch pca --model` or `score` (Q and T²).
    """
    held = Stream(test, reading, report=output.note) if test else None
    watched = (lambda: held.head) if held else None
    x, chosen = monitored.training(tables.read(file, reading), columns, output.note, watched)
    scaling = how["scaling"] or "standard"
    model = subspace_fit.ordinary(x, how["components"], scaling, how["seed"])
    output.note(f"principal components, with {_SCALED[scaling]}")
    if np.isnan(x).any():
        output.note("each gap is filled with a draw given the rest of its row (--seed)")
    fit: dict[str, Any] = {"observations": int((~np.isnan(x)).any(axis=1).sum()), "columns": chosen.used}
    fit |= _fields(model, scaling)
    tested: dict[str, Any] = {}
    if save or held or any(how[name] is not None for name in _FOR_ALARMS):
        if how["components"] is not None:  # Q needs a direction to be left over
            how["components"] = min(how["components"], model.rank - 1)
        detector = dataclasses.replace(train(x, chosen, how), ordinary=model)
        describe(detector, "for alarms, " if how["scaling"] else "for alarms, columns are scaled by their noise, with ")
        tested = _summary(detector, _blocks(held, chosen)) if held else {}
        fit["alarms"] = _fields(detector.pca, how["scaling"] or "noise") | {
            **{name: getattr(detector, name) for name in (*TUNING, "residual_limit", "inside_limit")},
            "set_aside": [row + 1 for row in detector.set_aside],
        }
        if save:
            models.save(detector, save, chosen.to_json(), overwrite)
            output.note(f"Saved the model as {save}.")
    if as_json:
        output.print_json({"fits": [fit | {f"test_{name}": value for name, value in tested.items()}]})
        return
    _print_components(model, chosen.shown)
    if tested:
        click.echo(f"test: {tested['alarms']:,} alarms in {tested['observations']:,} rows ({tested['alarm_rate']:.2%})")


def _fields(model: pca.PCA, scaling: str) -> dict[str, Any]:
    arrays = {name: getattr(model, name) for name in ("mean", "scale", "variances", "shares")}
    return {"components": model.size, "scaling": scaling, **arrays, "loadings": model.components}


def _print_components(model: pca.PCA, names: tuple[str, ...]) -> None:
    shares, kept = model.shares, np.cumsum(model.shares)
    rows = [
        [str(j + 1), number(model.variances[j]), f"{shares[j]:.1%}", f"{kept[j]:.1%}", _leading(component, names)]
        for j, component in enumerate(model.components)
    ]
    if model.size < model.rank:
        rows.append(["rest", number(model.variances[model.size :].sum()), f"{shares[model.size :].sum():.1%}", "", ""])
    output.print_table(["component", "variance", "share", "so far", "largest loadings"], rows, left=[4])


def _blocks(stream: Stream, columns: Columns) -> Iterator[Block]:
    yield from stream.blocks(columns.find(stream.head))
    output.note(stream.describe())


def _summary(detector: Detector, blocks: Iterator[Block]) -> dict[str, Any]:
    totals = np.zeros(4)
    for block in blocks:
        scores = detector.score(block.values)
        observed = (~np.isnan(block.values)).any(axis=1).sum()
        totals += observed, scores.alarm.sum(), scores.residual.sum(), scores.inside.sum()
    _, rate, residual, inside = (totals / totals[0]).tolist()
    counts = {"observations": int(totals[0]), "alarms": int(totals[1])}
    return counts | {"alarm_rate": rate, "mean_residual": residual, "mean_inside": inside}


def _placed(block: Block) -> dict[str, Any]:
    times = {} if block.labels is None else {"time": [block.label(index) for index in range(len(block))]}
    return {"row": block.rows, **times}


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    detector: Detector = saved.model
    if per == "sequence":
        raise InputError("a PCA model scores each row alone; use --per step")
    blocks = _blocks(Stream(file, reading, report=output.note), Columns.of(saved))
    limits = {"residual_limit": detector.residual_limit, "inside_limit": detector.inside_limit}
    if per:
        scored = ((block, detector.score(block.values)) for block in blocks)
        rows = (
            _placed(block) | {"residual": found.residual, "inside": found.inside, "alarm": found.alarm.astype(int)}
            for block, found in scored
        )
        output.print_rows(rows, as_json, **limits)
        return
    summary = _summary(detector, blocks) | limits
    if as_json:
        output.print_json(summary)
        return
    first, *others = ([name.replace("_", " "), number(value)] for name, value in summary.items())
    output.print_table(first, others, left=[0])


def decode(saved: Saved, file: str, method: str, reading: Reading, as_json: bool) -> None:
    """Each row's coordinates on the printed components. Rows stand alone, so every `method` gives the same."""
    model: pca.PCA = saved.model.ordinary or saved.model.pca
    if not model.size:
        raise InputError("this model kept no component, so rows have no coordinates; fit it again with --components")
    rows = (
        _placed(block) | {f"pc{j}": column for j, column in enumerate(model.project(block.values).T, start=1)}
        for block in _blocks(Stream(file, reading, report=output.note), Columns.of(saved))
    )
    output.print_rows(rows, as_json)
