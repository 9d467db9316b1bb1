"""What an agent has planned: its values, its pushes, and their formulas."""

import numpy as np

from inferlab.core.control import mdp
from inferlab.core.control.model_based import Agent, Boxes, Linear, Trials
from inferlab.core.control.worlds.cartpole import BOXES, FAILED, CartPole, State, box
from inferlab.core.experiments.cartpole import Learning
from inferlab.tui.figures import (
    Cell,
    Drawing,
    Explanation,
    Grid,
    Key,
    Pane,
    Span,
    Term,
    joined,
)
from inferlab.tui.lab import Scene
from inferlab.tui.widgets.canvas import Canvas

At = Scene[Learning, Trials]
_PLACES, _MOTIONS = ("left", "middle", "right"), ("going left", "slow", "going right")
_LEANS, _SPINS = ("< -6", "-6..-1", "-1..0", "0..1", "1..6", "> 6"), ("< -50", "slow", "> 50")
_PARTS, _PUSHES = ("x", "velocity", "angle", "spin"), CartPole.actions
_TYPICAL = ((-2, 0, 2), (-1, 0, 1), np.radians([-9, -3.5, -0.5, 0.5, 3.5, 9]), np.radians([-75, 0, 75]))  # of each box
_BY_CART = np.arange(FAILED).reshape(-1, *BOXES[2:])  # the states, by the cart's box, lean and spin


def _typical(state: int) -> State:
    x, velocity, angle, spin = (float(_TYPICAL[part][at]) for part, at in enumerate(np.unravel_index(state, BOXES)))
    return x, velocity, angle, spin


def _plan(agent: Agent, state: int) -> tuple[float, float]:
    """The value of a box, and how much better pushing right is than pushing left."""
    if isinstance(agent, Boxes):
        left, right = agent.action_values[state]
        return float(max(left, right)), float(right - left)
    assert isinstance(agent, Linear)
    point = np.array(_typical(state))
    return float(-point @ agent.cost_to_go @ point), float(agent.gain @ point)


def _push(at: At, state: int) -> Span:
    """The better push in a box, as an arrow."""
    preference = _plan(at.state.agent, state)[1]
    return Span("▶", "s2") if preference > 0 else Span("◀", "s3") if preference < 0 else Span("·", "dim")


def values(at: At, size: int) -> Pane:
    def cell(state: int) -> Cell:
        value, push = _plan(at.state.agent, state)[0], _push(at, state)
        shown = f"{value:.2f}" if abs(value) < 10 else f"{value:.0f}"
        role = f"{push.role} underline bold" if state == box(at.state.state) else push.role
        return Cell(value, f"{shown}{push.text}", role, ("value", state))

    cart = at.run.settings.slice
    rows = [[lean, *map(cell, row)] for lean, row in zip(_LEANS, _BY_CART[cart].tolist(), strict=True)]
    title = f"Values: cart {_PLACES[cart // 3]}, {_MOTIONS[cart % 3]}"
    return Pane("values", title, Grid(["lean\\spin", *_SPINS], rows, 7), size=size)


def pushes(at: At) -> Pane:
    """Each of the cart's nine boxes gets a block, laid out like the table of values."""

    def paint(canvas: Canvas) -> None:
        for cart, block in enumerate(_BY_CART.tolist()):
            (place, motion), chosen = divmod(cart, 3), cart == at.run.settings.slice
            left = 13 * place + 4 * motion
            canvas.put(13 * place, 0, _PLACES[place].center(11), "dim")
            canvas.put(left, 1, (" - ", " 0 ", " + ")[motion], "accent reverse" if chosen else "dim")
            for y, row in enumerate(block, start=2):
                canvas.write(left, y, [_push(at, state) for state in row])

    return Pane("pushes", "All pushes, by cart's place and speed", Drawing(paint, size=(37, 8)))


def explain(at: At, key: Key) -> Explanation:
    agent = at.state.agent
    match key, agent:
        case ("bound",), Boxes():
            discount, change = Term("γ", agent.discount), Term("largest change", agent.solved.change)
            return Explanation(
                "error bound",
                mdp.error_bound(change.value, discount.value),
                "How far the values may still be from the model's solution. A failure is worth only -1.",
                "γ / (1 - γ) × the last sweep's largest change",
                [discount, " / (1 - ", discount, ") × ", change],
            )
        case ("value", int(state)), Boxes():
            options = [
                Term(f"Q[{side}]", agent.action_values[state, n], ("Q", state, n)) for n, side in enumerate(_PUSHES)
            ]
            meaning = "The better push, by the model so far. Each failure to come costs 1, and less the later it is."
            parts = ["max(", *joined(", ", options), ")"]
            return Explanation(f"V[{state + 1}]", _plan(agent, state)[0], meaning, "max(Q[left], Q[right])", parts)
        case ("Q", int(state), int(action)), Boxes():
            return _backup(agent, state, action)
        case ("value", int(state)), Linear():
            point = [Term(name, part) for name, part in zip(_PARTS, _typical(state), strict=True) if part]
            places = [_PARTS.index(term.name) for term in point]
            products: list[list[str | Term]] = [
                [Term(f"P[{a.name},{b.name}]", agent.cost_to_go[i, j]), " × ", a, " × ", b]
                for a, i in zip(point, places, strict=True)
                for b, j in zip(point, places, strict=True)
            ]
            meaning = "Minus the cost still to come from a typical point s of this box, by the fitted linear model."
            parts = ["-(", *joined(" + ", products), ")"]
            return Explanation(f"V[{state + 1}]", _plan(agent, state)[0], meaning, "-Σ P[i,j] s[i] s[j]", parts)
    raise KeyError(key)


def _backup(agent: Boxes, state: int, action: int) -> Explanation:
    row, values = 2 * state + action, agent.solved.values
    entries = slice(agent.model.starts[row], agent.model.starts[row + 1])
    products: list[list[str | Term]] = [
        [Term(f"share to {target + 1}", chance), " × ", Term(f"V[{target + 1}]", values[target])]
        for target, chance in zip(agent.model.targets[entries].tolist(), agent.model.chances[entries], strict=True)
    ]
    meaning = (
        f"Each share is how often this push led to that state, up to the last solve. State {FAILED + 1} is failure."
        if products
        else "This push had not been tried here at the last solve, so every next state counts alike."
    )
    expected = joined(" + ", products) or [Term("mean of V", float(values.mean()))]
    parts = [Term("R", agent.reward[state, action]), " + ", Term("γ", agent.discount), " × (", *expected, ")"]
    name = f"Q[{state + 1},{_PUSHES[action]}]"
    return Explanation(name, agent.action_values[state, action], meaning, "R + γ × Σ share × V[next]", parts)
