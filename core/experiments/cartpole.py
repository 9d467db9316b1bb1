"""A cart learns to balance a pole; then it is shoved, or the user takes over, or it is all repeated over seeds."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inferlab.core.control.model_based import Agent, Boxes, Linear, Trials
from inferlab.core.control.worlds.base import ENDLESS
from inferlab.core.control.worlds.cartpole import PHYSICS, Physics, State, pushed
from inferlab.core.experiments.jobs import Jobs
from inferlab.core.experiments.run import Run
from inferlab.core.experiments.settings import setting

LEARNERS = ("boxes", "linear")
LONGEST = 20_000_000  # steps of training that nobody is watching; with no cap, a good agent may never fail
EXAM_TRIALS, EXAM_CAP = 10, 100_000
TRACED = 250  # steps of the lean that are kept, to be charted


@dataclass(frozen=True)
class Settings:
    learner: str = setting("boxes", "Count moves between 163 states, or fit a linear model", choices=LEARNERS)
    physics: str = setting("cs229", "Whose pole: cs229's is heavier and longer", choices=tuple(PHYSICS))
    discount: float = setting(0.995, "γ: what a reward one step later is worth", low=0, high=0.9999)
    tolerance: float = setting(0.01, "Value iteration stops at a change this small", low=1e-9, high=10)
    patience: int = setting(20, "One-sweep solves in a row that count as converged", low=1, high=1000)
    cap: int = setting(100_000, "Cut a trial short after this many steps; 0 for never", low=0, high=10_000_000)
    max_trials: int = setting(500, "Stop here even if not converged", low=1, high=5000)
    seeds: int = setting(20, "How many runs the seeds view makes", low=1, high=200)
    seed: int = setting(0, "Seeds the starting places and the ties", low=0, high=2**32)
    shove: float = setting(25.0, "The spin that a shove adds, in degrees a second", live=True, low=0, high=360)
    slice: int = setting(4, "Which of the cart's 9 boxes the values are shown for", live=True, low=0, high=8)


def trials(settings: Settings, learner: str, seed: int) -> Trials:
    rng = np.random.default_rng(seed)
    agent = Boxes(rng, settings.discount, settings.tolerance, settings.patience) if learner == "boxes" else Linear()
    return Trials(agent, PHYSICS[settings.physics], rng, settings.cap or ENDLESS, settings.max_trials)


def _trained(training: Trials, progress: Callable[[str], None]) -> Trials:
    """With a tight tolerance each solve is slow, so this goes a few trials at a time."""
    while not training.stop_reason and training.steps < LONGEST:
        progress(f"Training the agent: trial {len(training.lengths) + 1}")
        training.run(LONGEST - training.steps, trials=5)
    return training


class Learning(Run[Settings, Trials]):
    """One step is one push, a fiftieth of a second."""

    def start(self) -> Trials:
        return trials(self.settings, self.settings.learner, self.settings.seed)

    def advance(self, state: Trials, steps: int) -> Trials:
        return state.copy().run(steps)

    def position(self, state: Trials) -> int:
        return state.steps

    def finished(self, state: Trials) -> bool:
        return state.stop_reason is not None

    def shoved(self, state: Trials, direction: int) -> Trials:
        """The pole gains spin between two steps, so the agent never counts it as an effect of its own push."""
        after, (x, velocity, angle, spin) = state.copy(), state.state
        after.state = x, velocity, angle, spin + direction * math.radians(self.settings.shove)
        return after


class Traced(Learning):
    def advance(self, state: Trials, steps: int) -> Trials:
        return state.copy().watch(steps, TRACED)


class Holding(Traced):
    """The agent is trained first, and then learns no more."""

    def start(self) -> Trials:
        self.training = _trained(super().start(), self.progress)
        return self.training.examined(self.settings.max_trials)


class Hand(Agent):
    """Pushes one way until told otherwise."""

    side = 1

    def drive(self, physics: Physics, state: State, steps: int, rng: np.random.Generator) -> tuple[State, int, int]:
        return pushed(physics, state, self.side), self.side, 1

    def learn(self, fell: bool) -> None:
        pass

    @property
    def converged(self) -> bool:
        return False


class ByHand(Traced):
    def start(self) -> Trials:
        state = super().start()
        state.agent = Hand()
        return state

    def steered(self, state: Trials, side: int) -> Trials:
        after = state.copy()
        assert isinstance(after.agent, Hand)
        after.agent.side = after.action = side
        return after


@dataclass(frozen=True)
class Outcome:
    failures: int
    steps: int
    stop_reason: str  # converged, max_trials, or balancing: a trial with no cap was still going at LONGEST
    holds: float  # the median length of further trials, with learning off


class Seeds(Jobs[Settings, dict[str, Outcome]]):
    """Both learners, trained to the end and examined, for each seed."""

    @property
    def planned(self) -> range:
        return range(self.settings.seed, self.settings.seed + self.settings.seeds)

    def work(self, job: int) -> dict[str, Outcome]:
        return {name: _outcome(_trained(trials(self.settings, name, job), self.progress)) for name in LEARNERS}


def _outcome(training: Trials) -> Outcome:
    exam = training.examined(EXAM_TRIALS)
    exam.cap = EXAM_CAP
    holds = float(np.median(exam.run().lengths))
    return Outcome(sum(training.fell), training.steps, training.stop_reason or "balancing", holds)
