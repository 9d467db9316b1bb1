"""The cart and pole, and the panes around them."""

import cmath
import math
from typing import Any

import numpy as np

from inferlab.core.control import mdp
from inferlab.core.control.model_based import Boxes, Linear, Trials
from inferlab.core.control.worlds.cartpole import BOXES, FAILED, SECONDS, TRACK, State, box, failed
from inferlab.core.experiments.cartpole import Learning
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Drawing,
    Explanation,
    Grid,
    Key,
    Layout,
    Line,
    Pane,
    Row,
    Series,
    Span,
    Term,
    Text,
    joined,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.widgets import sketch
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.chart import round_up

At = Scene[Learning, Trials]
WINDOW = 20  # trials in the running mean
_SHORTEST = 5  # steps, at the foot of the curve
_LEAN_DRAWN = 2.5  # times life size, or twelve degrees would hardly show
_PLACES, _MOTIONS = ("left", "middle", "right"), ("going left", "slow", "going right")
_LEANS, _SPINS = ("< -6", "-6..-1", "-1..0", "0..1", "1..6", "> 6"), ("< -50", "slow", "> 50")
_PARTS, _PUSHES = ("x", "velocity", "angle", "spin"), ("left", "right")
_TYPICAL = ((-2, 0, 2), (-1, 0, 1), np.radians([-9, -3.5, -0.5, 0.5, 3.5, 9]), np.radians([-75, 0, 75]))  # of each box


def _paint(canvas: Canvas, trials: Trials) -> None:
    x, _, angle, _ = trials.state
    deck, scale = canvas.height - 3, (canvas.width - 9) / (2 * TRACK)
    middle = round(2 * (canvas.width / 2 + x * scale)) / 2
    role = "bad bold" if failed(trials.state) else "s1 bold"
    canvas.put(0, deck + 2, "─" * canvas.width, "frame")
    for metres in (-TRACK, 0, TRACK):
        sketch.mark(canvas, complex(canvas.width / 2 + metres * scale, deck + 2), f" {metres:g} m ", "dim")
    hinge = complex(canvas.width / 2 + x * scale, deck)
    tip = hinge + sketch.offset(cmath.rect(min(deck - 0.3, 14), math.pi / 2 - _LEAN_DRAWN * angle))
    sketch.rod(canvas, hinge, tip, role)
    column = int(middle if canvas.glyphs != "ascii" else hinge.real)
    body = "[=====]" if canvas.glyphs == "ascii" else "███████" if middle % 1 else "▐██████▌"
    left = column - len(body) // 2
    canvas.put(left, deck, body, "s0")
    canvas.put(column - 2, deck + 1, "O   O", "s0")
    if trials.action >= 0:
        canvas.put(
            left - 3 if trials.action else left + len(body), deck, "──▶" if trials.action else "◀──", "accent bold"
        )
    if failed(trials.state):
        canvas.put(0, 0, "It ran off the end" if abs(x) > TRACK else "It fell", role)


def _world(trials: Trials, **placing: Any) -> Pane:
    title = f"Trial {len(trials.lengths) + (not trials.over)} (simulated; lean drawn ×{_LEAN_DRAWN})"
    return Pane("world", title, Drawing(lambda canvas: _paint(canvas, trials), size=(28, 6)), **placing)


def _meter(done: float, of: float) -> Span:
    filled = int(10 * min(done / of, 1))
    return Span("█" * filled + "░" * (10 - filled), "good")


def _status(trials: Trials) -> Pane:
    agent, here = trials.agent, box(trials.state)
    lines: list[Line] = [
        f"held   {trials.elapsed * SECONDS:,.1f} s",
        f"lean   {round(math.degrees(trials.state[2])):+d} deg",
        f"push   {_PUSHES[trials.action] if trials.action >= 0 else '-'}",
        f"state  {here + 1} of {FAILED + 1}",
        f"fails  {sum(trials.fell)}",
    ]
    if trials.learning and isinstance(agent, Boxes):
        if agent.solved.sweeps:
            bound = Span(number(mdp.error_bound(agent.solved.change, agent.discount), 2), key=("bound",))
            lines.append([f"sweeps {agent.solved.sweeps}, error ≤ ", bound])
        lines.append(["quiet  ", _meter(agent.quiet, agent.patience), f" {agent.quiet}/{agent.patience}"])
    elif trials.learning and isinstance(agent, Linear):
        lines.append(["to cap ", _meter(trials.elapsed, trials.cap)])
    return Pane("status", "Now", Text(lines), size=24)


