"""The `game` view: diagnose a hidden patient in few tests."""

from dataclasses import replace

import numpy as np

from inferlab.core.experiments.diagnosis import Game, Turn
from inferlab.core.io.wording import counted
from inferlab.core.networks import information
from inferlab.core.networks.network import spelled
from inferlab.tui.figures import Cell, Column, Grid, Layout, Pane, Row
from inferlab.tui.lab import Scene
from inferlab.tui.labs.diagnosis.beliefs import diagnoses, drawable, drawn, percent, ranking, unusual
from inferlab.tui.labs.diagnosis.worth import results
from inferlab.tui.widgets.canvas import clipped

At = Scene[Game, Turn]

_BESIDE_GRAPH = 42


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
    run, case, over = at.run, at.run.case_at(at.state), at.run.finished(at.state)
    truth = int(np.ravel_multi_index(run.truth(run.patient), case.diagnoses.logs.shape)) if over else None
    tests, likeliest = [ranking(case, "Tests, in bits expected")], diagnoses(run, case, truth)
    if case.gains:
        tests.append(results(case, case.gains[min(at.cursor("tests")[0], len(case.gains) - 1)].test))
    rows = drawable(run.subject.network, at.width - _BESIDE_GRAPH - 8)
    if rows is None or at.height < 26:
        return Row(Column(*tests, weight=0.7), Column(likeliest, _record(at)))
    tests[0] = replace(tests[0], size=min(max(len(case.tests), 2), 6))
    network = Pane("network", f"{run.subject.title}, as the tests leave it", drawn(case, rows).drawing())
    return Row(Column(*tests, likeliest, replace(_record(at), size=5), size=_BESIDE_GRAPH), network)


def game_caption(at: At) -> str:
    run, count = at.run, len(at.state.tested)
    if not run.finished(at.state):
        return (
            f"Make one diagnosis {run.settings.confidence:.0%} sure in few tests. f orders the test under the cursor, "
            "n the most informative, and d settles for the top diagnosis."
        )
    verdict = "right" if run.right(at.state) else "wrong"
    sure, truth = run.case_at(at.state).diagnoses.values.max(), {name: run.patient[name] for name in run.case.targets}
    why = "You stop" if at.state.called else "No useful test is left"
    if sure >= run.settings.confidence:
        why = "Sure enough"
    return (
        f"{why}: the top diagnosis ({percent(sure)}) is {verdict} after {counted(count, 'test')}. Always "
        f"taking the most informative uses {run.par}. Truth: {clipped(unusual(run, truth), 26)}."
    )
