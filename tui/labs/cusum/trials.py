"""The views of many series: what a threshold costs and buys, and what real noise does to the false-alarm rate."""

import math
from typing import Any

import numpy as np

from inferlab.core.detection import cusum
from inferlab.core.detection.simulated import NOISES
from inferlab.core.experiments.cusum import EARLIEST, LATEST, Noises, Trials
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
    Row,
    Series,
    Term,
    number,
)
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline

AtTrial = Scene[Trials, int]
AtNoise = Scene[Noises, int]
MEASURES = {"delay": "Delay in rows", "false_alarm": "P(false alarm)", "lead": "False alarm to change"}
METHODS = ("textbook", "robust")


def _run_length(at: AtTrial, place: int) -> float:
    return cusum.run_length(at.run.settings.reference, at.run.thresholds[place])


def tradeoff(at: AtTrial) -> Layout:
    run, measured, wide = at.run, at.run.measured(at.state), at.width >= 90

    def chart(name: str) -> Pane:
        theory = [getattr(outlook, name) for outlook in run.theory]
        top = {"false_alarm": 1, "lead": 1200}.get(name) or 10 * math.ceil(min(max(theory), LATEST) * 1.1 / 10)
        series = [
            Series(run.thresholds, theory, role="s0"),
            Series(run.thresholds, [getattr(one, name) for one in measured], kind="points", role="s1 bold", marker="o"),
        ]
        return Pane(
            name,
            MEASURES[name],
            Chart(
                series,
                "threshold",
                "rows" * (wide and name == "lead"),
                x_range=(0, run.thresholds[-1]),
                y_range=(0, top),
            ),
        )

    def pair(name: str, place: int) -> list[Cell]:
        digits = {"delay": 1, "false_alarm": 3, "lead": 0}[name]
        values = getattr(measured[place], name), getattr(run.theory[place], name)
        texts = [f"{value:.{digits}f}" if value < 1e5 else number(value, 2) for value in values]
        return [
            Cell(values[0], texts[0], "s1", (name, place)),
            Cell(values[1], texts[1], "s0", ("theory", name, place)),
        ]

    rows = [
        [
            threshold,
            *(cell for name in MEASURES for cell in pair(name, place)[: 1 + wide]),
            measured[place].false,
            Cell(length := _run_length(at, place), number(length, 3), key=("length", place)),
        ]
        for place, threshold in enumerate(run.thresholds)
    ]
    columns = [text for name in ("delay", "P(false)", "to change") for text in (name, "theory")[: 1 + wide]]
    table, charts = Grid(["h", *columns, "cases", "1 in"], rows), [chart(name) for name in MEASURES]
    if wide:
        return Column(
            Row(*charts), Pane("table", "Each threshold h, beside theory", table, size=min(len(rows), 12) + 1)
        )
    return Column(Row(*charts[:2]), Row(charts[2], Pane("table", "Measured at each threshold h", table, size=46)))


def tradeoff_caption(at: AtTrial) -> str:
    count = at.state + 1
    return (
        f"{count:,} simulated trial{'s' * (count > 1)} (o) beside theory (line). Delay grows in step with the "
        "threshold, "
        "while the rows between false alarms (1 in) grow exponentially."
    )


def _explain_trial(at: AtTrial, key: Key) -> Explanation:
    what, place = key[0], key[-1]
    assert isinstance(place, int)
    one = at.run.measured(at.state)[place]
    false = Term("trials with a false alarm", one.false)
    if what == "delay":
        meaning = (
            "Changed rows up to and including the alarm. A false alarm restarts the sum. "
            f"{one.trials - one.detected} trials ended with no alarm after the change, and are left out."
        )
        parts: list[str | Term] = [Term("sum of delays", one.delays), " / ", Term("trials that found it", one.detected)]
        return Explanation("delay", one.delay, meaning, "sum of delays / trials that found the change", parts)
    if what == "false_alarm":
        meaning = (
            f"The share of trials with an alarm before the change, which comes between rows {EARLIEST} and {LATEST}."
        )
        return Explanation(
            "P(false alarm)", one.false_alarm, meaning, "cases / trials", [false, " / ", Term("trials", one.trials)]
        )
    if what == "lead":
        meaning = "Rows from the first false alarm to the change. Only trials with a false alarm have one."
        return Explanation(
            "lead", one.lead, meaning, "sum of those rows / cases", [Term("sum", one.leads), " / ", false]
        )
    if what == "length":
        return Explanation(
            "run length", _run_length(at, place), "Mean rows to a false alarm, by Page's integral equation."
        )
    meaning = "Computed without simulation, by carrying the distribution of the sum forward row by row."
    return Explanation("theory", getattr(at.run.theory[place], str(key[1])), meaning)


def _trial_values(at: AtTrial) -> dict[str, Any]:
    measured = at.run.measured(at.state)
    return {
        "levels": at.run.thresholds,
        **{name: [getattr(one, name) for one in measured] for name in MEASURES},
        **{f"{name}_theory": [getattr(one, name) for one in at.run.theory] for name in MEASURES},
        "cases": [one.false for one in measured],
        "undetected": [one.trials - one.detected for one in measured],
        "run_lengths": [_run_length(at, place) for place in range(len(measured))],
    }


def noise(at: AtNoise) -> Layout:
    ratios = at.run.ratios(at.state)
    high = 5 * math.ceil(max(ratios.max(), 1) / 5)

    def bars(method: int) -> Pane:
        cells = [
            Cell(ratio, f"{ratio:.2f}", "bad" if ratio > 2 else "good", (method, kind))
            for kind, ratio in enumerate(ratios[:, method].tolist())
        ]
        title = f"{METHODS[method].capitalize()} test: false alarms, as a multiple of those asked for"
        return Pane(METHODS[method], title, Bars(list(NOISES), cells, high))

    return Column(bars(0), bars(1))


def noise_caption(at: AtNoise) -> str:
    ratios = at.run.ratios(at.state)
    worst = list(NOISES)[int(ratios[:, 0].argmax())]
    return (
        f"Simulated noise that never changes; 1 false alarm in {at.run.settings.asked:,} asked for. Textbook: "
        f"{ratios[:, 0].max():.0f} times that on {worst} noise. Robust: at most {ratios[:, 1].max():.1f} times."
    )


def _explain_noise(at: AtNoise, key: Key) -> Explanation:
    method, kind = key
    assert isinstance(method, int) and isinstance(kind, int)
    run = at.run
    parts: list[str | Term] = [
        Term("alarms", run.alarms(at.state)[kind, method]),
        " / (",
        Term("rows", (at.state + 1) * run.rows),
        " / ",
        Term("rows a false alarm, as asked", run.settings.asked),
        ")",
    ]
    given = ("was given the true mean and variance", "learned from 500 rows")[method]
    meaning = f"1 is what was asked for. The {METHODS[method]} test {given}, and watches both sides."
    return Explanation("multiple", run.ratios(at.state)[kind, method], meaning, "alarms / (rows / asked)", parts)


def _noise_values(at: AtNoise) -> dict[str, Any]:
    return {"noises": list(NOISES), **dict(zip(METHODS, np.transpose(at.run.ratios(at.state)).tolist(), strict=True))}


TRIALS = Timeline(
    Trials, "trial", speeds=(1, 10, 30, 200, FLAT_OUT), speed=200, values=_trial_values, explain=_explain_trial
)
NOISE = Timeline(Noises, "run", speeds=(1, 3, 10, FLAT_OUT), speed=10, values=_noise_values, explain=_explain_noise)
