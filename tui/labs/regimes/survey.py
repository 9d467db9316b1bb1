"""The views of real measurements: the series, its regimes, and how many there should be."""

import math
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.experiments.race import Race
from inferlab.core.experiments.regimes import MONTHS, Learned, Survey, observed
from inferlab.core.io.wording import counted
from inferlab.core.sequences.regimes import durations
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    HeatMap,
    Layout,
    Note,
    Pane,
    Row,
    Rule,
    Series,
    number,
    series_role,
)
from inferlab.tui.lab import Change, Scene
from inferlab.tui.labs import gaussians, hmms
from inferlab.tui.widgets.chart import round_up

At = Scene[Survey, Race]
_MARGIN = 9  # the width of the series' tick labels and of the strip's row names, so that the two line up
_FEW_EXITS = 5  # a stay that is learned from fewer could be out by half


def shown(at: At) -> Learned:
    return at.run.learned(at.state, at.run.shown(at.state))


def _shares(found: Learned) -> Floats:
    return np.asarray(found.smoothed.mean(axis=0))


def _exits(found: Learned) -> Floats:
    """(K,) how many times each regime was left in training."""
    return np.asarray(np.round(found.pairs.sum(axis=1) - np.diag(found.pairs)))


def stay(found: Learned, state: int, digits: int = 3) -> str:
    """The expected stay, with a ? if it rests on few exits."""
    expected = durations(found.model)[state]
    doubtful = math.isfinite(expected) and _exits(found)[state] < _FEW_EXITS
    return number(expected, digits) + ("?" if doubtful else "")


def _spell(found: Learned, state: int) -> float:
    """The mean length of the runs of rows in which this regime is the likeliest."""
    inside = found.smoothed.argmax(axis=1) == state
    return float(inside.sum() / max(np.count_nonzero(np.diff(inside.astype(int), prepend=0) == 1), 1))


def _table(at: At) -> Pane:
    found = shown(at)
    model, shares, stays = found.model, _shares(found), durations(found.model)
    rows = [
        [
            Cell(state + 1, role=f"{series_role(state)} bold"),
            Cell(shares[state], f"{shares[state]:.0%}", key=("share", state)),
            Cell(stays[state], stay(found, state), key=("stay", state)),
            *gaussians.moment_cells(model.emission, state, 40),
        ]
        for state in range(model.states)
    ]
    header = ["", "share", "stay", *(text for name in found.data.names[:40] for text in (name, ""))]
    title = f"Each regime's share, stay in {at.run.unit}s, and means ± sd"
    if _floored(found):
        title += " (_ is on the floor)"
    return Pane("regimes", title, Grid(header, rows), size=model.states + 1)


def _floored(found: Learned) -> bool:
    return bool(found.model.emission.on_floor().any())


