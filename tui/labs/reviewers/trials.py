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
    Range,
    Row,
    Series,
    Term,
    joined,
    series_role,
)
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline, View
from inferlab.tui.labs.formulas import quotient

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

    def chart(name: str, title: str, heights: dict[str, Any], y_label: str, y_range: Range | None = None) -> Pane:
        series = [Series(BIASES, heights[one], one, role=series_role(place)) for place, one in enumerate(ESTIMATES)]
        series.sort(key=lambda one: one.label == "shrunk")  # drawn last, so that plain's line does not cover it
        ticks = [(bias, f"{bias:g}") for bias in BIASES]
        return Pane(
            name, title, Chart(series, "standard deviation of the biases", y_label, y_range=y_range, x_ticks=ticks)
        )

    def cell(value: float, form: str, key: Key | None = None) -> Cell:
        return Cell(None) if math.isnan(value) else Cell(value, format(value, form), key=key)

    rows = [
        [
            bias,
            len(at.run.at(at.state, bias)),
            *(cell(errors[name][place], ".3f", (name, bias)) for name in ESTIMATES),
            *(cell(right[name][place], ".0%", ("right", name, bias)) for name in ESTIMATES),
        ]
        for place, bias in enumerate(BIASES)
    ]
    table = Grid(["bias", "runs", *ESTIMATES, *(f"% {name}" for name in ESTIMATES)], rows)
    charts = [chart("errors", "Distance from the true scores, in simulations", errors, "")]
    if at.width >= 110:
        percents = {name: [100 * share for share in shares] for name, shares in right.items()}
        charts.append(chart("right", "The truly best papers that are accepted", percents, "%", (0, 100)))
    return Column(
        Row(*charts),
        Pane("table", "Mean distance, and the % of the best papers accepted", table, size=len(rows) + 1),
    )


def _caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            "Each step simulates a new conference and scores it three ways: raw means, EM with priors (shrunk), and "
            "EM without (plain). Lower is better."
        )
    none, most = ({name: at.run.error(at.state, bias, name) for name in ESTIMATES} for bias in (BIASES[0], BIASES[-1]))
    text = (
        f"With large biases, raw means miss by {most['raw']:.2f} and shrunk EM by {most['shrunk']:.2f}. With none: "
        f"raw {none['raw']:.2f}, shrunk {none['shrunk']:.2f} and plain {none['plain']:.2f}."
    )
    return f"{text} Plain EM takes noise for bias." if none["plain"] > none["raw"] else text


def _explain(at: At, key: Key) -> Explanation:
    name, bias = key[-2:]
    assert isinstance(name, str) and isinstance(bias, float)
    if key[0] == "right":
        found, places = at.run.accepted(at.state, bias, name)
        meaning = f"The truly best {at.run.settings.accept:.0%} of each conference's papers deserve a place."
        return quotient(f"% {name}", meaning, Term("those accepted", found), Term("deserving papers", places))
    trials = enumerate(at.run.at(at.state, bias), start=1)
    errors = [Term(f"conference {count}", trial.error(name)) for count, trial in trials]
    return Explanation(
        f"{name} error",
        at.run.error(at.state, bias, name),
        "The root mean square distance from the true scores, averaged over the conferences.",
        "Σ distance / conferences",
        ["(", *joined(" + ", errors), ") / ", Term("conferences", len(errors))],
    )


TIMELINE = Timeline(Trials, "conference", speeds=(1, 3, 10, FLAT_OUT), values=_values, explain=_explain)
VIEW = View("trials", "Over many conferences", TIMELINE, _draw, _caption)
