"""Learning to swing a pendulum up: races between two learners, and comparisons over seeds."""

import dataclasses
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.control.learners import ALGORITHMS, Learner, Method
from inferlab.core.control.worlds import pendulum
from inferlab.core.experiments.jobs import Jobs
from inferlab.core.experiments.run import Run
from inferlab.core.experiments.settings import setting

EPISODE = 200  # steps
COMPETENT = 120  # steps upright in an episode: swinging up takes some 45, and spinning round earns far fewer
CODINGS, REWARDS = ("table", "tiles"), ("sparse", "shaped")
GRAINS = {"table": (8, 16, 32, 64, 128), "tiles": (3, 6, 12, 24, 48)}


@dataclass(frozen=True)
class Settings:
    algorithm: str = setting("sarsa", "How Q is learned", choices=ALGORITHMS)
    coding: str = setting("tiles", "How Q is stored, where the view does not race both", choices=CODINGS)
    reward: str = setting("shaped", "The reward, where the view does not race both", choices=REWARDS)
    step_size: float = setting(0.5, "α at first; it decays, and above 2 Q can diverge", low=0, high=10)
    discount: float = setting(0.97, "γ: what a reward one step later is worth", low=0, high=1)
    exploration: float = setting(0.1, "ε at first: the chance of a random action; it decays", low=0, high=1)
    trace_decay: float = setting(0.5, "λ: the share of a correction passed a step back", low=0, high=1)
    shaping: float = setting(10.0, "The potential Φ of having just the right energy", low=0, high=1000)
    torque: float = setting(2.0, "The motor's, in N m; lifting directly takes 5", low=0, high=20)
    table_bins: int = setting(32, "Cells along each side of the table", low=1, high=128)
    tile_bins: int = setting(12, "Tiles along each side of a tiling", low=1, high=32)
    tilings: int = setting(8, "Overlapping grids in the tile coding", low=1, high=16)
    episodes: int = setting(200, "The length of training", low=10, high=5000)
    pace: float = setting(2.0, "Episodes practised for each second of the show", low=0.1, high=200)
    seeds: int = setting(5, "Runs of each kind in the comparisons", low=1, high=50)
    seed: int = setting(0, "Seeds the starts and the exploring", low=0, high=2**32)


def learner_of(settings: Settings) -> Learner:
    world = pendulum.Pendulum(settings.torque, settings.shaping * (settings.reward == "shaped"), EPISODE)
    grids = (settings.table_bins, 1) if settings.coding == "table" else (settings.tile_bins, settings.tilings)
    numbers = settings.step_size, settings.discount, settings.exploration, settings.trace_decay
    method = Method(settings.algorithm, *numbers, settings.episodes / 2, settings.episodes / 2)
    return Learner(world, method, settings.episodes, tiles=pendulum.coding(*grids), seed=settings.seed, points=40)


def episodes_to_learn(learner: Learner) -> float:
    """The end of the first batch of episodes to average COMPETENT; infinite if none has."""
    episodes, returns = learner.curve
    return float(min(episodes[returns >= COMPETENT], default=math.inf))


@dataclass(frozen=True)
class Racer:
    """A learner practising out of sight, and a pendulum on show that follows the best greedy policy it has had.

    With shared weights, an update in one place can spoil the balance in another, so the latest is not always the best.
    """

    learner: Learner
    place: Floats
    best: Learner  # the learner as it was then
    record: float = 0.0  # its greedy return
    action: int = 1
    held: int = 0  # steps upright in a row
    energies: tuple[float, ...] = ()  # after each step since it was hung up


@dataclass(frozen=True)
class Show:
    frame: int
    racers: dict[str, Racer]


