"""The `bellman` lab: value iteration on an editable grid, its contraction, and policy iteration."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from inferlab.core.control.worlds.grid import TEXTBOOK
from inferlab.core.errors import InputError
from inferlab.core.experiments.bellman import Contraction, Race, Settings, Sweeps
from inferlab.tui.figures import (
    Section,
)
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.bellman import views
from inferlab.tui.labs.bellman.explain import MOVES, At, ceiling, explain
from inferlab.tui.session import Session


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
        "best_move": laid_out([MOVES[action] for action in problem.policies[-1].policy]),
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
        toggled = "." if world.rows[row][column] == mark else mark
        return Change(settings={"layout": world.edited((row, column), toggled)})

    return act


def _report(session: Session) -> Iterator[Section]:
    at, both = session.finish("values"), session.finish("contraction")
    last = at.state[-1]
    yield session.section(
        "values",
        f"After {len(at.state) - 1} sweeps the largest change was {last.first.change:.3g}, so no value is further than "
        f"{last.error_bound:.3g} from the optimum. Against policy iteration's exact values, the largest error is "
        f"{last.error:.3g}.",
    )
    yield session.section(
        "contraction",
        f"Two vectors began {both.state[0].distance:.4g} apart in the max-norm, and were {both.state[-1].distance:.3g} "
        f"apart after {len(both.state) - 1} sweeps; the bound γ^k allows "
        f"{ceiling(both, len(both.state) - 1):.3g}. The "
        f"largest ratio of one distance to the one before was {views.worst_ratio(both):.4g}, with γ = "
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
    return Timeline(run, "sweep", speeds=speeds, speed=3, values=_values, explain=explain, actions=_ACTIONS)


LAB = Lab(
    "bellman",
    Settings(),
    (
        View("values", "Value iteration", _timeline(Sweeps), views.values, views.values_caption),
        View("contraction", "The contraction", _timeline(Contraction), views.contraction, views.contraction_caption),
        View("policy", "Value against policy iteration", _timeline(Race), views.race, views.race_caption),
    ),
    "The value of a square is the discounted reward to expect from it, playing as well as possible. The Bellman update "
    "sets each value to the square's reward plus γ times the best expected value one move on. Repeating it from any "
    "start closes in on the one set of values that it leaves unchanged. V[2,3] is the value in row 2, column 3.",
    presets={"textbook": {"layout": TEXTBOOK}},
    report=_report,
)
