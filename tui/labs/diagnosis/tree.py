"""The `tree` view: build the junction tree, and then pass its messages one by one."""

import math
from collections.abc import Callable
from dataclasses import replace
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
from inferlab.core.io.wording import counted
from inferlab.core.networks.cliques import CliqueTree, Message
from inferlab.core.networks.factor import Factor
from inferlab.core.networks.graph import Edge, Graph
from inferlab.tui.figures import Cell, Column, Drawing, Grid, Layout, Lazy, Line, Pane, Row, Span, Text, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs.diagnosis.beliefs import chance_of_findings, state_columns
from inferlab.tui.labs.diagnosis.explain import clique_name, conditional
from inferlab.tui.widgets import graph
from inferlab.tui.widgets.canvas import Canvas, clipped, window

At = Scene[Construction, int]
Columns = dict[str, Callable[[int], Any]]

_LEFT = 0.8  # the width of the left panes, beside that of the tables
_STAGES = ("network", "moralise", "triangulate", "join", "assign", "findings", "collect", "distribute")


def _edges(at: At) -> tuple[list[Edge], list[Edge], list[Edge]]:
    """The arrows, the edges that marry parents, and those that triangulate."""
    network = at.run.subject.network
    arrows = [(parent, child) for child, parents in network.parents.items() for parent in parents]
    moral = Graph((factor.variables for factor in at.run.junction.factors), network.sizes).edges()
    married = [(a, b) for a, b in moral if a not in network.parents[b] and b not in network.parents[a]]
    return arrows, married, [edge for step in at.run.junction.tree.steps for edge in step.fill]


def _conditional(at: At, name: str) -> str:
    return conditional(name, at.run.subject.network.parents[name])


