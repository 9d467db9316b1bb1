"""The `game` view: diagnose a hidden patient in few tests."""

import numpy as np

from inferlab.core.experiments.diagnosis import Game, Turn
from inferlab.core.networks import information
from inferlab.core.networks.network import spelled
from inferlab.tui.figures import Cell, Column, Grid, Layout, Pane, Row, Span, Text
from inferlab.tui.lab import Scene
from inferlab.tui.labs.diagnosis.beliefs import percent, ranking, state_columns, unusual
from inferlab.tui.widgets.canvas import clipped

At = Scene[Game, Turn]

_LISTED = 12


def _diagnoses(at: At) -> Pane:
    case, over = at.run.case_at(at.state), at.run.finished(at.state)
    table = case.diagnoses
    chances, truth = table.values.ravel(), int(np.ravel_multi_index(at.run.truth(at.run.patient), table.logs.shape))
    ranked = np.argsort(-table.logs.ravel(), kind="stable")[:_LISTED].tolist()
    lines = []
    for index in ranked + [truth] * (over and truth not in ranked):
        name = unusual(at.run, dict(zip(case.targets, state_columns(case, table, index), strict=True)))
        chance = Span(percent(chances[index]).rjust(6), key=("joint", case.targets, index))
        lines.append([chance, Span(f" ✓ {name}", "good bold") if over and index == truth else f"   {name}"])
    return Pane("diagnoses", "Likeliest diagnoses" + "; ✓ is the truth" * over, Text(lines))


def _record(at: At) -> Pane:
    run, tested = at.run, at.state.tested
    steps = [", ".join(spelled(run.case.beliefs.evidence)) or "arrives", *spelled({t: run.patient[t] for t in tested})]
    rows = []
    for count, step in enumerate(steps):
        bits = information.entropy(run.case_at(Turn(tested[:count])).diagnoses)
        key = ("entropy", run.case.targets) if count == len(tested) else None
        rows.append([str(count or "-"), step, Cell(bits, f"{bits:.3f}", key=key)])
    grid = Grid(["test", "finding", "bits left"], rows)
    return Pane("record", f"Simulated patient {run.settings.seed}", grid, cursor=(len(tested), 2))


def game(at: At) -> Layout:
    tests = ranking(at.run.case_at(at.state), "Tests, in bits expected")
    hints = ["x brings a new patient."] + ["p changes the network; ALARM has the most tests."] * (
        not at.run.inputs.file
    )
    more = [Pane("more", "Another game", Text(hints), size=3)] * (len(at.run.case.tests) + 7 <= at.height)
    return Row(Column(tests, *more, weight=0.7), Column(_diagnoses(at), _record(at)))


def game_caption(at: At) -> str:
    run, count = at.run, len(at.state.tested)
    if not run.finished(at.state):
        return (
            f"Make one diagnosis {run.settings.confidence:.0%} sure in few tests. f orders the test under the cursor, "
            "n the most informative, and d settles for the top diagnosis."
        )
    verdict = "right" if run.right(at.state) else "wrong"
    sure, truth = run.case_at(at.state).diagnoses.values.max(), {name: run.patient[name] for name in run.case.targets}
    why = (
        "Sure enough"
        if sure >= run.settings.confidence
        else "You stop"
        if at.state.called
        else "No useful test is left"
    )
    return (
        f"{why}: the top diagnosis ({percent(sure)}) is {verdict} after {count} test{'s' * (count != 1)}. Always "
        f"taking the most informative uses {run.par}. Truth: {clipped(unusual(run, truth), 26)}."
    )
