"""Every number of the `messages` lab, opened into its formula. Steps count from 0 in keys and from 1 on screen."""

import math
from typing import Any

import numpy as np

from inferlab.core.experiments.messages import Messages, Worked
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.lab import Scene

Parts = list[str | Term]

SIGNS = {
    "alpha": {"raw": "α", "normalised": "α'", "log": "log α"},
    "beta": {"raw": "β", "normalised": "β'", "log": "log β"},
    "delta": {"raw": "δ", "normalised": "δ", "log": "log δ"},
}
_LONGEST_SUM = 60


class _Numbers:
    """For each kind of key, `term` gives the number and a method of that name explains it."""

    def __init__(self, worked: Worked) -> None:
        self.w, self.model, self.names = worked, worked.model, worked.model.names
        self.states, self.symbols = range(worked.model.states), worked.model.emission.alphabet

    def term(self, *key: Any) -> Term:
        w, names, symbols = self.w, self.names, self.symbols
        match key:
            case ("alpha" | "beta" as kind, t, i, scale):
                name, value = f"{SIGNS[kind][scale]}[{t + 1},{names[i]}]", getattr(w, kind)[scale][t, i]
            case ("delta", t, i, scale):
                name, value = f"{SIGNS['delta'][scale]}[{t + 1},{names[i]}]", w.best.scores[t, i]
                value = value if scale == "log" else math.exp(value)
            case ("start", i):
                name, value = f"π[{names[i]}]", self.model.start[i]
            case ("transition", i, j):
                name, value = f"A[{names[i]},{names[j]}]", self.model.transition[i, j]
            case ("emission", i, m) if m == symbols.missing:
                return Term("B for a missing observation", 1.0)
            case ("emission", i, m):
                name, value = f"B[{names[i]},{symbols[m]}]", self.model.emission.table[i, m]
            case ("normaliser", t):
                name, value = f"c[{t + 1}]", w.normalisers[t]
            case ("gamma", t, i):
                name, value = f"γ[{t + 1},{names[i]}]", w.posterior[t, i]
            case ("pair", t, i, j):
                name, value = f"ξ[{t + 1},{names[i]},{names[j]}]", w.pair(t)[i, j]
            case ("likelihood",):
                name, value = "P(y)", math.exp(w.log_likelihood)
            case ("count", "start", i):
                name, value = f"n[start {names[i]}]", w.counts.starts[i]
            case ("count", "transition", i, j):
                name, value = f"n[{names[i]}→{names[j]}]", w.counts.pairs[i, j]
            case ("count", "emission", i, m):
                name, value = f"n[{names[i]} shows {symbols[m]}]", w.counts.weights[m, i]
            case ("new", part, *place):
                table = w.updated.emission.table if part == "emission" else getattr(w.updated, part)
                name, value = f"new {self.term(part, *place).name}", table[tuple(place)]
        return Term(name, float(value), key)

    def _emits(self, t: int, i: int) -> Term:
        return self.term("emission", i, int(self.w.codes[t]))

    def _log_sum(self, messages: list[Term], factors: list[Parts]) -> Parts:
        top = Term("the largest, taken out so that exp cannot underflow", max(m.value for m in messages))
        top = top if math.isfinite(top.value) else Term("nothing to take out", 0.0)
        products: list[Parts] = [
            ["exp(", m, " - ", top, ") × ", *factor] for m, factor in zip(messages, factors, strict=True)
        ]
        return [top, " + log(", *joined(" + ", products), ")"]

    def _arriving(self, t: int, i: int, scale: str) -> Parts:
        if t == 0:
            return [self.term("start", i)]
        ways: list[Parts] = [
            [self.term("alpha", t - 1, j, scale), " × ", self.term("transition", j, i)] for j in self.states
        ]
        return ["(", *joined(" + ", ways), ")"]

    def alpha(self, t: int, i: int, scale: str) -> tuple[str, str, Parts]:
        so_far, state = "the first observation" if t == 0 else f"the first {t + 1} observations", self.names[i]
        sign = "α'" if scale == "normalised" else "α"
        formula = "π[i] × B[i,y[1]]" if t == 0 else f"(Σ_j {sign}[t-1,j] × A[j,i]) × B[i,y[t]]"
        if scale == "normalised":
            parts: Parts = [*self._arriving(t, i, scale), " × ", self._emits(t, i), " / ", self.term("normaliser", t)]
            return f"The chance of {state} now, given {so_far}.", f"α'[t,i] = {formula} / c[t]", parts
        meaning = f"The chance of seeing {so_far} and being in {state} now."
        if scale == "raw":
            return meaning, f"α[t,i] = {formula}", [*self._arriving(t, i, scale), " × ", self._emits(t, i)]
        before = [self.term("alpha", t - 1, j, scale) for j in self.states] if t else []
        ways: list[Parts] = [[self.term("transition", j, i)] for j in self.states]
        parts = self._log_sum(before, ways) if t else ["log(", self.term("start", i), ")"]
        return (
            f"In logs: {meaning.lower()}",
            f"log α[t,i] = log({formula})",
            [*parts, " + log(", self._emits(t, i), ")"],
        )

    def normaliser(self, t: int) -> tuple[str, str, Parts]:
        ways = [[*self._arriving(t, i, "normalised"), " × ", self._emits(t, i)] for i in self.states]
        meaning = "The chance of this observation given the earlier ones. All the c multiply to P(y)."
        return meaning, "c[t] = the sum of the column before it is normalised", joined(" + ", ways)

    def _leaving(self, t: int, i: int, scale: str) -> list[Parts]:
        return [
            [self.term("transition", i, j), " × ", self._emits(t + 1, j), " × ", self.term("beta", t + 1, j, scale)]
            for j in self.states
        ]

    def beta(self, t: int, i: int, scale: str) -> tuple[str, str, Parts]:
        if t == self.w.length - 1:
            start = {"raw": "1", "log": "0, the log of 1", "normalised": "1, shared among the states"}[scale]
            return f"Nothing follows the last step, and seeing nothing is certain: the pass starts at {start}.", "", []
        meaning = f"The chance of all that is seen after step {t + 1}, if the state then is {self.names[i]}."
        formula, ways = "Σ_j A[i,j] × B[j,y[t+1]] × β[t+1,j]", self._leaving(t, i, scale)
        if scale == "raw":
            return meaning, f"β[t,i] = {formula}", joined(" + ", ways)
        if scale == "log":
            after = [self.term("beta", t + 1, j, scale) for j in self.states]
            return (
                f"In logs: {meaning.lower()}",
                f"log β[t,i] = log({formula})",
                self._log_sum(after, [w[:3] for w in ways]),
            )
        total = (self.model.transition @ (self.w.evidence[t + 1] * self.w.beta[scale][t + 1])).sum()
        parts: Parts = ["(", *joined(" + ", ways), ") / ", Term("Z[t], the same sum over every state i", total)]
        meaning = "β divided by its column's sum. It is no longer the chance of anything, but its ratios are the same."
        return meaning, "β'[t,i] = (Σ_j A[i,j] × B[j,y[t+1]] × β'[t+1,j]) / Z[t]", parts

    def _workable(self, scale: str) -> str:
        """Products of raw messages are shown while they can be represented; otherwise of normalised ones."""
        return "raw" if scale == "raw" and self.w.log_likelihood > -600 else "normalised"

    def gamma(self, t: int, i: int, scale: str) -> tuple[str, str, Parts]:
        scale = self._workable(scale)
        products: list[Parts] = [
            [self.term("alpha", t, j, scale), " × ", self.term("beta", t, j, scale)] for j in self.states
        ]
        a, b = SIGNS["alpha"][scale], SIGNS["beta"][scale]
        meaning = f"The chance of {self.names[i]} at step {t + 1}, given everything. Any scaling of a column cancels."
        return (
            meaning,
            f"γ[t,i] = {a}[t,i] × {b}[t,i] / Σ_j {a}[t,j] × {b}[t,j]",
            [*products[i], " / (", *joined(" + ", products), ")"],
        )

    def pair(self, t: int, i: int, j: int, scale: str) -> tuple[str, str, Parts]:
        w, scale = self.w, self._workable(scale)
        total = w.alpha[scale][t] @ self.model.transition @ (w.evidence[t + 1] * w.beta[scale][t + 1])
        divisor = (
            self.term("likelihood") if scale == "raw" else Term("Z, the same product summed over all pairs", total)
        )
        a, b = SIGNS["alpha"][scale], SIGNS["beta"][scale]
        return (
            f"The chance of {self.names[i]} at step {t + 1} and then {self.names[j]}, given everything.",
            f"ξ[t,i,j] = {a}[t,i] × A[i,j] × B[j,y[t+1]] × {b}[t+1,j] / {'P(y)' if scale == 'raw' else 'Z'}",
            [self.term("alpha", t, i, scale), " × ", *self._leaving(t, i, scale)[j], " / ", divisor],
        )

    def likelihood(self) -> tuple[str, str, Parts]:
        last = [self.term("alpha", self.w.length - 1, i, "raw") for i in self.states]
        return "The chance of the whole sequence, over every path.", "P(y) = Σ_i α[T,i]", joined(" + ", last)

    def delta(self, t: int, i: int, scale: str) -> tuple[str, str, Parts]:
        def times(term: Term) -> Parts:
            return [" + log(", term, ")"] if scale == "log" else [" × ", term]

        meaning = f"The chance of the best single path that ends in {self.names[i]} at step {t + 1}."
        if t == 0:
            start: Parts = ["log(", self.term("start", i), ")"] if scale == "log" else [self.term("start", i)]
            return meaning, "δ[1,i] = π[i] × B[i,y[1]]", [*start, *times(self._emits(t, i))]
        ways = [[self.term("delta", t - 1, j, scale), *times(self.term("transition", j, i))] for j in self.states]
        meaning += f" It comes from {self.names[self.w.best.pointers[t, i]]}."
        parts: Parts = ["max(", *joined(", ", ways), ")", *times(self._emits(t, i))]
        return meaning, "δ[t,i] = max_j (δ[t-1,j] × A[j,i]) × B[i,y[t]]", parts

    def count(self, part: str, i: int, j: int = 0) -> tuple[str, str, Parts]:
        if part == "start":
            return "How often the sequence is expected to start here.", "n = γ[1,i]", [self.term("gamma", 0, i)]
        if part == "transition":
            meaning, formula, steps = (
                "How often this move is expected.",
                "n = Σ_t ξ[t,i,j]",
                np.arange(self.w.length - 1),
            )
        else:
            meaning, formula = (
                "How often this state is expected to show this symbol.",
                "n = Σ γ[t,i] over the steps that show it",
            )
            steps = np.flatnonzero(self.w.codes == j)
        steps = steps if len(steps) <= _LONGEST_SUM else steps[:0]
        keys = [("pair", t, i, j) if part == "transition" else ("gamma", t, i) for t in steps.tolist()]
        return meaning, formula, joined(" + ", [self.term(*key) for key in keys])

    def new(self, part: str, i: int, j: int = 0) -> tuple[str, str, Parts]:
        if part == "start":
            return (
                "The new start is the posterior of the first step.",
                "π[i] = n[start i]",
                [self.term("count", part, i)],
            )
        row = [
            self.term("count", part, i, k) for k in (self.states if part == "transition" else range(len(self.symbols)))
        ]
        if not sum(term.value for term in row):
            return "This row has no expected counts, so it stays as it was.", "", []
        meaning = "Baum-Welch counts as if it knew the states, with expected counts in place of real ones."
        return meaning, "new = n / the sum of n along its row", [row[j], " / (", *joined(" + ", row), ")"]


_GIVEN = {
    "start": "The chance of starting in this state.",
    "transition": "The chance of the second state at the next step, given the first now.",
    "emission": "The chance of seeing this symbol in this state.",
}


def explain(at: Scene[Messages, int], key: Key) -> Explanation:
    numbers, (kind, *place) = _Numbers(at.run.worked), key
    term = numbers.term(*key)
    if kind in _GIVEN:
        return Explanation(term.name, term.value, f"{_GIVEN[str(kind)]} It is part of the model: < and > change it.")
    scale = [at.run.settings.scale] if kind in ("gamma", "pair") else []
    return Explanation(term.name, term.value, *getattr(numbers, str(kind))(*place, *scale))
