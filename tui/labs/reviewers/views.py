"""What the `reviewers` lab shows of one conference."""

from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.conference import distance
from inferlab.core.experiments.reviewers import accepted, deserved
from inferlab.core.latent.reviewers import Model, ranks
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Key,
    Layout,
    Lazy,
    Pane,
    Row,
    Rule,
    Series,
    Span,
    Term,
    Text,
    number,
    series_role,
)
from inferlab.tui.labs.reviewers.explain import PARAMETERS, POSTERIOR, At, Formulas
from inferlab.tui.widgets.chart import round_up

_CURVES = 16  # reviewers whose biases are drawn
_MODEL = Text(
    [
        [Span(formula.ljust(19), "accent"), meaning]
        for formula, meaning in {
            "y ~ N(μ, σ²)": "the paper as read: its worth, and how it divides people",
            "z ~ N(ν, τ²)": "the reviewer's slant: their bias, and how it wavers",
            "x = y + z + noise": "the score; only this is seen",
            "e = x - μ - ν": "the surprise in that score",
            "s": "its variance: σ² + τ² + that of the noise",
        }.items()
    ]
)


def model_of(at: At) -> Model:
    return at.run.records[at.state].model


def _cell(at: At, value: float, key: Key | None = None, role: str = "", decimals: int = 2) -> Cell:
    """Fixed decimals suit the usual scales of marks."""
    return Cell(float(value), f"{value:z.{decimals}f}" if 0.05 < at.run.panel.variance < 1e6 else None, role, key)


def _term_cell(at: At, term: Term) -> Cell:
    return _cell(at, term.value, term.key, decimals=3)


def _whose(at: At) -> str:
    return "Simulated" if at.run.truth else "Your"


