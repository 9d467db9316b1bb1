"""The view of Viterbi, beside the likeliest state at each step."""

import math
from functools import partial

import numpy as np

from inferlab.core.experiments.messages import Worked
from inferlab.tui.figures import (
    Cell,
    Layout,
    Pane,
    Series,
    Span,
    number,
)
from inferlab.tui.labs.messages.diagram import Diagram
from inferlab.tui.labs.messages.explain import SIGNS
from inferlab.tui.labs.messages.grids import (
    BLANK,
    At,
    Line,
    latest,
    over_steps,
    snug,
    stacked,
    timeline,
    with_model,
)


def disagreements(worked: Worked) -> list[int]:
    return list(np.flatnonzero(worked.best.path != worked.posterior.argmax(axis=1)).tolist())


def _decodings(worked: Worked, traced: int) -> Pane:
    steps, name = np.arange(1, worked.length + 1), worked.model.names[0]
    on_path = worked.best.path[traced:] == 0
    series = [
        Series(steps, worked.posterior[:, 0], "γ"),
        Series(steps[traced:], on_path, "on the best path (1) or not (0)", kind="points", marker="◆"),
    ]
    return Pane("chart", f"State {name}, by each way of decoding", over_steps(worked, series))


def viterbi(at: At) -> Layout:
    worked, names, states = at.run.worked, at.run.model.names, at.run.stride
    scale, best = "log" if at.run.settings.scale == "log" else "raw", worked.best
    traced = worked.length - max(at.state - worked.length * states, 0)  # the path is known from this step on

    def filled(t: int, i: int) -> bool:
        return t * states + i < at.state

    def chosen(t: int, i: int) -> bool:
        return bool(t >= traced and best.path[t] == i)

    def score(t: int, i: int) -> Cell:
        if not filled(t, i):
            return BLANK
        value, key = best.scores[t, i] if scale == "log" else math.exp(best.scores[t, i]), ("delta", t, i, scale)
        text = number(value, 3)
        return Cell(value, f"★{text}", "good bold", key) if chosen(t, i) else Cell(value, text, key=key)

    def pointer(t: int, i: int) -> Cell | None:
        return Cell(f"←{names[best.pointers[t, i]]}", role="dim") if t and filled(t, i) else None

    def edge(t: int, source: int, target: int) -> Span | None:
        if not filled(t + 1, target):
            return Span("", "frame")
        if best.pointers[t + 1, target] != source:
            return None
        return Span("", "good" if chosen(t + 1, target) else "dim")

    def likeliest(t: int) -> Cell:
        state = int(worked.posterior[t].argmax())
        if t >= traced and state != best.path[t]:
            return Cell(names[state], f"≠ {names[state]}", "bad bold", ("gamma", t, state))
        return Cell(names[state], key=("gamma", t, state))

    paths: list[Line] = [("Viterbi", lambda t: names[best.path[t]] if t >= traced else BLANK), ("largest γ", likeliest)]
    lines: list[Line] = []
    for i, name in enumerate(names):
        lines += [(name.ljust(len("largest γ")), partial(score, i=i)), ("  from", partial(pointer, i=i))]
    t, i = (traced, int(best.path[traced])) if traced < worked.length else latest(at)
    title = f"Best-path scores {SIGNS['delta'][scale]} and back-pointers"
    scores, *model = with_model(at, snug("trellis", title, timeline(worked, lines), (2 * i + 1, t + 1)))
    diagram = Diagram(worked, score, edge, max(at.cursor("trellis", (0, t + 1))[1] - 1, 0))
    both = snug("paths", "The best path, and the best state at each step", timeline(worked, paths), (2, t + 1))
    pictures = [*diagram.panes("The trellis: each cell keeps only its best way in"), _decodings(worked, traced)]
    return stacked(at, [scores, both, *model], pictures)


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
    where = ", ".join(str(t + 1) for t in steps[:4])
    if len(steps) > 4:
        where += f" and {len(steps) - 4} more"
    return (
        f"They differ (≠) at step {where}. γ adds up every path through a state, while Viterbi must commit to one "
        "whole path."
    )
