"""The `tree` view: build the junction tree, and then pass its messages one by one."""

import math
from collections.abc import Callable
from typing import Any

from inferlab.core.experiments.diagnosis import (
    ASSIGNED,
    DRAWN,
    ENTERED,
    JOINED,
    MORAL,
    TRIANGULATED,
    Construction,
)
from inferlab.core.networks.cliques import CliqueTree, Message
from inferlab.core.networks.factor import Factor
from inferlab.core.networks.graph import Edge, Graph
from inferlab.tui.figures import Cell, Column, Drawing, Grid, Layout, Lazy, Pane, Row, Span, Text, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs.diagnosis.beliefs import chance_of_findings, state_columns
from inferlab.tui.labs.diagnosis.explain import clique_name
from inferlab.tui.widgets import graph
from inferlab.tui.widgets.canvas import Canvas, clipped, window

At = Scene[Construction, int]
Columns = dict[str, Callable[[int], Any]]

_LEFT = 0.8  # the width of the left panes, beside that of the tables


def _edges(at: At) -> tuple[list[Edge], list[Edge], list[Edge]]:
    """The arrows, the edges that marry parents, and those that triangulate."""
    network = at.run.subject.network
    arrows = [(parent, child) for child, parents in network.parents.items() for parent in parents]
    moral = Graph((factor.variables for factor in at.run.junction.factors), network.sizes).edges()
    married = [(a, b) for a, b in moral if a not in network.parents[b] and b not in network.parents[a]]
    return arrows, married, [edge for step in at.run.junction.tree.steps for edge in step.fill]


def _conditional(at: At, name: str) -> str:
    parents = at.run.subject.network.parents[name]
    return f"P({name}{' | ' * bool(parents)}{', '.join(parents)})"


def _building(at: At) -> Layout:
    network, (arrows, married, fill) = at.run.subject.network, _edges(at)
    old, new = {DRAWN: (None, []), MORAL: (arrows, married), TRIANGULATED: (arrows + married, fill)}[at.state]
    if at.state == TRIANGULATED:
        rows = [
            [step.variable, ", ".join(step.neighbours), len(step.fill) or None] for step in at.run.junction.tree.steps
        ]
        side = Pane("steps", "The order of elimination", Grid(["remove", "its neighbours", "new"], rows))
    else:
        tables = [_conditional(at, name) for name in network.variables]
        side = Pane("steps", "The tables to multiply", Text(tables))
    title = [at.run.subject.title, "Moral graph; • is new", "Triangulated; • is new"][at.state]
    if (layout := graph.layout(network)) is None:
        sign, edges = ("→", arrows) if old is None else ("•••", new)
        return Row(Pane("graph", title, Text([f"{a} {sign} {b}" for a, b in edges] or ["No new edge."])), side)
    picture = graph.Picture(
        layout, lambda name, width, _: [Span(f" {clipped(name, width - 1)} ", "bold")], edges=old, added=new
    )
    return Row(Pane("graph", title, picture.drawing(), weight=1.2), side)


def _message(at: At) -> Message | None:
    return at.run.junction.tree.messages[at.state - ENTERED - 1] if at.state > ENTERED else None


def _branches(tree: CliqueTree) -> list[str]:
    """The lines to the left of each clique, in an outline of the tree."""
    youngest = {parent: clique for clique, parent in enumerate(tree.parents)}
    trunks: list[str] = []
    branches = []
    for clique, parent in enumerate(tree.parents):
        last = youngest[parent] == clique
        branches.append("" if parent is None else trunks[parent] + ("└" if last else "├"))
        trunks.append("" if parent is None else trunks[parent] + (" " if last else "│"))
    return branches


