"""The `trials` view: how much calibration gains over many simulated conferences."""

import math
from typing import Any

from inferlab.core.experiments.reviewers import BIASES, ESTIMATES, Trials
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Pane,
    Series,
    Term,
    joined,
    series_role,
)
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline, View

At = Scene[Trials, int]


def _values(at: At) -> dict[str, Any]:
    return {
        "trial_biases": BIASES,
        "trial_errors": {name: [at.run.error(at.state, bias, name) for bias in BIASES] for name in ESTIMATES},
        "trial_right": {name: [at.run.right(at.state, bias, name) for bias in BIASES] for name in ESTIMATES},
    }


def _draw(at: At) -> Layout:
    values = _values(at)
    errors, right = values["trial_errors"], values["trial_right"]
    series = [Series(BIASES, errors[name], role=series_role(place), tag=name) for place, name in enumerate(ESTIMATES)]
    series.sort(key=lambda one: one.tag == "shrunk")  # drawn last, so that plain's line does not cover it
    chart = Chart(series, "standard deviation of the biases", x_ticks=[(bias, f"{bias:g}") for bias in BIASES])

    def cell(value: float, form: str, key: Key | None = None) -> Cell:
        return Cell(None) if math.isnan(value) else Cell(value, format(value, form), key=key)

    rows = [
        [
            bias,
            len(at.run.at(at.state, bias)),
            *(cell(errors[name][place], ".3f", (name, bias)) for name in ESTIMATES),
            *(cell(right[name][place], ".0%") for name in ESTIMATES),
        ]
        for place, bias in enumerate(BIASES)
    ]
    table = Grid(["bias", "runs", *ESTIMATES, *(f"% {name}" for name in ESTIMATES)], rows)
    return Column(
        Pane("errors", "Distance from the true scores, in simulated conferences", chart),
        Pane("table", "Mean distance, and the % of the best papers accepted", table, size=len(rows) + 1),
    )


def _caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            "Each step simulates a new conference and scores it three ways: raw means, EM with priors (shrunk), and "
            "EM without (plain). Lower is better."
        )
    none, most = ({name: at.run.error(at.state, bias, name) for name in ESTIMATES} for bias in (BIASES[0], BIASES[-1]))
    return (
        f"With large biases, raw means miss by {most['raw']:.2f} and shrunk EM by {most['shrunk']:.2f}. With none: "
        f"raw {none['raw']:.2f}, shrunk {none['shrunk']:.2f} and plain {none['plain']:.2f}."
        + " Plain EM takes noise for bias."
        * (none["plain"] > none["raw"])
    )


def _explain(at: At, key: Key) -> Explanation:
    name, bias = key
    assert isinstance(name, str) and isinstance(bias, float)
    trials = enumerate(at.run.at(at.state, bias), start=1)
    errors = [Term(f"conference {count}", trial.error(name)) for count, trial in trials]
    return Explanation(
        f"{name} error",
        at.run.error(at.state, bias, name),
        "The root mean square distance from the true scores, averaged over the conferences.",
        "Σ distance / conferences",
        ["(", *joined(" + ", errors), ") / ", Term("conferences", len(errors))],
    )


TIMELINE = Timeline(Trials, "step", speeds=(1, 3, 10, FLAT_OUT), values=_values, explain=_explain)
VIEW = View("trials", "Over many conferences", TIMELINE, _draw, _caption)
