"""Worlds with finitely many states. Their rules list every outcome, and play and planning both read that one list."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.compiled import borrowing, kernel
from inferlab.core.control.mdp import MDP
from inferlab.core.control.worlds.base import World

Square = tuple[int, int]  # row, column
COMPASS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def neighbour(square: Square, action: int, floor: frozenset[Square]) -> Square:
    """One square along the compass, unless that leaves the floor."""
    down, right = tuple(COMPASS.values())[action % 4]
    target = square[0] + down, square[1] + right
    return target if target in floor else square


def squares(rows: Iterable[str], marks: str) -> list[Square]:
    """Where a map has any of these marks."""
    return [(row, column) for row, line in enumerate(rows) for column, mark in enumerate(line) if mark in marks]


class Outcome(NamedTuple):
    chance: float
    state: Any
    reward: float = 0.0
    detail: Any = None  # what a spectator sees and the state leaves out, such as the card drawn


class Table(NamedTuple):
    """Outcomes in rows, one for each state s and action a at s × A + a. The last row holds the openings."""

    starts: Ints
    running: Floats  # the running sum of the chances within each row
    targets: Ints
    rewards: Floats
    ends: Bools  # by state


@borrowing
def draw(starts: Ints, running: Floats, row: int, rng: np.random.Generator) -> int:
    """A random outcome of a row, by bisection."""
    low, high = starts[row], starts[row + 1] - 1
    luck = rng.random() if low < high else 0.0
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if luck >= running[middle] else (low, middle)
    return int(low)


@kernel
def _drawn(starts: Ints, running: Floats, row: int, rng: np.random.Generator) -> int:
    """For calls from Python: a generator passed straight to a `borrowing` function is never released."""
    return draw(starts, running, row, rng)


class FiniteWorld(World):
    """Observations are places in `states`, which holds every state that can be reached."""

    def __init__(self) -> None:
        self.states: list[Any] = []
        self.index: dict[Any, int] = {}
        openings, rows = self._noted(self.openings()), []
        for state in self.states:  # it grows as new ones are met
            for action in range(len(self.actions)):
                rows.append(self._noted([Outcome(1.0, state)] if self.ended(state) else self.outcomes(state, action)))
        rows.append(openings)
        self.listed = [outcome for row in rows for outcome in row]
        self.table = Table(
            np.cumsum([0, *map(len, rows)]),
            np.array([total for row in rows for total in itertools.accumulate(one.chance for one in row)]),
            np.array([self.index[outcome.state] for outcome in self.listed]),
            np.array([outcome.reward for outcome in self.listed], dtype=float),
            np.array([self.ended(state) for state in self.states]),
        )
        self.opening = np.bincount(
            self.table.targets[-len(openings) :], [one.chance for one in openings], len(self.states)
        )

    @abstractmethod
    def openings(self) -> Iterable[Outcome]:
        """How an episode can begin."""

    @abstractmethod
    def outcomes(self, state: Any, action: int) -> Iterable[Outcome]: ...

    def ended(self, state: Any) -> bool:
        return False

    @cached_property
    def mdp(self) -> MDP:
        """The same rules as a model. A state that has ended loops with no reward."""
        from scipy import sparse

        starts, actions = self.table.starts[:-1], len(self.actions)
        chances = np.array([outcome.chance for outcome in self.listed[: starts[-1]]], dtype=float)
        reward = np.add.reduceat(chances * self.table.rewards[: starts[-1]], starts[:-1])
        shape = len(starts) - 1, len(self.states)
        matrix = sparse.csr_array((chances, self.table.targets[: starts[-1]], starts), shape, copy=True)
        matrix.sum_duplicates()
        return MDP([matrix[action::actions] for action in range(actions)], reward.reshape(-1, actions))

    def expected_return(self, policy: ArrayLike | None) -> float:
        """The exact mean reward of an episode under (S,) actions or (S, A) weights; with None, the most possible."""
        return float(self.opening @ self.mdp.total_reward(self.cap, policy))

    @cached_property
    def optimum(self) -> float:
        return self.expected_return(None)

    @cached_property
    def aimless(self) -> float:
        """The expected return of acting at random."""
        return self.expected_return(np.ones((len(self.states), len(self.actions))))

    def _noted(self, outcomes: Iterable[Outcome]) -> list[Outcome]:
        possible = [outcome for outcome in outcomes if outcome.chance > 0]
        for outcome in possible:
            if self.index.setdefault(outcome.state, len(self.states)) == len(self.states):
                self.states.append(outcome.state)
        return possible

    def _begin(self, rng: np.random.Generator) -> int:
        return int(self.table.targets[_drawn(self.table.starts, self.table.running, len(self.table.starts) - 2, rng)])

    def _move(self, action: int, rng: np.random.Generator) -> tuple[int, float, bool]:
        row = self.state * len(self.actions) + action
        outcome = self.listed[_drawn(self.table.starts, self.table.running, row, rng)]
        return self.index[outcome.state], float(outcome.reward), self.ended(outcome.state)