def running_mean(lengths: list[int]) -> list[float]:
    totals, ends = np.cumsum([0, *lengths]), np.arange(1, len(lengths) + 1)
    return list((totals[ends] - totals[np.maximum(ends - WINDOW, 0)]) / np.minimum(ends, WINDOW))


def curve(at: At) -> Pane:
    lengths, earlier = at.state.lengths, at.previous[1].lengths if at.previous else []
    count = np.arange(1, len(lengths) + 1)
    series = [
        Series(np.arange(1, len(earlier) + 1), running_mean(earlier), role="dim"),
        Series(count, lengths, "trial", kind="points", role="s0", marker="·"),
        Series(count, running_mean(lengths), f"mean of {WINDOW}", role="s1"),
    ]
    held = 0 if at.state.over else at.state.elapsed
    if held >= _SHORTEST:  # without this, an agent that never fails would leave the chart empty
        series.append(Series([len(lengths) + 1], [held], kind="points", role="good", marker="o"))
    if cut := [trial for trial, fell in enumerate(at.state.fell) if not fell]:
        series.append(Series(count[cut], np.take(lengths, cut), "cut", kind="points", role="good", marker="▲"))
    longest, most = max([1000, held, *lengths, *earlier]), max(10, len(lengths) + bool(held), len(earlier))
    x_range, y_range = (0, round_up(most)), (min([_SHORTEST, *lengths]), 10 ** math.ceil(math.log10(longest)))
    chart = Chart(series, "trial", "steps", x_range=x_range, y_range=y_range, log_y=True)
    return Pane("curve", "Steps balanced, log scale", chart)


def _typical(state: int) -> State:
    x, velocity, angle, spin = (float(_TYPICAL[part][at]) for part, at in enumerate(np.unravel_index(state, BOXES)))
    return x, velocity, angle, spin


def _plan(agent: Boxes | Linear, state: int) -> tuple[float, float]:
    """The value of a box, and how much better pushing right is than pushing left."""
    if isinstance(agent, Boxes):
        left, right = agent.action_values[state]
        return float(max(left, right)), float(right - left)
    point = np.array(_typical(state))
    return float(-point @ agent.cost_to_go @ point), float(agent.gain @ point)


def _slice(at: At) -> Pane:
    agent, cart, here = at.state.agent, at.run.settings.slice, box(at.state.state)
    assert isinstance(agent, Boxes | Linear)

    def cell(state: int) -> Cell:
        value, preference = _plan(agent, state)
        arrow = "→" if preference > 0 else "←" if preference < 0 else "·"
        shown = f"{value:.2f}" if abs(value) < 10 else f"{value:.0f}"
        role = ("s2" if preference > 0 else "s3" if preference < 0 else "dim") + " underline bold" * (state == here)
        return Cell(value, f"{shown} {arrow}", role, ("value", state))

    boxes = np.arange(FAILED).reshape(-1, *BOXES[2:])[cart].tolist()
    grid = Grid(["lean\\spin", *_SPINS], [[lean, *map(cell, row)] for lean, row in zip(_LEANS, boxes, strict=True)], 7)
    return Pane("values", f"Values: cart {_PLACES[cart // 3]}, {_MOTIONS[cart % 3]}", grid, size=34)


def learning(at: At) -> Layout:
    return Column(Row(_world(at.state), _status(at.state)), Row(curve(at), _slice(at)))


def by_hand(at: At) -> Layout:
    return Column(Row(_world(at.state), _status(at.state)), Row(curve(at), size=6))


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
