"""The views of forward-backward: α, β, the posterior and the pair marginals."""

import math
from functools import partial

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.tui.figures import (
    Cell,
    Cursor,
    Layout,
    Pane,
    Series,
    Span,
    number,
    series_role,
)
from inferlab.tui.labs.messages.diagram import Diagram
from inferlab.tui.labs.messages.explain import SIGNS
from inferlab.tui.labs.messages.grids import (
    BLANK,
    At,
    Line,
    latest,
    lines_of,
    over_steps,
    snug,
    stacked,
    timeline,
    with_model,
)

_LINES = 6  # the most states that a chart draws
_SCALED = {"raw": "", "normalised": "; then normalise", "log": "; cells show logs"}


def _beliefs(at: At, title: str, table: Floats, steps: range, behind: Series) -> Pane:
    """The first few states' share of each finished column, over a dim line."""
    worked, chosen = at.run.worked, np.array(steps, dtype=int)
    series = [
        Series(chosen + 1, table[chosen, i], name, role=series_role(i), marker="●" if len(chosen) == 1 else None)
        for i, name in enumerate(worked.model.names[:_LINES])
    ]
    return Pane("chart", title, over_steps(worked, [behind, *series]))


def _dim(at: At, table: Floats, label: str) -> Series:
    return Series(np.arange(len(table)) + 1, table[:, 0], f"{at.run.model.names[0]}, {label}", role="dim")


def _pass(at: At, lines: list[Line], cursor: Cursor, backwards: bool) -> list[Pane]:
    """The trellis, with the edges that feed the cell under the cursor."""
    worked, (row, column) = at.run.worked, at.cursor("trellis", cursor)
    t, i = int(np.clip(column - 1, 0, worked.length - 1)), int(np.clip(row - 1, 0, at.run.stride - 1))

    def node(step: int, state: int) -> Cell:
        cell = lines[state][1](step)
        return Cell(cell.value, role="accent reverse" if (step, state) == (t, i) else cell.role, key=cell.key)

    def edge(step: int, source: int, target: int) -> Span | None:
        chance, fed = worked.model.transition[source, target], (step, source) if backwards else (step + 1, target)
        if fed != (t, i):
            return Span("", "frame") if chance else None
        factors = [chance, worked.evidence[step + 1, target]] if backwards else [chance]
        return Span("".join(f"×{number(factor, 2)}" for factor in factors), "accent")

    if backwards:
        rule = "add up the ways out, each times A and B" if t < worked.length - 1 else "nothing follows the last step"
    else:
        rule = "add up the ways in, then multiply by B" if t else f"π is {worked.model.start[i]:.3g}; multiply it by B"
    diagram = Diagram(worked, node, edge, t, None if backwards else (t, i), wordy=backwards)
    return diagram.panes(f"The trellis: {rule}{_SCALED[at.run.settings.scale]}")


