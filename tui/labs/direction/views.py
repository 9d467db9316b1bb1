"""The views of the `direction` lab."""

import math
from collections import Counter
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.direction import MODELS, Judging, Verdicts, ratio
from inferlab.core.io.text import LETTERS, SPACE
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Grid,
    HeatMap,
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
_CASES = ("written", "reversed")
_WORD = 11  # a fixed width keeps the columns still as words stream by
_LONG = 8  # words of this length or more are counted together
_REACH = 15  # ratios further from 0 than this are counted together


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

    edges = np.arange(-_REACH - 0.5, _REACH + 1)
    shares = [100 * np.histogram(np.clip(side, -_REACH, _REACH), edges)[0] / len(side) for side in ratios]
    series = [Series(edges[1:] - 0.5, share, name) for share, name in zip(shares, _CASES, strict=True)]
    chart = Chart(
        series,
        "log ratio, nats",
        x_range=(-_REACH, _REACH),
        y_range=(0, next(top for top in (12, 25, 50, 100) if np.max(shares) <= top)),
        x_ticks=[(-_REACH, f"≤-{_REACH}"), *((x, str(x)) for x in (-10, -5, 0, 5, 10)), (_REACH, f"≥{_REACH}")],
        rules=[Rule("x", threshold, "called forward →")],
    )
    return Row(
        Pane(
            "words",
            "Log ratios, newest first",
            Grid(["word", *_CASES], Lazy(at.state + 1, row), 8),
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
    side = [
        Pane("areas", "Area under each curve", Grid(["model", "AUC", "right"], rows), size=4, cursor=(2, 1)),
        Pane("calls", f"Calls at ◆ ({at.run.settings.model})", _calls(at), size=4),
        Pane("fits", "Training, nats a letter", Grid(["model", "forward", "back"], fits), size=4),
    ]
    if at.height >= 27:
        side.append(Pane("thresholds", "% right, at each threshold", _by_threshold(at)))
    return Row(Pane("roc", "Share of words called forward", chart), Column(*side, size=29 if at.width < 110 else 38))


def _calls(at: At) -> Grid:
    ratios, threshold = verdicts_of(at).ratios, at.run.settings.threshold
    forward, backward = (ratios > threshold).sum(axis=1), (ratios < threshold).sum(axis=1)
    rows = [
        ["forward", Cell(forward[0], role="good"), Cell(forward[1], role="bad")],
        ["backward", Cell(backward[0], role="bad"), Cell(backward[1], role="good")],
        ["neither", *(ratios.shape[1] - forward - backward)],
    ]
    return Grid(["called", *_CASES], rows)


def _by_threshold(at: At) -> Chart:
    levels = np.arange(-_REACH, _REACH + 1)
    series = [
        Series(levels, 100 * np.array(list(map(verdicts_of(at, name).accuracy, levels.tolist()))), role=_ROLES[name])
        for name in MODELS
    ]
    rules = [Rule("x", at.run.settings.threshold, "◆", "warn")]
    return Chart(series, "threshold", x_range=(-_REACH, _REACH), y_range=(50, 100), rules=rules)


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
    bars = Bars([f"{size}+" if size == _LONG else str(size) for size in errors], cells)
    table = Grid(["word", "read as", "ratio", "times"], Lazy(len(words), row))
    side = [Pane("lengths", "Misjudged, by length", bars, size=_LONG)]
    if words and at.width >= 110:
        side.append(Pane("ends", "First and last letters, in training and in these words", _ends(at, words), size=6))
    if words:
        word = words[min(at.cursor("misjudged")[0], len(words) - 1)]
        side.append(Pane("running", f"Log ratio along “{word}”", _running_chart(at, [word])))
    listed = Pane("misjudged", f"Called backward ({named(at)})", table if words else Text(["None so far."]), size=38)
    return Row(listed, Column(*side))


def _ends(at: At, misjudged: list[str]) -> HeatMap:
    """The share of the words that begin, and that end, with each letter."""
    letters, usual = [letter for letter in LETTERS if letter != SPACE], at.run.letters.split(SPACE)
    counts = [Counter(word[end] for word in words) for words in (usual, misjudged) for end in (0, -1)]
    return HeatMap(
        [[count[letter] / count.total() for letter in letters] for count in counts],
        ["usual first", "usual last", "these first", "these last"],
        letters,
        high=0.25,
    )


def mistakes_caption(at: At) -> str:
    return (
        f"{misjudged_words(at).total():,} of {at.state + 1:,} words are called backward. Look at their ends: many open "
        "with a letter that usually closes a word, or close with one that usually opens it."
    )


def running(steps: Floats) -> Floats:
    return ratio(np.cumsum(steps, axis=1))


def _running_chart(at: At, words: list[str]) -> Chart:
    """For words of one length, with each letter written at its point."""
    judge, series, notes = at.run.judges[at.run.settings.model], [], []
    for word, role in zip(words, ("s0", "s1"), strict=False):
        totals = running(judge.steps(word))
        series.append(Series(range(len(totals) + 1), np.append(0, totals), word if len(words) > 1 else "", role=role))
        notes += [Note(t + 1, totals[t], symbol, f"{role} reverse") for t, symbol in enumerate(word + judge.ending)]
    count = len(words[0] + judge.ending)
    return Chart(
        series,
        "letters read",
        x_range=(0, count),
        x_ticks=[(t, str(t)) for t in range(count + 1)],
        rules=[Rule("y", at.run.settings.threshold)],
        notes=notes,
    )


def _letter_table(at: At, word: str) -> Grid:
    name = at.run.settings.model
    judge = at.run.judges[name]
    steps = judge.steps(word)
    rows = [
        [
            symbol,
            *(Cell(math.exp(steps[side, t]), f"{math.exp(steps[side, t]):.3f}") for side in (0, 1)),
            Cell(
                float(gain), f"{gain:+.2f}", "good" if gain > 0 else "bad" if gain < 0 else "", ("step", name, word, t)
            ),
            Cell(float(total), f"{total:+.2f}", "bold", ("running", name, word, t)),
        ]
        for t, (symbol, gain, total) in enumerate(zip(word + judge.ending, ratio(steps), running(steps), strict=True))
    ]
    return Grid(["", "forward", "back", "ratio", "so far"], rows)


def letter_by_letter(at: At) -> Layout:
    word = at.run.typed
    if not word:
        return Pane("letters", "Letter by letter", Text(["Press t, and type a word in the letters a to z."]))
    table = _letter_table(at, word)
    tables = [Pane("letters", "P(letter | those before)", table)]
    if at.height >= 2 * (len(table.rows) + 3):
        tables.append(Pane("reversal", "The same word, reversed", _letter_table(at, word[::-1])))
    chart = _running_chart(at, [word, word[::-1]])
    return Row(Column(*tables, size=33), Pane("running", f"Log ratio so far ({named(at)})", chart))


def typed_ratio(at: At, word: str) -> float:
    return float(ratio(at.run.judges[at.run.settings.model].scores([word]))[0]) if word else 0.0


def letters_caption(at: At) -> str:
    value, threshold = typed_ratio(at, at.run.typed), at.run.settings.threshold
    verdict = "forward" if value > threshold else "backward" if value < threshold else "a tie"
    total = "Neither model allows this word" if math.isnan(value) else f"The total is {value:+.2f}: {verdict}"
    return f"Each letter adds the log of how much likelier the forward model finds it. {total}. Press t to type a word."
