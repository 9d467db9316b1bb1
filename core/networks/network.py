"""A Bayesian network of discrete variables: its nodes, its factors, and evidence about it."""

import graphlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Floats, distributions, log
from inferlab.core.errors import InputError, unknown
from inferlab.core.networks.factor import Factor, Scope

Evidence = Mapping[str, str]  # variable: the state in which it was found

WIDEST_TABLE = 5  # a noisy-OR with more parents than this is never written out as one table


@dataclass(frozen=True)
class Table:
    """P(name | parents), with an axis for each parent and then one for the node's own states."""

    name: str
    states: Sequence[str]
    probabilities: ArrayLike
    parents: Sequence[str] = ()


@dataclass(frozen=True)
class NoisyOr:
    """P(off | parents) = (1 - leak) × Π (1 - strength), over the parents that are active.

    A strength is the chance that its parent, acting alone, turns the node on. `states` are off, then on. `active`
    names the active state of each parent; by default it has the same name as this node's on state.
    """

    name: str
    parents: Sequence[str]
    strengths: Sequence[float]
    leak: float = 0.0
    states: Sequence[str] = ("no", "yes")
    active: Sequence[str] = ()


Node = Table | NoisyOr


class Cycle(InputError):
    def __init__(self, variables: Sequence[str]) -> None:
        super().__init__(f"the arrows form a cycle, {' -> '.join(variables)}; remove one of them")
        self.variables = variables


