"""The view of one walk, sample by sample."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from inferlab.core.detection.sprt import Bernoulli
from inferlab.core.errors import InputError
from inferlab.core.experiments.sprt import Testing, Walk
from inferlab.core.io.wording import counted
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Lazy,
    Pane,
    Row,
    Rule,
    Series,
    Term,
    number,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Scene, Timeline
from inferlab.tui.widgets.chart import round_up

AtSample = Scene[Walk, int]


def named(run: Testing) -> str:
    both = run.hypotheses
    what = "P(1)" if isinstance(both, Bernoulli) else "mean"
    return f"H0: {what} {both.null:g}, H1: {what} {both.alternative:g}"


def between(run: Testing, series: list[Series], longest: float, y_label: str = "") -> Chart:
    test = run.test
    margin = (test.upper - test.lower) / 5
    rules = [Rule("y", test.upper, "b: accept H1", "s1"), Rule("y", test.lower, "a: accept H0", "s0")]
    heights = np.concatenate([[test.lower - margin, test.upper + margin], *(np.ravel(one.y) for one in series)])
    limits = float(heights.min()), float(heights.max())
    return Chart(series, "samples", y_label, x_range=(0, 10 * math.ceil(longest / 10)), y_range=limits, rules=rules)


def _weighing(at: AtSample) -> Pane:
    """The two distributions, and where the latest sample fell."""
    both, latest = at.run.hypotheses, at.run.samples[: at.state][-1:]
    means = both.null, both.alternative
    if isinstance(both, Bernoulli):
        series = [
            Series([gap, 1 + gap], [1 - p, p], f"H{truth}", kind="bars")
            for truth, (p, gap) in enumerate(zip(means, (-0.1, 0.1), strict=True))
        ]
        chart = Chart(series, "x", "chance", x_range=(-0.5, 1.5), y_range=(0, 1), x_ticks=[(0, "0"), (1, "1")])
    else:
        x = np.linspace(min(means) - 3 * both.deviation, max(means) + 3 * both.deviation, 120)
        series = [
            Series(x, list(map(NormalDist(mean, both.deviation).pdf, x)), f"H{truth}")
            for truth, mean in enumerate(means)
        ]
        chart = Chart(series, "x", "density", x_range=(x[0], x[-1]))
    rules = [Rule("x", value, f"x[{at.state}]", "bold") for value in latest]
    return Pane("weighing", "A step is the log of H1's height over H0's", replace(chart, rules=rules), size=9)


def _samples(at: AtSample) -> Grid:
    run, count = at.run, at.state
    everyday = not isinstance(run.hypotheses, Bernoulli) and 0.1 <= run.hypotheses.deviation <= 100

    def row(n: int) -> list[Any]:
        total = Cell(float(run.totals[n]), f"{run.totals[n]:.2f}", key=("total", n))
        if not n:
            return [0, None, None, total]
        x, step = float(run.samples[n - 1]), float(run.totals[n] - run.totals[n - 1])
        sample = Cell(x, f"{x:.2f}" if everyday else number(x, 3), key=("sample", n))
        return [n, sample, Cell(step, f"{step:+.2f}", key=("step", n)), total]

    return Grid(["n", "x", "step", "L"], Lazy(count + 1, row))


def walk(at: AtSample) -> Layout:
    run, count = at.run, at.state
    series = [Series(np.arange(count + 1), run.totals[: count + 1], role="s2")]
    series.append(Series([count], [run.totals[count]], kind="points", role="s2 bold", marker="o"))
    if at.previous:
        earlier = at.previous[0].totals[: at.previous[1] + 1]
        series.insert(0, Series(np.arange(len(earlier)), earlier, role="dim"))
    typical = min(2 * run.test.mean_samples(run.hypotheses, 1), run.settings.cap)
    chart = between(run, series, round_up(max(typical, 1.35 * count, 5)), "log-likelihood ratio L")
    source = "your samples" if run.inputs.file else f"simulated under H{run.settings.truth}"
    path = Pane("walk", f"{named(run)}; {source}", chart)
    limits = [
        [name, Cell(getattr(run.test, side), key=(side,))]
        for name, side in (("b: accept H1", "upper"), ("a: accept H0", "lower"))
    ]
    return Row(
        Column(path, _weighing(at)) if at.height >= 28 else path,
        Column(
            Pane("samples", "Samples", _samples(at), cursor=(count, 3)),
            Pane("thresholds", "Thresholds", Grid(["", ""], limits), size=2),
            size=26,
        ),
    )


def walk_caption(at: AtSample) -> str:
    run, outcome = at.run, at.run.outcome(at.state)
    if not run.finished(at.state):
        return (
            "Each sample moves L up if it is likelier under H1, and down if not. The test goes on until L reaches a "
            "threshold."
        )
    if outcome.decision is None:
        return f"Undecided: the {at.state:,} samples ran out with L at {outcome.total:.2f}, between the thresholds."
    beyond = abs(outcome.total - (run.test.lower, run.test.upper)[outcome.decision])
    landing = f"overshooting by {number(beyond, 2)}" if beyond > 1e-9 else "landing exactly on the threshold"
    ending = f"H{outcome.decision} is accepted after {counted(at.state, 'sample')}, {landing}."
    if run.inputs.file:
        return ending
    verdict = "right" if outcome.decision == run.settings.truth else "wrong"
    return f"{ending} That is {verdict}. Press w for another walk, or 2 for thousands."


def explain_threshold(run: Testing, side: str) -> Explanation:
    alpha, beta = Term("α", run.settings.false_alarm_rate), Term("β", run.settings.miss_rate)
    parts: list[str | Term]
    if run.settings.rule == "strict":
        formula, parts = (
            ("b = -log(α)", ["-log(", alpha, ")"]) if side == "upper" else ("a = log(β)", ["log(", beta, ")"])
        )
        meaning = "Whatever the overshoot, the error rate is then no more than was asked."
    elif side == "upper":
        formula, parts = "b = log((1 - β) / α)", ["log((1 - ", beta, ") / ", alpha, ")"]
        meaning = (
            "A walk that ends at b is e^b times likelier under H1, where such walks have chance 1 - β, than under H0."
        )
    else:
        formula, parts = "a = log(β / (1 - α))", ["log(", beta, " / (1 - ", alpha, "))"]
        meaning = "A walk that ends at a is e^a times as likely under H1, where such walks have chance β, as under H0."
    return Explanation(formula[0], getattr(run.test, side), meaning, formula, parts)


def _explain_walk(at: AtSample, key: Key) -> Explanation:
    run, what, n = at.run, str(key[0]), key[-1]
    if not isinstance(n, int):
        return explain_threshold(run, what)
    if not n:
        return Explanation("L[0]", 0.0, "Before any sample, neither hypothesis is favoured.")
    both, x = run.hypotheses, Term(f"x[{n}]", run.samples[n - 1], ("sample", n))
    step = Term(f"step[{n}]", float(both.log_ratio(x.value)), ("step", n))
    if what == "sample":
        return Explanation(
            x.name, x.value, "From your file." if run.inputs.file else f"Drawn under H{run.settings.truth}."
        )
    if what == "total":
        meaning = (
            f"The samples so far are e^L = {number(np.exp(min(run.totals[n], 700)), 3)} times as likely under H1 as "
            "under H0."
        )
        before = Term(f"L[{n - 1}]", run.totals[n - 1], ("total", n - 1))
        return Explanation(f"L[{n}]", run.totals[n], meaning, "L[n] = L[n-1] + step[n]", [before, " + ", step])
    meaning = "log f1(x) / f0(x): how much likelier this sample is under H1."
    parts: list[str | Term]
    if isinstance(both, Bernoulli):
        zero, one = Term("p0", both.null), Term("p1", both.alternative)
        if x.value:
            return Explanation(step.name, step.value, meaning, "log(p1 / p0)", ["log(", one, " / ", zero, ")"])
        return Explanation(
            step.name, step.value, meaning, "log((1 - p1) / (1 - p0))", ["log((1 - ", one, ") / (1 - ", zero, "))"]
        )
    zero, one = Term("m0", both.null), Term("m1", both.alternative)
    parts = ["(", x, " - (", zero, " + ", one, ") / 2) × (", one, " - ", zero, ") / ", Term("sd", both.deviation), "^2"]
    return Explanation(step.name, step.value, meaning, "(x - (m0 + m1) / 2) × (m1 - m0) / sd^2", parts)


def _walk_values(at: AtSample) -> dict[str, Any]:
    run = at.run
    return {
        "a": run.test.lower,
        "b": run.test.upper,
        "x": run.samples[: min(run.last, 200)].tolist(),
        "L": run.totals[:201].tolist(),
        "decision": run.outcome(at.state).decision,
    }


def _simulated_only(at: AtSample, **settings: int) -> Change:
    if at.run.inputs.file:
        raise InputError("this walk is your file's; 2 shows simulated ones")
    return Change(settings=settings, play=True)


WALK = Timeline(
    Walk,
    "sample",
    speeds=(1, 4, 10, 30, 100, FLAT_OUT),
    speed=4,
    values=_walk_values,
    explain=_explain_walk,
    actions=(
        Action(
            "another",
            "w",
            "another",
            "Draw another walk",
            lambda at: _simulated_only(at, seed=at.run.settings.seed + 1),
        ),
        Action(
            "truth",
            "t",
            "truth",
            "Make the other hypothesis true",
            lambda at: _simulated_only(at, truth=1 - at.run.settings.truth),
        ),
    ),
)
