"""The most probable explanation: the one state of every variable that is likeliest, given the evidence.

For tables this is one pass with max in place of sum. The chain that stands for a wide noisy-OR will not do here, as
its links must be summed and not maximised. With s = -log P(off), which adds up over the parents, log P(on) is
concave in s. So any tangent to it is an upper bound that splits parent by parent, and branch and bound does the rest.
"""

import heapq
import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.networks.factor import Factor
from inferlab.core.networks.junction_tree import Propagator
from inferlab.core.networks.network import Evidence, Network, NoisyOr, impossible

_CERTAIN = 40.0  # from this s on, P(on) rounds to 1
_TANGENTS = 6  # tried for each branch
_MOST_BRANCHES = 4000


class MostProbable(NamedTuple):
    states: dict[str, str]  # of every variable, the observed ones included
    log_probability: float  # log P(states); less the log of the evidence, it is their posterior


class _Tangent:
    """Upper bounds on one noisy-OR's table."""

    def __init__(self, network: Network, node: NoisyOr) -> None:
        self.name, self.leak_off = node.name, float(np.log1p(-min(node.leak, 1 - 1e-16)))
        self.always_on = node.leak == 1
        self.off = dict(zip(node.parents, network.log_inhibitions(node), strict=True))
        self.pushes = {parent: np.minimum(-logs, _CERTAIN) for parent, logs in self.off.items()}

    def span(self, states: Mapping[str, int]) -> tuple[float, float]:
        """The least and the most that s can be, given the states of some parents."""
        least = -self.leak_off + sum(push[states[name]] for name, push in self.pushes.items() if name in states)
        return least, least + sum(push.max() for name, push in self.pushes.items() if name not in states)

    def factors(self, s: float) -> list[Factor]:
        """Their product is exact for off. For on it is never too small, and exact at this s."""
        slope = math.exp(-s) / -math.expm1(-s) if s else 0.0
        on = math.log(-math.expm1(-s)) - slope * (s + self.leak_off) if s else -math.inf
        own = Factor((self.name,), np.array([-math.inf if self.always_on else self.leak_off, on]))
        pairs = (np.column_stack([self.off[name], slope * push]) for name, push in self.pushes.items())
        return [own, *(Factor((name, self.name), logs) for name, logs in zip(self.pushes, pairs, strict=True))]


class _Search:
    def __init__(self, network: Network) -> None:
        self.network, self.tangents = network, [_Tangent(network, node) for node in network.wide]
        wide = {node.name for node in network.wide}
        tables = [factors[0] for name, factors in network.factors.items() if name not in wide]
        scopes = [factor.variables for factor in tables + [f for t in self.tangents for f in t.factors(1.0)]]
        self.propagator = Propagator(scopes, network.sizes)
        self.tables = self.propagator.initialised(tables)
        self.best: tuple[dict[str, int], float] = ({}, -math.inf)

    def bound(self, fixed: Mapping[str, int]) -> tuple[float, dict[str, int]]:
        """No explanation with these states beats the value returned. Also returns the last one that it tried."""
        spans, lowest = [tangent.span(fixed) for tangent in self.tangents], math.inf
        for _ in range(_TANGENTS):
            points = [math.sqrt(max(low, high * 1e-4) * high) for low, high in spans]
            bounds = [factor for t, s in zip(self.tangents, points, strict=True) for factor in t.factors(s)]
            potentials = self.propagator.entered(self.tables + self.propagator.initialised(bounds), fixed)
            states, value = self.propagator.maximise(potentials)
            lowest = min(lowest, value)
            if value > -math.inf and (exact := self.network.log_probability(states)) > self.best[1]:
                self.best = states, exact
            if self.settled(lowest):
                break
            # The bound tightens as each tangent moves towards the s of the states that reach it.
            spans = [
                (s, high) if tangent.span(states)[0] > s else (low, s)
                for tangent, s, (low, high) in zip(self.tangents, points, spans, strict=True)
            ]
        return lowest, states

    def settled(self, bound: float) -> bool:
        return bound <= self.best[1] + 1e-9

    def run(self, observed: dict[str, int]) -> tuple[dict[str, int], float]:
        self.best, arrival = ({}, -math.inf), itertools.count()
        causes = list(dict.fromkeys(name for tangent in self.tangents for name in tangent.pushes))
        queue = [(-math.inf, next(arrival), observed)]
        while queue and not self.settled(-queue[0][0]):
            _, count, fixed = heapq.heappop(queue)
            if count > _MOST_BRANCHES:
                raise InputError(
                    "too many explanations of these wide noisy-ORs are nearly tied to find the best; observe some of "
                    "their parents, or ask for marginals"
                )
            bound, states = self.bound(fixed)
            if (free := [name for name in causes if name not in fixed]) and not self.settled(bound):
                name = max(free, key=lambda name: self._sway(name, states))
                for state in range(self.network.sizes[name]):
                    heapq.heappush(queue, (-bound, next(arrival), fixed | {name: state}))
        return self.best

    def _sway(self, name: str, states: Mapping[str, int]) -> tuple[bool, float]:
        """Branch first on a cause that the best explanation so far uses, and on one that reaches much that is on."""
        pushes = [t.pushes[name] for t in self.tangents if name in t.pushes and states[t.name]]
        used = any(push[self.best[0].get(name, 0)] > 0 for push in pushes)
        return used, sum(push.max() for push in pushes)


def most_probable(network: Network, evidence: Evidence | None = None) -> MostProbable:
    """Exact. Among explanations that tie, the same one is returned every time."""
    search = _Search(network)
    states, log_probability = search.run(network.observed(evidence))
    if log_probability == -math.inf:
        raise impossible(evidence or {}, lambda some: search.run(network.observed(some))[1] > -math.inf)
    return MostProbable({name: network.states[name][states[name]] for name in network.variables}, log_probability)
