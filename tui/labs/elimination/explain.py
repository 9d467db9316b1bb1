"""The sizes and costs of the `elimination` lab, opened into their formulas."""

from collections.abc import Sequence
from typing import Any

from inferlab.tui.figures import (
    Explanation,
    Term,
    joined,
)
from inferlab.tui.labs.elimination.costs import Growing
from inferlab.tui.labs.elimination.picking import At, done, fate_of


def _sum(name: str, terms: Sequence[Term]) -> Explanation:
    meaning = "The entries of every table built. Each is multiplied together and then added up, so time follows this."
    return Explanation(
        name, sum(term.value for term in terms), meaning, "Σ over steps of the table's entries", joined(" + ", terms)
    )


def explain(at: At, key: Any) -> Explanation:
    if key[0] == "cost":
        terms = []
        for step in at.run.rivals(at.state)[key[1]].steps[: key[2]]:
            built = key[1] == "yours" and step.variable in at.state
            opens = ("table", step.variable) if built else None
            terms.append(Term(f"the table of {step.variable}", float(step.entries), opens))
        return _sum("cost", terms)
    name, sizes = key[1], at.run.subject.network.sizes
    if name in at.state:
        step, verb = done(at)[at.state.index(name)], "built"
    elif fate := fate_of(at, name):
        return Explanation(f"entries for {name}", 0, f"{name} is {fate}, so no table is built to eliminate it.")
    else:
        step, verb = at.run.graph(at.state).preview(name), "now would build"
    meaning = f"Eliminating {name} {verb} a table over {', '.join(step.scope)}."
    parts = joined(" × ", [Term(f"states of {other}", sizes[other]) for other in step.scope])
    return Explanation(f"entries for {name}", float(step.entries), meaning, "Π of their numbers of states", parts)


def explain_growth(at: Growing, key: Any) -> Explanation:
    record = at.run.records[key[2]]
    terms = [
        Term(f"the table of step {count}", float(size)) for count, size in enumerate(record.tables[key[1]], start=1)
    ]
    return _sum(f"cost at T = {record.length}", terms)
