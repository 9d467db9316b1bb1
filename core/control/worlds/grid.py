"""A grid world written as text: . floor, # wall, + a prize of 1, - a pit of -1, with / between rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inferlab.core.control.mdp import MDP
from inferlab.core.control.worlds.finite import Square, neighbour, squares
from inferlab.core.errors import InputError

TEXTBOOK = "...+/.#.-/...."
EXITS = {"+": 1.0, "-": -1.0}
LARGEST = 20


@dataclass(frozen=True)
class GridWorld:
    """States are the squares, row by row, and then one that exits lead to. It and the walls are worth nothing."""

    layout: str = TEXTBOOK
    step_reward: float = -0.04
    slip: float = 0.1  # the chance of veering to each side

    def __post_init__(self) -> None:
        if strange := set(self.layout) - set(".#+-/"):
            raise InputError(f"a layout has no {min(strange)!r}; use . floor, # wall, + prize, - pit, / next row")
        if len(set(map(len, self.rows))) > 1 or not 1 <= min(self.shape) <= max(self.shape) <= LARGEST:
            raise InputError(f"a layout needs 1 to {LARGEST} rows, all of one length up to {LARGEST}, as in {TEXTBOOK}")
        if not 0 <= self.slip <= 0.5:
            raise InputError(f"slip must be from 0 to 0.5, not {self.slip}")

    @property
    def rows(self) -> list[str]:
        return self.layout.split("/")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @property
    def marks(self) -> str:
        """One for each state."""
        return "".join(self.rows) + "#"

    def state(self, square: Square) -> int:
        return square[0] * self.shape[1] + square[1]

    def edited(self, square: Square, mark: str) -> str:
        """The layout with one square changed."""
        place = self.state(square) + square[0]
        return self.layout[:place] + mark + self.layout[place + 1 :]

    @cached_property
    def mdp(self) -> MDP:
        marks, floor = self.marks, frozenset(squares(self.rows, ".+-"))
        transition = np.zeros((4, len(marks), len(marks)))
        transition[:, [mark != "." for mark in marks], -1] = 1
        for square in squares(self.rows, "."):
            for action in range(4):
                for turn, chance in ((0, 1 - 2 * self.slip), (-1, self.slip), (1, self.slip)):
                    transition[action, self.state(square), self.state(neighbour(square, action + turn, floor))] += (
                        chance
                    )
        return MDP(transition, [self.step_reward if mark == "." else EXITS.get(mark, 0.0) for mark in marks])
