"""The cliff walk: the shortest way to the goal runs along the edge."""

from inferlab.core.control.worlds.finite import COMPASS, FiniteWorld, Outcome, Square, neighbour, squares

MAP = ("............", "............", "............", "S~~~~~~~~~~G")
FLOOR, DROP = frozenset(squares(MAP, ".S~G")), frozenset(squares(MAP, "~"))
START, GOAL = squares(MAP, "SG")
STEP, FALL = -1, -100


class Cliff(FiniteWorld):
    """A fall leads back to the start, and its detail is the square that was stepped on."""

    actions = tuple(COMPASS)
    cap = 200

    def openings(self) -> list[Outcome]:
        return [Outcome(1.0, START)]

    def outcomes(self, state: Square, action: int) -> list[Outcome]:
        target = neighbour(state, action, FLOOR)
        return [Outcome(1.0, START, FALL, target) if target in DROP else Outcome(1.0, target, STEP)]

    def ended(self, state: Square) -> bool:
        return state == GOAL
