"""The views of the HMM that learns the short sequences: its training, its decodings, and the truth."""

import math
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.experiments.markov import GENERATOR, Decoding
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Pane,
    Row,
    Series,
    Text,
    number,
    series_role,
)
from inferlab.tui.labs.markov.sequences import At, described, share, spelled

STATES = "ABCDEFGHIJKL"
_DECODED = 500  # steps of a test sequence that are shown
_MARGIN = len("posterior")  # the width of the row names and of the tick labels, so that the two line up


def model_of(at: At) -> HMM:
    return at.run.records[at.state].model


def _tables(model: HMM, keyed: bool) -> Grid:
    def cells(table: str, row: int, shares: Floats) -> list[Cell]:
        return [share(p, (table, row, column) if keyed else None) for column, p in enumerate(shares)]

    rows = [
        [
            Cell(STATES[k], role=f"{series_role(k)} bold"),
            share(model.start[k]),
            *cells("transition", k, model.transition[k]),
            *cells("emission", k, model.emission.table[k]),
        ]
        for k in range(model.states)
    ]
    heads = [f"to {name}" for name in STATES[: model.states]] + [f"shows {s}" for s in model.emission.alphabet]
    return Grid(["state", "start", *heads], rows)


def training(at: At) -> Layout:
    run, step = at.run, at.run.records[at.state]
    steps = run.problem.observations
    history = [record.objective / steps for record in run.records[: at.state + 1]]
    series = [
        Series(np.arange(len(h)) + 1, np.array(h) / steps, role="dim") for h in (r[: at.state] for r in run.rivals)
    ]
    longest = math.ceil(max(at.state, 1) / 25) * 25
    series += [
        Series([0, longest], [run.chain_log_likelihood / steps] * 2, "the chain", role="s1"),
        Series(range(len(history)), history, "HMM (other starts are dim)", role="s0"),
    ]
    chart = Chart(series, "iteration", x_range=(0, longest))
    return Column(
        Pane("curve", f"Log-likelihood + prior of {described(at)}, nats a symbol", chart),
        Pane("model", "The HMM now", _tables(step.model, keyed=True), size=step.model.states + 1),
    )


def training_caption(at: At) -> str:
    if not at.run.finished(at.state):
        return "EM never goes down, but it crawls while the states are alike, then climbs as each takes on a role."
    model = model_of(at)
    stays = ", ".join(f"{STATES[k]} {model.transition[k, k]:.0%}" for k in range(min(model.states, 4)))
    return (
        f"EM has stopped. Each state stays put this often: {stays}. What source would give these tables? r replays; "
        "8 shows the truth."
    )


def decoding(at: At) -> Decoding:
    return at.run.decode(model_of(at), at.run.shown)


