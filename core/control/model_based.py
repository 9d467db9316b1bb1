"""Two cart-pole agents that know no physics. After each trial they fit a model to all they saw, and plan in it."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from inferlab.core.arrays import Array, Floats
from inferlab.core.compiled import kernel
from inferlab.core.control import mdp
from inferlab.core.control.worlds.base import ENDLESS
from inferlab.core.control.worlds.cartpole import FAILED, LEAN, TRACK, Physics, State, box, failed, placed, pushed

STATES = FAILED + 1
_MOST_SWEEPS = 100_000


class Agent(ABC):
    @abstractmethod
    def drive(self, physics: Physics, state: State, steps: int, rng: np.random.Generator) -> tuple[State, int, int]:
        """Push, and note what happens, for `steps` or until failure. Returns the state, last action and steps taken."""

    @abstractmethod
    def learn(self, fell: bool) -> None:
        """Refit and replan, at the end of a trial."""

    @property
    @abstractmethod
    def converged(self) -> bool: ...


class Boxes(Agent):
    """Counts moves between 163 discrete states, and solves the estimated MDP by value iteration from its last values.

    A pair of state and action never tried leads anywhere alike. That includes failure, where no action is ever taken.
    It has converged once `patience` solves in a row have needed only one sweep.
    """

    def __init__(
        self, rng: np.random.Generator, discount: float = 0.995, tolerance: float = 0.01, patience: int = 20
    ) -> None:
        mdp.check_discount(discount)
        self.discount, self.tolerance, self.patience = float(discount), float(tolerance), patience
        self.counts = np.zeros((STATES * 2, STATES), dtype=np.uint32)  # rows as in mdp.Rows
        self.reward = np.zeros((STATES, 2))  # the same for both actions
        self.model = estimate(self.counts)
        self.solved = mdp.Backup(0.1 * rng.random(STATES), np.zeros((STATES, 2)), 0, math.inf)
        self.action_values = self._solve(self.solved.values, 1).action_values
        self.quiet = 0

    def drive(self, physics: Physics, state: State, steps: int, rng: np.random.Generator) -> tuple[State, int, int]:
        return _drive_boxes(physics, state, steps, rng, self.action_values, self.counts)

    def learn(self, fell: bool) -> None:
        if fell:  # rewards never vary, so the mean of those seen in a state is the one seen last
            self.reward[FAILED] = -1.0
        self.model = estimate(self.counts)
        self.solved = self._solve(self.solved.values, _MOST_SWEEPS)
        self.action_values = self._solve(self.solved.values, 1).action_values
        self.quiet = self.quiet + 1 if self.solved.sweeps == 1 else 0

    @property
    def converged(self) -> bool:
        return self.quiet >= self.patience

    def _solve(self, values: Floats, most: int) -> mdp.Backup:
        return mdp.iterate(self.model, self.reward, self.discount, values, self.tolerance, most)


class Linear(Agent):
    """Fits next = A × state + B × push by least squares, and pushes by the sign of that model's LQR control.

    The cost weighs position and lean by the limits at which they fail. It has converged once a trial reaches the cap.
    """

    COST = np.diag([TRACK**-2, 0.0, LEAN**-2, 0.0])

    def __init__(self) -> None:
        self.products = np.zeros((5, 9))  # Σ z [z, next] over all steps, where z = (state, push)
        self.model: Array = np.zeros((4, 5))  # [A B]
        self.gain = np.zeros(4)  # push right when gain · state > 0; at random while it is 0
        self.cost_to_go: Array = np.zeros((4, 4))
        self._lasted = False

    def drive(self, physics: Physics, state: State, steps: int, rng: np.random.Generator) -> tuple[State, int, int]:
        return _drive_linear(physics, state, steps, rng, self.gain, self.products)

    def learn(self, fell: bool) -> None:
        from scipy.linalg import solve_discrete_are

        self._lasted = not fell and bool(self.gain.any())
        fitted, _, rank, _ = np.linalg.lstsq(self.products[:, :5], self.products[:, 5:], rcond=1e-13)
        self.model = fitted.T.copy()
        drift, response = self.model[:, :4], self.model[:, 4:]
        self.gain, self.cost_to_go = np.zeros(4), np.zeros((4, 4))
        if rank < 5:  # too little seen to tell the causes apart, so it explores again
            return
        try:
            self.cost_to_go = solve_discrete_are(drift, response, self.COST, np.eye(1))
        except (np.linalg.LinAlgError, ValueError):
            return
        pull = response.T @ self.cost_to_go
        self.gain = -(pull @ drift / (1 + pull @ response))[0]

    @property
    def converged(self) -> bool:
        return self._lasted


class Trials:
    """An agent on the cart, trial after trial. A trial that reaches `cap` is cut short, which is not a failure."""

    def __init__(
        self, agent: Agent, physics: Physics, rng: np.random.Generator, cap: int = 100_000, max_trials: int = 500
    ) -> None:
        self.agent, self.physics, self.rng, self.cap, self.max_trials = agent, physics, rng, cap, max_trials
        self.state, self.action = placed(rng), -1  # no push yet
        self.elapsed = self.steps = 0  # in this trial, and in all
        self.lengths: list[int] = []
        self.fell: list[bool] = []
        self.leans: dict[int, float] = {}  # the angle after each of the latest steps that `watch` took, by step
        self.learning = True
        self.over = False  # whether the trial on show has ended

    @property
    def stop_reason(self) -> str | None:
        if self.learning and self.agent.converged:
            return "converged"
        return "max_trials" if len(self.lengths) >= self.max_trials else None

    def run(self, steps: int = ENDLESS, trials: int = ENDLESS) -> Self:
        """Go on in place, until `steps` or `trials` more are done or it stops."""
        stop, last_trial = self.steps + steps, len(self.lengths) + trials
        while self.steps < stop and len(self.lengths) < last_trial and not self.stop_reason:
            if self.over:
                self.state, self.elapsed = placed(self.rng), 0
            room = min(stop - self.steps, self.cap - self.elapsed)
            self.state, self.action, taken = self.agent.drive(self.physics, self.state, room, self.rng)
            self.elapsed, self.steps, fell = self.elapsed + taken, self.steps + taken, failed(self.state)
            self.over = fell or self.elapsed >= self.cap
            if self.over:
                self.lengths.append(self.elapsed)
                self.fell.append(fell)
                if self.learning:
                    self.agent.learn(fell)
        return self

    def watch(self, steps: int, kept: int) -> Self:
        """`run`, keeping the lean at each of the last `kept` steps."""
        self.run(max(steps - kept, 0))
        for _ in range(min(steps, kept)):
            self.run(1)
            self.leans[self.steps] = self.state[2]
        self.leans = {step: lean for step, lean in self.leans.items() if step > self.steps - kept}
        return self

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def examined(self, trials: int) -> "Trials":
        """Fresh trials for a copy of the agent, with learning switched off."""
        twin = self.copy()
        exam = Trials(twin.agent, self.physics, twin.rng, self.cap, trials)
        exam.learning = False
        return exam


@kernel
def estimate(counts: Array) -> mdp.Rows:
    """Each row of counts as shares of its total. A row with none stays empty, which means uniform."""
    starts, totals = np.zeros(len(counts) + 1, dtype=np.uint32), np.zeros(len(counts))
    for row in range(len(counts)):
        seen = total = 0
        for target in range(counts.shape[1]):
            seen += counts[row, target] > 0
            total += counts[row, target]
        starts[row + 1], totals[row] = starts[row] + seen, total
    targets, chances = np.empty(starts[-1], dtype=np.uint32), np.empty(starts[-1])
    for row in range(len(counts)):
        target = counts.shape[1] - 1
        for entry in range(starts[row], starts[row + 1]):
            while not counts[row, target]:
                target -= 1
            targets[entry], chances[entry] = target, counts[row, target] / totals[row]
            target -= 1
    return mdp.Rows(starts, targets, chances)


@kernel
def _side(preference: float, rng: np.random.Generator) -> int:
    """Right if it is positive, left if it is negative, and either if it is zero."""
    return int(preference > 0 if preference else rng.random() < 0.5)


@kernel
def _drive_boxes(
    physics: Physics, state: State, steps: int, rng: np.random.Generator, action_values: Floats, counts: Array
) -> tuple[State, int, int]:
    here, action, taken = box(state), -1, 0
    while taken < steps and here != FAILED:
        action = _side(action_values[here, 1] - action_values[here, 0], rng)
        state = pushed(physics, state, action)
        there = box(state)
        counts[2 * here + action, there] += 1
        here, taken = there, taken + 1
    return state, action, taken


@kernel
def _drive_linear(
    physics: Physics, state: State, steps: int, rng: np.random.Generator, gain: Floats, products: Floats
) -> tuple[State, int, int]:
    action, taken = -1, 0
    while taken < steps and not failed(state):
        action = _side(gain[0] * state[0] + gain[1] * state[1] + gain[2] * state[2] + gain[3] * state[3], rng)
        after = pushed(physics, state, action)
        seen = (*state, 2.0 * action - 1, *after)
        for row in range(5):
            for column in range(9):
                products[row, column] += seen[row] * seen[column]
        state, taken = after, taken + 1
    return state, action, taken
