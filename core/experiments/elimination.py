"""Orders of elimination: choosing one by hand, scoring it, and how cost grows with an HMM's length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError, unknown
from inferlab.core.experiments import networks
from inferlab.core.experiments.networks import Subject
from inferlab.core.experiments.run import Recording, Run
from inferlab.core.experiments.settings import setting
from inferlab.core.networks import elimination, examples
from inferlab.core.networks.elimination import Plan
from inferlab.core.networks.factor import Scope
from inferlab.core.networks.graph import HEURISTICS, Graph
from inferlab.core.networks.network import Evidence, Network
from inferlab.core.sequences.hmm import HMM

ORDERS = (*HEURISTICS, "leaves-first", "leaves-last")
LARGEST_RUN = 2**18  # an order with a larger table is costed but not run
CURVES = {  # the order, and whether to prune
    "linear order": ("leaves-first", False),
    "exponential order": ("leaves-last", False),
    "the same, pruned": ("leaves-last", True),
}


@dataclass(frozen=True)
class Settings:
    network: str = setting("hmm", "The bundled network, if you give no file", choices=("hmm", *examples.NAMES))
    order: tuple[str, ...] = setting(("min-fill",), f"What n follows: {', '.join(ORDERS)}, or your own list")
    prune: bool = setting(False, "First drop the variables with no descendant that is observed or asked about")
    query: str = setting("", "The variable asked about; empty for O1, or the network's first target")
    findings: tuple[str, ...] = setting((), "What has been observed; empty for the HMM's even observations")
    search: str = setting("", "List only the variables whose names hold this", live=True)
    length: int = setting(8, "Steps of the HMM", low=2, high=200)
    states: int = setting(2, "States, and symbols, of the HMM", low=2, high=10)
    longest: int = setting(60, "The longest HMM in the growth view", low=4, high=200)
    seed: int = setting(0, "Seed for the HMM's simulated observations", low=0, high=2**32)


PRESETS = {
    "hmm": {},
    "linear": {"order": "leaves-first"},
    "exponential": {"order": "leaves-last"},
    "asia": {"network": "asia"},
    "alarm": {"network": "alarm"},
}


def sticky_hmm(states: int) -> HMM:
    """A state tends to stay, and to show its own number."""
    same, even = np.eye(states), np.full((states, states), 1 / states)
    return HMM(even[0], 0.6 * same + 0.4 * even, Categorical(0.7 * same + 0.3 * even))


def even_observations(model: HMM, length: int, seed: int) -> dict[str, str]:
    seen = model.sample(length, seed).observations
    return {f"O{t}": str(seen[t - 1]) for t in range(2, length + 1, 2)}


def planned(
    network: Network, query: str, evidence: Evidence, order: Sequence[str], prune: bool, first: Scope = ()
) -> Plan:
    """Eliminate `first`, and then follow one of ORDERS, or a list of variables and after it min-fill."""
    named, heuristic = order[0] if len(order) == 1 and order[0] in ORDERS else None, "min-fill"
    if named in HEURISTICS:
        order, heuristic = (), named
    elif named:
        inner = [name for name in network.order if network.children[name] and name != query]
        leaves = [name for name in network.variables if not network.children[name] and name != query]
        order = leaves + inner[::-1] if named == "leaves-first" else inner + leaves
    elif len(order) == 1 and order[0] not in network.nodes:
        raise unknown("order or variable", order[0], [*ORDERS, *network.variables])
    order = [*first, *(name for name in order if name not in first)]
    return elimination.plan(network, [query], evidence, order=order, heuristic=heuristic, prune=prune)


class Picking(Run[Settings, Scope]):
    """The state is the variables eliminated so far. A step takes the next one of the settings' order."""

    subject: Subject
    model: HMM | None = None  # if the network is the unrolled HMM
    query: str
    evidence: dict[str, str]

    def start(self) -> Scope:
        settings, seen = self.settings, {}
        if self.inputs.file:
            self.subject = networks.from_file(self.inputs, self.notes)
        elif settings.network == "hmm":
            self.model = sticky_hmm(settings.states)
            self.subject = Subject("An HMM", examples.unrolled(self.model, settings.length), ("O1",), ())
            seen = even_observations(self.model, settings.length, settings.seed)
        else:
            self.subject = networks.bundled(settings.network)
        self.evidence = self.subject.evidence(settings.findings) or seen
        free = [name for name in (*self.subject.targets, *self.subject.network.nodes) if name not in self.evidence]
        if not free:
            raise InputError("every variable is observed, so there is nothing to ask; drop a finding")
        self.query = settings.query.strip() or free[0]
        self.plan = lru_cache(maxsize=8)(self._plan)
        self.total = len(self.plan(()).steps)
        self._answers: dict[Scope, Floats | None] = {}
        if self.plan((), ("min-fill",)).largest <= LARGEST_RUN:
            self.answer(self.plan((), ("min-fill",)))  # so that impossible evidence shows now
        return ()

    def _plan(self, first: Scope, order: Scope | None = None) -> Plan:
        order = order or self.settings.order
        return planned(self.subject.network, self.query, self.evidence, order, self.settings.prune, first)

    def advance(self, state: Scope, steps: int) -> Scope:
        return self.plan(state).order[: len(state) + steps]

    def position(self, state: Scope) -> int:
        return len(state)

    def finished(self, state: Scope) -> bool:
        return len(state) == self.total

    def graph(self, state: Scope) -> Graph:
        """What is left of the graph."""
        return Graph(self.scopes(state), self.subject.network.sizes)

    def scopes(self, state: Scope) -> list[Scope]:
        """Those of the factors that are left, newest first."""
        plan = self.plan(state)
        scopes = [factor.variables for factor in plan.factors]
        for step in plan.steps[: len(state)]:
            scopes = [step.neighbours, *(scope for scope in scopes if step.variable not in scope)]
        return scopes

    def rivals(self, state: Scope) -> dict[str, Plan]:
        return {"yours": self.plan(state)} | {order: self.plan((), (order,)) for order in ORDERS}

    def answer(self, plan: Plan) -> Floats | None:
        """P(query | evidence) by really running a plan, unless its tables are too large."""
        if plan.order not in self._answers:
            self._answers[plan.order] = plan.posterior().values if plan.largest <= LARGEST_RUN else None
        return self._answers[plan.order]

    @cached_property
    def by_trellis(self) -> Floats | None:
        """The same answer by forward-backward, for the usual question about the HMM."""
        if self.model is None or self.query != "O1" or self.settings.findings:
            return None
        seen = [self.evidence.get(f"O{t}") for t in range(1, self.settings.length + 1)]
        smoothed = self.model.smooth([symbol and int(symbol) for symbol in seen])
        return np.asarray(smoothed[0] @ self.model.emission.table)


@dataclass(frozen=True)
class Costs:
    length: int
    tables: dict[str, tuple[int, ...]]  # for each of CURVES, the entries of each step's table


class Growth(Recording[Settings, Costs]):
    """The cost of P(O1 | the even observations) for longer and longer HMMs."""

    def generate(self) -> Iterator[Costs]:
        model = sticky_hmm(self.settings.states)
        for length in range(2, self.settings.longest + 1, 2):
            network, seen = examples.unrolled(model, length), even_observations(model, length, self.settings.seed)
            plans = {name: planned(network, "O1", seen, [order], prune) for name, (order, prune) in CURVES.items()}
            yield Costs(length, {name: tuple(step.entries for step in plan.steps) for name, plan in plans.items()})
