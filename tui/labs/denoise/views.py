"""The views of a chapter that went through the channel."""

import itertools
from collections import Counter

import numpy as np

from inferlab.core.experiments.denoise import MODELS, Restoration
from inferlab.core.io.text import LETTERS, SPACE
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Pane,
    Ribbon,
    Row,
    Rule,
    Series,
    Span,
    Text,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.denoise.letters import SURE, emphasis, odds

At = Scene[Restoration, int]

SHOWN = "".join(LETTERS) + "*"
BANDS = tuple(itertools.pairwise((0.0, 0.25, 0.5, 0.75, 0.95, 1.0)))  # of how sure a model is
_ROLES = dict(zip(MODELS, ("s3", "s1", "s0", "s2"), strict=True))  # as in the direction lab
_EXCERPT = 500
_SETTLING = 9  # a running accuracy is drawn after this many letters


def named(run: Restoration, model: str) -> str:
    if model in ("BIC", "AIC"):
        return f"{model}, {run.hmms[model].states} states"
    return {"one-state": "one state", "commonest": f"always {LETTERS[run.commonest]}"}.get(model, model)


def baseline(run: Restoration) -> str:
    return "unchanged" if run.substituting else "commonest"


def _role(model: str) -> str:
    return _ROLES.get(model, "dim")


def _letter(run: Restoration, model: str, t: int) -> Span:
    """A letter as a model restored it. A wrong one is a capital, so that colour is not needed to see it."""
    posterior = run.trial.beliefs[model].posterior(t)
    guess = int(posterior.argmax())
    key, marks = ("letter", model, t, guess), emphasis(posterior[guess])
    if run.known and guess != run.truth[t]:
        return Span(SHOWN[guess].upper().replace(SPACE, "#"), f"bad {marks}", key)
    if guess == run.trial.received[t]:
        return Span(SHOWN[guess].replace(SPACE, " "), key=key)
    return Span(SHOWN[guess], f"{'good' if run.known else 'accent'} {marks}", key)


def _received(run: Restoration, t: int, role: str) -> Span:
    return Span(SHOWN[run.trial.received[t]].replace(SPACE, " "), role)


def tally(at: At, model: str) -> tuple[int, int]:
    """How many were right so far, and of how many."""
    hits = at.run.hits(model, at.state)
    return int(np.count_nonzero(hits)), len(hits)


def _share(right: int, count: int, role: str, *key: str | int) -> Cell:
    return Cell(right / count, f"{right / count:.1%}", role, key) if count else Cell(0.0, "-")


def _scores(at: At) -> Bars | Text:
    if not at.run.known:
        return Text(["Your file came with its gaps, so there is no truth to score against."])
    models = (*MODELS[::-1], baseline(at.run))
    cells = [_share(*tally(at, model), _role(model), "accuracy", model) for model in models]
    labels = [named(at.run, model) for model in models]
    return Bars([*labels, "chance"], [*cells, _share(1, len(LETTERS), "dim", "chance")], high=1)


def newest(at: At) -> int:
    """The place of the last spoiled letter that has been read."""
    received = at.run.trial.received
    spoiled = np.flatnonzero(((received != at.run.truth) | (received == LETTERS.missing))[: at.state])
    return int(spoiled[-1]) if len(spoiled) else max(at.state - 1, 0)


def _guesses(run: Restoration, t: int) -> Grid:
    def row(model: str) -> list[Cell]:
        posterior = run.trial.beliefs[model].posterior(t)
        guess = int(posterior.argmax())
        mark, role = ("", "") if not run.known else (" ✓", "good") if guess == run.truth[t] else (" ✗", "bad")
        sure = Cell(posterior[guess], f"{posterior[guess]:.3f}", key=("letter", model, t, guess))
        return [Cell(named(run, model), role=_role(model)), Cell(SHOWN[guess] + mark, role=role), sure]

    return Grid(["model", "guess", "P"], [row(model) for model in MODELS[::-1]])


def stream(at: At) -> Layout:
    run, model = at.run, at.run.settings.model
    start, rows = (0, newest(at)), 6
    t = min(at.cursor("text", start)[1], run.last - 1)
    truth = int(run.truth[t]) if run.known else None
    bars = odds(run.trial.beliefs[model].posterior(t), LETTERS, lambda m: ("letter", model, t, m), rows, truth)
    below = [Pane("posterior", f"Letter {t + 1:,}, received as {SHOWN[run.trial.received[t]]}", bars)]
    if at.width >= 110:
        below.append(Pane("guesses", "Each model's guess at it", _guesses(run, t), size=30))
    below.append(Pane("scores", f"{'All' if run.substituting else 'Erased'} letters right so far", _scores(at)))
    text = Ribbon(run.last, lambda t: _letter(run, model, t) if t < at.state else _received(run, t, "dim"))
    return Column(Pane("text", f"Restored by: {named(run, model)}", text, cursor=start), Row(*below, size=rows))


