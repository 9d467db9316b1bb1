"""All the periods at once: the choice of k, the limits, ROC curves, and updating."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from inferlab.core.detection import limits, roc
from inferlab.core.detection.subspace import LIMITS
from inferlab.core.experiments.anomaly import UPDATES, Outcome, Study, Sweep, share
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Layout,
    Note,
    Pane,
    Row,
    Rule,
    Series,
    Text,
    number,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs import histograms

At = Scene[Study, int]
AtSize = Scene[Sweep, int]
RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
_ASSUMED = {
    "held-out": "nothing about Q",
    "gaussian": "Gaussian rows",
    "jackson-mudholkar": "and a normal Q^h0",
    "printed": "and that h0 > 0",
    "mean-sigma": "a normal Q",
}
_TICKS = [(0.001, "0.1%"), (0.01, "1%"), (0.1, "10%"), (1.0, "100%")]
_HALVES = [(0.0, "0"), (0.5, "50%"), (1.0, "100%")]
_NO_LABELS = (
    "This needs to know which rows are anomalies. Give --labels a file for each data file, with 1 for a normal row "
    "and -1 for an anomaly."
)
_LIVE = "A live stream has no labels and no end. Open the lab on files to measure the detector."


def percent(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1%}"


def labelled(at: At) -> bool:
    return not at.run.inputs.live and at.run.outcome().curve is not None


def _wrong(at: Scene[Any, int]) -> str:
    """What an alarm on a row that is not known to be abnormal is called."""
    return "alarms" if at.run.data.periods[-1].abnormal is None else "false alarms"


def _measures(at: Scene[Any, int], **changes: Any) -> list[Cell]:
    """False alarms and detections, under the settings with these changes."""
    outcome, frozen = at.run.outcome(**changes), tuple(changes.items())
    return [
        Cell(value, percent(value), key=None if math.isnan(value) else (name, frozen))
        for name, value in (("false alarms", outcome.false_alarms), ("detected", outcome.detected))
    ]


def _area(at: At, **changes: Any) -> Cell:
    curve = at.run.outcome(**changes).curve
    return Cell(curve.auc, f"{curve.auc:.3f}", key=("area", tuple(changes.items()))) if curve else Cell(None, "-")


def _marked(name: object, current: bool) -> Cell:
    return Cell(name, f"▶{name}", "accent bold") if current else Cell(name, f" {name}")


def only_on_files(draw: Callable[[At], Layout], needs_labels: bool = False) -> Callable[[At], Layout]:
    def guarded(at: At) -> Layout:
        if at.run.inputs.live or (needs_labels and not labelled(at)):
            return Pane("empty", "Nothing to measure", Text([_LIVE if at.run.inputs.live else _NO_LABELS]))
        return draw(at)

    return guarded


# The choice of k


def _by_size(at: AtSize) -> Pane:
    sizes = at.run.sizes()
    outcomes = [at.run.outcome(**at.run.changes(size)) for size in sizes[: at.state]]
    wrong, found = [outcome.false_alarms for outcome in outcomes], [outcome.detected for outcome in outcomes]
    series = [
        Series(sizes[: at.state], wrong, _wrong(at), role="bad"),
        Series(sizes[: at.state], found, "found", role="good"),
    ]
    chart = Chart(
        series,
        "k",
        x_range=(0, max(sizes, default=1)),
        y_range=(0.001, 1),
        log_y=True,
        y_ticks=_TICKS,
        rules=[Rule("y", at.run.settings.false_alarm_rate, "asked")],
    )
    return Pane("sizes", "On the watched periods", chart)


def _uses_h0(at: AtSize) -> bool:
    return at.run.settings.limit in ("jackson-mudholkar", "printed")


def scree(at: AtSize) -> Layout:
    model = at.run.detector(0).pca
    counts, variances = np.arange(1, model.rank + 1), model.variances[: model.rank]
    series = [
        Series(counts[: model.size], variances[: model.size], "kept", kind="points", role="s0", marker="●"),
        Series(counts[model.size :], variances[model.size :], "left", kind="points", role="dim", marker="○"),
    ]
    rule = Rule("x", model.size + 0.5, f"k = {model.size}", "warn")
    chart = Chart(series, "component", "variance", log_y=True, x_range=(0, model.rank + 1), rules=[rule])

    def row(place: int, size: int) -> list[Cell]:
        kept, h0 = float(model.shares[:size].sum()), limits.exponent(model.variances[size:])
        cells = [Cell(kept, percent(kept), key=("kept", size))]
        if _uses_h0(at):
            cells.append(Cell(h0, f"{h0:.2f}", key=("h0", 0, size)))
        judged = _measures(at, **at.run.changes(size)) if place < at.state else [Cell(None)] * 2
        return [_marked(size, size == model.size), *cells, *judged]

    rows = [row(place, size) for place, size in enumerate(at.run.sizes())]
    header = ["k", "kept", "h0"] if _uses_h0(at) else ["k", "kept"]
    if not at.run.inputs.live:
        header += [_wrong(at).split()[0], "found"]
    table = Pane(
        "table", "What each k would do", Grid(header, [one[: len(header)] for one in rows]), size=len(rows) + 1
    )
    side = [table] if at.run.inputs.live or at.run.data.model else [table, _by_size(at)]
    return Row(Pane("scree", f"{at.run.data.title}: scree plot", chart), Column(*side, size=max(at.width // 3, 31)))


def reason(at: AtSize) -> str:
    settings, model = at.run.settings, at.run.detector(0).pca
    kept = f"k = {model.size} keeps {model.shares[: model.size].sum():.1%} of the variance"
    if settings.components or at.run.data.model:
        return f"{kept}."
    if settings.scaling == "noise":
        return f"{kept}: every component that stands well clear of the noise."
    return f"{kept}: the fewest components that hold 95%."


def scree_caption(at: AtSize) -> str:
    if _uses_h0(at):
        return f"{reason(at)} Your limit takes Q to the power h0 to be normal."
    return f"{reason(at)} Too few leave cycles in Q; too many fit noise."


# The limits


def measured(at: At) -> dict[str, list[float]]:
    """For each limit on Q alone, the false alarms at each of `RATES`."""
    return {
        limit: [at.run.outcome(limit=limit, inside=False, false_alarm_rate=rate).false_alarms for rate in RATES]
        for limit in LIMITS
    }


def _spread(at: At) -> Pane:
    """Why limits that are read off the training rows fail: new rows score higher."""
    series = []
    for label, role, ratios in zip(("training rows", "new rows"), ("dim", "s0"), at.run.over_limit(), strict=True):
        if len(ratios):
            logs, shares = histograms.percents(np.log10(np.clip(ratios, 0.1, 10)), np.linspace(-1, 1, 41))
            series.append(Series(10**logs, shares, label, role=role))
    rule = Rule("x", 1, at.run.settings.limit, "warn")
    chart = Chart(series, "Q / limit", "%", x_range=(0.1, 10), log_x=True, rules=[rule])
    return Pane("spread", "Q on normal rows; past the limit they alarm", chart, weight=0.7)


def promises(at: At) -> Layout:
    settings, period, floor = at.run.settings, at.run.watched[0], 0.0005
    series = [Series(RATES, RATES, "as asked", role="dim")]
    found = measured(at)
    if found["printed"] == found["jackson-mudholkar"]:
        del found["printed"]
    if at.height < 28:  # it lies on Jackson-Mudholkar's line, and its name would cost the chart a row
        del found["gaussian"]
    for limit, rates in found.items():
        series.append(Series(RATES, np.maximum(rates, floor), limit, role=series_role(LIMITS.index(limit))))
    top = 1.0 if max(np.max(one.y) for one in series) > 0.3 else 0.3
    chart = Chart(
        series,
        "rate asked for",
        "measured",
        x_range=(RATES[0], RATES[-1]),
        y_range=(floor, top),
        log_x=True,
        log_y=True,
        x_ticks=_TICKS,
        y_ticks=_TICKS,
    )

    def row(limit: str) -> list[Cell]:
        value = at.run.detector(period, limit=limit, inside=False).residual_limit
        cell = Cell(value, number(value, 3), key=("Q limit", period, limit, False))
        outcome = _measures(at, limit=limit, inside=False)
        return [_marked(limit, limit == settings.limit), cell, *outcome, Cell(_ASSUMED[limit], role="dim")]

    table = Grid(["limit", "on Q", _wrong(at), "found", "assumes"], [row(limit) for limit in LIMITS])
    charts = [Pane("rates", f"{at.run.data.title}: each limit, on Q alone", chart)]
    if at.width >= 110:
        charts.append(_spread(at))
    title = f"Asked for {100 * settings.false_alarm_rate:g}%"
    return Column(Row(*charts), Pane("table", title, table, size=len(LIMITS) + 1))


def promises_caption(at: At) -> str:
    if at.run.inputs.live:
        return _LIVE
    rates = {limit: percent(at.run.outcome(limit=limit, inside=False).false_alarms) for limit in LIMITS}
    return (
        f"Asked for {100 * at.run.settings.false_alarm_rate:g}%, held-out gives {rates['held-out']} and "
        f"Jackson-Mudholkar {rates['jackson-mudholkar']}. As often printed in papers, without the sign of its power "
        f"h0, it gives {rates['printed']}."
    )


# ROC curves


def _curves(outcomes: Mapping[str, Outcome], current: Outcome) -> Chart:
    floor, series = 0.001, []
    for name, outcome in outcomes.items():
        curve: roc.Curve | None = outcome.curve
        assert curve is not None
        series.append(Series(np.maximum(curve.false_positive_rate, floor), curve.true_positive_rate, name))
    chance = np.geomspace(floor, 1, 40)
    return Chart(
        [*series, Series(chance, chance, "guessing", role="dim")],
        "false alarms",
        "found",
        x_range=(floor, 1),
        y_range=(0, 1),
        log_x=True,
        x_ticks=_TICKS,
        y_ticks=_HALVES,
        notes=[Note(max(current.false_alarms, floor), current.detected, "★", "bold")],
    )


STATISTICS = {"Q": False, "Q and T²": True}


def curves(at: At) -> Layout:
    outcomes = {name: at.run.outcome(inside=inside) for name, inside in STATISTICS.items()}
    rows = [
        [_marked(name, inside == at.run.settings.inside), _area(at, inside=inside), *_measures(at, inside=inside)]
        for name, inside in STATISTICS.items()
    ]
    chart = Pane("curves", f"{at.run.data.title}: ROC", _curves(outcomes, at.run.outcome()))
    title = f"At your limit, asked for {100 * at.run.settings.false_alarm_rate:g}%"
    tables = [Pane("table", title, Grid(["score", "area", "false alarms", "found"], rows), size=42)]
    if at.width >= 116:
        header = ["asked for", *(f"{100 * rate:g}%" for rate in RATES)]
        wrong, found = zip(*(_measures(at, false_alarm_rate=rate) for rate in RATES), strict=True)
        tables.append(Pane("rates", "At other limits", Grid(header, [["false alarms", *wrong], ["found", *found]])))
    return Column(chart, Row(*tables, size=len(rows) + 1))


def curves_caption(at: At) -> str:
    if not labelled(at):
        return "A ROC curve shows what each limit would find, against the false alarms that it would cost."
    outcome = at.run.outcome()
    return (
        f"Each point is one limit. ★ is yours: it finds {percent(outcome.detected)} of the abnormal rows for "
        f"{percent(outcome.false_alarms)} false alarms. Press < or > to slide it along the curve."
    )


# Updating


def by_period(at: At, update: str) -> list[float]:
    outcome = at.run.outcome(update=update)
    return [share(outcome.alarm, outcome.normal & (outcome.period == place)) for place in at.run.watched]


def updating(at: At) -> Layout:
    run, names = at.run, [at.run.data.periods[place].name for place in at.run.watched]
    rates = {update: by_period(at, update) for update in UPDATES}
    places = np.arange(len(names))
    drift = Chart(
        [Series(places, 100 * np.array(values), update) for update, values in rates.items()],
        "",
        "%",
        x_ticks=[(place, name[-10:]) for place, name in enumerate(names)],
        rules=[Rule("y", 100 * run.settings.false_alarm_rate, "asked")],
    )
    charts = [Pane("drift", f"{_wrong(at).capitalize()} in each period", drift)]
    if labelled(at):
        outcomes = {update: run.outcome(update=update) for update in UPDATES}
        charts.append(Pane("curves", "ROC; ★ is your setting", _curves(outcomes, run.outcome())))
    taught = {"frozen": "the first period", "replace": "the period before", "accumulate": "all periods before"}
    rows = [
        [
            _marked(update, update == run.settings.update),
            taught[update],
            *_measures(at, update=update),
            _area(at, update=update),
        ]
        for update in UPDATES
    ]
    table = Grid(["model", "learns from", _wrong(at), "found", "ROC area"], rows)
    return Column(Row(*charts), Pane("table", f"{run.data.title}, all watched periods", table, size=len(rows) + 1))


def updating_caption(at: At) -> str:
    if at.run.data.model:
        return "A saved model is never updated. Give the lab training files in its place to compare."
    frozen, replaced = (percent(by_period(at, update)[-1]) for update in UPDATES[:2])
    return (
        f"In the last period a frozen model raises {frozen} {_wrong(at)}, and one relearned from the period before "
        f"raises {replaced}."
    )
