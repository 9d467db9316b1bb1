"""The views of the `messages` lab."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.messages import Messages, Underflow, Worked
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import Cell, Chart, Column, Cursor, Grid, Layout, Lazy, Pane, Row, Rule, Series, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs.messages.explain import SIGNS

At = Scene[Messages, int]
Line = tuple[str, Callable[[int], Any]]  # a row's label, and its entry at each step

_BLANK = Cell(None, "·", "dim")
_SMALLEST_FLOAT = math.log10(5e-324)


def _timeline(worked: Worked, lines: list[Line], steps: int | None = None, bare: bool = False) -> Grid:
    """Steps along the top, with what was seen at each; if `bare`, only the lines, to go under another grid."""

    def row(label: str, entry: Callable[[int], Any]) -> Lazy:
        return Lazy(count + 1, lambda column: entry(column - 1) if column else label)

    count = worked.length if steps is None else steps
    seen = ("seen", lambda t: Cell("?" if worked.seen[t] is None else str(worked.seen[t]), role="bold"))
    header = Lazy(count + 1, lambda column: f"t={column}" if column else "")
    if bare:
        return Grid(Lazy(count + 1, lambda column: ""), [row(*line) for line in lines], cell_width=9)
    return Grid(header, [row(*line) for line in [seen, *lines]], cell_width=9)


def _cells(worked: Worked, table: Floats, kind: str, shown: Callable[[int, int], bool], *rest: str) -> list[Line]:
    def line(i: int) -> Callable[[int], Cell]:
        return lambda t: Cell(table[t, i], key=(kind, t, i, *rest)) if shown(t, i) else _BLANK

    return [(name, line(i)) for i, name in enumerate(worked.model.names)]


def _parameters(model: HMM, tables: tuple[Floats, ...], *prefix: str, filled: float = math.inf) -> Grid:
    """A row for each state: its start, its transitions and its emissions."""
    states, symbols = range(model.states), model.emission.alphabet
    places = [("start",), *(("transition", j) for j in states), *(("emission", m) for m in range(len(symbols)))]
    values = np.column_stack(tables)

    def row(i: int) -> Lazy:
        def cell(c: int) -> Cell:
            key = (*prefix, places[c][0], i, *places[c][1:])
            return Cell(values[i, c], number(values[i, c], 3), key=key) if i * len(places) + c < filled else _BLANK

        return Lazy(len(places) + 1, lambda column: cell(column - 1) if column else model.names[i])

    header = ["", "π start", *(f"A →{name}" for name in model.names), *(f"B {symbol}" for symbol in symbols)]
    return Grid(header, [row(i) for i in states])


def _tables(model: HMM) -> tuple[Floats, ...]:
    return model.start, model.transition, model.emission.table


def _model(at: At) -> Pane:
    model = at.run.model
    return Pane(
        "model",
        "The model: start π, transitions A, emissions B",
        _parameters(model, _tables(model)),
        size=model.states + 1,
    )


def _grid(name: str, title: str, grid: Grid, cursor: Cursor | None = None) -> Pane:
    return Pane(name, title, grid, size=len(grid.rows) + bool(grid.columns[-1]), cursor=cursor)


def _beliefs(at: At, title: str, table: Floats, steps: range) -> Pane:
    """The first few states' share of each finished column."""
    worked, chosen = at.run.worked, np.array(steps, dtype=int)
    series = [
        Series(chosen + 1, table[chosen, i], name, marker="●" if len(chosen) == 1 else None)
        for i, name in enumerate(worked.model.names[:6])
    ]
    ticks = [(t, str(t)) for t in range(1, worked.length + 1)] if worked.length <= 12 else []
    return Pane(
        "chart", title, Chart(series, "t", "share", x_range=(1, max(worked.length, 2)), y_range=(0, 1), x_ticks=ticks)
    )


def _latest(at: At) -> tuple[int, int]:
    """The step and state of the newest cell, counting forwards."""
    return divmod(min(at.state, at.run.worked.length * at.run.stride) - 1, at.run.stride)


