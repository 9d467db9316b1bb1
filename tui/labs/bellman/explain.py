"""Every number of the `bellman` lab, opened into its formula."""

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.control.worlds.finite import COMPASS
from inferlab.core.control.worlds.grid import GridWorld
from inferlab.core.experiments.bellman import History, Sweeps
from inferlab.tui.figures import (
    Explanation,
    Key,
    Term,
    joined,
)
from inferlab.tui.lab import Scene

At = Scene[Sweeps, History]
MOVES = tuple(COMPASS)


def ceiling(at: At, sweeps: int) -> float:
    """The furthest apart that the two guesses can be by then."""
    return at.state[0].distance * at.run.problem.discount**sweeps


def square_name(world: GridWorld, vector: str, state: int) -> str:
    row, column = divmod(state, world.shape[1])
    return f"{vector}[end]" if row == world.shape[0] else f"{vector}[{row + 1},{column + 1}]"


def explain(at: At, key: Key) -> Explanation:
    match key:
        case ("bound", int(k)):
            sweep, discount = at.state[k], Term("γ", at.state[k].problem.discount)
            meaning = "Later sweeps can change a value by at most γ, γ², ... times this sweep's largest change."
            parts: list[str | Term] = [discount, " / (1 - ", discount, ") × ", Term("change", sweep.first.change)]
            return Explanation("error bound", sweep.error_bound, meaning, "γ / (1 - γ) × change", parts)
        case ("error", str(vector), int(k)):
            problem = at.run.problem if vector == "P" else at.state[k].problem
            state = int(np.abs(_vector(at, vector, k) - problem.optimum).argmax())
            parts = ["abs(", _term(at, vector, k, state), " - ", Term("optimum", problem.optimum[state]), ")"]
            meaning = "The gap from the exact values, on the square where it is largest."
            return Explanation("error", problem.error(_vector(at, vector, k)), meaning, "max |V - optimum|", parts)
        case ("distance", int(k)):
            state = int(np.abs(at.state[k].first.values - at.state[k].second.values).argmax())
            parts = ["abs(", _term(at, "V", k, state), " - ", _term(at, "W", k, state), ")"]
            meaning = "The max-norm: the gap on the square where it is largest."
            return Explanation("distance", at.state[k].distance, meaning, "max |V - W|", parts)
        case ("ceiling", int(k)):
            first = Term("first distance", at.state[0].distance, ("distance", 0))
            parts = [Term("γ", at.run.problem.discount), " ^ ", Term("k", k), " × ", first]
            meaning = "Each sweep leaves at most γ of the distance."
            return Explanation("bound", ceiling(at, k), meaning, "γ^k × first distance", parts)
        case ("ratio", int(k)):
            now = Term("distance", at.state[k].distance, ("distance", k))
            before = Term("before", at.state[k - 1].distance, ("distance", k - 1))
            meaning = "It is below γ when some moves lead to an exit, where V and W already agree."
            return Explanation("ratio", now.value / before.value, meaning, "distance / before", [now, " / ", before])
        case (str(vector), int(k), int(state)):
            return _backup(at, vector, k, state)
        case ("move", str(vector), int(k), int(state), int(action)):
            parts, value = expectation(at, vector, k, state, action)
            meaning = f"The value to expect next after trying to go {MOVES[action]}. A wall leaves you where you are."
            return Explanation(MOVES[action], value, meaning, "Σ chance × value before this sweep", parts)
    raise KeyError(key)


def _vector(at: At, vector: str, k: int) -> Floats:
    """V and W are the two guesses after sweep k, and P the exact values of policy k."""
    if vector == "P":
        return at.run.problem.policies[k].values
    return at.state[k].first.values if vector == "V" else at.state[k].second.values


def _term(at: At, vector: str, k: int, state: int) -> Term:
    name = square_name(at.run.problem.world, vector.replace("P", "V"), state)
    return Term(name, _vector(at, vector, k)[state], (vector, k, state))


def expectation(at: At, vector: str, k: int, state: int, action: int) -> tuple[list[str | Term], float]:
    """Σ P V, where V is the sweep before or, for a policy's exact values, those values themselves."""
    model = (at.run.problem if vector == "P" else at.state[k].problem).world.mdp
    pairs = [(chance, _term(at, vector, k - (vector != "P"), to)) for to, chance in model.successors(state, action)]
    parts = joined(" + ", [[Term("chance", chance), " × ", term] for chance, term in pairs])
    return parts, sum(chance * term.value for chance, term in pairs)


def _backup(at: At, vector: str, k: int, state: int) -> Explanation:
    term, problem = _term(at, vector, k, state), at.run.problem if vector == "P" else at.state[k].problem
    if problem.world.marks[state] == "#" and not term.value:
        return Explanation(term.name, 0.0, "A wall, or the end of the game: nothing more is earned from here.")
    if not k and vector != "P":
        return Explanation(term.name, term.value, "The starting guess. Any guess leads to the same answer.")
    parts: list[str | Term] = [Term("R", problem.world.mdp.reward[state, 0]), " + ", Term("γ", problem.discount)]
    if vector == "P":
        action = int(problem.policies[k].policy[state])
        parts += [" × (", *expectation(at, vector, k, state, action)[0], ")"]
        meaning = f"This policy goes {MOVES[action]} here. One such equation a square is solved for all values at once."
        return Explanation(term.name, term.value, meaning, "V = R + γ × Σ chance × V[next]", parts)
    moves = [
        Term(move, expectation(at, vector, k, state, action)[1], ("move", vector, k, state, action))
        for action, move in enumerate(MOVES)
    ]
    meaning = f"Sweep {k}: this square's reward, plus γ times the best expected value of the sweep before."
    parts += [" × max(", *joined(", ", moves), ")"]
    return Explanation(term.name, term.value, meaning, "R + γ × max(up, right, down, left)", parts)
