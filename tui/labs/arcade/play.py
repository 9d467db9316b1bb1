"""One agent learning one game: the picture, its policy and its curve."""

from functools import lru_cache
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.control.learners import TITLES, Learner
from inferlab.core.control.updates import scheduled
from inferlab.core.control.worlds.finite import FiniteWorld
from inferlab.core.experiments.arcade import Play, coarse_curve, method_of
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
    Range,
    Row,
    Rule,
    Series,
    Span,
    Term,
    Text,
    joined,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.arcade.games import GAMES, episode
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.chart import round_up
from inferlab.tui.widgets.grid import bar

At = Scene[Play, Learner]
_AHEAD = {"sarsa": "Q of the next move", "q-learning": "best Q next", "monte-carlo": "the return from then on"}


def return_range(world: FiniteWorld, *curves: Floats) -> Range:
    """Room for random play, the best play and the curves, but not for what is too dismal to share an axis with them."""
    heights = np.concatenate([[world.aimless, world.optimum], *curves])
    low, high = max(float(heights.min()), world.optimum - 10 * max(abs(world.optimum), 1)), float(heights.max())
    return low - (high - low) / 20, high + (high - low) / 10


def present_state(at: At) -> int:
    return int(at.state.memory.features[at.state.tally["t"], 0])


def world_pane(at: At) -> Pane:
    game, tally = GAMES[at.run.settings.world], at.state.tally
    drawing = Drawing(lambda canvas: game.paint(canvas, at.state), size=(24, 6))
    return Pane("world", f"{game.title}, episode {tally['episodes'] + tally['playing']:,}", drawing)


