"""The `elimination` lab: the same question costs linear or exponential time, by the order of elimination."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.experiments.elimination import CURVES, PRESETS, Growth, Picking, Settings
from inferlab.core.experiments.networks import matching
from inferlab.core.networks.factor import Scope
from inferlab.core.networks.graph import Step, entries
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Line,
    Pane,
    Row,
    Section,
    Series,
    Span,
    Term,
    Text,
    joined,
    number,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View, next_preset
from inferlab.tui.session import Session
from inferlab.tui.widgets import graph
from inferlab.tui.widgets.canvas import clipped

At = Scene[Picking, Scope]
Growing = Scene[Growth, int]


def _count(count: int, key: Key | None = None) -> Cell:
    return Cell(count, number(count if count < 10**7 else float(count), 3), key=key)


def _done(at: At) -> Sequence[Step]:
    return at.run.plan(at.state).steps[: len(at.state)]


def _cost(at: At) -> int:
    return sum(step.entries for step in _done(at))


def _fate(at: At, name: str) -> str:
    """Why a variable cannot be picked; nothing if it can."""
    if name == at.run.query or name in at.run.evidence:
        return "asked about" if name == at.run.query else "observed"
    return "already eliminated" if name in at.state else "pruned" * (name not in at.run.plan(at.state).order)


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
        form, role = looks.get(_fate(at, name), ("✗{}", "dim"))
        return [Span(form.format(clipped(name, max(width - 1, 3))), role)]

    edges, fill = at.run.graph(at.state).edges(), {edge for step in _done(at) for edge in step.fill}
    old, new = [edge for edge in edges if edge not in fill], [edge for edge in edges if edge in fill]
    picture = graph.Picture(
        rows, label, lambda name: ("table", name), edges=old, added=new, margin=4 * bool(at.run.model)
    )
    title = "★ asked, [seen], ✗ gone, • fill-in"
    upcoming = at.run.plan(at.state).order[len(at.state) :]
    return Pane("graph", title, picture.drawing(), weight=1.5, cursor=rows.place([*upcoming, at.run.query][0]))


def _listed(at: At) -> Pane:
    left, search = at.run.graph(at.state), at.run.settings.search
    names = [name for name in matching(left.in_order(left.neighbours), search) if name != at.run.query]
    if not names:
        empty = f"No variable left has {search!r} in its name. Press / to search again." if search else "None."
        return Pane("graph", "Left to eliminate", Text([empty]), size=2)
    rows = [
        [
            Cell(step.variable, key=("table", step.variable)),
            _count(step.entries, ("table", step.variable)),
            len(step.fill),
            clipped(" ".join(step.neighbours), at.width // 2),
        ]
        for step in map(left.preview, names)
    ]
    upcoming = at.run.plan(at.state).order[len(at.state)]
    grid, cursor = (
        Grid(["variable", "entries", "fill-in", "neighbours"], rows),
        names.index(upcoming) if upcoming in names else 0,
    )
    return Pane("graph", f"{at.run.subject.title}: left to eliminate", grid, weight=1.2, cursor=(cursor, 0))


def pick(at: At) -> Layout:
    sizes, rows = at.run.subject.network.sizes, _rows(at)
    scopes = [scope for scope in at.run.scopes(at.state) if scope]
    newest = _done(at)[-1].neighbours if at.state else None
    factors: list[Line] = [
        Span(
            f"{_count(entries(scope, sizes)).shown:>5}  {clipped(' '.join(scope), at.width // 2 - 12)}",
            "warn bold" * (scope is newest),
        )
        for scope in scopes
    ]
    totals = itertools.accumulate(step.entries for step in _done(at))
    steps = [
        [
            step.variable,
            _count(step.entries, ("table", step.variable)),
            len(step.fill),
            _count(total, ("cost", "yours", count)),
        ]
        for count, (step, total) in enumerate(zip(_done(at), totals, strict=True), start=1)
    ]
    record = Grid(["removed", "entries", "fill-in", "cost"], steps) if steps else Text(["Press x or n."])
    lists = (
        Pane("factors", f"{len(scopes)} factors: entries, scope", Text(factors)),
        Pane("steps", "Tables built", record, cursor=(max(len(steps) - 1, 0), 3)),
    )
    if rows and len(rows.slots) > 2:
        return Row(_drawn(at, rows), Column(*lists, size=32))
    return Column(_drawn(at, rows) if rows else _listed(at), Row(*lists))


def pick_caption(at: At) -> str:
    query = clipped(at.run.query, 16)
    if at.run.finished(at.state):
        best = at.run.rivals(at.state)["min-fill"].cost
        return (
            f"Only {query} is left, so its factors give the answer. Your order cost {_count(_cost(at)).shown} entries, "
            f"and min-fill costs {_count(best).shown}. Press 2 to compare, or r to try again."
        )
    if not at.state:
        given = "the even O's" if at.run.model and not at.run.settings.findings else "the findings"
        return (
            f"To find P({query} | {given}), sum out the rest one at a time. Arrows choose a variable and x eliminates "
            "it; n takes the suggested one."
        )
    step = _done(at)[-1]
    fill = f"{len(step.fill)} fill-in edge{'s' * (len(step.fill) != 1)}"
    return (
        f"{clipped(step.variable, 16)} took a table of {_count(step.entries).shown} entries, over itself and its "
        f"neighbours. They now share one factor, which adds {fill}. Cost so far: {_count(_cost(at)).shown}."
    )


def score(at: At) -> Layout:
    run, rivals = at.run, at.run.rivals(at.state)
    least, rows, series = max(rivals["min-fill"].cost, 1), [], []
    for name, plan in rivals.items():
        answer = run.answer(plan)
        chance = Cell(None, "not run", "dim") if answer is None else Cell(answer[0], f"{answer[0]:.9f}")
        cost = _count(plan.cost, ("cost", name, len(plan.steps)))
        rows.append([name, cost, Cell(plan.cost / least, number(plan.cost / least, 3)), _count(plan.largest), chance])
        sizes = [float(step.entries) for step in plan.steps]
        turns = np.arange(1, len(sizes) + 1)
        if name == "yours":
            series.append(Series(turns, sizes, name, kind="points", marker="●"))
        elif name == "min-fill":
            series.insert(0, Series(turns, sizes, name))
    if run.by_trellis is not None:
        rows.append(["forward-backward", None, None, None, Cell(run.by_trellis[0], f"{run.by_trellis[0]:.9f}")])
    asked = clipped(f"{run.query}={run.subject.network.states[run.query][0]}", 18)
    table = Grid(["order", "cost", "× min-fill", "largest", f"P({asked})"], rows)
    top = max(rivals[name].largest for name in ("yours", "min-fill"))
    chart = Chart(series, "step", "entries", y_range=(1, max(2.0 * top, 10)), log_y=True)
    title = "Cost is the entries of all tables built" + "; simulated observations" * bool(
        run.model and not run.settings.findings
    )
    return Column(
        Pane("orders", title, table, size=len(rows) + 1), Pane("sizes", "The table built at each step", chart)
    )


def score_caption(at: At) -> str:
    rivals = at.run.rivals(at.state)
    ratio = number(rivals["yours"].cost / max(rivals["min-fill"].cost, 1), 3)
    rest = ", finished as n would finish it," * (not at.run.finished(at.state))
    verdict = "the same as" if rivals["yours"].cost == rivals["min-fill"].cost else f"{ratio} times as much as"
    return f"Your order{rest} costs {verdict} min-fill. The order changes the cost, and never the answer."


def growth(at: Growing) -> Layout:
    records, longest = at.run.records[: at.state + 1], at.run.settings.longest
    lengths, marker = [record.length for record in records], None if at.state else "●"
    series = [Series(lengths, [float(sum(r.tables[name])) for r in records], name, marker=marker) for name in CURVES]
    top = 10.0 * float(at.run.settings.states) ** (longest // 2 + 2)
    chart = Chart(series[:2], "length T", "cost in entries", x_range=(0, longest), y_range=(1, top), log_y=True)
    rows = [
        [record.length, *(_count(sum(record.tables[name]), ("growth", name, place)) for name in CURVES)]
        for place, record in enumerate(records)
    ]
    table = Pane("costs", "Predicted, with no table built", Grid(["T", *CURVES], rows), size=4, cursor=(at.state, 2))
    return Column(Pane("growth", "The cost of P(O1 | the even O's), on a log scale", chart), table)


def growth_caption(at: Growing) -> str:
    record = at.run.records[at.state]
    first, last, _ = (_count(sum(tables)).shown for tables in record.tables.values())
    return (
        f"At T = {record.length}, taking the unseen O's first costs {first}. Leaving them till after the X's ties "
        f"them all into one table, and costs {last} unless they are pruned."
    )


def _sum(name: str, terms: Sequence[Term]) -> Explanation:
    meaning = "The entries of every table built. Each is multiplied together and then added up, so time follows this."
    return Explanation(
        name, sum(term.value for term in terms), meaning, "Σ over steps of the table's entries", joined(" + ", terms)
    )


def _explain(at: At, key: Any) -> Explanation:
    if key[0] == "cost":
        steps, mine = at.run.rivals(at.state)[key[1]].steps[: key[2]], len(at.state) * (key[1] == "yours")
        terms = [
            Term(
                f"the table of {step.variable}", float(step.entries), ("table", step.variable) if place < mine else None
            )
            for place, step in enumerate(steps)
        ]
        return _sum("cost", terms)
    name, sizes = key[1], at.run.subject.network.sizes
    if name in at.state:
        step, verb = _done(at)[at.state.index(name)], "built"
    elif fate := _fate(at, name):
        return Explanation(f"entries for {name}", 0, f"{name} is {fate}, so no table is built to eliminate it.")
    else:
        step, verb = at.run.graph(at.state).preview(name), "now would build"
    meaning = f"Eliminating {name} {verb} a table over {', '.join(step.scope)}."
    parts = joined(" × ", [Term(f"states of {other}", sizes[other]) for other in step.scope])
    return Explanation(f"entries for {name}", float(step.entries), meaning, "Π of their numbers of states", parts)


def _explain_growth(at: Growing, key: Any) -> Explanation:
    record = at.run.records[key[2]]
    terms = [
        Term(f"the table of step {count}", float(size)) for count, size in enumerate(record.tables[key[1]], start=1)
    ]
    return _sum(f"cost at T = {record.length}", terms)


def _eliminate(at: At) -> Change:
    if at.run.finished(at.state):
        raise InputError("nothing is left to eliminate; r starts again")
    if at.focus != "graph" or not at.selected:
        raise InputError("first put the cursor on a variable's name: Tab and the arrows go there")
    name = str(at.selected[1])
    if fate := _fate(at, name):
        raise InputError(f"that variable is {fate}; choose another")
    return Change((*at.state, name), play=False)


def _next_preset(at: Scene[Any, Any]) -> Change:
    return next_preset(at.run.settings, dict(list(PRESETS.items())[: 3 if at.run.inputs.file else None]))


def _prune(at: At) -> Change:
    prune = not at.run.settings.prune
    return Change(settings={"prune": prune}, message=f"Pruning is {'on' if prune else 'off'}.")


def _values(at: At) -> dict[str, Any]:
    rivals, left = at.run.rivals(at.state), at.run.graph(at.state)
    return {
        "eliminated": at.state,
        "cost": _cost(at),
        "next_entries": {name: left.preview(name).entries for name in left.neighbours},
        "tables": {name: [step.entries for step in plan.steps] for name, plan in rivals.items()},
        "costs": {name: plan.cost for name, plan in rivals.items()},
        "answers": {name: at.run.answer(plan) for name, plan in rivals.items()},
    }


def _growth_values(at: Growing) -> dict[str, Any]:
    records = at.run.records[: at.state + 1]
    costs = {name: [sum(record.tables[name]) for record in records] for name in CURVES}
    return {"lengths": [record.length for record in records], "costs": costs}


def _report(session: Session) -> Iterator[Section]:
    shape = {name: getattr(session.settings, name) for name in ("length", "states", "seed")}
    texts = {
        "linear": (
            "A linear order",
            "First sum out each unseen O, which touches only its own X; then the X's from the far end, each of which "
            "has one neighbour left. No table has more than K² entries, so the cost is O(T K²).",
        ),
        "exponential": (
            "An exponential order",
            "Sum out X1, X2, ... before any unseen O. Each X passes all its neighbours on to the next, so the odd O's "
            "pile up in one table, of more than K^(T/2) entries. Pruning the unseen O's first would hide this.",
        ),
    }
    for preset, (title, text) in texts.items():
        hmm = Session(session.lab, {"preset": preset, **shape}, progress=session.progress)
        at = hmm.finish("pick")
        plan = at.run.plan(at.state)
        measured = (
            f"The question is P(O1 | O2, O4, ...). With T = {shape['length']} and K = {shape['states']} the order is "
            f"{', '.join(plan.order)}. It costs {plan.cost:,} entries, and its largest table has {plan.largest:,}."
        )
        steps = [
            [step.variable, " ".join(step.neighbours), _count(step.entries), len(step.fill)] for step in plan.steps
        ]
        grid = Grid(["removed", "neighbours", "entries", "fill-in"], steps)
        yield Section(title, f"{text}\n\n{measured}", [Pane("steps", "Tables built", grid)])
    yield session.section("growth")
    yield session.section("score")


_PICKING = Timeline(
    Picking,
    "step",
    speeds=(1, 3, 10, FLAT_OUT),
    speed=1,
    autoplay=False,
    values=_values,
    explain=_explain,
    actions=(
        Action("eliminate", "x", "eliminate", "Eliminate the variable under the cursor", _eliminate, views=["pick"]),
        Action("preset", "p", "preset", "Go to the next example", _next_preset),
        Action("prune", "u", "prune", "Drop the variables that cannot matter first, or stop", _prune),
        Action("write", "w", "", "Write an order, or name one", edits="order"),
        Action("search", "/", "", "List the variables whose names hold some text", edits="search", views=["pick"]),
    ),
)
_GROWTH = Timeline(Growth, "step", values=_growth_values, explain=_explain_growth)

LAB = Lab(
    "elimination",
    Settings(),
    (
        View("pick", "Pick the order", _PICKING, pick, pick_caption),
        View("score", "Your order against min-fill", _PICKING, score, score_caption),
        View("growth", "Cost against length", _GROWTH, growth, growth_caption),
    ),
    "To eliminate a variable, multiply the factors that hold it and sum it out. That leaves one factor over all its "
    "neighbours, and any two that were not joined get a fill-in edge. Every order gives the same answer, but the "
    "tables on the way can be tiny or astronomical.\n\n"
    "The first example is an HMM with hidden states X and observations O, of which only the even ones are seen. "
    "min-fill always takes the variable that adds the fewest edges, and min-size the one with the smallest table.",
    inputs={"file": "A Bayesian network in BIF"},
    aliases={"model": "file"},
    about_input=("order", "query", "findings", "search"),
    presets=PRESETS,
    report=_report,
)
