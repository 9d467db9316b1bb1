"""The views of EM itself: the two steps, and the bound that they raise."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, log
from inferlab.core.experiments.mixture import Alternation, HalfStep, divergence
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
    Rule,
    Series,
    Term,
    joined,
    number,
    series_role,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs import gaussians
from inferlab.tui.widgets.chart import round_up

At = Scene[Alternation, int]
_ALONG = np.linspace(-0.5, 2, 11)
_COLUMNS = 40  # of the user's, in the table


def now(at: At) -> HalfStep:
    return at.run.records[at.state]


def _point(at: At) -> Floats:
    return at.run.problem.data[at.run.point : at.run.point + 1]


def _parameters(at: At) -> Grid:
    """A narrow screen has no room for the standard deviations."""
    model, stride = now(at).model, 1 if at.width >= 110 else 2
    rows = [
        [
            Cell(k + 1, role=f"{series_role(k)} bold"),
            Cell(model.weights[k], f"{model.weights[k]:.2f}", key=("weight", k)),
            *gaussians.moment_cells(model.emission, k, _COLUMNS)[::stride],
        ]
        for k in range(model.components)
    ]
    names = [text for name in model.emission.names[:_COLUMNS] for text in (name, "sd")]
    return Grid(["", "weight", *names[::stride]], rows)


def _times(records: Sequence[HalfStep]) -> list[float]:
    """In iterations: each one's E step comes half-way through it."""
    return [one.iteration - 0.5 if one.phase == "E" else one.iteration for one in records]


def _climb(at: At) -> Pane:
    past = at.run.records[: at.state + 1]
    series = [Series(_times(past), [one.likelihood for one in past], role="s0")]
    ends = [past[-1].iteration, 10]
    if at.previous and np.array_equal(at.previous[0].problem.data, at.run.problem.data, equal_nan=True):
        earlier = at.previous[0].records[: at.previous[1] + 1]
        series.insert(0, Series(_times(earlier), [one.likelihood for one in earlier], role="dim"))
        ends.append(earlier[-1].iteration)
    return Pane("climb", "Log-likelihood", Chart(series, "iteration", x_range=(0, round_up(max(ends)))))


def steps(at: At) -> Layout:
    run, model, shares = at.run, now(at).model, at.run.shares(at.state)
    data, (x, y) = run.problem.data, gaussians.plane(run.problem.data)[run.point]
    chart = gaussians.scatter(data, model.emission, gaussians.cloud(data, shares), [Note(x, y, "◆")])
    cells = [Cell(q, f"{q:.3f}", series_role(k), ("share", k)) for k, q in enumerate(shares[run.point])]
    owners = Bars([str(k + 1) for k in range(model.components)], cells, 1)
    e_step, m_step = ("▶ E", "M") if now(at).phase == "E" else ("E", "▶ M")
    side = [
        Pane("shares", f"{e_step}: who owns ◆?", owners, size=model.components),
        Pane("model", f"{m_step}: weights and means", _parameters(at), size=model.components + 1),
    ]
    if at.height >= 2 * model.components + 13:  # the curve must not cost the tables a component
        side.append(_climb(at))
    points = Pane("points", "Your rows" if run.inputs.file else "Simulated points", chart)
    return Row(points, Column(*side, size=36 if at.width >= 110 else 24))


def _ending(at: At) -> str:
    step, run = now(at), at.run
    if run.settings.start == "alike" and step.model.components > 1:
        return "EM stopped at once: components that start alike get the same update, so they stay alike."
    how = "converged" if run.stop_reason == "converged" else "hit its cap"
    collapsed = run.problem.collapsed(step.model)
    more = (
        f"Component {collapsed[0] + 1} has collapsed; see view 3."
        if len(collapsed)
        else "Another start (d) may end elsewhere."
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
    times = _times(recent)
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
        rules=[Rule("x", 0, role="frame"), Rule("x", 1, role="frame")],
        notes=[Note(step.phase == "M", step.bound, step.phase, "s1 bold reverse")],
    )
    gap, listed = _gap(at), 6 if at.height >= 28 else 2
    rows: list[list[Any]] = [
        [
            f"{one.phase} step {one.iteration}",
            *(
                Cell(value, f"{value:z,.3f}", "dim")
                for value in (one.likelihood, one.bound, one.likelihood - one.bound)
            ),
        ]
        for one in past[-listed:-1]
    ]
    rows.append(
        [
            f"{step.phase} step {step.iteration}",
            Cell(step.likelihood, f"{step.likelihood:,.3f}", "s0", ("likelihood",)),
            Cell(step.bound, f"{step.bound:,.3f}", "s1", ("bound",)),
            Cell(gap, f"{gap:z,.3f}", key=("gap",)),
        ]
    )
    table = Grid(["after", "log-likelihood", "= bound", "+ gap, KL(q ‖ posterior)"], rows)
    return Column(
        Row(Pane("history", "Step by step, in nats", history), Pane("section", "Along this M step", section)),
        Pane("numbers", "E closes the gap, and M raises the bound", table, size=listed + 1, cursor=(len(rows) - 1, 1)),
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
        f"log-likelihood lies above it, so it gains more: {number(step.likelihood - before.likelihood, 3)}."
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
