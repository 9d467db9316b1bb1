"""Exercises on detection and control."""

import itertools
from collections.abc import Callable

import numpy as np

from inferlab.core.arrays import Array
from inferlab.core.exercises.judge import Case, Exercise, Index, Mistake, Solutions, shown, summed


def _streams() -> dict[str, Case]:
    long = np.random.default_rng(0).normal(size=2000) + (np.arange(2000) >= 1200)
    return {
        "6 samples": Case(x=np.array([1.0, -1.2, 0.9, 1.4, 0.2, 1.6]), reference=0.5),
        "2,000 samples with a change": Case(x=np.round(long, 3), reference=0.5),
    }


def _cusum(c: Case, update: Callable[[float, float], float] = lambda s, gain: max(0.0, s + gain)) -> Solutions:
    return {"": [np.array(list(itertools.accumulate(c.x - c.reference, update, initial=0.0))[1:])]}


def _cusum_working(c: Case, convention: str, output: str, index: Index) -> str:
    (t,) = index
    before = _cusum(c)[""][0][t - 1] if t else 0
    return (
        f"max(0, the statistic before + x[{t}] - reference)\n= max(0, {shown(before)} + {shown(c.x[t])} - "
        f"{c.reference:g})"
    )


def _mdps() -> dict[str, Case]:
    cases = {}
    for states, actions in ((2, 2), (5, 3), (163, 2)):
        random = np.random.default_rng(states + 1)
        transition = random.multinomial(10, np.full(states, 1 / states), (actions, states)) / 10
        reward, values = np.round(random.normal(size=(2, states)), 1)
        cases[f"{states} states, {actions} actions"] = Case(
            transition=transition, reward=reward, values=values, discount=0.9
        )
    return cases


def _backup(c: Case, choose: Callable[..., Array] = np.max) -> Solutions:
    return {"": [c.reward + c.discount * choose(c.transition @ c.values, axis=0)]}


def _backup_working(c: Case, convention: str, output: str, index: Index) -> str:
    (s,) = index
    ways = (
        summed(f"{shown(p)} × {shown(v)}" for p, v in zip(row, c.values, strict=True) if p)
        for row in c.transition[:, s]
    )
    return (
        f"reward[{s}] + discount × max_a Σ_t transition[a, {s}, t] × values[t]\n= {shown(c.reward[s])} + "
        f"{c.discount:g} × max({', '.join(ways)})"
    )


def _experiences() -> dict[str, Case]:
    q = np.array([[0.5, 1.0], [3.0, 2.0], [-1.0, 4.0]])
    step = Case(q=q, state=0, action=1, reward=-1.0, next_state=1, terminal=False, step_size=0.25, discount=0.9)
    return {
        "an ordinary step": step,
        "a step that stays put": step.but(state=2, action=0, next_state=2),
        "a step that ends the episode": step.but(next_state=2, terminal=True),
    }


def _q_learning(c: Case, ahead: float | None = None, kept: float = 1) -> Solutions:
    q, place = c.q.copy(), (c.state, c.action)
    ahead = c.q[c.next_state].max() if ahead is None else ahead
    q[place] += c.step_size * (c.reward + c.discount * ahead * (not c.terminal) - kept * q[place])
    return {"": [q]}


def _q_working(c: Case, convention: str, output: str, index: Index) -> str:
    if index != (c.state, c.action):
        return f"only q[{c.state}, {c.action}] changes"
    old, ahead = shown(c.q[index]), "0" if c.terminal else f"max({summed(map(shown, c.q[c.next_state]), ', ')})"
    return (
        f"q + step_size × (reward + discount × the best q of the next state - q)\n= {old} + {c.step_size:g} × "
        f"({shown(c.reward)} + {c.discount:g} × {ahead} - {old})"
    )


def _trials() -> dict[str, Case]:
    cases = {}
    for count, steps in ((3, 5), (6, 25), (163, 3000)):
        random = np.random.default_rng(steps)
        states, actions, following = (
            random.integers(count - 1, size=steps),
            random.integers(2, size=steps),
            random.integers(count, size=steps),
        )
        following[-2:] = count - 1
        cases[f"{count} states, {steps:,} steps"] = Case(
            states=states, actions=actions, next_states=following, rewards=-1.0 * (following == count - 1), count=count
        )
    return cases


def _outcomes(c: Case) -> Array:
    counts = np.zeros((2, c.count, c.count))
    np.add.at(counts, (c.actions, c.states, c.next_states), 1)
    return counts


