"""One agent learning one game: the picture, its policy, its curve and its rules."""

from functools import lru_cache
from typing import Any

import numpy as np

from inferlab.core.control.learners import Learner
from inferlab.core.control.updates import scheduled
from inferlab.core.control.worlds.finite import FiniteWorld
from inferlab.core.experiments.arcade import Play, method_of
from inferlab.tui.figures import (
    Chart,
    Column,
    Drawing,
    Explanation,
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
from inferlab.tui.labs.arcade.games import GAMES, Game, episode
from inferlab.tui.widgets.canvas import Canvas

At = Scene[Play, Learner]
NAMES = {"sarsa": "SARSA", "q-learning": "Q-learning", "monte-carlo": "Monte Carlo"}
_AHEAD = {"sarsa": "Q of the next move", "q-learning": "best Q next", "monte-carlo": "the return from then on"}


def return_range(world: FiniteWorld) -> Range:
    """From random play, unless that is too dismal to share an axis with good play, to a little above the best."""
    low = max(world.aimless, world.optimum - 10 * max(abs(world.optimum), 1))
    return low - (world.optimum - low) / 20, world.optimum + (world.optimum - low) / 10


def _here(at: At) -> int:
    return int(at.state.memory.features[at.state.tally["t"], 0])


def _world(at: At, **placing: Any) -> Pane:
    game, tally = GAMES[at.run.settings.world], at.state.tally
    drawing = Drawing(lambda canvas: game.paint(canvas, at.state), size=(24, 6))
    return Pane("world", f"{game.title}, episode {tally['episodes'] + tally['playing']:,}", drawing, **placing)


def policy(at: At) -> Pane:
    learner, game = at.state, GAMES[at.run.settings.world]
    world, plan, here = learner.world, game.plan(episode(learner)[-1].state), _here(at)

    def key(row: int, column: int) -> Key | None:
        state = world.index.get(plan.state(row, column))
        return None if state is None or world.table.ends[state] else ("best", state)

    def paint(canvas: Canvas) -> None:
        left, top = max(map(len, plan.rows)) + any(plan.rows), int(any(plan.columns))
        across = min(max((canvas.width - left) // columns, 1), 8)
        down = 2 if across >= 4 and canvas.height - top >= 2 * rows else 1
        left += max(canvas.width - left - across * columns, 0) // 2
        top += max(canvas.height - top - down * rows, 0) // 2
        canvas.put(left, top - 1, "".join(name.center(across) for name in plan.columns), "dim")
        for row, name in enumerate(plan.rows):
            canvas.put_right(left - 1, top + row * down, name, "dim")
            for column in range(columns):
                x, y, (text, role, worth) = left + column * across, top + row * down, square(row, column, across)
                canvas.put(x, y, text.center(across), canvas.mark(x, y, across, (row, column), key(row, column), role))
                if down > 1:
                    canvas.put(x, y + 1, worth.center(across), "dim")

    def square(row: int, column: int, across: int) -> tuple[str, str, str]:
        """Its symbol, that symbol's role, and the line beneath."""
        if (place := key(row, column)) is None:
            scenery = plan.scenery(row, column)
            return (scenery * across, "dim", scenery * across) if scenery == "░" else (scenery, "warn", "")
        values = learner.action_values(place[1])
        symbol = "·" if values.min() == values.max() else game.symbols[values.argmax()]
        role = "s1 bold reverse" if place[1] == here else "s2 bold" * (symbol == "H")
        return symbol, role, f"{values.max():z.{int(across > 4 and abs(values.max()) < 10)}f}"

    rows, columns = len(plan.rows), len(plan.columns)
    return Pane("policy", plan.title, Drawing(paint, (rows, columns), key, (24, rows + any(plan.columns))))


def curve(at: At) -> Pane:
    world, (low, high) = at.state.world, return_range(at.state.world)
    learners = [(at.state, "s0")]
    if at.previous and at.previous[1].world is world:
        learners.insert(0, (at.previous[1], "dim"))
    series = [Series(one.curve[0], np.clip(one.curve[1], low, high), role=role) for one, role in learners]
    rules = [Rule("y", world.optimum, "best possible"), Rule("y", world.aimless, "random")]
    chart = Chart(series, "episode", x_range=(0, at.state.episodes), y_range=(low, high), rules=rules)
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


def _status(at: At) -> Pane:
    learner, game, tally, here = at.state, GAMES[at.run.settings.world], at.state.tally, _here(at)
    names = [f"{name} " for name in learner.world.actions] if game.symbols.isalpha() else list(game.symbols)
    values: list[str | Span] = ["Q "]
    for action, value in enumerate(learner.action_values(here)):
        chosen = tally["playing"] and action == learner.memory.actions[tally["t"]]
        values += [
            Span(f"{names[action]}{number(round(value, 2), 3)}", "bold" * bool(chosen), ("Q", here, action)),
            " ",
        ]
    lines: list[Line] = [
        "  ".join(f"{name} {value:.2g}" for name, value in _present(at).items()),
        f"return so far {number(tally['score'], 3)}",
        values if not learner.world.table.ends[here] else "The episode is over.",
    ]
    if update := _update(at):
        lines.append(
            [f"last update {number(tally['before'], 3)} → ", Span(number(update.value, 3), "accent", _updated(at))]
        )
    return Pane("status", NAMES[at.run.settings.algorithm], Text(lines), size=4)


def playing(at: At) -> Layout:
    return Row(Column(_world(at), curve(at)), Column(policy(at), _status(at), size=max(35, at.width * 2 // 5)))


def caption(at: At) -> str:
    goal = GAMES[at.run.settings.world].goal
    if not at.state.done:
        return f"{goal} Press f to skip ahead, or + to speed up, and watch it improve."
    return f"Trained: it no longer explores or learns. {standing(at.state)} Press w for the next game."


def standing(learner: Learner) -> str:
    world = learner.world
    return (
        f"Its policy earns {learner.greedy_return():.3g} an episode; the best earns {world.optimum:.3g}, and random "
        f"play {number(world.aimless, 3)}."
    )


def described(game: Game, world: FiniteWorld) -> dict[str, str]:
    live = int((~world.table.ends).sum())
    return {
        "States": f"{game.states} That makes {live:,} states.",
        "Actions": game.actions,
        "Rewards": game.rewards,
        "Q": f"A table of {live * len(world.actions):,} numbers. {game.quicker}",
    }


def rules(at: At) -> Layout:
    parts = described(GAMES[at.run.settings.world], at.state.world)
    lines: list[Line] = [
        line for name, text in parts.items() for line in ([Span(f"{name}. ", "accent bold"), Span(text)], [])
    ]
    return Row(Column(_world(at), _status(at), size=35), Pane("rules", "The rules", Text(lines[:-1])))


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
        "curve": learner.curve[1],
        "lookahead": _lookahead(world, at.run.settings.discount),
        "update": update | {"after": learner.memory.weights[tally["feature"], tally["action"]]},
    }
