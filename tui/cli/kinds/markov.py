"""fit, score and sample for Markov chains, on text, files of symbols and one column of a table."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import click
import numpy as np

from inferlab.core.arrays import log
from inferlab.core.errors import InputError
from inferlab.core.io import files, models, observations, symbols, tables
from inferlab.core.io.models import Saved
from inferlab.core.io.observations import Rows, Selection
from inferlab.core.io.reading import Reading
from inferlab.core.io.wording import counted
from inferlab.core.sequences import markov
from inferlab.core.sequences.markov import MarkovChain
from inferlab.tui.cli import kinds, options, output
from inferlab.tui.cli.kinds import hmm_symbols, tabular
from inferlab.tui.cli.kinds.hmm_results import print_sequences

_WHOLE_TABLE = 12  # with more symbols than this, only the commonest pairs are printed
_PAIRS = 10


def _from_rows(rows: Rows) -> symbols.Symbols:
    return symbols.Symbols("table", [part.tolist() for part in rows.split(rows.values)])


def _training(
    file: str, reading: Reading, columns: str | None, sequence: str | None
) -> tuple[symbols.Symbols, dict[str, Any]]:
    """The sequences, and how they were read."""
    if (columns or sequence) and reading.layout not in (None, "table"):
        raise InputError("--columns and --sequence are for tables; leave them out, or leave out --as")
    found = tables.read(file, reading) if columns or sequence else symbols.load(file, reading, prose="words")
    if isinstance(found, symbols.Symbols):
        output.note(f"Read {files.name_of(file)}: {found.describe()}.")
        return found, {"as": found.layout}
    selection = observations.symbol_column(found, columns, sequence, output.note)
    return _from_rows(tabular.to_learn_from(found, selection)), selection.to_json()


def _selection(saved: Saved) -> Selection:
    return Selection.saved(saved.input, 1, saved.model.alphabet)


def _layout(saved: Saved) -> str:
    return saved.input.get("as") or symbols.layout_for(saved.model.alphabet) or "sequences"


def _read(saved: Saved, file: str, reading: Reading) -> tuple[symbols.Symbols, Rows | None]:
    if (reading.layout or _layout(saved)) == "table":
        rows = tabular.read(file, reading, _selection(saved))
        return _from_rows(rows), rows
    return symbols.read(file, reading, _layout(saved), alphabet=saved.model.alphabet), None


def _known(chain: MarkovChain, read: symbols.Symbols, file: str) -> list[list[Any]]:
    return [list(sequence) for sequence in hmm_symbols.known_symbols(read, chain.alphabet, file)]


def _totals(chain: MarkovChain, x: Sequence[Sequence[Any]]) -> tuple[float, int, float]:
    """The log-likelihood, the number of observed steps, and their log-likelihood if order is ignored."""
    codes = chain.alphabet.encode([symbol for sequence in x for symbol in sequence])
    codes = codes[codes != chain.alphabet.missing]
    return chain.log_likelihood(x), len(codes), float(log(chain.occupancy)[codes].sum())


def _print_chain(chain: MarkovChain) -> None:
    names = [str(symbol) for symbol in chain.alphabet]
    click.echo()
    if chain.states <= _WHOLE_TABLE:
        table = zip(["start", *(f"from {name}" for name in names)], [chain.start, *chain.transition], strict=True)
        rows = [[title, *(f"{p:.4f}" for p in row)] for title, row in table]
        output.print_table(["", *(f"to {name}" for name in names)], rows, left=[0])
        return
    pairs = [divmod(int(cell), chain.states) for cell in chain.cells[np.argsort(-chain.counts, kind="stable")[:_PAIRS]]]
    rows = [[names[i], names[j], f"{chain.count(i, j):,.0f}", f"{chain.probability(i, j):.4f}"] for i, j in pairs]
    output.print_table(["from", "to", "count", "probability"], rows, left=[0, 1])


@click.command("markov")
@options.source
@click.option(
    "--pseudocount", type=float, metavar="X", help="Added to the count of every pair; by default, 0.1 / symbols."
)
@click.option("--columns", metavar="COLUMN", help="The column of a table that holds the symbols.")
@options.sequence
@options.test
@options.saving
@options.reading
@options.as_json
def command(
    file: str,
    pseudocount: float | None,
    columns: str | None,
    sequence: str | None,
    test: str | None,
    save: str | None,
    overwrite: bool,
    reading: Reading,
    as_json: bool,
) -> None:
    """Count which symbol follows which in FILE. Prose is read as words; --as text reads it as letters."""
    read, how = _training(file, reading, columns, sequence)
    x = [list(one) for one in read.sequences]
    chain = markov.fit(x, pseudocount, alphabet=read.alphabet)
    parts = {"": _totals(chain, x)}
    if test:
        held = _read(Saved(chain, how), test, dataclasses.replace(reading, layout=read.layout))[0]
        total, _, plain = parts["test_"] = _totals(chain, _known(chain, held, test))
        if total < plain:
            output.note("Ignoring order predicts the test better than this chain does; try a larger --pseudocount.")
    if save:
        models.save(chain, save, how, overwrite)
        output.note(f"Saved the chain as {save}.")
    total, count, _ = parts[""]
    fit: dict[str, Any] = {"states": chain.states, "pairs": len(chain.cells), "pseudocount": chain.pseudocount}
    fit |= {"parameters": chain.parameter_count, "aic": total - chain.parameter_count}
    fit |= {"bic": total - chain.parameter_count * math.log(count) / 2}
    if as_json:
        for prefix, (total, count, _) in parts.items():
            fit |= {f"{prefix}log_likelihood": total, f"{prefix}observations": count}
        result: dict[str, Any] = {"fits": [fit]}
        if chain.states <= 100:
            result |= {"alphabet": list(chain.alphabet), "start": chain.start, "transition": chain.transition}
        output.print_json(result)
        return
    rows = [
        [
            "test" if prefix else "training",
            f"{count:,}",
            f"{total:,.1f}",
            f"{total / count:.4f}",
            f"{plain / count:.4f}",
        ]
        for prefix, (total, count, plain) in parts.items()
    ]
    output.print_table(["", "observations", "log-likelihood", "each", "ignoring order"], rows, left=[0])
    _print_chain(chain)
    seen = f"{counted(chain.states, 'symbol')}, {counted(len(chain.cells), 'pair')} seen"
    output.note(f"{seen}, pseudocount {chain.pseudocount:.3g}.")


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    chain, (read, rows) = saved.model, _read(saved, file, reading)
    x = _known(chain, read, file)
    lengths = np.array(list(map(len, x)))
    if per == "step" and rows:
        found = {"log_likelihood": rows.merged(chain.step_log_likelihoods(x))}
        output.print_rows([tabular.beside(tabular.identified(rows, rows.table.label), found)], as_json)
    elif per == "step":
        columns = {
            "sequence": np.repeat(np.arange(len(x)) + 1, lengths),
            "step": np.concatenate([np.arange(length) + 1 for length in lengths]),
            "observation": [symbol for sequence in read.sequences for symbol in sequence],
            "log_likelihood": np.concatenate(chain.step_log_likelihoods(x)),
        }
        output.print_rows([columns], as_json)
    elif per:
        names = list(rows.groups) if rows else range(1, len(x) + 1)
        print_sequences(names, lengths, chain.sequence_log_likelihoods(x), as_json)
    else:
        kinds.print_score(*_totals(chain, x), "ignoring order", as_json, sequences=len(x))


def sample(saved: Saved, samples: Iterator[Any], count: int, as_json: bool) -> None:
    if as_json:
        output.print_json({"samples": [{"observations": one} for one in samples]})
    elif _layout(saved) == "table":
        tabular.print_samples(_selection(saved), samples, parted=count > 1)
    else:
        hmm_symbols.print_samples(_layout(saved), samples)
