"""The `information` view: what each test would say about the targets."""

from typing import Any

import numpy as np

from inferlab.core.experiments.diagnosis import Case
from inferlab.core.networks import information
from inferlab.tui.figures import Cell, Column, Grid, Layout, Lazy, Pane, Row
from inferlab.tui.labs.diagnosis.beliefs import At, percent, ranking, shown_state, state_columns
from inferlab.tui.labs.diagnosis.explain import clique_name
from inferlab.tui.widgets.canvas import clipped


def results(case: Case, test: str) -> Pane:
    """What each result of a test would leave. The mean of those bits is the present bits less the test's worth."""
    chances = {state: chance for state, chance in case.beliefs.marginals[test].items() if chance > 0}
    states = list(chances)

    def bits(one: Case, key: tuple[Any, ...]) -> Cell:
        left = information.entropy(one.diagnoses)
        return Cell(left, f"{left:.3f}", key=key)

    def row(place: int) -> list[Any]:
        if place == 0:
            return ["before it", None, bits(case, ("entropy", case.targets))]
        if place > len(states):
            mean = case.expected_left(test)
            return ["on average", None, Cell(mean, f"{mean:.3f}", "bold", ("expected", test))]
        state = states[place - 1]
        chance = Cell(chances[state], percent(chances[state]), key=("belief", test, state))
        return [f"if {state}", chance, bits(case.after(test, state), ("left", test, state))]

    grid = Grid(["result", "chance", "bits left"], Lazy(len(states) + 2, row))
    return Pane("results", f"Testing {test}", grid, size=min(len(states), 4) + 3)


def _moves(case: Case, test: str) -> Pane:
    states = [state for state, chance in case.beliefs.marginals[test].items() if chance > 0]

    def row(name: str) -> Lazy:
        shown = shown_state(case, name)

        def cell(column: int) -> Any:
            if column == 0:
                return f"{name}={shown}"
            chance = (case if column == 1 else case.after(test, states[column - 2])).beliefs.marginals[name][shown]
            return Cell(chance, percent(chance))

        return Lazy(len(states) + 2, cell)

    grid = Grid(["target", "now", *(f"if {state}" for state in states)], [row(name) for name in case.targets])
    return Pane("moves", f"How {test} would move the targets", grid)


def _selected_gain(at: At) -> information.Gain:
    return at.run.case.gains[min(at.cursor("tests")[0], len(at.run.case.gains) - 1)]


def worth(at: At) -> Layout:
    case = at.run.case
    if not case.gains:
        return ranking(case)

    def row(gain: information.Gain) -> Lazy:
        def cell(column: int) -> Any:
            if column == 1:
                bits = case.in_full(gain.test)
                return Cell(bits, f"{bits:.6f}", key=("information", (*case.targets, gain.test)))
            bits_cell = Cell(gain.bits, f"{gain.bits:.6f}", key=("information", (*gain.through, gain.test)))
            source = "-" if not gain.through else "elimination" if gain.clique is None else clique_name(gain.clique)
            needed = clipped(", ".join(gain.through) or "none", max(at.width - 58, 22))
            return [gain.test, None, bits_cell, source, needed][column]

        return Lazy(5, cell)

    header = ["test", "all targets", "those needed", "read from", "needed"]
    title = f"Bits about {', '.join(case.targets)}"
    tests = Pane("tests", title, Grid(header, [row(gain) for gain in case.gains]), size=min(len(case.gains), 8) + 1)
    gain = _selected_gain(at)
    joint = case.beliefs.joint(scope := (*gain.through, gain.test))
    shares = information.terms(joint).ravel()

    def entry(index: int) -> list[Any]:
        chance = Cell(float(np.exp(joint.logs.flat[index])), key=("joint", scope, index))
        share = Cell(shares[index], f"{shares[index] + 0.0:.6f}", key=("share", scope, index))
        return [*state_columns(case, joint, index), chance, share]

    terms = Grid([*scope, "P", "bits"], Lazy(len(shares), entry))
    added = Pane("terms", f"The terms for {gain.test}, which add up to {gain.bits:.6f}", terms)
    if at.width < 100:
        return Column(tests, added)
    return Column(tests, Row(added, Column(results(case, gain.test), _moves(case, gain.test), size=at.width * 3 // 8)))


def caption(at: At) -> str:
    if not at.run.case.gains:
        return "Every test has been observed. Press c to clear the findings."
    gain, targets = _selected_gain(at), at.run.case.targets
    test, needed = clipped(gain.test, 14), clipped(", ".join(gain.through), 24)
    source = "They span several cliques." if gain.clique is None else f"Clique {clique_name(gain.clique)} holds those."
    if not gain.through:
        return f"No open path joins {test} to a target, so it says nothing. ↓ shows the next test."
    if len(gain.through) == len(targets):
        return f"{test} depends on every target, so none can be left out. {source} ↓ shows the next test."
    everything = ", ".join(targets) if len(", ".join(targets)) <= 18 else "targets"
    return f"I({test}; {everything}) = I({test}; {needed}): no other target adds anything. {source}"
