"""The views of the four models at one setting: a word, the objective, the confusions and what context changed."""

import dataclasses
import math
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.experiments.ocr import BAYES, CHAIN, COUNTED, FIELD, LOGISTIC, MODELS, OPTIMISED, Reader, Training
from inferlab.core.io.handwriting import LETTERS, spelled
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    HeatMap,
    Layout,
    Lazy,
    Pane,
    Row,
    Rule,
    Series,
    Span,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.ocr import ink

At = Scene[Training, int]
UNITS = ("letters", "words")
ROLES = dict(zip(MODELS, ("s3", "s2", "s1", "s0"), strict=True))


def readers(at: At) -> dict[str, Reader]:
    return at.run.records[at.state]


def beliefs(reader: Reader, word: int) -> Floats:
    """(T, 26) for one test word."""
    return reader.beliefs(reader.words.only(np.arange(len(reader.words)) == word))


def _word_pane(at: At, word: int, names: tuple[str, ...], **place: Any) -> Pane:
    words = at.run.study.held
    truth = words.letters[words.span(word)]
    lines = {"written": [Span(LETTERS[letter], "bold") for letter in truth]}
    for name in names:
        reader = readers(at)[name]
        lines[name] = [
            Span("✗ none", "bad")
            if guess < 0
            else Span(
                f"{'✗' if guess != truth[t] else ' '}{LETTERS[guess]} {belief[guess]:4.0%}",
                "bad" if guess != truth[t] else "good",
                ("belief", name, word, t, int(guess)),
            )
            for t, (guess, belief) in enumerate(zip(reader.guess[words.span(word)], beliefs(reader, word), strict=True))
        ]
    title = f"Test word {word + 1} of {len(words):,}: {words.spellings[word]}"
    if not at.run.inputs.file:
        title += " (the data leaves out first letters)"
    return Pane("word", title, ink.word(words.pixels[words.span(word)], lines), **place)


def _accuracy(at: At) -> Grid:
    def cell(name: str, unit: str) -> Cell:
        share = readers(at)[name].accuracy(unit)
        return Cell(share, f"{share:.2%}", key=("accuracy", name, unit))

    rows = [[Cell(name, role=ROLES[name]), *(cell(name, unit) for unit in UNITS)] for name in MODELS]
    return Grid(["model", *UNITS], rows)


def words(at: At) -> Layout:
    run, word = at.run, at.run.word
    start = (1 + MODELS.index(run.settings.model), 0)
    row, t = at.cursor("word", start)
    name = MODELS[min(row, len(MODELS)) - 1] if row else run.settings.model
    t = min(t, int(run.study.held.lengths[word]) - 1)
    belief = beliefs(readers(at)[name], word)[t]
    order = [int(k) for k in np.argsort(-belief, kind="stable") if belief[k] > 0]
    cells = [Cell(belief[k], f"{belief[k]:.1%}", ROLES[name], ("belief", name, word, t, k)) for k in order]
    left = [Pane("accuracy", "Read rightly, of all test words", _accuracy(at), size=len(MODELS) + 1)]
    if order and at.height >= 28:
        left.append(Pane("reasons", f"Why: the logs that {name} adds", _reasons(at, name, t, order[: at.height - 25])))
    return Column(
        _word_pane(at, word, MODELS, size=13 if at.height >= 22 else 9, cursor=start),
        Row(
            Column(*left, size=33),
            Pane("belief", f"What {name} makes of letter {t + 1}", Bars([LETTERS[k] for k in order], cells, 1.0)),
        ),
    )


def _reasons(at: At, name: str, t: int, letters: list[int]) -> Grid:
    """What the pixels, the letters on the left and those on the right say for each candidate."""
    left, own, right, _ = readers(at)[name].ingredients(at.run.word, t)
    rows = [
        [
            LETTERS[k],
            Cell(own[k], f"{own[k]:.2f}", key=("pixels", name, at.run.word, t, k)),
            *(Cell(value, f"{value:.2f}") for value in (left[k], right[k], own[k] + left[k] + right[k])),
        ]
        for k in letters
    ]
    return Grid(["", "pixels", "left", "right", "sum"], rows)


def words_caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            "Naive Bayes and the HMM were counted at once; logistic regression and the CRF are learning now. Each row "
            "gives a model's best letter, and how sure it is."
        )
    return (
        "Naive Bayes and logistic see one letter at a time. The HMM and CRF also know which letters follow which. "
        "Arrows choose a letter; . shows the next word."
    )


def _histories(run: Training, state: int) -> dict[str, tuple[float, ...]]:
    return {name: fit.history for name in OPTIMISED if (fit := run.records[state][name].fit)}


def training(at: At) -> Layout:
    histories = _histories(at.run, at.state)
    earlier = _histories(*at.previous).values() if at.previous else []
    curves = [Series(range(len(history)), history, role="dim") for history in earlier]
    curves += [Series(range(len(h)), h, name, role=ROLES[name]) for name, h in histories.items()]
    span = (0, max(40, *(math.ceil(np.size(curve.x) / 20) * 20 for curve in curves)))
    objective = Chart(curves, "iteration", x_range=span, y_range=(0, 3.5))
    shares = [
        Series(range(len(h)), [100 * now[name].accuracy() for now in at.run.records[: len(h)]], name, role=ROLES[name])
        for name, h in histories.items()
    ]
    rules = [Rule("y", 100 * readers(at)[name].accuracy(), name) for name in COUNTED]
    rows = [
        [
            Cell(name, role=ROLES[name]),
            Cell(fit.objective, f"{fit.objective:.5f}", key=("objective", name)),
            fit.parameters,
            fit.iteration,
            (fit.stop_reason or "").replace("_", " "),
        ]
        for name in OPTIMISED
        if (fit := readers(at)[name].fit)
    ]
    return Column(
        Row(
            Pane("objective", "Objective, nats a letter", objective),
            Pane(
                "right",
                "Test letters right, %",
                Chart(shares, "iteration", x_range=span, y_range=(0, 100), rules=rules),
            ),
        ),
        Pane(
            "fits",
            f"L-BFGS at penalty {at.run.settings.penalty:g}",
            Grid(["model", "objective", "weights", "iterations", "stopped"], rows),
            size=3,
        ),
    )


