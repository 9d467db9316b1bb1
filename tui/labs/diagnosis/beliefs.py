"""The `beliefs` and `information` views: the network with its findings, and what each test would say."""

from typing import Any

import numpy as np

from inferlab.core.experiments.diagnosis import Board, Case, Clinic
from inferlab.core.experiments.networks import matching
from inferlab.core.networks import information
from inferlab.core.networks.factor import Factor
from inferlab.core.networks.network import spelled
from inferlab.tui.figures import Bars, Cell, Column, Grid, Layout, Lazy, Line, Pane, Row, Span, Text, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs.diagnosis.explain import Numbers, clique_name
from inferlab.tui.widgets import graph
from inferlab.tui.widgets.canvas import clipped
from inferlab.tui.widgets.grid import bar

At = Scene[Board, int]

_PRESENT = ("yes", "true", "present")
_NARROWEST_NODE = 13
_SIDE = 25


def percent(chance: float) -> str:
    """Only what is certain shows as 0% or 100%."""
    if 0 < chance < 0.0005 or 0.9995 < chance < 1:
        return "<.1%" if chance < 0.5 else ">99.9%"
    return f"{chance:.0%}" if chance in (0, 1) or 0.0995 <= chance < 0.99 else f"{chance:.1%}"


def chance_of_findings(case: Case) -> str:
    log = case.beliefs.log_evidence
    return number(case.beliefs.evidence_probability) if log > -700 else f"exp({log:.1f})"


def states_in_turn(case: Case, name: str) -> list[str]:
    """A variable's states, with one that means present first."""
    return sorted(case.beliefs.marginals[name], key=lambda state: state.lower() not in _PRESENT)


def shown_state(case: Case, name: str) -> str:
    """The one state that stands for a variable: its finding, its "yes", or its likeliest."""
    states, marginal = states_in_turn(case, name), case.beliefs.marginals[name]
    return case.beliefs.evidence.get(name, states[0] if len(states) == 2 else max(states, key=marginal.__getitem__))


def unusual(run: Clinic[Any], states: dict[str, str]) -> str:
    return ", ".join(spelled({name: s for name, s in states.items() if s != run.usual[name]})) or "nothing unusual"


def _belief(case: Case, name: str, state: str) -> Cell:
    chance = case.beliefs.marginals[name][state]
    return Cell(chance, percent(chance), key=("belief", name, state))


def _change(case: Case, name: str) -> float:
    """What the latest finding did to a variable's shown state."""
    state = shown_state(case, name)
    return (case.beliefs.marginals[name][state] - case.before.marginals[name][state]) * (
        name not in case.beliefs.evidence
    )


def _arrow(change: float) -> Span:
    return Span("▲", "warn") if change > 5e-4 else Span("▼", "good") if change < -5e-4 else Span(" ")


def _rows(at: At) -> graph.Rows | None:
    """The graph's layout, if it is to be drawn and not listed."""
    rows = None if at.run.settings.search else graph.layout(at.run.subject.network)
    return rows if rows and rows.widest * _NARROWEST_NODE <= at.width - _SIDE - 8 else None


def chosen(at: At) -> str | None:
    """The variable under the cursor of the network pane."""
    if rows := _rows(at):
        return rows.at(at.cursor("network"))
    names = matching(at.run.subject.network.variables, at.run.settings.search)
    return names[min(at.cursor("network")[0], len(names) - 1)] if names else None


def _drawn(case: Case, rows: graph.Rows) -> graph.Picture:
    def label(name: str, width: int, glyphs: str) -> list[Line]:
        state, star = shown_state(case, name), "★" * (name in case.targets)
        if name in case.beliefs.evidence:
            return [Span(clipped(star + name, width), "bold"), Span(clipped(f" = {state} ", width), "accent reverse")]
        chance, room = case.beliefs.marginals[name][state], width - 6
        title = clipped(star + name, width - min(len(state), 4) - 1)
        filled = bar(chance, room, glyphs)
        return [
            [Span(title, "bold"), Span(clipped(f" {state}", width - len(title)), "dim")],
            [
                Span(filled, "s0"),
                Span("·" * (room - len(filled)), "dim"),
                percent(chance).rjust(5),
                _arrow(_change(case, name)),
            ],
        ]

    return graph.Picture(rows, label, lambda name: ("belief", name, shown_state(case, name)), height=2)


def _listed(case: Case, names: list[str]) -> Grid:
    def row(place: int) -> list[Any]:
        name = names[place]
        state, change = shown_state(case, name), _change(case, name)
        belief, arrow, seen = _belief(case, name, state), _arrow(change), name in case.beliefs.evidence
        return [
            Cell(name, "★" * (name in case.targets) + name, key=belief.key),
            Cell(state, clipped("= " * seen + state, 10), "accent reverse" * seen, belief.key),
            belief,
            Cell(bar(belief.value, 6, "block").ljust(6), role="s0", key=belief.key),
            Cell(arrow.text, role=arrow.role, key=belief.key),
        ]

    return Grid(["variable", "state", "P", "", ""], Lazy(len(names), row))


