"""The `collapse` view: maximum likelihood shrinks a component onto one point, and a prior prevents it."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from inferlab.core import em
from inferlab.core.experiments.mixture import Collapse, lower_bound
from inferlab.core.latent.mixture import Mixture
from inferlab.tui.figures import Cell, Chart, Column, Explanation, Grid, Key, Layout, Pane, Row, Series, Term, number
from inferlab.tui.lab import Scene
from inferlab.tui.labs import gaussians

At = Scene[Collapse, int]
_SIDES = (("plain", "bad"), ("prior", "good"))  # name and role
_COLLAPSED = 1e-3  # a standard deviation


def _width(model: Mixture) -> float:
    """Of the component that starts beside the stray point."""
    return math.sqrt(model.emission.variances[-1, 0])


def _picture(at: At, side: int) -> Pane:
    model, data = at.run.records[at.state][side].model, at.run.problems[side].data
    chart = gaussians.scatter(data, model.emission, gaussians.cloud(data, model.responsibilities(data)))
    title = ("Plain EM, on simulated points", "With a prior")[side]
    return Pane(f"points{side}", title, dataclasses.replace(chart, x_range=(-9, 7), y_range=(-5, 9)))


def _numbers(at: At) -> Grid:
    rows = []
    for side, step in enumerate(at.run.records[at.state]):
        (name, role), width = _SIDES[side], _width(step.model)
        rows.append(
            [
                Cell(name, role=role),
                Cell(width, number(width, 2), "bad" if width < _COLLAPSED else "", ("width", side)),
                Cell(step.log_likelihood, f"{step.log_likelihood:.1f}"),
                Cell(step.objective, f"{step.objective:.1f}", key=("objective", side)) if side else Cell(None),
            ]
        )
    return Grid(["", "sd of 3", "log-lik.", "+ prior"], rows)


def draw(at: At) -> Layout:
    past = at.run.records[: at.state + 1]

    def chart(measure: Callable[[em.Step[Mixture]], float], log_y: bool = False) -> Chart:
        series = [
            Series(range(len(past)), [measure(pair[side]) for pair in past], tag=name, role=role)
            for side, (name, role) in enumerate(_SIDES)
        ]
        return Chart(series, "iteration", x_range=(0, max(10 * math.ceil(at.state / 10), 10)), log_y=log_y)

    pictures = Row(_picture(at, 0), _picture(at, 1), weight=1.4)
    curves = Pane("curves", "What each climbs, in nats", chart(lambda step: step.objective))
    if at.height < 28:
        return Column(pictures, Row(curves, Pane("numbers", "Now", _numbers(at), size=32)))
    widths = Pane("widths", "The sd of component 3", chart(lambda step: _width(step.model), log_y=True))
    return Column(pictures, Row(curves, widths), Pane("numbers", "Now", _numbers(at), size=3))


def caption(at: At) -> str:
    plain, guarded = (_width(step.model) for step in at.run.records[at.state])
    if plain > _COLLAPSED:
        return "The same start, twice. Component 3 lies near a stray point: watch its circle as it lets the others go."
    return (
        "Left: component 3 has shrunk onto one point, and only a floor keeps the likelihood finite. Right: the prior "
        f"holds its sd at {number(guarded, 2)}."
    )


def explain(at: At, key: Key) -> Explanation:
    what, side = key
    assert isinstance(side, int)
    step, problem = at.run.records[at.state][side], at.run.problems[side]
    if what == "objective":
        parts: list[str | Term] = [
            Term("log-likelihood", step.log_likelihood),
            " + ",
            Term("log prior", step.expectation.log_prior),
        ]
        meaning = "MAP-EM raises this sum, the log posterior less a constant. The likelihood alone may fall."
        return Explanation("log posterior", step.objective, meaning, "log p(x | θ) + log p(θ)", parts)
    if not step.iteration:
        return Explanation("sd of 3", _width(step.model), "This is where EM starts. Press n to take a step.")
    shares = at.run.records[step.iteration - 1][side].model.responsibilities(problem.data)[:, -1]
    mean, prior, floor = step.model.means[-1], step.model.emission.prior, step.model.emission.floor
    assert floor is not None
    squares, count = Term("S", shares @ ((problem.data - mean) ** 2).mean(axis=1)), Term("Σ q", shares.sum())
    meaning = "S is the weighted sum of squares about the mean, for one coordinate. "
    if prior is None:
        parts = ["sqrt(max(", squares, " / ", count, ", ", Term("floor", floor[0]), "))"]
        meaning += "With one point it is 0."
        return Explanation("sd of 3", _width(step.model), meaning, "sqrt(max(S / Σ q, floor))", parts)
    imagined = Term("S0", prior.squares(step.model.means)[-1].mean())
    parts = ["sqrt((", squares, " + ", imagined, ") / (", count, " + ", Term("ν", prior.strength), "))"]
    meaning += "The prior adds ν imaginary points, whose squares come to S0."
    return Explanation("sd of 3", _width(step.model), meaning, "sqrt((S + S0) / (Σ q + ν))", parts)


def values(at: At) -> dict[str, Any]:
    past, problem = at.run.records[: at.state + 1], at.run.problems[1]
    guarded = past[-1][1]
    before = past[max(guarded.iteration - 1, 0)][1]
    return {
        "widths": [_width(step.model) for step in past[-1]],
        "posterior_history": [past[0][1].objective, *guarded.history],
        "map_likelihood": guarded.log_likelihood,
        "map_prior": guarded.expectation.log_prior,
        "map_bound": lower_bound(guarded.model, problem.data, before.model.responsibilities(problem.data)),
        "map_old_bound": lower_bound(before.model, problem.data, before.model.responsibilities(problem.data)),
        "map_old_prior": before.expectation.log_prior,
    }
