"""The compiled training loops: one for any finite world, and one for the pendulum."""

from typing import Any, NamedTuple

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import borrowing, kernel
from inferlab.core.control.tiles import Tiles, encode
from inferlab.core.control.updates import Memory, Rule, begin, observe
from inferlab.core.control.worlds import pendulum
from inferlab.core.control.worlds.finite import Table, draw


class Stint(NamedTuple):
    """How long to train, and where the returns go."""

    last_tick: int
    last_episode: int
    scores: Floats  # the total return of each batch of episodes
    batch: int


@borrowing
def due(tally: Any, stint: Stint) -> bool:
    return bool(tally["ticks"] < stint.last_tick and tally["episodes"] < stint.last_episode and not tally["diverged"])


@borrowing
def record(tally: Any, stint: Stint) -> None:
    """If the episode is over, add its return to its batch."""
    if not tally["playing"] and tally["episodes"] <= len(stint.scores) * stint.batch:
        stint.scores[(tally["episodes"] - 1) // stint.batch] += tally["score"]


@borrowing
def _in_finite_world(
    rng: np.random.Generator, table: Table, outcomes: Ints, memory: Memory, rule: Rule, stint: Stint
) -> None:
    tally, features = memory.tally[0], memory.features
    while due(tally, stint):
        if tally["playing"]:
            t = tally["t"] + 1
            row = features[t - 1, 0] * memory.weights.shape[1] + memory.actions[t - 1]
        else:
            t, row = 0, len(table.starts) - 2
        outcomes[t] = outcome = draw(table.starts, table.running, row, rng)
        features[t, 0] = state = table.targets[outcome]
        if t:
            observe(memory, rule, table.rewards[outcome], 0.0, table.ends[state], t + 1 == len(features), rng)
            record(tally, stint)
        else:
            begin(memory, rule, rng)


@borrowing
def _on_pendulum(
    rng: np.random.Generator, swung: tuple[float, float, Tiles, Floats], memory: Memory, rule: Rule, stint: Stint
) -> None:
    torque, shaping, tiles, place = swung
    tally, after = memory.tally[0], pendulum.potential(place, shaping)
    while due(tally, stint):
        if tally["playing"]:
            t, reward = tally["t"] + 1, pendulum.swing(place, memory.actions[tally["t"]], torque)
        else:
            t, reward = 0, 0.0
            pendulum.hang(place, rng)
        encode(tiles, place, memory.features, t)
        before, after = after, pendulum.potential(place, shaping)
        if t:
            observe(memory, rule, reward, rule.discount * after - before, False, t + 1 == len(memory.features), rng)
            record(tally, stint)
        else:
            begin(memory, rule, rng)


# Python calls in through these: a generator passed straight to a `borrowing` function is never released. It is named
# apart from the rest, as numba takes hundreds of microseconds to find the type of a tuple that holds one.


@kernel
def in_finite_world(rng: np.random.Generator, *arguments: Any) -> None:
    _in_finite_world(rng, *arguments)


@kernel
def on_pendulum(rng: np.random.Generator, *arguments: Any) -> None:
    _on_pendulum(rng, *arguments)


@kernel
def begin_episode(memory: Memory, rule: Rule, rng: np.random.Generator) -> None:
    begin(memory, rule, rng)


@kernel
def observe_step(
    memory: Memory, rule: Rule, reward: float, bonus: float, ended: bool, cut: bool, rng: np.random.Generator
) -> None:
    observe(memory, rule, reward, bonus, ended, cut, rng)