def training_caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            f"All weights start at 0, where each letter costs log 26 = {np.log(len(LETTERS)):.2f}. The objective is "
            "convex, so going downhill finds the one best set of weights."
        )
    gain = readers(at)[FIELD].accuracy() - readers(at)[LOGISTIC].accuracy()
    return (
        "The CRF is logistic regression plus a weight for each pair of neighbouring letters. Those change letter "
        f"accuracy by {100 * gain:+.1f} points."
    )


def commonest_confusions(reader: Reader, count: int) -> list[tuple[int, int]]:
    order = np.argsort(-reader.confusions, axis=None, kind="stable")[:count]
    return [divmod(int(cell), len(LETTERS)) for cell in order if reader.confusions.flat[cell]]


def confusions(at: At) -> Layout:
    name = at.run.settings.model
    reader = readers(at)[name]
    pairs = commonest_confusions(reader, 30)
    rows = [
        [
            f"{LETTERS[true]} as {LETTERS[read]}",
            *(Cell(int(readers(at)[m].confusions[true, read]), role="bold" if m == name else "") for m in MODELS),
        ]
        for true, read in pairs
    ]
    table = HeatMap(
        reader.confusions,
        LETTERS,
        LETTERS,
        row_label="true",
        column_label="as",
        root=True,
        key=lambda true, read: ("confusion", name, true, read),
    )
    start = pairs[0] if pairs else (0, 0)
    panes = [
        Pane(
            "matrix",
            f"{name}: wrong readings",
            table,
            cursor=start,
            size=2 * len(LETTERS) + 2 if at.width >= 116 else None,
        ),
        Pane("commonest", "Its commonest, under each model", Grid(["read", "Bayes", *MODELS[1:]], rows), size=33),
    ]
    if at.width >= 116:
        listed = at.focus == "commonest" and pairs
        true, read = pairs[min(at.cursor("commonest")[0], len(pairs) - 1)] if listed else at.cursor("matrix", start)
        images = reader.words.pixels[(reader.words.letters == true) & (reader.guess == read)]
        panes.append(Pane("examples", f"{LETTERS[true]} read as {LETTERS[read]}: {len(images):,}", ink.gallery(images)))
    return Row(*panes)


def confusions_caption(at: At) -> str:
    name = at.run.settings.model
    reader = readers(at)[name]
    worst = " and ".join(f"{LETTERS[true]} as {LETTERS[read]}" for true, read in commonest_confusions(reader, 2))
    count = f"Wrong letters under {name}: {np.count_nonzero(~reader.letters_right):,} of {len(reader.guess):,}"
    if worst:
        count += f", most often {worst}"
    return f"{count}. Context settles look-alikes when only one fits. m changes the model."


@dataclasses.dataclass(frozen=True)
class Context:
    """The words that a model with context gets wholly right and its twin does not, and the other way round."""

    names: tuple[str, ...]
    rescued: Ints
    spoiled: Ints


def context_of(at: At, name: str) -> Context:
    names = COUNTED if name in (BAYES, CHAIN) else OPTIMISED
    alone, chained = (readers(at)[twin].errors for twin in names)
    order = np.argsort(-np.abs(alone - chained), kind="stable")
    alone, chained = alone[order], chained[order]
    return Context(names, order[(alone > 0) & (chained == 0)], order[(alone == 0) & (chained > 0)])


def context(at: At) -> Layout:
    found, held = context_of(at, at.run.settings.model), at.run.study.held
    lists = {"rescued": found.rescued, "spoiled": found.spoiled}

    def listing(side: str, reader: Reader, wrong: str) -> Pane:
        def row(place: int) -> list[str]:
            word = lists[side][place]
            return [held.spellings[word], spelled(reader.guess[held.span(word)])]

        rows = Lazy(len(lists[side]), row)
        return Pane(side, f"{side.capitalize()} by context: {len(rows)}", Grid(["written", wrong], rows))

    side = "spoiled" if at.focus == "spoiled" or not len(found.rescued) else "rescued"
    word = int(lists[side][: at.cursor(side)[0] + 1][-1]) if len(lists[side]) else at.run.word
    picture = _word_pane(at, word, found.names, size=11 if at.height >= 22 else 7)
    return Column(
        Row(*(listing(side, readers(at)[name], name) for side, name in zip(lists, found.names, strict=True))), picture
    )


def context_caption(at: At) -> str:
    found = context_of(at, at.run.settings.model)
    alone, chained = found.names
    return (
        f"The {chained} gets {len(found.rescued)} words wholly right that {alone} misreads, and loses "
        f"{len(found.spoiled)} that it had right. ↑↓ browse; Tab changes the list, and m the models."
    )
