"""The `denoise` lab: erased or substituted letters, restored."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.denoise import MODELS, Restoration, Settings, Typing
from inferlab.core.io.text import LETTERS
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Pane,
    Ribbon,
    Row,
    Rule,
    Section,
    Series,
    Span,
    Term,
    Text,
    joined,
    series_role,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.session import Session

At = Scene[Restoration, int]

_SHOWN = "".join(LETTERS) + "*"
_SURE, _UNSURE = 0.8, 0.4
_EXCERPT = 500


def _name(run: Restoration, model: str) -> str:
    if model in ("BIC", "AIC"):
        return f"{model}, {run.hmms[model].states} states"
    return {"one-state": "one state", "commonest": f"always {LETTERS[run.commonest]}"}.get(model, model)


def _shade(confidence: float) -> str:
    return "reverse bold" if confidence >= _SURE else "underline bold" if confidence >= _UNSURE else "underline"


def _letter(run: Restoration, model: str, t: int) -> Span:
    """A letter as a model restored it. A wrong one is a capital, so that colour is not needed to see it."""
    reading, received = run.trial.readings[model], run.trial.received[t]
    guess = int(reading.guess[t])
    key = ("letter", model, t, guess)
    if guess == received and (not run.known or guess == run.truth[t]):
        return Span(_SHOWN[guess].replace("_", " "), key=key)
    wrong = run.known and guess != run.truth[t]
    colour = "bad" if wrong else "good" if run.known else "accent"
    return Span(
        _SHOWN[guess].upper().replace("_", "#") if wrong else _SHOWN[guess],
        f"{colour} {_shade(reading.posterior[t, guess])}",
        key,
    )


def _baselines(run: Restoration) -> tuple[str, ...]:
    return ("unchanged",) if run.substituting else ("commonest",)


def _tally(at: At, model: str) -> tuple[int, int]:
    """How many were right so far, and of how many."""
    count = int(np.count_nonzero(at.run.trial.scored[: at.state]))
    return int(np.count_nonzero(at.run.hits(model)[:count])), count


def _scores(at: At) -> Grid | Text:
    if not at.run.known:
        return Text(["Your file came with its gaps, so there is no truth to score against."])

    def row(model: str) -> list[Any]:
        right, count = _tally(at, model)
        label = Cell(_name(at.run, model), role="bold" * (model == at.run.settings.model))
        return [label, Cell(right / count, f"{right / count:.1%}", key=("accuracy", model)) if count else "-"]

    chance = ["chance", Cell(1 / len(LETTERS), f"{1 / len(LETTERS):.1%}", key=("chance",))]
    return Grid(["model", "right"], [*map(row, (*MODELS[::-1], *_baselines(at.run))), chance])


def _likeliest(posterior: Floats, symbols: Any, key: Callable[[int], Key | None], truth: int = -1) -> Bars:
    order = [m for m in np.argsort(-posterior, kind="stable").tolist() if posterior[m] >= 0.0005 or m == truth]
    cells = [Cell(posterior[m], f"{posterior[m]:.3f}", "good" * (m == truth), key(m)) for m in order]
    return Bars([f"{symbols[m]} {'✓' if m == truth else ' '}" for m in order], cells, high=1)


def _newest(at: At) -> int:
    """The place of the last spoiled letter that has been read."""
    received = at.run.trial.received
    spoiled = np.flatnonzero(((received != at.run.truth) | (received == LETTERS.missing))[: at.state])
    return int(spoiled[-1]) if len(spoiled) else max(at.state - 1, 0)


def _stream(at: At) -> Layout:
    run, model, received = at.run, at.run.settings.model, at.run.trial.received

    def cell(t: int) -> Span:
        return _letter(run, model, t) if t < at.state else Span(_SHOWN[received[t]].replace("_", " "), "dim")

    newest = (0, _newest(at))
    t = min(at.cursor("text", newest)[1], run.last - 1)
    truth = int(run.truth[t]) if run.known else -1
    bars = _likeliest(run.trial.readings[model].posterior[t], LETTERS, lambda m: ("letter", model, t, m), truth)
    counted = "All letters" if run.substituting else "Erased letters"
    return Column(
        Pane("text", f"Restored by: {_name(run, model)}", Ribbon(run.last, cell), cursor=newest),
        Row(
            Pane("posterior", f"Letter {t + 1:,}, received as {_SHOWN[received[t]]}", bars),
            Pane("scores", f"{counted} right so far", _scores(at)),
            size=7 if at.height < 30 else 9,
        ),
    )


def _stream_caption(at: At) -> list[Span | str]:
    run = at.run
    noise = f"{run.settings.rate:.0%} of the letters are {'swapped' if run.substituting else 'erased'}. " * run.known
    marks: list[Span | str] = [
        Span("right", "good underline bold"),
        ", ",
        Span("WRONG", "bad underline bold"),
        " (# for a space); ",
    ]
    return [
        f"{noise}Fills are ",
        *(marks if run.known else []),
        Span("over 80% sure", "reverse bold"),
        ", ",
        Span("over 40%", "underline bold"),
        " or ",
        Span("less", "underline"),
        ". Pause and move the cursor to see the odds.",
    ]


def _accuracy(at: At) -> Layout:
    run, places = at.run, np.flatnonzero(at.run.trial.scored[: at.state]) + 1
    series = [
        Series(
            places[9:],
            100 * (np.cumsum(run.hits(model)[: len(places)]) / np.arange(1, len(places) + 1))[9:],
            tag=model.replace("commonest", _name(run, "commonest")),
            role=series_role(place) if model in MODELS else "dim",
        )
        for place, model in enumerate((*_baselines(run), *MODELS), start=-1)
    ]
    rules = [Rule("y", 100 / len(LETTERS), "chance")]
    reach = min(run.last, 500 * 2 ** (max(at.state - 1, 0) // 500).bit_length())  # doubles, so the axis seldom moves
    chart = Chart(series, "letters read", "% right", x_range=(0, reach), y_range=(0, 100), rules=rules)
    return Row(Pane("chart", "Running accuracy", chart), Pane("scores", "Right so far", _scores(at), size=22))


def _accuracy_caption(at: At) -> str:
    if at.run.substituting:
        return (
            "No letter is marked as spoiled now, so every one is in doubt. A model helps only if it beats leaving "
            "the text unchanged."
        )
    return (
        "One state ignores the neighbours, so it always guesses the commonest symbol. More states use them; the "
        f"context model reads {at.run.settings.order - 1} on each side."
    )


def _excerpts(at: At) -> Layout:
    run, count = at.run, min(_EXCERPT, at.run.last)
    received = Ribbon(
        count,
        lambda t: Span(
            _SHOWN[run.trial.received[t]].replace("_", " "), "warn bold" * bool(run.trial.received[t] != run.truth[t])
        ),
    )

    def restored(model: str) -> Pane:
        return Pane(model, f"Restored by: {_name(run, model)}", Ribbon(count, lambda t: _letter(run, model, t)))

    return Column(Pane("received", "Received", received), *map(restored, MODELS))


def _typing(at: Scene[Typing, int]) -> Layout:
    typed, result = at.run.settings.typed, at.run.restored
    gaps = {place: gap for gap, place in enumerate(result.places.tolist())}
    spans = [
        Span(letter, f"accent {_shade(result.posterior[gaps[place]].max())}", ("gap", gaps[place]))
        if place in gaps
        else Span(letter)
        for place, letter in enumerate(result.text)
    ]
    panes = [
        Pane("typed", "Your text: press t to type", Text([typed]), size=2),
        Pane("restored", "Restored", Text([spans]), size=2, cursor=(0, len(gaps) - 1)),
    ]
    if gaps:
        gap = min(at.cursor("restored", (0, len(gaps) - 1))[1], len(gaps) - 1)
        panes.append(
            Pane(
                "posterior",
                f"Gap {gap + 1} of {len(gaps)}",
                _likeliest(result.posterior[gap], result.alphabet, lambda m: None),
            )
        )
    return Column(*panes)


def _explain_gap(at: Scene[Typing, int], key: Any) -> Explanation:
    posterior, alphabet = at.run.restored.posterior[key[1]], at.run.restored.alphabet
    meaning = (
        "Every way of filling all the gaps gets the context model's probability. This is the share that has this "
        "letter here."
    )
    return Explanation(f"P({alphabet[int(posterior.argmax())]} | text)", posterior.max(), meaning)


def _explain(at: At, key: Any) -> Explanation:
    run = at.run
    match key:
        case ("chance",):
            return Explanation(
                "chance",
                1 / len(LETTERS),
                "A guess at random among the letters and the space.",
                "1 / M",
                ["1 / ", Term("symbols M", len(LETTERS))],
            )
        case ("accuracy", model):
            right, count = _tally(at, model)
            meaning = "Each guess is the letter with the largest posterior, which makes the fewest mistakes on average."
            parts: list[str | Term] = [Term("right", right), " / ", Term("letters scored so far", max(count, 1))]
            return Explanation("accuracy", right / max(count, 1), meaning, "right / scored", parts)
        case ("state", model, t, k):
            meaning = "The posterior of this hidden state, from forward-backward over the whole noisy text."
            return Explanation(f"γ[{t + 1},{k + 1}]", run.trial.readings[model].support[t, k], meaning)
    _, model, t, m = key
    reading, z, name = run.trial.readings[model], run.trial.received[t], f"P(y={LETTERS[m]} | z)"
    value = reading.posterior[t, m]
    if z != LETTERS.missing and not run.substituting:
        return Explanation(
            name,
            value,
            f"{_SHOWN[z]} arrived here. This channel erases letters but never changes one, so it is certain.",
        )
    if model == "context":
        before = Term("P(this letter | the text up to here)", reading.support[t, m])
        after = Term("how much likelier it makes the text that follows", value / before.value if before.value else 0.0)
        meaning = "The letters before make some letters likely, and the letters after favour those that lead to them."
        return Explanation(
            name, value, meaning, "P(y | z) = P(y | z so far) × P(later z | y) / P(later z)", [before, " × ", after]
        )
    table, channel = run.hmms[model].emission.table, run.trial.channel[z]
    products: list[list[str | Term]] = []
    for k in np.argsort(-reading.support[t] * table[:, m], kind="stable").tolist():
        weight = Term(f"γ[{t + 1},{k + 1}]", reading.support[t, k], ("state", model, t, k))
        if weight.value > 0:
            products.append([Term(f"B[{k + 1},{LETTERS[m]}]", table[k, m]), " × ", weight])
            if run.substituting:
                products[-1] += [" / ", Term(f"P(z={_SHOWN[z]} | state {k + 1})", table[k] @ channel)]
    meaning = "Each hidden state's chance of writing this letter, weighted by the posterior of that state."
    if not run.substituting:
        return Explanation(name, value, meaning, "P(y | z) = Σ_x B[x,y] × γ[t,x]", joined(" + ", products))
    parts = [Term(f"P(z={_SHOWN[z]} | y={LETTERS[m]})", channel[m]), " × (", *joined(" + ", products), ")"]
    return Explanation(name, value, meaning, "P(y | z) = P(z[t] | y) × Σ_x B[x,y] × γ[t,x] / P(z[t] | x)", parts)


def _values(at: At) -> dict[str, Any]:
    tallies = {model: _tally(at, model) for model in (*MODELS, "commonest", "unchanged")}
    run, t = at.run, _newest(at)
    reading, table, channel = (
        run.trial.readings["BIC"],
        run.hmms["BIC"].emission.table,
        run.trial.channel[run.trial.received[t]],
    )
    intact = int((run.trial.received != LETTERS.missing).argmax())
    letter = {"posterior": reading.posterior[t], "guess": reading.guess[t], "gamma": reading.support[t]}
    return {
        "letter": letter | {"B": table, "channel": channel, "evidence": table @ channel},  # the latest spoiled one
        "intact_posterior": reading.posterior[intact].max(),
        "accuracy": {model: right / count if count else None for model, (right, count) in tallies.items()},
        "overall": {model: run.hits(model).sum() / max(run.trial.scored.sum(), 1) for model in tallies},  # at the end
        "chance": 1 / len(LETTERS),
        "scored": tallies["context"][1],
        "sizes": {name: model.states for name, model in at.run.hmms.items()},
    }


def _noise(at: At, **change: Any) -> Change:
    if not at.run.known:
        raise InputError("your file came with its own gaps, so no noise is added")
    return Change(settings=change)


def _report(session: Session) -> Iterator[Section]:
    at = session.finish()
    run = at.run
    text = f"{' '.join(run.notes)} The context model learned from {len(run.context_letters):,} letters."
    if run.known and (scored := _tally(at, "context")[1]):
        shares = ", ".join(
            f"{_name(run, model)}: {_tally(at, model)[0] / scored:.1%}" for model in (*MODELS, *_baselines(run))
        )
        text += f" Share right of {scored:,} letters. {shares[0].upper()}{shares[1:]}; chance: {1 / len(LETTERS):.1%}."
    yield session.section(
        "accuracy", f"{text.strip()} The syllabus uses the three HMMs; the context model goes beyond it."
    )
    yield session.section("compare")


STREAM = Timeline(
    Restoration,
    "letter",
    speeds=(3, 10, 30, 100, 1000, FLAT_OUT),
    speed=30,
    values=_values,
    explain=_explain,
    actions=(
        Action(
            "model",
            "m",
            "model",
            "Show the next model's restoration",
            lambda at: Change(settings={"model": MODELS[MODELS.index(at.run.settings.model) - 1]}),
            views=["stream"],
        ),
        Action(
            "noisier",
            ">",
            "noisier",
            "Spoil more letters",
            lambda at: _noise(at, rate=min(round(at.run.settings.rate + 0.05, 4), 0.95)),
        ),
        Action(
            "cleaner",
            "<",
            "cleaner",
            "Spoil fewer letters",
            lambda at: _noise(at, rate=max(round(at.run.settings.rate - 0.05, 4), 0)),
        ),
        Action(
            "channel",
            "c",
            "channel",
            "Switch between erasing and substituting",
            lambda at: _noise(at, channel="erase" if at.run.substituting else "substitute"),
        ),
    ),
)
TYPING = Timeline(
    Typing,
    "",
    autoplay=False,
    values=lambda at: {"restored": at.run.restored.text},
    explain=_explain_gap,
    actions=[Action("type", "t", "type", "Type text with gaps", edits="typed")],
)

LAB = Lab(
    "denoise",
    Settings(),
    (
        View("stream", "Restoring a chapter", STREAM, _stream, _stream_caption),
        View("accuracy", "Accuracy", STREAM, _accuracy, _accuracy_caption),
        View(
            "compare",
            "The first 500 characters",
            STREAM,
            _excerpts,
            lambda at: (
                "The same passage from each model. A capital letter is a wrong guess, and # a wrong space. Tab "
                "and z show any of them in full."
            ),
        ),
        View(
            "type",
            "Your own text",
            TYPING,
            _typing,
            lambda at: (
                "Press t and type, with * for each missing character. The context model fills the gaps as you "
                "go, and may change its mind."
            ),
        ),
    ),
    "A text y goes through a channel and arrives as z, with letters erased or swapped. Each model gives every "
    "letter a posterior, and the largest is its guess. The HMMs are those that the hmm lab last trained on chapter 1 "
    "of Alice; the context model is a Kneser-Ney n-gram of letters. The test is chapter 2, which none has seen.",
    inputs={"file": "Text to spoil and restore, or text that already has * gaps", "train": "Text to learn from"},
    aliases={"test": "file"},
    presets={
        "syllabus": {"model": "AIC", "context_text": "one"},
        "substitution": {"channel": "substitute", "rate": 0.1},
    },
    report=_report,
)
