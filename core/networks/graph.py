"""Elimination on the graph alone: which table each step would build, found without building it."""

import heapq
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from inferlab.core.errors import unknown
from inferlab.core.networks.factor import Scope

HEURISTICS = ("min-fill", "min-size")

Edge = tuple[str, str]


@dataclass(frozen=True)
class Step:
    """Eliminating a variable builds a table over it and its neighbours, and leaves those neighbours all joined."""

    variable: str
    neighbours: Scope
    entries: int
    fill: tuple[Edge, ...]  # the edges that were not there before

    @property
    def scope(self) -> Scope:
        return (self.variable, *self.neighbours)


class Graph:
    """Two variables are joined if some factor holds both. For a network's own factors this is its moral graph."""

    def __init__(self, scopes: Iterable[Scope], sizes: Mapping[str, int]) -> None:
        self._sizes, self._rank = sizes, {name: place for place, name in enumerate(sizes)}
        self.neighbours: dict[str, set[str]] = {}
        # Kept up to date edge by edge: each variable's unjoined pairs of neighbours, and the size of its table.
        self._fill: dict[str, int] = {}
        self._entries: dict[str, int] = {}
        for scope in scopes:
            for name in scope:
                if name not in self.neighbours:
                    self.neighbours[name], self._fill[name], self._entries[name] = set(), 0, sizes[name]
            for a, b in itertools.combinations(scope, 2):
                if b not in self.neighbours[a]:
                    self._join(a, b)

    def in_order(self, names: Iterable[str]) -> Scope:
        return tuple(sorted(names, key=self._rank.__getitem__))

    def edges(self) -> list[Edge]:
        pairs = ((a, b) for a in self.in_order(self.neighbours) for b in self.in_order(self.neighbours[a]))
        return [(a, b) for a, b in pairs if self._rank[a] < self._rank[b]]

    def preview(self, name: str) -> Step:
        """What eliminating a variable now would do."""
        near = self.in_order(self.neighbours[name])
        pairs = itertools.combinations(near, 2) if self._fill[name] else ()
        return Step(name, near, self._entries[name], tuple((a, b) for a, b in pairs if b not in self.neighbours[a]))

    def eliminate(self, first: Sequence[str] = (), keep: Collection[str] = (), by: str = "min-fill") -> Iterator[Step]:
        """Remove the variables of `first` in turn, then greedily all the others but `keep`.

        min-fill takes the variable that adds the fewest edges, and min-size the one with the smallest table.
        """
        if by not in HEURISTICS:
            raise unknown("heuristic", by, HEURISTICS)

        def score(name: str) -> tuple[int, int, int, str]:
            fill, entries = self._fill[name], self._entries[name]
            measure, tie_break = (fill, entries) if by == "min-fill" else (entries, fill)
            return measure, tie_break, self._rank[name], name

        for name in first:
            yield self._remove(name)[0]
        queue = sorted(score(name) for name in self.neighbours if name not in keep)
        while queue:
            best = heapq.heappop(queue)
            if best[-1] in self.neighbours and best == score(best[-1]):  # otherwise the entry is out of date
                step, rescored = self._remove(best[-1])
                yield step
                for name in rescored.difference(keep):
                    heapq.heappush(queue, score(name))

    def _join(self, a: str, b: str) -> set[str]:
        common = self.neighbours[a] & self.neighbours[b]
        for name in common:
            self._fill[name] -= 1
        for one, other in ((a, b), (b, a)):
            self._fill[one] += len(self.neighbours[one]) - len(common)
            self._entries[one] *= self._sizes[other]
            self.neighbours[one].add(other)
        return common

    def _remove(self, name: str) -> tuple[Step, set[str]]:
        """Returns the step, and the variables whose scores it changed."""
        step = self.preview(name)
        rescored = set(step.neighbours).union(*(self._join(a, b) for a, b in step.fill))
        for other in self.neighbours.pop(name):
            self._fill[other] -= len(self.neighbours[other]) - len(step.neighbours)
            self._entries[other] //= self._sizes[name]
            self.neighbours[other].remove(name)
        return step, rescored - {name}


def entries(scope: Iterable[str], sizes: Mapping[str, int]) -> int:
    return math.prod(sizes[name] for name in scope)
