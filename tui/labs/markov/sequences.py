"""The views of many short sequences: the chain, where it fails, and the HMM that does better."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.experiments.markov import GENERATOR, LONGEST_RUN, Decoding, Hidden
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Key,
    Layout,
    Lazy,
    Pane,
    Row,
    Series,
    Text,
    number,
    series_role,
)
from inferlab.tui.lab import Scene

At = Scene[Hidden, int]
STATES = "ABCDEFGHIJKL"
RARE = 0.01
_DECODED = 500  # steps of a test sequence that are shown


def model_of(at: At) -> HMM:
    return at.run.records[at.state].model


def described(at: At) -> str:
    return f"{len(at.run.data):,} {'simulated ' * at.run.simulated}sequence{'s' * (len(at.run.data) != 1)}"


def spelled(at: At, sequence: Sequence[Any]) -> str:
    gap = "" if at.run.alphabet.single_characters else " "
    return gap.join("*" if symbol is None else str(symbol) for symbol in sequence[:200])


def _share(value: float, key: Key | None = None) -> Cell:
    return Cell(float(value), f"{value:.3f}", key=key)


def strangest(at: At) -> Ints:
    return np.lexsort((-at.run.outliers.surprise, at.run.outliers.p_values))


def chain(at: At) -> Layout:
    run, found, order = at.run, at.run.outliers, strangest(at)
    names, table = [str(symbol) for symbol in run.alphabet], run.chain.transition
    rows = [["start", *(_share(p, ("start", j)) for j, p in enumerate(run.chain.start))]]
    rows += [
        [f"from {name}", *(_share(p, ("pair", i, j)) for j, p in enumerate(table[i]))] for i, name in enumerate(names)
    ]

    def row(rank: int) -> list[Any]:
        place = int(order[rank])
        chance = found.p_values[place]
        return [
            place + 1,
            spelled(at, run.data[place]),
            Cell(found.surprise[place], f"{found.surprise[place]:.2f}", key=("surprise", place)),
            Cell(chance, f"{'★' * bool(chance <= RARE)}{chance:.4f}", "bad" * bool(chance <= RARE), ("p", place)),
        ]

    return Column(
        Pane(
            "chain", "The chain, by counting", Grid(["", *(f"to {n}" for n in names)], rows), size=min(len(rows), 6) + 1
        ),
        Pane(
            "outliers",
            f"{described(at)}, strangest first",
            Grid(["row", "sequence", "nats a step", "chance of as much"], Lazy(len(order), row)),
        ),
    )


def chain_caption(at: At) -> str:
    rare = int(np.count_nonzero(at.run.outliers.p_values <= RARE))
    return (
        f"Each sequence is scored by a chain counted without it. ★ marks the {rare} more surprising than "
        f"{1 - RARE:.0%} of the chain's own; by chance there would be {RARE * len(at.run.data):.2g}."
    )


def staying(at: At, source: str) -> Floats:
    stays, chances = at.run.persistence[source]
    return np.asarray(stays / np.where(chances > 0, chances, np.nan))


def misfit(at: At) -> Layout:
    lengths, memory = np.arange(1, LONGEST_RUN + 1), at.run.memory
    labels = [f"{length}{'+' * (length == LONGEST_RUN)}" for length in lengths.tolist()]
    series = [
        Series(lengths, staying(at, "chain"), "chain", role="s1"),
        Series(lengths, staying(at, "HMM"), "HMM", role="s2"),
        Series(lengths, staying(at, "data"), "data", kind="points", marker="●", role="s0 bold"),
    ]
    ticks = list(zip(lengths.tolist(), labels, strict=True))
    chart = Chart(series, "equal symbols so far", x_range=(0.7, LONGEST_RUN + 0.3), x_ticks=ticks)
    rows = [
        [label, _share(staying(at, "data")[k], ("stay", k)), _share(staying(at, "chain")[k])]
        for k, label in enumerate(labels)
        if at.run.persistence["data"][1][k]
    ]
    test = [
        ["G", Cell(memory.statistic, key=("G",))],
        ["degrees", memory.degrees],
        ["p", Cell(memory.p_value, number(memory.p_value, 2))],
    ]
    return Row(
        Pane("runs", "Chance that the next symbol is the same", chart),
        Column(
            Pane("stays", "By length of run", Grid(["run", "data", "chain"], rows)),
            Pane("memory", "Does 2 back matter?", Grid(["", ""], test), size=3),
            size=26,
        ),
    )


def misfit_caption(at: At) -> str:
    verdict = (
        "The symbol two steps back matters here, so a chain fits badly."
        if at.run.memory.p_value < RARE
        else "The symbol two steps back shows no clear effect here."
    )
    return f"A chain remembers one symbol, so the length of a run can tell it nothing more. {verdict}"


def candidates(at: At) -> list[tuple[str, float, int]]:
    """Each model's name, log-likelihood and number of parameters."""
    hmms = [(f"HMM {fit.model.states}", fit.log_likelihood, fit.parameters) for fit in at.run.fits]
    return [("chain", at.run.chain_log_likelihood, at.run.chain.parameter_count), *hmms]