class Network:
    """P(all variables) = Π P(variable | its parents). The nodes may come in any order."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes: dict[str, Node] = {}
        for node in nodes:
            if self.nodes.setdefault(node.name, node) is not node:
                raise InputError(f"two nodes are called {node.name}; rename one")
        if not self.nodes:
            raise InputError("a network needs at least one variable")
        self.variables = tuple(self.nodes)
        self.states = {name: tuple(map(str, node.states)) for name, node in self.nodes.items()}
        self.parents = {name: self.named(node.parents) for name, node in self.nodes.items()}
        self.children: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name, states in self.states.items():
            if not states or len(set(states)) < len(states):
                raise InputError(f"{name} needs at least one state, and a different name for each")
            for parent in self.parents[name]:
                self.children[parent].append(name)
        try:
            self.order = tuple(graphlib.TopologicalSorter(self.parents).static_order())  # parents come first
        except graphlib.CycleError as error:
            raise Cycle(error.args[1]) from None
        # The number of states of every variable of the factors, including the links of wide noisy-ORs.
        self.sizes = {name: len(states) for name, states in self.states.items()}
        self.factors = {name: self._factors(node) for name, node in self.nodes.items()}

    def named(self, names: Iterable[str]) -> Scope:
        """Variables' names, checked."""
        names = (names,) if isinstance(names, str) else tuple(names)
        for name in names:
            if name not in self.nodes:
                raise unknown("variable", name, self.variables)
        if len(set(names)) < len(names):
            raise InputError(f"{max(names, key=names.count)} is named twice; name it once")
        return names

    def state_index(self, name: str, state: str) -> int:
        if str(state) not in self.states[name]:
            raise unknown(f"{name} state", str(state), self.states[name])
        return self.states[name].index(str(state))

    def observed(self, evidence: Evidence | None) -> dict[str, int]:
        """Evidence, checked, with each state as its index."""
        evidence = evidence or {}
        return {name: self.state_index(name, evidence[name]) for name in self.named(evidence)}

    def evidence(self, findings: Iterable[str]) -> dict[str, str]:
        """Evidence from texts such as "smoke=yes"."""
        found: dict[str, str] = {}
        for finding in findings:
            # Both names may hold "=" themselves, as age>=50 does.
            cuts = [(finding[:at].strip(), finding[at + 1 :].strip()) for at, mark in enumerate(finding) if mark == "="]
            if not cuts or finding.strip() in self.nodes:
                (name,) = self.named([finding.strip()])
                raise InputError(f"a finding is VARIABLE=STATE, such as {name}={self.states[name][0]}, not {finding!r}")
            name, state = max(cuts, key=lambda cut: (cut[1] in self.states.get(cut[0], ()), cut[0] in self.nodes))
            if found.setdefault(name, state) != state:
                raise InputError(f"{name} is given as both {found[name]} and {state}; keep one")
        self.observed(found)
        return found

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """These variables, their parents, their parents' parents, and so on."""
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(self.parents[name])
        return found

    @cached_property
    def wide(self) -> tuple[NoisyOr, ...]:
        """The noisy-ORs that are kept as chains of small factors."""
        return tuple(n for n in self.nodes.values() if isinstance(n, NoisyOr) and len(n.parents) > WIDEST_TABLE)

    def log_inhibitions(self, node: NoisyOr) -> list[Floats]:
        """For each parent, and each of its states, the log of the chance that it leaves the node off."""
        active = node.active or [node.states[1]] * len(node.parents)
        return [
            np.where(np.arange(self.sizes[parent]) == self.state_index(parent, state), _log_off(strength), 0.0)
            for parent, state, strength in zip(node.parents, active, node.strengths, strict=True)
        ]

    def sliced(self, name: str, observed: Mapping[str, int]) -> list[Factor]:
        """A node's factors at the observed states. A wide noisy-OR that is off splits into one for each parent."""
        node, factors = self.nodes[name], self.factors[name]
        if isinstance(node, NoisyOr) and len(factors) > 1 and observed.get(name) == 0:
            causes = zip(node.parents, self.log_inhibitions(node), strict=True)
            factors = (Factor((), np.array(_log_off(node.leak))), *(Factor((parent,), logs) for parent, logs in causes))
        return [factor.given(observed) for factor in factors]

    def log_probability(self, states: Mapping[str, int]) -> float:
        """log P of one state, by index, of every variable."""
        total = 0.0
        for name, node in self.nodes.items():
            if isinstance(node, NoisyOr):
                inhibitions = zip(node.parents, self.log_inhibitions(node), strict=True)
                off = _log_off(node.leak) + sum(logs[states[parent]] for parent, logs in inhibitions)
                total += _off_and_on(off)[states[name]]
            else:
                total += float(self.factors[name][0].given(states).logs)
        return float(total)

    def _factors(self, node: Node) -> tuple[Factor, ...]:
        family = (*self.parents[node.name], node.name)
        if isinstance(node, NoisyOr):
            return self._noisy_or(node, family)
        shape = tuple(self.sizes[name] for name in family)
        try:
            table = np.asarray(node.probabilities, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"the table of {node.name} must be an array of numbers with shape {shape}") from None
        if table.shape != shape:
            raise InputError(f"the table of {node.name} has shape {table.shape}; {', '.join(family)} need {shape}")
        rows = distributions(f"the table of {node.name}", table.reshape(-1, shape[-1]), 2)
        return (Factor(family, log(rows).reshape(shape)),)

    def _noisy_or(self, node: NoisyOr, family: Scope) -> tuple[Factor, ...]:
        count = len(node.parents)
        if len(node.states) != 2 or len(node.strengths) != count or len(node.active) not in (0, count):
            raise InputError(f"the noisy-OR {node.name} needs two states, and a strength for each of {count} parents")
        if not all(0 <= chance <= 1 for chance in (*node.strengths, node.leak)):
            raise InputError(f"the strengths and leak of {node.name} are probabilities, so must lie between 0 and 1")
        inhibitions = self.log_inhibitions(node)
        if count <= WIDEST_TABLE:
            return (Factor(family, _off_and_on(_log_off(node.leak) + sum(np.ix_(*inhibitions)))),)
        # A chain: link k is on if the leak or one of the first k parents has fired. The last link is the node. All
        # chains take their parents in one order, so that those which share parents run side by side.
        links = [*(self._new_link(f"{node.name}~{k}") for k in range(1, count)), node.name]
        (first, logs), *others = sorted(zip(node.parents, inhibitions, strict=True), key=lambda cause: cause[0])
        factors = [Factor((first, links[0]), _off_and_on(_log_off(node.leak) + logs))]
        for (before, after), (parent, logs) in zip(itertools.pairwise(links), others, strict=True):
            factors.append(Factor((before, parent, after), _off_and_on([logs, np.full_like(logs, -math.inf)])))
        return tuple(factors)

    def _new_link(self, name: str) -> str:
        while name in self.sizes:
            name += "'"
        self.sizes[name] = 2
        return name


def _log_off(chance: float) -> float:
    return math.log1p(-chance) if chance < 1 else -math.inf


def _off_and_on(log_off: ArrayLike) -> Floats:
    return np.stack([np.asarray(log_off, dtype=float), log(-np.expm1(log_off) + 0.0)], axis=-1)


def spelled(evidence: Evidence) -> tuple[str, ...]:
    """The texts that `Network.evidence` reads."""
    return tuple(f"{name}={state}" for name, state in evidence.items())


def impossible(evidence: Evidence, possible: Callable[[Evidence], bool]) -> InputError:
    """The error for evidence of probability zero. It names findings that clash, none of which can be left out."""
    clash, stride = list(evidence.items()), len(evidence)
    while stride > 1:
        stride, start = (stride + 1) // 2, 0
        while start < len(clash):
            rest = clash[:start] + clash[start + stride :]
            if possible(dict(rest)):
                start += stride
            else:
                clash = rest
    remedy = "change it" if len(clash) == 1 else "change or drop one of them"
    return InputError(f"the evidence is impossible: {' with '.join(spelled(dict(clash)))} has probability 0; {remedy}")
