"""The views of the `direction` lab."""

import math
from collections import Counter
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.direction import MODELS, Judging, Verdicts, ratio
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Lazy,
    Note,
    Pane,
    Row,
    Rule,
    Series,
    Text,
)
from inferlab.tui.lab import Scene

At = Scene[Judging, int]
_ROLES = dict(zip(MODELS, ("s3", "s1", "s0"), strict=True))
_WORD = 11  # a fixed width keeps the columns still as words stream by
_LONG = 8  # words of this length or more are counted together


def verdicts_of(at: At, name: str | None = None) -> Verdicts:
    return at.run.verdicts(name or at.run.settings.model, at.state)


def named(at: At, name: str | None = None) -> str:
    name = name or at.run.settings.model
    return "1 state" if name == MODELS[0] else f"{name}, {at.run.judges[name].forward.states} states"


def _ratio_cell(at: At, word: str, value: float, written: bool = True) -> Cell:
    side = np.sign(value - at.run.settings.threshold) * (1 if written else -1)
    mark, role = ("", "good") if side > 0 else ("✗ ", "bad") if side < 0 else ("", "dim")
    shown = "neither" if math.isnan(value) else f"{mark}{value:+.2f}"
    return Cell(float(value), shown, role, ("ratio", at.run.settings.model, word))


def word_stream(at: At) -> Layout:
    ratios, threshold = verdicts_of(at).ratios, at.run.settings.threshold

    def row(place: int) -> list[Any]:
        count = at.state - place
        word = at.run.words[count]
        shown = word.ljust(_WORD) if len(word) <= _WORD else f"{word[: _WORD - 1]}…"
        return [shown, _ratio_cell(at, word, ratios[0, count]), _ratio_cell(at, word[::-1], ratios[1, count], False)]

    edges = np.linspace(-15.5, 15.5, 32)
    shares = [100 * np.histogram(np.clip(side, -15, 15), edges)[0] / len(side) for side in ratios]
    series = [Series(edges[1:] - 0.5, share, name) for share, name in zip(shares, ("written", "reversed"), strict=True)]
    top = 20 if np.max(shares) <= 20 else 100
    chart = Chart(series, "log ratio, nats", x_range=(-15, 15), y_range=(0, top), rules=[Rule("x", threshold)])
    return Row(
        Pane(
            "words",
            "Log ratios, newest first",
            Grid(["word", "written", "reversed"], Lazy(at.state + 1, row), 8),
            size=31,
        ),
        Pane("spread", f"% of words at each ratio ({named(at)})", chart),
    )


def words_caption(at: At) -> str:
    threshold = at.run.settings.threshold
    return (
        f"A word is called forward if log P(forward model) - log P(backward model) is above {threshold:g}. That is "
        f"right for {verdicts_of(at).accuracy(threshold):.1%} of {at.state + 1:,} words and their reversals."
    )


def area_under(verdicts: Verdicts) -> float:
    return verdicts.curve.auc if verdicts.curve else math.nan


def roc_curves(at: At) -> Layout:
    threshold, series, rows = at.run.settings.threshold, [], []
    for name in MODELS:
        verdicts, role = verdicts_of(at, name), _ROLES[name]
        if curve := verdicts.curve:
            series.append(Series(curve.false_positive_rate, curve.true_positive_rate, named(at, name), role=role))
        area, right = area_under(verdicts), verdicts.accuracy(threshold)
        cells = Cell(area, f"{area:.3f}", key=("auc", name)), Cell(right, f"{right:.1%}", key=("accuracy", name))
        rows.append([Cell(named(at, name), role=role), *cells])
    hits, alarms = (verdicts_of(at).ratios > threshold).mean(axis=1)
    chart = Chart(
        series, "reversals called forward", x_range=(0, 1), y_range=(0, 1), notes=[Note(alarms, hits, "◆", "warn bold")]
    )
    fits = [[named(at, name), *(Cell(v, f"{v:.3f}") for v in at.run.training_scores[name])] for name in MODELS]
    return Row(
        Pane("roc", "Share of words called forward", chart),
        Column(
            Pane("areas", "Area under each curve", Grid(["model", "AUC", "right"], rows), cursor=(2, 1)),
            Pane("fits", "Training, nats a letter", Grid(["model", "forward", "back"], fits)),
            size=29,
        ),
    )