def _stages(at: At) -> Pane:
    half = ENTERED + len(at.run.junction.tree.messages) // 2
    now = at.state if at.state <= ENTERED else ENTERED + 1 if at.state <= half else ENTERED + 2
    line = [Span(f"✓ {stage}   ", "good") for stage in _STAGES[:now]]
    line += [
        Span(f"▶ {_STAGES[now]}   ", "accent bold"),
        *(Span(f"  {stage}   ", "dim") for stage in _STAGES[now + 1 :]),
    ]
    return Pane("stages", "The stages", Text([line]), size=1)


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
    return Row(Pane("graph", title, picture.drawing(), weight=1.2 if at.width < 100 else 2), side)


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
            x = canvas.put(5 if message else 0, y, branches[clique][-(canvas.width // 4) :], "dim")
            canvas.write(0, y, marks.get(clique, ""))
            x = canvas.put(x, y, clique_name(clique), canvas.mark(0, y, canvas.width, (clique, 0), None, "bold"))
            shared = tree.separators[clique]
            own = " ".join(name for name in tree.cliques[clique] if name not in shared)
            for text, role in ((f" {own}", ""), (f" [{' '.join(shared)}]" if shared else "", "accent")):
                x = canvas.put(x, y, clipped(text, max(canvas.width - x, 0)), role)
        canvas.point_to_rest(shown, len(tree.cliques))

    drawing = Drawing(paint, (len(tree.cliques), 1), size=(24, min(len(tree.cliques), 4)))
    return Pane("tree", "Cliques; [shared with parent]", drawing, weight=_LEFT, cursor=(follows, 0))


def _drawable(at: At) -> graph.Rows | None:
    """The tree's layout, if there is room to draw it above the tables."""
    parents = at.run.junction.tree.parents
    if at.width < 110 or len(parents) > 12:
        return None
    rows = graph.forest({clique_name(c): None if up is None else clique_name(up) for c, up in enumerate(parents)})
    return rows if 4 * len(rows.slots) + 13 <= at.height and 20 * rows.widest <= at.width else None


def _drawn(at: At, rows: graph.Rows, follows: int) -> Pane:
    tree, message = at.run.junction.tree, _message(at)
    numbers = {clique_name(clique): clique for clique in range(len(tree.cliques))}
    marks = {message.source: ("from ", "warn bold"), message.target: ("to ", "good bold")} if message else {}

    def label(name: str, width: int, glyphs: str) -> list[Line]:
        clique = numbers[name]
        (word, role), shared = marks.get(clique, ("", "bold")), tree.separators[clique]
        own = clipped(" ".join(variable for variable in tree.cliques[clique] if variable not in shared), width)
        below = [Span(own), Span(clipped(f" [{' '.join(shared)}]", width - len(own)), "accent") if shared else ""]
        return [Span(f" {word}{name} ", role), below]

    ends = sorted((message.source, message.target)) if message else []
    live = [edge for edge in rows.routes if [numbers[name] for name in edge] == ends]
    picture = graph.Picture(rows, label, height=2, edges=[e for e in rows.routes if e not in live], added=live)
    cursor = rows.place(clique_name(follows))
    return Pane("drawn", "The tree of cliques; [shared with parent]", picture.drawing(), cursor=cursor)


def _table(at: At, name: str, title: str, table: Factor, columns: Columns, width: int) -> Pane:
    """Names are cut short where that keeps every column in view."""
    states, free = at.run.subject.network.states, width - 4 - 9 * len(columns)
    widths = [max(map(len, (variable, *states[variable]))) for variable in table.variables]
    room = next((room for room in range(20, 3, -1) if sum(min(width, room) + 1 for width in widths) <= free), 3)

    def row(index: int) -> list[Any]:
        states = (Cell(state, clipped(state, room)) for state in state_columns(at.run.case, table, index))
        return [*states, *(entry(index) for entry in columns.values())]

    grid = Grid([*(clipped(variable, room) for variable in table.variables), *columns], Lazy(table.logs.size, row))
    return Pane(name, title, grid, cursor=(int(table.logs.argmax()), len(grid.columns) - 1))


def _entries(table: Factor, *key: Any) -> Callable[[int], Cell]:
    return lambda index: Cell(math.exp(table.logs.flat[index]), key=(*key, index))


def clique_table(at: At, name: str, clique: int, width: int) -> Pane:
    trace, step = at.run.case.trace, at.state

    def column(step: int) -> Callable[[int], Cell]:
        return _entries(trace.clique(clique, step), "clique", clique, trace.changed(clique, step))

    fresh = step > ASSIGNED and trace.changed(clique, step) == step
    columns = {"before": column(step - 1), "after": column(step)} if fresh else {"value": column(step)}
    if step == ASSIGNED:
        given = " ".join(_conditional(at, variable) for variable in trace.assigned[clique])
        traded = ", traded" if at.run.settings.placement == "traded" else ""
        title = f"{clique_name(clique)}{traded} = {given or '1, as it gets no table'}"
    else:
        title = f"{clique_name(clique)}: {', '.join(trace.tree.cliques[clique])}"
        title = f"Source {title}" if name == "source" else title
    return _table(at, name, title, trace.clique(clique, step), columns, width)


def _separator(at: At, message: Message, width: int) -> Pane:
    trace, step = at.run.case.trace, at.state
    table, earlier = trace.separator(step), trace.earlier(step)
    old = _entries(trace.separator(earlier), "separator", earlier) if earlier else lambda index: 1
    title = f"Separator of {clique_name(message.source)} and {clique_name(message.target)}"
    return _table(at, "separator", title, table, {"old": old, "new": _entries(table, "separator", step)}, width)


def _operations(at: At) -> Pane:
    tree, sent = at.run.junction.tree, max(at.state - ENTERED, 0)
    stretches = {"this step": (max(sent - 1, 0), sent), "so far": (0, sent), "in all": (0, len(tree.messages))}
    rows = []
    for label, (begin, end) in stretches.items():
        counts = tree.operations(slice(begin, end))
        rows.append([label, *counts, Cell(sum(counts), key=("operations", begin, end))])
    return Pane("operations", "Operations", Grid(["", "+", "/", "×", "total"], rows), weight=_LEFT)


def _followed(at: At) -> int:
    """The clique in which this step shows best."""
    case = at.run.case
    if message := _message(at):
        return message.target
    if at.state == ASSIGNED:
        return case.trace.assigned.index(max(case.trace.assigned, key=len))
    if at.state == ENTERED and case.beliefs.evidence:
        return at.run.junction.homes[next(iter(case.beliefs.evidence))]
    return 0


def _cliques(at: At) -> Pane:
    shape = at.run.junction.tree
    rows = [[clique_name(c), shape.entries[c], " ".join(names)] for c, names in enumerate(shape.cliques)]
    return Pane("clique", "Their tables", Grid(["clique", "entries", "variables"], rows))


def _with_picture(at: At, rows: graph.Rows) -> Layout:
    """A message reads from left to right: its source, the separator, and its target."""
    message, follows, third = _message(at), _followed(at), at.width // 3
    chosen = rows.at(at.cursor("drawn", rows.place(clique_name(follows))))
    clique = next(c for c in range(len(at.run.junction.tree.cliques)) if clique_name(c) == chosen)
    below: list[Layout]
    if at.state == JOINED:
        below = [_cliques(at)]
    elif message is None:
        below = [clique_table(at, "clique", clique, at.width // 2), replace(_cliques(at), name="cliques")]
    else:
        between = Column(_separator(at, message, third), replace(_operations(at), size=4))
        source, target = (
            clique_table(at, "source", message.source, third),
            clique_table(at, "clique", clique, third + 4),
        )
        below = [source, between, replace(target, weight=1.15)]
    return Column(_drawn(at, rows, follows), Row(*below, size=max(at.height - 21, 9)))


def _stage(at: At) -> Layout:
    if at.state < JOINED:
        return _building(at)
    if rows := _drawable(at):
        return _with_picture(at, rows)
    message, follows, width = _message(at), _followed(at), int(at.width / (1 + _LEFT))
    outline = _outline(at, follows)
    if at.state == JOINED:
        return Row(outline, _cliques(at))
    chosen = min(at.cursor("tree", (follows, 0))[0], len(at.run.junction.tree.cliques) - 1)
    tables = [clique_table(at, "clique", chosen, width)]
    if message is None:
        return Row(outline, *tables)
    if at.height >= 24:
        tables.append(clique_table(at, "source", message.source, width))
    lines = max(min(at.run.case.trace.separator(at.state).logs.size + 1, at.height // 4), 4 if at.height > 13 else 3)
    return Column(Row(outline, Column(*tables)), Row(_operations(at), _separator(at, message, width), size=lines))


def tree(at: At) -> Layout:
    return Column(_stage(at), _stages(at)) if at.width >= 110 and at.height >= 28 else _stage(at)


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
        added = counted(len(_edges(at)[at.state]), "new edge")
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
        ENTERED: findings if case.beliefs.evidence else f"{findings} There are none yet: press w to write some.",
    }[at.state]
