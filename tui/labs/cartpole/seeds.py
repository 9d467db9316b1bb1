"""The `seeds` view: both learners, trained and examined on many seeds."""

from typing import Any

import numpy as np

from inferlab.core.experiments.cartpole import EXAM_CAP, LEARNERS, Outcome, Seeds
from inferlab.tui.figures import Cell, Chart, Column, Grid, Layout, Pane, Row, Series, series_role
from inferlab.tui.lab import Scene

At = Scene[Seeds, tuple[dict[str, Outcome], ...]]
_ENDINGS = {"converged": "quiet", "max_trials": "limit", "balancing": "never"}


def column(at: At, learner: str, field: str) -> list[Any]:
    return [getattr(result[learner], field) for result in at.state]


def _scatter(at: At) -> Pane:
    series = [
        Series(np.maximum(column(at, name, "failures"), 1), column(at, name, "holds"), name, kind="points", marker=mark)
        for name, mark in zip(LEARNERS, "ox", strict=True)
    ]
    x_range, y_range = (0.7, max(at.run.settings.max_trials, 1000)), (5, 2 * EXAM_CAP)
    chart = Chart(series, "failures in training", x_range=x_range, y_range=y_range, log_x=True, log_y=True)
    return Pane("scatter", "Steps held after training", chart)


def _medians(at: At) -> Pane:
    rows = [
        [
            Cell(name, role=series_role(place)),
            np.median(column(at, name, "failures")),
            round(np.median(column(at, name, "holds"))),
            f"{column(at, name, 'stop_reason').count('converged')} of {len(at.state)}",
        ]
        for place, name in enumerate(LEARNERS if at.state else ())
    ]
    return Pane("medians", "The median seed", Grid(["learner", "failures", "holds", "converged"], rows), size=3)


def survey(at: At) -> Layout:
    rows = [
        [seed, boxes.failures, _ENDINGS[boxes.stop_reason], round(boxes.holds), linear.failures, round(linear.holds)]
        for seed, (boxes, linear) in zip(at.run.planned, (result.values() for result in at.state), strict=False)
    ]
    table = Grid(["seed", "boxes", "ended", "holds", "linear", "holds"], rows)
    each = Pane("seeds", "Failures in training; steps held after", table)
    return Row(_scatter(at), Column(each, _medians(at), size=max(40, at.width * 2 // 5)))


def caption(at: At) -> str:
    if not at.state:
        return "Both learners are trained to the end on each seed, and then examined with learning switched off."
    failures, holds = column(at, "boxes", "failures"), column(at, "boxes", "holds")
    return (
        f"Over {len(at.state)} seeds, boxes took a median {np.median(failures):g} failures ({min(failures)} to "
        f"{max(failures)}), then held for {min(holds):,.0f} to {max(holds):,.0f} steps. Linear took at most "
        f"{max(column(at, 'linear', 'failures'))}."
    )


def values(at: At) -> dict[str, Any]:
    return {f"{name}_{field}": column(at, name, field) for name in LEARNERS for field in ("failures", "holds")}
