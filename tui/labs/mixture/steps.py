"""The views of EM itself: the two steps, the bound that they raise, and a collapse."""

import dataclasses
import math
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, log
from inferlab.core.experiments.mixture import Alternation, Collapse, HalfStep, divergence, lower_bound
from inferlab.core.latent.mixture import Mixture
from inferlab.tui.figures import (
    Bars,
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
    Series,
    Term,
    joined,
    number,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs import gaussians

At = Scene[Alternation, int]
Race = Scene[Collapse, int]
METHODS = ("maximum likelihood", "with a prior")
_ALONG = np.linspace(-0.5, 2, 11)
_COLUMNS = 40  # of the user's, in the table
_COLLAPSED = 1e-3  # a standard deviation


def now(at: At) -> HalfStep:
    return at.run.records[at.state]


def _point(at: At) -> Floats:
    return at.run.problem.data[at.run.point : at.run.point + 1]


def steps(at: At) -> Layout:
    run, model, shares = at.run, now(at).model, at.run.shares(at.state)
    data, (x, y) = run.problem.data, gaussians.plane(run.problem.data)[run.point]
    chart = gaussians.scatter(data, model.emission, gaussians.cloud(data, shares), [Note(x, y, "◆")])
    rows = [
        [
            Cell(k + 1, role=f"{series_role(k)} bold"),
            Cell(model.weights[k], f"{model.weights[k]:.2f}", key=("weight", k)),
            *gaussians.moment_cells(model.emission, k, _COLUMNS)[:: 1 if at.width >= 110 else 2],
        ]
        for k in range(model.components)
    ]
    names = [text for name in model.emission.names[:_COLUMNS] for text in (name, "")][:: 1 if at.width >= 110 else 2]
    cells = [Cell(q, f"{q:.3f}", series_role(k), ("share", k)) for k, q in enumerate(shares[run.point])]
    active = {phase: "▶ " * (now(at).phase == phase) for phase in "EM"}
    return Row(
        Pane("points", "Your rows" if run.inputs.file else "Simulated points", chart),
        Column(
            Pane(
                "shares",
                f"{active['E']}E: who owns ◆?",
                Bars(list(map(str, range(1, len(rows) + 1))), cells, 1),
                size=len(rows),
            ),
            Pane("model", f"{active['M']}M: weights and means", Grid(["", "weight", *names], rows)),
            size=36 if at.width >= 110 else 24,
        ),
    )


def _ending(at: At) -> str:
    step, run = now(at), at.run
    if run.settings.start == "alike" and step.model.components > 1:
        return "EM stopped at once: components that start alike get the same update, so they stay alike."
    how = "converged" if run.stop_reason == "converged" else "hit its cap"
    collapsed = run.problem.collapsed(step.model)
    more = (
        f"Component {collapsed[0] + 1} has collapsed; see view 3."
        if len(collapsed)
        else "Another seed may end elsewhere."
    )
    return f"EM {how} after {step.iteration - 1} iterations, at a log-likelihood of {step.likelihood:,.1f}. {more}"


def steps_caption(at: At) -> str:
    step = now(at)
    if at.run.finished(at.state):
        return _ending(at)
    if step.phase == "E":
        return (
            f"E step {step.iteration}: the ellipses hold still, and each point is shared among them. It takes its main "
            "owner's colour, or grey while it is in doubt."
        )
    return (
        f"M step {step.iteration}: the colours hold still, and each ellipse moves to fit the points that it has a "
        "share of."
    )


def bound(at: At) -> Layout:
    step, past = now(at), at.run.records[: at.state + 1]
    begin = at.state // 8 * 8  # the gains shrink so fast that only a few steps share a scale
    recent = past[max(begin - 3, 0) :]
    times = [one.iteration - (one.phase == "E") / 2 for one in recent]
    history = Chart(
        [
            Series(times, [one.bound for one in recent], "bound", role="s1"),
            Series(times, [one.likelihood for one in recent], "log-likelihood", role="s0"),
        ],
        "iteration",
        x_range=(max(begin / 2 - 1, 0), begin / 2 + 4),
        notes=[Note(time, one.bound, one.phase, "s1 bold") for time, one in zip(times, recent, strict=True)],
    )
    along, likelihoods, bounds = at.run.section(at.state, _ALONG)
    section = Chart(
        [Series(along, bounds, "bound", role="s1"), Series(along, likelihoods, "log-likelihood", role="s0")],
        "parameters",
        x_range=(_ALONG[0], _ALONG[-1]),
        x_ticks=[(0, "old"), (1, "new")],
        notes=[Note(step.phase == "M", step.bound, step.phase, "s1 bold reverse")],
    )
    gap = _gap(at)
    cells = [
        Cell(step.likelihood, f"{step.likelihood:,.3f}", "s0", ("likelihood",)),
        Cell(step.bound, f"{step.bound:,.3f}", "s1", ("bound",)),
        Cell(gap, f"{abs(gap):,.3f}", key=("gap",)),
    ]
    table = Grid(
        ["after", "log-likelihood", "= bound", "+ gap, KL(q ‖ posterior)"],
        [[f"{step.phase} step {step.iteration}", *cells]],
    )
    return Column(
        Row(Pane("history", "Step by step, in nats", history), Pane("section", "Along this M step", section)),
        Pane("numbers", "The gap is a KL divergence", table, size=2),
    )


def _gap(at: At) -> float:
    return divergence(now(at).model, at.run.problem.data, at.run.shares(at.state))


def bound_caption(at: At) -> str:
    step = now(at)
    if step.phase == "E":
        return (
            "The E step sets the shares q to the posterior. That makes the KL gap 0, so the bound touches the "
            "log-likelihood at the old parameters."
        )
    before = at.run.records[at.state - 1]
    return (
        f"The M step climbs to the top of the bound, gaining {number(step.bound - before.bound, 3)}. The "
        "log-likelihood lies "
        f"above it, so it gains more: {number(step.likelihood - before.likelihood, 3)}."
    )


def _entropy(shares: Floats) -> float:
    return -float(shares[shares > 0] @ log(shares[shares > 0]))


def _explain_share(at: At, k: int) -> Explanation:
    source, row = now(at).source, _point(at)
    logs = source.emission.log_density(row)[0]
    scaled = abs(logs.max()) > 600  # then the densities themselves are beyond a float
    products: list[list[str | Term]] = [
        [Term(f"w[{j + 1}]", weight), " × ", Term(f"N[{j + 1}]", math.exp(logs[j] - scaled * logs.max()))]
        for j, weight in enumerate(source.weights)
    ]
    return Explanation(
        f"q[◆,{k + 1}]",
        source.responsibilities(row)[0, k],
        "Bayes' rule at the last E step: w is a component's weight, and N its density at ◆"
        + (", rescaled." if scaled else "."),
        "q[i,k] = w[k] N[k] / Σ_j w[j] N[j]",
        [*products[k], " / (", *joined(" + ", products), ")"],
    )


def explain(at: At, key: Key) -> Explanation:
    run, step = at.run, now(at)
    data, shares = run.problem.data, run.shares(at.state)
    match key:
        case ("share", int(k)):
            return _explain_share(at, k)
        case ("likelihood",):
            meaning = (
                "Σ_i log Σ_k w[k] N[k](x[i]). For any shares q it splits into the bound and a gap that is never "
                "negative."
            )
            parts: list[str | Term] = [Term("bound", step.bound, ("bound",)), " + ", Term("gap", _gap(at), ("gap",))]
            return Explanation("log-likelihood", step.likelihood, meaning, "J = bound + KL", parts)
        case ("bound",):
            parts = [
                Term("Σ q log p(x,k)", _expected(step.model, data, shares)),
                " + ",
                Term("entropy of q", _entropy(shares)),
            ]
            meaning = "The M step maximises the first term. The second does not depend on the parameters."
            return Explanation("bound", step.bound, meaning, "Σ q log p(x,k) - Σ q log q", parts)
        case ("gap",):
            meaning = (
                "How far the shares q are from the posterior under the present parameters, summed over the points."
            )
            return Explanation("gap", _gap(at), meaning, "KL = Σ_i Σ_k q[i,k] log(q[i,k] / p(k | x[i]))")
    return _explain_parameter(at, key)


def _explain_parameter(at: At, key: Key) -> Explanation:
    """The parameters come from the latest M step, which used the shares of the E step before it."""
    step, data, k = now(at), at.run.problem.data, key[1]
    assert isinstance(k, int)
    if at.state == 0:
        cells = [
            Cell(step.model.weights[k], key=("weight", k)),
            *gaussians.moment_cells(step.model.emission, k, _COLUMNS),
        ]
        value = next(cell.value for cell in cells if cell.key == key)
        return Explanation(f"starting {key[0]}", value, "This is where EM starts. Press n for the first M step.")
    shares = at.run.shares(at.state - (step.phase == "E"))
    if key[0] == "weight":
        parts: list[str | Term] = [Term("Σ q", shares[:, k].sum()), " / ", Term("points n", len(data))]
        meaning = "The M step gives a component the share of the points that it owns."
        return Explanation(f"w[{k + 1}]", step.model.weights[k], meaning, "w[k] = Σ_i q[i,k] / n", parts)
    return gaussians.explain_moment(key, step.model.emission, data, shares, "q", "component")


def _expected(model: Mixture, data: Floats, shares: Floats) -> float:
    return float(shares[shares > 0] @ model.log_joint(data)[shares > 0])


def values(at: At) -> dict[str, Any]:
    run, step = at.run, now(at)
    data, shares = run.problem.data, run.shares(at.state)
    return {
        "phase": step.phase,
        "n": len(data),
        "w": step.model.weights,
        "centres": step.model.means,
        "counts": shares.sum(axis=0),
        "q": shares[run.point],
        "density": np.exp(np.minimum(step.model.emission.log_density(_point(at))[0], 700)),
        "likelihood": step.likelihood,
        "bound": step.bound,
        "gap": _gap(at),
        "old_likelihood": step.source.log_likelihood(data),
        "expected": _expected(step.model, data, shares),
        "old_expected": _expected(step.source, data, shares),
        "entropy": _entropy(shares),
    }


def _width(model: Mixture) -> float:
    """Of the component that starts beside the stray point."""
    return math.sqrt(model.emission.variances[-1, 0])


def collapse(at: Race) -> Layout:
    past, data = at.run.records[: at.state + 1], at.run.problems[0].data
    pictures = [
        Pane(
            f"points{side}",
            f"Simulated; {name}",
            dataclasses.replace(
                gaussians.scatter(data, step.model.emission, gaussians.cloud(data, step.model.responsibilities(data))),
                x_range=(-9, 7),
                y_range=(-5, 9),
            ),
        )
        for side, (name, step) in enumerate(zip(METHODS, past[-1], strict=True))
    ]
    curves = [
        Series(range(len(past)), [pair[side].objective for pair in past], tag=tag, role=role)
        for side, (tag, role) in enumerate([("likelihood", "bad"), ("posterior", "good")])
    ]
    widths, guarded = [_width(step.model) for step in past[-1]], past[-1][1].objective
    cells: list[list[Any]] = [
        [
            "sd of 3",
            *(Cell(w, number(w, 2), "bad" * (w < _COLLAPSED), ("width", side)) for side, w in enumerate(widths)),
        ],
        ["log-lik.", *(Cell(step.log_likelihood, f"{step.log_likelihood:.1f}") for step in past[-1])],
        ["+ prior", None, Cell(guarded, f"{guarded:.1f}", key=("objective", 1))],
    ]
    chart = Chart(curves, "iteration", x_range=(0, max(-(-at.state // 10) * 10, 10)))
    return Column(
        Row(*pictures, weight=1.5),
        Row(
            Pane("curves", "What each climbs, in nats", chart),
            Pane("numbers", "Now", Grid(["", "plain", "prior"], cells), size=24),
        ),
    )


def collapse_caption(at: Race) -> str:
    plain, guarded = (_width(step.model) for step in at.run.records[at.state])
    if plain > _COLLAPSED:
        return "The same start, twice. Component 3 lies near a stray point: watch its circle as it lets the others go."
    return (
        "Left: component 3 has shrunk onto one point, and only a floor keeps the likelihood finite. Right: the prior "
        f"holds its sd at {number(guarded, 2)}."
    )


def explain_collapse(at: Race, key: Key) -> Explanation:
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


def collapse_values(at: Race) -> dict[str, Any]:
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
