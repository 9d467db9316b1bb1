"""Variable elimination: plan it and read its cost, then run it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from inferlab.core.errors import InputError
from inferlab.core.networks.factor import Factor, Scope, product, require_room
from inferlab.core.networks.graph import Graph, Step, entries
from inferlab.core.networks.network import Evidence, Network, impossible

_BYTES_AN_ENTRY = 24  # a product, the one before it, and its sum


@dataclass(frozen=True, eq=False)
class Plan:
    """An order of elimination, with the size of every table that it would build. Only `run` builds them."""

    network: Network
    query: Scope
    evidence: Evidence
    factors: tuple[Factor, ...]  # the network's, sliced at the evidence
    steps: tuple[Step, ...]

    @property
    def order(self) -> Scope:
        return tuple(step.variable for step in self.steps)

    @property
    def cost(self) -> int:
        """The entries of all the steps' tables together."""
        return sum(step.entries for step in self.steps)

    @property
    def largest(self) -> int:
        """The entries of the largest table, the answer's included."""
        return max([entries(self.query, self.network.sizes), *(step.entries for step in self.steps)])

    def run(self) -> Factor:
        """P(query, evidence), with the query's axes in order."""
        purpose = f"a table of about 2^{math.log2(self.largest):.0f} entries"
        remedy = "ask about fewer variables, or eliminate in another order"
        axes = max([len(self.query), *(len(step.scope) for step in self.steps)])
        require_room(self.largest, axes, _BYTES_AN_ENTRY, purpose, remedy)
        turn, last = {name: place for place, name in enumerate(self.order)}, len(self.steps)
        buckets: list[list[Factor]] = [[] for _ in range(last + 1)]

        def file(factor: Factor) -> None:
            """A factor waits for the first of its variables to be eliminated."""
            buckets[min((turn.get(name, last) for name in factor.variables), default=last)].append(factor)

        for factor in self.factors:
            file(factor)
        for step, bucket in zip(self.steps, buckets, strict=False):
            file(product(bucket, step.scope).marginal(step.neighbours))
            bucket.clear()
        return product(buckets[last], self.query)

    def posterior(self) -> Factor:
        """P(query | evidence)."""
        joint = self.run()
        if joint.log_total == -math.inf:
            raise impossible(self.evidence, lambda some: log_evidence(self.network, some) > -math.inf)
        return joint.normalised()


def plan(
    network: Network,
    query: Sequence[str],
    evidence: Evidence | None = None,
    *,
    order: Sequence[str] = (),
    heuristic: str = "min-fill",
    prune: bool = True,
) -> Plan:
    """Eliminate the variables of `order` in turn, and any that it leaves out by the `heuristic`.

    `prune` first drops every variable with no descendant in the query or the evidence: its table sums to 1. Pruned
    and observed variables need no eliminating, and are passed over in `order`.
    """
    query, observed, order = network.named(query), network.observed(evidence), network.named(order)
    for name in query:
        if name in observed:
            raise InputError(f"{name} is both asked about and given; drop one of the two")
        if name in order:
            raise InputError(f"{name} is asked about, so it cannot be eliminated; take it out of the order")
    needed = network.ancestors([*query, *observed]) if prune else network.nodes
    factors = tuple(f for name in network.variables if name in needed for f in network.sliced(name, observed))
    graph = Graph((factor.variables for factor in factors), network.sizes)
    steps = graph.eliminate([name for name in order if name in graph.neighbours], query, heuristic)
    return Plan(network, query, dict(evidence or {}), factors, tuple(steps))


def posterior(network: Network, query: Sequence[str], evidence: Evidence | None = None) -> Factor:
    """P(query | evidence), jointly."""
    return plan(network, query, evidence).posterior()


def log_evidence(network: Network, evidence: Evidence) -> float:
    return plan(network, (), evidence).run().log_total
