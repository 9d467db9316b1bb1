"""The anomaly lab's numbers, opened into their formulas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.detection import limits
from inferlab.core.detection.subspace import Detector
from inferlab.core.experiments.anomaly import Page, Watching
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.lab import Scene
from inferlab.tui.labs.formulas import quotient
from inferlab.tui.labs.sums import long_sum, noting_rest

At = Scene[Watching, int]


def _of_row(at: At, page: Page, what: str, index: int, column: int = 0) -> Explanation:
    detector, row, noun = page.detector, page.values[-1], at.run.data.noun
    model, name, residual = detector.pca, at.run.data.names[column], detector.residual(row)
    q, inside = Term("Q", page.scores.residual[-1], ("Q", index)), Term("T²", page.scores.inside[-1], ("T²", index))
    match what:
        case "Q":
            parts = long_sum(
                residual**2, lambda j: [Term(f"r[{at.run.data.names[j]}]", float(residual[j]), ("r", index, j)), "^2"]
            )
            meaning = (
                f"The squared distance from the normal subspace. r is what is left of a {noun} once the k patterns "
                "are taken out."
            )
            return Explanation("Q", q.value, meaning, noting_rest("Q = Σ_j r[j]²", parts), parts)
        case "T²":
            t, variances = detector.coordinates(row), model.variances[: model.size]
            parts = long_sum(
                t**2 / variances,
                lambda j: [Term(f"t[{j + 1}]", float(t[j])), "^2 / ", Term(f"λ[{j + 1}]", float(variances[j]))],
            )
            meaning = (
                "How far the row goes within the subspace: t is its amount of a pattern, and λ that amount's variance."
            )
            return Explanation("T²", inside.value, meaning, noting_rest("T² = Σ_j t[j]² / λ[j]", parts), parts)
        case "r":
            fitted = float(model.restore(detector.coordinates(row))[column])
            if np.isnan(row[column]) or not np.isnan(detector.constants[column]):
                return Explanation(
                    f"r[{name}]", residual[column], "This cell is a gap or a constant, taken as expected."
                )
            parts = ["(", Term("seen", row[column]), " - ", Term("on the subspace", fitted), ") / "]
            meaning = f"What the k patterns cannot account for in this {noun}, in units of its scale."
            formula = "r = (seen - on the subspace) / scale"
            return Explanation(
                f"r[{name}]", residual[column], meaning, formula, [*parts, Term("scale", model.scale[column])]
            )
        case "share":
            blame, departures = detector.blame(row), np.where(np.isnan(row), 0, detector.departures(row))
            value = blame.shares[column]
            if blame.cause == "constant":
                return Explanation(
                    "share", value, "Columns that were constant in training, and moved, share the alarm."
                )
            expected = f", where the others predict {blame.expected[column]:.4g}" if column in blame.leaders else ""
            meaning = f"{name} is {row[column]:.4g}{expected}. d is its departure from normal, in standard deviations."
            parts = [Term(f"d[{name}]", departures[column]), "^2 / ", Term("Σ d²", (departures**2).sum())]
            return Explanation("share", value, meaning, "share = d[j]² / Σ d²", parts)
    pairs = [(q, detector.residual_limit)]
    if detector.watches_inside:
        pairs.append((inside, detector.inside_limit))
    tests: Sequence[list[str | Term]] = [
        [
            score,
            " / ",
            Term(f"{score.name} limit", limit, (f"{score.name} limit", page.period, detector.limit, detector.inside)),
        ]
        for score, limit in pairs
    ]
    value, meaning = max(score.value / limit for score, limit in pairs), "Above 1, the row raises an alarm."
    if len(tests) == 1:
        return Explanation("×limit", value, meaning, "Q / its limit", tests[0])
    return Explanation(
        "×limit", value, meaning, "max(Q / its limit, T² / its limit)", ["max(", *joined(", ", tests), ")"]
    )


def _sums(variances: Floats) -> list[Term]:
    return [Term(f"φ{power}", float((variances**power).sum())) for power in (1, 2, 3)]


def _limit(detector: Detector, period: int, of_residual: bool) -> Explanation:
    name, value = ("Q limit", detector.residual_limit) if of_residual else ("T² limit", detector.inside_limit)
    rate, c = f"{100 * detector.rate_each:g}%", Term("c", limits.normal_quantile(detector.rate_each))
    if detector.limit == "held-out":
        halved = " Q and T² each get half of the rate." if detector.watches_inside else ""
        meaning = (
            f"Each fifth of the {detector.rows:,} training rows was scored by a model of the other four. "
            f"{rate} of such scores are above this.{halved}"
        )
        return Explanation(name, value, meaning)
    if detector.limit == "mean-sigma":
        reference = detector.references[not of_residual]
        meaning = (
            f"A normal variable is c deviations above its mean {rate} of the time. A sum of squares is, more often."
        )
        parts: list[str | Term] = [Term("μ", reference.mean), " + ", c, " × ", Term("σ", reference.deviation)]
        return Explanation(name, value, meaning, "μ + c × σ", parts)
    if detector.limit == "gaussian" or not of_residual:
        return Explanation(
            name, value, f"Gaussian rows with the training covariance would exceed this {rate} of the time."
        )
    variances = detector.pca.variances[detector.pca.size :]
    (first, second, _), h0 = _sums(variances), Term("h0", limits.exponent(variances), ("h0", period, detector.pca.size))
    if not (np.isfinite(value) and h0.value):
        return Explanation(name, value, "The Jackson-Mudholkar formula breaks down for these variances at this rate.")
    printed = detector.limit == "printed"
    sign: list[str | Term] = ["abs(", h0, ")"] if printed else [h0]
    parts = [first, " × (", c, " × ", *sign, " × sqrt(2 × ", second, ") / ", first, " + 1 + ", second, " × ", h0]
    parts += [" × (", h0, " - 1) / ", first, "^2)^(1 / ", h0, ")"]
    meaning = "It takes Q^h0 to be normal. φp adds up the left-over variances to the power p."
    if printed and h0.value < 0:
        meaning += " Losing the sign of h0 picks the wrong tail."
    formula = f"φ1 (c {'|h0|' if printed else 'h0'} √(2 φ2) / φ1 + 1 + φ2 h0 (h0 - 1) / φ1²)^(1/h0)"
    return Explanation(name, value, meaning, formula, parts)


def _measured(at: At, what: str, changes: dict[str, Any]) -> Explanation:
    outcome = at.run.outcome(**changes)
    if what == "area":
        assert outcome.curve is not None
        pairs = Term("pairs", outcome.curve.positives * outcome.curve.negatives)
        meaning = "The chance that an abnormal row is more surprising than a normal one. Guessing gets a half."
        return quotient("ROC area", meaning, Term("pairs in the right order", outcome.curve.auc * pairs.value), pairs)
    kind, among = ("normal", outcome.normal) if what == "false alarms" else ("abnormal", ~outcome.normal)
    alarmed, rows = (
        Term(f"{kind} rows that alarmed", int(outcome.alarm[among].sum())),
        Term(f"{kind} rows", int(among.sum())),
    )
    meaning = "Counted over the watched periods, each judged by a model that had not seen it."
    return quotient(what, meaning, alarmed, rows)


def explain(at: At, key: Key) -> Explanation:
    match key:
        case ("Q limit" | "T² limit" as name, int(period), str(limit), bool(inside)):
            return _limit(at.run.detector(period, limit=limit, inside=inside), period, name == "Q limit")
        case ("h0", int(period), int(size)):
            variances = at.run.detector(period).pca.variances[size:]
            first, second, third = _sums(variances)
            meaning = (
                "The Jackson-Mudholkar limit takes Q^h0 to be normal. φp adds up the left-over variances to the power "
                "p; one large among many small makes h0 negative."
            )
            parts: list[str | Term] = ["1 - 2 × ", first, " × ", third, " / (3 × ", second, "^2)"]
            return Explanation("h0", limits.exponent(variances), meaning, "h0 = 1 - 2 φ1 φ3 / (3 φ2²)", parts)
        case ("kept", int(size)):
            variances = at.run.detector(0).pca.variances
            kept, total = Term(f"λ[1] to λ[{size}]", variances[:size].sum()), Term("all λ", variances.sum())
            meaning = "The share of the training rows' variance that lies in the subspace."
            return quotient("kept", meaning, kept, total)
        case (str(what), tuple(changes)):
            return _measured(at, what, dict(changes))
        case (str(what), int(index), int(column)):
            return _of_row(at, at.run.page(index + 1), what, index, column)
        case (str(what), int(index)):
            return _of_row(at, at.run.page(index + 1), what, index)
    raise KeyError(key)
