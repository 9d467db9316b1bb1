"""Every number of the `diagnosis` lab, opened into its formula. Entries of a table are named by their flat index."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Ints
from inferlab.core.experiments.diagnosis import ASSIGNED, ENTERED, Case, Clinic
from inferlab.core.networks import information
from inferlab.core.networks.factor import Factor, Scope
from inferlab.core.networks.network import NoisyOr
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.lab import Scene
from inferlab.tui.labs.sums import long_sum, noting_rest

Parts = list[str | Term]
Opened = tuple[str, str, Parts]

_LONGEST_SUM = 16
_SMALLEST = 1e-290  # below this a table's entries exist only as logarithms


def clique_name(clique: int) -> str:
    return f"C{clique + 1}"


def conditional(name: str, given: Sequence[str]) -> str:
    return f"P({name} | {', '.join(given)})" if given else f"P({name})"


def _states(table: Factor, index: int) -> dict[str, int]:
    return dict(zip(table.variables, map(int, np.unravel_index(index, table.logs.shape)), strict=True))


def _agreeing(table: Factor, states: dict[str, int]) -> Ints:
    """The entries that agree with these states."""
    place = tuple(states.get(name, slice(None)) for name in table.variables)
    return np.ravel(np.arange(table.logs.size).reshape(table.logs.shape)[place])


def _entry(table: Factor, states: dict[str, int]) -> int:
    return int(np.ravel_multi_index([states[name] for name in table.variables], table.logs.shape))


class Numbers:
    """For each kind of key, `term` gives the number and a method of that name explains it."""

    def __init__(self, case: Case) -> None:
        self.case, self.beliefs = case, case.beliefs
        self.network, self.tree = case.beliefs.junction.network, case.beliefs.junction.tree
        self._joints = {case.targets: case.diagnoses}

    def _joint(self, scope: Scope) -> Factor:
        if scope not in self._joints:
            self._joints[scope] = self.beliefs.joint(scope)
        return self._joints[scope]

    def _spelled(self, table: Factor, index: int) -> list[str]:
        return [f"{name}={self.network.states[name][state]}" for name, state in _states(table, index).items()]

    def _at(self, sign: str, table: Factor, index: int) -> tuple[str, float]:
        return f"{sign}({', '.join(self._spelled(table, index))})", math.exp(table.logs.flat[index])

    def term(self, *key: Any) -> Term:
        match key:
            case ("belief", variable, state):
                name, value = f"P({variable}={state} | e)", self.beliefs.marginals[variable][state]
            case ("evidence",):
                name, value = "P(e)", self.beliefs.evidence_probability
            case ("total", clique):
                name = f"Σ {clique_name(clique)}"
                value = math.exp(self.case.trace.clique(clique, self.case.trace.last).log_total)
            case ("clique", clique, step, index):
                key = ("clique", clique, self.case.trace.changed(clique, step), index)
                name, value = self._at(clique_name(clique), self.case.trace.clique(clique, step), index)
            case ("separator", step, index):
                name, value = self._at("S", self.case.trace.separator(step), index)
            case ("table", variable, index):
                table = self.network.factors[variable][0]
                *parents, own = self._spelled(table, index)
                name, value = conditional(own, parents), math.exp(table.logs.flat[index])
            case ("joint", scope, index):
                name, value = self._at("P", self._joint(scope), index)
            case ("entropy", scope):
                name, value = f"H({', '.join(scope)})", information.entropy(self._joint(scope))
            case ("left", test, state):
                name = f"H(targets | {test}={state})"
                value = information.entropy(self.case.after(test, state).diagnoses)
            case ("expected", test):
                name, value = f"H(targets | {test})", self.case.expected_left(test)
            case ("information", scope):
                name = f"I({scope[-1]}; {', '.join(scope[:-1]) or 'the targets'})"
                value = information.mutual_information(self._joint(scope))
            case ("share", scope, index):
                name = self._at("bits from ", self._joint(scope), index)[0]
                value = information.terms(self._joint(scope)).flat[index]
            case ("best",):
                name = "P(best explanation | e)"
                value = math.exp(self.case.explanation.log_probability - self.beliefs.log_evidence)
            case ("operations", begin, end):
                name, value = "operations", sum(self.tree.operations(slice(begin, end)))
        return Term(name, float(value), key)

    def _sum(self, clique: int, step: int, states: dict[str, int]) -> Parts:
        table = self.case.trace.clique(clique, step)
        places = _agreeing(table, states)
        return long_sum(
            table.values.flat[places], lambda at: [self.term("clique", clique, step, int(places[at]))], _LONGEST_SUM
        )

    def _share_of(self, clique: int, states: dict[str, int]) -> Parts:
        total = self.term("total", clique)
        return ["(", *self._sum(clique, self.case.trace.last, states), ") / ", total] if total.value > _SMALLEST else []

    def belief(self, variable: str, state: str) -> Opened:
        home = self.beliefs.junction.homes[variable]
        meaning = (
            f"The chance given the findings e, read from the junction tree's clique {clique_name(home)}: "
            f"{', '.join(self.tree.cliques[home])}."
        )
        parts = self._share_of(home, {variable: self.network.state_index(variable, state)})
        return meaning, f"(Σ of its entries with {variable}={state}) / (Σ of all its entries)", parts

    def evidence(self) -> Opened:
        meaning = f"The chance of the findings e, before you saw them. Its log is {self.beliefs.log_evidence:.6g}."
        parts = joined(" × ", [self.term("total", root) for root in self.tree.roots])
        return meaning, "P(e) = the sum of the root clique, multiplied over the trees if there are several", parts

    def total(self, clique: int) -> Opened:
        meaning = "After both passes, every clique of a tree has the same sum: the chance of that tree's findings."
        return meaning, "Σ of all its entries", self._sum(clique, self.case.trace.last, {})

    def clique(self, clique: int, step: int, index: int) -> Opened:
        trace, name = self.case.trace, clique_name(clique)
        step, states = trace.changed(clique, step), _states(trace.clique(clique, step), index)
        if step == ASSIGNED:
            tables = [self.term("table", v, _entry(self.network.factors[v][0], states)) for v in trace.assigned[clique]]
            parts = joined(" × ", tables or [Term("with no table, it starts at", 1.0)])
            meaning, formula = f"{name} starts as the product of the tables given to it.", "Π P(variable | parents)"
            if self.beliefs.junction.placement == "traded":
                meaning += " Each trade is undone in a neighbouring clique."
                formula += " × trade with the parent / Π trades with the children"
                for trade, power in self.tree.trades(clique):
                    parts += [" × " if power > 0 else " / ", Term(*self._at("trade", trade, _entry(trade, states)))]
            return meaning, formula, parts
        before = self.term("clique", clique, step - 1, index)
        if step == ENTERED:
            here = {
                v: s
                for v, s in self.network.observed(self.beliefs.evidence).items()
                if self.beliefs.junction.homes[v] == clique
            }
            agrees = Term("whether it agrees with the findings", float(here.items() <= states.items()))
            return "A finding zeroes the entries that contradict it.", "before × (1 or 0)", [before, " × ", agrees]
        shared, earlier = _entry(trace.separator(step), states), trace.earlier(step)
        old = self.term("separator", earlier, shared) if earlier else Term("the separator starts at 1", 1.0)
        meaning = f"{name} after the message from {clique_name(self.tree.messages[step - ENTERED - 1].source)}."
        if old.value < _SMALLEST:
            return f"{meaning} The old separator is 0, or too small to write, and 0 / 0 counts as 0.", "", []
        parts = [before, " × ", self.term("separator", step, shared), " / ", old]
        return meaning, "after = before × new separator / old separator", parts

    def separator(self, step: int, index: int) -> Opened:
        source, table = self.tree.messages[step - ENTERED - 1].source, self.case.trace.separator(step)
        gone = ", ".join(name for name in self.tree.cliques[source] if name not in table.variables)
        meaning = f"What {clique_name(source)} knows about the variables that it shares."
        return meaning, f"S = Σ of {clique_name(source)} over {gone}", self._sum(source, step, _states(table, index))

    def table(self, variable: str, index: int) -> Opened:
        node = self.network.nodes[variable]
        if not isinstance(node, NoisyOr):
            return "Given by the network's own table.", "", []
        states = _states(self.network.factors[variable][0], index)
        causes = zip(node.parents, node.strengths, self.network.log_inhibitions(node), strict=True)
        chances = [Term("the leak", node.leak)]
        chances += [Term(f"the strength of {name}", chance) for name, chance, logs in causes if logs[states[name]]]
        off = joined(" × ", [["(1 - ", chance, ")"] for chance in chances])
        meaning = "A noisy-OR is off only if the leak and every cause that is present all fail."
        return meaning, "P(off) = (1 - leak) × Π (1 - strength)", ["1 - ", *off] if states[variable] else off

    def joint(self, scope: Scope, index: int) -> Opened:
        if holders := self.tree.holding(scope):
            parts = self._share_of(holders[0], _states(self._joint(scope), index))
            return (
                f"The chance given the findings, from {clique_name(holders[0])}.",
                "(Σ that agree) / (Σ of all)",
                parts,
            )
        return "The chance given the findings. No clique holds all of these, so it comes from elimination.", "", []

    def entropy(self, scope: Scope) -> Opened:
        logs = self._joint(scope).logs.ravel()
        places = np.flatnonzero(logs > math.log(_SMALLEST))

        def product(at: int) -> Parts:
            chance = self.term("joint", scope, int(places[at]))
            return [chance, " × log(1 / ", chance, ")"]

        parts: Parts = ["(", *long_sum(-np.exp(logs[places]) * logs[places], product, _LONGEST_SUM), ") / log(2)"]
        return "The uncertainty that is left, in bits.", "H = Σ p log(1 / p) / log 2", parts

    def left(self, test: str, state: str) -> Opened:
        _, formula, parts = Numbers(self.case.after(test, state)).entropy(self.case.targets)
        parts = [Term(part.name, part.value) if isinstance(part, Term) else part for part in parts]
        return (
            f"The uncertainty about the targets if {test} turns out {state}. A surprise can raise it.",
            formula,
            parts,
        )

    def expected(self, test: str) -> Opened:
        states = [state for state, chance in self.beliefs.marginals[test].items() if chance > 0]
        products: list[Parts] = [[self.term("belief", test, s), " × ", self.term("left", test, s)] for s in states]
        meaning = "The uncertainty to expect after the test. It is less than the present one by the test's worth."
        return meaning, "Σ P(result) × H(targets | result)", joined(" + ", products)

    def information(self, scope: Scope) -> Opened:
        if len(scope) == 1:
            return f"The findings cut every path from {scope[0]} to a target, so it can say nothing more.", "", []
        meaning = f"The bits that {scope[-1]} is expected to remove from the uncertainty about these targets."
        test, targets, both = (self.term("entropy", part) for part in (scope[-1:], scope[:-1], scope))
        return (
            meaning,
            "I(test; targets) = H(test) + H(targets) - H(targets, test)",
            [test, " + ", targets, " - ", both],
        )

    def share(self, scope: Scope, index: int) -> Opened:
        both, states = self.term("joint", scope, index), _states(self._joint(scope), index)
        if both.value < math.sqrt(_SMALLEST) or len(scope) == 1:
            return "This adds nothing: 0 log 0 counts as 0.", "", []
        d, t = (self.term("joint", part, _entry(self._joint(part), states)) for part in (scope[:-1], scope[-1:]))
        parts: Parts = [both, " × log(", both, " / (", d, " × ", t, ")) / log(2)"]
        return "One term of the information; t is the test, d the targets.", "P(d,t) log2(P(d,t) / (P(d) P(t)))", parts

    def best(self) -> Opened:
        states, evidence = self.network.observed(self.case.explanation.states), self.term("evidence")
        tables = [self.term("table", name, _entry(table, states)) for name, (table,) in self.network.factors.items()]
        parts: Parts = [*joined(" × ", tables), " / ", evidence]
        writable = self.case.explanation.log_probability > math.log(_SMALLEST)
        meaning = "The likeliest state of all the variables together. It need not use each one's likeliest state."
        return meaning, "Π P(variable | parents) / P(e)", parts if writable else []

    def operations(self, begin: int, end: int) -> Opened:
        counts = self.tree.operations(slice(begin, end))
        meaning = "A message sums its source down to the separator, divides by the old one, and scales its target."
        terms: Sequence[Term] = [Term(name, count) for name, count in counts._asdict().items()]
        return meaning, "Σ over messages of (source - separator) + separator + target, in entries", joined(" + ", terms)


def explain(at: Scene[Clinic[Any], Any], key: Key) -> Explanation:
    numbers = Numbers(at.run.case_at(at.state))
    term = numbers.term(*key)
    meaning, formula, parts = getattr(numbers, str(key[0]))(*key[1:])
    return Explanation(term.name, term.value, meaning, noting_rest(formula, parts), parts)
