"""The shape of a junction tree: triangulate the graph, keep the maximal cliques, and join them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inferlab.core.errors import unknown
from inferlab.core.networks.factor import BEYOND_ANY_MEMORY, Factor, Scope, require_room
from inferlab.core.networks.graph import HEURISTICS, Graph, Step, entries

PLACEMENTS = ("smallest", "largest", "traded")
_BYTES_AN_ENTRY = 40  # the first potentials, the current ones, the separators, and room to work


class Operations(NamedTuple):
    """Arithmetic on table entries. Finding an entry's place is not counted."""

    additions: int = 0
    divisions: int = 0
    multiplications: int = 0


class Message(NamedTuple):
    source: int
    target: int
    operations: Operations

    @property
    def collecting(self) -> bool:
        return self.source > self.target

    @property
    def separator(self) -> int:
        """A separator has the number of the clique below it."""
        return max(self.source, self.target)


@dataclass(frozen=True, eq=False)
class CliqueTree:
    """Cliques in depth-first order, so each comes after its parent. A forest has several with no parent."""

    sizes: Mapping[str, int]
    steps: tuple[Step, ...]  # the elimination that triangulated the graph
    cliques: tuple[Scope, ...]
    parents: tuple[int | None, ...]

    @cached_property
    def separators(self) -> tuple[Scope, ...]:
        """What each clique shares with its parent."""
        return tuple(
            () if parent is None else tuple(name for name in clique if name in self.cliques[parent])
            for clique, parent in zip(self.cliques, self.parents, strict=True)
        )

    @cached_property
    def entries(self) -> tuple[int, ...]:
        return tuple(entries(clique, self.sizes) for clique in self.cliques)

    @cached_property
    def roots(self) -> tuple[int, ...]:
        return tuple(clique for clique, parent in enumerate(self.parents) if parent is None)

    @cached_property
    def messages(self) -> tuple[Message, ...]:
        """Collect, from the leaves to the roots; then distribute, back again."""

        def message(source: int, target: int) -> Message:
            shared = entries(self.separators[max(source, target)], self.sizes)
            return Message(source, target, Operations(self.entries[source] - shared, shared, self.entries[target]))

        edges = [(clique, parent) for clique, parent in enumerate(self.parents) if parent is not None]
        return (*(message(low, high) for low, high in reversed(edges)), *(message(high, low) for low, high in edges))

    def operations(self, messages: slice = slice(None)) -> Operations:
        """The count for some of the messages; by default, all."""
        return Operations(*map(sum, zip(*(message.operations for message in self.messages[messages]), strict=True)))

    @cached_property
    def _holders(self) -> dict[str, set[int]]:
        holders: dict[str, set[int]] = {}
        for place, clique in enumerate(self.cliques):
            for name in clique:
                holders.setdefault(name, set()).add(place)
        return holders

    def holding(self, scope: Sequence[str]) -> list[int]:
        """The cliques that hold all of these variables, smallest first."""
        holders = sorted((self._holders[name] for name in scope), key=len)
        return sorted(holders[0].intersection(*holders[1:]), key=lambda clique: (self.entries[clique], clique))

    def home(self, scope: Sequence[str], placement: str = "smallest") -> int:
        """The clique that takes a table over these variables."""
        if placement not in PLACEMENTS:
            raise unknown("placement", placement, PLACEMENTS)
        return self.holding(scope)[-1 if placement == "largest" else 0]

    def trades(self, clique: int) -> list[tuple[Factor, int]]:
        """The tables that the traded placement multiplies (power 1) or divides (power -1) into a clique.

        Over each separator, the table 1, 2, 3, ... goes into the clique below and out of the one above, so the
        product of all the cliques is unchanged.
        """
        trades = []
        for lower, (parent, scope) in enumerate(zip(self.parents, self.separators, strict=True)):
            if parent is not None and clique in (lower, parent):
                logs = np.log(np.arange(1, entries(scope, self.sizes) + 1)).reshape(
                    [self.sizes[name] for name in scope]
                )
                trades.append((Factor(scope, logs), 1 if clique == lower else -1))
        return trades


def _triangulation(scopes: Sequence[Scope], sizes: Mapping[str, int], heuristic: str) -> list[Step]:
    """Cut short at a table that no machine could hold."""
    steps = []
    for step in Graph(scopes, sizes).eliminate(by=heuristic):
        steps.append(step)
        if step.entries >= BEYOND_ANY_MEMORY:
            break
    return steps


def build(scopes: Sequence[Scope], sizes: Mapping[str, int]) -> CliqueTree:
    """The tree for factors over these scopes, by whichever heuristic gives the smaller tables."""
    tries = (_triangulation(scopes, sizes, heuristic) for heuristic in HEURISTICS)
    steps = min(tries, key=lambda steps: sum(step.entries for step in steps))
    turn = {step.variable: place for place, step in enumerate(steps)}

    # Going backwards, a step's neighbours all lie in the clique that took the first of them to be eliminated. If they
    # are the whole of that clique, it is not maximal, and grows. Otherwise the step starts a clique below it.
    members: list[Scope] = []
    below: dict[int | None, list[int]] = {}
    owner: dict[str, int] = {}
    for step in reversed(steps):
        above = owner.get(min(step.neighbours, key=lambda name: turn.get(name, math.inf), default=""))
        if step.neighbours and above is not None and len(members[above]) == len(step.neighbours):
            owner[step.variable], members[above] = above, step.scope
        else:
            owner[step.variable] = len(members)
            below.setdefault(above if step.neighbours else None, []).append(len(members))
            members.append(step.scope)

    total, widest = sum(entries(clique, sizes) for clique in members), max(map(len, members))
    purpose = f"this network is too wide: a junction tree with {widest} variables in one clique"
    require_room(total, widest, _BYTES_AN_ENTRY, purpose, "remove some arrows, or merge some states")

    rank = {name: place for place, name in enumerate(sizes)}
    cliques: list[Scope] = []
    parents: list[int | None] = []
    waiting: list[tuple[int, int | None]] = [(root, None) for root in below[None]]
    while waiting:
        clique, parent = waiting.pop()
        waiting += [(child, len(cliques)) for child in below.get(clique, ())]
        cliques.append(tuple(sorted(members[clique], key=rank.__getitem__)))
        parents.append(parent)
    return CliqueTree(sizes, tuple(steps), tuple(cliques), tuple(parents))
