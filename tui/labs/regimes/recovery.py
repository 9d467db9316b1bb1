"""The views of data whose true models are known: ellipses that close in, and every model's score on every set."""

import dataclasses
import math
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.race import Race
from inferlab.core.experiments.regimes import Learned, Recovery
from inferlab.core.sequences.regimes import durations, matched
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Pane,
    Row,
    Series,
    number,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs import gaussians, hmms

At = Scene[Recovery, Race]
PARTS = ("training", "test")


def _all(at: At) -> list[Learned]:
    return [at.run.learned(at.state, place) for place in range(len(at.state))]


def _kind(at: At) -> str:
    return "Simulated data" if at.run.simulated else "Data"


def offsets(at: At, place: int) -> Floats:
    """How far each learned mean is from its true one, in true standard deviations."""
    return matched(at.run.truths[place].emission, at.run.learned(at.state, place).model.emission)[2]


def picture(at: At, place: int) -> Pane:
    found, truths = at.run.learned(at.state, place), at.run.truths
    data = found.problem.data
    true = gaussians.ellipses(truths[place].emission, "dim", "true") if truths else []
    chart = gaussians.scatter(data, found.model.emission, [*gaussians.cloud(data[:: len(data) // 150 + 1]), *true])
    return Pane(f"points{place + 1}", f"{_kind(at)} {place + 1}, and the learned states", chart)


def ellipses(at: At) -> Layout:
    run, place = at.run, at.run.shown
    found = run.learned(at.state, place)
    stays = durations(found.model)
    rows = [
        [Cell(state + 1, role=f"{series_role(state)} bold"), Cell(stay, f"{stay:.1f}", key=("stay", state))]
        for state, stay in enumerate(stays)
    ]
    if run.truths:
        for state, (true, offset) in enumerate(zip(durations(run.truths[place]), offsets(at, place), strict=True)):
            rows[state] += [Cell(true, f"{true:.1f}", "dim"), Cell(offset, f"{offset:.2f}", key=("offset", state))]
    table = Grid(["", "stay", "true", "off by"] if run.truths else ["", "stay"], rows)
    side = [Pane("states", "Learned states", table, size=len(rows) + 1), hmms.transitions(found.model)]
    if run.truths and at.height >= 27:
        true_moves = dataclasses.replace(hmms.transition_map(run.truths[place]), key=None)
        side.append(Pane("truth", "True transitions", true_moves))
    return Row(picture(at, place), Column(*side, size=22))


def ellipses_caption(at: At) -> str:
    run = at.run
    if not run.truths:
        return "Each ellipse is two standard deviations of a learned state. Give the true models as --model to compare."
    if not run.finished(at.state):
        return (
            "EM sees only the points and their order. Watch its numbered ellipses move onto the grey ones, which are "
            "the true model's states."
        )
    worst = offsets(at, run.shown).max()
    return (
        f"Every learned mean is within {number(worst, 2)} standard deviations of a true one, once the states are "
        "matched: EM cannot know their numbering."
    )


def tables(at: At) -> dict[str, Floats]:
    """(2, data sets, models) log-likelihoods under the true models, if there are any, and the learned ones."""
    true = {"true": at.run.true_scores} if at.run.truths else {}
    return true | {"learned": at.run.scores([found.model for found in _all(at)])}


def likelihoods(at: At) -> Layout:
    found, count = tables(at), len(at.state)

    def cell(kind: str, part: int, data: int, model: int) -> Cell:
        row = found[kind][part, data]
        return hmms.score_cell(row[model], ",.0f", model == int(row.argmax()), ("score", kind, part, data, model))

    rows = [
        [f"{name} {data + 1}", *(cell(kind, part, data, model) for kind in found for model in range(count))]
        for part, name in enumerate(PARTS)
        for data in range(count)
    ]
    header = ["data", *(f"{kind} {model + 1}" for kind in found for model in range(count))]
    curves = [
        Series(range(1, one.step.iteration + 1), np.array(one.step.history) / one.problem.observations, tag=f"data {n}")
        for n, one in enumerate(_all(at), start=1)
    ]
    chart = Chart(curves, "iteration", x_range=(0, max(math.ceil(at.run.position(at.state) / 20) * 20, 20)))
    title = f"{_kind(at)}: log-likelihood under each model; ★ is the best of its kind"
    return Column(
        Pane("scores", title, Grid(header, rows), size=len(rows) + 1), Pane("curves", "Training, nats a step", chart)
    )


def own_wins(at: At) -> dict[str, int]:
    """How many test sets are likeliest under their own model."""
    return {
        kind: int((table[1].argmax(axis=1) == np.arange(len(at.state))).sum()) for kind, table in tables(at).items()
    }


def likelihoods_caption(at: At) -> str:
    wins, count = own_wins(at), len(at.state)
    text = f"{wins['learned']} of {count} test sets pick their own learned model"
    text += f", and {wins['true']} their own true one." if "true" in wins else "."
    if at.run.simulated and not at.run.inputs.model:
        text += " Models 2 and 3 have the same Gaussians: only order tells them apart."
    return text


def values(at: At) -> dict[str, Any]:
    distances = [offsets(at, place) for place in range(len(at.run.truths))]
    return {"offsets": distances, **{f"{kind}_scores": table for kind, table in tables(at).items()}}
