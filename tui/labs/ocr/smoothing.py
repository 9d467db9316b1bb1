"""The views of every model at every pseudocount and penalty."""

from functools import partial

import numpy as np

from inferlab.core.experiments.ocr import CHAIN, COUNTED, FIELD, LOGISTIC, MODELS, OPTIMISED, Smoothing, Trial, Trials
from inferlab.core.io.handwriting import LETTERS
from inferlab.core.io.wording import counted
from inferlab.tui.figures import Cell, Chart, Column, Grid, HeatMap, Key, Layout, Pane, Row, Series, Text, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs.ocr.reading import ROLES, UNITS
from inferlab.tui.widgets.images import strip

At = Scene[Smoothing, int]
_WAITING = Text(["Not trained yet. Space plays."])


def trials(at: At) -> Trials:
    return at.run.records[at.state]


def _done(at: At, name: str) -> dict[float, Trial]:
    return {level: trials(at)[name, level] for level in at.run.levels(name) if (name, level) in trials(at)}


def _chart(at: At, names: tuple[str, ...], label: str) -> Chart:
    levels = at.run.levels(names[0])
    series = [
        Series(
            [levels.index(level) for level in _done(at, name)],
            [100 * trial.reader.accuracy() for trial in _done(at, name).values()],
            name,
            role=ROLES[name],
        )
        for name in names
    ]
    ticks = [(place, f"{level:g}") for place, level in enumerate(levels)]
    return Chart(series, label, x_ticks=ticks, x_range=(-0.2, len(levels) - 0.8))


def _table(at: At, names: tuple[str, ...], symbol: str) -> Grid:
    def cells(name: str, level: float) -> list[Cell]:
        if (trial := trials(at).get((name, level))) is None:
            return [Cell(None)] * len(UNITS)
        star = "★" if at.run.chosen(trials(at), name) == level else ""
        shares = [trial.reader.accuracy(unit) for unit in UNITS]
        return [
            Cell(share, f"{mark}{100 * share:.{digits}f}", "good bold" if mark else "", ("accuracy", name, unit, level))
            for share, unit, mark, digits in zip(shares, UNITS, (star, ""), (2, 1), strict=True)
        ]

    heads = [head for name in names for head in (name.removeprefix("naive "), "words")]
    rows = [[f"{level:g}", *(c for name in names for c in cells(name, level))] for level in at.run.levels(names[0])]
    return Grid([symbol, *heads], rows)


def accuracy(at: At) -> Layout:
    rows = max(len(at.run.levels(name)) for name in MODELS) + 1
    return Column(
        Row(
            Pane("counted", "Test letters right, %", _chart(at, COUNTED, "pseudocount α")),
            Pane("optimised", "Test letters right, %", _chart(at, OPTIMISED, "penalty λ")),
        ),
        Row(
            Pane("pseudocounts", "Letters and words right, %", _table(at, COUNTED, "α")),
            Pane("penalties", "Letters and words right, %", _table(at, OPTIMISED, "λ")),
            size=rows,
        ),
    )


def validation(at: At) -> Pane:
    """For the report: what the choice of settings rests on."""
    rows = [
        [
            name,
            level,
            Cell(None) if trial.check is None else Cell(trial.check.accuracy(), f"{trial.check.accuracy():.2%}"),
            Cell(trial.reader.accuracy(), f"{trial.reader.accuracy():.2%}"),
            int(np.count_nonzero(trial.reader.guess < 0)),
            Cell(None) if (fit := trial.reader.fit) is None else Cell(fit.objective, f"{fit.objective:.5f}"),
        ]
        for name in MODELS
        for level, trial in _done(at, name).items()
    ]
    heads = ["model", "setting", "validation letters", "test letters", "impossible letters", "objective"]
    return Pane("validation", "Every fit", Grid(heads, rows))