def forward(at: At) -> Layout:
    worked, scale, states, (t, i) = at.run.worked, at.run.settings.scale, at.run.stride, latest(at)
    lines = lines_of(worked, worked.alpha[scale], "alpha", lambda t, i: t * states + i < at.state, scale)

    def normaliser(t: int) -> Cell:
        return Cell(worked.normalisers[t], key=("normaliser", t)) if t * states < at.state else BLANK

    def total(t: int) -> Cell | None:
        if t < worked.length - 1:
            return None
        return (
            Cell(math.exp(worked.log_likelihood), role="good", key=("likelihood",))
            if at.run.finished(at.state)
            else BLANK
        )

    lines.append(("c", normaliser) if scale == "normalised" else ("P(y)", total))
    cursor, shares = (i + 1, t + 1), worked.alpha["normalised"]
    grid = snug("trellis", f"Forward messages {SIGNS['alpha'][scale]}, {scale}", timeline(worked, lines), cursor)
    title, steps = "Belief so far: each column of α over its sum", range(at.state // states)
    chart = _beliefs(at, title, shares, steps, _dim(at, shares, "still to come"))
    return stacked(at, with_model(at, grid), [*_pass(at, lines, cursor, backwards=False), chart])


def forward_caption(at: At) -> str:
    worked, (t, i) = at.run.worked, latest(at)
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
    worked, scale, states, (done, i) = at.run.worked, at.run.settings.scale, at.run.stride, latest(at)
    last, shares = worked.length - 1, worked.beta["normalised"]
    lines = lines_of(worked, worked.beta[scale], "beta", lambda t, i: (last - t) * states + i < at.state, scale)
    cursor, steps = (i + 1, last - done + 1), range(worked.length - at.state // states, worked.length)
    grid = snug("trellis", f"Backward messages {SIGNS['beta'][scale]}, {scale}", timeline(worked, lines), cursor)
    title = "What the future favours: each column of β over its sum"
    chart = _beliefs(at, title, shares, steps, _dim(at, shares, "still to come"))
    return stacked(at, with_model(at, grid), [*_pass(at, lines, cursor, backwards=True), chart])


def backward_caption(at: At) -> str:
    if at.run.finished(at.state):
        return "α knows the past of each step, and β its future. Press 3 to put them together."
    return (
        "β[t,i] is the chance of everything seen after step t, if the state at t is i. It starts from the end, "
        "where nothing is left to explain."
    )


def _inputs(at: At, t: int, bare: bool) -> Pane:
    worked, scale = at.run.worked, at.run.settings.scale
    lines = [
        (f"{SIGNS[kind][scale]} {name}", entry)
        for kind, tables in (("alpha", worked.alpha), ("beta", worked.beta))
        for name, entry in lines_of(worked, tables[scale], kind, lambda t, i: True, scale)
    ]
    return snug("messages", f"Its inputs, {scale}", timeline(worked, lines, bare=bare), (0 if bare else 1, t + 1))


def posterior(at: At) -> Layout:
    worked, scale, states, (t, i) = at.run.worked, at.run.settings.scale, at.run.stride, latest(at)
    lines = lines_of(worked, worked.posterior, "gamma", lambda t, i: t * states + i < at.state)
    lines = [(f"{'γ'.ljust(len(SIGNS['alpha'][scale]))} {name}", entry) for name, entry in lines]
    filtered = _dim(at, worked.alpha["normalised"], "from α alone")
    grids: list[Layout] = [
        snug("trellis", "Posterior γ", timeline(worked, lines), (i + 1, t + 1)),
        _inputs(at, t, bare=True),
    ]
    chart = _beliefs(at, "Belief with hindsight", worked.posterior, range(at.state // states), filtered)
    return stacked(at, grids, [chart])


def posterior_caption(at: At) -> str:
    return (
        "γ is α times β, rescaled to sum to 1: the chance of each state given the whole sequence. Press x: the "
        "inputs change, and γ does not."
    )


def pairs(at: At) -> Layout:
    worked, names, count, (t, place) = at.run.worked, at.run.model.names, at.run.stride, latest(at)

    def pair(t: int, i: int, j: int) -> Cell:
        filled = t * count + i * len(names) + j < at.state
        return Cell(worked.pair(t)[i, j], key=("pair", t, i, j)) if filled else BLANK

    def node(t: int, i: int) -> Cell:
        return Cell(worked.posterior[t, i], f"γ {worked.posterior[t, i]:.2f}", key=("gamma", t, i))

    def edge(t: int, i: int, j: int) -> Span:
        if (value := pair(t, i, j).value) is None:
            return Span("", "frame")
        return Span(f"{value:.2f}", "accent" if value >= 1 / count else "dim")

    lines: list[Line] = [
        (f"{names[i]}→{names[j]}", partial(pair, i=i, j=j)) for i, j in np.ndindex(len(names), len(names))
    ]
    grid = timeline(worked, lines, worked.length - 1)
    diagram = Diagram(worked, node, edge, max(at.cursor("trellis", (0, t + 1))[1] - 1, 0), wordy=True)
    grids = with_model(at, snug("trellis", "Pair marginals ξ, from step t to t+1", grid, (place + 1, t + 1)))
    if at.height >= count + 5 * len(names) + 16:
        grids.append(_inputs(at, t, bare=False))
    return stacked(
        at, grids, diagram.panes("The trellis: the ξ out of a node add up to its γ, and so do those into it")
    )


def pairs_caption(at: At) -> str:
    return (
        "ξ[t,i,j] is the chance of moving from i to j between steps t and t+1. With α and β known, a whole column "
        "costs K² products."
    )
