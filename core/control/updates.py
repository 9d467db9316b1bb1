"""How SARSA, Q-learning and Monte Carlo choose and learn, one step at a time. These know no world.

Q(s, a) is the sum of weights[f, a] over the features f of s: one feature for a table, one a tiling for tile coding.
The caller writes the features of each state into `Memory.features` before it calls `begin` or `observe`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from inferlab.core.arrays import Array, Floats, Ints
from inferlab.core.compiled import borrowing, inlined

SARSA, Q_LEARNING, MONTE_CARLO = range(3)
FAINTEST_TRACE = 0.01
RUNAWAY = 1e100  # an error this large means that the weights have diverged

TALLY = np.dtype(
    [
        ("ticks", "i8"),  # steps, and starts of episodes
        ("episodes", "i8"),  # that are over
        ("t", "i8"),  # steps into this episode
        ("cut", "i8"),  # traces reach back no further than this step
        ("score", "f8"),  # this episode's rewards so far
        ("playing", "?"),
        ("diverged", "?"),
        # The latest update: Q(feature, action) was `before`, and moved towards reward + γ × ahead.
        ("feature", "i8"),
        ("action", "i8"),
        ("before", "f8"),
        ("reward", "f8"),
        ("ahead", "f8"),
        ("step_size", "f8"),
        ("discount", "f8"),
    ],
    align=True,
)


class Rule(NamedTuple):
    algorithm: int
    step_size: float
    discount: float
    exploration: float
    trace_decay: float
    step_size_half_life: float
    exploration_half_life: float


class Memory(NamedTuple):
    weights: Floats  # (features, actions)
    touched: Ints  # the step at which each weight was last used
    features: Ints  # (cap + 1, tilings), and like the next two, by step of this episode
    actions: Ints
    rewards: Floats
    tally: Array  # one TALLY


@borrowing
def scheduled(value: float, half_life: float, episode: int) -> float:
    """A half after `half_life` episodes, a third after twice that, and so on."""
    return value / (1 + episode / half_life)


@inlined
def _value(weights: Floats, features: Ints, t: int, action: int) -> float:
    total = 0.0
    for tiling in range(features.shape[1]):
        total += weights[features[t, tiling], action]
    return total


@inlined
def _choose(weights: Floats, features: Ints, t: int, exploration: float, rng: np.random.Generator) -> tuple[int, float]:
    """An ε-greedy action with ties broken at random, and the value of the best."""
    choice, best, ties = 0, -math.inf, 0
    for action in range(weights.shape[1]):
        value = _value(weights, features, t, action)
        if value > best:
            choice, best, ties = action, value, 1
        elif value == best:
            ties += 1
            choice = action if rng.random() * ties < 1 else choice
    luck = rng.random()
    return int(luck / exploration * weights.shape[1]) if luck < exploration else choice, best


@inlined
def _correction(memory: Memory, tally: Any, t: int, reward: float, ahead: float) -> float:
    """α × (reward + γ × ahead - Q) for step t, shared among the tilings."""
    before = _value(memory.weights, memory.features, t, memory.actions[t])
    error = reward + tally["discount"] * ahead - before
    tally["feature"], tally["action"] = memory.features[t, 0], memory.actions[t]
    tally["before"], tally["reward"], tally["ahead"] = before, reward, ahead
    tally["diverged"] |= not abs(error) < RUNAWAY
    return float(tally["step_size"] * error / memory.features.shape[1])


@borrowing
def begin(memory: Memory, rule: Rule, rng: np.random.Generator) -> None:
    """Start an episode, and choose actions[0]."""
    tally = memory.tally[0]
    tally["t"], tally["cut"], tally["score"], tally["playing"] = 0, 0, 0.0, True
    tally["ticks"] += 1
    exploration = scheduled(rule.exploration, rule.exploration_half_life, tally["episodes"])
    memory.actions[0] = _choose(memory.weights, memory.features, 0, exploration, rng)[0]


@borrowing
def observe(
    memory: Memory, rule: Rule, reward: float, bonus: float, terminated: bool, truncated: bool, rng: np.random.Generator
) -> None:
    """Choose actions[t + 1], and learn from step t. The `bonus` is learned from but not scored."""
    weights, touched, features, actions, rewards, tallies = memory
    tally = tallies[0]
    t = tally["t"]
    exploration = scheduled(rule.exploration, rule.exploration_half_life, tally["episodes"])
    actions[t + 1], best = _choose(weights, features, t + 1, exploration, rng)
    chosen = _value(weights, features, t + 1, actions[t + 1])
    # Nothing follows a real end. Running out of time is not one, so the estimate stands in for what would follow.
    ahead = 0.0 if terminated else best if rule.algorithm == Q_LEARNING else chosen
    rewards[t] = reward + bonus
    if rule.algorithm != MONTE_CARLO or terminated or truncated:
        tally["step_size"] = scheduled(rule.step_size, rule.step_size_half_life, tally["episodes"])
        tally["discount"] = rule.discount
    if rule.algorithm != MONTE_CARLO:
        # Replacing traces: a weight last used k steps ago gets (γλ)^k of the correction.
        change, trace, back = _correction(memory, tally, t, rewards[t], ahead), 1.0, t
        while back >= tally["cut"] and trace >= FAINTEST_TRACE:
            for tiling in range(features.shape[1]):
                feature, action = features[back, tiling], actions[back]
                if back == t:
                    touched[feature, action] = t
                if touched[feature, action] == back:
                    weights[feature, action] += change * trace
            trace, back = trace * rule.discount * rule.trace_decay, back - 1
        if rule.algorithm == Q_LEARNING and chosen < best:  # what follows an exploring move says nothing of the best
            tally["cut"] = t + 1
    elif terminated or truncated:
        for back in range(t, -1, -1):  # every visit moves towards the return that followed it
            change = _correction(memory, tally, back, rewards[back], ahead)
            for tiling in range(features.shape[1]):
                weights[features[back, tiling], actions[back]] += change
            ahead = rewards[back] + rule.discount * ahead
    tally["t"], tally["playing"] = t + 1, not (terminated or truncated)
    tally["score"] += reward
    tally["ticks"] += 1
    tally["episodes"] += terminated or truncated