def _model(c: Case, unseen: float = 1, credited: Array | None = None, averaged: bool = True) -> Solutions:
    counts, credited = _outcomes(c), c.next_states if credited is None else credited
    totals = counts.sum(axis=2, keepdims=True)
    visits = np.maximum(np.bincount(credited, minlength=c.count), 1) if averaged else 1
    return {
        "": [
            np.where(totals > 0, counts / totals, unseen / c.count),
            np.bincount(credited, c.rewards, c.count) / visits,
        ]
    }


def _model_working(c: Case, convention: str, output: str, index: Index) -> str:
    if output == "reward":
        earned = c.rewards[c.next_states == index[0]]
        return (
            f"the mean reward of the steps that enter state {index[0]}, or 0 if none does\n= "
            f"({summed(map(shown, earned))}) / {max(len(earned), 1)}"
        )
    (a, s, t), counts = index, _outcomes(c)
    if not counts[a, s].any():
        return f"action {a} was never tried in state {s}, so its row is uniform\n= 1 / {c.count}"
    return (
        f"the times that action {a} led from {s} to {t} / the times that it was tried in {s}\n= {counts[index]:g} / "
        f"{counts[a, s].sum():g}"
    )


EXERCISES = (
    Exercise(
        "cusum",
        "The CUSUM statistic",
        ["statistic"],
        _streams,
        _cusum,
        _cusum_working,
        [
            Mistake("no floor", "The statistic never goes below 0.", lambda c: _cusum(c, lambda s, gain: s + gain)),
            Mistake(
                "a floor applied afterwards",
                "Take the max inside the loop, so that the next sample starts from 0.",
                lambda c: {"": [np.maximum(np.cumsum(c.x - c.reference), 0)]},
            ),
            Mistake(
                "a dropped reference", "Subtract the reference from every sample.", lambda c: _cusum(c.but(reference=0))
            ),
            Mistake(
                "a sign", "Subtract the reference; do not add it.", lambda c: _cusum(c.but(reference=-c.reference))
            ),
        ],
    ),
    Exercise(
        "bellman-backup",
        "One sweep of value iteration",
        ["new_values"],
        _mdps,
        _backup,
        _backup_working,
        [
            Mistake(
                "a transposed matrix",
                "transition[a, s, t] goes from s to t: sum over the last axis.",
                lambda c: _backup(c.but(transition=c.transition.transpose(0, 2, 1))),
            ),
            Mistake("a dropped discount", "Multiply the future by the discount.", lambda c: _backup(c.but(discount=1))),
            Mistake(
                "a discounted reward",
                "This step's reward is not discounted.",
                lambda c: _backup(c.but(reward=c.discount * c.reward)),
            ),
            Mistake("an average over actions", "Take the best action.", lambda c: _backup(c, np.mean)),
        ],
    ),
    Exercise(
        "q-learning",
        "One Q-learning update",
        ["new_q"],
        _experiences,
        _q_learning,
        _q_working,
        [
            Mistake(
                "a future after the end",
                "Nothing follows a terminal step: its target is the reward alone.",
                lambda c: _q_learning(c.but(terminal=False)),
            ),
            Mistake(
                "the same action again",
                "Look ahead to the best action of the next state.",
                lambda c: _q_learning(c, ahead=c.q[c.next_state, c.action]),
            ),
            Mistake(
                "a target in place of an error", "Move by step_size × (target - q).", lambda c: _q_learning(c, kept=0)
            ),
            Mistake(
                "a dropped discount", "Multiply the future by the discount.", lambda c: _q_learning(c.but(discount=1))
            ),
        ],
        indices=["state", "action", "next_state"],
    ),
    Exercise(
        "cartpole-model",
        "Estimate an MDP from a cart-pole's trials",
        ["transition", "reward"],
        _trials,
        _model,
        _model_working,
        [
            Mistake(
                "empty rows",
                "An action never tried in a state gets a uniform row, not zeros or 0/0.",
                lambda c: {"": _model(c, unseen=0)[""], "0/0": _model(c, unseen=np.nan)[""]},
            ),
            Mistake(
                "reward credited to the state left",
                "A reward belongs to the state that the step enters.",
                lambda c: _model(c, credited=c.states),
            ),
            Mistake(
                "a missing normalisation",
                "Divide each state's total reward by the times that it was entered.",
                lambda c: _model(c, averaged=False),
            ),
        ],
        indices=["states", "actions", "next_states"],
    ),
)
