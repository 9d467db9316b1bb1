"""The views of a chain over many short sequences: its outliers, where it fails, and what fits better."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.experiments.markov import LONGEST_RUN, Hidden
from inferlab.core.io.wording import counted
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    Key,
    Layout,
    Lazy,
    Note,
    Pane,
    Row,
    Series,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs import hmms

At = Scene[Hidden, int]
RARE = 0.01


def described(at: At) -> str:
    return counted(len(at.run.data), "simulated sequence" if at.run.simulated else "sequence")


def spelled(at: At, sequence: Sequence[Any]) -> str:
    gap = "" if at.run.alphabet.single_characters else " "
    return gap.join("*" if symbol is None else str(symbol) for symbol in sequence[:200])


def share(value: float, key: Key | None = None) -> Cell:
    return Cell(float(value), f"{value:.3f}", key=key)


def strangest(at: At) -> Ints:
    return np.lexsort((-at.run.outliers.surprise, at.run.outliers.p_values))


def chain(at: At) -> Layout:
    run, found, order = at.run, at.run.outliers, strangest(at)
    names, table = [str(symbol) for symbol in run.alphabet], run.chain.transition
    rows = [["start", *(share(p, ("start", j)) for j, p in enumerate(run.chain.start))]]
    rows += [
        [f"from {name}", *(share(p, ("pair", i, j)) for j, p in enumerate(table[i]))] for i, name in enumerate(names)
    ]

    def row(rank: int) -> list[Any]:
        place = int(order[rank])
        chance = found.p_values[place]
        mark, role = ("★", "bad") if chance <= RARE else ("", "")
        return [
            place + 1,
            spelled(at, run.data[place]),
            Cell(found.surprise[place], f"{found.surprise[place]:.2f}", key=("surprise", place)),
            Cell(chance, f"{mark}{chance:.4f}", role, ("p", place)),
        ]

    chances = Grid(["", *(f"to {name}" for name in names)], rows)
    listed = Grid(["row", "sequence", "nats a step", "chance of as much"], Lazy(len(order), row))
    above = Pane("chain", "The chain, by counting", chances, size=min(len(rows), 6) + 1)
    outliers = Pane("outliers", f"{described(at)}, strangest first", listed)
    if at.width < 110:
        return Column(above, outliers)
    if len(names) <= 4:
        return Row(Column(above, _spread(at), size=42), outliers)
    return Column(above, Row(outliers, dataclasses.replace(_spread(at), size=42)))


def _spread(at: At) -> Pane:
    """How many sequences there are at each surprise."""
    found = at.run.outliers
    finite = np.isfinite(found.surprise)
    counts, edges = np.histogram(found.surprise[finite], 18)
    rare = np.histogram(found.surprise[finite & (found.p_values <= RARE)], edges)[0]
    middles = (edges[1:] + edges[:-1]) / 2
    top = 1.15 * max(counts.max(), 1)
    stars = [
        Note(x, count + top / 15, "★", "bad") for x, count in zip(middles[rare > 0], counts[rare > 0], strict=True)
    ]
    chart = Chart([Series(middles, counts, kind="bars")], "nats a step", "sequences", y_range=(0, top), notes=stars)
    return Pane("spread", "How surprising they are", chart)


def chain_caption(at: At) -> str:
    rare = int(np.count_nonzero(at.run.outliers.p_values <= RARE))
    return (
        f"Each sequence is scored by a chain counted without it. ★ marks the {rare} more surprising than "
        f"{1 - RARE:.0%} of the chain's own; by chance there would be {RARE * len(at.run.data):.2g}."
    )


def staying(at: At, source: str) -> Floats:
    stays, chances = at.run.persistence[source]
    return np.asarray(stays / np.where(chances > 0, chances, np.nan))


def misfit(at: At) -> Layout:
    lengths, memory = np.arange(1, LONGEST_RUN + 1), at.run.memory
    labels = [f"{length}+" if length == LONGEST_RUN else str(length) for length in lengths.tolist()]
    series = [
        Series(lengths, staying(at, "chain"), "chain", role="s1"),
        Series(lengths, staying(at, "HMM"), "HMM", role="s2"),
        Series(lengths, staying(at, "data"), "data", kind="points", marker="●", role="s0 bold"),
    ]
    ticks = list(zip(lengths.tolist(), labels, strict=True))
    chart = Chart(series, "equal symbols so far", x_range=(0.7, LONGEST_RUN + 0.3), x_ticks=ticks)
    rows = [
        [
            label,
            share(staying(at, "data")[k], ("stay", k)),
            share(staying(at, "chain")[k]),
            share(staying(at, "HMM")[k]),
        ]
        for k, label in enumerate(labels)
        if at.run.persistence["data"][1][k]
    ]
    test = [
        ["G", Cell(memory.statistic, key=("G",))],
        ["degrees", memory.degrees],
        ["p", Cell(memory.p_value, number(memory.p_value, 2))],
    ]
    runs = Pane("runs", "Chance that the next symbol is the same", chart)
    stays = Pane("stays", "By length of run", Grid(["run", "data", "chain", "HMM"], rows))
    verdict = Pane("memory", "Does 2 back matter?", Grid(["", ""], test))
    if at.height < 27:
        return Row(runs, Column(stays, dataclasses.replace(verdict, size=3), size=26))
    below = dataclasses.replace(stays, size=28), _after_pairs(at), dataclasses.replace(verdict, size=21)
    return Column(runs, Row(*below, size=LONGEST_RUN + 1))


def _after_pairs(at: At) -> Pane:
    """For the two commonest symbols: the chance of a repeat after the two commonest ways of reaching each."""
    triples, alphabet = at.run.triples, at.run.alphabet
    totals = triples.sum(axis=2)
    labels, cells = [], []
    for j in sorted(_two_largest(totals.sum(axis=0))):
        for i in _two_largest(totals[:, j]):
            labels.append(f"{alphabet[j]} after {spelled(at, [alphabet[i], alphabet[j]])}, data")
            cells.append(dataclasses.replace(share(triples[i, j, j] / totals[i, j], ("triple", i, j)), role="s0"))
        labels.append(f"{alphabet[j]} after {alphabet[j]}, chain")
        cells.append(dataclasses.replace(share(at.run.chain.transition[j, j], ("pair", j, j)), role="s1"))
    return Pane("pairs", "Chance of a repeat, by the last two symbols", Bars(labels, cells, high=1))


def _two_largest(counts: Ints) -> list[int]:
    return [place for place in np.argsort(-counts, kind="stable")[:2].tolist() if counts[place]]


def misfit_caption(at: At) -> str:
    verdict = (
        "The symbol two steps back matters here, so a chain fits badly."
        if at.run.memory.p_value < RARE
        else "The symbol two steps back shows no clear effect here."
    )
    return f"A chain remembers one symbol, so the length of a run can tell it nothing more. {verdict}"


def candidates(at: At) -> list[tuple[str, float, int]]:
    """Each model's name, log-likelihood and number of parameters."""
    hmms = [(f"HMM {fit.model.states}", fit.log_likelihood, fit.parameters) for fit in at.run.fits]
    return [("chain", at.run.chain_log_likelihood, at.run.chain.parameter_count), *hmms]


