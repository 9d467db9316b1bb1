"""Four small games learned by trial and error: one run to watch, three methods compared, and each parameter swept."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.control.learners import ALGORITHMS, Learner, Method
from inferlab.core.control.worlds.blackjack import Blackjack
from inferlab.core.control.worlds.cliff import Cliff
from inferlab.core.control.worlds.finite import FiniteWorld
from inferlab.core.control.worlds.mouse import CatAndMouse
from inferlab.core.control.worlds.robot import Robot
from inferlab.core.experiments.jobs import Jobs
from inferlab.core.experiments.run import Run
from inferlab.core.experiments.settings import setting

WORLDS: dict[str, tuple[type[FiniteWorld], int]] = {  # with the episodes that each needs
    "mouse": (CatAndMouse, 10_000),
    "blackjack": (Blackjack, 100_000),
    "robot": (Robot, 500),
    "cliff": (Cliff, 1000),
}
HALF_LIFE = 0.05  # of a decaying parameter, as a share of the training
ENCORE = 50  # greedy episodes played after the training
CHECKS = 10  # times during a training that the greedy policy is evaluated
_STRETCH = 2_000_000  # moves between two reports of progress
SWEPT = {
    "step_size": (0.0, 0.01, 0.1, 0.5, 1.0),
    "discount": (0.0, 0.5, 0.9, 0.95, 1.0),
    "exploration": (0.0, 0.01, 0.1, 0.5, 1.0),
}


@dataclass(frozen=True)
class Settings:
    world: str = setting("mouse", "The world whose game is played", choices=tuple(WORLDS))
    algorithm: str = setting("q-learning", "How Q is learned", choices=ALGORITHMS)
    step_size: float = setting(0.5, "α: how far Q moves towards each target", live=True, low=0, high=1)
    discount: float = setting(0.95, "γ: what a reward one step later is worth", live=True, low=0, high=1)
    exploration: float = setting(0.1, "ε: the chance of a random action", live=True, low=0, high=1)
    step_size_decays: bool = setting(True, "Whether α falls as training goes on", live=True)
    exploration_decays: bool = setting(False, "Whether ε falls as training goes on", live=True)
    trace_decay: float = setting(0.0, "λ: the share of a correction passed a step back", live=True, low=0, high=1)
    optimism: float = setting(2.0, "Q starts at this many times the largest reward", low=0, high=100)
    episodes: int = setting(0, "The length of training; 0 suits it to the game", low=0, high=2_000_000)
    seeds: int = setting(5, "Runs of each method in the comparison", low=1, high=50)
    sweep_seeds: int = setting(3, "Runs of each value in the sweep", low=1, high=50)
    seed: int = setting(0, "Seeds the game and the exploring", low=0, high=2**32)


@cache
def world_named(name: str) -> FiniteWorld:
    return WORLDS[name][0]()


def episodes_of(settings: Settings) -> int:
    return settings.episodes or WORLDS[settings.world][1]


def method_of(settings: Settings) -> Method:
    decaying = settings.step_size_decays, settings.exploration_decays
    half_lives = (HALF_LIFE * episodes_of(settings) if decays else math.inf for decays in decaying)
    numbers = settings.step_size, settings.discount, settings.exploration, settings.trace_decay
    return Method(settings.algorithm, *numbers, *half_lives)


def learner_of(settings: Settings, points: int = 10_000) -> Learner:
    world = world_named(settings.world)
    initial = settings.optimism * max(float(world.table.rewards.max()), 0.0)
    return Learner(
        world, method_of(settings), episodes_of(settings), initial=initial, seed=settings.seed, points=points
    )


def coarse_curve(learner: Learner, episodes: float, points: int = 50) -> tuple[Ints, Floats]:
    """The learner's curve, averaged further so that `episodes` would make about `points`."""
    ends, returns = learner.curve
    merged = max(int(episodes / points / learner.batch_ends[0]), 1)
    whole = len(ends) // merged * merged
    return ends[merged - 1 : whole : merged], returns[:whole].reshape(-1, merged).mean(axis=1)


class Play(Run[Settings, Learner]):
    """One step is a move, or the start of an episode. After training, the agent shows what it has learned."""

    def start(self) -> Learner:
        return learner_of(self.settings).run(1)

    def advance(self, state: Learner, steps: int) -> Learner:
        after = self.trained(state, steps, state.episodes)
        if not after.done:
            return after
        after.method = after.method.greedy
        return after.run(steps - (self.position(after) - self.position(state)), until=state.episodes + ENCORE)

    def trained(self, state: Learner, steps: int, until: int) -> Learner:
        after = state.copy()
        after.method = method_of(self.settings)
        return after.run(steps, min(until, state.episodes))

    def position(self, state: Learner) -> int:
        return int(state.tally["ticks"]) - 1

    def finished(self, state: Learner) -> bool:
        return bool(state.tally["episodes"] >= state.episodes + ENCORE or state.tally["diverged"])


@dataclass(frozen=True)
class Training:
    settings: Settings
    episodes: Ints  # at each check
    training: Floats  # the mean return since the check before, exploring included
    greedy: Floats  # the exact expected return of the greedy policy


class _Trainings(Jobs[Settings, Training]):
    checks = CHECKS

    def work(self, job: Settings) -> Training:
        learner = learner_of(job, CHECKS)
        greedy = [self._trained(learner, end).greedy_return() for end in learner.batch_ends[-self.checks :]]
        episodes, training = self._trained(learner, learner.episodes).curve
        return Training(job, episodes[-self.checks :], training[-self.checks :], np.array(greedy))

    def _trained(self, learner: Learner, until: int) -> Learner:
        while learner.run(_STRETCH, until).tally["episodes"] < until and not learner.done:
            self.progress(f"episode {learner.tally['episodes']:,} of {learner.episodes:,}")
        return learner

    def retuned(self, settings: Settings, state: tuple[Training, ...]) -> tuple[Self, tuple[Training, ...]]:
        return super().retuned(settings, ())

    def variant(self, count: int, **changes: Any) -> Settings:
        return dataclasses.replace(self.settings, seed=self.settings.seed + count, **changes)


class Comparison(_Trainings):
    @property
    def planned(self) -> list[Settings]:
        return [self.variant(count, algorithm=name) for count in range(self.settings.seeds) for name in ALGORITHMS]


class Sweep(_Trainings):
    """Each parameter goes from one extreme to the other while the rest stay as set."""

    checks = 1

    @property
    def planned(self) -> list[Settings]:
        cases = [self.case(name, value, decays) for name in SWEPT for value in SWEPT[name] for decays in (False, True)]
        return list(dict.fromkeys(self.variant(n, **case) for case in cases for n in range(self.settings.sweep_seeds)))

    def case(self, name: str, value: float, decays: bool) -> dict[str, Any]:
        return {name: value} | ({} if name == "discount" else {f"{name}_decays": decays and value > 0})


def matching(trainings: tuple[Training, ...], settings: Settings, **changes: Any) -> list[Training]:
    """The trainings, whatever their seed, whose settings are these with the changes."""
    wanted = vars(settings) | changes
    return [one for one in trainings if vars(one.settings) | {"seed": settings.seed} == wanted]
