"""The views of the `hmm` lab."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core import em
from inferlab.core.experiments.hmm import Sweep, champions
from inferlab.core.experiments.race import Race
from inferlab.core.io.text import LETTERS, SPACE
from inferlab.core.io.wording import counted
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    HeatMap,
    Layout,
    Note,
    Pane,
    Row,
    Series,
    Span,
    Text,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs import hmms

At = Scene[Sweep, Race]
SAMPLE = 500
_VOWELS = frozenset("aeiou")
_STATUS = {None: "", "converged": "converged", "max_iterations": "hit cap"}
_SIDE = 25  # the inner width of the narrow panes


def shown(at: At) -> em.Step[HMM]:
    """The leading restart of the order on show."""
    return em.best(at.state[at.run.shown])


def _spelled(at: At, symbols: Sequence[Any]) -> str:
    words = ["*" if symbol is None else str(symbol) for symbol in symbols]
    return "".join(words).replace(SPACE, " ") if at.run.corpus.alphabet.single_characters else " ".join(words)


def _sample(at: At, model: HMM, length: int = SAMPLE) -> Text:
    return Text([_spelled(at, model.sample(length, at.run.settings.seed).observations.tolist())])


def _curve(run: Sweep, restarts: tuple[em.Step[HMM], ...], **style: Any) -> Series:
    history = np.array(em.best(restarts).history) / run.problem.observations
    return Series(np.arange(1, len(history) + 1), history, **style)


def _curves(at: At) -> Chart:
    run = at.run
    curves = [_curve(at.previous[0], restarts, role="dim") for restarts in at.previous[1]] if at.previous else []
    curves += [
        _curve(run, restarts, role=series_role(place), tag=str(run.orders[place]))
        for place, restarts in enumerate(at.state)
    ]
    heights = np.concatenate([np.ravel(curve.y) for curve in curves])
    if not len(heights):
        heights = np.array([em.best(restarts).objective for restarts in at.state]) / run.problem.observations
    low, longest = math.floor(heights.min() * 10) / 10, max(1, *(np.size(curve.x) for curve in curves))
    return Chart(
        curves,
        "iteration",
        "log-likelihood + prior, nats a symbol",
        x_range=(0, math.ceil(longest / 200) * 200),
        y_range=(low, low + max(math.ceil((heights.max() - low) * 4) / 4, 0.25)),
    )


def _standing(at: At, place: int, step: em.Step[HMM]) -> list[Cell]:
    each = step.log_likelihood / at.run.problem.observations
    return [
        Cell(each, f"{each:.3f}", key=("each", place, step.restart)),
        Cell(_STATUS[step.stop_reason].ljust(9), role="dim"),
    ]


def training(at: At) -> Layout:
    run, model = at.run, shown(at).model
    rows = [
        [Cell(order, role=f"{series_role(place)} bold"), *_standing(at, place, em.best(at.state[place]))]
        for place, order in enumerate(run.orders)
    ]
    side = [Pane("orders", "Best start of each size", Grid(["states", "nats", "stopped"], rows), size=len(rows) + 1)]
    spare = at.height - len(rows) - 5
    if spare >= len(at.state[run.shown]) + 10:
        rows = [[Cell(step.restart + 1), *_standing(at, run.shown, step)] for step in at.state[run.shown]]
        table = Grid([" start", "nats", "stopped"], rows)
        side.append(Pane("restarts", f"Each {model.states}-state start", table, size=len(rows) + 1))
        spare -= len(rows) + 3
    writing = _sample(at, model, max(spare, 2) * (_SIDE - 5))
    side.append(Pane("writing", f"The {model.states}-state model writes", writing))
    return Row(Pane("curves", "Learning curves, by number of states", _curves(at)), Column(*side, size=_SIDE + 1))


def training_caption(at: At) -> str:
    size, fits = at.run.problem.observations, at.run.fits(at.state)
    if not at.run.finished(at.state):
        return (
            f"EM is fitting {len(fits)} models to {size:,} symbols. No step lowers a curve, and higher means less "
            "surprised. Press 2 to see what the states are learning."
        )
    if at.run.settings.start == "symmetric":
        return (
            "EM stopped at once: states that start alike get the same update, so they stay alike. Every model is as "
            "good as one state."
        )
    return (
        "Training is over. More states fit the training text better, which does not make them better models. Press "
        "3 to see which size to keep."
    )


def vowel_state(model: HMM) -> tuple[int, dict[str, float]]:
    """The state most given to vowels, and its chance of emitting each kind of symbol."""
    table, alphabet = model.emission.table, model.emission.alphabet
    vowels = table[:, [symbol in _VOWELS for symbol in alphabet]].sum(axis=1)
    state = int(vowels.argmax())
    spaces = float(table[state, [symbol == SPACE for symbol in alphabet]].sum())
    return state, {"vowels": float(vowels[state]), "spaces": spaces, "consonants": float(1 - vowels[state] - spaces)}


def _emissions(model: HMM) -> Pane:
    symbols, table = [str(symbol) for symbol in model.emission.alphabet], model.emission.table
    gap = "" if model.emission.alphabet.single_characters else " "
    top = [gap.join(symbols[m] for m in np.argsort(-row)[:4] if row[m] >= 0.05).ljust(4) for row in table]
    figure = HeatMap(
        table,
        hmms.state_numbers(model),
        symbols,
        row_label="state",
        column_label="symbol",
        high=1,
        root=True,
        row_notes=top,
        key=lambda state, symbol: ("emission", state, symbol),
    )
    return Pane("emission", "Emissions, and each state's top symbols", figure)


def _taste(model: HMM, state: int) -> Pane:
    row = model.emission.table[state]
    likeliest = [m for m in np.argsort(-row, kind="stable")[:30].tolist() if row[m] >= 0.0005]
    cells = [Cell(row[m], f"{row[m]:.3f}", key=("emission", state, m)) for m in likeliest]
    bars = Bars([str(model.emission.alphabet[m]) for m in likeliest], cells)
    return Pane("state", f"What state {state + 1} emits", bars, size=_SIDE)


def _at_work(at: At, model: HMM, state: int, rows: int) -> Pane:
    """The start of the training data, lit where this state is the likeliest."""
    run, alphabet = at.run, model.emission.alphabet
    gap = "" if alphabet.single_characters else " "
    room = max(at.width - _SIDE - 12, 10) * max(rows, 2) // (6 if gap else 1)
    lines, left = [], room
    for sequence in run.corpus.train[: max(rows, 2)]:
        if left <= 0:
            break
        part, left = list(sequence[:left]), left - len(sequence)
        lit = model.smooth(part).argmax(axis=1) == state
        spans: list[str | Span] = []
        for own, stretch in itertools.groupby(zip(lit, part, strict=True), key=lambda pair: pair[0]):
            text = _spelled(at, [symbol for _, symbol in stretch])
            spans += [Span(text.replace(" ", gap or SPACE), "s1 bold underline") if own else Span(text, "dim"), gap]
        lines.append(spans)
    return Pane("text", f"Where state {state + 1} is at work in the text", Text(lines))


def states(at: At) -> Layout:
    model = shown(at).model
    width = min(max(model.states * (3 if model.states <= 10 else 1) + 3, 28), at.width // 2 - 4)
    height = max(model.states + 2, 6)
    state = min(at.cursor("transition" if at.focus == "transition" else "emission")[0], model.states - 1)
    return Column(
        Row(_emissions(model), hmms.transitions(model, width, root=True), size=height),
        Row(_taste(model, state), _at_work(at, model, state, at.height - height - 4)),
    )


def states_caption(at: At) -> str:
    model = shown(at).model
    state, emits = vowel_state(model)
    shares = ", ".join(f"{share:z.0%} {kind}" for kind, share in emits.items())
    found = (
        f"State {state + 1} emits {shares}, though nobody told it what a vowel is."
        if emits["vowels"] > 0.7 * (1 - emits["spaces"]) and model.emission.alphabet == LETTERS
        else "Watch each row settle on its own few symbols."
    )
    return f"The {model.states}-state model, one row a state; ↑↓ choose one. {found}"


def scores(at: At) -> dict[str, list[float]]:
    fits = at.run.fits(at.state)
    return {
        "training": [fit.log_likelihood for fit in fits],
        "AIC": [fit.aic for fit in fits],
        "BIC": [fit.bic for fit in fits],
        "test": [at.run.test_log_likelihood(fit.model) for fit in fits],
    }


def size(at: At) -> Layout:
    run, found = at.run, scores(at)
    series, notes = [], []
    for place, (name, values) in enumerate(found.items()):
        each = np.array(values) / (run.test if name == "test" else run.problem).observations
        series.append(Series(run.orders, each, tag=name))
        notes.append(Note(run.orders[int(each.argmax())], each.max(), "★", f"{series_role(place)} bold"))
    ticks = [(order, str(order)) for order in run.orders]
    chart = Chart(series, "states", x_ticks=ticks, x_range=(0, run.orders[-1]), notes=notes)

    def cell(name: str, place: int) -> Cell:
        return hmms.score_cell(found[name][place], ",.0f", place == int(np.argmax(found[name])), (name, place))

    rows = [
        [fit.model.states, Cell(fit.parameters, key=("parameters", place)), *(cell(name, place) for name in found)]
        for place, fit in enumerate(run.fits(at.state))
    ]
    below = [
        Pane(
            "scores",
            "Log-likelihoods and criteria; larger is better, ★ wins",
            Grid(["states", "parameters", *found], rows),
        )
    ]
    if at.width >= 110:
        choices = np.exp(-np.array(found["test"]) / run.test.observations)
        cells = [Cell(count, f"{count:.1f}", key=("perplexity", place)) for place, count in enumerate(choices)]
        bars = Bars([counted(order, "state") for order in run.orders], cells)
        below.append(Pane("perplexity", "On the test, as unsure as a choice among", bars, size=42))
    return Column(Pane("chart", "Nats a symbol, against size", chart), Row(*below, size=len(rows) + 1))


def size_caption(at: At) -> str:
    found, orders = scores(at), at.run.orders
    aic, bic, best = (int(np.argmax(found[name])) for name in ("AIC", "BIC", "test"))
    test, picks = found["test"], f"AIC picks {orders[aic]} states and BIC {orders[bic]}"
    if not math.isfinite(test[best]):
        return f"{picks}. With no pseudocount, every model finds the test text impossible."
    picks += f"; the test text is likeliest under {orders[best]}."
    if test[aic] == test[bic]:
        return f"{picks} The two criteria did equally well."
    better, gain = "AIC" if test[aic] > test[bic] else "BIC", abs(test[aic] - test[bic])
    by = f"by {gain:,.0f} nats" if math.isfinite(gain) else "since the other's model finds it impossible"
    when = "" if at.run.finished(at.state) else "So far "
    return f"{picks} {when}{better} predicted the test better, {by}."


def samples(at: At) -> Layout:
    titles = {"smallest": "Smallest model", "BIC": "Best BIC", "AIC": "Best AIC"}
    panes = [
        Pane(
            name,
            f"{titles[name]}: {counted(fit.model.states, 'state')}",
            _sample(at, fit.model),
        )
        for name, fit in champions(at.run.fits(at.state)).items()
    ]
    if at.height < 27:
        return Column(*panes)
    real = Text([_spelled(at, at.run.corpus.train[0][:SAMPLE])])
    return Column(*panes, Pane("real", "The training text itself", real))


def samples_caption(at: At) -> str:
    return (
        f"{SAMPLE} symbols from each model. One state knows only how common each is. More states learn which follow "
        "which, and a few short words, but no grammar."
    )