class Race(Run[Settings, Show]):
    """One step is a twentieth of a second on show. Every EPISODE steps the pendulums are hung up again."""

    @property
    @abstractmethod
    def entrants(self) -> dict[str, Settings]: ...

    def start(self) -> Show:
        learners = {name: learner_of(one) for name, one in self.entrants.items()}
        return Show(0, {name: Racer(learner, self._hanging(0), learner) for name, learner in learners.items()})

    def advance(self, state: Show, steps: int) -> Show:
        frame = state.frame
        racers = {name: dataclasses.replace(one, learner=one.learner.copy()) for name, one in state.racers.items()}
        while frame < state.frame + steps and not self.finished(Show(frame, racers)):
            frame, racers = frame + 1, {name: self._stepped(racer, frame) for name, racer in racers.items()}
        return Show(frame, racers)

    def position(self, state: Show) -> int:
        return state.frame

    def finished(self, state: Show) -> bool:
        return not state.frame % EPISODE and all(racer.learner.done for racer in state.racers.values())

    def _stepped(self, racer: Racer, frame: int) -> Racer:
        learner, best, record = racer.learner, racer.best, racer.record
        practised = learner.tally["episodes"]
        learner.run(math.ceil(self.settings.pace * pendulum.SECONDS * (EPISODE + 1)))
        if learner.tally["episodes"] > practised and (score := learner.greedy_return()) >= record:
            best, record = learner.copy(), score
        place = racer.place.copy() if frame % EPISODE else self._hanging(frame)
        action = best.act(place)
        upright = pendulum.swing(place, action, learner.world.torque)
        energies = (*(racer.energies if frame % EPISODE else ()), pendulum.energy(place))
        return Racer(learner, place, best, record, action, racer.held + 1 if upright else 0, energies)

    def _hanging(self, frame: int) -> Floats:
        pendulum.hang(place := np.empty(2), np.random.default_rng([self.settings.seed, 2, frame]))
        return place


class Codings(Race):
    @property
    def entrants(self) -> dict[str, Settings]:
        return {name: dataclasses.replace(self.settings, coding=name) for name in CODINGS}


class Rewards(Race):
    @property
    def entrants(self) -> dict[str, Settings]:
        return {name: dataclasses.replace(self.settings, reward=name) for name in REWARDS}


@dataclass(frozen=True)
class Training:
    case: tuple[Any, ...]
    weights: int
    curve: tuple[Ints, Floats]
    learned_by: float  # see episodes_to_learn
    training: float  # the mean return over all of training
    greedy: float
    diverged: bool


class Trainings(Jobs[Settings, Training]):
    @property
    @abstractmethod
    def cases(self) -> dict[tuple[Any, ...], dict[str, Any]]:
        """The labels of each, and its changes to the settings."""

    @property
    def planned(self) -> list[tuple[tuple[Any, ...], int]]:
        return [(case, self.settings.seed + count) for count in range(self.settings.seeds) for case in self.cases]

    def work(self, job: tuple[tuple[Any, ...], int]) -> Training:
        learner = learner_of(dataclasses.replace(self.settings, seed=job[1], **self.cases[job[0]])).run()
        mean = float(learner.curve[1].sum() / len(learner.batch_ends))
        size, diverged = learner.memory.weights.size, bool(learner.tally["diverged"])
        return Training(
            job[0], size, learner.curve, episodes_to_learn(learner), mean, learner.greedy_return(), diverged
        )


class Methods(Trainings):
    @property
    def cases(self) -> dict[tuple[Any, ...], dict[str, Any]]:
        return {
            (reward, coding, algorithm): {"reward": reward, "coding": coding, "algorithm": algorithm}
            for reward in REWARDS[::-1]
            for coding in CODINGS[::-1]
            for algorithm in ALGORITHMS
        }


class Grains(Trainings):
    @property
    def cases(self) -> dict[tuple[Any, ...], dict[str, Any]]:
        return {
            (coding, bins): {"coding": coding, "table_bins": bins, "tile_bins": bins}
            for coding in CODINGS
            for bins in GRAINS[coding]
        }