def forward(at: At) -> Layout:
    worked, scale, states, (t, i) = at.run.worked, at.run.settings.scale, at.run.stride, _latest(at)
    lines = _cells(worked, worked.alpha[scale], "alpha", lambda t, i: t * states + i < at.state, scale)
    if scale == "normalised":
        lines.append(
            ("c", lambda t: Cell(worked.normalisers[t], key=("normaliser", t)) if t * states < at.state else _BLANK)
        )
    else:
        total = Cell(math.exp(worked.log_likelihood), role="good", key=("likelihood",))
        lines.append(("P(y)", lambda t: total if t == worked.length - 1 and at.run.finished(at.state) else None))
    grid = _grid(
        "trellis", f"Forward messages {SIGNS['alpha'][scale]}, {scale}", _timeline(worked, lines), (i + 1, t + 1)
    )
    chart = _beliefs(
        at, "Belief so far: each column of α over its sum", worked.alpha["normalised"], range(at.state // states)
    )
    return Column(grid, _model(at), chart)


def forward_caption(at: At) -> str:
    worked, (t, i) = at.run.worked, _latest(at)
    if at.run.finished(at.state):
        return (
            "The last column of α adds up to the chance of the whole sequence: log P(y) = "
            f"{worked.log_likelihood:.6g}. Press 2 for the pass that runs the other way."
        )
    source = "the start probability" if t == 0 else "every way in from the column before"
    return (
        f"α[{t + 1},{worked.model.names[i]}] is {source}, times the chance of what was seen. Press n for the next "
        "cell, and Enter to open this one."
    )


def backward(at: At) -> Layout:
    worked, scale, states, (done, i) = at.run.worked, at.run.settings.scale, at.run.stride, _latest(at)
    last = worked.length - 1
    lines = _cells(worked, worked.beta[scale], "beta", lambda t, i: (last - t) * states + i < at.state, scale)
    title = f"Backward messages {SIGNS['beta'][scale]}, {scale}"
    steps = range(worked.length - at.state // states, worked.length)
    chart = _beliefs(at, "What the future favours: each column of β over its sum", worked.beta["normalised"], steps)
    return Column(_grid("trellis", title, _timeline(worked, lines), (i + 1, last - done + 1)), _model(at), chart)


def backward_caption(at: At) -> str:
    if at.run.finished(at.state):
        return "α knows the past of each step, and β its future. Press 3 to put them together."
    return (
        "β[t,i] is the chance of everything seen after step t, if the state at t is i. It starts from the end, "
        "where nothing is left to explain."
    )


def posterior(at: At) -> Layout:
    worked, scale, states, (t, i) = at.run.worked, at.run.settings.scale, at.run.stride, _latest(at)
    lines = _cells(worked, worked.posterior, "gamma", lambda t, i: t * states + i < at.state)
    lines = [(f"{'γ'.ljust(len(SIGNS['alpha'][scale]))} {name}", entry) for name, entry in lines]
    messages = [
        (f"{SIGNS[kind][scale]} {name}", entry)
        for kind in ("alpha", "beta")
        for name, entry in _cells(worked, getattr(worked, kind)[scale], kind, lambda t, i: True, scale)
    ]
    return Column(
        _grid("trellis", "Posterior γ", _timeline(worked, lines), (i + 1, t + 1)),
        _grid("messages", f"Its inputs, {scale}", _timeline(worked, messages, bare=True), (0, t + 1)),
        _beliefs(at, "Belief with hindsight", worked.posterior, range(at.state // states)),
    )


def posterior_caption(at: At) -> str:
    return (
        "γ is α times β, rescaled to sum to 1: the chance of each state given the whole sequence. Press x: the "
        "inputs change, and γ does not."
    )


def pairs(at: At) -> Layout:
    worked, names, count = at.run.worked, at.run.model.names, at.run.stride

    def line(place: int) -> Line:
        i, j = divmod(place, len(names))

        def cell(t: int) -> Cell:
            return Cell(worked.pair(t)[i, j], key=("pair", t, i, j)) if t * count + place < at.state else _BLANK

        return f"{names[i]}→{names[j]}", cell

    t, place = _latest(at)
    grid = _timeline(worked, [line(place) for place in range(count)], worked.length - 1)
    return Column(_grid("trellis", "Pair marginals ξ, from step t to t+1", grid, (place + 1, t + 1)), _model(at))


def pairs_caption(at: At) -> str:
    return (
        "ξ[t,i,j] is the chance of moving from i to j between steps t and t+1. With α and β known, a whole column "
        "costs K² products."
    )


def disagreements(worked: Worked) -> list[int]:
    return list(np.flatnonzero(worked.best.path != worked.posterior.argmax(axis=1)).tolist())


def _decodings(worked: Worked, traced: int) -> Pane:
    steps, name = np.arange(1, worked.length + 1), worked.model.names[0]
    on_path = Series(
        steps[traced:], worked.best.path[traced:] == 0, "on the best path (1) or not (0)", kind="points", marker="★"
    )
    series = [Series(steps, worked.posterior[:, 0], "γ"), on_path]
    chart = Chart(series, "t", x_range=(1, max(worked.length, 2)), y_range=(0, 1))
    return Pane("chart", f"State {name}, by each way of decoding", chart)


def viterbi(at: At) -> Layout:
    worked, names, states = at.run.worked, at.run.model.names, at.run.stride
    scale, best, (t, i) = "log" if at.run.settings.scale == "log" else "raw", worked.best, _latest(at)
    traced = worked.length - max(at.state - worked.length * states, 0)  # the path is known from this step on

    def score(i: int) -> Callable[[int], Cell]:
        def cell(t: int) -> Cell:
            value, chosen = (
                best.scores[t, i] if scale == "log" else math.exp(best.scores[t, i]),
                t >= traced and best.path[t] == i,
            )
            text = f"{'★' * bool(chosen)}{number(value, 3)}"
            return Cell(value, text, "good bold" * bool(chosen), ("delta", t, i, scale))

        return lambda t: cell(t) if t * states + i < at.state else _BLANK

    def pointer(i: int) -> Callable[[int], Cell | None]:
        return lambda t: Cell(f"←{names[best.pointers[t, i]]}", role="dim") if t and t * states + i < at.state else None

    def likeliest(t: int) -> Cell:
        state = int(worked.posterior[t].argmax())
        differs = t >= traced and state != best.path[t]
        return Cell(names[state], "≠ " * bool(differs) + names[state], "bad bold" * bool(differs), ("gamma", t, state))

    lines = [line for i, name in enumerate(names) for line in ((name, score(i)), ("  from", pointer(i)))]
    paths: list[Line] = [
        ("Viterbi", lambda t: names[best.path[t]] if t >= traced else _BLANK),
        ("largest γ", likeliest),
    ]
    t, i = (traced, int(best.path[traced])) if traced < worked.length else (t, i)
    return Column(
        _grid(
            "trellis",
            f"Best-path scores {SIGNS['delta'][scale]} and back-pointers",
            _timeline(worked, lines),
            (2 * i + 1, t + 1),
        ),
        _grid("paths", "The best path, and the best state at each step", _timeline(worked, paths), (2, t + 1)),
        _model(at),
        _decodings(worked, traced),
    )


def viterbi_caption(at: At) -> str:
    worked = at.run.worked
    if at.state <= worked.length * at.run.stride:
        return (
            "Viterbi is the forward pass with max in place of the sum. Each cell remembers which state its best "
            "path came from."
        )
    if not at.run.finished(at.state):
        return "Start from the best last cell, and follow the pointers back. ★ marks the path."
    if not (steps := disagreements(worked)):
        return (
            "Here the best path also has the likeliest state at every step. That is not a rule: press p for a case "
            "where they differ."
        )
    where = ", ".join(str(t + 1) for t in steps[:4]) + f" and {len(steps) - 4} more" * (len(steps) > 4)
    return (
        f"They differ (≠) at step {where}. γ adds up every path through a state, while Viterbi must commit to one "
        "whole path."
    )


def update(at: At) -> Layout:
    worked, model, (i, place) = at.run.worked, at.run.model, divmod(at.state - 1, at.run.stride)
    counts = _parameters(model, (worked.counts.starts, worked.counts.pairs, worked.counts.weights[:-1].T), "count")
    new = _parameters(model, _tables(worked.updated), "new", filled=at.state)
    return Column(
        _grid("new", "M step: the new model", new, (i, place + 1)),
        _grid("counts", "E step: expected counts n, from γ and ξ", counts, (i, place + 1)),
        _model(at),
    )


def update_caption(at: At) -> str:
    worked = at.run.worked
    if not at.run.finished(at.state):
        return (
            "One Baum-Welch update: add up how often each start, move and symbol is expected, then divide each "
            "count by its row's total."
        )
    return (
        f"The update takes log P(y) from {worked.log_likelihood:.5g} to {worked.updated_log_likelihood:.5g}; it can "
        "never fall. Press u to adopt the new model and update again."
    )


def checks(at: Scene[Underflow, int]) -> Layout:
    brute, long, t = at.run.worked.enumeration, at.run.long, at.state - 1
    trellis, name = brute.by_trellis, at.run.model.names[0]
    worst = np.unravel_index(np.abs(brute.posterior - trellis.posterior).argmax(), brute.posterior.shape)
    compared = [
        ("log P(y)", trellis.log_likelihood, brute.log_likelihood),
        ("log P(best path)", float(trellis.best.totals[0]), brute.best_path),
        (
            f"γ[{worst[0] + 1},{at.run.model.names[worst[1]]}], the furthest apart",
            trellis.posterior[worst],
            brute.posterior[worst],
        ),
    ]
    rows = [
        [label, Cell(a, number(a, 12)), Cell(b, number(b, 12)), Cell(abs(a - b), number(abs(a - b), 1))]
        for label, a, b in compared
    ]
    sizes = np.logaddexp.reduce(long.alpha["log"][: t + 1], axis=1) / math.log(10)
    floor = min(long.log_likelihood / math.log(10), _SMALLEST_FLOAT * 1.2)
    rule = Rule("y", _SMALLEST_FLOAT, "smallest float", "bad")
    chart = Chart(
        [Series(np.arange(1, t + 2), sizes)],
        "t",
        "log10 Σα",
        x_range=(0, long.length),
        y_range=(floor, 0),
        rules=[rule],
    )
    from_raw = long.posterior_from("raw", t)[0]
    ways = [
        ["raw α", long.alpha["raw"][t, 0]],
        ["raw β", long.beta["raw"][t, 0]],
        [
            "γ from raw α, β",
            Cell(from_raw, "0/0", "bad") if math.isnan(from_raw) else Cell(from_raw, f"{from_raw:.9f}"),
        ],
        *(
            [label, Cell(value, f"{value:.9f}", "good")]
            for label, value in (
                ("γ, β over its sum", long.posterior_from("normalised", t)[0]),
                ("γ, β over α's c", long.by_forward_normalisers[t, 0]),
                ("γ from the engine", long.posterior[t, 0]),
            )
        ),
    ]
    title = f"Against all {brute.paths:,} paths through the first {trellis.length} steps"
    return Column(
        Row(
            Pane("chart", f"{long.length:,} simulated steps", chart),
            Pane("ways", f"State {name} at t={t + 1}", Grid(["", "value"], ways), size=31),
        ),
        _grid("enumeration", title, Grid(["", "trellis", "every path", "gap"], rows)),
    )


def checks_caption(at: Scene[Underflow, int]) -> str:
    dead = np.flatnonzero(~at.run.long.alpha["raw"].any(axis=1))
    if not len(dead):
        return (
            "Raw α shrinks at every step, but this sequence ends before it reaches zero. Press s and raise long to "
            "see it underflow."
        )
    verb = "has been zero since" if at.state > dead[0] else "shrinks at every step, and becomes zero at"
    return (
        f"Raw α {verb} step {dead[0] + 1:,}, so raw α β gives 0/0. Normalise β either way, and the posterior is the "
        "same."
    )