def accuracy_caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            "Each model is being trained at each setting. A pseudocount pulls probabilities towards even; a penalty "
            "pulls weights towards 0."
        )
    judge = "held-out training words" if at.run.settings.validate else "the test itself, which flatters it"
    text = f"★ marks each model's best setting, as judged on {judge}."
    if unsmoothed := trials(at).get((CHAIN, 0.0)):
        lost = int(np.count_nonzero(unsmoothed.reader.words.batch.totals(unsmoothed.reader.guess < 0)))
        found = f"{counted(lost, 'test word')} impossible, scored as wrong" if lost else "no test word impossible"
        text += f" With α = 0 the HMM finds {found}."
    return text


def _pixel_key(name: str, levels: list[float], letter: int, image: int, pixel: int) -> Key:
    return "pixel", name, levels[image], letter, pixel


def _shape(at: At, name: str) -> Pane:
    done, shown = _done(at, name), at.run.settings.letter
    letter = LETTERS.index(shown)
    if not done:
        return Pane(name, f"{name}: weights of {shown}", _WAITING)
    models = [trial.reader.model for trial in done.values()]
    images = [(model.emission.table if name == CHAIN else model.node)[letter] for model in models]
    high = 1.0 if name == CHAIN else float(np.abs(images).max()) or 1.0
    title = (
        f"HMM and naive Bayes: P(pixel lit | {shown}), 0 to 1, by pseudocount"
        if name == CHAIN
        else f"{name}: each pixel's weight for {shown}, up to {number(high, 2)} in size, by penalty"
    )
    figure = strip(
        images,
        [f"{'α' if name == CHAIN else 'λ'}={level:g}" for level in done],
        high,
        partial(_pixel_key, name, list(done), letter),
    )
    return Pane(name, title, figure, cursor=(3, 3))


def shapes(at: At) -> Layout:
    order = (LOGISTIC, FIELD) if at.run.settings.model == LOGISTIC else (FIELD, LOGISTIC)
    return Column(*(_shape(at, name) for name in (CHAIN, *order)[: 3 if at.height >= 30 else 2]))


def shapes_caption(at: At) -> str:
    letter = at.run.settings.letter
    count = at.run.study.letter_counts[LETTERS.index(letter)]
    return (
        f"Counting averages {count:,.0f} copies of “{letter}”, so a pseudocount barely shows. Weights mark what sets "
        "it apart (red or - is against), and a penalty fades them."
    )


def _pairs(at: At, name: str) -> Pane:
    level = at.run.level(name)
    title = f"HMM transitions, α = {level:g}" if name == CHAIN else f"CRF edge weights, λ = {level:g}"
    if (trial := trials(at).get((name, level))) is None:
        return Pane(name, title, _WAITING)
    model = trial.reader.model
    high = 1.0 if name == CHAIN else max(float(np.abs(one.reader.model.edge).max()) for one in _done(at, name).values())
    labelled = name == CHAIN or at.width >= 100  # beside a signed scale, they would push the cursor's value out
    figure = HeatMap(
        model.transition if name == CHAIN else model.edge,
        LETTERS,
        LETTERS,
        row_label="from" if labelled else "",
        column_label="to" if labelled else "",
        high=high,
        root=name == CHAIN,
        key=lambda source, target: ("pair", name, level, source, target),
    )
    return Pane(name, title, figure, cursor=(LETTERS.index("q"), LETTERS.index("u")))


def pairs(at: At) -> Layout:
    return Row(_pairs(at, CHAIN), _pairs(at, FIELD))


def pairs_caption(at: At) -> str:
    level = at.run.level(CHAIN)
    trial = trials(at).get((CHAIN, level))
    if trial is None:
        return "A row is a letter, and a column the letter after it. These are still being counted."
    table = trial.reader.model.transition
    return (
        f"A row is a letter and a column the next. At α = {level:g}, u follows q with chance "
        f"{table[LETTERS.index('q'), LETTERS.index('u')]:.2f}, and {np.count_nonzero(table == 0)} pairs are "
        "impossible. < and > change the smoothing."
    )
