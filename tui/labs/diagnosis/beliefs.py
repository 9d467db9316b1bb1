"""The `beliefs` view: the network with its findings."""

from dataclasses import replace
from typing import Any

import numpy as np

from inferlab.core.experiments.diagnosis import Board, Case, Clinic
from inferlab.core.experiments.networks import matching
from inferlab.core.networks.factor import Factor
from inferlab.core.networks.network import Network, spelled
from inferlab.tui.figures import Bars, Cell, Column, Grid, Layout, Lazy, Line, Pane, Row, Span, Text, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs.diagnosis.explain import Numbers, conditional
from inferlab.tui.widgets import graph
from inferlab.tui.widgets.canvas import clipped
from inferlab.tui.widgets.grid import bar

At = Scene[Board, int]

_PRESENT = ("yes", "true", "present")
_NARROWEST_NODE = 13
_SIDE = 25
_DIAGNOSES = 12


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
    if name in case.beliefs.evidence:
        return 0.0
    state = shown_state(case, name)
    return case.beliefs.marginals[name][state] - case.before.marginals[name][state]


def _starred(case: Case, name: str) -> str:
    return f"★{name}" if name in case.targets else name


def _found(case: Case, name: str) -> str:
    """The shown state, after an equals sign if it was observed."""
    return f"= {shown_state(case, name)}" if name in case.beliefs.evidence else shown_state(case, name)


def _arrow(change: float) -> Span:
    return Span("▲", "warn") if change > 5e-4 else Span("▼", "good") if change < -5e-4 else Span(" ")


def _side(at: At) -> int:
    return min(max(at.width - 82, _SIDE), 40)


def drawable(network: Network, width: int) -> graph.Rows | None:
    """The graph's layout, if it fits a pane this wide."""
    rows = graph.layout(network)
    return rows if rows and rows.widest * _NARROWEST_NODE <= width else None


def _rows(at: At) -> graph.Rows | None:
    """The graph's layout, if it is to be drawn and not listed."""
    return None if at.run.settings.search else drawable(at.run.subject.network, at.width - _side(at) - 8)


def chosen(at: At) -> str | None:
    """The variable under the cursor of the network pane."""
    if rows := _rows(at):
        return rows.at(at.cursor("network"))
    names = matching(at.run.subject.network.variables, at.run.settings.search)
    return names[min(at.cursor("network")[0], len(names) - 1)] if names else None


def drawn(case: Case, rows: graph.Rows) -> graph.Picture:
    def label(name: str, width: int, glyphs: str) -> list[Line]:
        state, starred = shown_state(case, name), _starred(case, name)
        if name in case.beliefs.evidence:
            return [Span(clipped(starred, width), "bold"), Span(clipped(f" = {state} ", width), "accent reverse")]
        chance, room = case.beliefs.marginals[name][state], width - 6
        title = clipped(starred, width - min(len(state), 4) - 1)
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


def _listed(case: Case, names: list[str], bar_width: int) -> Grid:
    def row(place: int) -> list[Any]:
        name = names[place]
        state, change = shown_state(case, name), _change(case, name)
        belief, arrow, seen = _belief(case, name, state), _arrow(change), name in case.beliefs.evidence
        return [
            Cell(name, _starred(case, name), key=belief.key),
            Cell(state, clipped(_found(case, name), 10), "accent reverse" if seen else "", belief.key),
            belief,
            Cell(bar(belief.value, bar_width, "block").ljust(bar_width), role="s0", key=belief.key),
            Cell(arrow.text, role=arrow.role, key=belief.key),
        ]

    return Grid(["variable", "state", "P", "", ""], Lazy(len(names), row))


def _neighbours(case: Case, name: str) -> Pane:
    network = case.beliefs.junction.network
    rows: list[list[Any]] = [[f"  {state}", _belief(case, name, state)] for state in network.states[name]]
    for sign, others in (("←", network.parents[name]), ("→", network.children[name])):
        for other in others:
            rows.append([f"{sign} {other} {_found(case, other)}", _belief(case, other, shown_state(case, other))])
    lines: list[Line] = [
        [Span(percent(cell.value).rjust(5), key=cell.key), " ", clipped(text, 40)] for text, cell in rows
    ]
    return Pane("neighbours", f"{name}: ← parents, → children", Text(lines))


def _own_table(case: Case, name: str) -> Pane:
    """The numbers that the network gives for one variable, with a row for each state of its parents."""
    network = case.beliefs.junction.network
    (table,), parents, states = network.factors[name], network.parents[name], network.states[name]

    def row(place: int) -> list[Any]:
        entries = range(place * len(states), (place + 1) * len(states))
        chances = (Cell(float(np.exp(table.logs.flat[index])), key=("table", name, index)) for index in entries)
        return [*state_columns(case, table, entries[0])[:-1], *chances]

    grid = Grid([*parents, *states], Lazy(table.logs.size // len(states), row))
    return Pane("table", conditional(name, parents), grid)


def diagnoses(run: Clinic[Any], case: Case, truth: int | None = None) -> Pane:
    """The likeliest joint states of the targets; `truth` is the place of the one to tick."""
    table = case.diagnoses
    chances, ranked = table.values.ravel(), np.argsort(-table.logs.ravel(), kind="stable")[:_DIAGNOSES].tolist()
    if truth is not None and truth not in ranked:
        ranked.append(truth)
    lines = []
    for index in ranked:
        name = unusual(run, dict(zip(case.targets, state_columns(case, table, index), strict=True)))
        chance = Span(percent(chances[index]).rjust(6), key=("joint", case.targets, index))
        lines.append([chance, Span(f" ✓ {name}", "good bold") if index == truth else f"  {name}"])
    title = "Likeliest diagnoses" if truth is None else "Likeliest diagnoses; ✓ is the truth"
    return Pane("diagnoses", title, Text(lines))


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
    return Pane("summary", "All together", Text(lines), size=5)


def beliefs(at: At) -> Layout:
    case, search, title = at.run.case, at.run.settings.search, f"{at.run.subject.title}; ★ marks a target"
    if (name := chosen(at)) is None:
        return Pane("network", title, Text([f"No variable's name holds {search!r}. Press / to search again."]))
    side, tall = [ranking(case), _summary(at)], at.height >= 26
    if rows := _rows(at):
        if at.height >= 20:
            side[:1] = replace(side[0], size=min(max(len(case.tests), 2), 6)), _own_table(case, name)
        if tall and _side(at) > _SIDE:
            side[1:2] = replace(side[1], size=5), diagnoses(at.run, case)
        return Row(Pane("network", title, drawn(case, rows).drawing()), Column(*side, size=_side(at)))
    names = matching(at.run.subject.network.variables, search)
    grid = _listed(case, names, bar_width=max(at.width // 4 - 14, 6))
    listed = Pane("network", f"Names that hold {search!r}" if search else title, grid, weight=1.3)
    near = [_neighbours(case, name), _own_table(case, name)] if tall else [_neighbours(case, name)]
    return Row(listed, Column(*near, *side))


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
        rivals = ": one explains the other away" if _rivals(case, rose, fell) else ""
        return f"{latest} moves {move(rose)}, but {move(fell)}{rivals}."
    most = max(changes, key=lambda name: abs(changes[name]))
    if abs(changes[most]) <= 5e-4:
        return f"{latest} hardly moves the unseen targets. Press f for its next state, or c to clear the findings."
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
