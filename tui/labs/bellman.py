"""The `bellman` lab: value iteration on an editable grid, its contraction, and policy iteration."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from inferlab.core.arrays import Bools, Floats
from inferlab.core.control import mdp
from inferlab.core.control.worlds.finite import COMPASS
from inferlab.core.control.worlds.grid import EXITS, TEXTBOOK, GridWorld
from inferlab.core.errors import InputError
from inferlab.core.experiments.bellman import Contraction, History, Race, Settings, Sweeps
from inferlab.tui.figures import (
    Chart,
    Column,
    Drawing,
    Explanation,
    Key,
    Layout,
    Line,
    Pane,
    Row,
    Section,
    Series,
    Span,
    Term,
    Text,
    joined,
    number,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.session import Session
from inferlab.tui.widgets.canvas import Canvas, window
from inferlab.tui.widgets.chart import round_up

At = Scene[Sweeps, History]
_ARROWS, _MOVES = "↑→↓←", tuple(COMPASS)


def _short(value: float, room: int) -> str:
    """As many decimals as fit, up to three, with no leading zero where room is short."""
    texts = (f"{value:z.{places}f}" for places in (3, 2, 1, 0))
    texts = (text.replace("0.", ".", 1) if room < 6 and abs(value) < 1 else text for text in texts)
    return next((text for text in texts if len(text) <= room), "big" if value > 0 else "low")


def _map(world: GridWorld, values: Floats, best: Bools, name: Key, moves_first: bool = True) -> Drawing:
    """Each square's value and best move, or one of them where room is short. Its key is `name` and the state."""
    rows, columns = world.shape

    def paint(canvas: Canvas) -> None:
        across, down = min(max(canvas.width // columns, 4), 11), min(max(canvas.height // rows, 1), 3)
        seen_rows = window(canvas.cursor[0], rows, canvas.height // down)
        seen_columns = window(canvas.cursor[1], columns, canvas.width // across)
        left, top = (canvas.width - across * len(seen_columns)) // 2, (canvas.height - down * len(seen_rows)) // 2
        lit = {key[-1] for key in canvas.lit if key[0] == name[0]}
        for y, row in enumerate(seen_rows):
            for x, column in enumerate(seen_columns):
                state, corner = world.state((row, column)), (left + x * across, top + y * down)
                lines, role = _square(world.marks[state], values[state], best[state], (across, down), moves_first)
                role = canvas.mark(*corner, across, (row, column), None, role + " lit" * (state in lit), down)
                for line, text in enumerate(lines):
                    padded = text.center(across) if "cursor" in role else text
                    canvas.put(corner[0] + (across - len(padded)) // 2, corner[1] + line, padded, role)
        canvas.more = "↑↓" * (len(seen_rows) < rows) + "←→" * (len(seen_columns) < columns)

    def key(row: int, column: int) -> Key:
        return *name, world.state((row, column))

    return Drawing(paint, world.shape, key, (min(4 * columns, 36), min(rows, 5)))


def _square(mark: str, value: float, best: Bools, room: tuple[int, int], moves_first: bool) -> tuple[list[str], str]:
    across, down = room
    if mark == "#":
        return ["░" * across] * down, "frame"
    role = "good" if value > 0 else "bad" if value < 0 else "dim"
    if mark in EXITS:
        note, role = "prize" if mark == "+" else "pit", "good bold" if mark == "+" else "bad bold"
        if down == 1 or across < 6:
            return [f"[{EXITS[mark]:+.0f}]"] + [""] * (down - 1), role
    else:
        note = "·" if best.all() else "".join(np.array(list(_ARROWS))[best])
    if down == 1 and across < 6:
        return [note[0] if moves_first else _short(value, across - 1)], role
    if down == 1:
        return [_short(value, across - 2) + note[0]], role
    return [_short(value, across - 1), note, ""][:down], role


def _swept(at: At, which: str, title: str) -> Pane:
    backup, world = getattr(at.state[-1], "first" if which == "V" else "second"), at.run.problem.world
    best, name = mdp.best_actions(backup.action_values), (which, len(at.state) - 1)
    drawing = _map(world, backup.values, best, name, moves_first=not isinstance(at.run, Contraction))
    return Pane(which, title, drawing)


def _log_chart(series: list[Series], x_label: str, count: int, tolerance: float) -> Chart:
    """Errors far below the tolerance are drawn along the floor."""
    series = [dataclasses.replace(one, y=np.maximum(one.y, tolerance / 10)) for one in series]
    decades = np.log10(np.concatenate([[1], *(np.ravel(one.y) for one in series)]))
    y_range = 10.0 ** math.floor(min(decades.min(), -1) + 1e-9), 10.0 ** math.ceil(decades.max())
    return Chart(series, x_label, x_range=(0, round_up(max(count, 20))), y_range=y_range, log_y=True)


def _values_view(at: At) -> Layout:
    last, settings = at.state[-1], at.run.settings
    rules = (
        f"A move veers left or right {settings.slip:.0%} of the time each. Floor pays {settings.step_reward:g}; a "
        f"prize or pit ends the game. γ = {settings.discount:g}."
    )
    progress: list[str | Span] = [" No sweep yet."]
    if len(at.state) > 1:
        progress = [" Error at most ", Span(number(last.error_bound, 3), "accent", ("bound",))]
        progress.append(f"; really {number(last.problem.error(last.first.values), 3)}.")
    return Column(
        _swept(at, "V", f"Values and best moves at sweep {len(at.state) - 1}"),
        Pane("rules", "Rules", Text([[rules, *progress]]), size=2),
    )


def _values_caption(at: At) -> str:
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


def _ceiling(at: At, sweeps: int) -> float:
    return at.state[0].distance * at.run.problem.discount**sweeps


def _contraction_view(at: At) -> Layout:
    count, last = len(at.state), at.state[-1]
    ahead = np.arange(round_up(max(count, 20)) + 1)
    series = [
        Series(ahead, [_ceiling(at, k) for k in ahead], "bound γ^k × the first", role="dim"),
        Series(np.arange(count), [sweep.distance for sweep in at.state], "max |V - W|", role="s1"),
    ]
    figures: list[Line] = [
        ["distance ", Span(number(last.distance, 3), "s1", ("distance",))],
        ["bound    ", Span(number(_ceiling(at, count - 1), 3), key=("ceiling",))],
    ]
    if count > 1 and at.state[-2].distance:
        figures.append(["ratio    ", Span(number(last.distance / at.state[-2].distance, 3), key=("ratio",))])
    chart = _log_chart(series, "sweeps k", count, at.run.settings.tolerance)
    return Column(
        Row(_swept(at, "V", "V, from zeros"), _swept(at, "W", "W, from random numbers"), size=_map_height(at)),
        Row(Pane("distance", "Distance, log scale", chart), Pane("figures", "Now", Text(figures), size=18)),
    )


def _worst_ratio(at: At) -> float:
    distances = [sweep.distance for sweep in at.state]
    return max((b / a for a, b in itertools.pairwise(distances) if a > 1e-9), default=0.0)


def _contraction_caption(at: At) -> str:
    opening = "The same sweeps act on two different guesses. "
    if len(at.state) == 1:
        return f"{opening}Watch the largest gap between them: no sweep can leave more than γ times it."
    return (
        f"{opening}No sweep has left more than {_worst_ratio(at):.3g} of the largest gap, and none can leave more "
        f"than γ = {at.run.problem.discount:g}."
    )


def _round(at: At) -> int:
    return min(len(at.state), len(at.run.problem.policies)) - 1


def _race_view(at: At) -> Layout:
    problem, count = at.run.problem, len(at.state)
    policies = problem.policies[: _round(at) + 1]
    series = [
        Series(np.arange(len(run)), [problem.error(one.values) for one in run], label)
        for label, run in (("value iteration", [sweep.first for sweep in at.state]), ("policy iteration", policies))
    ]
    chosen = policies[-1].policy[:, None] == np.arange(len(_MOVES))
    drawing = _map(problem.world, policies[-1].values, chosen, ("P", _round(at)))
    return Column(
        Row(
            _swept(at, "V", f"Value iteration: sweep {count - 1}"),
            Pane("P", f"Policy iteration: round {_round(at)}", drawing),
            size=_map_height(at),
        ),
        Pane("errors", "Largest error, log scale", _log_chart(series, "steps", count, at.run.settings.tolerance)),
    )


def _race_caption(at: At) -> str:
    if not at.run.finished(at.state):
        return (
            "Policy iteration solves for its policy's exact values, then switches each square to its best move. A "
            "round costs more than a sweep, but few are needed."
        )
    return (
        f"Policy iteration was exact after {_round(at)} rounds ({_round(at) + 1} linear solves). Value iteration "
        "was within "
        f"{at.run.settings.tolerance:g} after {_sweeps_needed(at)} cheap sweeps."
    )


def _sweeps_needed(at: At) -> int:
    return next(k for k, sweep in enumerate(at.state) if k and sweep.error_bound <= at.run.settings.tolerance)


def _name(world: GridWorld, vector: str, state: int) -> str:
    row, column = divmod(state, world.shape[1])
    return f"{vector}[end]" if row == world.shape[0] else f"{vector}[{row + 1},{column + 1}]"


def _explain(at: At, key: Key) -> Explanation:
    last, discount = at.state[-1], Term("γ", at.state[-1].problem.discount)
    match key:
        case ("bound",):
            meaning = "Later sweeps can change a value by at most γ, γ², ... times this sweep's largest change."
            parts: list[str | Term] = [discount, " / (1 - ", discount, ") × ", Term("change", last.first.change)]
            return Explanation("error bound", last.error_bound, meaning, "γ / (1 - γ) × change", parts)
        case ("distance",):
            state = int(np.abs(last.first.values - last.second.values).argmax())
            first, second = (_term(at, vector, len(at.state) - 1, state) for vector in "VW")
            meaning = "The max-norm: the gap on the square where it is largest."
            return Explanation("distance", last.distance, meaning, "max |V - W|", ["abs(", first, " - ", second, ")"])
        case ("ceiling",):
            parts = [discount, " ^ ", Term("k", len(at.state) - 1), " × ", Term("first distance", at.state[0].distance)]
            meaning = "Each sweep leaves at most γ of the distance."
            return Explanation("bound", _ceiling(at, len(at.state) - 1), meaning, "γ^k × first distance", parts)
        case ("ratio",):
            now, before = Term("distance", last.distance, ("distance",)), Term("before", at.state[-2].distance)
            meaning = "It is below γ when some moves lead to an exit, where V and W already agree."
            return Explanation("ratio", now.value / before.value, meaning, "distance / before", [now, " / ", before])
        case (str(vector), int(k), int(state)):
            return _backup(at, vector, k, state)
        case ("move", str(vector), int(k), int(state), int(action)):
            parts, value = _expectation(at, vector, k, state, action)
            meaning = f"The value to expect next after trying to go {_MOVES[action]}. A wall leaves you where you are."
            return Explanation(_MOVES[action], value, meaning, "Σ chance × value before this sweep", parts)
    raise KeyError(key)


def _term(at: At, vector: str, k: int, state: int) -> Term:
    source = at.run.problem.policies[k] if vector == "P" else at.state[k].first if vector == "V" else at.state[k].second
    return Term(_name(at.run.problem.world, vector.replace("P", "V"), state), source.values[state], (vector, k, state))


def _expectation(at: At, vector: str, k: int, state: int, action: int) -> tuple[list[str | Term], float]:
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
        parts += [" × (", *_expectation(at, vector, k, state, action)[0], ")"]
        meaning = (
            f"This policy goes {_MOVES[action]} here. One such equation a square is solved for all values at once."
        )
        return Explanation(term.name, term.value, meaning, "V = R + γ × Σ chance × V[next]", parts)
    moves = [
        Term(move, _expectation(at, vector, k, state, action)[1], ("move", vector, k, state, action))
        for action, move in enumerate(_MOVES)
    ]
    meaning = f"Sweep {k}: this square's reward, plus γ times the best expected value of the sweep before."
    parts += [" × max(", *joined(", ", moves), ")"]
    return Explanation(term.name, term.value, meaning, "R + γ × max(up, right, down, left)", parts)


def _values(at: At) -> dict[str, Any]:
    last, problem = at.state[-1], at.run.problem
    before = at.state[max(len(at.state) - 2, 0)]

    def laid_out(vector: Any) -> Any:
        return np.reshape(vector[:-1], (*problem.world.shape, *np.shape(vector)[1:]))

    return {
        "V": laid_out(last.first.values),
        "W": laid_out(last.second.values),
        "V_before": laid_out(before.first.values),
        "W_before": laid_out(before.second.values),
        "QV": laid_out(last.first.action_values),
        "QW": laid_out(last.second.action_values),
        "optimum": laid_out(problem.optimum),
        "best_move": laid_out([_MOVES[action] for action in problem.policies[-1].policy]),
        "change": last.first.change,
        "error": problem.error(last.first.values),
        "distances": [sweep.distance for sweep in at.state],
        "rounds": len(problem.policies) - 1,
    }


def _edit(mark: str) -> Callable[[At], Change]:
    def act(at: At) -> Change:
        if at.focus not in ("V", "W", "P"):
            raise InputError("the cursor is not on the map; Tab moves it there")
        world, (row, column) = at.run.problem.world, at.cursor(at.focus)
        return Change(
            settings={"layout": world.edited((row, column), "." if world.rows[row][column] == mark else mark)}
        )

    return act


def _report(session: Session) -> Iterator[Section]:
    at, both = session.finish("values"), session.finish("contraction")
    last = at.state[-1]
    yield session.section(
        "values",
        f"After {len(at.state) - 1} sweeps the largest change was {last.first.change:.3g}, so no value is further than "
        f"{last.error_bound:.3g} from the optimum. Against policy iteration's exact values, the largest error is "
        f"{last.problem.error(last.first.values):.3g}.",
    )
    yield session.section(
        "contraction",
        f"Two vectors began {both.state[0].distance:.4g} apart in the max-norm, and were {both.state[-1].distance:.3g} "
        f"apart after {len(both.state) - 1} sweeps; the bound γ^k allows "
        f"{_ceiling(both, len(both.state) - 1):.3g}. The "
        f"largest ratio of one distance to the one before was {_worst_ratio(both):.4g}, with γ = "
        f"{session.settings.discount:g}.\n\nTwo fixed points at distance d would stay at distance d, yet a sweep "
        "leaves at most γd. So d = 0: there is only one.",
    )
    yield session.section("policy")


_ACTIONS = (
    Action("wall", "w", "wall", "Put a wall at the cursor, or take it away", _edit("#")),
    Action("prize", "p", "prize", "Put a prize at the cursor, or take it away", _edit("+")),
    Action("pit", "x", "pit", "Put a pit at the cursor, or take it away", _edit("-")),
    Action("discount", "d", "", "Change the discount γ", edits="discount"),
    Action("cost", "c", "", "Change the reward on floor squares", edits="step_reward"),
)


def _timeline(run: type[Sweeps]) -> Timeline:
    speeds = (1, 3, 10, 30, FLAT_OUT)
    return Timeline(run, "sweep", speeds=speeds, speed=3, values=_values, explain=_explain, actions=_ACTIONS)


LAB = Lab(
    "bellman",
    Settings(),
    (
        View("values", "Value iteration", _timeline(Sweeps), _values_view, _values_caption),
        View("contraction", "The contraction", _timeline(Contraction), _contraction_view, _contraction_caption),
        View("policy", "Value against policy iteration", _timeline(Race), _race_view, _race_caption),
    ),
    "The value of a square is the discounted reward to expect from it, playing as well as possible. The Bellman update "
    "sets each value to the square's reward plus γ times the best expected value one move on. Repeating it from any "
    "start closes in on the one set of values that it leaves unchanged. V[2,3] is the value in row 2, column 3.",
    presets={"textbook": {"layout": TEXTBOOK}},
    report=_report,
)