def _harm(at: At) -> str:
    return "swapped" if at.run.substituting else "erased"


def stream_caption(at: At) -> list[Span | str]:
    run = at.run
    ending: list[Span | str] = [
        Span("bold", "underline bold"),
        f" is over {SURE:.0%} sure. Pause and move the cursor to see the odds.",
    ]
    if not run.known:
        return ["Fills are ", Span("underlined", "accent underline"), "; ", *ending]
    return [
        f"{run.settings.rate:.0%} of the letters are {_harm(at)}. Fills are ",
        Span("right", "good underline"),
        " or ",
        Span("WRONG", "bad underline"),
        " (# for a space); ",
        *ending,
    ]


def band_tally(at: At, band: int) -> tuple[int, int]:
    """Of the scored letters so far about which the model on show was this sure: how many were right, of how many."""
    run, model = at.run, at.run.settings.model
    sure = run.trial.beliefs[model].confidences(at.state)[run.trial.scored[: at.state]]
    hits = run.hits(model, at.state)[np.digitize(sure, [low for low, _ in BANDS[1:]]) == band]
    return int(np.count_nonzero(hits)), len(hits)


def _honesty(at: At) -> Pane:
    model = at.run.settings.model
    cells = [_share(*band_tally(at, band), _role(model), "band", band) for band in range(len(BANDS))]
    labels = [f"{100 * low:.0f}-{high:.0%} sure" for low, high in BANDS]
    return Pane("honesty", f"Right, by how sure: {model}", Bars(labels, cells, high=1), size=len(BANDS))


def _mistakes(at: At) -> Pane:
    run, model = at.run, at.run.settings.model
    sent, read = run.truth[: at.state], run.guesses(model, at.state)
    wrong = sent != read
    counts = Counter(zip(sent[wrong].tolist(), read[wrong].tolist(), strict=True))
    rows = [[SHOWN[true], SHOWN[guess], count] for (true, guess), count in counts.most_common(30)]
    return Pane("mistakes", f"Commonest mistakes: {model}", Grid(["sent", "read as", "times"], rows))


def accuracy(at: At) -> Layout:
    run, places = at.run, np.flatnonzero(at.run.trial.scored[: at.state]) + 1

    def curve(model: str) -> Series:
        running = 100 * np.cumsum(run.hits(model, at.state)) / np.arange(1, len(places) + 1)
        tag = model if model in ("BIC", "AIC") else named(run, model)
        return Series(places[_SETTLING:], running[_SETTLING:], tag=tag, role=_role(model))

    series, rules = [curve(model) for model in (baseline(run), *MODELS)], [Rule("y", 100 / len(LETTERS), "chance")]
    reach = min(run.last, 500 * 2 ** (max(at.state - 1, 0) // 500).bit_length())  # doubles, so the axis seldom moves
    chart = Chart(series, "letters read", "% right", x_range=(0, reach), y_range=(0, 100), rules=rules)
    side = [Pane("scores", "Right so far", _scores(at), size=6)]
    if run.known:
        side += [_honesty(at), _mistakes(at)]
    title = f"Running accuracy, {run.settings.rate:.0%} {_harm(at)}" if run.known else "Running accuracy"
    return Row(Pane("chart", title, chart), Column(*side, size=36 if at.width >= 110 else 30))


def accuracy_caption(at: At) -> str:
    if at.run.substituting:
        return (
            "No letter is marked as spoiled now, so every one is in doubt. A model helps only if it beats leaving "
            "the text unchanged."
        )
    return (
        "One state ignores the neighbours, so it always guesses the commonest symbol. More states use them; the "
        f"context model reads {at.run.settings.order - 1} on each side."
    )


def excerpts(at: At) -> Layout:
    run, count = at.run, min(_EXCERPT, at.run.last)
    received = Ribbon(count, lambda t: _received(run, t, "" if run.trial.received[t] == run.truth[t] else "warn bold"))

    def restored(model: str) -> Pane:
        hits = run.hits(model, count)
        score = f"; {np.count_nonzero(hits)} of {len(hits)} right" if len(hits) else ""
        return Pane(model, f"Restored by: {named(run, model)}{score}", Ribbon(count, lambda t: _letter(run, model, t)))

    return Column(Pane("received", "Received", received), *map(restored, MODELS))


def excerpts_caption(at: At) -> str:
    return (
        "The same passage from each model. A capital letter is a wrong guess, and # a wrong space. Tab and z show any "
        "of them in full."
    )
