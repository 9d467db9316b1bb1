"""Value iteration on a grid world from two starts, with policy iteration beside it. The world may change midway."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.control import mdp
from inferlab.core.control.worlds.grid import GridWorld
from inferlab.core.experiments.run import Run
from inferlab.core.experiments.settings import setting

ROOMS = "...#....+/.#.#.##.-/.#...#.../.#-#...#./........."


@dataclass(frozen=True)
class Settings:
    layout: str = setting(ROOMS, "The map: . floor, # wall, + prize, - pit, / next row", live=True)
    discount: float = setting(0.9, "γ: what a reward one step later is worth", live=True, low=0, high=0.995)
    step_reward: float = setting(-0.04, "The reward on each floor square", live=True, low=-10, high=10)
    slip: float = setting(0.1, "The chance of veering to each side", live=True, low=0, high=0.5)
    tolerance: float = setting(1e-4, "Stop once no value can be further off than this", low=1e-9, high=1)
    spread: float = setting(5.0, "The second start is random, from 0 up to this", low=0.001, high=1000)
    seed: int = setting(0, "Seeds the second start", low=0, high=2**32)

    def __post_init__(self) -> None:
        GridWorld(self.layout)


@dataclass(frozen=True)
class Problem:
    """A world at a discount, and what policy iteration makes of it."""

    world: GridWorld
    discount: float
    policies: tuple[mdp.Solution, ...]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        world = GridWorld(settings.layout, settings.step_reward, settings.slip)
        return cls(world, settings.discount, tuple(world.mdp.policy_steps(settings.discount)))

    @property
    def optimum(self) -> Floats:
        return self.policies[-1].values

    def error(self, values: Floats) -> float:
        return float(np.abs(values - self.optimum).max())


@dataclass(frozen=True)
class Sweep:
    """Both value vectors after a sweep of `problem`."""

    problem: Problem
    first: mdp.Backup  # from zeros
    second: mdp.Backup  # from a random start

    @cached_property
    def error(self) -> float:
        return self.problem.error(self.first.values)

    @cached_property
    def distance(self) -> float:
        return float(np.abs(self.first.values - self.second.values).max())

    @property
    def error_bound(self) -> float:
        return mdp.error_bound(self.first.change, self.problem.discount)


History = tuple[Sweep, ...]


class Sweeps(Run[Settings, History]):
    """It ends when the first vector is within the tolerance."""

    def start(self) -> History:
        self.problem = Problem.of(self.settings)
        return self._opening()

    def advance(self, state: History, steps: int) -> History:
        sweeps, model, discount = list(state), self.problem.world.mdp, self.problem.discount
        while len(sweeps) < len(state) + steps and not self._settled(sweeps):
            first, second = (model.backup(one.values, discount) for one in (sweeps[-1].first, sweeps[-1].second))
            sweeps.append(Sweep(self.problem, first, second))
        return tuple(sweeps)

    def position(self, state: History) -> int:
        return len(state) - 1

    def finished(self, state: History) -> bool:
        return self._settled(state)

    def retuned(self, settings: Settings, state: History) -> tuple[Self, History]:
        """The values carry over into the changed world, unless its shape has changed."""
        run, _ = super().retuned(settings, state)
        run.problem = Problem.of(settings)
        return run, state if run.problem.world.shape == self.problem.world.shape else run._opening()

    def _settled(self, sweeps: History | list[Sweep]) -> bool:
        last = sweeps[-1]
        same = (last.problem.world, last.problem.discount) == (self.problem.world, self.problem.discount)
        return same and len(sweeps) > 1 and self._close(sweeps)

    def _close(self, sweeps: History | list[Sweep]) -> bool:
        return sweeps[-1].error_bound <= self.settings.tolerance

    def _opening(self) -> History:
        world = self.problem.world
        guess = np.random.default_rng(self.settings.seed).uniform(0, self.settings.spread, world.mdp.states)
        guess *= [mark != "#" for mark in world.marks]
        starts = (mdp.Backup(values, np.zeros((len(values), 4)), 0, np.inf) for values in (0 * guess, guess))
        return (Sweep(self.problem, *starts),)


class _Afresh(Sweeps):
    """Its curves describe one world, so a change starts them again."""

    def retuned(self, settings: Settings, state: History) -> tuple[Self, History]:
        run, _ = super().retuned(settings, state)
        return run, run._opening()


class Contraction(_Afresh):
    def _close(self, sweeps: History | list[Sweep]) -> bool:
        return super()._close(sweeps) and sweeps[-1].distance <= self.settings.tolerance


class Race(_Afresh):
    """One step is a sweep of value iteration and a round of policy iteration."""

    def _close(self, sweeps: History | list[Sweep]) -> bool:
        return super()._close(sweeps) and len(sweeps) >= len(self.problem.policies)
