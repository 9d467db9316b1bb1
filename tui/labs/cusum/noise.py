"""The `noise` view: what real noise does to the false-alarm rate."""

import math
from typing import Any

import numpy as np

from inferlab.core.detection.simulated import NOISES
from inferlab.core.experiments.cusum import Noises
from inferlab.tui.figures import Bars, Cell, Chart, Column, Explanation, Key, Layout, Pane, Row, Series, Term
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline

At = Scene[Noises, int]
METHODS = ("textbook", "robust")
_ROWS_A_COLUMN = 4  # of the example


def _example(at: At) -> Pane:
    kind = min(at.cursor("robust" if at.focus == "robust" else "textbook")[0], len(NOISES) - 1)
    values, (textbook, robust) = at.run.examples[kind]
    values = values[: _ROWS_A_COLUMN * at.width]
    low, high = math.floor(values.min()) - 1, math.ceil(values.max()) + 1
    series = [
        Series(np.arange(len(values)) + 1, values, role="s0"),
        Series(textbook, np.full(len(textbook), high), "textbook alarm", kind="points", role="bad bold", marker="▼"),
        Series(robust, np.full(len(robust), low), "robust alarm", kind="points", role="warn bold", marker="▲"),
    ]
    chart = Chart(series, "row", x_range=(0, len(values)), y_range=(low, high))
    return Pane("example", f"Some {list(NOISES)[kind]} noise", chart)


def draw(at: At) -> Layout:
    ratios = at.run.ratios(at.state)
    high = 5 * math.ceil(max(ratios.max(), 1) / 5)

    def bars(method: int) -> Pane:
        cells = [
            Cell(ratio, f"{ratio:.2f}", "bad" if ratio > 2 else "good", (method, kind))
            for kind, ratio in enumerate(ratios[:, method].tolist())
        ]
        title = f"{METHODS[method].capitalize()}: false alarms / asked for"
        return Pane(METHODS[method], title, Bars(list(NOISES), cells, high))

    return Column(Row(bars(0), bars(1), size=len(NOISES)), _example(at))


def caption(at: At) -> str:
    ratios = at.run.ratios(at.state)
    worst = list(NOISES)[int(ratios[:, 0].argmax())]
    return (
        f"Simulated noise that never changes; 1 false alarm in {at.run.settings.asked:,} asked for. Textbook: "
        f"{ratios[:, 0].max():.0f} times that on {worst} noise. Robust: at most {ratios[:, 1].max():.1f} times."
    )


def _explain(at: At, key: Key) -> Explanation:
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


def _values(at: At) -> dict[str, Any]:
    return {"noises": list(NOISES), **dict(zip(METHODS, np.transpose(at.run.ratios(at.state)).tolist(), strict=True))}


TIMELINE = Timeline(Noises, "run", speeds=(1, 3, 10, FLAT_OUT), speed=10, values=_values, explain=_explain)