def _neighbours(case: Case, name: str) -> Pane:
    network = case.beliefs.junction.network
    rows: list[list[Any]] = [[f"  {state}", _belief(case, name, state)] for state in network.states[name]]
    for sign, others in (("←", network.parents[name]), ("→", network.children[name])):
        for other in others:
            state = shown_state(case, other)
            rows.append(
                [f"{sign} {other} {'= ' * (other in case.beliefs.evidence)}{state}", _belief(case, other, state)]
            )
    lines: list[Line] = [
        [Span(percent(cell.value).rjust(5), key=cell.key), " ", clipped(text, 40)] for text, cell in rows
    ]
    return Pane("neighbours", f"{name}: ← parents, → children", Text(lines), weight=1.3)


def ranking(case: Case, title: str = "Next test, in bits") -> Pane:
    if not case.gains:
        return Pane("tests", title, Text(["No test is left."]))
    cells = [Cell(g.bits, f"{g.bits:.3f}", key=("information", (*g.through, g.test))) for g in case.gains]
    return Pane("tests", title, Bars([gain.test for gain in case.gains], cells))


def _summary(at: At) -> Pane:
    case, numbers = at.run.case, Numbers(at.run.case)
    evidence, best = numbers.term("evidence"), numbers.term("best")
    hidden = {name: state for name, state in case.explanation.states.items() if name not in case.beliefs.evidence}
    lines: list[Line] = [
        ["P(findings) ", Span(chance_of_findings(case), "bold", evidence.key)],
        ["Likeliest story, ", Span(percent(best.value), "bold", best.key), ":"],
        Span(unusual(at.run, hidden), "accent"),
    ]
    return Pane("summary", "All together", Text(lines), weight=0.8)


def beliefs(at: At) -> Layout:
    case, search, title = at.run.case, at.run.settings.search, f"{at.run.subject.title}; ★ marks a target"
    if rows := _rows(at):
        return Row(
            Pane("network", title, _drawn(case, rows).drawing()), Column(ranking(case), _summary(at), size=_SIDE)
        )
    if (name := chosen(at)) is None:
        return Pane("network", title, Text([f"No variable's name holds {search!r}. Press / to search again."]))
    names = matching(at.run.subject.network.variables, search)
    listed = Pane("network", f"Names that hold {search!r}" if search else title, _listed(case, names), weight=1.3)
    return Row(listed, Column(_neighbours(case, name), ranking(case), _summary(at)))


def beliefs_caption(at: At) -> str:
    case = at.run.case
    if not case.beliefs.evidence:
        return (
            "Each bar is a chance before any finding. Move to a variable with the arrows and press f to observe it; "
            "again for its next state. Watch the rest move."
        )
    latest = clipped(spelled(case.beliefs.evidence)[-1], 26)
    others = [name for name in case.targets if name not in case.beliefs.evidence] or list(case.targets)
    changes = {name: _change(case, name) for name in others}

    def move(name: str) -> str:
        state = shown_state(case, name)
        was, now = case.before.marginals[name][state], case.beliefs.marginals[name][state]
        return f"{clipped(name, 14)} {percent(was)} → {percent(now)}"

    rose, fell = max(changes, key=changes.__getitem__), min(changes, key=changes.__getitem__)
    if changes[rose] > 5e-4 and changes[fell] < -5e-4:
        rivals = ": one explains the other away" * _rivals(case, rose, fell)
        return f"{latest} moves {move(rose)}, but {move(fell)}{rivals}."
    most = max(changes, key=lambda name: abs(changes[name]))
    if abs(changes[most]) <= 5e-4:
        return f"{latest} hardly moves the targets. Press f for its next state, or c to clear the findings."
    return f"{latest} moves {move(most)}. ▲ and ▼ show all that it moved; c clears the findings."


def _rivals(case: Case, one: str, other: str) -> bool:
    """Whether two variables can both cause an earlier finding, while the latest one follows only from the first."""
    network, (*earlier, latest) = case.beliefs.junction.network, case.beliefs.evidence
    if other in network.ancestors([latest]) or network.sizes[one] > 2 or network.sizes[other] > 2:
        return False
    return any({one, other} <= network.ancestors([name]) for name in earlier)


def state_columns(case: Case, table: Factor, index: int) -> list[str]:
    states, places = case.beliefs.junction.network.states, np.unravel_index(index, table.logs.shape)
    return [states[name][place] for name, place in zip(table.variables, places, strict=True)]


def _selected_gain(at: At) -> information.Gain:
    return at.run.case.gains[min(at.cursor("tests")[0], len(at.run.case.gains) - 1)]


def information_view(at: At) -> Layout:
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
            return [gain.test, None, bits_cell, source, clipped(", ".join(gain.through) or "none", 22)][column]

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
    return Column(tests, Pane("terms", f"The terms for {gain.test}, which add up to {gain.bits:.6f}", terms))


def information_caption(at: At) -> str:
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
