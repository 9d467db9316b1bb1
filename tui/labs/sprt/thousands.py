"""The views of thousands of walks: their lengths and their errors, beside Wald's formulas."""

import math
from typing import Any

import numpy as np

from inferlab.core.experiments.sprt import Walks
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
    Rule,
    Series,
    Term,
)
from inferlab.tui.lab import FLAT_OUT, Scene, Timeline
from inferlab.tui.labs import histograms
from inferlab.tui.labs.formulas import quotient
from inferlab.tui.labs.sprt.one import between, explain_threshold, named
from inferlab.tui.widgets.chart import round_up

AtWalk = Scene[Walks, int]


def many(at: AtWalk) -> Layout:
    run, tallies = at.run, at.run.tallies(at.state)
    longest = round_up(max(run.fixed_size, *(float(np.quantile(one.samples, 0.97)) for one in run.trials), 5))
    walks = [
        Series(np.arange(len(path)), path, "" if place else f"H{truth} true", role=f"s{truth}")
        for truth, paths in enumerate(run.examples)
        for place, path in enumerate(paths[: at.state + 1])
    ]
    width = 2 * math.ceil(longest / 50)  # even, since a walk on a lattice may end only at odd lengths
    lengths = np.concatenate([one.samples[: at.state + 1] for one in run.trials])
    edges = np.arange(0, longest + width, width) + 0.5
    mean = sum(tally.mean_samples for tally in tallies) / 2
    rules = [
        Rule("x", mean, f"mean {mean:.0f}", "accent"),
        Rule("x", run.fixed_size, f"fixed size {run.fixed_size:,}", "warn"),
    ]
    histogram = Chart(
        [Series(*histograms.percents(lengths, edges), kind="bars", role="s2")],
        "samples",
        "% of walks",
        x_range=(0, longest),
        rules=rules,
    )
    few = between(run, walks, 1.5 * max(len(path) for paths in run.examples for path in paths))
    return Column(
        Row(
            Pane("walks", "A few simulated walks", few),
            Pane("lengths", f"Lengths of {len(lengths):,} walks", histogram),
        ),
        _sizes(at),
    )


def _sizes(at: AtWalk) -> Pane:
    run = at.run
    sizes = {
        f"sequential, H{truth} true": Cell(tally.mean_samples, role=f"s{truth}", key=("samples", truth))
        for truth, tally in enumerate(run.tallies(at.state))
    }
    sizes["fixed, errors as asked"] = Cell(run.fixed_size, role="warn")
    if run.finished(at.state) and run.matched_size:
        sizes["fixed, errors as measured"] = Cell(run.matched_size, role="warn")
    return Pane("sizes", "Samples needed", Bars(list(sizes), list(sizes.values())), size=4)


def many_caption(at: AtWalk) -> str:
    lengths = np.concatenate([one.samples[: at.state + 1] for one in at.run.trials])
    return (
        f"Walks take {lengths.mean():.1f} samples on average, where a test of fixed size needs {at.run.fixed_size:,}. "
        f"The price: {np.mean(lengths > at.run.fixed_size):.0%} take longer than that, and one took {lengths.max():,}."
    )


def errors(at: AtWalk) -> Layout:
    run, tallies = at.run, at.run.tallies(at.state)

    def row(name: str, what: str) -> list[Any]:
        return [name, *(Cell(_explain_walks(at, (what, truth)).value, key=(what, truth)) for truth in (0, 1))]

    rows = [
        ["error rate asked for", run.settings.false_alarm_rate, run.settings.miss_rate],
        row("error rate measured", "rate"),
        row("error rate with no overshoot", "exact"),
        row("Wald's bound on the error rate", "bound"),
        row("mean overshoot", "overshoot"),
        row("mean samples measured", "samples"),
        row("mean samples with no overshoot", "wald"),
        ["walks undecided at the cap", *(tally.undecided for tally in tallies)],
    ]
    title = f"{named(run)}; {at.state + 1:,} simulated walks each"
    table = Pane("errors", title, Grid(["", "H0 true (α)", "H1 true (β)"], rows), size=len(rows) + 1, cursor=(1, 1))
    left = Column(table, _endings(at))
    return Row(left, _settling(at)) if at.width >= 116 else left


def _settling(at: AtWalk) -> Pane:
    run, counts = at.run, np.arange(at.state + 1) + 1
    series = [
        Series(counts, 100 * np.cumsum(trials.decisions[: at.state + 1] == 1 - truth) / counts, "αβ"[truth])
        for truth, trials in enumerate(run.trials)
    ]
    asked = 100 * np.unique([run.settings.false_alarm_rate, run.settings.miss_rate])
    rules = [Rule("y", rate, "asked") for rate in asked]
    chart = Chart(series, "walks", "%", x_range=(0, run.last + 1), y_range=(0, 1.6 * asked.max()), rules=rules)
    return Pane("settling", "The measured error rates settle", chart)