def _outline(at: At, follows: int) -> Pane:
    tree, message, branches = at.run.junction.tree, _message(at), _branches(at.run.junction.tree)
    marks = {message.source: Span("from", "warn bold"), message.target: Span("  to", "good bold")} if message else {}

    def paint(canvas: Canvas) -> None:
        shown = window(canvas.cursor[0], len(tree.cliques), canvas.height)
        for y, clique in enumerate(shown):
            x = canvas.put(5 * bool(message), y, branches[clique][-(canvas.width // 4) :], "dim")
            canvas.write(0, y, marks.get(clique, ""))
            x = canvas.put(x, y, clique_name(clique), canvas.mark(0, y, canvas.width, (clique, 0), None, "bold"))
            shared = tree.separators[clique]
            own = " ".join(name for name in tree.cliques[clique] if name not in shared)
            for text, role in ((f" {own}", ""), (f" [{' '.join(shared)}]" * bool(shared), "accent")):
                x = canvas.put(x, y, clipped(text, max(canvas.width - x, 0)), role)
        canvas.more = "↑" * (shown.start > 0) + "↓" * (shown.stop < len(tree.cliques))

    drawing = Drawing(paint, (len(tree.cliques), 1), size=(24, min(len(tree.cliques), 4)))
    return Pane("tree", "Cliques; [shared with parent]", drawing, weight=_LEFT, cursor=(follows, 0))


def _table(at: At, name: str, title: str, table: Factor, columns: Columns) -> Pane:
    """Names are cut short where that keeps every column in view."""
    states, free = at.run.subject.network.states, int(at.width / (1 + _LEFT)) - 4 - 10 * len(columns)
    widths = [max(map(len, (variable, *states[variable]))) for variable in table.variables]
    room = next((room for room in range(20, 3, -1) if sum(min(width, room) + 1 for width in widths) <= free), 3)

    def row(index: int) -> list[Any]:
        states = (Cell(state, clipped(state, room)) for state in state_columns(at.run.case, table, index))
        return [*states, *(entry(index) for entry in columns.values())]

    grid = Grid([*(clipped(variable, room) for variable in table.variables), *columns], Lazy(table.logs.size, row))
    return Pane(name, title, grid, cursor=(int(table.logs.argmax()), len(grid.columns) - 1))


def _entries(table: Factor, *key: Any) -> Callable[[int], Cell]:
    return lambda index: Cell(math.exp(table.logs.flat[index]), key=(*key, index))


def clique_table(at: At, name: str, clique: int) -> Pane:
    trace, step = at.run.case.trace, at.state

    def column(step: int) -> Callable[[int], Cell]:
        return _entries(trace.clique(clique, step), "clique", clique, trace.changed(clique, step))

    fresh = step > ASSIGNED and trace.changed(clique, step) == step
    columns = {"before": column(step - 1), "after": column(step)} if fresh else {"value": column(step)}
    if step == ASSIGNED:
        given = " ".join(_conditional(at, variable) for variable in trace.assigned[clique])
        traded = ", traded" * (at.run.settings.placement == "traded")
        title = f"{clique_name(clique)}{traded} = {given or '1, as it gets no table'}"
    else:
        title = f"{'Source ' * (name == 'source')}{clique_name(clique)}: {', '.join(trace.tree.cliques[clique])}"
    return _table(at, name, title, trace.clique(clique, step), columns)


def _separator(at: At, message: Message) -> Pane:
    trace, step = at.run.case.trace, at.state
    table, earlier = trace.separator(step), trace.earlier(step)
    old = _entries(trace.separator(earlier), "separator", earlier) if earlier else lambda index: 1
    title = f"Separator of {clique_name(message.source)} and {clique_name(message.target)}"
    return _table(at, "separator", title, table, {"old": old, "new": _entries(table, "separator", step)})


def _operations(at: At) -> Pane:
    tree, sent = at.run.junction.tree, max(at.state - ENTERED, 0)
    stretches = {"this step": (max(sent - 1, 0), sent), "so far": (0, sent), "in all": (0, len(tree.messages))}
    rows = []
    for label, (begin, end) in stretches.items():
        counts = tree.operations(slice(begin, end))
        rows.append([label, *counts, Cell(sum(counts), key=("operations", begin, end))])
    return Pane("operations", "Operations", Grid(["", "+", "/", "×", "total"], rows), weight=_LEFT)


def tree(at: At) -> Layout:
    if at.state < JOINED:
        return _building(at)
    case, message, shape = at.run.case, _message(at), at.run.junction.tree
    homes = [at.run.junction.homes[name] for name in case.beliefs.evidence] * (at.state == ENTERED)
    if at.state == ASSIGNED:
        homes = [case.trace.assigned.index(max(case.trace.assigned, key=len))]
    follows = message.target if message else next(iter(homes), 0)
    outline = _outline(at, follows)
    if at.state == JOINED:
        rows = [[clique_name(c), shape.entries[c], " ".join(names)] for c, names in enumerate(shape.cliques)]
        return Row(outline, Pane("clique", "Their tables", Grid(["clique", "entries", "variables"], rows)))
    table = clique_table(at, "clique", min(at.cursor("tree", (follows, 0))[0], len(shape.cliques) - 1))
    if message is None:
        return Row(outline, table)
    tables = Column(table, *[clique_table(at, "source", message.source)] * (at.height >= 24))
    lines = max(min(case.trace.separator(at.state).logs.size + 1, at.height // 4), 4 if at.height > 13 else 3)
    return Column(Row(outline, tables), Row(_operations(at), _separator(at, message), size=lines))


def tree_caption(at: At) -> str:
    case, shape, message = at.run.case, at.run.junction.tree, _message(at)
    if at.run.finished(at.state):
        return (
            f"Done: each clique is in proportion to its posterior. P(findings) = {chance_of_findings(case)}. x starts "
            f"from other potentials; marginals differ by {number(case.placement_gap, 1)}."
        )
    if message:
        source, target = clique_name(message.source), clique_name(message.target)
        if message.collecting:
            return (
                f"Collect, towards the root: sum {source} down to what it shares with {target}, and multiply that in. "
                "Enter opens any entry."
            )
        return (
            f"Distribute, back to the leaves: {target} is multiplied by new / old, so that what it told {source} is "
            "not counted twice."
        )
    if at.state in (MORAL, TRIANGULATED):
        count = len(_edges(at)[at.state])
        added = f"{count} new edge{'s' * (count != 1)}"
        if at.state == MORAL:
            return (
                "Moralise: join the parents of each child, since they share a table, and drop the directions. That "
                f"takes {added}."
            )
        return (
            "Triangulate: remove the variables one by one, joining each one's neighbours, so that no long loop lacks "
            f"a shortcut. That takes {added}."
        )
    findings = "Enter the findings: in one clique for each, entries that contradict it become 0."
    return {
        DRAWN: (
            "A junction tree gets every marginal in two passes, by grouping variables until no loop is left. Press n "
            "to build it."
        ),
        JOINED: (
            f"The {len(shape.cliques)} largest fully joined groups are the cliques. They form a tree in which the "
            "cliques that hold any one variable are all connected."
        ),
        ASSIGNED: (
            "Multiply each table into just one clique that holds its variables. Any start with the same product is "
            "valid: x shows another. Tab and ↓ browse the cliques."
        ),
        ENTERED: findings + " There are none yet: press w to write some." * (not case.beliefs.evidence),
    }[at.state]