def policy(at: At) -> Pane:
    learner, game = at.state, GAMES[at.run.settings.world]
    world, plan, here = learner.world, game.plan(episode(learner)[-1].state), present_state(at)

    def key(row: int, column: int) -> Key | None:
        state = world.index.get(plan.state(row, column))
        return None if state is None or world.table.ends[state] else ("best", state)

    def paint(canvas: Canvas) -> None:
        left, top = max(map(len, plan.rows)) + any(plan.rows), int(any(plan.columns))
        across = min(max((canvas.width - left) // columns, 1), 8)
        down = min(max((canvas.height - top) // rows, 1), 3) if across >= 4 else 1
        left += max(canvas.width - left - across * columns, 0) // 2
        top += max(canvas.height - top - down * rows, 0) // 2
        canvas.put(left, top - 1, "".join(name.center(across) for name in plan.columns), "dim")
        for row, name in enumerate(plan.rows):
            canvas.put_right(left - 1, top + row * down, name, "dim")
            for column in range(columns):
                x, y, (text, role, worth) = left + column * across, top + row * down, square(row, column, across)
                canvas.put(x, y, text.center(across), canvas.mark(x, y, across, (row, column), key(row, column), role))
                for line in range(1, down if "░" in text else min(down, 2)):
                    canvas.put(x, y + line, worth.center(across), "frame" if "░" in text else "dim")

    def square(row: int, column: int, across: int) -> tuple[str, str, str]:
        """Its symbol, that symbol's role, and the line beneath."""
        if (place := key(row, column)) is None:
            scenery = plan.scenery(row, column)
            return (scenery * across, "frame", scenery * across) if scenery == "░" else (scenery, "warn", "")
        values = learner.action_values(place[1])
        symbol = "·" if values.min() == values.max() else game.symbols[values.argmax()]
        role = "s1 bold reverse" if place[1] == here else "s2 bold" if symbol == "H" else ""
        return symbol, role, f"{values.max():z.{int(across > 4 and abs(values.max()) < 10)}f}"

    rows, columns = len(plan.rows), len(plan.columns)
    return Pane("policy", plan.title, Drawing(paint, (rows, columns), key, (24, rows + any(plan.columns))))


def curve(at: At) -> Pane:
    """The axis grows with the training, so that the first few episodes show too."""
    world = at.state.world
    span = min(round_up(max(at.state.tally["episodes"], 20)), at.state.episodes)
    learners = [(at.state, "s0")]
    if at.previous and at.previous[1].world is world:
        learners.insert(0, (at.previous[1], "dim"))
    curves = {role: coarse_curve(learner, span) for learner, role in learners}
    low, high = return_range(world, *(returns[episodes <= span] for episodes, returns in curves.values()))
    series = [Series(episodes, np.clip(returns, low, high), role=role) for role, (episodes, returns) in curves.items()]
    rules = [Rule("y", world.optimum, "best possible"), Rule("y", world.aimless, "random")]
    chart = Chart(series, "episode", x_range=(0, span), y_range=(low, high), rules=rules)
    return Pane("curve", "Training return (simulated)", chart)


def _present(at: At) -> dict[str, float]:
    """The parameters as they stand in this episode."""
    method, count = method_of(at.run.settings), at.state.tally["episodes"]
    method = method.greedy if at.state.done else method
    return {
        "α": scheduled(method.step_size, method.step_size_half_life, count),
        "γ": method.discount,
        "ε": scheduled(method.exploration, method.exploration_half_life, count),
    }


def _action_line(at: At) -> Line:
    learner, game, here = at.state, GAMES[at.run.settings.world], present_state(at)
    if learner.world.table.ends[here]:
        return "The episode is over."
    names = [f"{name} " for name in learner.world.actions] if game.symbols.isalpha() else list(game.symbols)
    chosen = learner.memory.actions[learner.tally["t"]] if learner.tally["playing"] else None
    line: list[str | Span] = ["Q"]
    for action, value in enumerate(learner.action_values(here)):
        role = "bold" if action == chosen else ""
        line += [" ", Span(f"{names[action]}{number(round(value, 2), 3)}", role, ("Q", here, action))]
    return line


def status(at: At, with_actions: bool = True) -> Pane:
    tally = at.state.tally
    lines: list[Line] = [
        "  ".join(f"{name} {value:.2g}" for name, value in _present(at).items()),
        f"return so far {number(tally['score'], 3)}",
    ]
    if with_actions:
        lines.append(_action_line(at))
    if update := _update(at):
        after = Span(number(update.value, 3), "accent", _updated(at))
        lines.append([f"last update {number(tally['before'], 3)} → ", after])
    return Pane("status", TITLES[at.run.settings.algorithm], Text(lines), size=4 if with_actions else 3)


def _choice(at: At) -> Pane:
    """How ε-greedy shares out the chances in the present state."""
    world, here, title = at.state.world, present_state(at), "Choosing a move, ε-greedily"
    if world.table.ends[here]:
        return Pane("choice", title, Text(["The episode is over."]))
    values, exploration = at.state.action_values(here), _present(at)["ε"]
    best = values == values.max()
    chances = exploration / len(values) + (1 - exploration) * best / best.sum()
    rows = [
        [
            name,
            Cell(values[action], f"{values[action]:z.3f}", "bold" if best[action] else "", ("Q", here, action)),
            Cell(chances[action], f"{chances[action]:.1%}".rjust(6)),
            Cell(bar(chances[action], 14, "block").ljust(14), role="s0"),
        ]
        for action, name in enumerate(world.actions)
    ]
    return Pane("choice", title, Grid(["move", "Q", "chance", ""], rows))


def playing(at: At) -> Layout:
    side = max(35, at.width * 2 // 5)
    if at.height < 28:
        return Row(Column(world_pane(at), curve(at)), Column(policy(at), status(at), size=side))
    below = Row(curve(at), Column(status(at, with_actions=False), _choice(at), size=side), size=at.height - 19)
    return Column(Row(world_pane(at), Row(policy(at), size=side)), below)


def caption(at: At) -> str:
    goal = GAMES[at.run.settings.world].goal
    if not at.state.done:
        return f"{goal} Press f to skip ahead, or + to speed up, and watch it improve."
    return f"Trained: it no longer explores or learns. {standing(at.state)} Press w for the next world."


def standing(learner: Learner) -> str:
    world = learner.world
    return (
        f"Its policy earns {learner.greedy_return():.3g} an episode; the best earns {world.optimum:.3g}, and random "
        f"play {number(world.aimless, 3)}."
    )


def _updated(at: At) -> Key:
    return "Q", int(at.state.tally["feature"]), int(at.state.tally["action"])


def _update(at: At) -> Explanation | None:
    """The latest change to Q, if there has been one."""
    tally, algorithm = at.state.tally, at.run.settings.algorithm
    if not tally["step_size"]:
        return None
    before, name = Term("old Q", tally["before"]), at.state.world.actions[tally["action"]]
    parts: list[str | Term] = [
        before,
        " + ",
        Term("α", tally["step_size"]),
        " × (",
        Term("reward", tally["reward"]),
        " + ",
    ]
    parts += [Term("γ", tally["discount"]), " × ", Term(_AHEAD[algorithm], tally["ahead"]), " - ", before, ")"]
    meaning = f"The latest update: Q moved part of the way towards what this move ({name}) turned out to be worth."
    value = at.state.memory.weights[tally["feature"], tally["action"]]
    return Explanation(f"Q[{name}]", value, meaning, f"Q + α × (reward + γ × {_AHEAD[algorithm]} - Q)", parts)


def explain(at: At, key: Key) -> Explanation:
    world, weights = at.state.world, at.state.memory.weights
    match key:
        case ("best", int(state)):
            terms = [Term(name, weights[state, n], ("Q", state, n)) for n, name in enumerate(world.actions)]
            meaning = "The greedy policy takes the action whose Q is largest. Ties are broken at random."
            parts = ["max(", *joined(", ", terms), ")"]
            return Explanation("V", weights[state].max(), meaning, "V = max Q[action]", parts)
        case ("Q", int(state), int(action)):
            if key == _updated(at) and (update := _update(at)):
                return update
            meaning = "The discounted return expected after this action: the first guess, moved by each update since."
            return Explanation(f"Q[{world.actions[action]}]", weights[state, action], meaning)
    raise KeyError(key)


@lru_cache(maxsize=1)
def _lookahead(world: FiniteWorld, discount: float) -> dict[str, Any]:
    """Dynamic programming's backup of the first action in the first state."""
    solution = world.mdp.value_iteration(min(discount, 0.999))
    targets, chances = zip(*world.mdp.successors(0, 0), strict=True)
    ahead = {"chances": chances, "V": solution.values[list(targets)]}
    return ahead | {"reward": world.mdp.reward[0, 0], "Q": solution.action_values[0, 0]}


def values(at: At) -> dict[str, Any]:
    learner, world, tally = at.state, at.state.world, at.state.tally
    update = {name: tally[name] for name in ("before", "reward", "ahead", "step_size")}
    return {
        "episode": tally["episodes"],
        "trained": learner.done,
        "states": int((~world.table.ends).sum()),
        "actions": len(world.actions),
        "outcomes": len(world.listed),
        "steps": tally["ticks"] - tally["episodes"] - tally["playing"],
        "rewards": [outcome.reward for outcome in episode(learner)[1:]],
        "score": tally["score"],
        "optimum": world.optimum,
        "random": world.aimless,
        "greedy": learner.greedy_return(),
        "curve": coarse_curve(learner, learner.episodes)[1],
        "lookahead": _lookahead(world, at.run.settings.discount),
        "update": update | {"after": learner.memory.weights[tally["feature"], tally["action"]]},
    }