def _horizon(at: At) -> float:
    """Where an axis of iterations ends."""
    if at.run.finished(at.state):
        return max(at.state, 1)
    return 10 * (at.state // 10 + 1) if at.state < 50 else round_up(at.state)


def _limits(*values: Floats) -> tuple[float, float]:
    low, high = min(part.min() for part in values), max(part.max() for part in values)
    unit = round_up((high - low) / 8)
    return float(np.floor(low / unit) * unit), float((np.floor(high / unit) + 1) * unit)


def _against(x: Floats, x_label: str, y_label: str, limits: tuple[float, float], **points: Floats) -> Chart:
    """Estimates against a reference, over the line on which they would be equal. The last set stands out."""
    series = [Series(limits, limits, role="dim")]
    for count, (label, y) in enumerate(points.items(), start=1):
        marker, role = ("●", "s0") if count == len(points) else ("○", "s1")
        series.append(Series(x, y, label if len(points) > 1 else "", kind="points", marker=marker, role=role))
    return Chart(series, x_label, y_label, x_range=limits, y_range=limits)


def converging(at: At) -> Layout:
    run, panel, model, truth = at.run, at.run.panel, model_of(at), at.run.truth
    busiest = np.argsort(-panel.reviewers.counts, kind="stable")[:_CURVES]
    trail = np.array([step.model.biases[busiest] for step in run.records[: at.state + 1]])
    end = _horizon(at)
    series = [Series(np.arange(len(trail)), path) for path in trail.T]
    if truth:
        series += [
            Series([1.04 * end], [bias], "" if place else "true", kind="points", marker="◀", role=series_role(place))
            for place, bias in enumerate(truth.biases[busiest])
        ]
        limits = _limits(truth.scores, panel.raw_means)
        papers = _against(truth.scores, "true score", "estimate", limits, raw=panel.raw_means, calibrated=model.scores)
    else:
        papers = _against(panel.raw_means, "raw mean", "calibrated", _limits(panel.raw_means), calibrated=model.scores)
    reach = 2.5 * np.sqrt(panel.spreads.biases) * np.array([-1, 1])
    y_range = _limits(
        trail, truth.biases[busiest] if truth else reach, np.sqrt(panel.spreads.noise) * np.array([-1, 1])
    )
    biases = Chart(series, "iteration", "bias ν", x_range=(0, 1.05 * end), y_range=y_range)
    step = run.records[at.state]
    figures = {"objective": Cell(step.objective, f"{step.objective:,.3f}", key=("objective", 0))}
    gain = step.objective - run.records[at.state - 1].objective if at.state else np.nan
    figures["gain"] = Cell(gain, number(gain, 2))
    if truth:
        figures["raw error"] = Cell(distance(panel.raw_means, truth.scores), key=("distance", 1))
        figures["calibrated error"] = Cell(distance(model.scores, truth.scores), role="bold", key=("distance", 0))
    figures["stopped"] = Cell({None: "", "converged": "converged", "max_iterations": "hit cap"}[step.stop_reason])
    return Column(
        Row(
            Pane("biases", "Each reviewer's bias" if len(panel.reviewers) <= _CURVES else "Busiest reviewers", biases),
            Pane("papers", f"{_whose(at)} papers' scores", papers),
        ),
        Pane("progress", "Progress", Grid(list(figures), [list(figures.values())]), size=2),
    )


def converging_caption(at: At) -> str:
    panel, truth = at.run.panel, at.run.truth
    if not at.run.finished(at.state):
        parts = "into each paper's worth and each reviewer's bias"
        if truth:
            return f"EM splits {len(panel):,} simulated scores {parts}. Watch the papers close in on the diagonal."
        return f"EM splits {len(panel):,} scores {parts}. It starts from the raw means."
    if not truth:
        papers, people, noise = np.sqrt([panel.spreads.items, panel.spreads.biases, panel.spreads.noise])
        return (
            f"Standard deviations: {number(papers, 2)} between papers, {number(people, 2)} between reviewers, and "
            f"{number(noise, 2)} of noise. Press 2 for the ranking."
        )
    raw, calibrated = distance(panel.raw_means, truth.scores), distance(model_of(at).scores, truth.scores)
    return (
        f"In this simulated conference, raw means miss the truth by {raw:.2f} and calibrated scores by "
        f"{calibrated:.2f}. Press 2 to see which decisions change."
    )


def ranking(at: At) -> Layout:
    run, panel, truth, scores = at.run, at.run.panel, at.run.truth, model_of(at).scores
    groups, share = panel.groups[0], run.settings.accept
    place, raw_place = ranks(scores, groups), ranks(panel.raw_means, groups)
    now, before = accepted(panel, scores, share), accepted(panel, panel.raw_means, share)
    worthy, true_place = (accepted(panel, truth.scores, share), ranks(truth.scores, groups)) if truth else (now, place)
    order = np.lexsort([place, groups.index])

    def cells(paper: int) -> dict[str, Any]:
        changed, right = now[paper] != before[paper], now[paper] == worthy[paper]
        decision = ("▲ in" if now[paper] else "▼ out") if changed else "accept" if now[paper] else ""
        role = ("accent" if not truth else "good" if right else "bad") + " bold" if changed else ""
        row: dict[str, Any] = {"paper": Cell(str(panel.items.names[paper]), role=role)}
        row |= {"group": groups.index[paper] + 1} if len(groups) > 1 else {}
        row |= {"rank": place[paper], "score": _cell(at, scores[paper], ("mu", paper))}
        row["s.e."] = _cell(at, run.errors[paper], ("error", paper)) if run.finished(at.state) else Cell(None, "    ")
        row |= {"raw": _cell(at, panel.raw_means[paper], ("raw", paper)), "raw rank": raw_place[paper]}
        if truth:
            row |= {
                "true": _cell(at, truth.scores[paper], role="dim"),
                "true rank": Cell(true_place[paper], role="dim"),
            }
            if decision:
                decision += ", right" if right else ", wrong"
        return row | {"decision": Cell(decision, decision.ljust(13), role)}

    table = Grid(list(cells(0)), Lazy(len(order), lambda row: list(cells(int(order[row])).values())))
    listing = Pane("ranking", f"{_whose(at)} papers, best first; the top {share:.0%} are accepted", table)
    if at.width < 110:
        return listing
    kinds = {"same": (now == before, "○", "dim"), "in": (now & ~before, "▲", "s0"), "out": (before & ~now, "▼", "s1")}
    series = [
        Series(panel.raw_means[chosen], scores[chosen], label, kind="points", marker=marker, role=role)
        for label, (chosen, marker, role) in kinds.items()
    ]
    cuts = []
    if now.any() and len(groups) == 1:
        cuts = [Rule("x", panel.raw_means[before].min(), "raw cut"), Rule("y", scores[now].min(), "cut")]
    limits = _limits(panel.raw_means)
    chart = Chart(series, "raw mean", "score", x_range=limits, y_range=limits, rules=cuts)
    return Row(listing, Pane("moves", "Decisions that change", chart, size=at.width - 80))


def tally(at: At) -> dict[str, int]:
    panel, truth, scores, share = at.run.panel, at.run.truth, model_of(at).scores, at.run.settings.accept
    now, before = accepted(panel, scores, share), accepted(panel, panel.raw_means, share)
    counts = {"places": int(now.sum()), "brought_in": int((now & ~before).sum()), "put_out": int((before & ~now).sum())}
    if truth:
        counts |= {"raw_right": deserved(truth, panel.raw_means, share), "right": deserved(truth, scores, share)}
    return counts


def ranking_caption(at: At) -> str:
    counts, groups = tally(at), len(at.run.panel.groups[0])
    text = f"Calibration moves {counts['brought_in']:,} in and {counts['put_out']:,} out. "
    if groups > 1:
        return text + f"The papers form {groups:,} groups that share no reviewer, so each is ranked by itself."
    if not at.run.truth:
        return text + "Where two scores differ by less than their standard errors (s.e.), the order is unsure."
    return text + (
        f"Of the {counts['places']} truly best papers, raw means accept {counts['raw_right']} and calibrated scores "
        f"{counts['right']}."
    )


def reviewer_table(at: At) -> Pane:
    panel, model, truth = at.run.panel, model_of(at), at.run.truth
    means = panel.reviewers.mean(panel.scores)

    def row(reviewer: int) -> list[Any]:
        return [
            str(panel.reviewers.names[reviewer]),
            panel.reviewers.counts[reviewer],
            _cell(at, means[reviewer]),
            _cell(at, model.biases[reviewer], ("nu", reviewer), "bold"),
            *([_cell(at, truth.biases[reviewer], role="dim")] if truth else []),
        ]

    header = ["who", "n", "mean", "bias", "true"] if truth else ["who", "n", "mean", "bias"]
    table = Grid(header, Lazy(len(panel.reviewers), row))
    return Pane("reviewers", "Reviewers", table, size=min(len(panel.reviewers), max(at.height // 2, 12)) + 1)


def _biases(at: At) -> Pane:
    """Against the truth if it is known, and otherwise against what each reviewer's mean alone suggests."""
    panel, found, truth = at.run.panel, model_of(at).biases, at.run.truth
    reference = truth.biases if truth else panel.reviewers.mean(panel.scores) - panel.scores.mean()
    chart = _against(
        reference, "true bias" if truth else "mean, less that of all", "found", _limits(reference, found), bias=found
    )
    return Pane("biases", "Their biases", chart)


def scores(at: At) -> Layout:
    panel, level = at.run.panel, at.run.panel.scores.mean()

    def row(paper: int) -> Lazy:
        reviews = np.flatnonzero(panel.items.index == paper).tolist()
        given = {panel.reviewers.index[review] + 1: review for review in reviews}

        def cell(column: int) -> Cell:
            if column not in given:
                return Cell(None, "·", "dim") if column else Cell(str(panel.items.names[paper]))
            value = panel.scores[given[column]]
            text = f"{value:.1f}" if at.run.truth else number(value, 3)
            return Cell(value, text, "s1 bold" if value > level else "s0", ("x", given[column]))

        return Lazy(len(panel.reviewers) + 1, cell)

    table = Grid(["", *map(str, panel.reviewers.names)], Lazy(len(panel.items), row))
    given = Pane("given", f"{_whose(at)} scores; bold is above the mean", table)
    side = [reviewer_table(at), _biases(at)] if at.height >= 28 else [reviewer_table(at)]
    return Row(Column(*side, size=34 if at.width >= 110 else 26 if at.run.truth else 30), given)


def scores_caption(at: At) -> str:
    if len(at.run.panel) == len(at.run.panel.items) * len(at.run.panel.reviewers):
        return (
            "Everyone reviews everything, so every paper meets the same biases and they cancel. Calibration can only "
            "weigh steadier reviewers more."
        )
    return (
        "A low mean may be a harsh reviewer or a weak pile of papers. Papers that reviewers share tell the two apart. "
        "Enter opens a bias."
    )


def e_step(at: At) -> Pane:
    panel, formulas = at.run.panel, Formulas(at.run, at.run.records[at.state])
    rows = [
        [str(panel.reviewers.names[panel.reviewers.index[review]])]
        + [_term_cell(at, formulas.review(what, review)) for what in ("x", *POSTERIOR)]
        for review in np.flatnonzero(panel.items.index == at.run.paper).tolist()
    ]
    table = Grid(["reviewer", "x", *(symbol for symbol, _ in POSTERIOR.values())], rows)
    title = f"E step: split each {'simulated score' if at.run.truth else 'score'} of {panel.items.names[at.run.paper]}"
    return Pane(
        "e-step",
        f"{title} into y + z + noise",
        table,
        size=min(len(rows) + 1, max(at.height // 2 - 4, 4)),
        cursor=(0, 4),
    )


def m_step(at: At) -> list[Pane]:
    panel, formulas = at.run.panel, Formulas(at.run, at.run.records[at.state])

    def table(names: Any, members: list[int], *parameters: str) -> Grid:
        pairs = [(what, following) for what in parameters for following in (False, True)]
        rows = [
            [
                str(names[member]),
                *(_term_cell(at, formulas.parameter(what, member, following)) for what, following in pairs),
            ]
            for member in members
        ]
        return Grid(["", *(f"{when}{PARAMETERS[what][0]}" for what in parameters for when in ("", "next "))], rows)

    people = panel.reviewers.index[panel.items.index == at.run.paper].tolist()
    return [
        Pane("m-paper", "M step: the paper", table(panel.items.names, [at.run.paper], "mu", "sigma2")),
        Pane("m-reviewers", "M step: its reviewers", table(panel.reviewers.names, people, "nu", "tau2")),
    ]


def updates(at: At) -> Layout:
    expectation = e_step(at)
    steps = expectation, Row(*m_step(at), size=expectation.size)
    climb = Series(np.arange(at.state + 1), [step.objective for step in at.run.records[: at.state + 1]])
    chart = Chart([climb], "iteration", x_range=(0, _horizon(at)))
    model, objective = Pane("model", "The model", _MODEL, size=5), Pane("objective", "The objective never falls", chart)
    if at.height < 19:
        return Column(*steps)
    return Column(*steps, model) if at.height < 28 else Column(*steps, model, objective)


def updates_caption(at: At) -> str:
    means = "refits μ and ν by weighted means" if at.run.problem.shrunk else "averages the shares"
    return (
        f"The E step shares each surprise e between the paper (y) and the reviewer (z). The M step {means}. Enter "
        "opens any number."
    )
