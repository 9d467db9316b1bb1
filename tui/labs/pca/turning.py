"""A line through a cloud of points, and how it splits their variance."""

from typing import Any

import numpy as np

from inferlab.core.experiments.pca import Pose, Turning, direction
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Note,
    Pane,
    Row,
    Rule,
    Series,
    Term,
)
from inferlab.tui.lab import Change, Scene

At = Scene[Turning, Pose]
_DRAWN = 150  # points


def _cloud(at: At, width: int) -> Chart:
    """Both axes have the same scale, so that right angles look right. A cell is twice as tall as it is wide."""
    run, every = at.run, -(-len(at.run.points) // _DRAWN)
    points, feet = run.points[::every], run.feet(at.state.angle)[::every]
    aspect = (width - 3) / (2 * max(at.height - 5, 1))
    reach = 1.05 * max(np.abs(points[:, 1]).max(), np.abs(points[:, 0]).max() / aspect)
    errors = np.stack([points, feet, points * np.nan], axis=1).reshape(-1, 2)
    line = np.outer([-1, 1], direction(at.state.angle)) * reach * np.hypot(1, aspect)
    series = [
        Series(errors[:, 0], errors[:, 1], "errors", role="s1"),
        Series(line[:, 0], line[:, 1], "line", role="s0"),
        Series(points[:, 0], points[:, 1], kind="points", role="bold", marker="◆"),
    ]
    return Chart(series, *run.names, x_range=(-reach * aspect, reach * aspect), y_range=(-reach, reach))


def draw(at: At) -> Layout:
    run, angle = at.run, at.state.angle
    (kept, error), (angles, variances, errors) = run.split(angle), run.profile
    total = kept + error
    trade = Chart(
        [Series(angles, variances, role="s0", tag="kept"), Series(angles, errors, role="s1", tag="error")],
        "degrees",
        x_range=(0, 180),
        y_range=(0, 1.05 * float(np.trace(run.covariance))),
        x_ticks=[(mark, str(mark)) for mark in range(0, 181, 45)],
        rules=[Rule("x", angle, role="bold")],
        notes=[Note(run.best, run.model.variances[0], "★", "good bold")],
    )
    rows = [
        ["variance kept", Cell(kept, role="s0", key=("kept",)), f"{kept / total:4.0%}"],
        ["squared error", Cell(error, role="s1", key=("error",)), f"{error / total:4.0%}"],
        ["their sum", Cell(total, key=("total",)), "100%"],
    ]
    width = at.width * 11 // 20 - 4
    return Row(
        Pane("cloud", f"{run.title}, centred", _cloud(at, width), size=width),
        Column(
            Pane("trade", "At every angle; ★ is the best", trade),
            Pane("numbers", f"At {angle:.1f} degrees", Grid(["", "", ""], rows, cell_width=7), size=3),
        ),
    )


def caption(at: At) -> str:
    first, second = at.run.model.variances
    if first - second <= 1e-9 * first:
        return "Every line keeps the same variance here, so no direction is the first component."
    if at.run.finished(at.state):
        return (
            f"At {at.state.angle:.1f} degrees the line keeps the most variance and leaves the least error: it is "
            "the first principal component. The , and . keys turn it away."
        )
    return (
        "Each point drops onto the line. What the line gains in variance, it loses in squared error, so their sum "
        "never moves. The , and . keys turn it by hand."
    )


def turn(at: At, degrees: int) -> Change:
    return Change(state=at.state._replace(angle=(round(at.state.angle) + degrees) % 180), play=False)


def explain(at: At, key: Key) -> Explanation:
    (kept, error), covariance = at.run.split(at.state.angle), at.run.covariance
    u1, u2 = (Term(f"u{place + 1}", value) for place, value in enumerate(direction(at.state.angle)))
    c11, c12, c22 = (Term(f"C[{a + 1},{b + 1}]", covariance[a, b]) for a, b in ((0, 0), (0, 1), (1, 1)))
    if key == ("kept",):
        meaning = "The variance of the points' places on the line. u is its direction, and C their covariance."
        parts: list[str | Term] = [u1, "^2 × ", c11, " + 2 × ", u1, " × ", u2, " × ", c12, " + ", u2, "^2 × ", c22]
        return Explanation("kept", kept, meaning, "kept = Σ (u·x)² / (n - 1) = u'Cu", parts)
    if key == ("error",):
        meaning = "The squared distances from the points to the line, over n - 1. Pythagoras makes it a difference."
        parts = [Term("sum", kept + error, ("total",)), " - ", Term("kept", kept, ("kept",))]
        return Explanation("error", error, meaning, "error = Σ |x - (u·x) u|² / (n - 1) = sum - kept", parts)
    meaning = "The variances of the two columns, added. The line has no part in it."
    return Explanation("sum", kept + error, meaning, "sum = Σ |x|² / (n - 1) = C[1,1] + C[2,2]", [c11, " + ", c22])


def values(at: At) -> dict[str, Any]:
    run, (kept, error) = at.run, at.run.split(at.state.angle)
    return {
        "angle": at.state.angle,
        "best_angle": run.best,
        "kept": kept,
        "error": error,
        "total": np.trace(run.covariance),
        "u": direction(at.state.angle),
        "x": run.points[0],
        "foot": run.feet(at.state.angle)[0],
        "C": run.covariance,
        "variances": run.model.variances,
        "components": run.model.components,
    }
