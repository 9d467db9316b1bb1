"""score, decode and sample for an HMM on a file of symbols."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import click
import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Array, Bools, Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.io import files, symbols
from inferlab.core.io.models import Saved
from inferlab.core.io.reading import Reading
from inferlab.core.sequences import hmm
from inferlab.tui.cli import kinds, output
from inferlab.tui.cli.kinds.hmm_results import print_sequences, states_found, unordered
from inferlab.tui.glyphs import safe

_BLOCK = 2**16


def layout_of(saved: Saved) -> str | None:
    return saved.input.get("as") or symbols.layout_for(saved.model.emission.alphabet)


def note_unseen(unseen: int, known: int, file: str) -> None:
    """`known` and `unseen` count the steps whose symbols the model has and lacks."""
    if 20 * known <= unseen:
        hardly = "almost " if known else ""
        raise InputError(
            f"{files.name_of(file)} has {hardly}no symbol that the model knows; check the file, or see --as"
        )
    if unseen:
        output.note(f"{unseen:,} symbols of {files.name_of(file)} are new to the model, and count as missing.")


def _observed(x: Sequence[Any]) -> int:
    return len(x) if isinstance(x, str) else len(x) - x.count(None)


def known_symbols(read: symbols.Symbols, alphabet: Alphabet, file: str) -> list[Sequence[Any]]:
    conformed = [symbols.conform(sequence, alphabet) for sequence in read.sequences]
    known = sum(_observed(sequence) for sequence, _ in conformed)
    note_unseen(sum(count for _, count in conformed), known, file)
    return [sequence for sequence, _ in conformed]


@dataclasses.dataclass(frozen=True)
class _Block:
    """Steps as the model takes them, and the columns that identify them in the output."""

    x: Sequence[Any]
    begins: Bools
    columns: dict[str, Any]


def _blocks(saved: Saved, file: str, reading: Reading) -> Iterator[_Block]:
    sequence = step = unseen = known = 0
    form, chunks = symbols.stream(file, reading, layout_of(saved), saved.model.emission.alphabet)
    if form.skipped:
        output.note(f"{files.name_of(file)}: skipped {form.skipped}.")
    for chunk in chunks:
        for at in range(0, len(chunk.symbols), _BLOCK):
            seen, begins = chunk.symbols[at : at + _BLOCK], chunk.begins[at : at + _BLOCK]
            x, count = symbols.conform(seen, saved.model.emission.alphabet)
            places = np.arange(len(x))
            sequences, steps = (
                sequence + np.cumsum(begins),
                places + 1 - np.maximum.accumulate(np.where(begins, places, -step)),
            )
            sequence, step, unseen = int(sequences[-1]), int(steps[-1]), unseen + count
            known += _observed(x)
            if unseen > max(100, 20 * known):
                note_unseen(unseen, known, file)
            yield _Block(x, begins, {"sequence": sequences, "step": steps, "observation": seen})
    note_unseen(unseen, known, file)


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    model, stream = saved.model, hmm.Stream(saved.model)
    scored = ((block, stream.score(block.x, block.begins)) for block in _blocks(saved, file, reading))
    if per == "step":
        output.print_rows((block.columns | {"log_likelihood": scores} for block, scores in scored), as_json)
        return
    sequences, observations, baseline = 0, 0, 0.0
    totals: list[Floats] = []  # for --per sequence: the sequence's number, observations and score, block by block
    for block, scores in scored:
        data = model.emission.encode(block.x)
        baseline += unordered(model, data)
        sequences, observations = int(block.columns["sequence"][-1]), observations + model.emission.observed(data)
        if per:
            owner = block.columns["sequence"] - block.columns["sequence"][0]
            totals.append(
                np.column_stack([np.unique(block.columns["sequence"]), np.bincount(owner), np.bincount(owner, scores)])
            )
    if per:
        numbers, steps, sums = np.concatenate(totals).T
        steps, sums = (np.bincount(numbers.astype(int), column)[1:] for column in (steps, sums))
        print_sequences(range(1, sequences + 1), steps.astype(int), sums.astype(float), as_json)
        return
    kinds.print_score(stream.log_likelihood, observations, baseline, "ignoring order", as_json, sequences=sequences)


def _decoded(model: hmm.HMM, block: _Block, path: Ints, probabilities: Floats | None) -> dict[str, Any]:
    return block.columns | states_found(model, path, probabilities)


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


def print_samples(layout: str | None, samples: Iterator[Array]) -> None:
    for one in samples:
        seen = list(map(str, one.tolist()))
        gap = "" if layout in ("text", "characters") else "," if any(" " in symbol for symbol in set(seen)) else " "
        click.echo(safe(gap.join(seen)))
