"""The `elimination` lab: the same question costs linear or exponential time, by the order of elimination."""

from collections.abc import Iterator
from typing import Any

from inferlab.core.errors import InputError
from inferlab.core.experiments.elimination import CURVES, PRESETS, Growth, Picking, Settings
from inferlab.tui.figures import (
    Grid,
    Pane,
    Section,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View, next_preset
from inferlab.tui.labs.elimination.costs import Growing, growth, growth_caption, score, score_caption
from inferlab.tui.labs.elimination.explain import explain, explain_growth
from inferlab.tui.labs.elimination.picking import At, cost_so_far, count_cell, fate_of, pick, pick_caption
from inferlab.tui.session import Session


def _eliminate(at: At) -> Change:
    if at.run.finished(at.state):
        raise InputError("nothing is left to eliminate; r starts again")
    if at.focus not in ("graph", "choices") or not at.selected:
        raise InputError("first put the cursor on a variable's name: Tab and the arrows go there")
    name = str(at.selected[1])
    if fate := fate_of(at, name):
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
        "cost": cost_so_far(at),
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
            [step.variable, " ".join(step.neighbours), count_cell(step.entries), len(step.fill)] for step in plan.steps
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
    explain=explain,
    actions=(
        Action("eliminate", "x", "eliminate", "Eliminate the variable under the cursor", _eliminate, views=["pick"]),
        Action("preset", "p", "preset", "Go to the next example", _next_preset),
        Action("prune", "u", "prune", "Drop the variables that cannot matter first, or stop", _prune),
        Action("write", "w", "", "Write an order, or name one", edits="order"),
        Action("search", "/", "", "List the variables whose names hold some text", edits="search", views=["pick"]),
    ),
)
_GROWTH = Timeline(Growth, "step", values=_growth_values, explain=explain_growth)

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
