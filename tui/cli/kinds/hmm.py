"""fit, score, decode and sample for hidden Markov models."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import click
import numpy as np

from inferlab.core import em
from inferlab.core.arrays import Bools, Floats, Ints, log
from inferlab.core.errors import InputError
from inferlab.core.io import files, models, symbols
from inferlab.core.io.models import Saved
from inferlab.core.io.reading import Reading
from inferlab.core.sequences import baum_welch, hmm
from inferlab.tui.cli import kinds, options, output
from inferlab.tui.glyphs import safe

_BLOCK = 2**16


@click.command("hmm")
@options.source
@click.option("--states", callback=options.whole_numbers, metavar="2,3,5", help="The numbers of states to compare.")
@click.option("--test", type=click.Path(), metavar="FILE", help="Also score each model on this.")
@options.saving
@click.option("--initial", type=click.Path(), metavar="MODEL", help="Start from this model; its zeros stay zero.")
@click.option("--fixed", multiple=True, type=click.Choice(baum_welch.PARTS), help="Keep this part of --initial.")
@click.option(
    "--restarts", type=click.IntRange(1, 1000), default=baum_welch.RESTARTS, metavar="N", help="Random starts."
)
@click.option("--pseudocount", type=float, default=baum_welch.PSEUDOCOUNT, help="Added to every expected count.")
@click.option("--max-iterations", type=click.IntRange(0), default=em.Stopping.max_iterations, metavar="N")
@click.option("--tolerance", type=float, default=em.Stopping.tolerance, help="Stop below this gain an observation.")
@options.seed
@options.jobs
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
    """Fit hidden Markov models to FILE and compare them. --save keeps the one with the best BIC."""
    if (states is None) == (initial is None):
        raise InputError("say how many states to try, as in --states 2,3,5, or else give a model as --initial")
    if save:
        files.check_writable(save, overwrite)
    start = models.load(initial, kind="hmm") if initial else None
    read = symbols.read(file, reading, _layout(start) if start else None)
    output.note(f"Read {files.name_of(file)}: {read.describe()}.")
    held = symbols.read(test, dataclasses.replace(reading, layout=read.layout)) if test else None
    with output.em_progress() as progress:
        if start:
            fits = [hmm.fit(_known(read, start.model, file), initial=start.model, progress=progress, **how)]
        else:
            fits = hmm.sweep(read.sequences, states or [], alphabet=read.alphabet, progress=progress, **how)
    if save:
        best = max(fits, key=lambda fit: fit.bic).model
        models.save(best, save, {"as": read.layout}, overwrite)
        output.note(f"Saved the model with {best.states} state{'s' * (best.states > 1)} as {save}.")
    tests = []
    if test and held:
        x = _known(held, fits[0].model, test)
        count = baum_welch.prepare(x, initial=fits[0].model).observations
        tests = [(fit.model.log_likelihood(x), count) for fit in fits]
    kinds.print_fits("states", [fit.model.states for fit in fits], fits, tests, as_json)


def _layout(saved: Saved) -> str | None:
    return saved.input.get("as") or symbols.layout_for(saved.model.emission.alphabet)


def _note_unseen(unseen: int, known: int, file: str) -> None:
    if not known:
        raise InputError(f"{files.name_of(file)} has no symbol that the model knows; check the file, or see --as")
    if unseen:
        output.note(f"{unseen:,} symbols of {files.name_of(file)} are new to the model, and count as missing.")


def _known(read: symbols.Symbols, model: hmm.HMM, file: str) -> list[Sequence[Any]]:
    conformed = [symbols.conform(sequence, model.emission.alphabet) for sequence in read.sequences]
    known = any(symbol is not None for sequence, _ in conformed for symbol in sequence)
    _note_unseen(sum(count for _, count in conformed), known, file)
    return [sequence for sequence, _ in conformed]


@dataclasses.dataclass(frozen=True)
class _Block:
    """Steps as the model takes them, and the columns that identify them in the output."""

    x: Sequence[Any]
    begins: Bools
    columns: dict[str, Any]


def _blocks(saved: Saved, file: str, reading: Reading) -> Iterator[_Block]:
    sequence = step = unseen = 0
    known = False
    for chunk in symbols.stream(file, reading, _layout(saved))[1]:
        for at in range(0, len(chunk.symbols), _BLOCK):
            seen, begins = chunk.symbols[at : at + _BLOCK], chunk.begins[at : at + _BLOCK]
            x, count = symbols.conform(seen, saved.model.emission.alphabet)
            places = np.arange(len(x))
            sequences, steps = (
                sequence + np.cumsum(begins),
                places + 1 - np.maximum.accumulate(np.where(begins, places, -step)),
            )
            sequence, step, unseen = int(sequences[-1]), int(steps[-1]), unseen + count
            known = known or any(symbol is not None for symbol in x)
            if not known and len(x) > 100:
                _note_unseen(unseen, known, file)
            yield _Block(x, begins, {"sequence": sequences, "step": steps, "observation": seen})
    _note_unseen(unseen, known, file)


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    model, stream = saved.model, hmm.Stream(saved.model)
    scored = ((block, stream.score(block.x, block.begins)) for block in _blocks(saved, file, reading))
    if per == "step":
        output.print_rows((block.columns | {"log_likelihood": scores} for block, scores in scored), as_json)
        return
    shares, sequences, observations, baseline = log(model.stationary()), 0, 0, 0.0
    totals: list[Floats] = []  # for --per sequence: the sequence's number, observations and score, block by block
    for block, scores in scored:
        data = model.emission.encode(block.x)
        table, rows = model.emission.evidence(data)
        alone = np.logaddexp.reduce(table + shares, axis=1)
        baseline += float((alone if rows is None else alone[rows]).sum())
        sequences, observations = int(block.columns["sequence"][-1]), observations + model.emission.observed(data)
        if per:
            owner = block.columns["sequence"] - block.columns["sequence"][0]
            totals.append(
                np.column_stack([np.unique(block.columns["sequence"]), np.bincount(owner), np.bincount(owner, scores)])
            )
    if per:
        numbers, steps, sums = np.concatenate(totals).T
        steps, sums = (np.bincount(numbers.astype(int), column)[1:] for column in (steps, sums))
        columns = {
            "sequence": range(1, sequences + 1),
            "steps": steps.astype(int),
            "log_likelihood": sums,
            "per_step": sums / steps,
        }
        output.print_rows([columns], as_json)
        return
    kinds.print_score(stream.log_likelihood, observations, baseline, "ignoring order", as_json, sequences=sequences)


def _decoded(model: hmm.HMM, block: _Block, path: Ints, probabilities: Floats | None) -> dict[str, Any]:
    columns = block.columns | {"state": np.array(model.state_names or range(model.states))[path]}
    if probabilities is not None:
        columns |= {f"p_{name}": column for name, column in zip(model.names, probabilities.T, strict=True)}
    return columns


def decode(saved: Saved, file: str, method: str, reading: Reading, as_json: bool) -> None:
    model, stream, blocks = saved.model, hmm.Stream(saved.model), _blocks(saved, file, reading)
    summary: dict[str, Any] = {"method": method}
    if method == "filter":
        beliefs = ((block, stream.filter(block.x, block.begins)) for block in blocks)
        output.print_rows((_decoded(model, block, p.argmax(axis=1), p) for block, p in beliefs), as_json, **summary)
        return
    whole = list(blocks)
    data = np.concatenate([model.emission.encode(block.x) for block in whole])
    trellis = model.trellis_of_encoded(data, np.concatenate([*(block.begins for block in whole), [True]]))
    cuts = np.cumsum([len(block.x) for block in whole])[:-1]
    if method == "smooth":
        parts = zip(whole, np.split(trellis.smooth(), cuts), strict=True)
        rows = (_decoded(model, block, p.argmax(axis=1), p) for block, p in parts)
    else:
        best = trellis.viterbi()
        summary["log_probability"] = best.totals.sum()
        rows = (
            _decoded(model, block, path, None) for block, path in zip(whole, np.split(best.path, cuts), strict=True)
        )
    output.print_rows(rows, as_json, **summary)


def sample(saved: Saved, length: int, count: int, seed: int, as_json: bool) -> None:
    generator = np.random.default_rng(seed)
    samples = (saved.model.sample(length, generator) for _ in range(count))
    if as_json:
        output.print_json({"samples": [one._asdict() for one in samples]})
        return
    layout = _layout(saved)
    for one in samples:
        seen = list(map(str, one.observations.tolist()))
        gap = "" if layout in ("text", "characters") else "," if any(" " in symbol for symbol in set(seen)) else " "
        click.echo(safe(gap.join(seen)))