def bics(at: At) -> Floats:
    charge = math.log(at.run.problem.observations) / 2
    return np.array([total - parameters * charge for _, total, parameters in candidates(at)])


def size(at: At) -> Layout:
    scores, models, steps = bics(at), candidates(at), at.run.problem.observations
    best = int(scores.argmax())
    rows = [
        [name, Cell(total, f"{total:,.1f}"), parameters, hmms.score_cell(scores[n], ",.1f", n == best, ("BIC", n))]
        for n, (name, total, parameters) in enumerate(models)
    ]
    orders = [fit.model.states for fit in at.run.fits]
    series = [
        Series([orders[0], orders[-1]], [scores[0] / steps] * 2, "chain's BIC", role="s1"),
        Series(orders, [total / steps for _, total, _ in models[1:]], "log-likelihood", role="s2"),
        Series(orders, scores[1:] / steps, "BIC", role="s0"),
    ]
    chart = Chart(series, "hidden states", x_ticks=[(order, str(order)) for order in orders])
    table = Grid(["model", "log-likelihood", "parameters", "BIC"], rows)
    return Column(
        Pane("chart", "Nats a symbol, against size", chart),
        Pane("scores", f"Fitted to {described(at)}; larger is better", table, size=len(rows) + 1),
    )


def size_caption(at: At) -> str:
    scores = bics(at)
    best = int(scores.argmax())
    if not best:
        return "BIC prefers the plain chain: here hidden states do not earn their extra parameters."
    states = at.run.fits[best - 1].model.states
    return (
        f"BIC prefers an HMM with {counted(states, 'state')}, by {scores[best] - scores[0]:,.0f} nats "
        "over the chain. More states fit no worse, but do not earn their parameters."
    )
