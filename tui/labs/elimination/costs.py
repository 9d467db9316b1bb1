"""The `score` and `growth` views: orders compared by their cost."""

import numpy as np

from inferlab.core.experiments.elimination import CURVES, Growth
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Pane,
    Row,
    Series,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.elimination.picking import At, count_cell
from inferlab.tui.widgets.canvas import clipped

Growing = Scene[Growth, int]
_CHARTED = {"min-fill": "s0", "leaves-last": "s3"}  # beside yours: a good order and a bad one


def score(at: At) -> Layout:
    run, rivals = at.run, at.run.rivals(at.state)
    least, rows, series = max(rivals["min-fill"].cost, 1), [], []
    for name, plan in rivals.items():
        answer = run.answer(plan)
        chance = Cell(None, "not run", "dim") if answer is None else Cell(answer[0], f"{answer[0]:.9f}")
        cost = count_cell(plan.cost, ("cost", name, len(plan.steps)))
        rows.append(
            [name, cost, Cell(plan.cost / least, number(plan.cost / least, 3)), count_cell(plan.largest), chance]
        )
        sizes = [float(step.entries) for step in plan.steps]
        turns = np.arange(1, len(sizes) + 1)
        if name == "yours":
            series.append(Series(turns, sizes, name, kind="points", marker="●", role="s1"))
        elif name in _CHARTED:
            series.insert(0, Series(turns, sizes, name, role=_CHARTED[name]))
    if run.by_trellis is not None:
        rows.append(["forward-backward", None, None, None, Cell(run.by_trellis[0], f"{run.by_trellis[0]:.9f}")])
    asked = clipped(f"{run.query}={run.subject.network.states[run.query][0]}", 18)
    table = Grid(["order", "cost", "× min-fill", "largest", f"P({asked})"], rows)
    top = max(rivals[name].largest for name in ("yours", *_CHARTED))
    chart = Chart(series, "step", "entries", y_range=(1, max(2.0 * top, 10)), log_y=True)
    title = "Cost is the entries of all tables built"
    if run.model and not run.settings.findings:
        title += "; simulated observations"
    top_row = [Pane("orders", title, table, weight=1.7)]
    if at.width >= 110:
        costs = [count_cell(plan.cost, ("cost", name, len(plan.steps))) for name, plan in rivals.items()]
        top_row.append(Pane("costs", "Cost", Bars(list(rivals), costs)))
    return Column(Row(*top_row, size=len(rows) + 1), Pane("sizes", "The table built at each step, log scale", chart))


def score_caption(at: At) -> str:
    rivals = at.run.rivals(at.state)
    ratio = number(rivals["yours"].cost / max(rivals["min-fill"].cost, 1), 3)
    rest = "" if at.run.finished(at.state) else ", finished as n would finish it,"
    verdict = "the same as" if rivals["yours"].cost == rivals["min-fill"].cost else f"{ratio} times as much as"
    return f"Your order{rest} costs {verdict} min-fill. The order changes the cost, and never the answer."


def growth(at: Growing) -> Layout:
    records, longest = at.run.records[: at.state + 1], at.run.settings.longest
    lengths, marker = [record.length for record in records], None if at.state else "●"
    series = [Series(lengths, [float(sum(r.tables[name])) for r in records], name, marker=marker) for name in CURVES]
    top = 10.0 * float(at.run.settings.states) ** (longest // 2 + 2)
    chart = Chart(series[:2], "length T", "cost in entries", x_range=(0, longest), y_range=(1, top), log_y=True)
    rows = [
        [record.length, *(count_cell(sum(record.tables[name]), ("growth", name, place)) for name in CURVES)]
        for place, record in enumerate(records)
    ]
    curves = Pane("growth", "The cost of P(O1 | the even O's), on a log scale", chart)
    table = Pane("costs", "Predicted, with no table built", Grid(["T", *CURVES], rows), cursor=(at.state, 2))
    return Row(curves, Row(table, size=54)) if at.width >= 116 else Column(curves, Row(table, size=4))


def growth_caption(at: Growing) -> str:
    record = at.run.records[at.state]
    first, last, _ = (count_cell(sum(tables)).shown for tables in record.tables.values())
    return (
        f"At T = {record.length}, taking the unseen O's first costs {first}. Leaving them till after the X's ties "
        f"them all into one table, and costs {last} unless they are pruned."
    )
