"""fit, score and decode for conditional random fields, on tables with a row for each step."""

import dataclasses
from typing import Any

import click
import numpy as np

from inferlab.core.arrays import Array, Floats
from inferlab.core.errors import InputError, unknown
from inferlab.core.io import files, handwriting, models, observations, symbols, tables
from inferlab.core.io.features import LABEL, Feature, Recipe
from inferlab.core.io.models import Saved
from inferlab.core.io.monitored import Columns
from inferlab.core.io.observations import Rows, Selection
from inferlab.core.io.reading import Reading
from inferlab.core.io.tables import Table
from inferlab.core.sequences import crf
from inferlab.tui.cli import options, output
from inferlab.tui.cli.kinds import tabular
from inferlab.tui.cli.kinds.hmm_results import print_sequences

_STOPS = {
    "max_iterations": "Stopped at the cap while still improving; raise --max-iterations.",
    "stalled": "Rounding error stopped it short of the tolerance; raise --penalty or --tolerance.",
}


def _rows(recipe: Recipe, table: Table) -> Rows:
    rows = recipe.steps(table)
    tabular.note_unparted(recipe.selection, table, rows.sequence)
    labels = [name for name in table.names if name == recipe.labels]
    tabular.announced(dataclasses.replace(rows, names=(*labels, *rows.names)))
    return rows


def _known(recipe: Recipe, table: Table, model: crf.CRF) -> Array:
    """The column of labels, as the model spells them."""
    given = observations.complete(table, table.find(recipe.labels), "label").tolist()
    known = list(symbols.conform(given, model.labels)[0])
    if None in known:
        row = known.index(None)
        raise InputError(f"{table.where(row)}: the model has no label {given[row]!r}; train on a file that has it")
    return np.array(known, dtype=object)


def _tables(file: str, reading: Reading) -> list[Table]:
    """The file's table. A file of handwriting has two, to train and to test on, unless --variable picks one."""
    content, name = files.read_bytes(file), files.name_of(file)
    if (words := handwriting.within(content, name)) is None:
        return [tables.from_bytes(content, name, reading)]
    if reading.variable not in (None, *handwriting.PARTS):
        raise unknown("variable", reading.variable, handwriting.PARTS)
    parts = zip(handwriting.PARTS, words, strict=True)
    return [one.table(f"{name} ({part})") for part, one in parts if reading.variable in (None, part)]


def _recipe(table: Table, columns: str | None, sequence: str | None, labels: str | None) -> Recipe:
    if labels is None and not table.match(LABEL):
        raise InputError(f"say which column of {table.source} holds the labels, as in --labels {table.names[-1]}")
    labels = table.find(labels or LABEL)
    sequence = table.find(sequence) if sequence else table.match(observations.SEQUENCE)
    texts = [name for name, kind in table.kinds.items() if kind == "text" and name != table.label]
    usable = {*table.numeric, *texts} - {labels, sequence}
    default = tuple(name for name in table.names if name in usable)
    used = table.select(columns) if columns else default
    if not used:
        raise InputError(f"{table.source} has no column of features beside its labels; name some with --columns")
    if len({*used, labels, sequence}) < len(used) + 2:
        raise InputError("name the features in --columns, each once, and apart from --labels and --sequence")
    selection = Selection(Columns(used, table.names, table.named), False, sequence)
    return Recipe(selection, [Feature.of(table, name) for name in used], labels)


def _judged(model: crf.CRF, rows: Rows, labels: Array) -> dict[str, Any]:
    """How well the labels are predicted. Accuracy is that of the Viterbi labels, which `decode` prints."""
    x, total = rows.split(rows.values), model.log_likelihood(rows.split(rows.values), rows.split(labels))
    right = rows.merged(model.viterbi(x)[0]) == labels
    commonest = np.unique(labels.astype(str), return_counts=True)[1].max()
    return {
        "observations": len(labels),
        "sequences": len(x),
        "log_likelihood": total,
        "per_observation": total / len(labels),
        "accuracy": right.mean(),
        "sequence_accuracy": np.mean([part.all() for part in rows.split(right)]),
        "baseline_accuracy": commonest / len(labels),
    }


def _print_judged(parts: dict[str, dict[str, Any]]) -> None:
    lines = {
        "observations": ("observations", ","),
        "sequences": ("sequences", ","),
        "log_likelihood": ("log P(labels)", ",.1f"),
        "per_observation": ("per observation", ".4f"),
        "accuracy": ("labels right", ".2%"),
        "baseline_accuracy": ("by guessing the commonest", ".2%"),
        "sequence_accuracy": ("whole sequences right", ".2%"),
    }
    rows = [[title, *(format(part[name], form) for part in parts.values())] for name, (title, form) in lines.items()]
    output.print_table(["", *parts], rows, left=[0])


