"""The cart and pole, and the panes around them."""

import bisect
import cmath
import math

import numpy as np

from inferlab.core.control import mdp
from inferlab.core.control.model_based import Boxes, Linear, Trials
from inferlab.core.control.worlds.cartpole import (
    EDGES,
    FAILED,
    LEAN,
    SECONDS,
    TRACK,
    CartPole,
    box,
    failed,
)
from inferlab.core.experiments.cartpole import TRACED
from inferlab.tui.figures import (
    Chart,
    Column,
    Drawing,
    Layout,
    Line,
    Pane,
    Row,
    Rule,
    Series,
    Span,
    Text,
    number,
)
from inferlab.tui.labs.cartpole import plan
from inferlab.tui.labs.cartpole.plan import At
from inferlab.tui.widgets import sketch
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.chart import round_up

WINDOW = 20  # trials in the running mean
_SHORTEST = 5  # steps, at the foot of the curve
_LEAN_DRAWN = 2.5  # times life size, or twelve degrees would hardly show
_SIDE = 37  # the width of the panes beside the cart, on a large screen
_BOX_NAMES = {  # along each part of the state
    "place": ("left", "middle", "right"),
    "speed": ("leftward", "slow", "rightward"),
    "lean": ("<-6", "<-1", "<0", ">0", ">1", ">6"),
    "spin": ("leftward", "slow", "rightward"),
}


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


def _world(trials: Trials) -> Pane:
    title = f"Trial {len(trials.lengths) + (not trials.over)} (simulated; lean drawn ×{_LEAN_DRAWN})"
    return Pane("world", title, Drawing(lambda canvas: _paint(canvas, trials), size=(28, 6)))


def _meter(done: float, of: float) -> Span:
    filled = int(10 * min(done / of, 1))
    return Span("█" * filled + "░" * (10 - filled), "good")


def _senses(trials: Trials) -> Pane:
    """What the agent is told: the box along each part of the state, or the four numbers themselves."""
    if not isinstance(trials.agent, Boxes):
        x, velocity, angle, spin = trials.state
        numbers = [
            f"place  {x:+z.1f} m",
            f"speed  {velocity:+z.1f} m/s",
            f"lean   {math.degrees(angle):+z.0f}°",
            f"spin   {math.degrees(spin):+z.0f}°/s",
        ]
        return Pane("state", "The state", Text(numbers), size=4)
    lines: list[Line] = []
    for (part, names), value, edges in zip(_BOX_NAMES.items(), trials.state, EDGES, strict=True):
        inside, room = bisect.bisect_right(edges, value), 30 // len(names)
        boxes = (Span(name.center(room), "accent reverse" if n == inside else "dim") for n, name in enumerate(names))
        lines.append([Span(part.ljust(7), "dim"), *boxes])
    return Pane("state", f"It sees only box {box(trials.state) + 1} of {FAILED + 1}", Text(lines), size=4)


def _status(trials: Trials, brief: bool) -> Pane:
    """A `brief` one leaves out what `_senses` shows."""
    agent = trials.agent
    lines: list[Line] = [
        f"held   {trials.elapsed * SECONDS:,.1f} s",
        f"push   {CartPole.actions[trials.action] if trials.action >= 0 else '-'}",
        f"fails  {sum(trials.fell)}",
    ]
    if not brief:
        lines.insert(1, f"lean   {math.degrees(trials.state[2]):+z.0f}°")
        if isinstance(agent, Boxes):
            lines.insert(2, f"state  {box(trials.state) + 1} of {FAILED + 1}")
    if trials.learning and isinstance(agent, Boxes):
        if agent.solved.sweeps:
            bound = Span(number(mdp.error_bound(agent.solved.change, agent.discount), 2), key=("bound",))
            lines.append([f"sweeps {agent.solved.sweeps}, error ≤ ", bound])
        lines.append(["quiet  ", _meter(agent.quiet, agent.patience), f" {agent.quiet}/{agent.patience}"])
    elif trials.learning and isinstance(agent, Linear):
        lines.append(["to cap ", _meter(trials.elapsed, trials.cap)])
    elif trials.lengths:
        lines += [f"last   {trials.lengths[-1] * SECONDS:,.1f} s", f"best   {max(trials.lengths) * SECONDS:,.1f} s"]
    return Pane("status", "Now", Text(lines), size=5 if brief else 24)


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
    # Without the trial in progress, an agent that never fails would leave the chart empty.
    series.append(Series([len(lengths) + 1], [held or math.nan], "now", kind="points", role="good", marker="o"))
    if cut := [trial for trial, fell in enumerate(at.state.fell) if not fell]:
        series.append(Series(count[cut], np.take(lengths, cut), "cut", kind="points", role="good", marker="▲"))
    longest, most = max([1000, held, *lengths, *earlier]), max(10, len(lengths) + bool(held), len(earlier))
    x_range, y_range = (0, round_up(most)), (min([_SHORTEST, *lengths]), 10 ** math.ceil(math.log10(longest)))
    chart = Chart(series, "trial", "steps", x_range=x_range, y_range=y_range, log_y=True)
    return Pane("curve", "Steps balanced, log scale", chart)


def _trace(trials: Trials) -> Pane:
    """It starts a fresh page when it is full, as scrolling would redraw it all at every step."""
    turned = max(trials.elapsed - 1, 0) // TRACED * TRACED
    elapsed = np.arange(turned, trials.elapsed) + 1
    leans = [trials.leans.get(trials.steps - trials.elapsed + step, math.nan) for step in elapsed.tolist()]
    limit = math.degrees(LEAN)
    chart = Chart(
        [Series(elapsed * SECONDS, np.degrees(leans), role="s1")],
        "seconds",
        x_range=(turned * SECONDS, (turned + TRACED) * SECONDS),
        y_range=(-1.1 * limit, 1.1 * limit),
        y_ticks=[(lean, f"{lean:.0f}°") for lean in (-limit, 0, limit)],
        rules=[Rule("y", -limit, "falls left"), Rule("y", limit, "falls right")],
    )
    return Pane("trace", "The lean in this trial", chart)


def _large(at: At) -> bool:
    return at.width >= 100 and at.height >= 22


def _with_plan(at: At, chart: Pane) -> Layout:
    trials = at.state
    if not _large(at):
        return Column(Row(_world(trials), _status(trials, brief=False)), Row(chart, plan.values(at, 34)))
    side = [_status(trials, brief=True), _senses(trials), plan.values(at, 7)]
    if at.height >= 32:
        side.append(plan.pushes(at))
    return Row(Column(_world(trials), chart), Column(*side, size=_SIDE))


def learning(at: At) -> Layout:
    return _with_plan(at, curve(at))


def holding(at: At) -> Layout:
    return _with_plan(at, _trace(at.state))


def by_hand(at: At) -> Layout:
    trials = at.state
    if not _large(at):
        return Column(Row(_world(trials), _status(trials, brief=False)), Row(_trace(trials), size=7))
    side = Column(_status(trials, brief=True), _senses(trials), curve(at), size=_SIDE)
    return Row(Column(_world(trials), _trace(trials)), side)
