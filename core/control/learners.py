"""Model-free control: SARSA, Q-learning and Monte Carlo, in a world of ours or any with Gymnasium's interface."""

import copy
import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.control import loops, updates
from inferlab.core.control.tiles import Tiles
from inferlab.core.control.updates import Memory, Rule
from inferlab.core.control.worlds import pendulum
from inferlab.core.control.worlds.base import ENDLESS, World
from inferlab.core.control.worlds.finite import FiniteWorld
from inferlab.core.errors import InputError, require_memory, unknown

TITLES = {"sarsa": "SARSA", "q-learning": "Q-learning", "monte-carlo": "Monte Carlo"}
ALGORITHMS = tuple(TITLES)


@dataclass(frozen=True)
class Method:
    """After e episodes, a number with half-life h has fallen to 1 / (1 + e/h) of itself."""

    algorithm: str = "q-learning"
    step_size: float = 0.1  # α
    discount: float = 0.99  # γ
    exploration: float = 0.1  # ε, the chance of a random action
    trace_decay: float = 0.0  # λ; Monte Carlo has no use for it
    step_size_half_life: float = math.inf
    exploration_half_life: float = math.inf

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise unknown("algorithm", self.algorithm, ALGORITHMS)
        for name in ("discount", "exploration", "trace_decay"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        if not (0 <= self.step_size < math.inf and self.step_size_half_life > 0 and self.exploration_half_life > 0):
            raise InputError("step_size must be finite and at least 0, and a half-life must be above 0")

    @property
    def rule(self) -> Rule:
        _, *numbers = vars(self).values()
        return Rule(ALGORITHMS.index(self.algorithm), *map(float, numbers))

    @property
    def greedy(self) -> Self:
        """The same, neither exploring nor learning."""
        return dataclasses.replace(self, step_size=0.0, exploration=0.0)


class Learner:
    """An agent part-way through `episodes` of training. Observations are whole numbers, or else `tiles` codes them.

    Every Q starts at `initial`; a high one makes untried actions tempting. `cap` limits an episode in a world that
    sets no limit. `curve` averages the returns into at most `points`.
    """

    def __init__(
        self,
        world: Any,
        method: Method | None = None,
        episodes: int = 1000,
        *,
        tiles: Tiles | None = None,
        initial: float = 0.0,
        seed: int = 0,
        cap: int = 1000,
        points: int = 100,
    ) -> None:
        self.world, self.method, self.episodes, self.tiles, self.seed = world, method or Method(), episodes, tiles, seed
        features, actions, self.cap = _sizes(world, tiles, cap)
        if min(episodes, self.cap, points) < 1 or seed < 0 or not math.isfinite(initial):
            raise InputError("episodes, cap and points must be at least 1, seed at least 0, and initial finite")
        tilings = tiles.tilings if tiles else 1
        require_memory(16 * features * actions, "the table of weights", "use fewer bins or tilings")
        self.memory = Memory(
            np.full((features, actions), initial / tilings),
            np.zeros((features, actions), dtype=np.int64),
            np.zeros((self.cap + 1, tilings), dtype=np.int64),
            np.zeros(self.cap + 1, dtype=np.int64),
            np.zeros(self.cap + 1),
            np.zeros(1, dtype=updates.TALLY),
        )
        self.rng = np.random.default_rng([seed, 1])  # not the stream that the same seed gives a world
        self.outcomes = np.zeros(self.cap + 1, dtype=np.int64)  # in a finite world, what led to each step's state
        self.place = np.zeros(2)  # where the pendulum is
        self._potential = 0.0
        self._batch = -(-episodes // points)
        self._scores = np.zeros(episodes // self._batch)

    @property
    def tally(self) -> Any:
        return self.memory.tally[0]

    @property
    def done(self) -> bool:
        return bool(self.tally["episodes"] >= self.episodes or self.tally["diverged"])

    @property
    def batch_ends(self) -> Ints:
        return self._batch * np.arange(1, len(self._scores) + 1)

    @property
    def curve(self) -> tuple[Ints, Floats]:
        """The episode that ends each finished batch, and the batch's mean return."""
        means = self._scores[: self.tally["episodes"] // self._batch] / self._batch
        return self.batch_ends[: len(means)], means

    def action_values(self, observation: Any) -> Floats:
        return np.asarray(self.memory.weights[self._features(observation)].sum(axis=0))

    def act(self, observation: Any) -> int:
        """The greedy action."""
        return int(self.action_values(observation).argmax())

    def run(self, ticks: int = ENDLESS, until: int | None = None) -> Self:
        """Train in place for `ticks` (a step, or the start of an episode), but not beyond episode `until`."""
        until = int(self.episodes if until is None else until)
        stint = loops.Stint(int(self.tally["ticks"]) + ticks, until, self._scores, self._batch)
        plan = self.memory, self.method.rule, stint
        if isinstance(self.world, FiniteWorld) and self.tiles is None:
            loops.in_finite_world(self.rng, self.world.table, self.outcomes, *plan)
        elif type(self.world) is pendulum.Pendulum and self.tiles is not None:
            loops.on_pendulum(self.rng, (self.world.torque, self.world.shaping, self.tiles, self.place), *plan)
        else:
            self._in_any_world(self.rng, *plan)
        return self

    def copy(self) -> Self:
        """An independent learner. It shares the world, whose own state the compiled loops never use."""
        return copy.deepcopy(self, {id(shared): shared for shared in (self.world, self.tiles, self.method)})

    def greedy_return(self, episodes: int = 10) -> float:
        """The mean return with no exploring: exact in a finite world of ours, and otherwise over `episodes`."""
        if isinstance(self.world, FiniteWorld) and self.tiles is None:
            weights = self.memory.weights
            return self.world.expected_return(weights == weights.max(axis=1, keepdims=True))
        world = self.world if self.done else copy.deepcopy(self.world)
        judge = Learner(
            world, self.method.greedy, episodes, tiles=self.tiles, seed=self.seed + 1, cap=self.cap, points=1
        )
        if not self.tally["diverged"]:  # scaled by a power of two: the same policy, but far from running away
            judge.memory.weights[:] = np.ldexp(self.memory.weights, -np.frexp(np.abs(self.memory.weights).max())[1])
        return float(judge.run().curve[1][0])

    def _features(self, observation: Any) -> Any:
        if self.tiles:
            return self.tiles.active(observation)
        space = getattr(self.world, "observation_space", None)
        if spaces := getattr(space, "spaces", None):
            places = [part - one.start for part, one in zip(observation, spaces, strict=True)]
            return [np.ravel_multi_index(places, [one.n for one in spaces])]
        state = observation - getattr(space, "start", 0)
        if not 0 <= state < len(self.memory.weights):
            raise InputError(f"the observation {observation} is not one of the {len(self.memory.weights)} states")
        return [state]

    def _in_any_world(self, rng: np.random.Generator, memory: Memory, rule: Rule, stint: loops.Stint) -> None:
        tally, first_action = self.tally, getattr(getattr(self.world, "action_space", None), "start", 0)
        while loops.due(tally, stint):
            if not tally["playing"]:
                observation, info = self.world.reset(seed=None if tally["ticks"] else self.seed)
                memory.features[0], self._potential = self._features(observation), info.get("potential", 0.0)
                loops.begin_episode(memory, rule, rng)
                continue
            t = tally["t"]
            observation, reward, terminated, truncated, info = self.world.step(int(memory.actions[t] + first_action))
            memory.features[t + 1] = self._features(observation)
            before, self._potential = self._potential, 0.0 if terminated else info.get("potential", 0.0)
            bonus = float(rule.discount * self._potential - before)
            cut = bool(truncated or t + 1 == self.cap)
            loops.observe_step(memory, rule, float(reward), bonus, bool(terminated), cut, rng)
            loops.record(tally, stint)


def train(world: Any, method: Method | None = None, episodes: int = 1000, **options: Any) -> Learner:
    """A trained learner. `options` are those of `Learner`."""
    learner = Learner(world, method, episodes, **options).run()
    if learner.tally["diverged"]:
        raise InputError(f"the values diverged in episode {learner.tally['episodes'] + 1}; lower the step size")
    return learner


def _sizes(world: Any, tiles: Tiles | None, cap: int) -> tuple[int, int, int]:
    """How many features and actions there are, and the most steps in an episode."""
    if isinstance(world, World):
        states, actions, cap = len(getattr(world, "states", ())), len(world.actions), world.cap
    else:
        parts = getattr(world.observation_space, "spaces", [world.observation_space])
        states, actions = math.prod(_count(part) for part in parts), _count(world.action_space)
        cap = getattr(getattr(world, "spec", None), "max_episode_steps", None) or cap
    if not actions:
        raise InputError("these learners need a discrete set of actions; wrap the environment to give it one")
    if not (tiles or states):
        raise InputError("this world's observations are continuous; pass tiles=tiles.covering(low, high, bins)")
    if tiles and isinstance(world, pendulum.Pendulum) and len(tiles.low) != 2:
        raise InputError(f"the pendulum needs tiles over 2 dimensions, not {len(tiles.low)}")
    return tiles.size if tiles else states, actions, cap


def _count(space: Any) -> int:
    """The size of a Discrete space, and 0 for any other."""
    return int(getattr(space, "n", 0)) if getattr(space, "shape", None) == () else 0
