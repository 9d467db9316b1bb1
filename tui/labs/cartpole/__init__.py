"""The `cartpole` lab: learning a model from failures, and balancing with it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.control import mdp
from inferlab.core.control.model_based import Boxes, Linear
from inferlab.core.control.worlds.cartpole import FAILED, SECONDS, CartPole
from inferlab.core.errors import InputError
from inferlab.core.experiments.cartpole import (
    EXAM_CAP,
    EXAM_TRIALS,
    LEARNERS,
    LONGEST,
    ByHand,
    Holding,
    Learning,
    Seeds,
    Settings,
)
from inferlab.core.io.wording import counted
from inferlab.tui.figures import Section, number
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Scene, Timeline, View
from inferlab.tui.labs.cartpole import plan, seeds, views
from inferlab.tui.labs.cartpole.plan import At
from inferlab.tui.labs.cartpole.views import WINDOW
from inferlab.tui.session import Session

_SKIP = 25  # trials
_REAL_TIME = round(1 / SECONDS)


def _learning_caption(at: At) -> str:
    trials, agent = at.state, at.state.agent
    failures = counted(sum(trials.fell), "failure")
    if trials.stop_reason == "max_trials":
        return f"Stopped at the limit of {trials.max_trials} trials, after {failures}, without having converged."
    if isinstance(agent, Linear):
        if trials.stop_reason:
            return f"After {failures}, it lasted all {trials.cap:,} steps. Press 2 to shove it."
        if not agent.gain.any():
            return "It pushes at random, noting what each push does. After a failure it fits a line to all of that."
        return f"After {failures}, it steers by a linear model fitted to what it saw. Shove it with , and . or press f."
    if trials.stop_reason:
        return (
            f"Converged after {failures}: its model has stopped changing. The last trials averaged "
            f"{views.running_mean(trials.lengths)[-1]:,.0f} steps. Press 2 to shove it, or m for a quicker learner."
        )
    return (
        "It knows no physics. After each failure it counts which state led to which, and plans again. Press f to "
        "skip ahead or + to speed up, and watch the curve."
    )


def _holding_caption(at: Scene[Holding, Any]) -> str:
    failures = sum(at.run.training.fell)
    agent = f"The {at.run.settings.learner} agent, trained on {counted(failures, 'failure')}"
    if at.run.settings.learner == "boxes":
        return f"{agent}. Shove the pole with , or . and watch. It may well fall unaided: press m for a steadier agent."
    return f"{agent}. Shove the pole with , and . and see how much it can recover from. Press m for the other agent."


def _hand_caption(at: At) -> str:
    return (
        "You drive: the comma pushes left and the full stop right, until you change it. Keep the cart under the pole. "
        f"+ speeds up; real time is {_REAL_TIME} steps a second."
    )


def _values(at: At) -> dict[str, Any]:
    trials, agent = at.state, at.state.agent
    named = {
        "trials": len(trials.lengths),
        "failures": sum(trials.fell),
        "lengths": trials.lengths,
        "recent_mean": (views.running_mean(trials.lengths) or [0.0])[-1],
        "lean": math.degrees(trials.state[2]),
        "converged": trials.stop_reason == "converged",
    }
    if isinstance(agent, Boxes):
        row = int(agent.counts.sum(axis=1).argmax())
        targets = np.flatnonzero(agent.counts[row])
        busiest = {"state": row // 2 + 1, "push": CartPole.actions[row % 2], "counts": agent.counts[row, targets]}
        busiest |= {"next": targets + 1, "V": agent.solved.values[targets], "Q": agent.action_values.flat[row]}
        named |= {"busiest": busiest, "quiet": agent.quiet, "failure_value": agent.solved.values[FAILED]}
        named |= {"V": agent.solved.values, "failure_Q": agent.action_values[FAILED, 0]}
    else:  # the lesson still names these if the learner is changed in the middle of a step
        named |= {"busiest": {}, "V": np.full(FAILED + 1, math.nan), "failure_Q": math.nan, "failure_value": math.nan}
    return named | ({"gain": agent.gain, "model": agent.model} if isinstance(agent, Linear) else {})


def _shove(at: At, direction: int) -> Change:
    if at.state.stop_reason or at.state.over:
        raise InputError("this run is over; 2 shows the trained agent" if at.state.stop_reason else "the trial is over")
    return Change(at.run.shoved(at.state, direction))


def _skip(at: At) -> Change:
    if at.state.stop_reason:
        raise InputError("this run is over; r restarts it")
    return Change(at.state.copy().run(LONGEST // 10, _SKIP))


def _report(session: Session) -> Iterator[Section]:
    at, survey = session.finish("learn"), session.finish("seeds")
    trials, settings = at.state, session.settings
    means = views.running_mean(trials.lengths) or [trials.elapsed]
    ending = {"converged": "converged", "max_trials": "reached the limit on trials", None: "was still balancing"}
    yield Section(
        "Learning curve",
        f"In this simulation, with seed {settings.seed}, the {settings.learner} learner {ending[trials.stop_reason]} "
        f"after {sum(trials.fell)} failures and {trials.steps:,} steps. The mean length of the last {WINDOW} trials "
        f"or fewer is {means[-1]:,.0f} steps; the first trial lasted {means[0]:,.0f}.\n\n"
        f"The syllabus preset has no cap on a trial, so an agent that never fails never learns or stops. Here the cap "
        f"is {number(settings.cap) if settings.cap else 'off'}, and {trials.fell.count(False)} trials were cut "
        "short by it.",
        [views.curve(at), plan.values(at, 7), plan.pushes(at)],
    )
    stops = seeds.column(survey, "boxes", "stop_reason")
    quick = sum(one["linear"].stop_reason == "converged" and one["linear"].failures <= 5 for one in survey.state)
    yield session.section(
        "seeds",
        f"{session.caption('seeds')} Boxes converged on {stops.count('converged')} of {len(stops)} seeds. Linear "
        f"lasted a whole trial within 5 failures on {quick}.\n\nConverging means that the estimated model has stopped "
        f"changing, not that the pole stays up: holds is the median of {EXAM_TRIALS} further trials of at most "
        f"{EXAM_CAP:,} steps. Stopping value iteration at a change of {settings.tolerance:g} allows an error of "
        f"{mdp.error_bound(settings.tolerance, settings.discount):.3g} in the values, beside a reward of -1.",
    )


_WATCHING = (
    Action("shove_left", ",", "", "Shove the pole to the left", lambda at: _shove(at, -1)),
    Action("shove_right", ".", "shove", "Shove the pole to the right", lambda at: _shove(at, 1)),
    Action(
        "learner",
        "m",
        "learner",
        "Start again with the other learner",
        lambda at: Change(settings={"learner": LEARNERS[1 - LEARNERS.index(at.run.settings.learner)]}),
    ),
    Action(
        "slice",
        "c",
        "",
        "Show the values for the cart's next box",
        lambda at: Change(settings={"slice": (at.run.settings.slice + 1) % 9}),
    ),
)
_SPEEDS = (1, 10, _REAL_TIME, 250, 1000, 5000, FLAT_OUT)
LEARNING = Timeline(
    Learning,
    "step",
    speeds=_SPEEDS,
    speed=_REAL_TIME,
    values=_values,
    explain=plan.explain,
    actions=(Action("skip", "f", "skip", f"Skip ahead {_SKIP} trials", _skip), *_WATCHING),
    report_steps=LONGEST,
)
HOLDING = Timeline(
    Holding, "step", speeds=_SPEEDS, speed=_REAL_TIME, values=_values, explain=plan.explain, actions=_WATCHING
)
BY_HAND = Timeline(
    ByHand,
    "step",
    speeds=(2, 5, 10, 25, _REAL_TIME),
    speed=5,
    autoplay=False,
    values=_values,
    actions=[
        Action(side, key, side, f"Push {side} from now on", act)
        for side, key, act in (
            ("left", ",", lambda at: Change(at.run.steered(at.state, 0), play=True)),
            ("right", ".", lambda at: Change(at.run.steered(at.state, 1), play=True)),
        )
    ],
)
SEEDS = Timeline(Seeds, "seed", speeds=(1, 10, FLAT_OUT), speed=10, values=seeds.values)

LAB = Lab(
    "cartpole",
    Settings(),
    (
        View("learn", "Learning to balance", LEARNING, views.learning, _learning_caption),
        View("shove", "The trained agent", HOLDING, views.holding, _holding_caption),
        View("hand", "Balancing by hand", BY_HAND, views.by_hand, _hand_caption),
        View("seeds", "Failures until convergence", SEEDS, seeds.survey, seeds.caption),
    ),
    "A simulated cart is pushed left or right fifty times a second. A trial fails, with a reward of -1, when the pole "
    "leans past 12° or the cart passes 2.4 m. The boxes learner sees only which of 162 boxes the position, velocity, "
    "lean and spin fall in. It counts moves between boxes, solves that model after each trial, and stops once enough "
    "solves in a row are quiet: done in one sweep. The linear learner sees the four numbers and fits a linear model. "
    "In the table of values, lean is in degrees and spin in degrees a second, and the present box is underlined.",
    presets={"syllabus": {"cap": 0}, "linear": {"learner": "linear"}, "gymnasium": {"physics": "gymnasium"}},
    report=_report,
)
