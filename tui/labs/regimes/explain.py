"""The numbers of the `regimes` lab, opened into their formulas."""

import numpy as np

from inferlab.core.arrays import Ints
from inferlab.core.experiments.regimes import MONTHS, Learned, observed
from inferlab.core.sequences.regimes import durations
from inferlab.tui.figures import Explanation, Key, Term
from inferlab.tui.labs import formulas, gaussians
from inferlab.tui.labs.regimes import recovery, survey


def _parameter(found: Learned, key: Key) -> Explanation:
    model = found.model
    match key:
        case ("stay", int(state)):
            staying = Term(f"A[{state + 1},{state + 1}]", model.transition[state, state], ("transition", state, state))
            meaning = (
                "Each step is a fresh chance to leave, so the model expects a stay this long. A stay that the end of "
                "training cuts short adds steps but no exit."
            )
            parts: list[str | Term] = ["1 / (1 - ", staying, ")"]
            return Explanation(
                f"stay in state {state + 1}", durations(model)[state], meaning, "1 / (1 - A[k,k])", parts
            )
        case ("transition", int(state), int(target)):
            return formulas.smoothed_share(
                f"A[{state + 1},{target + 1}]",
                model.transition[state, target],
                f"The share of the steps out of state {state + 1} that are expected to lead to state {target + 1}.",
                Term("expected moves", found.pairs[state, target]),
                Term("all moves", found.pairs[state].sum()),
                Term("states", model.states),
                found.problem.pseudocount,
            )
    return gaussians.explain_moment(key, model.emission, found.problem.data, found.weights, "γ", "state")


def _average(name: str, found: Learned, state: int, rows: Ints | slice, where: str) -> Explanation:
    chances = found.smoothed[rows, state]
    meaning = f"γ is a row's chance of regime {state + 1}, given the whole series. This is its average over {where}."
    return formulas.quotient(name, meaning, Term("Σ γ", chances.sum()), Term("rows", len(chances)))


def in_survey(at: survey.At, key: Key) -> Explanation:
    found = survey.shown(at)
    match key:
        case ("share", int(state)):
            return _average(f"share of regime {state + 1}", found, state, slice(None), "all the rows")
        case ("slice", int(state), int(begin), int(end)):
            where = f"{found.data.label(begin)} to {found.data.label(end - 1)}"
            return _average(f"P(regime {state + 1})", found, state, slice(begin, end), where)
        case ("period", int(state), int(period)):
            names, periods = at.run.calendar
            where = f"every {names[period]}" if names == MONTHS else f"part {period + 1} of the series"
            return _average(f"P(regime {state + 1})", found, state, np.flatnonzero(periods == period), where)
        case ("training" | "BIC" | "held out" as name, int(place)):
            return _score(at, name, place)
    return _parameter(found, key)


def _score(at: survey.At, name: str, place: int) -> Explanation:
    fit, value = at.run.fits(at.state)[place], survey.scores(at)[name][place]
    total, rows = Term("log P(training)", fit.log_likelihood), Term("rows T", fit.observations)
    if name == "BIC":
        whole = formulas.bic(name, total, Term("parameters d", fit.parameters), rows)
        parts: list[str | Term] = ["(", *whole.parts, ") / ", rows]
        return Explanation("BIC a row", value, whole.meaning, "(log P - d × log(T) / 2) / T", parts)
    if name == "held out":
        total = Term("log P(held out)", at.run.learned(at.state, place).test)
        rows = Term("rows T", observed(at.run.data.test))
    meaning = (
        "The forward pass adds up each row's log-density given those before. A density can exceed 1, so this can be "
        "above 0."
    )
    return Explanation(f"{name}, nats a row", value, meaning, "log P / T", [total, " / ", rows])


def in_recovery(at: recovery.At, key: Key) -> Explanation:
    run = at.run
    found = run.learned(at.state, run.shown)
    match key:
        case ("offset", int(state)):
            true = run.truths[run.shown].emission
            gap = found.model.emission.means[state] - true.means[state]
            square = Term("d' Σ^-1 d", gap @ np.linalg.solve(true.covariances[state], gap))
            meaning = (
                "d is the learned mean less the true one, and Σ the true covariance: a distance in standard deviations."
            )
            value = recovery.offsets(at, run.shown)[state]
            return Explanation(
                f"offset of state {state + 1}", value, meaning, "sqrt(d' Σ^-1 d)", ["sqrt(", square, ")"]
            )
        case ("score", str(kind), int(part), int(data), int(place)):
            model = run.truths[place] if kind == "true" else run.learned(at.state, place).model
            x = list((run.sets[data].train, run.sets[data].test)[part])
            steps = np.concatenate(model.step_log_likelihoods(x))
            terms = [Term(f"step {t + 1}", score) for t, score in enumerate(steps[:2])]
            parts: list[str | Term] = [item for term in terms for item in (term, " + ")]
            return Explanation(
                f"log P({recovery.PARTS[part]} {data + 1} | {kind} {place + 1})",
                recovery.tables(at)[kind][part, data, place],
                f"The forward pass scores each of the {observed(x):,} steps given those before it, and adds the "
                "scores.",
                "Σ_t log p(y[t] | y[1..t-1])",
                [*parts, Term("the other steps", steps[2:].sum())],
            )
    return _parameter(found, key)
