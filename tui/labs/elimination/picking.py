"""The `pick` view: the graph, and what eliminating each variable does to it."""

import itertools
from collections.abc import Sequence

from inferlab.core.experiments.elimination import Picking
from inferlab.core.experiments.networks import matching
from inferlab.core.io.wording import counted
from inferlab.core.networks.factor import Scope
from inferlab.core.networks.graph import Step, entries
from inferlab.tui.figures import (
    Cell,
    Column,
    Grid,
    Key,
    Layout,
    Line,
    Pane,
    Row,
    Span,
    Text,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.widgets import graph
from inferlab.tui.widgets.canvas import clipped

At = Scene[Picking, Scope]


def count_cell(count: int, key: Key | None = None) -> Cell:
    return Cell(count, number(count if count < 10**7 else float(count), 3), key=key)


def done(at: At) -> Sequence[Step]:
    return at.run.plan(at.state).steps[: len(at.state)]


def cost_so_far(at: At) -> int:
    return sum(step.entries for step in done(at))


def fate_of(at: At, name: str) -> str:
    """Why a variable cannot be picked; nothing if it can."""
    if name == at.run.query or name in at.run.evidence:
        return "asked about" if name == at.run.query else "observed"
    if name in at.state:
        return "already eliminated"
    return "" if name in at.run.plan(at.state).order else "pruned"


def _rows(at: At) -> graph.Rows | None:
    """The graph's layout, if it is to be drawn and not listed."""
    length = at.run.settings.length
    if at.run.settings.search or at.run.model is None:
        return None if at.run.settings.search else graph.layout(at.run.subject.network)
    rows = [[f"{letter}{t}" for t in range(1, length + 1)] for letter in "XO"]
    return graph.Rows(rows) if 5 * length <= at.width - 4 else None


def _drawn(at: At, rows: graph.Rows) -> Pane:
    def label(name: str, width: int, glyphs: str) -> list[Line]:
        looks = {"": (" {} ", "bold"), "asked about": ("★{} ", "accent bold"), "observed": ("[{}]", "dim")}
        form, role = looks.get(fate_of(at, name), ("✗{}", "dim"))
        return [Span(form.format(clipped(name, max(width - 1, 3))), role)]

    edges, fill = at.run.graph(at.state).edges(), {edge for step in done(at) for edge in step.fill}
    old, new = [edge for edge in edges if edge not in fill], [edge for edge in edges if edge in fill]
    picture = graph.Picture(
        rows, label, lambda name: ("table", name), edges=old, added=new, margin=4 if at.run.model else 0
    )
    title = "★ asked, [seen], ✗ gone, • fill-in"
    upcoming = at.run.plan(at.state).order[len(at.state) :]
    return Pane("graph", title, picture.drawing(), weight=1.5, cursor=rows.place([*upcoming, at.run.query][0]))


def _listed(at: At, name: str, width: int) -> Pane:
    left, search = at.run.graph(at.state), at.run.settings.search
    names = [other for other in matching(left.in_order(left.neighbours), search) if other != at.run.query]
    if not names:
        empty = f"No variable left has {search!r} in its name. Press / to search again." if search else "None."
        return Pane(name, "Left to eliminate", Text([empty]))
    rows = [
        [
            Cell(step.variable, key=("table", step.variable)),
            count_cell(step.entries, ("table", step.variable)),
            len(step.fill),
            clipped(" ".join(step.neighbours), width),
        ]
        for step in map(left.preview, names)
    ]
    upcoming = at.run.plan(at.state).order[len(at.state)]
    grid = Grid(["variable", "entries", "fill-in", "neighbours"], rows)
    cursor = names.index(upcoming) if upcoming in names else 0
    return Pane(name, f"{at.run.subject.title}: left to eliminate", grid, weight=1.2, cursor=(cursor, 0))


def pick(at: At) -> Layout:
    sizes, rows = at.run.subject.network.sizes, _rows(at)
    scopes = [scope for scope in at.run.scopes(at.state) if scope]
    newest = done(at)[-1].neighbours if at.state else None
    factors: list[Line] = [
        Span(
            f"{count_cell(entries(scope, sizes)).shown:>5}  {clipped(' '.join(scope), at.width // 2 - 12)}",
            "warn bold" if scope is newest else "",
        )
        for scope in scopes
    ]
    totals = itertools.accumulate(step.entries for step in done(at))
    steps = [
        [
            step.variable,
            count_cell(step.entries, ("table", step.variable)),
            len(step.fill),
            count_cell(total, ("cost", "yours", count)),
        ]
        for count, (step, total) in enumerate(zip(done(at), totals, strict=True), start=1)
    ]
    record = Grid(["removed", "entries", "fill-in", "cost"], steps) if steps else Text(["Press x or n."])
    lists = (
        Pane("factors", f"{len(scopes)} factors: entries, scope", Text(factors)),
        Pane("steps", "Tables built", record, cursor=(max(len(steps) - 1, 0), 3)),
    )
    if rows is None:
        return Column(_listed(at, "graph", at.width // 2), Row(*lists))
    roomy = at.width >= 110 and at.height >= 24
    if len(rows.slots) > 2:
        if roomy:
            return Row(_drawn(at, rows), Column(_listed(at, "choices", 20), *lists, size=51))
        return Row(_drawn(at, rows), Column(*lists, size=32))
    if roomy:
        below = Row(Row(_listed(at, "choices", 20), size=46), *lists)
        return Column(Row(_drawn(at, rows), size=11), below)
    return Column(_drawn(at, rows), Row(*lists))


def pick_caption(at: At) -> str:
    query, spent = clipped(at.run.query, 16), count_cell(cost_so_far(at)).shown
    if at.run.finished(at.state):
        best = at.run.rivals(at.state)["min-fill"].cost
        return (
            f"Only {query} is left, so its factors give the answer. Your order cost {spent} entries, and min-fill "
            f"costs {count_cell(best).shown}. Press 2 to compare, or r to try again."
        )
    if not at.state:
        given = "the even O's" if at.run.model and not at.run.settings.findings else "the findings"
        return (
            f"To find P({query} | {given}), sum out the rest one at a time. Arrows choose a variable and x eliminates "
            "it; n takes the suggested one."
        )
    step = done(at)[-1]
    fill = counted(len(step.fill), "fill-in edge")
    return (
        f"{clipped(step.variable, 16)} took a table of {count_cell(step.entries).shown} entries, over itself and its "
        f"neighbours. They now share one factor, which adds {fill}. Cost so far: {spent}."
    )