def _series_chart(at: At) -> Chart:
    found, window, column = shown(at), at.run.window(at.state), at.run.column
    data, means = found.data, found.model.emission.rounded_means[:, column]
    rows = np.arange(window.start, window.stop)
    values, owner = data.values[rows, column], found.smoothed[rows].argmax(axis=1)
    series = [
        Series(rows[owner == state], values[owner == state], label, kind="points", role=series_role(state))
        for state, label in enumerate(
            f"{state + 1}: {number(mean, 3)}, {stay(found, state, 2)} {at.run.unit}s"
            for state, mean in enumerate(means)
        )
    ]
    low, high = gaussians.limits(values, 0.03)
    step = round_up((high - low) / 5)
    levels = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
    marks = np.unique(np.linspace(window.start, window.stop - 1, max(at.width // 22, 2)).astype(int))
    return Chart(
        series,
        x_range=(window.start - 0.5, window.stop - 0.5),
        y_range=(low, high),
        x_ticks=[(row, data.label(row)[:16]) for row in marks.tolist()],
        y_ticks=[(level, number(level, 7).rjust(_MARGIN)) for level in levels],
        rules=[Rule("x", data.first_test, "held out →")] if window.start < data.first_test < window.stop else [],
    )


def _strip(at: At) -> Pane:
    found, window, cells = shown(at), at.run.window(at.state), max(at.width - _MARGIN - 5, 1)
    begins = window.start + np.arange(cells) * len(window) // cells
    ends = np.maximum(np.append(begins[1:], window.stop), begins + 1)
    values = np.array([found.smoothed[begin:end].mean(axis=0) for begin, end in zip(begins, ends, strict=True)]).T
    strip = HeatMap(
        values,
        [f"regime {name}".rjust(_MARGIN) for name in hmms.state_numbers(found.model)],
        column_label="slice",
        high=1,
        key=lambda state, cell: ("slice", state, int(begins[cell]), int(ends[cell])),
    )
    each = counted(max(round(len(window) / cells), 1), at.run.unit)
    title = f"The probability of each regime, in slices of about {each}"
    return Pane("strip", title, strip, size=min(found.model.states + 1, at.height // 3))


def series(at: At) -> Layout:
    found = shown(at)
    title = f"{found.data.names[at.run.column]}, by regime; the key gives each one's mean and typical stay"
    panes = [Pane("series", title, _series_chart(at)), _strip(at)]
    if at.height >= 2 * found.model.states + 20:
        panes.append(_table(at))
    return Column(*panes)


def series_caption(at: At) -> str:
    run, found = at.run, shown(at)
    rows = f"{found.data.first_test:,} {'rows of your file' if run.inputs.file else 'days of Fort Collins weather'}"
    if not run.finished(at.state):
        return f"EM is sorting {rows} into regimes, told nothing but the numbers. Watch the colours settle."
    why = "; BIC chose that many" if run.inputs.file and not run.settings.states else ""
    count = counted(found.model.states, "regime")
    return f"{count}, learned from {rows}{why}. Press 2 to see what each one is, or < and > for fewer or more."


def _calendar(at: At) -> Floats:
    """(K, periods) each regime's mean probability."""
    periods, smoothed = at.run.calendar[1], shown(at).smoothed
    return np.array([np.bincount(periods, column) for column in smoothed.T]) / np.bincount(periods)


def regimes(at: At) -> Layout:
    found, periods = shown(at), at.run.calendar[0]
    months = periods == MONTHS
    calendar = HeatMap(
        _calendar(at),
        hmms.state_numbers(found.model),
        periods,
        row_label="regime",
        column_label="month" if months else "part",
        high=1,
        key=lambda state, period: ("period", state, period),
    )
    title = (
        "Its probability along the calendar" if months else f"Its probability in {len(periods)} equal parts of the rows"
    )
    states = found.model.states
    maps = Pane("calendar", title, calendar), hmms.transitions(found.model, size=max(at.width // 4, 22))
    if at.height < 2 * states + 15:  # the bells must not cost the table or the maps a regime
        return Column(_table(at), Row(*maps))
    return Column(_table(at), Row(*maps, size=2 * states + 2), _bells(at))


def _bells(at: At) -> Pane:
    """Each regime's Gaussian in one column. All are equally high, or one on the floor would dwarf the rest."""
    found, column = shown(at), at.run.column
    emission, name = found.model.emission, found.data.names[column]
    low, high = gaussians.limits(found.data.values[:, column], 0.03)
    series = []
    for state, (mean, variance) in enumerate(
        zip(emission.means[:, column], emission.variances[:, column], strict=True)
    ):
        x = np.union1d(np.linspace(low, high, 200), mean + math.sqrt(variance) * np.linspace(-3, 3, 13))
        series.append(Series(x, np.exp(-((x - mean) ** 2) / (2 * variance)), str(state + 1), role=series_role(state)))
    chart = Chart(series, name, "regime", x_range=(low, high), y_range=(0, 1), y_ticks=[(0, "0"), (1, "peak")])
    return Pane("bells", f"Each regime's Gaussian for {name}; c shows the next column", chart)


def regimes_caption(at: At) -> str:
    found, (periods, _) = shown(at), at.run.calendar
    if found.model.states == 1:
        return "One regime is one Gaussian over all the rows: the baseline that more regimes must beat. Press >."
    if periods != MONTHS:
        stays, exits = durations(found.model), _exits(found)
        if exits.min() < _FEW_EXITS:
            state = int(exits.argmin())
            return (
                f"Regime {state + 1}'s stays here average {number(_spell(found, state), 3)} rows. The model expects "
                f"{number(stays[state], 3)}, but training saw only {counted(int(exits[state]), 'exit')} from it; "
                "a ? marks such a rough guess."
            )
        return (
            f"Regimes are numbered by their mean in the first column. Regime {stays.argmax() + 1} lasts longest: about "
            f"{number(stays.max(), 3)} rows at a time. Enter opens any number."
        )
    first, last = _calendar(at)[[0, -1]].argmax(axis=1)
    floor = " A _ marks values so alike that only the floor gives them a spread." if _floored(found) else ""
    return (
        f"The model never saw a date, yet regime 1 peaks in {MONTHS[first]} and regime {found.model.states} in "
        f"{MONTHS[last]}.{floor}"
    )


def scores(at: At) -> dict[str, Floats]:
    """For each size, in nats a row."""
    run, fits = at.run, at.run.fits(at.state)
    return {
        "training": np.array([fit.log_likelihood / fit.observations for fit in fits]),
        "BIC": np.array([fit.bic / fit.observations for fit in fits]),
        "held out": np.array([run.learned(at.state, n).test for n in range(len(fits))]) / observed(run.data.test),
    }


def sizes(at: At) -> Layout:
    run, found = at.run, scores(at)
    held = found["held out"]
    curves = [Series(run.sizes, found[name], tag=name) for name in ("training", "held out")]
    if at.previous:
        earlier = scores(Scene(*at.previous))["held out"]
        curves.insert(0, Series(at.previous[0].sizes, earlier, "held out, last run", role="dim"))
    star = Note(run.sizes[int(held.argmax())], held.max(), "★", "good bold")
    ticks = [(size, str(size)) for size in run.sizes]
    chart = Chart(curves, "states", x_ticks=ticks, x_range=(0, run.sizes[-1]), notes=[star])

    def cell(name: str, place: int) -> Cell:
        wins = name != "training" and place == int(found[name].argmax())
        return hmms.score_cell(found[name][place], ".3f", wins, (name, place))

    rows = [[size, *(cell(name, place) for name in found), _resting(at, place)] for place, size in enumerate(run.sizes)]
    return Column(
        Pane("chart", f"Log-likelihood, nats a {run.unit}", chart),
        Pane(
            "scores",
            "Larger is better; ★ wins",
            Grid(["states", *found, "states on the floor"], rows),
            size=len(rows) + 1,
        ),
    )


def _resting(at: At, place: int) -> int:
    return int(at.run.learned(at.state, place).model.emission.on_floor().any(axis=1).sum())


def sizes_caption(at: At) -> str:
    run, held = at.run, scores(at)["held out"]
    best = int(held.argmax())
    verdict = f"The {observed(run.data.test):,} held-out {run.unit}s are likeliest under {run.sizes[best]} states."
    if _resting(at, best):
        return (
            f"{verdict} Beware: {_resting(at, best)} rest on the variance floor, so changing it (s) moves every score."
        )
    return f"{verdict} Training scores rise with size even when the extra states only fit noise."


def values(at: At) -> dict[str, Any]:
    found, each = shown(at), scores(at)
    model, data, weights = found.model, found.problem.data, found.weights[:, 0]
    first = np.nan_to_num(data[:, 0], nan=model.emission.means[0, 0])
    return {
        "trained": at.run.sizes,
        "training": each["training"],
        "held": each["held out"],
        "best_size": at.run.sizes[int(each["held out"].argmax())],
        "floored": [_resting(at, place) for place in range(len(at.run.sizes))],
        "regimes": model.states,
        "means": model.emission.means,
        "deviations": np.sqrt(model.emission.variances),
        "transition": model.transition,
        "durations": durations(model),
        "shares": _shares(found),
        "calendar": _calendar(at),
        "sums": [weights @ first**power for power in range(3)],  # of γ, γ x and γ x², in regime 1 and column 1
    }


def page(at: At, direction: int) -> Change:
    window = at.run.window(at.state)
    if window.start == 0 if direction < 0 else window.stop == len(at.run.data.values):
        raise InputError(f"this is the {'start' if direction < 0 else 'end'} of the series; w shows fewer rows")
    return Change(settings={"first": max(window.start + direction * len(window), 0) + 1})


def next_column(at: At) -> Change:
    names = at.run.data.names
    column = (at.run.column + 1) % len(names)
    return Change(settings={"column": column + 1}, message=f"The charts now draw {names[column]}")


def widen(at: At) -> Change:
    """Show a quarter as many rows, and after the closest view all of them."""
    window, length = at.run.window(at.state), len(at.run.data.values)
    return Change(settings={"span": len(window) // 4 if len(window) >= 200 else length, "first": window.start + 1})


def resize(at: At, direction: int) -> Change:
    return Change(settings={"states": hmms.next_size(at.run.sizes, at.run.shown(at.state), direction)})
