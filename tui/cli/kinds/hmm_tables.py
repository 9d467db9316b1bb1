"""score, decode and sample for an HMM on a table."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.arrays import Array, Floats
from inferlab.core.io import symbols
from inferlab.core.io.models import Saved
from inferlab.core.io.observations import Rows
from inferlab.core.io.reading import Reading
from inferlab.core.sequences import hmm
from inferlab.tui.cli import kinds, output
from inferlab.tui.cli.kinds import hmm_symbols, tabular
from inferlab.tui.cli.kinds.hmm_results import print_sequences, states_found, unordered

Parts = Iterator[tuple[Rows, dict[str, Any]]]


def conformed(rows: Rows, model: hmm.HMM) -> tuple[Rows, int]:
    """The rows as the model takes them, and how many hold a symbol that it lacks. Those become missing steps."""
    if model.emission.vectors:
        return rows, 0
    values, unseen = symbols.conform(rows.values.tolist(), model.emission.alphabet)
    return dataclasses.replace(rows, values=np.array(values, dtype=object)), unseen


def sequences(rows: Rows, model: hmm.HMM) -> tuple[list[Array], int]:
    """A whole table's sequences as the model takes them, and how many of their steps are observed."""
    rows, unseen = conformed(rows, model)
    count = model.emission.observed(model.emission.encode(rows.values))
    if unseen:
        hmm_symbols.note_unseen(unseen, count, rows.table.source)
    return rows.split(rows.values), count


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    model, rows = saved.model, tabular.read(file, reading, tabular.selection_of(saved))
    x, count = sequences(rows, model)
    if per == "step":
        found = {"log_likelihood": rows.merged(model.step_log_likelihoods(x))}
        output.print_rows([tabular.beside(tabular.identified(rows, rows.table.label), found)], as_json)
    elif per:
        print_sequences(list(rows.groups), np.array(list(map(len, x))), model.sequence_log_likelihoods(x), as_json)
    else:
        baseline = unordered(model, model.emission.encode(np.concatenate(x)))
        kinds.print_score(model.log_likelihood(x), count, baseline, "ignoring order", as_json, sequences=len(x))


def _filtered(model: hmm.HMM, parts: Parts, file: str) -> Iterator[dict[str, Any]]:
    """Each sequence has its own belief, so their rows may arrive mixed together."""
    streams: dict[str, hmm.Stream] = {}
    unseen = steps = 0
    for part, given in parts:
        rows, count = conformed(part, model)
        unseen, steps = unseen + count, steps + len(rows.values)
        beliefs: Floats = rows.merged(
            [streams.setdefault(name, hmm.Stream(model)).filter(rows.values[at]) for name, at in rows.groups.items()]
        )
        yield tabular.beside(given, states_found(model, beliefs.argmax(axis=1), beliefs))
    hmm_symbols.note_unseen(unseen, steps - unseen, file)


def decode(saved: Saved, file: str, method: str, reading: Reading, as_json: bool) -> None:
    model, parts = saved.model, tabular.parts(file, reading, tabular.selection_of(saved), method == "filter")
    if method == "filter":
        output.print_rows(_filtered(model, parts, file), as_json, method=method)
        return
    [(rows, given)] = parts
    x, summary = sequences(rows, model)[0], {}
    if method == "smooth":
        beliefs = rows.merged(model.smooth(x))
        found = states_found(model, beliefs.argmax(axis=1), beliefs)
    else:
        paths, summary["log_probability"] = model.viterbi(x)
        found = states_found(model, rows.merged(paths), None)
    output.print_rows([tabular.beside(given, found)], as_json, method=method, **summary)