def decode(at: At) -> Layout:
    found, states = decoding(at), model_of(at).states
    steps = range(min(len(found.symbols), _DECODED))
    stepwise = found.posterior.argmax(axis=1)

    def path(name: str, states: Ints, keyed: bool = False) -> list[Any]:
        cells = (
            Cell(
                STATES[states[t]],
                role=f"{series_role(states[t])} reverse"
                if found.differ[t] and name != "truth"
                else series_role(states[t]),
                key=("posterior", t, int(states[t])) if keyed else None,
            )
            for t in steps
        )
        return [name, *cells]

    rows = [["seen", *("*" if found.symbols[t] is None else str(found.symbols[t]) for t in steps)]]
    rows += [path("posterior", stepwise, keyed=True), path("Viterbi", found.viterbi)]
    rows += [path("truth", found.truth)] if found.truth is not None and states == GENERATOR.states else []
    series = [
        Series(np.array(steps) + 1, found.posterior[: len(steps), k], STATES[k], role=series_role(k))
        for k in range(states)
    ]
    room = at.width - _MARGIN - 5
    pitch = max(min(room // len(steps), 6), *(len(str(symbol)) + 1 for symbol in at.run.alphabet))
    # When every step fits, each point of the chart is straight above its column of the grid.
    reach = (1.5 / pitch, (room + 1.5) / pitch) if pitch * len(steps) <= room else (1, max(len(steps), 2))
    levels = [(level, f"{level:g}".rjust(_MARGIN)) for level in (0, 0.5, 1)]
    ticks = [(t + 1, str(t + 1)) for t in steps[:: math.ceil(len(steps) / 13)]]
    chart = Chart(series, "step", x_range=reach, y_range=(0, 1), x_ticks=ticks, y_ticks=levels)
    source = "Simulated test" if at.run.simulated else "Training" if at.run.tests is at.run.data else "Test"
    return Column(
        Pane("posterior", "P(state | the whole sequence)", chart),
        Pane(
            "paths",
            f"{source} sequence {at.run.shown + 1} of {len(at.run.tests):,}",
            Grid([""] * (len(steps) + 1), rows, cell_width=pitch - 1),
            size=len(rows),
            cursor=(1, 1 + min(int(found.differ.argmax()), len(steps) - 1)),
        ),
    )


def decode_caption(at: At) -> str:
    found = decoding(at)
    if not found.differ.any():
        return (
            "The likeliest state at each step happens to form the likeliest whole path. Press . for another sequence."
        )
    times = number(math.exp(min(found.joints[1] - found.joints[0], 700)), 3)
    odds = "all but impossible" if found.forbidden else f"{times} times less likely than that of Viterbi"
    return (
        f"The paths differ at {found.differ.sum()} steps. The posterior picks each state alone; as a whole, its "
        f"path is {odds}."
    )


def truth_gap(at: At) -> float | None:
    """The largest difference between a learned probability and the true one, under the better matching of states."""
    model = model_of(at)
    if not at.run.simulated or model.states != GENERATOR.states:
        return None

    def flat(one: HMM) -> Floats:
        return np.concatenate([one.start, one.transition.ravel(), one.emission.table.ravel()])

    return min(
        float(np.abs(flat(model.reordered(np.array(order))) - flat(GENERATOR)).max()) for order in ((0, 1), (1, 0))
    )


def _behind(at: At) -> Grid:
    """Each simulated test sequence, its true states and, if the sizes agree, the learned model's best path."""
    run, model = at.run, model_of(at)
    decoded = model.states == GENERATOR.states and at.width >= 110

    def row(place: int) -> list[Any]:
        seen, states = run.tests[place], run.truths[place]
        cells = [place + 1, spelled(at, seen), "".join(STATES[k] for k in states)]
        if not decoded:
            return cells
        path = model.viterbi(seen)[0]
        marked = (STATES[k] if k == true else STATES[k].lower() for k, true in zip(path, states, strict=True))
        return [*cells, "".join(marked), int(np.count_nonzero(path != states))]

    heads = ["test", "seen", "hidden states", "Viterbi (wrong in lower case)", "wrong"]
    return Grid(heads if decoded else heads[:3], [row(place) for place in range(len(run.tests))])


def truth(at: At) -> Layout:
    model = model_of(at)
    learned = Pane("model", f"Learned from {described(at)}", _tables(model, keyed=True))
    rows = max(model.states, GENERATOR.states) + 1
    if not at.run.simulated:
        unknown = Pane("truth", "The true generator", Text(["Only simulated data has a known generator."]), size=2)
        return Column(learned, unknown)
    true = Pane("truth", "The true generator", _tables(GENERATOR, keyed=False))
    above = [Row(learned, true, size=rows)] if at.width >= 110 else [Row(learned, size=rows), Row(true, size=3)]
    return Column(*above, Pane("behind", "Behind the simulated test sequences", _behind(at)))


def truth_caption(at: At) -> str:
    if not at.run.simulated:
        return (
            "These are your sequences, so the truth is unknown. Read each state by how long it stays and what it shows."
        )
    gap = truth_gap(at)
    match = (
        "The learned model has another size."
        if gap is None
        else f"No learned probability is off by more than {math.ceil(gap * 1000) / 1000:g}."
    )
    return f"The source has two lasting states, and each sometimes shows the other's symbol. {match}"
