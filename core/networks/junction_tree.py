"""Junction-tree inference: build the tree once, then get every marginal for any evidence in two passes."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.networks import cliques, elimination, passing
from inferlab.core.networks.factor import Factor, Scope, product
from inferlab.core.networks.graph import entries
from inferlab.core.networks.network import Evidence, Network, impossible


class Propagator:
    """Potentials on a clique tree, for any factors. A set of potentials is one flat array of logarithms."""

    def __init__(self, scopes: Sequence[Scope], sizes: Mapping[str, int]) -> None:
        self.tree = tree = cliques.build(scopes, sizes)
        self._shapes = [tuple(sizes[name] for name in clique) for clique in tree.cliques]
        self._starts = [0, *itertools.accumulate(tree.entries)]
        self._separator_starts = [0, *itertools.accumulate(entries(scope, sizes) for scope in tree.separators)]
        self.homes = {step.variable: tree.home([step.variable]) for step in tree.steps}
        # Link 2c joins clique c to its separator, and link 2c + 1 joins its parent to the same.
        self._links = self.links(
            (end, tree.separators[clique], self._separator_starts[clique])
            for clique, parent in enumerate(tree.parents)
            for end in (clique, clique if parent is None else parent)
        )
        routes = [(2 * m.separator + (not m.collecting), 2 * m.separator + m.collecting) for m in tree.messages]
        self._routes = np.array(routes, dtype=np.int64).reshape(-1, 2)

    def links(self, ends: Iterable[tuple[int, Scope, int]]) -> passing.Links:
        """From each link's clique, the scope of its small table, and where that table starts."""
        sizes, width = self.tree.sizes, max(map(len, self._shapes))
        spans, shapes, strides = [], [], []
        for clique, scope, start in ends:
            stride = {name: entries(scope[axis + 1 :], sizes) for axis, name in enumerate(scope)}
            padding = width - len(self._shapes[clique])
            spans.append([*self._starts[clique : clique + 2], start, start + entries(scope, sizes)])
            shapes.append([*self._shapes[clique], *[1] * padding])
            strides.append([stride.get(name, 0) for name in self.tree.cliques[clique]] + [0] * padding)
        return passing.Links(*(np.array(rows, dtype=np.int64) for rows in (spans, shapes, strides)))

    def clique(self, potentials: Floats, clique: int) -> Factor:
        """A view of one clique's table."""
        table = potentials[self._starts[clique] : self._starts[clique + 1]]
        return Factor(self.tree.cliques[clique], table.reshape(self._shapes[clique]))

    def initialised(self, factors: Iterable[Factor], placement: str = "smallest") -> Floats:
        """All ones, with each factor multiplied into exactly one clique."""
        potentials = np.zeros(self._starts[-1])
        for factor in factors:
            home = self.clique(potentials, self.tree.home(factor.variables, placement))
            home.logs[...] += factor.spread(home.variables)
        for clique in range(len(self._shapes) if placement == "traded" else 0):
            table = self.clique(potentials, clique)
            for trade, power in self.tree.trades(clique):
                table.logs[...] += power * trade.spread(table.variables)
        return potentials

    def entered(self, potentials: Floats, observed: Mapping[str, int]) -> Floats:
        """A copy in which, in one clique for each finding, the entries that contradict it are zero."""
        potentials = potentials.copy()
        for name, state in observed.items():
            home = self.clique(potentials, self.homes[name])
            table = home.logs.swapaxes(0, home.variables.index(name))
            table[:state] = table[state + 1 :] = -math.inf
        return potentials

    def _blank_separators(self) -> Floats:
        return np.zeros(self._separator_starts[-1])

    def propagate(self, potentials: Floats) -> float:
        """Collect and distribute, in place. Returns the log of the sum of the product of the factors."""
        passing.send(potentials, self._blank_separators(), self._links, self._routes)
        return sum(self.clique(potentials, root).log_total for root in self.tree.roots)

    def steps(self, potentials: Floats) -> Iterator[tuple[Factor, Factor]]:
        """`propagate`, a message at a time. Yields copies of the separator and of the clique that it changed."""
        separators = self._blank_separators()
        for count, message in enumerate(self.tree.messages):
            passing.send(potentials, separators, self._links, self._routes[count : count + 1])
            scope, target = self.tree.separators[message.separator], self.clique(potentials, message.target)
            table = separators[slice(*self._separator_starts[message.separator : message.separator + 2])]
            shape = [self.tree.sizes[name] for name in scope]
            yield Factor(scope, table.reshape(shape).copy()), Factor(target.variables, target.logs.copy())

    def maximise(self, potentials: Floats) -> tuple[dict[str, int], float]:
        """The states that make the product of the factors largest, and its log. Works in place."""
        collect = self._routes[: len(self._routes) // 2]
        passing.send(potentials, self._blank_separators(), self._links, collect, maximise=True)
        best = sum(float(self.clique(potentials, root).logs.max()) for root in self.tree.roots)
        return self.chosen(potentials, lambda logs: logs), best

    def chosen(self, potentials: Floats, score: Callable[[Floats], Floats]) -> dict[str, int]:
        """From the roots down, each clique's entry of highest `score` among those that agree with the earlier ones."""
        states: dict[str, int] = {}
        for clique in range(len(self._shapes)):
            rest = self.clique(potentials, clique).given(states)
            best = np.unravel_index(score(rest.logs).argmax(), rest.logs.shape)
            states.update(zip(rest.variables, map(int, best), strict=True))
        return states


class JunctionTree(Propagator):
    """`placement` chooses among valid starting potentials; the answers do not depend on it.

    Each table goes to the "smallest" or the "largest" clique that can hold it. "traded" is the first of those, with a
    further factor moved across each separator.
    """

    def __init__(self, network: Network, placement: str = "smallest") -> None:
        self.network, self.placement = network, placement
        self.factors = [factor for factors in network.factors.values() for factor in factors]
        super().__init__([factor.variables for factor in self.factors], network.sizes)
        self.initial = self.initialised(self.factors, placement)
        starts = itertools.accumulate((network.sizes[name] for name in network.variables), initial=0)
        self._variable_links = self.links(
            (self.homes[name], (name,), start) for name, start in zip(network.variables, starts, strict=False)
        )

    def _calibrated(self, evidence: Evidence) -> tuple[Floats, float]:
        potentials = self.entered(self.initial, self.network.observed(evidence))
        return potentials, self.propagate(potentials)

    def query(self, evidence: Evidence | None = None) -> "Beliefs":
        """Raises InputError, naming the findings that clash, if the evidence is impossible."""
        evidence = dict(evidence or {})
        potentials, log_evidence = self._calibrated(evidence)
        if log_evidence == -math.inf:
            raise impossible(evidence, lambda some: self._calibrated(some)[1] > -math.inf)
        return Beliefs(self, evidence, potentials, min(log_evidence, 0.0) if evidence else 0.0)

    def marginals(self, potentials: Floats) -> dict[str, dict[str, float]]:
        """Every variable's distribution, from calibrated potentials."""
        logs, starts = passing.marginals(potentials, self._variable_links), self._variable_links.spans[:, 2]
        counts = self._variable_links.spans[:, 3] - starts
        shares = iter(np.exp(logs - np.repeat(np.logaddexp.reduceat(logs, starts), counts)).tolist())
        return {name: dict(zip(states, shares, strict=False)) for name, states in self.network.states.items()}


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A junction tree after both passes: each clique's potential is proportional to its posterior."""

    junction: JunctionTree
    evidence: dict[str, str]
    potentials: Floats
    log_evidence: float

    @property
    def evidence_probability(self) -> float:
        """Zero when it is below the smallest float; `log_evidence` is still exact."""
        return math.exp(self.log_evidence)

    @cached_property
    def marginals(self) -> dict[str, dict[str, float]]:
        """{variable: {state: P(state | evidence)}}, for every variable."""
        return self.junction.marginals(self.potentials)

    def joint(self, variables: Sequence[str]) -> Factor:
        """P(variables | evidence): from a clique if one holds them all, and otherwise by elimination."""
        network = self.junction.network
        variables = network.named(variables)
        if variables and (holders := self.junction.tree.holding(variables)):
            return self.junction.clique(self.potentials, holders[0]).marginal(variables).normalised()
        unknown = elimination.posterior(network, [n for n in variables if n not in self.evidence], self.evidence)
        return product([unknown, *(self.joint([name]) for name in variables if name in self.evidence)], variables)

    def sample(self, variables: Sequence[str], random: np.random.Generator) -> dict[str, str]:
        """One draw of these variables from the posterior. The largest of logs plus Gumbel noise is an exact draw."""
        network = self.junction.network
        variables = network.named(variables)
        states = self.junction.chosen(self.potentials, lambda logs: logs + random.gumbel(size=logs.shape))
        return {name: network.states[name][states[name]] for name in variables}