def bics(at: At) -> Floats:
    charge = math.log(at.run.problem.observations) / 2
    return np.array([total - parameters * charge for _, total, parameters in candidates(at)])


def size(at: At) -> Layout:
    scores, models, steps = bics(at), candidates(at), at.run.problem.observations
    rows = [
        [
            name,
            Cell(total, f"{total:,.1f}"),
            parameters,
            Cell(bic, f"{'★' * wins}{bic:,.1f}", "good bold" * wins, ("BIC", place)),
        ]
        for place, ((name, total, parameters), bic) in enumerate(zip(models, scores, strict=True))
        for wins in [place == int(scores.argmax())]
    ]
    orders = [fit.model.states for fit in at.run.fits]
    series = [
        Series([orders[0], orders[-1]], [scores[0] / steps] * 2, "chain's BIC", role="s1"),
        Series(orders, [total / steps for _, total, _ in models[1:]], "log-likelihood", role="s2"),
        Series(orders, scores[1:] / steps, "BIC", role="s0"),
    ]
    chart = Chart(series, "hidden states", x_ticks=[(order, str(order)) for order in orders])
    table = Grid(["model", "log-likelihood", "parameters", "BIC"], rows)
    return Column(
        Pane("chart", "Nats a symbol, against size", chart),
        Pane("scores", f"Fitted to {described(at)}; larger is better", table, size=len(rows) + 1),
    )


def size_caption(at: At) -> str:
    scores = bics(at)
    best = int(scores.argmax())
    if not best:
        return "BIC prefers the plain chain: here hidden states do not earn their extra parameters."
    states = at.run.fits[best - 1].model.states
    return (
        f"BIC prefers an HMM with {states} state{'s' * (states > 1)}, by {scores[best] - scores[0]:,.0f} nats over the "
        "chain. More states fit no worse, but do not earn their parameters."
    )


def _tables(model: HMM, keyed: bool) -> Grid:
    def cells(table: str, row: int, shares: Floats) -> list[Cell]:
        return [_share(p, (table, row, column) if keyed else None) for column, p in enumerate(shares)]

    rows = [
        [
            Cell(STATES[k], role=f"{series_role(k)} bold"),
            _share(model.start[k]),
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
    longest = -(-max(at.state, 1) // 25) * 25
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
                role=series_role(states[t]) + " reverse" * bool(found.differ[t] and name != "truth"),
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
    ticks = [(0, "0"), (0.5, "0.5"), (1, "1")]
    chart = Chart(series, "step", x_range=(1, max(len(steps), 2)), y_range=(0, 1), y_ticks=ticks)
    source = "Simulated test" if at.run.simulated else "Training" if at.run.tests is at.run.data else "Test"
    width = max(len(str(symbol)) for symbol in at.run.alphabet)
    return Column(
        Pane("posterior", "P(state | the whole sequence)", chart),
        Pane(
            "paths",
            f"{source} sequence {at.run.shown + 1} of {len(at.run.tests):,}",
            Grid([""] * (len(steps) + 1), rows, cell_width=width),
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
    odds = (
        "all but impossible"
        if found.forbidden
        else f"{number(math.exp(min(found.joints[1] - found.joints[0], 700)), 3)} times less likely"
    )
    return (
        f"The paths differ at {found.differ.sum()} steps. The posterior picks each state alone; as a whole, its "
        f"path is {odds}{' than that of Viterbi' * (not found.forbidden)}."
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


def truth(at: At) -> Layout:
    model = model_of(at)
    learned = Pane("model", f"Learned from {described(at)}", _tables(model, keyed=True), size=model.states + 1)
    if not at.run.simulated:
        return Column(
            learned, Pane("truth", "The true generator", Text(["Only simulated data has a known generator."]))
        )
    rows = [
        [count + 1, "".join(STATES[k] for k in states), spelled(at, seen)]
        for count, (states, seen) in enumerate(zip(at.run.truths, at.run.tests, strict=True))
    ]
    return Column(
        learned,
        Pane("truth", "The true generator", _tables(GENERATOR, keyed=False), size=GENERATOR.states + 1),
        Pane("behind", "Behind the simulated test sequences", Grid(["test", "hidden states", "seen"], rows)),
    )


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
