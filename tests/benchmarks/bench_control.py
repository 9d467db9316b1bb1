"""Cart-pole learning beside Gymnasium's bare step, and sparse value iteration beside pymdptoolbox."""

import copy
import warnings
from unittest import mock

import gymnasium
import numpy as np
from harness import Row, race
from mdptoolbox.mdp import ValueIteration
from scipy import sparse

from inferlab.core.control import mdp
from inferlab.core.control.worlds import cartpole
from inferlab.core.experiments.cartpole import LEARNERS, Settings, trials

STEPS, STATES, ACTIONS, SUCCESSORS = 20_000, 10_000, 4, 3


def bare_steps(env, actions):
    env.reset(seed=0)
    for action in actions:
        if env.step(action)[2]:
            env.reset()


def cart_pole(learner):
    """Whole trainings on 20 seeds, with every refit and solve, as time a step."""
    settings, env = Settings(physics="gymnasium"), gymnasium.make("CartPole-v1").unwrapped
    env.reset(seed=0)
    expected = cartpole.pushed(cartpole.PHYSICS["gymnasium"], tuple(env.state.tolist()), 1)
    env.step(1)
    assert np.allclose(env.state, expected, rtol=0, atol=1e-12)

    def train():
        return sum(trials(settings, learner, seed).run().steps for seed in range(20))

    def balance():
        """Steered by a fixed rule, so that resets are rare."""
        state, _ = env.reset(seed=0)
        actions = []
        for _ in range(STEPS):
            actions.append(int(state @ [0.1, 0.3, 3, 1] > 0))
            state, _, fell, _, _ = env.step(actions[-1])
            assert not fell
        return actions

    steps, actions = train(), balance()
    ours, theirs = race(train, lambda: bare_steps(env, actions))
    return Row(f"Cart-pole step, {learner} learning included", "Gymnasium", ours / steps, theirs / STEPS, 30)


def value_iteration():
    """The same number of sweeps. Ours includes checking and converting the model; the peer's set-up is not timed."""
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(STATES), SUCCESSORS)
    transition = [
        sparse.csr_matrix(
            (rng.dirichlet(np.ones(SUCCESSORS), STATES).ravel(), (sources, rng.integers(STATES, size=len(sources)))),
            (STATES, STATES),
        )
        for _ in range(ACTIONS)
    ]
    reward = rng.normal(size=(STATES, ACTIONS))
    solution = mdp.value_iteration(transition, reward, 0.95, tolerance=1e-6)
    # Its checks are skipped, being dense. Its own rule stops before the values settle.
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch("mdptoolbox.util.check"),
        mock.patch.object(ValueIteration, "_boundIter"),
    ):
        peer = ValueIteration(transition, reward, 0.95, max_iter=solution.iterations)
    peer.thresh = -1

    def theirs():
        solver = copy.copy(peer)
        solver.run()
        return solver

    assert np.allclose(theirs().V, solution.values, rtol=0, atol=1e-10)
    times = race(lambda: mdp.value_iteration(transition, reward, 0.95, tolerance=1e-6), theirs)
    return Row("Value iteration, 10,000 sparse states", "pymdptoolbox", *times, 2)


def rows():
    yield from map(cart_pole, LEARNERS)
    yield value_iteration()
