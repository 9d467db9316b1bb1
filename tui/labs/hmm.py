"""The `hmm` lab: EM on text, model order, and samples."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core import em
from inferlab.core.errors import InputError
from inferlab.core.experiments.hmm import Race, Settings, Sweep, champions
from inferlab.core.io.text import LETTERS
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    HeatMap,
    Key,
    Layout,
    Note,
    Pane,
    Row,
    Section,
    Series,
    Term,
    Text,
    series_role,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.session import Session

At = Scene[Sweep, Race]
VOWELS = "aeiou"


def _curve(run: Sweep, restarts: tuple[em.Step[HMM], ...], **style: Any) -> Series:
    history = np.array(em.best(restarts).history) / run.problem.observations
    return Series(np.arange(1, len(history) + 1), history, **style)


def _training(at: At) -> Layout:
    run, fits = at.run, at.run.fits(at.state)
    earlier = [_curve(at.previous[0], restarts, role="dim") for restarts in at.previous[1]] if at.previous else []
    curves = [
        _curve(run, restarts, role=series_role(place), tag=str(run.orders[place]))
        for place, restarts in enumerate(at.state)
    ]
    heights = np.concatenate(
        [
            [fit.log_likelihood / fit.observations for fit in fits] * (not run.position(at.state)),
            *(np.ravel(c.y) for c in earlier + curves),
        ]
    )
    low = math.floor(heights.min() * 10) / 10
    chart = Chart(
        earlier + curves,
        "iteration",
        "log-likelihood + prior, nats a symbol",
        x_range=(0, -(-max(1, *(np.size(curve.x) for curve in earlier + curves)) // 200) * 200),
        y_range=(low, low + max(math.ceil((heights.max() - low) * 4) / 4, 0.25)),
    )
    status = {None: "", "converged": "converged", "max_iterations": "hit cap"}
    rows = [
        [
            Cell(fit.model.states, role=f"{series_role(place)} bold"),
            Cell(
                fit.log_likelihood / fit.observations,
                f"{fit.log_likelihood / fit.observations:.3f}",
                key=("each", place),
            ),
            Cell(status[fit.stop_reason].ljust(9), role="dim"),
        ]
        for place, fit in enumerate(fits)
    ]
    table = Grid(["states", "nats", "stopped"], rows)
    return Row(
        Pane("curves", "Learning curves, by number of states", chart), Pane("orders", "Best restart", table, size=23)
    )


def _training_caption(at: At) -> str:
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


def _vowel_state(model: HMM) -> tuple[int, float]:
    """The state most given to vowels, and their share of the letters that it emits."""
    table, alphabet = model.emission.table, model.emission.alphabet
    vowels = table[:, [symbol in tuple(VOWELS) for symbol in alphabet]].sum(axis=1)
    state = int(vowels.argmax())
    return state, float(vowels[state] / max(table[state, [symbol != "_" for symbol in alphabet]].sum(), 1e-12))


def _tables(at: At) -> Layout:
    place = at.run.shown
    model = em.best(at.state[place]).model
    symbols, table = [str(symbol) for symbol in model.emission.alphabet], model.emission.table
    states = [str(state + 1) for state in range(model.states)]
    gap = "" if model.emission.alphabet.single_characters else " "
    top = [gap.join(symbols[m] for m in np.argsort(-row)[:4] if row[m] >= 0.05).ljust(4) for row in table]
    emission = HeatMap(
        table,
        states,
        symbols,
        row_label="state",
        column_label="symbol",
        high=1,
        root=True,
        row_notes=top,
        key=lambda state, symbol: ("emission", place, state, symbol),
    )
    transition = HeatMap(
        model.transition,
        states,
        states,
        row_label="from",
        column_label="to",
        high=1,
        root=True,
        key=lambda state, target: ("transition", place, state, target),
    )
    width = min(max(model.states * (3 if model.states <= 10 else 1) + 3, 28), at.width // 2 - 4)
    maps = [Pane("emission", "Emissions, and each state's top symbols", emission)]
    maps.append(Pane("transition", "Transitions", transition, size=width))
    state = min(at.cursor("transition" if at.focus == "transition" else "emission")[0], model.states - 1)
    likeliest = np.argsort(-table[state], kind="stable")[:30].tolist()
    bars = Bars(
        [symbols[m] for m in likeliest], [Cell(table[state, m], f"{table[state, m]:.3f}") for m in likeliest], 1
    )
    return Column(Row(*maps, size=model.states + 3), Pane("state", f"What state {state + 1} emits", bars))


def _tables_caption(at: At) -> str:
    leader = em.best(at.state[at.run.shown])
    state, share = _vowel_state(leader.model)
    found = (
        f"State {state + 1}'s letters are {share:.0%} vowels, though nobody told it what a vowel is."
        if share > 0.7 and leader.model.emission.alphabet == LETTERS
        else "Watch each row settle on its own few symbols."
    )
    return f"The {leader.model.states}-state model (restart {leader.restart + 1} leads), one row a state. {found}"


def _scores(at: At) -> dict[str, list[float]]:
    fits = at.run.fits(at.state)
    return {
        "training": [fit.log_likelihood for fit in fits],
        "AIC": [fit.aic for fit in fits],
        "BIC": [fit.bic for fit in fits],
        "test": [at.run.test_log_likelihood(fit.model) for fit in fits],
    }


def _criteria(at: At) -> Layout:
    run, scores, fits = at.run, _scores(at), at.run.fits(at.state)
    series, notes = [], []
    for place, (name, values) in enumerate(scores.items()):
        each = np.array(values) / (run.test if name == "test" else run.problem).observations
        series.append(Series(run.orders, each, tag=name))
        notes.append(Note(run.orders[int(each.argmax())], each.max(), "★", f"{series_role(place)} bold"))
    ticks = [(order, str(order)) for order in run.orders]
    chart = Chart(series, "states", x_ticks=ticks, x_range=(0, run.orders[-1]), notes=notes)

    def cell(name: str, place: int) -> Cell:
        value, wins = scores[name][place], place == np.argmax(scores[name])
        return Cell(value, f"{'★' * bool(wins)}{value:,.0f}", "good bold" * bool(wins), (name, place))

    rows = [
        [fit.model.states, Cell(fit.parameters, key=("parameters", place)), *(cell(name, place) for name in scores)]
        for place, fit in enumerate(fits)
    ]
    table = Grid(["states", "parameters", *scores], rows)
    return Column(
        Pane("chart", "Nats a symbol, against size", chart),
        Pane("scores", "Log-likelihoods and criteria; larger is better, ★ wins", table, size=len(rows) + 1),
    )


def _verdict(at: At) -> str:
    scores, orders = _scores(at), at.run.orders
    aic, bic, best = (int(np.argmax(scores[name])) for name in ("AIC", "BIC", "test"))
    picks = f"AIC picks {orders[aic]} states and BIC {orders[bic]}; the test text is likeliest under {orders[best]}."
    if not math.isfinite(scores["test"][best]):
        return (
            f"AIC picks {orders[aic]} states and BIC {orders[bic]}. With no pseudocount, every model finds the test "
            "text impossible."
        )
    if scores["test"][aic] == scores["test"][bic]:
        return f"{picks} The two criteria did equally well."
    better, gain = (
        "AIC" if scores["test"][aic] > scores["test"][bic] else "BIC",
        abs(scores["test"][aic] - scores["test"][bic]),
    )
    by = f"by {gain:,.0f} nats" if math.isfinite(gain) else "since the other's model finds it impossible"
    return f"{picks} {'So far ' * (not at.run.finished(at.state))}{better} predicted the test better, {by}."


def _sample(model: HMM, seed: int) -> str:
    symbols = [str(symbol) for symbol in model.sample(500, seed).observations]
    return "".join(symbols).replace("_", " ") if model.emission.alphabet.single_characters else " ".join(symbols)


def _samples(at: At) -> Layout:
    titles = {"smallest": "Smallest model", "BIC": "Best BIC", "AIC": "Best AIC"}
    panes = [
        Pane(
            name,
            f"{titles[name]}: {fit.model.states} state{'s' * (fit.model.states > 1)}",
            Text([_sample(fit.model, at.run.settings.seed)]),
        )
        for name, fit in champions(at.run.fits(at.state)).items()
    ]
    return Row(*panes) if at.height < 27 else Column(*panes)


def _explain(at: At, key: Key) -> Explanation:
    what, place, *cell = key
    assert isinstance(place, int)
    run, leader = at.run, em.best(at.state[place])
    fit, model = run.fits(at.state)[place], leader.model
    states, symbols = Term("states N", model.states), Term("symbols M", len(model.emission.alphabet))
    likelihood = Term("log P(training)", fit.log_likelihood, ("training", place))
    parameters, size = (
        Term("parameters d", fit.parameters, ("parameters", place)),
        Term("symbols seen T", fit.observations),
    )
    match what:
        case "each":
            meaning = (
                "The average log probability of a symbol: as unsure as a choice among "
                f"{math.exp(-fit.log_likelihood / fit.observations):.1f} equals."
            )
            return Explanation(
                "nats a symbol",
                likelihood.value / size.value,
                meaning,
                "log P(training) / T",
                [likelihood, " / ", size],
            )
        case "parameters":
            parts: list[str | Term] = [
                "(",
                states,
                " - 1) + ",
                states,
                " × (",
                states,
                " - 1) + ",
                states,
                " × (",
                symbols,
                " - 1)",
            ]
            meaning = (
                "The free numbers in the start, the transitions and the emissions. Each row sums to 1, which fixes "
                "one of its entries."
            )
            return Explanation("d", fit.parameters, meaning, "d = (N - 1) + N × (N - 1) + N × (M - 1)", parts)
        case "AIC":
            meaning = "Fit less one nat for each parameter. Many libraries report -2 times this."
            return Explanation("AIC", fit.aic, meaning, "AIC = log P(training) - d", [likelihood, " - ", parameters])
        case "BIC":
            meaning = (
                "Fit less a charge for each parameter that grows with the data, so BIC favours smaller models than AIC."
            )
            return Explanation(
                "BIC",
                fit.bic,
                meaning,
                "BIC = log P(training) - d × log(T) / 2",
                [likelihood, " - ", parameters, " × log(", size, ") / 2"],
            )
        case "training" | "test":
            value = fit.log_likelihood if what == "training" else run.test_log_likelihood(model)
            meaning = (
                f"The forward pass over the {what} text adds up the log probability of each symbol given those "
                "before it. The messages lab works through one."
            )
            return Explanation(f"log P({what})", value, meaning, "log P = Σ_t log P(y[t] | y[1..t-1])")
    row, column = cell
    assert isinstance(row, int) and isinstance(column, int)
    return _next_update(run, leader, str(what), row, column)


def _next_update(run: Sweep, leader: em.Step[HMM], table: str, row: int, column: int) -> Explanation:
    model, counts, extra = leader.model, leader.expectation.statistics, Term("pseudocount", run.settings.pseudocount)
    after = run.problem.maximise(model, counts)
    if table == "emission":
        name, event = f"B[{row + 1},{model.emission.alphabet[column]}]", "emits this symbol"
        expected, now, value = counts.weights[:-1, row], model.emission.table, after.emission.table[row, column]
    else:
        name, event = f"A[{row + 1},{column + 1}]", f"moves to state {column + 1}"
        expected, now, value = counts.pairs[row], model.transition, after.transition[row, column]
    meaning = (
        f"The chance that state {row + 1} {event} is now {now[row, column]:.4g}. The next M step sets it to the "
        "share of times that it is expected to."
    )
    parts: list[str | Term] = ["(", Term("expected count", expected[column]), " + ", extra, ") / ("]
    parts += [
        Term("expected count of the whole row", expected.sum()),
        " + ",
        Term("entries", int(np.count_nonzero(now[row]))),
        " × ",
        extra,
        ")",
    ]
    return Explanation(
        f"next {name}", value, meaning, "(count + pseudocount) / (row count + entries × pseudocount)", parts
    )


def _values(at: At) -> dict[str, Any]:
    fits, scores = at.run.fits(at.state), _scores(at)
    return {
        "sizes": at.run.orders,
        "observations": at.run.problem.observations,
        "parameters": [fit.parameters for fit in fits],
        "iterations": [len(fit.history) for fit in fits],
        "vowel_share": _vowel_state(fits[at.run.shown].model)[1],
        **{name.lower(): values for name, values in scores.items()},
        **{f"best_{name.lower()}": at.run.orders[int(np.argmax(values))] for name, values in scores.items()},
    }


def _shift(at: At, direction: int) -> Change:
    place = at.run.shown + direction
    if not 0 <= place < len(at.run.orders):
        raise InputError(f"no {'larger' if direction > 0 else 'smaller'} model is training; s changes the orders")
    return Change(settings={"shown": at.run.orders[place]})


def _report(session: Session) -> Iterator[Section]:
    at = session.finish()
    settings, fits = at.run.settings, at.run.fits(at.state)
    dips = [str(b.model.states) for a, b in itertools.pairwise(fits) if b.log_likelihood < a.log_likelihood - 1]
    yield session.section(
        "training",
        f"{' '.join(at.run.notes)} Each order was fitted to {at.run.problem.observations:,} symbols from "
        f"{settings.restarts} random start{'s' * (settings.restarts > 1)}, with a pseudocount of "
        f"{settings.pseudocount:g}. "
        "The syllabus preset uses one start and no pseudocount: it can stop at a poor optimum, and can give the test "
        "text probability zero.".lstrip()
        + f" A smaller model beat the one with {', '.join(dips)} states, so that is a poor optimum." * bool(dips),
    )
    yield session.section("states")
    charge = math.log(at.run.problem.observations) / 2
    yield session.section(
        "size",
        f"{_verdict(at)}\n\nWith N states and M symbols there are N² + NM - N - 1 free parameters. AIC takes 1 from "
        f"the log-likelihood for each, and BIC takes log(T)/2 = {charge:.2f}, so "
        f"{'BIC' if charge > 1 else 'AIC'} favours the simpler models.",
    )
    yield session.section("samples")


TRAINING = Timeline(
    Sweep,
    "iteration",
    speeds=(1, 3, 10, 30, 100, FLAT_OUT),
    speed=30,
    values=_values,
    explain=_explain,
    actions=(
        Action("smaller", ",", "smaller", "Show the next smaller model", lambda at: _shift(at, -1), views=["states"]),
        Action("larger", ".", "larger", "Show the next larger model", lambda at: _shift(at, 1), views=["states"]),
    ),
)

LAB = Lab(
    "hmm",
    Settings(),
    (
        View("training", "Training", TRAINING, _training, _training_caption),
        View("states", "What the states learn", TRAINING, _tables, _tables_caption),
        View("size", "Choosing the number of states", TRAINING, _criteria, _verdict),
        View(
            "samples",
            "Samples",
            TRAINING,
            _samples,
            lambda at: (
                "500 symbols from each model. One state knows only how common each is. More states learn which "
                "follow which, but never whole words or grammar."
            ),
        ),
    ),
    "A hidden Markov model explains a sequence by a chain of unseen states, each with its own taste in symbols. "
    "EM (here called Baum-Welch) learns the chain and the tastes from the symbols alone. By default the text is "
    "chapter 1 of Alice, as the 26 letters and _ for a space, and chapter 2 is the test.",
    inputs={"file": "Text or symbols to train on", "test": "Text or symbols to test on"},
    aliases={"train": "file"},
    presets={"syllabus": {"restarts": 1, "pseudocount": 0}, "vowels": {"orders": "1,2", "shown": 2, "restarts": 8}},
    report=_report,
)
