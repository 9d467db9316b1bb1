"""Cat and mouse. The mouse moves, then the cat; eaten cheese reappears across the room."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from inferlab.core.control.worlds.finite import COMPASS, FiniteWorld, Outcome, Square, neighbour, squares

MAP = ("......*", ".#.#.#.", "...C...", "*#...#.")
FLOOR, LARDERS = frozenset(squares(MAP, ".*C")), squares(MAP, "*")
CAT_START = squares(MAP, "C")[0]
CHEESE, CAUGHT = 1, -5
ALERT = 0.5  # the chance that the cat moves; otherwise it dozes


class Chase(NamedTuple):
    mouse: Square
    cat: Square
    cheese: Square


@cache
def _pounces(cat: Square, mouse: Square) -> list[Square]:
    """The cat's moves that end nearest to the mouse, counting rows plus columns."""
    moves = sorted({neighbour(cat, action, FLOOR) for action in range(4)} - {cat})
    gaps = [abs(row - mouse[0]) + abs(column - mouse[1]) for row, column in moves]
    return [move for move, gap in zip(moves, gaps, strict=True) if gap == min(gaps)]


class CatAndMouse(FiniteWorld):
    actions = tuple(COMPASS)
    cap = 50

    def openings(self) -> list[Outcome]:
        return [Outcome(0.5, Chase(mouse, CAT_START, cheese)) for mouse, cheese in (LARDERS, LARDERS[::-1])]

    def outcomes(self, state: Chase, action: int) -> Iterator[Outcome]:
        mouse, cheese, reward = neighbour(state.mouse, action, FLOOR), state.cheese, 0
        if mouse == state.cat:
            yield Outcome(1.0, Chase(mouse, mouse, cheese), CAUGHT)
            return
        if mouse == cheese:
            cheese, reward = LARDERS[1 - LARDERS.index(cheese)], CHEESE
        yield Outcome(1 - ALERT, Chase(mouse, state.cat, cheese), reward)
        for cat in (moves := _pounces(state.cat, mouse)):
            yield Outcome(ALERT / len(moves), Chase(mouse, cat, cheese), reward + CAUGHT * (cat == mouse))

    def ended(self, state: Chase) -> bool:
        return state.mouse == state.cat