def roc_caption(at: At) -> str:
    return (
        "Each curve tries every threshold. One state ignores order, so all words tie and it lies on the diagonal. "
        f"◆ is the {at.run.settings.model} model at {at.run.settings.threshold:g}; < and > move it."
    )


def error_by_length(at: At) -> dict[int, tuple[int, int]]:
    """For each length, how many words as written are called backward, and how many there are."""
    lengths = np.minimum([len(word) for word in at.run.words[: at.state + 1]], _LONG)
    wrong = np.bincount(lengths[verdicts_of(at).misjudged(at.run.settings.threshold)], minlength=_LONG + 1)
    return {size: (int(wrong[size]), int(count)) for size, count in enumerate(np.bincount(lengths)) if count}


def misjudged_words(at: At) -> Counter[str]:
    """Worst first."""
    return Counter(at.run.words[place] for place in verdicts_of(at).misjudged(at.run.settings.threshold))


def mistakes(at: At) -> Layout:
    counts, ratios = misjudged_words(at), verdicts_of(at).ratios[0]
    words = list(counts)

    def row(place: int) -> list[Any]:
        word = words[place]
        return [word, word[::-1], _ratio_cell(at, word, ratios[at.run.words.index(word)]), counts[word]]

    errors = error_by_length(at)
    cells = [
        Cell(wrong / count, f"{wrong / count:.0%}", "s1", ("length", size)) for size, (wrong, count) in errors.items()
    ]
    bars = Bars([f"{size}{'+' * (size == _LONG)}" for size in errors], cells)
    table = Grid(["word", "read as", "ratio", "times"], Lazy(len(words), row))
    return Row(
        Pane("misjudged", f"Called backward ({named(at)})", table if words else Text(["None so far."])),
        Pane("lengths", "Misjudged, by length", bars, size=24),
    )


def mistakes_caption(at: At) -> str:
    counts = misjudged_words(at)
    return (
        f"{counts.total():,} of {at.state + 1:,} words are called backward. Look at their ends: many open with a "
        "letter "
        "that usually closes a word, or close with one that usually opens it."
    )


def running(steps: Floats) -> Floats:
    return ratio(np.cumsum(steps, axis=1))


def letter_by_letter(at: At) -> Layout:
    name, word = at.run.settings.model, at.run.typed
    if not word:
        return Pane("letters", "Letter by letter", Text(["Press t, and type a word in the letters a to z."]))
    judge = at.run.judges[name]
    steps, symbols = judge.steps(word), word + judge.ending
    rows = [
        [
            symbol,
            *(Cell(math.exp(steps[side, t]), f"{math.exp(steps[side, t]):.3f}") for side in (0, 1)),
            Cell(float(gain), f"{gain:+.2f}", "good" if gain > 0 else "bad" * bool(gain), ("step", name, word, t)),
            Cell(float(total), f"{total:+.2f}", "bold", ("running", name, word, t)),
        ]
        for t, (symbol, gain, total) in enumerate(zip(symbols, ratio(steps), running(steps), strict=True))
    ]
    places = range(len(symbols) + 1)
    series = [
        Series(places, np.append(0, running(judge.steps(text))), text, role=role)
        for text, role in ((word[::-1], "s1"), (word, "s0"))
    ]
    chart = Chart(
        series[::-1],
        x_range=(0, len(symbols)),
        x_ticks=list(enumerate(symbols, start=1)),
        rules=[Rule("y", at.run.settings.threshold)],
    )
    table = Grid(["", "forward", "back", "ratio", "so far"], rows)
    return Row(
        Pane("letters", "P(letter | those before)", table, size=33),
        Pane("running", f"Log ratio so far ({named(at)})", chart),
    )


def typed_ratio(at: At, word: str) -> float:
    return float(ratio(at.run.judges[at.run.settings.model].scores([word]))[0]) if word else 0.0


def letters_caption(at: At) -> str:
    value, threshold = typed_ratio(at, at.run.typed), at.run.settings.threshold
    verdict = "forward" if value > threshold else "backward" if value < threshold else "a tie"
    total = "Neither model allows this word" if math.isnan(value) else f"The total is {value:+.2f}: {verdict}"
    return f"Each letter adds the log of how much likelier the forward model finds it. {total}. Press t to type a word."
