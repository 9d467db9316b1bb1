"""fit, score, decode and sample for hidden Markov models, on files of symbols and on tables."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import click
import numpy as np

from inferlab.core import em
from inferlab.core.emissions import Gaussian
from inferlab.core.errors import InputError
from inferlab.core.io import files, models, observations, symbols, tables
from inferlab.core.io.models import Saved
from inferlab.core.io.reading import Reading
from inferlab.core.io.wording import counted
from inferlab.core.sequences import baum_welch, hmm
from inferlab.core.sequences.regimes import durations
from inferlab.tui.cli import kinds, options, output
from inferlab.tui.cli.kinds import hmm_symbols, hmm_tables, tabular
from inferlab.tui.figures import number

_TABLE_OPTIONS = ("columns", "sequence", "known", "emission")


@dataclasses.dataclass(frozen=True)
class _Training:
    """A training file, in either form."""

    x: Any
    options: dict[str, Any]  # that make a new emission
    input: dict[str, Any]  # how it was read, to save with the model
    held: Callable[[hmm.HMM], Any] | None  # the test sequences, as a model takes them
    labels: Any = None


@click.command("hmm")
@options.source
@click.option("--states", callback=options.whole_numbers, metavar="2,3,5", help="The numbers of states to compare.")
@options.test
@options.saving
@click.option("--initial", type=click.Path(), metavar="MODEL", help="Start from this model; its zeros stay zero.")
@click.option("--fixed", multiple=True, type=click.Choice(baum_welch.PARTS), help="Keep this part of --initial.")
@options.sequence
@click.option("--labels", "known", metavar="COLUMN", help="The known state of each row: count, with no EM.")
@click.option("--emission", type=click.Choice(["gaussian", "categorical"]), help="What a table's columns hold.")
@tabular.gaussian_options
@click.option(
    "--pseudocount", default=float(baum_welch.PSEUDOCOUNT), metavar="X", help="Added to every expected count."
)
@tabular.em_options(baum_welch.RESTARTS)
@options.reading
@options.as_json
def command(
    file: str,
    states: list[int] | None,
    test: str | None,
    save: str | None,
    overwrite: bool,
    initial: str | None,
    reading: Reading,
    as_json: bool,
    **how: Any,
) -> None:
    """Fit hidden Markov models to FILE and compare them. --save keeps the one with the best BIC.

    FILE holds text, symbols, or a table with a row for each step. A table's measurements get Gaussian emissions.
    """
    gaussian, chosen = tabular.take_gaussian(how), {name: how.pop(name) for name in _TABLE_OPTIONS}
    if sum(given is not None for given in (states, initial, chosen["known"])) != 1:
        raise InputError(
            "say how many states to try, as in --states 2,3,5, or else give a model as --initial or a column as "
            "--labels"
        )
    start = models.load(initial, kind="hmm") if initial else None
    data = _read(file, test, reading, start, chosen, gaussian)
    fits = _fit(data, states, start, how)
    best = max(fits, key=lambda fit: fit.bic).model
    tests = []
    if data.held:
        x = data.held(best)
        count = baum_welch.prepare(x, initial=best).observations
        tests = [(fit.model.log_likelihood(x), count) for fit in fits]
    if save:
        models.save(best, save, data.input, overwrite)
        output.note(f"Saved the model with {counted(best.states, 'state')} as {save}.")
    measured = isinstance(best.emission, Gaussian)
    extra: dict[str, Any] = {"model": best.to_json()} if measured else {}
    kinds.print_fits("states", [fit.model.states for fit in fits], fits, tests, as_json, **extra)
    if measured and not as_json:
        shares = np.concatenate(best.smooth(data.x)).mean(axis=0)
        leading = {"state": best.names, "share": [f"{share:.1%}" for share in shares]}
        tabular.print_gaussians(best.emission, leading | {"rows a stay": [number(d, 3) for d in durations(best)]})


def _fit(data: _Training, states: list[int] | None, start: Saved | None, how: dict[str, Any]) -> list[em.Fit[hmm.HMM]]:
    if data.labels is not None:
        model = hmm.fit_labelled(
            data.x, data.labels, pseudocount=how["pseudocount"], fixed=how["fixed"], **data.options
        )
        scored = hmm.fit(data.x, initial=model, max_iterations=0)
        return [dataclasses.replace(scored, stop_reason="converged", parameters=model.parameter_count)]
    with output.em_progress() as progress:
        if start is None:
            return hmm.sweep(data.x, states or [], progress=progress, **data.options, **how)
        model = start.model
        if isinstance(model.emission, Gaussian) and data.options:
            emission = model.emission.bounded(np.concatenate(data.x), **data.options)
            model = hmm.HMM(model.start, model.transition, emission, model.state_names)
        return [hmm.fit(data.x, initial=model, progress=progress, **how)]


def _takes_table(saved: Saved, reading: Reading) -> bool:
    return saved.model.emission.vectors or (reading.layout or saved.input.get("as")) == "table"


def _read(
    file: str, test: str | None, reading: Reading, start: Saved | None, chosen: dict[str, Any], gaussian: dict[str, Any]
) -> _Training:
    asked = [f"--{option.replace('_', '-')}" for option, value in (chosen | gaussian).items() if value is not None]
    if asked and reading.layout not in (None, "table"):
        raise InputError(f"{asked[0].replace('known', 'labels')} is for tables; leave it out, or leave out --as")
    if asked or (start and _takes_table(start, reading)):
        return _table(tables.read(file, reading), test, reading, start, chosen, gaussian)
    layout, alphabet = (hmm_symbols.layout_of(start), start.model.emission.alphabet) if start else (None, None)
    found = symbols.load(file, reading, layout, alphabet=alphabet)
    if isinstance(found, symbols.Symbols):
        return _symbols(found, file, test, reading, start)
    return _table(found, test, reading, start, chosen, gaussian)


def _symbols(read: symbols.Symbols, file: str, test: str | None, reading: Reading, start: Saved | None) -> _Training:
    output.note(f"Read {files.name_of(file)}: {read.describe()}.")
    held = symbols.read(test, dataclasses.replace(reading, layout=read.layout)) if test else None
    return _Training(
        hmm_symbols.known_symbols(read, start.model.emission.alphabet, file) if start else read.sequences,
        {} if start else {"alphabet": read.alphabet},
        {"as": read.layout},
        (lambda model: hmm_symbols.known_symbols(held, model.emission.alphabet, test)) if test and held else None,
    )


def _table(
    table: tables.Table,
    test: str | None,
    reading: Reading,
    start: Saved | None,
    chosen: dict[str, Any],
    gaussian: dict[str, Any],
) -> _Training:
    columns, sequence, known, emission = (chosen[name] for name in _TABLE_OPTIONS)
    if start:
        trained = tabular.selection_of(start)
        trained = dataclasses.replace(trained, sequence=table.find(sequence) if sequence else trained.sequence)
        if not columns:
            found = trained.within(table)
            columns, sequence = found.columns.used, sequence or found.sequence
        emission = "categorical" if trained.symbols else "gaussian"
        if "covariance" in gaussian:
            raise InputError("--initial already settles the form of the covariances; leave --covariance out")
    sequence = sequence or observations.usual_sequence(table, columns, known)
    selection = observations.choose(
        table, columns, sequence, known, emission or ("gaussian" if gaussian else None), output.note
    )
    if selection.symbols and gaussian:
        raise InputError(f"--{next(iter(gaussian)).replace('_', '-')} does not apply to symbols; leave it out")
    rows = tabular.to_learn_from(table, selection)
    labels = observations.complete(table, table.find(known), "state") if known else None
    held = tabular.read(test, reading, selection) if test else None
    if not (start or selection.symbols):
        gaussian = gaussian | {"emission": "gaussian", "columns": rows.names if table.named else None}
    return _Training(
        hmm_tables.sequences(rows, start.model)[0] if start else rows.split(rows.values),
        gaussian,
        selection.to_json(),
        (lambda model: hmm_tables.sequences(held, model)[0]) if held else None,
        None if labels is None else rows.split(observations.one_spelling(labels, output.note)),
    )


def score(saved: Saved, reading: Reading, **given: Any) -> None:
    (hmm_tables if _takes_table(saved, reading) else hmm_symbols).score(saved, reading=reading, **given)


def decode(saved: Saved, reading: Reading, **given: Any) -> None:
    (hmm_tables if _takes_table(saved, reading) else hmm_symbols).decode(saved, reading=reading, **given)


def sample(saved: Saved, samples: Iterator[Any], count: int, as_json: bool) -> None:
    if as_json:
        output.print_json({"samples": [one._asdict() for one in samples]})
    elif _takes_table(saved, Reading()):
        selection = tabular.selection_of(saved)
        tabular.print_samples(selection, (one.observations for one in samples), count > 1 or bool(selection.sequence))
    else:
        hmm_symbols.print_samples(hmm_symbols.layout_of(saved), (one.observations for one in samples))
