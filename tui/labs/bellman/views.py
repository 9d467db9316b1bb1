"""The three views of the `bellman` lab."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from inferlab.core.control import mdp
from inferlab.core.experiments.bellman import Contraction
from inferlab.tui.figures import (
    Cell,
    Chart,
    Column,
    Grid,
    Key,
    Layout,
    Lazy,
    Pane,
    Row,
    Series,
    Span,
    Text,
    number,
)
from inferlab.tui.labs.bellman.board import ARROWS, board
from inferlab.tui.labs.bellman.explain import MOVES, At, ceiling, expectation, square_name
from inferlab.tui.widgets.chart import round_up

_SIDE = 33  # the width of a table beside a chart


def _swept(at: At, which: str, title: str) -> Pane:
    backup = at.state[-1].first if which == "V" else at.state[-1].second
    best, name = mdp.best_actions(backup.action_values), (which, len(at.state) - 1)
    drawing = board(at.run.problem.world, backup.values, best, name, moves_first=not isinstance(at.run, Contraction))
    return Pane(which, title, drawing)


def _last_tick(at: At) -> float:
    return round_up(max(len(at.state) - 1, 20))


def _log_chart(at: At, series: list[Series], x_label: str) -> Chart:
    """Errors far below the tolerance are drawn along the floor."""
    series = [dataclasses.replace(one, y=np.maximum(one.y, at.run.settings.tolerance / 10)) for one in series]
    decades = np.log10(np.concatenate([[1], *(np.ravel(one.y) for one in series)]))
    y_range = 10.0 ** math.floor(min(decades.min(), -1) + 1e-9), 10.0 ** math.ceil(decades.max())
    return Chart(series, x_label, x_range=(0, _last_tick(at)), y_range=y_range, log_y=True)


def _figure(value: float, key: Key) -> Cell:
    return Cell(value, number(value, 3), key=key)


def _by_sweep(at: At, name: str, title: str, columns: list[str], row: Callable[[int], list[Any]]) -> Pane:
    """A table that follows the run."""
    return Pane(name, title, Grid(columns, Lazy(len(at.state), row)), size=_SIDE, cursor=(len(at.state) - 1, 1))


def _rules(at: At) -> Pane:
    last, settings = at.state[-1], at.run.settings
    line: list[str | Span] = [
        f"A move veers left or right {settings.slip:.0%} of the time each. Floor pays {settings.step_reward:g}; a "
        f"prize or pit ends the game. γ = {settings.discount:g}."
    ]
    if sweeps := len(at.state) - 1:
        bound = Span(number(last.error_bound, 3), "accent", ("bound", sweeps))
        error = Span(number(last.error, 3), "accent", ("error", "V", sweeps))
        line += [" Error at most ", bound, "; really ", error, "."]
    return Pane("rules", "Rules", Text([line]), size=2)


def _moves(at: At) -> Pane:
    """What the latest sweep chose among, on the square under the cursor."""
    world, sweeps = at.run.problem.world, len(at.state) - 1
    row, column = np.minimum(at.cursor("V"), np.subtract(world.shape, 1)).tolist()
    state = world.state((row, column))
    title = f"The moves from {square_name(world, '', state)}"
    if not sweeps or world.marks[state] != ".":
        return Pane("moves", title, Text(["There is no move to choose." if sweeps else "No sweep yet."]), size=_SIDE)
    backup, rows = at.state[-1].first, []
    for action, best in enumerate(mdp.best_actions(backup.action_values)[state]):
        expected, worth = expectation(at, "V", sweeps, state, action)[1], backup.action_values[state, action]
        rows.append(
            [
                f"{ARROWS[action]} {MOVES[action]}",
                Cell(expected, f"{expected:z.3f}", key=("move", "V", sweeps, state, action)),
                Cell(worth, f"{worth:z.3f}", "bold" if best else "dim"),
                "best" if best else "",
            ]
        )
    return Pane("moves", title, Grid(["move", "next V", "R + γ V", ""], rows), size=_SIDE)


def values(at: At) -> Layout:
    count, rows = len(at.state), at.run.problem.world.shape[0]
    world = _swept(at, "V", f"Values and best moves at sweep {count - 1}")
    spare = at.height - 2 - 3 * rows - 4  # beside the map at its largest, and the rules
    if spare < 8:
        return Column(world, _rules(at))
    series = [
        Series(np.arange(1, count), [sweep.error_bound for sweep in at.state[1:]], "bound", role="s0"),
        Series(np.arange(count), [sweep.error for sweep in at.state], "largest error", role="s1"),
    ]
    errors = Pane("errors", "Distance from the exact values, log scale", _log_chart(at, series, "sweep"))
    return Column(world, Row(errors, _moves(at), size=spare - 2), _rules(at))


def values_caption(at: At) -> str:
    if at.run.finished(at.state):
        return (
            f"Settled after {len(at.state) - 1} sweeps: follow the arrows. Enter opens a square's backup. Put a wall "
            "(w), prize (p) or pit (x) at the cursor, and watch it adapt."
        )
    return (
        "Each sweep gives every square its reward plus γ times the best it can expect next, so news of the prize "
        "spreads one square a sweep. Enter opens a square."
    )


def _map_height(at: At) -> int:
    """Two lines a square if that still leaves most of the screen to the chart."""
    rows = at.run.problem.world.shape[0]
    return 2 * rows if 4 * rows + 4 <= at.height else min(rows, at.height // 2)


def contraction(at: At) -> Layout:
    def row(k: int) -> list[Any]:
        distance, before = at.state[k].distance, at.state[k - 1].distance if k else 0
        ratio = _figure(distance / before, ("ratio", k)) if before else None
        return [k, _figure(distance, ("distance", k)), _figure(ceiling(at, k), ("ceiling", k)), ratio]

    ahead = np.arange(_last_tick(at) + 1)
    series = [
        Series(ahead, [ceiling(at, k) for k in ahead], "bound γ^k × the first", role="dim"),
        Series(np.arange(len(at.state)), [sweep.distance for sweep in at.state], "max |V - W|", role="s1"),
    ]
    return Column(
        Row(_swept(at, "V", "V, from zeros"), _swept(at, "W", "W, from random numbers"), size=_map_height(at)),
        Row(
            Pane("distance", "Distance, log scale", _log_chart(at, series, "sweep k")),
            _by_sweep(at, "figures", "Each sweep", ["k", "distance", "bound", "ratio"], row),
        ),
    )


def worst_ratio(at: At) -> float:
    distances = [sweep.distance for sweep in at.state]
    return max((b / a for a, b in itertools.pairwise(distances) if a > 1e-9), default=0.0)


def contraction_caption(at: At) -> str:
    opening = "The same sweeps act on two different guesses. "
    if len(at.state) == 1:
        return f"{opening}Watch the largest gap between them: no sweep can leave more than γ times it."
    return (
        f"{opening}No sweep has left more than {worst_ratio(at):.3g} of the largest gap, and none can leave more "
        f"than γ = {at.run.problem.discount:g}."
    )


def _round(at: At) -> int:
    return min(len(at.state), len(at.run.problem.policies)) - 1


def race(at: At) -> Layout:
    problem, policies = at.run.problem, at.run.problem.policies[: _round(at) + 1]
    swept, solved = [sweep.error for sweep in at.state], [problem.error(policy.values) for policy in policies]

    def row(k: int) -> list[Any]:
        cells = [k, _figure(swept[k], ("error", "V", k))]
        if k >= len(policies):
            return [*cells, Cell(None, "done", "dim"), None]
        switched = int((policies[k].policy != policies[k - 1].policy).sum()) if k else None
        return [*cells, _figure(solved[k], ("error", "P", k)), switched]

    series = [
        Series(np.arange(len(swept)), swept, "value iteration"),
        Series(np.arange(len(solved)), solved, "policy iteration"),
    ]
    chosen = policies[-1].policy[:, None] == np.arange(len(MOVES))
    drawing = board(problem.world, policies[-1].values, chosen, ("P", _round(at)))
    return Column(
        Row(
            _swept(at, "V", f"Value iteration: sweep {len(swept) - 1}"),
            Pane("P", f"Policy iteration: round {_round(at)}", drawing),
            size=_map_height(at),
        ),
        Row(
            Pane("errors", "Largest error, log scale", _log_chart(at, series, "sweep or round")),
            _by_sweep(at, "figures", "Errors, and moves switched", ["k", "value", "policy", "switched"], row),
        ),
    )


def race_caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            "Policy iteration solves for its policy's exact values, then switches each square to its best move. A "
            "round costs more than a sweep, but few are needed."
        )
    tolerance = at.run.settings.tolerance
    sweeps = next(k for k, sweep in enumerate(at.state) if k and sweep.error_bound <= tolerance)
    return (
        f"Policy iteration was exact after {_round(at)} rounds ({_round(at) + 1} linear solves). Value iteration was "
        f"sure to be within {tolerance:g} after {sweeps} cheap sweeps."
    )