def _endings(at: AtWalk) -> Pane:
    test, ends = at.run.test, at.run.trials[1].totals[: at.state + 1]
    reach = 1.1 * max(float(np.abs(at.run.trials[1].totals).max()), test.upper, -test.lower)
    bars = Series(*histograms.percents(ends, np.linspace(-reach, reach, 51)), kind="bars", role="s2")
    rules = [Rule("x", test.lower, role="s0"), Rule("x", test.upper, role="s1")]
    ticks = [(test.lower, f"a = {test.lower:.2f}"), (0.0, "0"), (test.upper, f"b = {test.upper:.2f}")]
    chart = Chart([bars], "final L", "% of walks", x_range=(-reach, reach), x_ticks=ticks, rules=rules)
    return Pane("endings", "Where walks end under H1; past a or b is overshoot", chart)


def errors_caption(at: AtWalk) -> str:
    first, second = at.run.tallies(at.state)
    rates = f"The test errs {first.error_rate:.1%} and {second.error_rate:.1%} of the time."
    if first.undecided or second.undecided:
        return (
            f"{rates} {first.undecided + second.undecided:,} walks reached the cap undecided, and are not counted as "
            "errors."
        )
    if not (first.overshoots or second.overshoots):
        return f"{rates} Every walk lands exactly on a threshold, so Wald's formulas are exact."
    return f"{rates} Walks overshoot the thresholds, so they are surer, and longer, than Wald's formulas say."


def _explain_walks(at: AtWalk, key: Key) -> Explanation:
    run, what, truth = at.run, str(key[0]), key[-1]
    if not isinstance(truth, int):
        return explain_threshold(run, what)
    tally, name = run.tallies(at.state)[truth], "αβ"[truth]
    a, b, walks = (
        Term("a", run.test.lower, ("lower",)),
        Term("b", run.test.upper, ("upper",)),
        Term("walks", tally.walks),
    )
    parts: list[str | Term]
    match what:
        case "rate":
            spread = math.sqrt(tally.error_rate * (1 - tally.error_rate) / tally.walks)
            meaning = (
                f"The share of walks under H{truth} that accepted H{1 - truth}. Its standard error is {spread:.2g}."
            )
            return quotient(name, meaning, Term("wrong", tally.wrong), walks)
        case "bound":
            formula, parts = ("exp(a)", ["exp(", a, ")"]) if truth else ("exp(-b)", ["exp(-", b, ")"])
            return Explanation(
                f"bound on {name}",
                run.test.bounds[truth],
                "The true rate is at most this, whatever the overshoot.",
                formula,
                parts,
            )
        case "exact":
            top: list[str | Term] = ["exp(", a, ") × (exp(", b, ") - 1)"] if truth else ["(1 - exp(", a, "))"]
            formula = f"{'exp(a) × (exp(b) - 1)' if truth else '(1 - exp(a))'} / (exp(b) - exp(a))"
            meaning = "Wald's two equations for the thresholds, solved for the error rates."
            return Explanation(
                name, run.test.error_rates[truth], meaning, formula, [*top, " / (exp(", b, ") - exp(", a, "))"]
            )
        case "overshoot":
            total, decided = Term("sum", tally.overshoots), Term("walks decided", tally.walks - tally.undecided)
            return quotient("overshoot", "How far past its threshold a walk ends.", total, decided)
        case "samples":
            meaning = f"The mean length of the walks under H{truth}."
            return quotient("mean samples", meaning, Term("samples", tally.samples), walks)
    error, drift = (
        Term(name, run.test.error_rates[truth], ("exact", truth)),
        Term("mean step", run.hypotheses.drift(truth)),
    )
    wrong, right = (a, b) if truth else (b, a)
    parts = ["(", error, " × ", wrong, " + (1 - ", error, ") × ", right, ") / ", drift]
    formula = f"({name} × {wrong.name} + (1 - {name}) × {right.name}) / mean step"
    meaning = "Wald's identity: the mean final L is the mean length times the mean step."
    return Explanation("mean samples", run.test.mean_samples(run.hypotheses, truth), meaning, formula, parts)


def _walks_values(at: AtWalk) -> dict[str, Any]:
    run, tallies = at.run, at.run.tallies(at.state)
    ends = run.trials[1].totals[: at.state + 1]
    decisions = run.trials[1].decisions[: at.state + 1]
    return {
        "a": run.test.lower,
        "b": run.test.upper,
        "alpha": tallies[0].error_rate,
        "beta": tallies[1].error_rate,
        # Σ over walks that accept H1 of P1(walk) exp(-L), which is P0(accept H1)
        "alpha_reweighted": float(np.exp(-ends[decisions == 1]).sum() / len(ends)),
        "bounds": run.test.bounds,
        "overshoot": [tally.overshoot for tally in tallies],
        "mean_samples": [tally.mean_samples for tally in tallies],
        "undecided": [tally.undecided for tally in tallies],
        "fixed_size": run.fixed_size,
    }


WALKS = Timeline(
    Walks, "walk", speeds=(1, 10, 100, 1000, FLAT_OUT), speed=1000, values=_walks_values, explain=_explain_walks
)