@click.command("crf")
@options.source
@click.option("--labels", metavar="COLUMN", help=f"The column to predict; by default, {LABEL}.")
@options.sequence
@click.option("--columns", metavar="A,B", help="The features; by default, all other numbers and repeating text.")
@click.option("--penalty", default=crf.PENALTY, metavar="X", help="Of L2, beside the mean log-likelihood of a row.")
@click.option("--prune", type=float, default=0, metavar="N", help="Drop a feature for a label that has less of it.")
@click.option("--bias/--no-bias", default=True, help="Give each label a weight of its own.")
@click.option("--edges/--no-edges", default=True, help="With no edges, this is logistic regression.")
@options.test
@options.saving
@options.max_iterations(crf.MAX_ITERATIONS)
@click.option("--tolerance", default=crf.TOLERANCE, metavar="X", help="Stop when a step promises less than this.")
@options.jobs
@options.table_reading
@options.as_json
def command(
    file: str,
    labels: str | None,
    sequence: str | None,
    columns: str | None,
    test: str | None,
    save: str | None,
    overwrite: bool,
    reading: Reading,
    as_json: bool,
    **how: Any,
) -> None:
    """Learn to label the rows of FILE, a table, from their other columns and their neighbours.

    Numbers other than 0 and 1 are standardised, and each different text becomes a feature. A gap adds no evidence.
    """
    table, *others = _tables(file, reading)
    held = _tables(test, reading)[-1:] if test else others
    recipe = _recipe(table, columns, sequence, labels)
    rows = _rows(recipe, table)
    known = observations.one_spelling(observations.complete(table, recipe.labels, "label"), output.note)
    tested = _rows(recipe, held[0]) if held else None
    centre, scale = recipe.units
    with output.progress() as update:
        for fit in crf.fit_steps(rows.split((rows.values - centre) / scale), rows.split(known), **how):
            update(f"iteration {fit.iteration}, objective {fit.objective:.6f}")
    model = fit.model.unstandardised(centre, scale)
    if fit.stop_reason in _STOPS:
        output.note(_STOPS[fit.stop_reason])
    if not how["penalty"]:
        output.note("With no penalty, weights grow without limit on labels that can be told apart perfectly.")
    if save:
        models.save(model, save, recipe.to_json(), overwrite)
        output.note(f"Saved the model as {save}.")
    parts = {"training": _judged(model, rows, known)}
    if tested:
        parts["test"] = _judged(model, tested, _known(recipe, tested.table, model))
    summary: dict[str, Any] = {"objective": fit.objective, "iterations": fit.iteration, "stop_reason": fit.stop_reason}
    summary |= {"parameters": fit.parameters, "labels": list(model.labels), "features": rows.values.shape[1]}
    if as_json:
        output.print_json(summary | parts)
        return
    _print_judged(parts)
    output.note(
        f"Objective {fit.objective:.5f} after {fit.iteration} iterations, with {len(model.labels)} labels and "
        f"{fit.parameters:,} weights."
    )


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    model, recipe = saved.model, Recipe.of(saved)
    rows = _rows(recipe, _tables(file, reading)[-1])
    x, labels = rows.split(rows.values), _known(recipe, rows.table, model)
    if per == "step":
        beliefs: Floats = rows.merged(model.marginals(x))
        found = {"label": labels, "probability": beliefs[np.arange(len(labels)), model.labels.encode(labels)]}
        output.print_rows([tabular.beside(_identified(rows), found)], as_json)
    elif per:
        totals = model.sequence_log_likelihoods(x, rows.split(labels))
        print_sequences(list(rows.groups), np.array(list(map(len, x))), totals, as_json)
    elif as_json:
        output.print_json(_judged(model, rows, labels))
    else:
        _print_judged({"": _judged(model, rows, labels)})


def _identified(rows: Rows) -> dict[str, Any]:
    """The columns that say which row is which, without the features."""
    bare = dataclasses.replace(rows, names=(), values=np.empty((len(rows.table), 0)))
    return tabular.identified(bare, rows.table.label)


def decode(saved: Saved, file: str, method: str, reading: Reading, as_json: bool) -> None:
    if method == "filter":
        raise InputError("a CRF is trained on whole sequences, so it cannot filter; use --method viterbi or smooth")
    model, recipe = saved.model, Recipe.of(saved)
    rows = _rows(recipe, _tables(file, reading)[-1])
    x, summary = rows.split(rows.values), {}
    if method == "smooth":
        beliefs = rows.merged(model.marginals(x))
        found = tabular.decoded(LABEL, list(model.labels), beliefs.argmax(axis=1), beliefs)
    else:
        paths, summary["log_probability"] = model.viterbi(x)
        found = {LABEL: rows.merged(paths)}
    given = {name: rows.table.text(name) for name in rows.table.names if name == recipe.labels}
    output.print_rows([tabular.beside(_identified(rows) | given, found)], as_json, method=method, **summary)
