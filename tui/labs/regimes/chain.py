"""A learned model's own numbers, wherever they show."""

import numpy as np

from inferlab.core.experiments.regimes import Learned
from inferlab.core.sequences.regimes import durations
from inferlab.tui.figures import Explanation, HeatMap, Key, Pane, Term
from inferlab.tui.labs import gaussians


def transitions(found: Learned, size: int | None = None) -> Pane:
    names = [str(state + 1) for state in range(found.model.states)]
    table = HeatMap(
        found.model.transition,
        names,
        names,
        row_label="from",
        column_label="to",
        high=1,
        key=lambda state, target: ("transition", state, target),
    )
    return Pane("transition", "Transitions", table, size=size)


def explain(found: Learned, key: Key) -> Explanation:
    model = found.model
    match key:
        case ("stay", int(state)):
            staying = Term(f"A[{state + 1},{state + 1}]", model.transition[state, state], ("transition", state, state))
            meaning = "Each step is a fresh chance to leave, so a stay lasts this long on average."
            parts: list[str | Term] = ["1 / (1 - ", staying, ")"]
            return Explanation(
                f"stay in state {state + 1}", durations(model)[state], meaning, "1 / (1 - A[k,k])", parts
            )
        case ("transition", int(state), int(target)):
            extra, row = Term("pseudocount", found.problem.pseudocount), found.pairs[state]
            parts = ["(", Term("expected moves", row[target]), " + ", extra, ") / (", Term("all moves", row.sum())]
            parts += [" + ", Term("states", int(np.count_nonzero(model.transition[state]))), " × ", extra, ")"]
            return Explanation(
                f"A[{state + 1},{target + 1}]",
                model.transition[state, target],
                f"The share of the steps out of state {state + 1} that are expected to lead to state {target + 1}.",
                "(moves + pseudocount) / (all moves + states × pseudocount)",
                parts if row.sum() + extra.value else (),
            )
    return gaussians.explain_moment(key, model.emission, found.problem.data, found.weights, "γ", "state")
